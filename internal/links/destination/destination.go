// Package destination decides which URLs a link may lead to, reading them as
// a browser does.
package destination

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	whatwgerrors "github.com/nlnwa/whatwg-url/errors"
	whatwg "github.com/nlnwa/whatwg-url/url"

	"hop/internal/platform/fault"
	"hop/internal/platform/text"
)

// MaxBytes bounds a destination, after any percent-encoding.
const MaxBytes = 16 << 10

var (
	schemePrefix = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):`)
	// hostAndPort would otherwise be read as a scheme and a path.
	hostAndPort = regexp.MustCompile(`^(localhost|[^:/]+\.[^:/]+):[0-9]+([/?#]|$)`)
	// doubledScheme matches a URL that was pasted after "https://". A browser would take "https" for its host.
	doubledScheme = regexp.MustCompile(`^(?i)https?:/* *https?(:/|//)`)
)

// Schemes lists the URL schemes that destinations may have, in lower case.
type Schemes []string

// Web is the default: http and https.
func Web() Schemes { return Schemes{"http", "https"} }

// ParseSchemes checks an operator's list of schemes.
func ParseSchemes(names []string) (Schemes, error) {
	var schemes Schemes
	for _, name := range names {
		name = strings.ToLower(strings.TrimSpace(name))
		if schemePrefix.FindString(name+":") != name+":" {
			return nil, fmt.Errorf("%q is not a URL scheme", name)
		}
		if dangerous(name) {
			return nil, fmt.Errorf("the scheme %s can never be allowed", name)
		}
		schemes = append(schemes, name)
	}
	if len(schemes) == 0 {
		return nil, errors.New("at least one scheme is needed")
	}
	return schemes, nil
}

func dangerous(scheme string) bool {
	return slices.Contains([]string{"javascript", "data", "vbscript", "file"}, scheme)
}

// Normalize returns the URL to store and send in Location for what a user
// typed. It is printable ASCII, and a URL that already was stays as it is.
// Errors are fault.InvalidURL.
func (s Schemes) Normalize(raw string) (string, error) {
	text := strings.TrimFunc(raw, isPadding)
	switch {
	case text == "":
		return "", invalid("a destination URL is required")
	case len(text) > MaxBytes:
		return "", tooLong(len(text))
	case !utf8.ValidString(text):
		return "", invalid("the destination is not valid UTF-8")
	case strings.ContainsFunc(text, unicode.IsControl):
		// The parser would drop tabs and line breaks without a word.
		return "", invalid("the destination contains a control character, such as a line break")
	case doubledScheme.MatchString(text):
		return "", invalid("%s has its scheme twice; remove the first one", fault.Quote(text))
	}
	printable := !strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r > unicode.MaxASCII })
	if scheme, _, ok := plainOrigin(text); ok && printable && slices.Contains(s, scheme) {
		return text, nil
	}
	if !schemePrefix.MatchString(text) || hostAndPort.MatchString(text) {
		if !startsWithHost(text) {
			return "", invalid("%s is not a URL; write it in full, as in https://example.com/page", fault.Quote(text))
		}
		text = "https://" + strings.TrimPrefix(text, "//")
	}

	scheme, rest, _ := strings.Cut(text, ":")
	scheme = strings.ToLower(scheme)
	if dangerous(scheme) {
		return "", invalid("the scheme %s is never allowed, whatever --allow-schemes says", scheme)
	}
	if !slices.Contains(s, scheme) {
		return "", invalid("the scheme %s is not allowed; the operator can add it with --allow-schemes", fault.Quote(scheme))
	}
	if longAuthority(text) {
		return "", invalid("the destination's host and credentials are longer than the limit of %d bytes", maxAuthority)
	}
	parsed, err := whatwg.Parse(text)
	if err != nil {
		return "", invalid("a browser would not open %s: %s", fault.Quote(text), reason(err))
	}
	// In Location, "https:example.com" would be relative to the short link.
	absolute := strings.HasPrefix(rest, "//") || !parsed.IsSpecialScheme()
	if !absolute || !printable {
		text = strings.ReplaceAll(parsed.Href(false), " ", "%20")
	}
	if len(text) > MaxBytes {
		return "", tooLong(len(text))
	}
	return text, nil
}

