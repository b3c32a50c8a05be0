package pebblestore

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
	"hop/store/internal/searchbench"
	"hop/store/internal/segment"
)

// loadSorted writes the keys that commits and the indexer would, but in order. That
// spares the compactions and random reads, which take most of the time.
func loadSorted(b *testing.B, s *Store) {
	var spaces [256][]entry
	add := func(key, value []byte) { spaces[key[0]] = append(spaces[key[0]], entry{key, value}) }
	tags := tagCounts{}
	next := store.LinkID(1)
	for change := range searchbench.Changes(b, segment.Size) {
		span := segment.Span{First: next, Last: change.Creates[len(change.Creates)-1].ID}
		builder := segment.NewBuilder(span)
		for i := range change.Creates {
			entries, err := linkEntries(&change.Creates[i])
			must(b, err)
			for _, e := range entries {
				add(e.key, e.value)
			}
			tags.add(&change.Creates[i], 1)
			builder.Add(&change.Creates[i])
		}
		for i, tally := range change.Tallies {
			bucket := change.Buckets[i]
			add(idKey(spaceTally, tally.Link), packTally(tally))
			add(bucketKey(bucket.Link, bucket.Tier, bucket.Slot), bucket.Rollup)
		}
		if len(change.Creates) == segment.Size {
			add(idKey(spaceSegment, span.First), appendID(nil, span.Last))
			for page, data := range builder.Pages() {
				add(pageKey(span.First, segment.Page(page)), data)
			}
			next = span.Last + 1
		}
	}
	for key, n := range tags {
		add([]byte(key), sums{n}.pack())
	}
	for _, entries := range &spaces {
		slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
		for part := range slices.Chunk(entries, 2000) {
			batch := s.current.db.NewBatch()
			for _, e := range part {
				_ = batch.Set(e.key, e.value, nil)
			}
			must(b, errors.Join(batch.Commit(pebble.NoSync), batch.Close()))
		}
	}
}

var sorted = flag.Bool("search-sorted", false, "load the store of BenchmarkSearch with loadSorted, which needs 1 GB for a million links")

func BenchmarkSearch(b *testing.B) {
	dir := cmp.Or(*searchbench.Keep, b.TempDir())
	// A large cache makes for fewer compactions while loading.
	s := open(b, dir, Options{CacheBytes: 256 << 20, segmentSize: segment.Size})
	if *sorted && !searchbench.IsLoaded(b, s) {
		loadSorted(b, s)
	} else {
		searchbench.Load(b, s)
		must(b, updateIndex(b.Context(), s))
	}
	must(b, s.Close())

	s = open(b, dir, Options{})
	b.Run("disk", func(b *testing.B) {
		all, err := s.current.db.EstimateDiskUsage([]byte{0}, []byte{0xff})
		must(b, err)
		index, err := s.current.db.EstimateDiskUsage([]byte{spaceSegment}, []byte{spaceChanged + 1})
		must(b, err)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(all-index)/float64(*searchbench.Links), "other-B/link")
		b.ReportMetric(float64(index)/float64(*searchbench.Links), "index-B/link")
	})
	searchbench.Run(b, s)
}

// BenchmarkIndexNewLinks is the work that each create leaves to the background.
func BenchmarkIndexNewLinks(b *testing.B) {
	s := open(b, b.TempDir(), Options{segmentSize: segment.Size})
	var n uint64
	for b.Loop() {
		b.StopTimer()
		var change store.Change
		for range segment.Size {
			n++
			change.Creates = append(change.Creates, benchLink(n))
		}
		must(b, s.Commit(b.Context(), change))
		b.StartTimer()
		must(b, updateIndex(b.Context(), s))
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(n), "µs/link")
}

// BenchmarkUpdates edits links in commits of 250, as a bulk job does, while the index follows.
func BenchmarkUpdates(b *testing.B) {
	s := open(b, b.TempDir(), Options{})
	searchbench.Load(b, s)
	eventually(b, "the index", func() bool { return countKeys(b, s, spaceSegment) == *searchbench.Links/segment.Size })
	q := store.Query{Tag: "common", Words: []string{"articles"}, Limit: 250}
	updated := 0
	for b.Loop() {
		page, err := s.Links(b.Context(), q)
		must(b, err)
		for i := range page.Links {
			page.Links[i].Version++
			page.Links[i].URL += "x"
		}
		must(b, s.Commit(b.Context(), store.Change{Updates: page.Links}))
		q.After = page.Next
		updated += len(page.Links)
	}
	b.ReportMetric(float64(updated)/b.Elapsed().Seconds(), "links/s")
}
