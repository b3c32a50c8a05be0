package ratelimit

import (
	"net/netip"
	"time"
)

// Miss counts a visit to an unknown code. It returns 0 if the visit is within
// the limits, and otherwise the whole seconds to wait. It does not allocate.
func (l *Limiter) Miss(addr netip.Addr) (retryAfter time.Duration) {
	return l.checkMisses(l.rules.Load(), addr, true)
}

// Blocked returns 0 if an address may visit real links, and otherwise the
// whole seconds to wait. It is one atomic load unless a rule has block = true.
func (l *Limiter) Blocked(addr netip.Addr) (retryAfter time.Duration) {
	if rules := l.rules.Load(); rules.blocks {
		return l.checkMisses(rules, addr, false)
	}
	return 0
}

func (l *Limiter) checkMisses(rules *ruleSet, addr netip.Addr, missed bool) (wait time.Duration) {
	s := subject{addr: plain(addr)}
	if !l.isPublic(s.addr) {
		return 0
	}
	now := l.now().UnixNano()
	t := &l.tables[firstMissTable+hashAddr(0, s.addr)%missTables]
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range rules.miss {
		if rule := f.pick(&s); rule != nil && (missed || rule.Block) {
			c := t.find(rule.key(&s))
			wait = max(wait, c.wait(now, c.used(now, rule.window)+1-rule.quota, rule.window))
		}
	}
	if wait > 0 || !missed {
		return roundUp(wait)
	}
	for _, f := range rules.miss {
		if rule := f.pick(&s); rule != nil {
			t.spend(rule.key(&s), now, 1, rule.window)
		}
	}
	return 0
}

// isPublic is false for every address that might be a proxy's, and so everyone's.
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
