package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"hop/internal/platform/fault"
)

// Row is one link as a file describes it. Its codes and destination have yet
// to meet hop's rules.
type Row struct {
	At Place
	// Err is why the row cannot be used. Other fields may then be unset.
	Err error

	// Codes is empty if the link needs a new one. The first is the preferred one.
	Codes []Code
	// Host is the value of a domain column, if there is one.
	Host  string
	URL   string
	Title string
	Tags  []string

	CreatedAt, UpdatedAt, StartsAt, ExpiresAt time.Time
	// MaxClicks is 0 for no limit.
	MaxClicks, Clicks         uint64
	ForwardQuery, ForwardPath bool

	// Protected means that the link asked for a password, and Disabled that it
	// led nowhere: it was banned, deleted or switched off.
	Protected, Disabled bool
	// HadRules means that it had redirect rules, which the file does not hold.
	HadRules bool

	// Own is set for a row of hop's own CSV.
	Own *Own
	// Entry is set, alone, for a line of hop's own JSON Lines.
	Entry json.RawMessage
}

// Own holds the cells that only hop's own CSV has.
type Own struct {
	Owner, Status string
	// Rest is the JSON in the column "hop", or empty if that is lost.
	Rest string
}

// Code is an old short link.
type Code struct {
	// Host is lower-case, without a port, and empty if the file names none.
	Host string
	// Text is not percent-encoded.
	Text string
	// WholePath means that Text was cut from a short URL, and so includes any
	// folder in which the old shortener was installed.
	WholePath bool
}

// urlLike matches what starts with a scheme, or with a host that has a dot. A
// lone word could name an intranet host, but in a table it is a comment.
var urlLike = regexp.MustCompile(`^(?:[a-zA-Z][a-zA-Z0-9+.-]*:\S|[\pL\pN_-]+(?:\.[\pL\pN_-]+)*\.\pL[\pL\pN-]+\.?(?:[/?#:]|$)|\d+(?:\.\d+){3}(?:[/?#:]|$))`)

func isURL(text string) bool {
	return strings.HasPrefix(text, "https://") || urlLike.MatchString(text)
}

func (r *record) row(dates *dateParser) Row {
	row := Row{At: r.at, Err: r.err, Entry: r.entry}
	if r.err != nil || r.entry != nil {
		return row
	}
	cells := &r.cells
	for c, cell := range cells {
		cells[c] = r.origin.unescape(cell)
		// This is how a database's CSV spells an empty cell, but a code can be any word.
		if (cell == "NULL" || cell == `\N`) && r.origin != hop && column(c) != colCode {
			cells[c] = ""
		}
	}
	check := func(what string, c column, err error) {
		if err != nil && row.Err == nil {
			row.Err = fmt.Errorf("the %s %s %w", what, fault.Quote(cells[c]), err)
		}
	}
	when := func(what string, c column) time.Time {
		t, err := dates.parse(cells[c], c == colExpires)
		check(what, c, err)
		return t
	}
	count := func(what string, c column) uint64 {
		n, err := parseCount(cells[c])
		check(what, c, err)
		return n
	}
	flag := func(what string, c column, unset bool) bool {
		set, err := parseFlag(cells[c], unset)
		check(what, c, err)
		return set
	}

	row.URL, row.Title, row.Tags = cells[colURL], cells[colTitle], r.origin.tags(cells[colTags])
	if !strings.EqualFold(cells[colDomain], "default") {
		row.Host, _ = splitShortURL("//" + strings.TrimPrefix(strings.TrimPrefix(cells[colDomain], "https://"), "http://"))
	}
	if r.origin == hop {
		row.Own = &Own{Owner: cells[colOwner], Status: strings.ToLower(cells[colStatus]), Rest: cells[colHop]}
		if cells[colCode] != "" {
			row.Codes = []Code{{Host: row.Host, Text: cells[colCode]}}
		}
	} else {
		row.Title = plainText(row.Title)
		row.Codes, row.Err = r.codes(row.Host)
		row.Err = cmp.Or(row.Err, r.checkURL())
	}
	row.CreatedAt, row.UpdatedAt = when("creation date", colCreated), when("date of the last edit", colUpdated)
	row.StartsAt, row.ExpiresAt = when("start date", colStarts), when("expiry", colExpires)
	row.Clicks, row.MaxClicks = count("click count", colClicks), count("click limit", colMaxClicks)
	row.ForwardQuery = flag("query forwarding", colForwardQuery, r.origin.forwardQuery)
	row.ForwardPath = flag("path forwarding", colForwardPath, r.origin.forwardPath)
	row.Protected, row.HadRules = isSet(cells[colPassword]), isSet(cells[colHasRules])
	closed, err := parseStatus(cells[colStatus])
	check("status", colStatus, err)
	row.Disabled = closed || isSet(cells[colDisabled]) || !flag("active flag", colEnabled, true)
	return row
}

