// Package clientaddr finds a visitor's address behind reverse proxies.
package clientaddr

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Ranges is a set of addresses.
type Ranges []netip.Prefix

var named = map[string][]string{
	"none":     {},
	"loopback": {"127.0.0.0/8", "::1"},
	"private":  {"loopback", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "fc00::/7", "fe80::/10"},
}

// ParseRanges reads addresses, CIDR ranges, and the words none, loopback and private.
func ParseRanges(texts []string) (Ranges, error) {
	var ranges Ranges
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if members, ok := named[text]; ok {
			more, _ := ParseRanges(members)
			ranges = append(ranges, more...)
		} else if prefix, err := netip.ParsePrefix(text); err == nil {
			ranges = append(ranges, prefix.Masked())
		} else if addr, err := netip.ParseAddr(text); err == nil {
			ranges = append(ranges, netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()))
		} else {
			return nil, fmt.Errorf("%q is not an address, a range such as 10.0.0.0/8, "+
				"or one of the words loopback, private and none", text)
		}
	}
	return ranges, nil
}

// Contains reports whether addr is in one of the ranges.
func (r Ranges) Contains(addr netip.Addr) bool {
	return slices.ContainsFunc(r, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// Walk finds the client in one line of a forwarding header, given that r holds
// the trusted proxies. Each proxy appends the address that it saw, so Walk reads
// from the right. nearest is the trusted proxy that wrote the last entry.
//
// The client is the first address outside r. At a malformed entry or the start
// of the line, it is the last proxy that was read. allTrusted reports that the
// line held only trusted proxies, so that the client may be in an earlier line.
//
// Walk does not allocate for a well-formed line, and keeps no part of it.
func (r Ranges) Walk(nearest netip.Addr, line string) (client netip.Addr, allTrusted bool) {
	for line != "" {
		comma := strings.LastIndexByte(line, ',')
		addr, ok := parseEntry(line[comma+1:])
		if !ok {
			return nearest, false
		}
		if !r.Contains(addr) {
			return addr, false
		}
		nearest, line = addr, line[:max(comma, 0)]
	}
	return nearest, true
}

// parseEntry reads an address with or without a port, or an element of RFC 7239's Forwarded.
func parseEntry(entry string) (netip.Addr, bool) {
	entry = strings.TrimSpace(entry)
	if strings.Contains(entry, "=") {
		_, entry, _ = strings.Cut(strings.ToLower(entry), "for=")
		entry, _, _ = strings.Cut(entry, ";")
		entry = strings.Trim(entry, `"`)
	}
	if inner, ok := strings.CutPrefix(entry, "["); ok {
		entry, _, _ = strings.Cut(inner, "]")
	} else if strings.Count(entry, ":") == 1 {
		entry, _, _ = strings.Cut(entry, ":")
	}
	entry, _, _ = strings.Cut(entry, "%")
	addr, err := netip.ParseAddr(entry)
	return addr.Unmap(), err == nil
}
