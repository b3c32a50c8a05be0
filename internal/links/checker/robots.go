package checker

import (
	"strconv"
	"strings"
)

const (
	// productToken is the name by which a robots.txt addresses the checker.
	productToken = "hop-checker"
	// maxRobotsBytes is the least that RFC 9309 has a crawler read.
	maxRobotsBytes = 500 << 10
	robotsPath     = "/robots.txt"
)

// robots holds the rules of a robots.txt that apply to the checker, read as
// RFC 9309 has it. The zero value allows everything.
type robots []robotsRule

type robotsRule struct {
	// pattern is in canonical form, but for its wildcards and a final "$".
	pattern string
	allow   bool
}

// parseRobots joins the groups that name the checker, or else those for "*".
// It skips what it cannot read.
func parseRobots(text string) robots {
	var own, general robots
	var named, forOwn, forAll, inRules bool
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\r' || r == '\n' }) {
		line, _, _ = strings.Cut(line, "#")
		key, value, ok := strings.Cut(line, ":")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.Trim(value, " \t")
		switch {
		case ok && key == "user-agent":
			if inRules {
				forOwn, forAll, inRules = false, false, false
			}
			// What follows the token, such as a version, does not count.
			token := value[:len(value)-len(strings.TrimLeftFunc(value, inProductToken))]
			forOwn, forAll = forOwn || strings.EqualFold(token, productToken), forAll || value == "*"
			named = named || forOwn
		case ok && (key == "allow" || key == "disallow"):
			inRules = true
			if value == "" {
				continue
			}
			rule := robotsRule{pattern: canonicalPattern(value), allow: key == "allow"}
			if forOwn {
				own = append(own, rule)
			} else if forAll {
				general = append(general, rule)
			}
		}
	}
	if named {
		return own
	}
	return general
}

func inProductToken(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '-' || r == '_'
}

// allows judges a path with its query. The longest pattern that matches
// decides, and of two as long, the one that allows.
func (r robots) allows(path string) bool {
	if path == robotsPath {
		return true
	}
	path = canonical(path)
	best := robotsRule{allow: true}
	for _, rule := range r {
		better := len(rule.pattern) > len(best.pattern) || len(rule.pattern) == len(best.pattern) && rule.allow
		if better && matches(rule.pattern, path) {
			best = rule
		}
	}
	return best.allow
}

// size is roughly the memory that the rules take.
func (r robots) size() int {
	size := 32 * cap(r)
	for _, rule := range r {
		size += len(rule.pattern)
	}
	return size
}

// matches finds each piece between wildcards at its first occurrence, so it never has to backtrack.
func matches(pattern, path string) bool {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	piece, pattern, wild := strings.Cut(pattern, "*")
	path, ok := strings.CutPrefix(path, piece)
	for ok && wild {
		piece, pattern, wild = strings.Cut(pattern, "*")
		if !wild && anchored {
			return strings.HasSuffix(path, piece)
		}
		_, path, ok = strings.Cut(path, piece)
	}
	return ok && (!anchored || path == "")
}

func canonicalPattern(pattern string) string {
	pattern, anchored := strings.CutSuffix(pattern, "$")
	pieces := strings.Split(pattern, "*")
	for i := range pieces {
		pieces[i] = canonical(pieces[i])
	}
	pattern = strings.Join(pieces, "*")
	if anchored {
		return pattern + "$"
	}
	return pattern
}

// canonical gives all spellings of a path one form: unreserved characters
// bare, reserved ones as they came, and all else escaped in upper case. That
// includes "*" and "$", which a pattern can name only by their escapes.
func canonical(path string) string {
	const hex, reserved = "0123456789ABCDEF", ":/?#[]@!&'()+,;="
	var out strings.Builder
	for i := 0; i < len(path); i++ {
		c, escaped := path[i], false
		if c == '%' && i+2 < len(path) {
			if n, err := strconv.ParseUint(path[i+1:i+3], 16, 8); err == nil {
				c, escaped, i = byte(n), true, i+2
			}
		}
		unreserved := inProductToken(rune(c)) || '0' <= c && c <= '9' || c == '.' || c == '~'
		if unreserved || !escaped && strings.IndexByte(reserved, c) >= 0 {
			out.WriteByte(c)
		} else {
			out.Write([]byte{'%', hex[c>>4], hex[c&15]})
		}
	}
	return out.String()
}
