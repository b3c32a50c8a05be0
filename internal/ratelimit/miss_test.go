package ratelimit

import (
	"flag"
	"net/netip"
	"runtime"
	"testing"
	"time"
)

func TestMissLimit(t *testing.T) {
	for rules, blocks := range map[string]bool{``: false, `{name="misses", limit=600, block=true}`: true} {
		var c clock
		l := limiter(t, nil, c.now, rules)
		if n := admitted(func() bool { return l.Blocked(home) == 0 && l.Miss(home) == 0 }); n != 600 {
			t.Errorf("[%s] let in %d misses", rules, n)
		}
		c.advance(20 * time.Second)
		if miss, visit := l.Miss(home), l.Blocked(home); miss != 40*time.Second || (visit == miss) != blocks || (visit == 0) == blocks {
			t.Errorf("[%s] makes a miss wait %v and a visit %v", rules, miss, visit)
		}
		if l.Blocked(home.Next()) != 0 || l.Miss(home.Next()) != 0 {
			t.Errorf("[%s] refuses a neighbour", rules)
		}
		c.advance(40 * time.Second)
		if l.Blocked(home) != 0 || l.Miss(home) != 0 {
			t.Errorf("[%s] refuses after the window", rules)
		}
	}
}

func TestPossibleProxiesAreSpared(t *testing.T) {
	l := limiter(t, nil, new(clock).now, `{name="misses", limit=1, block=true}`)
	for _, text := range []string{
		"", "0.0.0.0", "127.0.0.1", "::1", "10.1.2.3", "172.17.0.1", "192.168.1.1", "::ffff:10.1.2.3", "fd00::1", "fe80::1%eth0", "100.100.1.1", "198.51.100.7",
	} {
		addr, _ := netip.ParseAddr(text)
		if l.Miss(addr)+l.Miss(addr)+l.Blocked(addr) != 0 {
			t.Errorf("%q is limited", text)
		}
	}
}

func nthAddress(n int) netip.Addr {
	return netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n), 15: 1})
}

var callers = flag.Int("callers", 200_000, "distinct addresses in the flood")

func TestFloodOfAddresses(t *testing.T) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before := heap()
	l := limiter(t, nil, new(clock).now, `{name="misses", limit=600, block=true}`)
	l.newNode()
	admitted(func() bool { return l.Miss(home) == 0 })
	n := 0
	for ; n < *callers; n++ {
		if l.Miss(nthAddress(n)) != 0 {
			t.Fatalf("the first miss of %v was refused", nthAddress(n))
		}
	}
	if grown := heap() - before; grown > 10<<20 {
		t.Errorf("%d callers take %d bytes", n, grown)
	}
	if l.Miss(home) == 0 {
		t.Error("the flood wiped a heavy caller's count")
	}
	if allocs := testing.AllocsPerRun(100, func() { n++; l.Miss(nthAddress(n)); l.Miss(home); l.Blocked(home) }); allocs != 0 {
		t.Errorf("visits make %v allocations", allocs)
	}
}

func BenchmarkVisit(b *testing.B) {
	for _, c := range []struct {
		name, rules string
		visit       func(*Limiter, int) time.Duration
	}{
		{"Blocked", ``, func(l *Limiter, _ int) time.Duration { return l.Blocked(home) }},
		{"Blocked/block", `{name="misses", limit=600, block=true}`, func(l *Limiter, _ int) time.Duration { return l.Blocked(home) }},
		{"Miss/admitted", `{name="misses", limit=1000000000}`, func(l *Limiter, _ int) time.Duration { return l.Miss(home) }},
		{"Miss/refused", ``, func(l *Limiter, _ int) time.Duration { return l.Miss(home) }},
		{"Miss/flood", ``, func(l *Limiter, n int) time.Duration { return l.Miss(nthAddress(n)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			l := limiter(b, nil, nil, c.rules)
			for n := 0; b.Loop(); n++ {
				c.visit(l, n)
			}
		})
	}
}
