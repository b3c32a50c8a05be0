package ratelimit

import (
	"net/netip"
	"time"
)

// Miss counts a visit to an unknown code. It returns 0 if the visit is within
// the limits, and otherwise the whole seconds to wait. It does not allocate.
func (l *Limiter) Miss(addr netip.Addr) (retryAfter time.Duration) {
	var buf [4]*limit
	addr = bareAddr(addr)
	rules := l.missRules(buf[:0], addr)
	if len(rules) == 0 {
		return 0
	}
	now := l.now().UnixNano()
	t := l.missTable(addr)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, rule := range rules {
		if c := t.findHolding(hashAddr(rule.seed, addr), rule.quota); c != nil {
			retryAfter = max(retryAfter, rule.waitForOne(c, now))
		}
	}
	if retryAfter == 0 {
		for _, rule := range rules {
			t.spend(hashAddr(rule.seed, addr), now, 1, rule.window)
		}
	}
	return retryAfter
}

// Blocked returns 0 if an address may visit real links, and otherwise the
// whole seconds to wait. It is one atomic load unless a rule has block = true.
func (l *Limiter) Blocked(addr netip.Addr) (retryAfter time.Duration) {
	if !l.rules.Load().blocks {
		return 0
	}
	return l.blocked(bareAddr(addr))
}

func (l *Limiter) blocked(addr netip.Addr) (retryAfter time.Duration) {
	var buf [4]*limit
	for _, rule := range l.missRules(buf[:0], addr) {
		if !rule.Block {
			continue
		}
		t := l.missTable(addr)
		t.mu.Lock()
		if c := t.findHolding(hashAddr(rule.seed, addr), rule.quota); c != nil {
			retryAfter = max(retryAfter, rule.waitForOne(c, l.now().UnixNano()))
		}
		t.mu.Unlock()
	}
	return retryAfter
}

func (l *limit) waitForOne(c *counter, now int64) time.Duration {
	return roundUp(c.wait(now, c.used(now, l.window)+1-l.quota, l.window))
}

// missRules appends the rules that apply to an address.
func (l *Limiter) missRules(rules []*limit, addr netip.Addr) []*limit {
	if !l.isPublic(addr) {
		return rules
	}
	s := subject{addr: addr}
	for _, group := range l.rules.Load().miss {
		if rule := group.pick(&s); rule != nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (l *Limiter) missTable(addr netip.Addr) *table {
	return &l.tables[firstMissTable+hashAddr(0, addr)%missTables]
}

// isPublic is false for every address that might be a proxy's, since all visitors may share such an address.
func (l *Limiter) isPublic(addr netip.Addr) bool {
	if !addr.IsGlobalUnicast() || addr.IsPrivate() {
		return false
	}
	if b := addr.As16(); addr.Is4() && b[12] == 100 && b[13]&0xc0 == 64 { // 100.64.0.0/10, as in Tailscale
		return false
	}
	for _, proxy := range l.proxies {
		if proxy.Contains(addr) {
			return false
		}
	}
	return true
}
