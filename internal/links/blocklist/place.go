package blocklist

import (
	"net/netip"
	"net/url"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// place is a URL reduced to what entries are compared by.
type place struct {
	host string
	// path is decoded and has no trailing slash, so it is empty for the root.
	path string
	// rest is the query with its "?". A root URL without one has its fragment
	// here, since that is all that tells the pages of some sites apart.
	rest string
}

// locate reads a URL as a browser does. Hosts are parsed leniently, because
// browsers open some that the parser would refuse, and those must not get by.
func locate(raw string) (place, bool) {
	u, err := whatwg.NewParser(whatwg.WithLaxHostParsing()).Parse(raw)
	if err != nil {
		return place{}, false
	}
	p := place{host: strings.TrimRight(strings.ToLower(u.Hostname()), "."), path: u.Pathname(), rest: u.Search()}
	if strings.HasSuffix(u.Hostname(), "..") {
		// Without its dots, a name may turn out to be an address.
		bare, _ := locate("http://" + p.host + "/")
		p.host = bare.host
	}
	if u.IsIPv6() {
		// An IPv4 address in IPv6 notation reaches the same machine.
		if addr, err := netip.ParseAddr(strings.Trim(p.host, "[]")); err == nil && addr.Is4In6() {
			p.host = addr.Unmap().String()
		}
	}
	// Each on its own, or a stray percent sign further on would hide a listed path.
	segments := strings.Split(p.path, "/")
	for i, segment := range segments {
		if decoded, err := url.PathUnescape(segment); err == nil {
			segments[i] = decoded
		}
	}
	if p.path = strings.TrimRight(strings.Join(segments, "/"), "/"); p.path == "" && p.rest == "" {
		p.rest = u.Hash()
	}
	return p, p.host != ""
}