// isPadding reports whether r, at either end of a pasted URL, is no part of it.
// Variation selectors and tag characters are invisible too, but they end an emoji.
func isPadding(r rune) bool {
	isTag := r >= 0xe0020 && r <= 0xe007f
	return text.Invisible(r) && !isTag && !unicode.Is(unicode.Variation_Selector, r)
}

// plainOrigin reads the usual start of a URL: http or https, and a lower-case
// name without a port. A browser opens such a URL whatever follows. The full
// parser takes 15 µs, which would be a third of the cost of a create.
func plainOrigin(url string) (scheme, host string, ok bool) {
	scheme, host, _ = strings.Cut(url, "://")
	if end := strings.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	}
	// A last label that starts with a digit may be an IPv4 address, and xn-- must be valid punycode.
	last := host[strings.LastIndexByte(host, '.')+1:]
	ok = (scheme == "https" || scheme == "http") && len(host) <= maxAuthority && last != "" && last[0] >= 'a' &&
		strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-.") == "" && !strings.Contains(host, "xn--")
	return scheme, host, ok
}

// maxAuthority bounds what stands between a URL's scheme and its path, since
// the parser's time grows with the square of that. No host is over 253 bytes.
const maxAuthority = 1 << 10

func longAuthority(url string) bool {
	scheme, rest, _ := strings.Cut(url, ":")
	if !strings.HasPrefix(rest, "//") && !slices.Contains([]string{"http", "https", "ws", "wss", "ftp", "file"}, strings.ToLower(scheme)) {
		return false
	}
	rest = strings.TrimLeft(rest, `/\`)
	return len(rest) > maxAuthority && !strings.ContainsAny(rest[:maxAuthority+1], "/?#")
}

// startsWithHost tells "example.com/page" from a stray word, a path or a mail address.
func startsWithHost(text string) bool {
	host := strings.TrimPrefix(text, "//")
	if end := strings.IndexAny(host, `/\?#`); end >= 0 {
		host = host[:end]
	}
	name, _, _ := strings.Cut(host, ":")
	return !strings.Contains(host, "@") && !strings.HasPrefix(host, ".") &&
		(strings.Contains(name, ".") || name == "localhost" || strings.HasPrefix(host, "["))
}

// Host returns a stored destination's host name as a browser reads it, without
// a final dot, or "" if it has none.
func Host(url string) string {
	if _, host, ok := plainOrigin(url); ok {
		return host
	}
	if longAuthority(url) {
		return ""
	}
	parsed, err := whatwg.Parse(url)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(parsed.Hostname(), ".")
}

// CheckPublic refuses a stored destination that strangers should not be able
// to hide behind a link: one with credentials, an IP address or a local name.
func CheckPublic(url string) error {
	parsed, err := whatwg.Parse(url)
	if err != nil || parsed.Scheme() != "http" && parsed.Scheme() != "https" {
		return invalid("without signing in, only http and https URLs can be shortened")
	}
	host := strings.TrimRight(parsed.Hostname(), ".")
	last := host[strings.LastIndexByte(host, '.')+1:]
	local := []string{"localhost", "local", "localdomain", "internal", "intranet", "lan", "home", "corp", "private", "arpa"}
	switch {
	case parsed.Username() != "" || parsed.Password() != "":
		return invalid("without signing in, a URL with a user name or password cannot be shortened")
	case strings.HasPrefix(host, "[") || strings.Trim(last, "0123456789") == "":
		return invalid("without signing in, a URL with an IP address cannot be shortened; use a host name")
	case last == host || slices.Contains(local, last):
		return invalid("without signing in, a URL with the local name %s cannot be shortened", fault.Quote(host))
	}
	return nil
}

func reason(err error) string {
	text := string(whatwgerrors.Type(err))
	if text == "" {
		return "it is malformed"
	}
	return strings.ToLower(text[:1]) + text[1:]
}

func tooLong(size int) error {
	return invalid("the destination is %d bytes long, and the limit is %d bytes (16 KiB)", size, MaxBytes)
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidURL, format, args...).In("url")
}
