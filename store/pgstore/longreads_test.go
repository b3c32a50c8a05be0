package pgstore

import (
	"context"
	"testing"

	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/storetest"
)

func TestSnapshots(t *testing.T) { storetest.RunSnapshots(t, open(t, pgtest.URL(t))) }

// The queries wait for a lock that is never released, so only a cancel request
// to the server can end them.
func TestCancellingEndsTheServersQuery(t *testing.T) {
	url := pgtest.URL(t)
	s := openWith(t, url, Options{Create: true, segmentSize: 8}) // or the indexer would wait too
	eventually(t, "the backfill ends, or it would wait too", s.filled.Load)
	locker, observer := connect(t, url), connect(t, url)
	exec(t, locker, `begin`)
	exec(t, locker, `lock hop.links, hop.codes, hop.rollups, hop.records`)
	waiting := func() (n int) {
		must(t, observer.QueryRow(t.Context(),
			`select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'relation'`).Scan(&n))
		return n
	}
	reads := storetest.LongReads(s)
	reads["Snapshot"] = func(ctx context.Context) error {
		return s.Snapshot(ctx, func(r store.StatsReader) error {
			return r.Rollups(ctx, store.RollupRange{To: 1}, func(store.Bucket) error { return nil })
		})
	}
	for name, read := range reads {
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error, 1)
		go func() { done <- read(ctx) }()
		eventually(t, name+" reaches the server", func() bool { return waiting() > 0 })
		cancel()
		wantError(t, <-done, context.Canceled)
		eventually(t, "the server stops "+name, func() bool { return waiting() == 0 })
	}
}

func TestWorkspaces(t *testing.T) { storetest.RunWorkspaces(t, open(t, pgtest.URL(t))) }
