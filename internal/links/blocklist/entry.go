package blocklist

import (
	"net/netip"
	"net/url"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// entry is a listed URL or a destination, reduced to the parts that are compared.
type entry struct {
	host string
	// path is decoded and has no trailing slash, so it is empty for the root.
	path string
	// rest is the query with its "?". A root URL without one has its fragment
	// here, since that is all that tells the pages of some sites apart.
	rest string
}

// parseURL reads a URL as a browser does. Hosts are parsed leniently, because
// browsers open some that the parser would refuse, and those must be blocked too.
func parseURL(raw string) (entry, bool) {
	u, err := whatwg.NewParser(whatwg.WithLaxHostParsing()).Parse(raw)
	if err != nil {
		return entry{}, false
	}
	p := entry{host: strings.TrimRight(strings.ToLower(u.Hostname()), "."), path: u.Pathname(), rest: u.Search()}
	if strings.HasSuffix(u.Hostname(), "..") {
		// Without its dots, a name may turn out to be an address.
		bare, _ := parseURL("http://" + p.host + "/")
		p.host = bare.host
	}
	if u.IsIPv6() {
		// An IPv4 address in IPv6 notation reaches the same machine.
		if addr, err := netip.ParseAddr(strings.Trim(p.host, "[]")); err == nil && addr.Is4In6() {
			p.host = addr.Unmap().String()
		}
	}
	// Segments are decoded one by one, so that a stray percent sign in a later one cannot hide a listed path.
	segments := strings.Split(p.path, "/")
	for i, segment := range segments {
		if decoded, err := url.PathUnescape(segment); err == nil {
			segments[i] = decoded
		}
	}
	p.path = strings.TrimRight(strings.Join(segments, "/"), "/")
	if p.path == "" && p.rest == "" {
		p.rest = u.Hash()
	}
	return p, p.host != ""
}
