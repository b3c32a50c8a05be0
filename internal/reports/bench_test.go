//go:build unix

package reports_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"syscall"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/server/servertest"
	"hop/internal/testutil/pgtest"
	"hop/store"
)

var (
	keptData     = flag.String("data", "", "a directory in which BenchmarkSelections keeps its embedded store for the next run")
	keptDatabase = flag.String("database", "", "the URL of a PostgreSQL database in which BenchmarkSelections does the same")
)

const (
	benchLinks = 1_000_000
	// One link in clickedEvery has clicks, and one in dailyEvery has some on each day of the year.
	clickedEvery = 10
	dailyEvery   = 250
	// The others have clicks on this many of the last 30 days.
	clickedDays  = 3
	clicksPerDay = 2

	month = "from=2025-12-02&to=2025-12-31&tz=Europe/Berlin"
	year  = "from=2025-01-01&to=2025-12-31&tz=Europe/Berlin"
)

// BenchmarkSelections asks the API for reports on a million links, of which 100,000 are clicked.
func BenchmarkSelections(b *testing.B) {
	for _, on := range []servertest.Store{servertest.Pebble, servertest.Postgres} {
		b.Run(string(on), func(b *testing.B) {
			hop := startLargeHop(b, on)
			awaitIdle(b)
			large, medium := hop.As("large", access.Member), hop.As("medium", access.Member)
			for _, c := range []struct {
				name   string
				client servertest.Client
				path   string
			}{
				{"owner-of-80000", medium, "/stats?" + month},
				{"owner-of-800000", large, "/stats?" + month},
				{"quiet-month-of-800000", large, "/stats?from=2025-06-01&to=2025-06-30"},
				{"workspace-of-116000", hop.Client, "/stats?workspace=acme&" + month},
				{"tag-of-1000", hop.Client, "/stats?tag=poster&" + month},
				{"year-of-4000", hop.Client, "/stats?owner=daily&" + year},
				{"year-of-4000-filtered", hop.Client, "/stats?owner=daily&device=mobile&" + year},
				{"top-links-of-80000", medium, "/stats/links?" + month},
				{"tags-of-80000", medium, "/stats/groups?by=tag&" + month},
				{"owners-of-all", hop.Client, "/stats/groups?by=owner&" + month},
			} {
				b.Run(c.name, func(b *testing.B) {
					report := servertest.JSON[analytics.Report](c.client.API("GET", c.path, "").Want(200))
					for b.Loop() {
						c.client.API("GET", c.path, "").Want(200)
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
					b.ReportMetric(float64(report.Clicks), "clicks")
				})
			}
		})
	}
}

func startLargeHop(b *testing.B, on servertest.Store) *servertest.Hop {
	flags := []string{servertest.Config(b, servertest.NoBurstLimit)}
	if on == servertest.Pebble && *keptData != "" {
		flags = append(flags, "--data", *keptData)
	}
	if on == servertest.Postgres && *keptDatabase != "" {
		flags = append(flags, "--database", *keptDatabase)
	}
	hop := on.Start(b, flags...)
	if _, err := hop.Store.LinkByID(b.Context(), benchLink(0).ID); err == nil {
		return hop
	}
	_, err := hop.Accounts.AddWorkspace(b.Context(), access.Local(), accounts.NewWorkspace{Name: "acme"})
	must(b, err)
	var change store.Change
	for n := range benchLinks {
		change.Creates = append(change.Creates, benchLink(n))
		if len(change.Creates) == 5000 {
			must(b, hop.Store.Commit(b.Context(), change))
			change = store.Change{}
		}
	}
	addYearOfClicks(b, hop)
	if on == servertest.Postgres {
		// Autovacuum would do this in the middle of the measurements.
		pgtest.Exec(b, hop.Settings.Database, "vacuum analyze")
	}
	return hop
}

// benchLink returns the nth link. Of each 250, "daily" has the first. The others go to
// "large", "medium" and the workspace, so that a tenth of each one's links are clicked.
func benchLink(n int) store.Link {
	at := time.Unix(1_700_000_000+int64(n), 0).UTC()
	l := store.Link{
		ID: store.NewLinkID(at, uint64(n)), Version: 1, Owner: "large", CreatedAt: at, UpdatedAt: at,
		Codes: []store.Code{{Text: fmt.Sprintf("%08x", uint32(n)*0x9e3779b1)}}, URL: fmt.Sprint("https://example.com/articles/", n),
	}
	l.Tags = []string{fmt.Sprint("topic-", n/clickedEvery%97)}
	switch place := n % dailyEvery; {
	case n%(4*dailyEvery) == 0:
		l.Owner, l.Tags = "daily", []string{"poster"}
	case place == 0:
		l.Owner = "daily"
	case place < 30:
		l.Owner, l.Workspace = "maker", "acme"
	case place < 50:
		l.Owner = "medium"
	}
	return l
}

// addYearOfClicks stores the clicks day by day, as flushes would. Each is by a new visitor.
func addYearOfClicks(b *testing.B, hop *servertest.Hop) {
	agents := []string{
		servertest.Firefox,
		"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Mobile Safari/537.36",
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
	}
	random := rand.New(rand.NewPCG(1, 2))
	referrers := rand.NewZipf(random, 1.3, 1, 999)
	history := hop.Clicks.NewHistory()
	for day := range 365 {
		for n := 0; n < benchLinks; n += clickedEvery {
			if n%dailyEvery != 0 && (day < 365-30 || (day+n/dailyEvery)%(30/clickedDays) != 0) {
				continue
			}
			id := benchLink(n).ID
			for range clicksPerDay {
				address := random.Uint32()
				history.Add(&analytics.Visit{
					Link: id, At: time.Date(2025, 1, 1+day, 0, random.IntN(24*60), 0, 0, time.UTC),
					Addr:      netip.AddrFrom4([4]byte{byte(address), byte(address >> 8), byte(address >> 16), byte(address >> 24)}),
					UserAgent: []byte(agents[random.IntN(len(agents))]),
					Referrer:  fmt.Appendf(nil, "https://site%d.example.com/", referrers.Uint64()),
				})
			}
		}
		tallies, buckets := history.Take()
		must(b, hop.Store.Commit(b.Context(), store.Change{Tallies: tallies, Buckets: buckets}))
	}
}

// awaitIdle waits for the work that follows a load or a start: compactions, the search index and the Bloom filter.
func awaitIdle(b *testing.B) {
	used := func() time.Duration {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for {
		before := used()
		time.Sleep(2 * time.Second)
		if used()-before < 50*time.Millisecond {
			return
		}
	}
}
