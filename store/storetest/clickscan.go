package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"hop/store"
)

// ClickScanner is a back end that reads the clicks of many links at once.
type ClickScanner interface {
	store.Store
	store.Snapshotter
	store.RollupScanner
	store.ClickedFinder
}

// RunClickScans tests a ClickScanner, on an empty store.
func RunClickScans(t *testing.T, s ClickScanner) {
	// Every third link is never clicked, and the even ones are ann's.
	var change store.Change
	for n := 1; n <= 12; n++ {
		l := link(n, "", fmt.Sprint("c", n))
		l.Owner = []store.Owner{"ann", "bob"}[n%2]
		change.Creates = append(change.Creates, l)
		if n%3 == 0 {
			continue
		}
		change.Tallies = append(change.Tallies, store.Tally{Link: l.ID, Clicks: 1})
		for _, slot := range []store.Slot{1, 5, store.Slot(5 + n)} {
			change.Buckets = append(change.Buckets,
				bucket(t, l.ID, store.Day, slot, "a.example", uint64(n)), bucket(t, l.ID, store.Quarter, slot, "", 1))
		}
	}
	commit(t, s, change)
	commit(t, s, store.Change{Buckets: []store.Bucket{bucket(t, id(2), store.Day, 5, "b.example", 1)}})
	t.Run("rollups", func(t *testing.T) { testScanRollups(t, s) })
	t.Run("clicked links", func(t *testing.T) { testClickedLinks(t, s, change.Creates) })
}

func linkIDs(numbers ...int) (ids []store.LinkID) {
	for _, n := range numbers {
		ids = append(ids, id(n))
	}
	return ids
}

func testScanRollups(t *testing.T, s ClickScanner) {
	some := linkIDs(1, 2, 3, 5, 10, 11, 12, 99)
	for _, scan := range []store.RollupScan{
		{Links: some, Tier: store.Day, To: 1 << 31}, {Links: some, Tier: store.Quarter, From: 5, To: 15},
		{Links: some, Tier: store.Day, From: 2, To: 5}, {Links: some, Tier: store.Day, From: 6, To: 5}, {To: 9},
	} {
		var want []store.Bucket
		for _, link := range scan.Links {
			want = append(want, bucketsIn(t, s, store.RollupRange{Link: link, Tier: scan.Tier, From: scan.From, To: scan.To})...)
		}
		check := func(r store.StatsReader) error {
			var got []store.Bucket
			must(t, r.(store.RollupScanner).ScanRollups(t.Context(), scan, func(b store.Bucket) error {
				b.Rollup = bytes.Clone(b.Rollup)
				got = append(got, b)
				return nil
			}))
			same(t, fmt.Sprint("buckets of ", scan), got, want)
			return nil
		}
		must(t, check(s))
		must(t, s.Snapshot(t.Context(), check))
	}
	stop := errors.New("stop")
	err := s.ScanRollups(t.Context(), store.RollupScan{Links: some, To: 9}, func(store.Bucket) error { return stop })
	failsWith(t, "a scan whose function fails", err, stop)
}

func testClickedLinks(t *testing.T, s ClickScanner, links []store.Link) {
	want := func(what string, q store.Query, unstored []store.LinkID, numbers ...int) {
		t.Helper()
		got, err := s.ClickedLinks(t.Context(), q, unstored)
		must(t, err)
		same(t, what, append([]store.LinkID(nil), got...), linkIDs(numbers...))
	}
	anns := store.Query{Scope: &store.Scope{Owner: "ann", Workspaces: []store.Workspace{"acme"}}, Limit: 1}
	want("all links", store.Query{}, nil, 1, 2, 4, 5, 7, 8, 10, 11)
	want("a scope", anns, nil, 2, 4, 8, 10)
	want("with unstored clicks", anns, linkIDs(2, 3, 12, 99), 2, 4, 8, 10, 12)
	want("a text", store.Query{Text: "c1"}, linkIDs(3), 1, 10, 11)

	commit(t, s, updates(
		edited(links[0], func(l *store.Link) { l.Workspace = "acme" }),
		edited(links[1], func(l *store.Link) { l.Owner = "bob" }),
		edited(links[7], func(l *store.Link) { l.State = store.Deleted }),
		purged(links[3]),
	))
	want("after moves, a deletion and a purge", anns, nil, 1, 10)
}
