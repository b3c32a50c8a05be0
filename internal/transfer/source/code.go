package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"hop/internal/platform/fault"
)

// Code is an old short link.
type Code struct {
	// Host is lower-case, without a port, and empty if the file names none.
	Host string
	// Text is not percent-encoded.
	Text string
	// Path is the path of the short URL that the file gives for the code, decoded
	// and without its outer slashes, or empty if the file gives none. It includes
	// any folder in which the old shortener was installed. So does Text, if the
	// two are equal.
	Path string
	// Secret is the last segment of Text and Path, if the link was closed to
	// visitors who left that segment out.
	Secret string
}

// codes returns the row's codes, custom ones first.
func (r *record) codes(host string) ([]Code, error) {
	var codes []Code
	var custom []string
	if cell := r.cells[colCustomURL]; !strings.HasPrefix(cell, "[") || json.Unmarshal([]byte(cell), &custom) != nil {
		custom = strings.FieldsFunc(cell, func(r rune) bool { return r == ',' || r == '|' || unicode.IsSpace(r) })
	}
	if err := codeLimit.check(len(custom)); err != nil {
		return nil, err
	}
	for _, cell := range custom {
		if cell != "-" && !strings.EqualFold(cell, "n/a") {
			codes = append(codes, parseCode(cell, host, true))
		}
	}
	code, short := r.cells[colCode], r.cells[colShortURL]
	switch {
	case code != "":
		shortURL := parseCode(short, "", true)
		c := parseCode(code, cmp.Or(host, shortURL.Host), r.origin == sheet)
		c.Path = cmp.Or(c.Path, shortURL.Path)
		codes = append(codes, c)
	case short != "":
		codes = append(codes, parseCode(short, host, true))
	case len(codes) == 0 && !r.origin.listsNewLinks:
		return nil, errors.New("the row has no code")
	}
	for _, c := range codes {
		if c.Text == "" || c.Text == "_root" && r.origin == dub {
			return nil, fmt.Errorf("%s is a bare domain, not a short link; set where the domain's front page leads instead", fault.Quote(cmp.Or(short, code, r.cells[colCustomURL])))
		}
	}
	return slices.CompactFunc(codes, func(a, b Code) bool { return a.Host == b.Host && a.Text == b.Text }), nil
}

// parseCode reads a code, a path or a short URL. If the URL may lack its
// scheme, a first segment with a dot is a host.
func parseCode(cell, host string, schemeless bool) Code {
	code := Code{Host: host, Text: cell}
	first, _, hasPath := strings.Cut(cell, "/")
	isShortURL := false
	switch {
	case strings.HasSuffix(first, ":") && strings.HasPrefix(cell[len(first):], "//"):
		code.Host, code.Text = splitShortURL(cell[len(first):])
		isShortURL = true
	case schemeless && hasPath && strings.Contains(first, ".") && isURL(first):
		code.Host, code.Text = splitShortURL("//" + cell)
		isShortURL = true
	}
	code.Text = strings.Trim(code.Text, "/")
	if decoded, err := url.PathUnescape(code.Text); err == nil {
		code.Text = decoded
	}
	if isShortURL {
		code.Path = code.Text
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

// secret returns the key that Polr wants after a secret link's code. Polr reads "0" as none.
func (r *record) secret() string {
	if cell := r.cells[colSecret]; cell != "0" {
		return cell
	}
	return ""
}

// addSecret makes "code/secret" the row's code, so that the code alone leads nowhere.
func (r *Row) addSecret(secret string) {
	if len(r.Codes) == 0 {
		r.Protected = true
	}
	suffix := "/" + secret
	for i := range r.Codes {
		code := &r.Codes[i]
		code.Secret = secret
		code.Text = strings.TrimSuffix(code.Text, suffix) + suffix
		if code.Path != "" {
			code.Path = strings.TrimSuffix(code.Path, suffix) + suffix
		}
	}
}

func checkCodes(row *Row) error {
	longestHost := len(row.Host)
	for _, code := range row.Codes {
		longestHost = max(longestHost, len(code.Host))
	}
	return cmp.Or(codeLimit.check(len(row.Codes)), hostLimit.check(longestHost))
}
