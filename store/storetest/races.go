package storetest

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"hop/store"
)

const racers = 24

// race runs fn many times at once, and returns how many had no conflict.
func race(t *testing.T, fn func(i int) error) int {
	t.Helper()
	var group errgroup.Group
	var won atomic.Int32
	start := make(chan struct{})
	for i := range racers {
		group.Go(func() error {
			<-start
			err := fn(i)
			if err == nil {
				won.Add(1)
			}
			if store.IsConflict(err) {
				return nil
			}
			return err
		})
	}
	close(start)
	must(t, group.Wait())
	return int(won.Load())
}

func testRaces(t *testing.T, s store.Store) {
	ctx := t.Context()
	a, b, target := link(1, "", "a"), link(2, "", "b"), link(3, "", "target")
	commit(t, s, creates(a, b, target))

	// cased spells a word differently for each i.
	cased := func(i int) string {
		word := []byte("summer")
		for at := range word {
			word[at] -= byte(i>>at&1) * ('a' - 'A')
		}
		return "@" + string(word)
	}
	for _, c := range []struct {
		name   string
		change func(i int) store.Change
		wins   int
	}{
		{"different codes", func(i int) store.Change { return creates(link(100+i, "", fmt.Sprint("code", i))) }, racers},
		{"one alias", func(i int) store.Change { return creates(link(200+i, "", "@one")) }, 1},
		{"one alias in many cases", func(i int) store.Change { return creates(link(300+i, "", cased(i))) }, 1},
		{"one id", func(i int) store.Change { return creates(link(400, "", fmt.Sprint("id", i))) }, 1},
		{"one version", func(i int) store.Change { return updates(renamed(target, fmt.Sprint("@name", i))) }, 1},
		{"one absent record", func(i int) store.Change {
			change := creates(link(500+i, "", fmt.Sprint("once", i)))
			change.Records = []store.RecordWrite{put("once", "k", store.RecordVersion(i+1), store.Absent)}
			return change
		}, 1},
		{"two codes in either order", func(i int) store.Change {
			codes := []string{"left", "right"}
			return creates(link(600+2*i, "", codes[i%2]), link(601+2*i, "", codes[1-i%2]))
		}, 1},
		{"two records in either order", func(i int) store.Change {
			keys := []string{"left", "right"}
			return writes(put("pair", keys[i%2], 1, store.AnyVersion), put("pair", keys[1-i%2], 1, store.AnyVersion))
		}, racers},
	} {
		t.Run(c.name, func(t *testing.T) {
			same(t, "winners", race(t, func(i int) error { return s.Commit(ctx, c.change(i)) }), c.wins)
		})
	}

	t.Run("counter", func(t *testing.T) {
		var seen [3*racers + 1]atomic.Bool
		race(t, func(int) error {
			first, err := s.ReserveIDs(ctx, 3)
			for n := first; err == nil && n < first+3; n++ {
				if n >= uint64(len(seen)) || seen[n].Swap(true) {
					return fmt.Errorf("%d is given twice or out of range", n)
				}
			}
			return err
		})
	})

	t.Run("spend", func(t *testing.T) {
		var spent atomic.Int32
		notes := store.Table[int]{Kind: "note"}
		race(t, func(i int) error {
			ok, err := s.Spend(ctx, target.ID, 5, notes.Put(store.Row[int]{Key: fmt.Sprint(i)}).Record)
			if ok {
				spent.Add(1)
			}
			return err
		})
		same(t, "clicks let through", spent.Load(), 5)
		last, err := notes.List(ctx, s, store.RecordRange{})
		must(t, err)
		same(t, "last clicks", len(last), 1)
	})

	t.Run("edits of a record", func(t *testing.T) {
		counts := store.Table[int]{Kind: "count"}
		race(t, func(int) error {
			return second(counts.Update(ctx, s, "k", func(row *store.Row[int]) error { row.Value++; return nil }))
		})
		row, err := counts.Get(ctx, s, "k")
		must(t, err)
		same(t, "count", row.Value, racers)
	})

	t.Run("flushes and a purge", func(t *testing.T) {
		clicks := []store.Bucket{bucket(t, a.ID, store.Day, 1, "", 1), bucket(t, b.ID, store.Day, 1, "", 1)}
		race(t, func(i int) error {
			x, y := clicks[i%2], clicks[1-i%2]
			err := s.Commit(ctx, store.Change{Tallies: []store.Tally{{Link: x.Link, Clicks: 1}, {Link: y.Link, Clicks: 1}}, Buckets: []store.Bucket{x, y}})
			if i == 0 {
				err = errors.Join(err, s.Commit(ctx, updates(purged(b))))
			}
			return err
		})
		same(t, "clicks", tally(t, s, a.ID).Clicks, racers)
		same(t, "days", buckets(t, s, a.ID, store.Day), []store.Bucket{bucket(t, a.ID, store.Day, 1, "", racers)})
		same(t, "clicks of the purged link", tally(t, s, b.ID).Clicks, 0)
		same(t, "days of the purged link", buckets(t, s, b.ID, store.Day), nil)
	})

	t.Run("a reader sees all of a change or none", func(t *testing.T) {
		race(t, func(i int) error {
			if i%2 == 0 {
				return s.Commit(ctx, creates(link(700+i, "pair.example.com", fmt.Sprint("x", i)), link(701+i, "pair.example.com", fmt.Sprint("y", i))))
			}
			page, err := s.Links(ctx, store.Query{Domain: new("pair.example.com"), Limit: 100})
			if len(page.Links)%2 != 0 {
				return fmt.Errorf("a page has %d links of pairs", len(page.Links))
			}
			return err
		})
	})
	checkPasses(t, s)
}
