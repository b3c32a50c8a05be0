package storetest

import (
	"testing"
	"time"

	"hop/store"
)

// RunRetention tests a store.RollupDropper, which must be empty.
func RunRetention(t *testing.T, s store.Store) {
	ctx := t.Context()
	today := store.Day.Slot(epoch())
	midnight := today * store.QuartersPerDay
	// There are more buckets than a back end deletes in one commit.
	const count = 900
	change := store.Change{}
	ids := []store.LinkID{store.Site}
	for n := range count {
		change.Creates = append(change.Creates, link(n, "", id(n).String()))
		ids = append(ids, id(n))
	}
	for _, id := range ids {
		change.Tallies = append(change.Tallies, store.Tally{Link: id, Clicks: 2, Spent: 1})
		change.Buckets = append(change.Buckets,
			bucket(t, id, store.Day, today-1, "", 1), bucket(t, id, store.Quarter, midnight-1, "", 1),
			bucket(t, id, store.Day, today, "", 1), bucket(t, id, store.Quarter, midnight, "", 1))
	}
	commit(t, s, change)
	start, err := store.RollupsStart(ctx, s)
	must(t, err)
	same(t, "start before any drop", start, time.Time{})

	dropped, err := store.DropRollups(ctx, s, epoch())
	must(t, err)
	same(t, "dropped", dropped, uint64(2*len(ids)))
	dropped, err = store.DropRollups(ctx, s, epoch().AddDate(0, 0, -7))
	must(t, err)
	same(t, "dropped with an earlier time", dropped, 0)
	must(t, store.Compact(ctx, s))

	start, err = store.RollupsStart(ctx, s)
	must(t, err)
	same(t, "start", start, store.Day.Start(today))
	for _, id := range []store.LinkID{store.Site, id(0), id(count - 1)} {
		for tier, want := range map[store.Tier]store.Slot{store.Day: today, store.Quarter: midnight} {
			var left []store.Slot
			must(t, s.Rollups(ctx, store.RollupRange{Link: id, Tier: tier, To: 1 << 30}, func(b store.Bucket) error {
				left = append(left, b.Slot)
				return nil
			}))
			same(t, "slots left", left, []store.Slot{want})
		}
	}
	tallies, err := s.Tallies(ctx, ids)
	must(t, err)
	same(t, "tallies", tallies, change.Tallies)
	same(t, "rollups", checkPasses(t, s).Rollups, uint64(2*len(ids)))
}
