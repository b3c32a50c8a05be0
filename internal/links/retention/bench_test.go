package retention_test

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"hop/internal/links"
	"hop/internal/links/retention"
	"hop/internal/server/servertest"
	"hop/internal/testutil/pgtest"
)

var linkCount = flag.Int("links", 50_000, "the one-time links of each round of BenchmarkOneTimeLinks")

// BenchmarkOneTimeLinks creates one-time links, uses half of them, lets the others expire
// and purges them all. It does so twice, to show that the second round reuses the space.
func BenchmarkOneTimeLinks(b *testing.B) {
	for _, on := range []servertest.Store{servertest.Pebble, servertest.Postgres} {
		b.Run(string(on), func(b *testing.B) {
			hop := on.Start(b)
			policy := retention.Policy{Expired: day}
			for round := range 2 {
				before := diskBytes(b, hop)
				report := func(name string) {
					b.ReportMetric((diskBytes(b, hop)-before)/float64(*linkCount), fmt.Sprintf("round%d-%s-B/link", round+1, name))
				}
				sendOneTimeLinks(b, hop)
				report("live")
				hop.Advance(3 * day)
				began := time.Now()
				if purged := apply(b, config(hop, policy)).Links; purged != uint64(*linkCount) {
					b.Fatalf("purged %d links of %d", purged, *linkCount)
				}
				b.ReportMetric(float64(*linkCount)/time.Since(began).Seconds(), "purged/s")
				report("purged")
			}
			began := time.Now()
			apply(b, config(hop, policy))
			b.ReportMetric(time.Since(began).Seconds()*1e3, "idle-run-ms")
		})
	}
}

func sendOneTimeLinks(b *testing.B, hop *servertest.Hop) {
	for sent := 0; sent < *linkCount; sent += links.MaxBatch {
		drafts := make([]string, min(links.MaxBatch, *linkCount-sent))
		for i := range drafts {
			drafts[i] = fmt.Sprintf(`{"url":"https://app.example.com/sign-in?token=%s%s%s","codeLength":16,"maxClicks":1,%s,"metadata":{"user":%d}}`,
				rand.Text(), rand.Text(), rand.Text(), expiresIn(hop, day), sent+i)
		}
		reply := servertest.JSON[struct{ Results []struct{ Link links.Link } }](
			hop.API("POST", "/batch", `{"links":[`+strings.Join(drafts, ",")+`]}`).Want(200))
		const visitors = 20
		servertest.Parallel(visitors, func(visitor int) bool {
			for i := visitor; i < len(drafts)/2; i += visitors {
				hop.Visit("/" + reply.Results[i].Link.Code)
			}
			return true
		})
	}
	flush(b, hop)
}

// diskBytes leaves out the write-ahead log, whose size does not depend on the number of links.
func diskBytes(b *testing.B, hop *servertest.Hop) (total float64) {
	if url := hop.Settings.Database; url != "" {
		pgtest.Exec(b, url, "vacuum analyze") // as autovacuum would
		conn, err := pgx.Connect(b.Context(), url)
		if err != nil {
			b.Fatal(err)
		}
		defer conn.Close(b.Context())
		if err := conn.QueryRow(b.Context(), "select pg_database_size(current_database())::float8").Scan(&total); err != nil {
			b.Fatal(err)
		}
		return total
	}
	// A start moves the log into tables, and a stop waits until obsolete files are deleted.
	data := hop.Settings.Data
	hop.Restart()
	hop.Shutdown()
	defer hop.Restart()
	err := filepath.WalkDir(data, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) == ".log" {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += float64(info.Size())
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
	return total
}
