package checker

import (
	"net/url"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"

	"hop/internal/links/destination"
)

// address is a web URL as a browser would ask for it: without credentials or a fragment.
type address struct {
	// host is the name alone. Ports and schemes share one host's allowance.
	host string
	// authority has any port, and path has any query.
	scheme, authority, path string
}

func parseAddress(text string) (a address, web bool) { return addressOf(whatwg.Parse(text)) }

// resolve follows a reference that was found at a.
func (a address) resolve(ref string) (_ address, web bool) {
	return addressOf(whatwg.ParseRef(a.String(), ref))
}

func addressOf(u *whatwg.Url, err error) (a address, web bool) {
	if err != nil || u.Scheme() != "http" && u.Scheme() != "https" {
		return address{}, false
	}
	a = address{host: strings.TrimSuffix(u.Hostname(), "."), scheme: u.Scheme(), authority: u.Host(), path: u.Pathname() + u.Search()}
	return a, len(a.String()) <= destination.MaxBytes
}

func (a address) origin() string { return a.scheme + "://" + a.authority }
func (a address) String() string { return a.origin() + a.path }

// url keeps net/url from escaping the path anew, or refusing one that a browser would send.
func (a address) url() *url.URL {
	u := &url.URL{Scheme: a.scheme, Host: a.authority, Opaque: a.path}
	if strings.HasPrefix(a.path, "//") {
		u.Opaque = "//" + a.authority + a.path
	}
	return u
}
