package storetest

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"hop/store"
)

func testDump(t *testing.T, from, to store.Store) {
	ctx := t.Context()
	next, err := from.Dump(ctx, func(c store.Change) error { return to.Commit(ctx, c) })
	must(t, err)
	same(t, "the counter of an empty store", next, 1)

	const many = 2500
	m := newModel()
	apply := func(change store.Change) {
		commit(t, from, change)
		m.commit(t, change)
	}
	full, gone, last := fullLink(1), link(2, "", "@gone"), link(3, "", "zzz")
	apply(store.Change{Creates: []store.Link{full, gone, last, link(4, "", "@aB3"), link(5, "", "@Ab3")}, Verbatim: true})
	apply(updates(renamed(full, "@new"), purged(gone)))
	apply(store.Change{
		Tallies: []store.Tally{{Link: store.Site, Clicks: 9}, {Link: full.ID, Clicks: 4, Bots: 2, Spent: 3}},
		Buckets: []store.Bucket{bucket(t, store.Site, store.Day, 7, "", 9), bucket(t, full.ID, store.Day, 7, "example.com", 4)},
		Records: []store.RecordWrite{put("user", "ada", 77, store.Absent), expiring(put("session", "s", 78, store.Absent), epoch())},
	})
	var bulk store.Change
	for i := range many {
		bulk.Creates = append(bulk.Creates, link(10+i, "", fmt.Sprint("c", i)))
		bulk.Buckets = append(bulk.Buckets, bucket(t, full.ID, store.Quarter, store.Slot(i), "", uint64(i+1)))
	}
	apply(bulk)
	must(t, second(from.ReserveIDs(ctx, 41)))

	// The changes are kept until the end, so they must not share the store's buffers.
	var changes []store.Change
	next, err = from.Dump(ctx, func(c store.Change) error {
		changes = append(changes, c)
		if len(changes) > 1 {
			return nil
		}
		// Writes go on during a dump, and are no part of it.
		return errors.Join(second(from.ReserveIDs(ctx, 100)), from.Commit(ctx, store.Change{
			Creates: []store.Link{link(9, "", "zzzz")},
			Updates: []store.Link{purged(last)},
			Tallies: []store.Tally{{Link: store.Site, Clicks: 1}},
			Records: []store.RecordWrite{remove("user", "ada", 77)},
		}))
	})
	must(t, err)
	same(t, "counter", next, 42)
	if slices.ContainsFunc(changes, func(c store.Change) bool { return max(len(c.Creates), len(c.Buckets)) >= many }) {
		t.Error("one change of the dump holds everything")
	}
	for _, change := range changes {
		commit(t, to, change)
	}
	m.verify(t, to)

	calls, enough := 0, errors.New("enough")
	failsWith(t, "Dump", second(from.Dump(ctx, func(store.Change) error { calls++; return enough })), enough)
	same(t, "calls after an error", calls, 1)
}