func (r *record) checkURL() error {
	switch text := r.cells[colURL]; {
	case text == "":
		return errors.New("the row has no destination")
	case r.origin == golink && strings.Contains(text, "{{"):
		return fmt.Errorf("the destination %s is a Go template, which hop does not run; create the link with a plain URL, and forwardPath if it appends the path", fault.Quote(text))
	case !isURL(text):
		return fmt.Errorf("the destination %s is not a URL; write it in full, with https://", fault.Quote(text))
	}
	return nil
}

// codes returns the row's codes, custom ones first.
func (r *record) codes(host string) ([]Code, error) {
	var codes []Code
	var custom []string
	if cell := r.cells[colCustomURL]; !strings.HasPrefix(cell, "[") || json.Unmarshal([]byte(cell), &custom) != nil {
		custom = strings.FieldsFunc(cell, func(r rune) bool { return r == ',' || r == '|' || unicode.IsSpace(r) })
	}
	for _, cell := range custom {
		if cell != "-" && !strings.EqualFold(cell, "n/a") {
			codes = append(codes, parseCode(cell, host, true))
		}
	}
	code, short := r.cells[colCode], r.cells[colShortURL]
	switch {
	case code != "":
		if host == "" {
			host = parseCode(short, "", true).Host
		}
		codes = append(codes, parseCode(code, host, r.origin == sheet))
	case short != "":
		codes = append(codes, parseCode(short, host, true))
	case len(codes) == 0 && r.origin != sheet && r.origin != shlink:
		// Only a sheet, which may use Shlink's headings, lists links that are yet to be made.
		return nil, errors.New("the row has no code")
	}
	for _, c := range codes {
		if c.Text == "" || c.Text == "_root" && r.origin == dub {
			return nil, fmt.Errorf("%s is a bare domain, not a short link; set where the domain's front page leads instead", fault.Quote(cmp.Or(short, code, r.cells[colCustomURL])))
		}
	}
	return slices.Compact(codes), nil
}

// parseCode reads a code, a path or a short URL. If the URL may lack its
// scheme, a first segment with a dot is a host.
func parseCode(cell, host string, schemeless bool) Code {
	code := Code{Host: host, Text: cell}
	first, _, hasPath := strings.Cut(cell, "/")
	switch {
	case strings.HasSuffix(first, ":") && strings.HasPrefix(cell[len(first):], "//"):
		code.Host, code.Text = splitShortURL(cell[len(first):])
		code.WholePath = true
	case schemeless && hasPath && strings.Contains(first, ".") && isURL(first):
		code.Host, code.Text = splitShortURL("//" + cell)
		code.WholePath = true
	}
	code.Text = strings.Trim(code.Text, "/")
	if decoded, err := url.PathUnescape(code.Text); err == nil {
		code.Text = decoded
	}
	return code
}

// splitShortURL splits "//host:port/path?query" into its host and path.
func splitShortURL(text string) (host, path string) {
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	host, path, _ = strings.Cut(strings.TrimPrefix(text, "//"), "/")
	return strings.ToLower((&url.URL{Host: host}).Hostname()), path
}

// tags splits a list, or decodes a JSON array.
func (o *origin) tags(cell string) []string {
	var tags []string
	if !strings.HasPrefix(cell, "[") || json.Unmarshal([]byte(cell), &tags) != nil {
		separators := cmp.Or(o.tagSeparators, "|,;")
		tags = strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(separators, r) })
	} else if o == hop {
		return tags
	}
	var clean []string
	for _, tag := range tags {
		tag = Trim(tag)
		if o != hop {
			tag = plainText(tag)
		}
		if tag != "" {
			clean = append(clean, tag)
		}
	}
	return clean
}

// plainText puts a title on one line, in composed form.
func plainText(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == ' ' || r == '\u00a0' })
	return norm.NFC.String(strings.Join(words, " "))
}
