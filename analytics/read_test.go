package analytics

import (
	"context"
	"errors"
	"testing"
	"time"

	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/pgstore"
)

func onBothStores(t *testing.T, test func(*testing.T, store.Store)) {
	t.Run("Pebble", func(t *testing.T) { test(t, pebbletest.New(t)) })
	t.Run("PostgreSQL", func(t *testing.T) {
		s, err := pgstore.Open(ctx, pgtest.URL(t), pgstore.Options{Create: true})
		check(t, err)
		defer s.Close()
		test(t, s)
	})
}

// hookedStore calls a function before each read of rollups, in snapshots too.
type hookedStore struct {
	store.Store
	beforeRollups func()
}

type hookedReader struct {
	store.StatsReader
	beforeRollups func()
}

func (h hookedReader) Rollups(ctx context.Context, r store.RollupRange, fn func(store.Bucket) error) error {
	h.beforeRollups()
	return h.StatsReader.Rollups(ctx, r, fn)
}

func (h *hookedStore) Rollups(ctx context.Context, r store.RollupRange, fn func(store.Bucket) error) error {
	return hookedReader{h.Store, h.beforeRollups}.Rollups(ctx, r, fn)
}

func (h *hookedStore) Snapshot(ctx context.Context, fn func(store.StatsReader) error) error {
	return h.Store.(store.Snapshotter).Snapshot(ctx, func(r store.StatsReader) error {
		return fn(hookedReader{r, h.beforeRollups})
	})
}

// The flushes and the other reads run inside the report, so a lock that it held
// would deadlock the test.
func TestReportHoldsUpNothingAndStaysExact(t *testing.T) {
	onBothStores(t, func(t *testing.T, s store.Store) {
		hooked := &hookedStore{Store: s}
		a := newAggregator(t, hooked)
		a.limits.changeLinks = 2
		links := []store.LinkID{1, 2, 3, 4, 5}
		rounds := uint64(0)
		clickAll := func() {
			rounds++
			for _, id := range links {
				a.Record(person(id, noon, 1))
			}
		}
		var roundsInReport uint64
		hooked.beforeRollups = func() {
			check(t, a.Flush(ctx))
			if got := tally(t, a, 3).Clicks; got != rounds {
				t.Errorf("during the report a link has %d clicks, want %d", got, rounds)
			}
			clickAll()
			if roundsInReport == 0 { // the report starts again on a snapshot after this
				roundsInReport = rounds
			}
		}
		clickAll()
		if got, want := report(t, a, links, Params{}).Clicks, roundsInReport*5; got != want {
			t.Errorf("the report has %d clicks, want %d", got, want)
		}
	})
}

func TestCancelledReportStops(t *testing.T) {
	onBothStores(t, func(t *testing.T, s store.Store) {
		hooked := &hookedStore{Store: s}
		a := newAggregator(t, hooked)
		links := []store.LinkID{1, 2, 3}
		for _, id := range links {
			a.Record(person(id, noon, 1))
		}
		for name, read := range map[string]func(context.Context) error{
			"Report":   func(ctx context.Context) error { _, err := a.Report(ctx, links, Params{}); return err },
			"TopLinks": func(ctx context.Context) error { _, err := a.TopLinks(ctx, site, Params{}, 3); return err },
		} {
			ctx, cancel := context.WithCancel(t.Context())
			reads := 0
			hooked.beforeRollups = func() {
				reads++
				cancel()
			}
			if err := read(ctx); !errors.Is(err, context.Canceled) || reads != 1 {
				t.Errorf("%s gave %v after %d reads", name, err, reads)
			}
			cancel()
		}
	})
}

func TestFirstVisit(t *testing.T) {
	onBothStores(t, func(t *testing.T, s store.Store) {
		a := newAggregator(t, s)
		expect := func(id store.LinkID, want time.Time) {
			t.Helper()
			if got, err := a.FirstVisit(ctx, []store.LinkID{id}); err != nil || !got.Equal(want) {
				t.Errorf("link %s: got %v and %v, want %v", id, got, err, want)
			}
		}
		expect(store.Site, time.Time{})
		lastYear := noon.AddDate(-1, 0, 0)
		a.Record(person(2, noon, 1))
		a.Record(person(1, lastYear.Add(time.Minute), 1))
		expect(store.Site, lastYear)
		a.Forget(1)
		check(t, a.Flush(ctx))
		expect(store.Site, lastYear)
		expect(1, time.Time{})
		expect(2, noon)
	})
}
