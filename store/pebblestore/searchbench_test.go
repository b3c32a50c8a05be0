package pebblestore

import (
	"cmp"
	"testing"
	"time"

	"hop/store"
	"hop/store/internal/searchbench"
	"hop/store/internal/segment"
)

func BenchmarkSearch(b *testing.B) {
	dir := cmp.Or(*searchbench.Keep, b.TempDir())
	// A large cache makes for fewer compactions while loading.
	s := open(b, dir, Options{CacheBytes: 256 << 20, segmentSize: segment.Size})
	before := countKeys(b, s, spaceSegment)
	searchbench.Load(b, s)
	start := time.Now()
	must(b, updateIndex(b.Context(), s))
	if built := countKeys(b, s, spaceSegment) - before; built > 0 {
		b.Logf("indexing took %v a link", time.Since(start)/time.Duration(built*segment.Size))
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
