package analytics

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"strings"
	"sync/atomic"
)

const maxHost = 253

// ReferrerHost returns the name under which a referrer is counted, given a URL
// or a bare host: the host in lower case, without port or leading "www.". It is
// empty for no referrer, and "unknown" for one that has no host in ASCII.
func ReferrerHost(referrer string) string { return string(appendHost(nil, []byte(referrer))) }

// appendHost appends at most maxHost bytes to an empty dst.
func appendHost(dst, referrer []byte) []byte {
	rest := bytes.TrimSpace(referrer)
	if len(rest) == 0 {
		return dst
	}
	if slash := bytes.IndexByte(rest, '/'); slash >= 0 && slash+1 < len(rest) && rest[slash+1] == '/' {
		rest = rest[slash+2:]
	}
	from, to := 0, 0
	for ; to < len(rest) && rest[to] != '/' && rest[to] != '?' && rest[to] != '#'; to++ {
		if rest[to] == '@' {
			from = to + 1
		}
	}
	host := rest[from:to]
	if port := bytes.TrimRight(host, "0123456789"); bytes.HasSuffix(port, []byte(":")) {
		host = port[:len(port)-1]
	}
	host = bytes.TrimRight(host, ".")
	for len(host) > 4 && host[3] == '.' && bytes.EqualFold(host[:3], []byte("www")) {
		host = host[4:]
	}
	if len(host) == 0 || len(host) > maxHost {
		return append(dst, unknown...)
	}
	for _, c := range host {
		c = lower(c)
		if c-'a' >= 26 && c-'0' >= 10 && c != '.' && c != '-' && c != '_' {
			return append(dst[:0], unknown...)
		}
		dst = append(dst, c)
	}
	if string(dst) == direct {
		return dst[:0]
	}
	return dst
}

// hostCache turns recent hosts into strings without allocating.
type hostCache struct {
	seed    maphash.Seed
	entries [1 << 11]atomic.Pointer[string]
}

func (c *hostCache) intern(host []byte) string {
	if len(host) == 0 {
		return ""
	}
	entry := &c.entries[maphash.Bytes(c.seed, host)%uint64(len(c.entries))]
	if known := entry.Load(); known != nil && *known == string(host) {
		return *known
	}
	name := string(host)
	entry.Store(&name)
	return name
}

func parseReferrer(text string) string {
	host := cmp.Or(ReferrerHost(text), direct)
	if host == unknown && !strings.EqualFold(text, unknown) {
		return ""
	}
	return host
}
