package checker

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/health"
	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/pebblestore"
)

// populate stores n links, each with the health that verdict gives it, if any.
func populate(tb testing.TB, cfg Config, n int, verdict func(i int) health.Status) {
	now := cfg.Now().Truncate(time.Second)
	for first := 0; first < n; first += 1000 {
		l := resultBatch{cfg: cfg}
		for i := first; i < min(first+1000, n); i++ {
			lc := linkCheckup{link: store.Link{
				ID: store.NewLinkID(now, uint64(i+1)), Version: 1, Codes: []store.Code{{Text: fmt.Sprint("c", i)}}, Title: "T",
				Owner: store.Owner(fmt.Sprint("owner", i%7%3)), URL: fmt.Sprintf("https://h%d.example.com/%d", i%1000, i),
				State: store.State(i % 13 / 11), CreatedAt: now, UpdatedAt: now,
			}}
			lc.row.Key = lc.link.ID.String()
			l.change.Creates = append(l.change.Creates, lc.link)
			if i%10 < 3 {
				l.change.Tallies = append(l.change.Tallies, store.Tally{Link: lc.link.ID, Clicks: uint64(1 + i%4)})
			}
			if status := verdict(i); status != "" {
				l.put(&lc, &health.Checkup{Due: now.Add(time.Hour), Health: &health.Health{Status: status, CheckedAt: now, Since: now}})
			}
		}
		if err := l.commit(tb.Context()); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestTheHealthFilterAgreesWithTheWholeList(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(testing.TB) store.Store{
		"pebble":   pebbletest.New,
		"postgres": func(t testing.TB) store.Store { return openPostgres(t, pgtest.URL(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := newConfig(t, open(t), time.Now)
			verdicts := []health.Status{"ok", "ok", "", "ok", "broken", "ok", "", "unknown", "ok", "ok", "ok"}
			populate(t, cfg, 80, func(i int) health.Status { return verdicts[i%len(verdicts)] })
			list := func(f links.Filter, keep health.Status) (codes []string) {
				for {
					page := must(cfg.Links.List(context.Background(), access.Local(), f))
					for _, l := range page.Links {
						var i int
						must(fmt.Sscanf(l.Code, "c%d", &i))
						if (l.Health == nil) != (verdicts[i%len(verdicts)] == "") {
							t.Fatalf("%s has the health %+v", l.Code, l.Health)
						}
						if f.Health != "" || verdicts[i%len(verdicts)] == keep {
							codes = append(codes, l.Code)
						}
					}
					f.Cursor = page.Next
					if f.Cursor == "" {
						return codes
					}
				}
			}
			rapid.Check(t, func(t *rapid.T) {
				f := links.Filter{
					Selection: links.Selection{
						Owner:  rapid.SampledFrom([]store.Owner{"", "owner0", "owner2"}).Draw(t, "owner"),
						Text:   rapid.SampledFrom([]string{"", "h1", "h77"}).Draw(t, "text"),
						Status: rapid.SampledFrom([]string{"", "active", "disabled"}).Draw(t, "status"),
					},
					Sort: rapid.SampledFrom([]string{"newest", "oldest", "clicks"}).Draw(t, "sort"),
				}
				status := rapid.SampledFrom(health.Statuses()).Draw(t, "health")
				want := list(f, status)
				f.Health, f.Limit = status, rapid.IntRange(1, 20).Draw(t, "limit")
				if got := list(f, ""); !slices.Equal(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
			})
		})
	}
}

var benchLinks = flag.Int("links", 100_000, "how many links the benchmark stores")

func BenchmarkManyLinks(b *testing.B) {
	s := must(pebblestore.Open(b.TempDir(), pebblestore.Options{Create: true, CacheBytes: 64 << 20}))
	defer s.Close()
	cfg := newConfig(b, s, time.Now)
	populate(b, cfg, *benchLinks, func(i int) health.Status {
		if i%500 == 0 {
			return health.Broken
		}
		return health.OK
	})
	for _, f := range []struct {
		health     health.Status
		owner      store.Owner
		text, sort string
	}{
		{}, {health: "ok"}, {health: "broken"}, {health: "moved"}, {health: "broken", owner: "owner2"},
		{health: "ok", text: "h777.example.com/777"}, {health: "broken", sort: "clicks"}, {health: "ok", sort: "clicks"},
	} {
		f := links.Filter{Selection: links.Selection{Health: f.health, Owner: f.owner, Text: f.text}, Sort: f.sort}
		b.Run(fmt.Sprintf("list/%s,%s,%s,%s", f.Health, f.Owner, f.Text, f.Sort), func(b *testing.B) {
			for b.Loop() {
				must(cfg.Links.List(b.Context(), access.Local(), f))
			}
		})
	}
	b.Run("scan", func(b *testing.B) {
		for b.Loop() {
			s := newScheduler(cfg)
			for must(s.reviewAll(b.Context())) {
				if s.queue.room() != maxJobs {
					b.Fatal("a link that is not due was queued")
				}
			}
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc>>20), "heap-MiB")
	})
}
