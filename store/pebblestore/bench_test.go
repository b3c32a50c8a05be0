package pebblestore

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"hop/store"
)

var (
	benchLinks = flag.Int("links", 100_000, "how many links BenchmarkLoaded stores")
	benchCache = flag.Int64("cache", defaultCacheBytes, "the bytes of cache in BenchmarkLoaded")
)

const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func benchCode(n uint64) string {
	// The multiplier is coprime to 62^7, so codes are scattered and distinct.
	const space = 3_521_614_606_208
	x := n * 0x9e3779b97 % space
	var code [7]byte
	for i := range code {
		code[i], x = base62[x%62], x/62
	}
	return string(code[:])
}

// benchLink has a URL of 120 bytes, of which 100 are random. Real ones compress better.
func benchLink(n uint64) store.Link {
	url := append(make([]byte, 0, 128), "https://example.com/"...)
	for random := rand.NewPCG(n, 0); len(url) < 120; {
		url = binary.LittleEndian.AppendUint64(url, random.Uint64())
	}
	for i := 20; i < 120; i++ {
		url[i] = base62[url[i]%62]
	}
	at := time.Unix(1_800_000_000+int64(n/100), 0)
	return store.Link{
		ID: store.NewLinkID(at, n), Version: 1, Owner: "admin", CreatedAt: at, UpdatedAt: at,
		Codes: []store.Code{{Text: benchCode(n)}}, URL: string(url[:120]),
	}
}

func BenchmarkCreate(b *testing.B) {
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprint(writers, "writers"), func(b *testing.B) {
			s := open(b, b.TempDir(), Options{})
			var next atomic.Int64
			failed := make(chan error)
			b.ResetTimer()
			for range writers {
				go func() {
					var err error
					for n := next.Add(1); n <= int64(b.N) && err == nil; n = next.Add(1) {
						err = s.Commit(b.Context(), creates(benchLink(uint64(n))))
					}
					failed <- err
				}()
			}
			for range writers {
				must(b, <-failed)
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "links/s")
		})
	}
}

func BenchmarkLoaded(b *testing.B) {
	dir, count, ctx := b.TempDir(), uint64(*benchLinks), b.Context()
	reopen := func(b *testing.B) *Store { return open(b, dir, Options{CacheBytes: *benchCache}) }
	s := reopen(b)
	start := time.Now()
	for n := uint64(0); n < count; {
		var change store.Change
		for ; len(change.Creates) < 1000 && n < count; n++ {
			l := benchLink(n)
			if n%(count/10+1) == 0 {
				l.State = store.Disabled
			}
			if n%10 == 0 {
				change.Tallies = append(change.Tallies, store.Tally{Link: l.ID, Clicks: n * 7919 % 1009})
			}
			change.Creates = append(change.Creates, l)
		}
		must(b, s.Commit(ctx, change))
	}
	loading := time.Since(start)
	must(b, s.Close())

	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			s := reopen(b)
			b.StopTimer()
			must(b, s.Close())
			b.StartTimer()
		}
		files, err := os.ReadDir(dir)
		must(b, err)
		var size int64
		for _, f := range files {
			info, err := f.Info()
			must(b, err)
			size += info.Size()
		}
		b.ReportMetric(float64(size)/float64(count), "disk-B/link")
		b.ReportMetric(float64(count)/loading.Seconds(), "loaded-links/s")
	})
	s = reopen(b)
	b.Run("cold read", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := s.Link(ctx, store.Key{Code: benchCode(rand.Uint64N(count))}); err != nil {
				b.Fatal(err)
			}
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc)/1e6, "heap-MB")
	})
	for _, c := range []struct {
		name  string
		query store.Query
	}{
		{"first page", store.Query{}},
		{"by URL", store.Query{URL: benchLink(1).URL}},
		{"rare status", store.Query{Statuses: []store.Status{store.StatusDisabled}}},
		{"rare text", store.Query{Text: benchCode(1)}},
		{"most clicked", store.Query{Order: store.MostClicked}},
		{"most clicked of an owner", store.Query{Order: store.MostClicked, Owner: "admin"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.query.Limit = 50
			for b.Loop() {
				if page, err := s.Links(ctx, c.query); err != nil || len(page.Links) == 0 {
					b.Fatal(len(page.Links), err)
				}
			}
		})
	}
	b.Run("count", func(b *testing.B) {
		for b.Loop() {
			must(b, second(s.CountLinks(ctx, store.Query{})))
		}
	})
	b.Run("each code", func(b *testing.B) {
		for b.Loop() {
			must(b, s.EachCode(ctx, func(string, store.Code) error { return nil }))
		}
	})
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			checkPasses(b, s)
		}
	})
}
