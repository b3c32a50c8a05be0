package visitlog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/pgstore"
)

const day = 24 * time.Hour

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a real store, with a clock and commits that the test controls.
type fixture struct {
	store.Store
	t       testing.TB
	elapsed atomic.Int64
	// hook, if set, is given each commit to make.
	hook func(commit func() error) error
}

func onEachStore(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	t.Run("pebble", func(t *testing.T) { test(t, &fixture{Store: pebbletest.New(t), t: t}) })
	t.Run("postgres", func(t *testing.T) {
		s, err := pgstore.Open(t.Context(), pgtest.URL(t), pgstore.Options{Create: true})
		check(t, err)
		defer s.Close()
		test(t, &fixture{Store: s, t: t})
	})
}

func (f *fixture) Commit(ctx context.Context, change store.Change) error {
	commit := func() error { return f.Store.Commit(context.WithoutCancel(ctx), change) }
	if f.hook != nil {
		return f.hook(commit)
	}
	return commit()
}

func (f *fixture) Unwrap() store.Store { return f.Store }

func (f *fixture) now() time.Time {
	return time.Date(2027, 3, 3, 12, 0, 0, 0, time.UTC).Add(time.Duration(f.elapsed.Load()))
}

func (f *fixture) advance(d time.Duration) { f.elapsed.Add(int64(d)) }

func (f *fixture) node(keep time.Duration) *Log {
	return New(Config{Store: f, Keep: keep, FlushInterval: time.Minute, Now: f.now})
}

func (f *fixture) add(l *Log, links ...store.LinkID) {
	for _, id := range links {
		l.Add(&Visit{UnixMilli: f.now().UnixMilli(), Link: id})
	}
}

// read returns the visits of a range, which by default goes to the end, and where that ends.
func (f *fixture) read(l *Log, r Range) (all []Visit, end Position) {
	f.t.Helper()
	end, err := l.End(f.t.Context())
	check(f.t, err)
	if r.To == 0 {
		r.To = end
	}
	for visits, err := range l.Scan(f.t.Context(), r) {
		check(f.t, err)
		all = append(all, visits...)
	}
	return all, end
}

// expectStored checks the links of all stored visits, expired or not, and that the log is sound.
func (f *fixture) expectStored(want ...store.LinkID) {
	f.t.Helper()
	l := f.node(50 * 365 * day)
	all, _ := f.read(l, Range{})
	if got := linksOf(all); !slices.Equal(got, want) {
		f.t.Errorf("the log has %d visits, want %d: %.200s", len(got), len(want), fmt.Sprint(got))
	}
	if problems, err := l.Check(f.t.Context()); err != nil || len(problems) > 0 {
		f.t.Errorf("the check gives %q, %v", problems, err)
	}
}

func (f *fixture) records(kind store.Kind) []store.Record {
	records, err := f.Records(f.t.Context(), store.RecordRange{Kind: kind})
	check(f.t, err)
	return records
}

func linksOf(visits []Visit) (ids []store.LinkID) {
	for _, v := range visits {
		ids = append(ids, v.Link)
	}
	return ids
}

func TestTheFormatIsPinned(t *testing.T) {
	b := block{visits: []Visit{
		{Position: 300, UnixMilli: 2, Link: 0x0102030405060708, Traits: store.BotTraits, Labels: store.Labels{1, 'r', 0}},
		{Position: 301, UnixMilli: 1, Link: 1, Labels: store.Labels{0, 0}},
	}}
	packed := b.pack()
	rows, err := decoder().DecodeAll(packed[1:], nil)
	check(t, err)
	const want = "01 " + "ac02" + "04" + "0807060504030201" + "00000002" + "03017200" + "01" + "01" + "0100000000000000" + "00000000" + "020000" +
		" 010204f9eef80486eced01"
	if got := fmt.Sprintf("%x %x %x", packed[:1], rows, b.packSummary()); got != want {
		t.Errorf("packed as %s\nwant      %s", got, want)
	}
}

