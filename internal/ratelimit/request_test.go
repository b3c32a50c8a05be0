package ratelimit

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"hop/internal/access"
	"hop/internal/platform/fault"
)

// The model logs every admitted link. The limiter must refuse whatever the
// model would, and admit whatever it would with windows a fifteenth longer.
func TestAgainstALog(t *testing.T) {
	type event struct {
		at   time.Time
		keys [2]string // user and host
	}
	rapid.Check(t, func(t *rapid.T) {
		var c clock
		var rules []Rule
		var windows [2]time.Duration
		for i, per := range []Scope{PerUser, PerHost} {
			windows[i] = time.Duration(rapid.IntRange(1, 20).Draw(t, "window")) * time.Second
			rules = append(rules, Rule{Name: string(per), On: OnCreate, Per: per, Limit: new(rapid.IntRange(1, 30).Draw(t, "limit")), Window: windows[i].String()})
		}
		l, err := New(Config{Now: c.now, Rules: rules})
		if err != nil {
			t.Fatal(err)
		}
		var log []event
		fits := func(batch []event, at time.Time, slack time.Duration) bool {
			for i, rule := range rules {
				counts := map[string]int{}
				for _, e := range log {
					if at.Sub(e.at) < windows[i]+slack*(windows[i]/15+1) {
						counts[e.keys[i]]++
					}
				}
				for _, e := range batch {
					counts[e.keys[i]]++
					if counts[e.keys[i]] > *rule.Limit {
						return false
					}
				}
			}
			return true
		}
		for range rapid.IntRange(1, 150).Draw(t, "steps") {
			c.advance(time.Duration(rapid.IntRange(0, 2500).Draw(t, "ms")) * time.Millisecond)
			caller := rapid.SampledFrom([]access.Caller{member, {Name: "bob", Role: access.Member}}).Draw(t, "caller")
			hosts := rapid.SliceOfN(rapid.SampledFrom([]string{"a.example.com", "b.example.com"}), 1, 4).Draw(t, "hosts")
			batch := func() (events []event) {
				for _, host := range hosts {
					events = append(events, event{c.now(), [2]string{string(caller.Name), host}})
				}
				return events
			}
			if err := l.Create(caller, len(hosts), hosts).Err; err != nil {
				wait := fault.From(err).RetryAfter
				if fits(batch(), c.now(), 1) || fits(batch(), c.now().Add(max(wait-time.Second, 0)), 1) {
					t.Fatalf("refused for too long: %v", err)
				}
				if never := !fits(batch(), c.now().Add(time.Hour), 0); never != (wait == 0) {
					t.Fatalf("could never fit: %v, but told %v", never, err)
				}
				if wait == 0 || rapid.Bool().Draw(t, "give up") {
					continue
				}
				c.advance(wait)
				if l.Create(caller, len(hosts), hosts).Err != nil {
					t.Fatalf("refused after waiting %v as told", wait)
				}
			}
			if !fits(batch(), c.now(), 0) {
				t.Fatal("admitted past a limit")
			}
			log = append(log, batch()...)
		}
	})
}

func TestHeaders(t *testing.T) {
	var c clock
	l := limiter(t, nil, c.now, `{name="daily", limit=5}`)
	const policy = `"burst";q=20;w=1, "daily";q=5;w=86400`
	for _, step := range []struct {
		links               int
		daily, retry, fault string
	}{
		{3, "r=2;t=86400;a=2;w=86400", "", ""},
		{3, "r=2;t=86390;a=2;w=86390", "86390", `too many new links for the limit "daily" (5 in 1d); try again in 24h`},
		{6, "r=2;t=86380;a=2;w=86380", "", `a batch of 6 links can never fit the limit "daily" (5 in 1d); send smaller batches`},
	} {
		got := http.Header{}
		l.API(member).WriteHeaders(got)
		result := l.Create(member, step.links, nil)
		result.WriteHeaders(got)
		want := http.Header{"Ratelimit-Policy": {policy}, "Ratelimit": {`"burst";r=19;t=1;a=19;w=1, "daily";` + step.daily}}
		if step.retry != "" {
			want.Set("Retry-After", step.retry)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if step.fault != "" && (!fault.Is(result.Err, fault.RateLimited) || result.Err.Error() != step.fault) {
			t.Errorf("got %v, want %s", result.Err, step.fault)
		}
		c.advance(10 * time.Second)
	}
}

func TestAddressesThatCountAsOne(t *testing.T) {
	for pair, same := range map[string]bool{
		"2001:db8:0:1::1 2001:db8:0:1:ffff::2": true, "2001:db8:0:1::1 2001:db8:0:2::1": false,
		"203.0.113.9 ::ffff:203.0.113.9": true, "203.0.113.9 203.0.113.10": false, "::ffff:203.0.113.9 ::ffff:203.0.113.10": false,
	} {
		l := limiter(t, nil, new(clock).now, `{name="anonymous", limit=1}, {name="misses", limit=1}`)
		var refused, missed bool
		for text := range strings.FieldsSeq(pair) {
			addr := netip.MustParseAddr(text)
			refused, missed = l.Create(access.Nobody(addr), 1, nil).Err != nil, l.Miss(addr) > 0
		}
		if refused != same || missed != same {
			t.Errorf("%s: one creator: %v, one visitor: %v", pair, refused, missed)
		}
	}
}

func TestParallelCallsSpendExactly(t *testing.T) {
	l := limiter(t, nil, new(clock).now, "")
	var passed atomic.Int32
	var wg sync.WaitGroup
	for i := range 200 {
		wg.Go(func() {
			if l.Create(visitor, 2, slices.Repeat([]string{fmt.Sprintf("%d.example.com", i)}, 2)).Err == nil {
				passed.Add(2)
			}
		})
	}
	wg.Wait()
	if passed.Load() != 60 {
		t.Errorf("%d links passed a limit of 60", passed.Load())
	}
}

func TestClockSetBack(t *testing.T) {
	var c clock
	l := limiter(t, nil, c.now, "")
	admitted(func() bool { return l.API(member).Err == nil })
	c.advance(-time.Hour)
	if l.API(member).Err != nil {
		t.Error("the caller is locked out until the clock catches up")
	}
}

func BenchmarkAPI(b *testing.B) {
	l := limiter(b, nil, nil, `{name="burst", limit=1000000000}`)
	for b.Loop() {
		l.API(member)
	}
}
