//go:build linux

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"hop/internal/testutil/pgtest"
)

// BenchmarkPostgres takes the figures of docs/scaling.md: what each kind of
// work costs a database that syncs its writes. Run it with -benchtime=1x.
func BenchmarkPostgres(b *testing.B) {
	const links, clicked, batch = 200_000, 30_000, 1000
	url := pgtest.Durable(b).URL()
	conn, err := pgx.Connect(context.Background(), url)
	must(b, err)
	defer conn.Close(context.Background())
	number := func(query string) (value float64) {
		must(b, conn.QueryRow(context.Background(), query).Scan(&value))
		return value
	}
	size := func(tables ...string) (bytes float64) {
		for _, table := range tables {
			bytes += number("select pg_total_relation_size('hop." + table + "')::float8")
		}
		return bytes
	}
	logged := func() float64 { return number("select (pg_current_wal_lsn() - '0/0')::float8") }
	// rate has the clients do count steps between them, and reports the steps a second times weight.
	rate := func(unit string, clients, count, weight int, step func(i int)) {
		var next atomic.Int64
		start := time.Now()
		concurrently(clients, func(int) bool {
			for i := int(next.Add(1)); i <= count && !b.Failed(); i = int(next.Add(1)) {
				step(i - 1)
			}
			return true
		})
		b.ReportMetric(float64(count*weight)/time.Since(start).Seconds(), unit)
	}
	// The URLs are 120 bytes long.
	destination := func() string {
		return to(fmt.Sprintf("https://example.com/articles/2026/%016x%016x?utm_source=newsletter&utm_campaign=%018x", rand.Uint64(), rand.Uint64(), rand.Uint64()))
	}

	m := onPostgres(b, url)
	token := m.newToken()
	n := m.serve(token, "--flush-interval=1h")
	codes := make([]string, links)
	rate("batch-creates/s", 2, links/batch, batch, func(i int) {
		drafts := make([]string, batch)
		for j := range drafts {
			drafts[j] = destination()
		}
		results := decode[struct{ Results []struct{ Link link } }](n.api(http.MethodPost, "/batch", `{"links":[`+strings.Join(drafts, ",")+`]}`)).Results
		equal(b, "results", len(results), batch)
		for j, r := range results {
			codes[i*batch+j] = r.Link.Code
		}
	})
	b.ReportMetric(size("links", "codes", "tags")/links, "B/link")
	pgtest.Exec(b, url, "analyze")
	rand.Shuffle(links, func(i, j int) { codes[i], codes[j] = codes[j], codes[i] })

	rate("creates/s", 64, 6000, 1, func(int) { equal(b, "a create", n.api(http.MethodPost, "/links", destination()).status, 201) })
	rate("misses/s", 64, 10_000, 1, func(i int) { equal(b, "a miss", n.visit(fmt.Sprint("unknown", i)).status, 404) })
	limited := n.create(`{"url":"https://example.com/","maxClicks":1000000}`)
	rate("limited-redirects/s", 16, 2000, 1, func(int) { equal(b, "a visit", n.visit(limited).status, 302) })
	rate("searched-links/s", 1, 3, links, func(int) { equal(b, "a search", n.api(http.MethodGet, "/links?q=nowhere", "").status, 200) })

	// Stopping is a flush. The first inserts the rows that the second updates.
	for _, round := range []string{"first", "second"} {
		rate(round+"-uncached-redirects/s", 64, clicked, 1, func(i int) {
			equal(b, "a visit", n.visit(codes[i], "Referer", "https://example.org/", "X-Forwarded-For", fmt.Sprint("192.0.2.", rand.N(256))).status, 302)
		})
		before := logged()
		rate(round+"-flushed-links/s", 1, 1, clicked, func(int) { n.stop() })
		b.ReportMetric((logged()-before)/clicked, round+"-WAL-B/flushed-link")
		if round == "first" {
			b.ReportMetric(size("rollups")/number("select count(*)::float8 from hop.rollups"), "B/rollup")
			b.ReportMetric(size("tallies")/clicked, "B/tally")
		}
		n = m.serve(token, "--flush-interval=1h")
	}

	archive := filepath.Join(tempDir(b), "archive")
	rate("backed-up-links/s", 1, 1, links, func(int) { m.hop("backup", archive) })
	info, err := os.Stat(archive)
	must(b, err)
	b.ReportMetric(float64(info.Size())/links, "archive-B/link")
}
