package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hop/internal/platform/fault"
)

// This file judges the columns whose names hop does not know. Skipping one is
// harmless, unless it holds the codes or restricts who can follow a link.

var (
	restrictingName = regexp.MustCompile(`passw|passcode|secret|private|protect|restrict|^(?:is)?locked|expir|disabl|deactivat|` +
		`banned|suspend|revoked|allowlist|whitelist|allowed|onetime|singleuse|^ttl$|^pin(?:code)?$|(?:access|auth)(?:code|key|token)|` +
		`(?:max|limit).*(?:click|visit|view|use|hit)|(?:click|visit|view|use|usage|hit)s?(?:limit|cap)|` +
		`(?:valid|active)(?:until|till|thru)|^end(?:s|sat|date)$|require.*(?:auth|login)|(?:auth|login)required`)
	// harmlessName matches the columns that only describe a restriction which another column gives.
	harmlessName = regexp.MustCompile(`^relative|(?:url|by|byid|contact|reason|stats|notes?)$`)
)

// mayRestrict reports whether an unknown column's plain name suggests that it restricts links.
func mayRestrict(name string) bool {
	return restrictingName.MatchString(name) && !harmlessName.MatchString(name)
}

func unknownRestriction(name string) error {
	return fmt.Errorf(`the column %s may restrict this link, and hop does not know it; `+
		`rename the column to "password", "disabled", "expires" or "max clicks", or remove it`, fault.Quote(name))
}

var (
	codeName = regexp.MustCompile(`slug|alias|short|code|key|hash|path|vanity|backhalf`)
	// otherName matches common columns whose values can look like codes.
	otherName = regexp.MustCompile(`^utm|campaign|categor|channel|source|medium|folder|group|project|team|client|type|comment|` +
		`owner|author|creator|user|by$|country|city|language|(?:zip|post|postal|status|http|response|qr)code|keywords|urlhash`)
	codeValue = regexp.MustCompile(`^[\pL\pN\pS_-][\pL\pN\pM\pS_/-]*$`)
	// notCode matches numbers, dates and times.
	notCode = regexp.MustCompile(`^[\d\pS/TZ-]*$`)
)

// How much of a file codeEvidence looks at.
const (
	sampledRows    = 200
	sampledColumns = 200
	sampledLength  = 200
)

// codeEvidence finds an unknown column that seems to hold the codes, in a file
// that has no known one. Such links would get new codes, and their old short
// URLs would stop working.
type codeEvidence struct {
	rows    int
	columns []*columnSample
}

// columnSample is what the first rows show of one unknown column.
type columnSample struct {
	name string
	// first is the first value, found at a place, and host its host if it is a URL.
	first, host string
	at          Place
	// like counts the values that could be codes, and unlike the others.
	like, unlike int
	seen         map[string]bool
}

func (e *codeEvidence) add(r *record) {
	if r.layout == nil || r.layout.hasCodes() || e.rows == sampledRows {
		return
	}
	e.rows++
	for i, name := range r.layout.names[:min(len(r.layout.names), len(r.values), sampledColumns)] {
		value := Trim(r.values[i])
		if r.layout.reads(i) || isBlank(value) || len(value) > sampledLength || len(name) > sampledLength {
			continue
		}
		at := slices.IndexFunc(e.columns, func(c *columnSample) bool { return c.name == name })
		if at < 0 && len(e.columns) < sampledColumns {
			at = len(e.columns)
			e.columns = append(e.columns, &columnSample{name: strings.Clone(name), seen: map[string]bool{}})
		}
		if at >= 0 {
			e.columns[at].add(r.at, strings.Clone(value))
		}
	}
}

func (c *columnSample) add(at Place, value string) {
	code := parseCode(value, "", true)
	if c.first == "" {
		c.first, c.host, c.at = value, code.Host, at
	}
	if !c.seen[value] && code.Host == c.host && c.couldBeCode(value, code.Text) {
		c.like++
	} else {
		c.unlike++
	}
	c.seen[value] = true
}

func (c *columnSample) couldBeCode(value, code string) bool {
	name := plainName(c.name)
	switch {
	case !codeValue.MatchString(code):
		return false
	case strings.HasPrefix(value, "/"):
		return true
	case otherName.MatchString(name):
		return false
	case codeName.MatchString(name):
		return true
	}
	_, err := parseFlag(code, false)
	isFlag := err == nil && code != "x"
	return !isFlag && !notCode.MatchString(code)
}

// check returns an error for the first column in which nearly all values could be codes.
func (e *codeEvidence) check() error {
	for _, c := range e.columns {
		if c.like > 4*c.unlike {
			return invalid(`%v: the column %s seems to hold short codes, such as %s, but hop does not know its name; `+
				`rename it to "code" to keep the codes, or remove it to get new ones`, c.at, fault.Quote(c.name), fault.Quote(c.first))
		}
	}
	return nil
}
