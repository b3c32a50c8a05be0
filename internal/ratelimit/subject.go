package ratelimit

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"net/netip"

	"hop/internal/access"
)

// subject is whatever rules can tell callers apart by.
type subject struct {
	role        access.Role
	token, user string // user is folded
	addr        netip.Addr
	host        string
}

// pick returns the rule of the group that applies, or nil.
func (g ruleGroup) pick(s *subject) (picked *limit) {
	for _, l := range g {
		if (picked == nil || l.Per == PerToken && l.Key != "" && l.Key == s.token) && l.fits(s) {
			picked = l
		}
	}
	if picked == nil || picked.quota == 0 {
		return nil
	}
	return picked
}

func (l *limit) fits(s *subject) bool {
	if !s.role.LimitedBy(l.Roles) {
		return false
	}
	switch {
	case l.Key == "":
		return true
	case l.Per == PerAddress:
		return l.prefix.Contains(s.addr)
	case l.Per == PerHost:
		return l.Key == s.host
	}
	return l.Key == s.user || l.Per == PerToken && l.Key == s.token
}

// key names the counter of a subject under a rule. It is the same on every node.
func (l *limit) key(s *subject) uint64 {
	switch {
	case l.Per == PerHost:
		return hashText(l.seed, s.host)
	case l.Per == PerAddress || !s.role.OfAccount(): // an anonymous caller has no token or name
		return hashAddr(l.seed, s.addr)
	case l.Per == PerToken:
		return hashText(l.seed, s.user+"/"+s.token)
	}
	return hashText(l.seed, s.user)
}

// hashText is cryptographic, because callers choose the text.
func hashText(seed uint64, text string) uint64 {
	var buf [128]byte
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(buf[:0], seed), text...))
	return binary.BigEndian.Uint64(sum[:])
}

// hashAddr takes an address that is not IPv4-mapped. It hashes only the first 64 bits of an IPv6 address.
func hashAddr(seed uint64, addr netip.Addr) uint64 {
	bytes := addr.As16()
	half := bytes[:8]
	if addr.Is4() {
		half = bytes[8:] // starts with ::ffff, as no routed IPv6 network does
	}
	hi, lo := bits.Mul64(binary.BigEndian.Uint64(half)^seed, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

// network returns the addresses that count as one: an IPv4 address or an IPv6 /64.
func network(addr netip.Addr) netip.Prefix {
	addr = bareAddr(addr)
	prefix, _ := addr.Prefix(min(addr.BitLen(), 64))
	return prefix
}

// bareAddr returns an address without its zone, and an IPv4-mapped one as IPv4.
func bareAddr(addr netip.Addr) netip.Addr { return addr.Unmap().WithZone("") }
