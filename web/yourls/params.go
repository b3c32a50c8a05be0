package yourls

import (
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"

	"hop/internal/platform/fault"
	"hop/web/internal/compat"
)

// params holds a request's parameters. As in PHP, the last of a name wins, and
// the body's win over the query's.
type params map[string]string

// readParams returns what it could read even with an error, for the format of the reply.
func readParams(w http.ResponseWriter, r *http.Request) (params, error) {
	p := params{}
	if err := p.addEncoded(r.URL.RawQuery); err != nil || r.Method == http.MethodGet {
		return p, err
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, POST")
		return p, fault.New(fault.MethodNotAllowed, "use GET or POST")
	}
	r.Body = http.MaxBytesReader(w, r.Body, compat.MaxBody)
	media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if media == "multipart/form-data" {
		r.URL.RawQuery = "" // read already, by laxer rules
		if err := r.ParseMultipartForm(compat.MaxBody); err != nil {
			return p, unreadable(err)
		}
		p.add(r.MultipartForm.Value)
		return p, nil
	}
	body, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		return p, unreadable(err)
	case len(body) > 0 && media != "application/x-www-form-urlencoded":
		return p, fault.New(fault.UnsupportedMedia, "send the parameters in the query, as a form or as a multipart form")
	}
	return p, p.addEncoded(string(body))
}

func unreadable(err error) error {
	if err := compat.TooLarge(err); err != nil {
		return err
	}
	return fault.New(fault.Invalid, "the parameters cannot be read: %.200v", err)
}

func (p params) addEncoded(text string) error {
	values, err := compat.ParseQuery(text)
	p.add(values)
	if err != nil {
		return unreadable(err)
	}
	return nil
}

func (p params) add(values url.Values) {
	for name, all := range values {
		p[name] = all[len(all)-1]
	}
}

// check refuses what hop would otherwise ignore: a plugin's parameter, or the
// tail of a destination whose ampersands were not encoded.
func (p params) check() error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		switch name {
		case "signature", "timestamp", "hash", "username", "format", "callback", "jsonp":
		case "action", "url", "keyword", "title", "shorturl", "filter", "limit", "start", "db":
		case "_": // jQuery adds it to defeat caches
		default:
			// A password without a username is a plugin's, and would protect the link.
			if p[name] != "" && (name != "password" || p["username"] == "") {
				return fault.New(fault.Invalid, "hop does not support the parameter %.40q; if it is part of the URL, percent-encode the URL", name)
			}
		}
	}
	if p["format"] == "jsonp" && p.callback() == "" {
		return fault.New(fault.Invalid, "the callback must be a JavaScript name of at most 128 characters, such as app.done")
	}
	return nil
}

var javaScriptName = regexp.MustCompile(`^[A-Za-z_$][\w$]*(\.[A-Za-z_$][\w$]*)*$`)

// callback returns the function that a JSONP reply calls, or "" if it is not a plain name.
func (p params) callback() string {
	name := "yourls_callback"
	for _, param := range []string{"jsonp", "callback"} {
		if p[param] != "" {
			name = p[param]
		}
	}
	if len(name) > 128 || !javaScriptName.MatchString(name) {
		return ""
	}
	return name
}

// count returns a number that is 0 if left out.
func (p params) count(name string) (int, error) {
	if p[name] == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(p[name], 10, 31)
	if err != nil {
		return 0, fault.New(fault.Invalid, "%s must be a whole number from 0 to 2147483647, not %.40q", name, p[name])
	}
	return int(n), nil
}
