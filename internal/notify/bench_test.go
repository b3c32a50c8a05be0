package notify

import (
	"fmt"
	"testing"
	"time"

	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/store"
	"hop/store/pebblestore"
)

// withAndWithout runs a benchmark on a store on disk, with and without a channel for a type.
func withAndWithout(b *testing.B, t events.Type, bench func(*testing.B, *fixture)) {
	for _, subscribed := range []bool{false, true} {
		b.Run(fmt.Sprint("subscribed=", subscribed), func(b *testing.B) {
			s := must(pebblestore.Open(b.TempDir(), pebblestore.Options{Create: true}))(b)
			defer s.Close()
			f := newFixture(b, s)
			if subscribed {
				f.add(admin, Settings{Kind: Inbox, Events: []events.Type{t}})
			}
			bench(b, f)
		})
	}
}

func BenchmarkDurableCreate(b *testing.B) {
	withAndWithout(b, events.LinkCreated, func(b *testing.B, f *fixture) {
		done := make(chan struct{})
		defer func() { done <- struct{}{} }()
		go func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(250 * time.Millisecond):
					_ = f.worker.step(f.ctx)
				}
			}
		}()
		b.SetParallelism(32)
		b.ResetTimer()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				if _, _, err := f.links.Create(f.ctx, admin, links.Draft{Fields: links.Fields{URL: "https://example.com/"}}, links.Idempotency{}); err != nil {
					b.Error(err)
				}
			}
		})
	})
}

func BenchmarkFlushOf100000Links(b *testing.B) {
	withAndWithout(b, events.LinkMilestone, func(b *testing.B, f *fixture) {
		var searching time.Duration
		for b.Loop() {
			b.StopTimer()
			for i := range uint64(100_000) {
				f.visit(store.NewLinkID(start, i))
			}
			b.StartTimer()
			check(b, f.clicks.Flush(f.ctx))
			b.StopTimer()
			began := time.Now()
			check(b, f.findMilestones(f.ctx))
			searching += time.Since(began)
			b.StartTimer()
		}
		b.ReportMetric(float64(searching.Milliseconds())/float64(b.N), "search-ms/op")
	})
}