func TestRangesMatchAPlainFilter(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		l, random := f.node(day), rand.New(rand.NewPCG(1, 2))
		var added []store.LinkID
		for _, n := range []int{1, 998, 1, 1, 2500, 70_000, 3} {
			for range n {
				added = append(added, store.LinkID(1+len(added)/900+random.IntN(3)))
				l.Add(&Visit{UnixMilli: f.now().UnixMilli() - random.Int64N(5000), Link: added[len(added)-1]})
				f.advance(time.Millisecond)
			}
			check(t, l.Sync(t.Context()))
		}
		f.expectStored(added...)
		if blocks := len(f.records(blockKind)); blocks != 74 {
			t.Errorf("%d visits lie in %d blocks", len(added), blocks)
		}
		all, _ := f.read(l, Range{})
		for i := range 12 {
			// The borders fall on the first and last visits of blocks.
			from, to := all[random.IntN(3)*1000+999*(i%2)], all[random.IntN(70)*1000+3000+i%3]
			r := Range{From: from.Position, To: to.Position, Newest: i%4 < 2}
			if i%3 == 1 {
				r.Links = []store.LinkID{2, 40}
			}
			if i > 7 {
				r.Since, r.Until = all[4000].Time(), all[9000].Time()
			}
			want := slices.DeleteFunc(slices.Clone(all), func(v Visit) bool {
				return v.Position < r.From || v.Position >= r.To || r.Links != nil && !slices.Contains(r.Links, v.Link) ||
					i > 7 && (v.Time().Before(r.Since) || !v.Time().Before(r.Until))
			})
			if r.Newest {
				slices.Reverse(want)
			}
			got, _ := f.read(l, r)
			if !slices.EqualFunc(got, want, func(a, b Visit) bool { return a.Position == b.Position }) {
				t.Errorf("%+v gives %d visits, want %d", r, len(got), len(want))
			}
		}
	})
}

func TestAFeedSeesEveryNodesVisitsOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		const nodes, rounds, each = 3, 15, 130
		var writers sync.WaitGroup
		for n := range nodes {
			writers.Go(func() {
				// The nodes' clocks disagree.
				now := func() time.Time { return f.now().Add(time.Duration(n-1) * time.Hour) }
				for round := range rounds {
					l := New(Config{Store: f, Keep: day, Now: now}) // as after a restart
					for i := range each {
						l.Add(&Visit{UnixMilli: now().UnixMilli(), Link: store.LinkID((n*rounds+round)*each + i)})
					}
					if err := l.Sync(t.Context()); err != nil {
						t.Error(err)
					}
				}
			})
		}
		var finished atomic.Bool
		go func() {
			writers.Wait()
			finished.Store(true)
		}()
		var seen []store.LinkID
		l := f.node(day)
		for next, last := Position(0), false; !last; {
			last = finished.Load()
			var visits []Visit
			visits, next = f.read(l, Range{From: next})
			seen = append(seen, linksOf(visits)...)
		}
		f.expectStored(seen...)
		if distinct := slices.Compact(slices.Sorted(slices.Values(seen))); len(seen) != nodes*rounds*each || len(distinct) != len(seen) {
			t.Errorf("the feed gave %d visits, %d of them distinct", len(seen), len(distinct))
		}
	})
}

func TestARetryStoresNothingTwice(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		l, other := f.node(day), f.node(day)
		var delayed func() error
		for i, hook := range []func(func() error) error{
			func(func() error) error { return store.ErrUnavailable },
			func(commit func() error) error { check(t, commit()); return store.ErrUnavailable },
			func(commit func() error) error { delayed = commit; return store.ErrUnavailable },
		} {
			f.add(l, store.LinkID(i))
			f.hook = hook
			if l.Sync(t.Context()) == nil {
				t.Fatal("a failed commit is not reported")
			}
			f.hook = nil
			f.add(other, 9)
			check(t, other.Sync(t.Context()))
			check(t, l.Sync(t.Context()))
		}
		if err := delayed(); !store.IsConflict(err) {
			t.Errorf("a commit that arrives after its retry gives %v", err)
		}
		f.expectStored(9, 0, 1, 9, 9, 2)
	})
}

