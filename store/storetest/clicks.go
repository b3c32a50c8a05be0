package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"hop/store"
)

func tally(t tester, s store.Store, link store.LinkID) store.Tally {
	t.Helper()
	tallies, err := s.Tallies(t.Context(), []store.LinkID{link})
	must(t, err)
	same(t, "number of tallies", len(tallies), 1)
	return tallies[0]
}

func buckets(t tester, s store.Store, link store.LinkID, tier store.Tier) []store.Bucket {
	t.Helper()
	return bucketsIn(t, s, store.RollupRange{Link: link, Tier: tier, To: 1 << 31})
}

func bucketsIn(t tester, s store.Store, r store.RollupRange) (all []store.Bucket) {
	t.Helper()
	must(t, s.Rollups(t.Context(), r, func(b store.Bucket) error {
		b.Rollup = bytes.Clone(b.Rollup)
		all = append(all, b)
		return nil
	}))
	return all
}

func testClicks(t *testing.T, s store.Store) {
	ctx := t.Context()
	a, b, c := link(1, "", "a"), link(2, "", "b"), link(3, "", "c")
	commit(t, s, creates(a, b, c))
	flush := store.Change{Records: []store.RecordWrite{put("flush", "1", 1, store.Absent)}}
	for _, link := range []store.LinkID{store.Site, a.ID, b.ID} {
		flush.Tallies = append(flush.Tallies, store.Tally{Link: link, Clicks: 6, Bots: 1 << 33})
		flush.Buckets = append(flush.Buckets,
			bucket(t, link, store.Quarter, 256, "", 3), bucket(t, link, store.Quarter, 0, "", 1),
			bucket(t, link, store.Quarter, 2, "", 2), bucket(t, link, store.Day, 2, "", 6))
	}
	commit(t, s, flush)

	t.Run("a repeated flush is refused", func(t *testing.T) {
		same(t, "conflict", conflictOf(t, s.Commit(ctx, flush)).Records, []store.RecordKey{{Kind: "flush", Key: "1"}})
		got, err := s.Tallies(ctx, []store.LinkID{b.ID, c.ID, store.Site, id(99), b.ID})
		must(t, err)
		counted := func(link store.LinkID) store.Tally { return store.Tally{Link: link, Clicks: 6, Bots: 1 << 33} }
		same(t, "tallies", got, []store.Tally{counted(b.ID), {Link: c.ID}, counted(store.Site), {Link: id(99)}, counted(b.ID)})
	})

	t.Run("ranges", func(t *testing.T) {
		at := func(slot store.Slot, n uint64) store.Bucket { return bucket(t, a.ID, store.Quarter, slot, "", n) }
		for _, c := range []struct {
			from, to store.Slot
			want     []store.Bucket
		}{
			{0, 257, []store.Bucket{at(0, 1), at(2, 2), at(256, 3)}},
			{2, 256, []store.Bucket{at(2, 2)}},
			{2, 2, nil},
			{256, 2, nil},
			{257, 1<<32 - 1, nil},
		} {
			same(t, "buckets", bucketsIn(t, s, store.RollupRange{Link: a.ID, From: c.from, To: c.to}), c.want)
		}
		same(t, "the site's days", buckets(t, s, store.Site, store.Day), []store.Bucket{bucket(t, store.Site, store.Day, 2, "", 6)})

		calls, enough := 0, errors.New("enough")
		failsWith(t, "Rollups", s.Rollups(ctx, store.RollupRange{Link: a.ID, To: 300}, func(store.Bucket) error { calls++; return enough }), enough)
		same(t, "calls after an error", calls, 1)
	})

	t.Run("sums", func(t *testing.T) {
		more := bucket(t, a.ID, store.Day, 2, "example.com", 2)
		commit(t, s, store.Change{
			Tallies: []store.Tally{{Link: a.ID, Clicks: 2}, {Link: a.ID, Clicks: 2, Bots: 1, Spent: 1}},
			Buckets: []store.Bucket{more, more},
		})
		same(t, "tally", tally(t, s, a.ID), store.Tally{Link: a.ID, Clicks: 10, Bots: 1<<33 + 1, Spent: 1})
		days := buckets(t, s, a.ID, store.Day)
		same(t, "number of days", len(days), 1)
		got, err := days[0].Rollup.Unpack()
		must(t, err)
		same(t, "day", got, store.Rollup{Counts: []store.Combination{{Count: 6}, {Referrer: "example.com", Count: 4}}, Quarters: map[int]uint64{0: 10}})
	})

	t.Run("spend", func(t *testing.T) {
		for i, step := range []struct {
			link  store.LinkID
			limit uint64
			want  bool
		}{{c.ID, 0, false}, {c.ID, 2, true}, {c.ID, 2, true}, {c.ID, 2, false}, {c.ID, 1, false}, {c.ID, 3, true}, {a.ID, 1, false}, {a.ID, 2, true}} {
			if got, err := s.Spend(ctx, step.link, step.limit); got != step.want || err != nil {
				t.Fatalf("step %d: got %t, %v", i, got, err)
			}
		}
		same(t, "tally", tally(t, s, c.ID), store.Tally{Link: c.ID, Spent: 3})
	})

	t.Run("the last click stores its records", func(t *testing.T) {
		var heard atomic.Int32
		notes := store.Table[int]{Kind: "note"}
		defer s.Watch(func(n store.Notice) {
			if slices.Contains(n.Kinds, notes.Kind) {
				heard.Add(1)
			}
		})()
		// Three are spent, so the second of these is the last and the third is refused.
		var want []store.Row[int]
		for i := range 3 {
			rows := []store.Row[int]{{Key: fmt.Sprint(i, "a"), Value: i}, {Key: fmt.Sprint(i, "b"), Expires: time.Unix(4e9, 0).UTC()}}
			records := []store.Record{notes.Put(rows[0]).Record, notes.Put(rows[1]).Record}
			spent, err := s.Spend(ctx, c.ID, 5, records...)
			must(t, err)
			same(t, "spent", spent, i < 2)
			rows[0].Version, rows[1].Version = records[0].Version, records[1].Version
			if i == 1 {
				want = rows
			}
			got, err := notes.List(ctx, s, store.RecordRange{})
			must(t, err)
			same(t, "records", append([]store.Row[int](nil), got...), want)
			same(t, "notices", int(heard.Load()), min(i, 1))
		}
	})

	t.Run("only a purge erases clicks", func(t *testing.T) {
		a = renamed(a, "@renamed")
		a.State = store.Deleted
		commit(t, s, updates(a))
		commit(t, s, store.Change{Tallies: []store.Tally{{Link: a.ID, Clicks: 1}}})
		same(t, "clicks", tally(t, s, a.ID).Clicks, 11)
		same(t, "rollups", checkPasses(t, s).Rollups, 12)

		late := store.Change{
			Tallies: []store.Tally{{Link: a.ID, Clicks: 1}, {Link: b.ID, Clicks: 1}},
			Buckets: []store.Bucket{bucket(t, a.ID, store.Day, 9, "", 1)},
		}
		purge := late
		purge.Updates = []store.Link{purged(a)}
		for i, change := range []store.Change{purge, late} {
			commit(t, s, change)
			same(t, "tally", tally(t, s, a.ID), store.Tally{Link: a.ID})
			same(t, "quarters", buckets(t, s, a.ID, store.Quarter), nil)
			same(t, "days", buckets(t, s, a.ID, store.Day), nil)
			same(t, "another link's clicks", tally(t, s, b.ID).Clicks, uint64(7+i))
			same(t, "rollups", checkPasses(t, s).Rollups, 8)
		}
	})
}
