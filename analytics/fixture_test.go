package analytics

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"hop/store"
)

const (
	chromeWindows = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"
	chromeAndroid = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Mobile Safari/537.36"
	safariPhone   = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1"
	firefoxLinux  = "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"
	curl          = "curl/8.5.0"
)

var (
	ctx  = context.Background()
	noon = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)
	site = []store.LinkID{store.Site}
)

// failer is a *testing.T, a *testing.B or a *rapid.T.
type failer interface {
	Helper()
	Fatal(...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAggregator(t failer, s store.Store) *Aggregator {
	t.Helper()
	a, err := New(ctx, Config{Store: s, Geo: new(Geo), Now: func() time.Time { return noon }})
	check(t, err)
	return a
}

func report(t failer, a *Aggregator, links []store.LinkID, p Params) Report {
	t.Helper()
	r, err := a.Report(ctx, links, p)
	check(t, err)
	var sum uint64
	for _, point := range r.Series {
		sum += point.Clicks
	}
	sums := []uint64{sum}
	for _, d := range Dimensions() {
		sum = 0
		for _, row := range d.Rows(&r) {
			sum += row.Clicks
		}
		sums = append(sums, sum)
	}
	for _, sum := range sums {
		if sum != r.Clicks || r.Visitors != nil && *r.Visitors > r.Clicks {
			t.Fatal("with", r.Clicks, "clicks, the series and breakdowns add up to", sums, "or there are too many visitors")
		}
	}
	return r
}

func tally(t failer, a *Aggregator, id store.LinkID) store.Tally {
	t.Helper()
	tallies, err := a.Tallies(ctx, []store.LinkID{id})
	check(t, err)
	return tallies[0]
}

func address(n uint32) netip.Addr {
	return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)})
}

// person returns a visit by the nth person.
func person(link store.LinkID, at time.Time, n int) *Visit {
	return &Visit{Link: link, At: at, Addr: address(0x0a000000 + uint32(n)), UserAgent: []byte(firefoxLinux)}
}

// traffic makes visits as varied as a busy public site's: Zipf links, 1,000
// user agents and 1,000 referrers, and addresses from all of IPv4.
type traffic struct {
	random            *rand.Rand
	links, popular    *rand.Zipf
	agents, referrers [][]byte
}

func newTraffic(links uint64) *traffic {
	random := rand.New(rand.NewPCG(1, 2))
	tr := &traffic{random: random, links: rand.NewZipf(random, 1.05, 1, links-1), popular: rand.NewZipf(random, 1.3, 1, 999)}
	for i := range 1000 {
		kinds := []string{chromeAndroid, safariPhone, chromeWindows, firefoxLinux, chromeWindows + " Edg/131.0", chromeAndroid + " OPR/85"}
		tr.agents = append(tr.agents, fmt.Appendf(nil, "%s.%d", kinds[i%len(kinds)], i))
		tr.referrers = append(tr.referrers, fmt.Appendf(nil, "https://www.site%d.example.com/some/page?id=7", i))
	}
	tr.referrers[0] = nil
	return tr
}

func (tr *traffic) next(at time.Time) Visit {
	return Visit{
		Link: store.LinkID(1 + tr.links.Uint64()), At: at, Addr: address(tr.random.Uint32()),
		UserAgent: tr.agents[tr.popular.Uint64()], Referrer: tr.referrers[tr.popular.Uint64()],
	}
}

// faulty is a real store whose commits pass through a hook.
type faulty struct {
	store.Store
	mu   sync.Mutex
	hook func(commit func() error) error
}

func (f *faulty) set(hook func(commit func() error) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

func (f *faulty) Commit(_ context.Context, change store.Change) error {
	f.mu.Lock()
	hook := f.hook
	f.mu.Unlock()
	commit := func() error { return f.Store.Commit(ctx, change) }
	if hook == nil {
		return commit()
	}
	return hook(commit)
}

func refuse(func() error) error { return store.ErrUnavailable }