func TestMemoryIsBoundedWhileTheStoreIsDown(t *testing.T) {
	f := &fixture{Store: pebbletest.New(t), t: t}
	l, big := f.node(day), Visit{Labels: make([]byte, chunkBytes/2)}
	for range maxChunks + 7 {
		l.Add(&big)
	}
	if len(l.waiting) != maxChunks || l.dropped != 7 || len(l.wake) != 1 {
		t.Errorf("%d chunks wait, %d visits were dropped, and %d flushes are asked for", len(l.waiting), l.dropped, len(l.wake))
	}
}

func TestVisitsExpire(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		l := f.node(3 * day)
		f.add(l, slices.Repeat([]store.LinkID{1}, 1500)...)
		f.advance(2 * day)
		f.add(l, 2)
		check(t, l.Sync(t.Context()))
		f.advance(day + time.Second)
		if shown, _ := f.read(l, Range{}); len(shown) != 1 {
			t.Errorf("%d visits are shown before the expired ones are removed", len(shown))
		}
		check(t, l.Tidy(t.Context()))
		f.expectStored(2)

		// With the setting off, the last one still applies.
		off := f.node(0)
		check(t, off.Tidy(t.Context()))
		f.expectStored(2)
		f.advance(2 * day)
		check(t, off.Tidy(t.Context()))
		if left := len(f.records(blockKind)) + len(f.records(summaryKind)); left != 0 {
			t.Errorf("%d records are left", left)
		}
	})
}

func TestErasure(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		purge := func(l *Log, id store.LinkID) int {
			writes, err := l.Erasure(t.Context(), []store.Link{{ID: id}})
			check(t, err)
			check(t, f.Commit(t.Context(), store.Change{Records: writes}))
			return len(writes)
		}
		if purge(f.node(0), 1) != 0 {
			t.Error("a purge costs a record though visits were never kept")
		}
		l, late := f.node(day), f.node(day)
		f.add(l, append(slices.Repeat([]store.LinkID{1}, 1200), 2, 1, 3)...)
		check(t, l.Sync(t.Context()))
		f.add(l, 1)
		f.add(late, 1, 4)
		purge(l, 1)
		l.Purged(t.Context())
		check(t, l.Flush(t.Context()))
		f.expectStored(2, 3)

		check(t, late.Sync(t.Context()))
		purge(f.node(0), 3) // by a process that then stops
		f.advance(time.Minute + lateMargin)
		check(t, late.Tidy(t.Context()))
		f.expectStored(2, 4)
		if left := f.records(erasures.Kind); len(left) != 0 {
			t.Errorf("%d erasures are left", len(left))
		}
	})
}

func TestDamageIsFoundAndStopsNothing(t *testing.T) {
	for _, kind := range []store.Kind{blockKind, summaryKind} {
		f := &fixture{Store: pebbletest.New(t), t: t}
		l := f.node(day)
		f.add(l, slices.Repeat([]store.LinkID{1}, 1001)...)
		check(t, l.Sync(t.Context()))
		damaged := f.records(kind)[1]
		damaged.Value = damaged.Value[:5]
		check(t, f.Commit(t.Context(), store.Change{Records: []store.RecordWrite{{Record: damaged, Expect: store.AnyVersion}}}))
		if problems, err := l.Check(t.Context()); err != nil || len(problems) != 1 || !strings.Contains(problems[0], damaged.Key) {
			t.Errorf("with a damaged %s the check gives %q, %v", kind, problems, err)
		}
		f.add(l, 2)
		check(t, l.Sync(t.Context()))
		if all, _ := f.read(l, Range{}); len(all) < 1001 || all[len(all)-1].Link != 2 {
			t.Errorf("with a damaged %s there are %d visits", kind, len(all))
		}
	}
}
