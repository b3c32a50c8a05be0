package storetest

import (
	"context"
	"fmt"
	"testing"

	"hop/store"
)

// LongReads returns, by name, a call of each method whose work grows with the
// store. They read every link, the site's quarter hours and records of kind "k".
func LongReads(s store.Store) map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"Links":      func(ctx context.Context) error { return second(s.Links(ctx, store.Query{Text: "absent", Limit: 1})) },
		"CountLinks": func(ctx context.Context) error { return second(s.CountLinks(ctx, store.Query{})) },
		"Tags":       func(ctx context.Context) error { return second(s.Tags(ctx, "")) },
		"Records":    func(ctx context.Context) error { return second(s.Records(ctx, store.RecordRange{Kind: "k"})) },
		"Check":      func(ctx context.Context) error { return second(s.Check(ctx)) },
		"EachCode": func(ctx context.Context) error {
			return s.EachCode(ctx, func(string, store.Code) error { return nil })
		},
		"Rollups": func(ctx context.Context) error {
			return s.Rollups(ctx, store.RollupRange{To: 1 << 30}, func(store.Bucket) error { return nil })
		},
		"Dump": func(ctx context.Context) error {
			return second(s.Dump(ctx, func(store.Change) error { return nil }))
		},
	}
}

// testCancel requires that a long read stops when its context is cancelled.
func testCancel(t *testing.T, s store.Store) {
	const items = 1100 // more than one change of a dump
	var change store.Change
	for n := range items {
		change.Creates = append(change.Creates, link(n+1, "", fmt.Sprint("c", n)))
		change.Buckets = append(change.Buckets, bucket(t, id(1), store.Quarter, store.Slot(n), "a.example", 1))
	}
	commit(t, s, change)

	// Each read calls visit for every item that it passes on.
	for name, read := range map[string]func(ctx context.Context, visit func() error) error{
		"EachCode": func(ctx context.Context, visit func() error) error {
			return s.EachCode(ctx, func(string, store.Code) error { return visit() })
		},
		"Rollups": func(ctx context.Context, visit func() error) error {
			return s.Rollups(ctx, store.RollupRange{Link: id(1), To: items}, func(store.Bucket) error { return visit() })
		},
		"Dump": func(ctx context.Context, visit func() error) error {
			return second(s.Dump(ctx, func(store.Change) error { return visit() }))
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		visited := 0
		err := read(ctx, func() error {
			visited++
			cancel()
			return nil
		})
		cancel()
		failsWith(t, name+" when cancelled at its first item", err, context.Canceled)
		same(t, "items of "+name, visited, 1)
	}
	checkPasses(t, s)
}

// RunSnapshots tests a back end that implements store.Snapshotter, on an empty store.
func RunSnapshots(t *testing.T, s interface {
	store.Store
	store.Snapshotter
},
) {
	ctx := t.Context()
	addClick := func(record string) {
		commit(t, s, store.Change{
			Tallies: []store.Tally{{Link: id(1), Clicks: 1}},
			Buckets: []store.Bucket{bucket(t, id(1), store.Quarter, 7, "a.example", 1)},
			Records: []store.RecordWrite{put("k", record, 1, store.Absent)},
		})
	}
	addClick("before")
	want := buckets(t, s, id(1), store.Quarter)

	err := s.Snapshot(ctx, func(r store.StatsReader) error {
		addClick("during")
		same(t, "clicks outside the snapshot", tally(t, s, id(1)).Clicks, 2)

		tallies, err := r.Tallies(ctx, []store.LinkID{id(1)})
		must(t, err)
		same(t, "tallies", tallies, []store.Tally{{Link: id(1), Clicks: 1}})
		records, err := r.Records(ctx, store.RecordRange{Kind: "k"})
		must(t, err)
		same(t, "records", records, []store.Record{put("k", "before", 1, store.Absent).Record})
		seen := 0
		must(t, r.Rollups(ctx, store.RollupRange{Link: id(1), To: 8}, func(b store.Bucket) error {
			same(t, "bucket", b, want[0])
			seen++
			return nil
		}))
		same(t, "buckets", seen, 1)

		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		return second(r.Tallies(cancelled, []store.LinkID{id(1)}))
	})
	failsWith(t, "a cancelled read of a snapshot", err, context.Canceled)
}
