package clickid

import (
	"net/url"
	"strings"
)

// AppendToURL appends a destination to dst, with a new id as the last parameter of its query.
// Every other byte stays as it is.
func (k *Key) AppendToURL(dst []byte, destination string, c *Click) []byte {
	before, fragment, hasFragment := strings.Cut(destination, "#")
	dst = append(dst, before...)
	switch _, query, hasQuery := strings.Cut(before, "?"); {
	case !hasQuery:
		dst = append(dst, '?')
	case query != "" && !strings.HasSuffix(query, "&"):
		dst = append(dst, '&')
	}
	dst = k.Append(append(dst, Parameter+"="...), c)
	if hasFragment {
		dst = append(append(dst, '#'), fragment...)
	}
	return dst
}

// Fits reports whether a destination can take a query. One such as tel:+123 cannot.
func Fits(destination string) bool {
	_, rest, _ := strings.Cut(destination, ":")
	return strings.HasPrefix(rest, "//")
}

// RemoveFrom returns a visitor's query without the parameters that a destination could take for an id.
func RemoveFrom(query string) string {
	if !strings.ContainsAny(query, "hH%") {
		return query
	}
	var kept []string
	for parameter := range strings.SplitSeq(query, "&") {
		if !namesID(parameter) {
			kept = append(kept, parameter)
		}
	}
	return strings.Join(kept, "&")
}

// namesID allows for how servers read names. Some ignore case or also split at semicolons,
// and PHP reads hop.id and hop_id[] as hop_id.
func namesID(parameter string) bool {
	for part := range strings.SplitSeq(parameter, ";") {
		name, _, _ := strings.Cut(part, "=")
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = decoded
		}
		name = strings.ToLower(strings.TrimLeft(name, " "))
		if len(name) < len(Parameter) || name[:3] != "hop" || !strings.ContainsAny(name[3:4], "_. [") || name[4:6] != "id" {
			continue
		}
		if rest := name[len(Parameter):]; rest == "" || rest[0] == '[' || rest[0] == 0 {
			return true
		}
	}
	return false
}
