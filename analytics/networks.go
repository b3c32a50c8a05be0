package analytics

import (
	"net/netip"
	"os"
	"slices"
	"strings"

	"hop/internal/platform/clientaddr"
	"hop/internal/platform/fault"
)

// Networks is a set of address ranges. A nil one is empty.
type Networks struct {
	// ranges is in order, and none lies inside another.
	ranges []netip.Prefix
}

// OpenBotNetworks reads a file with an address or a CIDR range on each line, in
// which "#" starts a comment. An empty path gives nil.
func OpenBotNetworks(path string) (*Networks, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot read the file named by --bot-networks: %v", err).In("bot-networks")
	}
	var all []netip.Prefix
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		ranges, err := clientaddr.ParseRanges(strings.Fields(line))
		if err != nil {
			return nil, fault.New(fault.Invalid, "--bot-networks: %s, line %d: %.200v", path, i+1, err).In("bot-networks")
		}
		all = append(all, ranges...)
	}
	slices.SortFunc(all, netip.Prefix.Compare)
	n := new(Networks)
	for _, r := range all {
		// Two ranges are either apart, or the one that sorts first holds the other.
		if last := len(n.ranges) - 1; last < 0 || !n.ranges[last].Contains(r.Addr()) {
			n.ranges = append(n.ranges, r)
		}
	}
	return n, nil
}

// Contains reports whether an address is in one of the ranges.
func (n *Networks) Contains(addr netip.Addr) bool {
	if n == nil {
		return false
	}
	addr = addr.Unmap()
	i, found := slices.BinarySearchFunc(n.ranges, addr, func(r netip.Prefix, addr netip.Addr) int { return r.Addr().Compare(addr) })
	return found || i > 0 && n.ranges[i-1].Contains(addr)
}
