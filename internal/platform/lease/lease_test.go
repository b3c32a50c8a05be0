package lease

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/pgstore"
)

// node is one node's way to a real store, which can fail.
type node struct {
	store.Store
	// hanging calls never return of themselves. A deaf commit is stored, but fails.
	hanging, deaf atomic.Bool
	stop          context.CancelFunc
}

func (n *node) Shared() bool { return true }

func (n *node) Commit(ctx context.Context, change store.Change) error {
	if n.hanging.Load() {
		<-ctx.Done()
		return store.ErrUnavailable
	}
	if err := n.Store.Commit(ctx, change); err != nil || !n.deaf.Load() {
		return err
	}
	return store.ErrUnavailable
}

func TestLeaseMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := pebbletest.New(t)
		var holder atomic.Pointer[node]
		var starts atomic.Int64
		var running sync.WaitGroup
		defer running.Wait()
		for range 3 {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			n := &node{Store: s, stop: stop}
			running.Go(func() {
				Run(ctx, n, "job", func(ctx context.Context) {
					starts.Add(1)
					if holder.Swap(n) != nil {
						t.Error("two nodes run the job")
					}
					<-ctx.Done()
					time.Sleep(5 * time.Second) // slow to stop
					holder.Store(nil)
				})
			})
		}
		after := func(d time.Duration, wantStarts int64) *node {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			if holder.Load() == nil || starts.Load() != wantStarts {
				t.Fatalf("the job has started %d times, want %d, and runs on %p", starts.Load(), wantStarts, holder.Load())
			}
			return holder.Load()
		}

		first := after(10*time.Minute, 1)
		first.deaf.Store(true)
		after(5*time.Second, 1)
		first.deaf.Store(false)
		after(time.Minute, 1)

		first.hanging.Store(true)
		second := after(20*time.Second, 2)
		if second == first {
			t.Fatal("the job stayed on a node that cannot write")
		}
		first.hanging.Store(false)
		after(time.Minute, 2)

		second.stop()
		third := after(7*time.Second, 3)
		third.stop()
		after(7*time.Second, 4)
	})
}

func TestUnsharedStoreIsNotWritten(t *testing.T) {
	s, ran := pebbletest.New(t), false
	defer s.Watch(func(store.Notice) { t.Error("the store was written") })()
	Run(t.Context(), s, "job", func(context.Context) { ran = true })
	if !ran {
		t.Error("the job did not run")
	}
}

func TestOnPostgreSQL(t *testing.T) {
	url := pgtest.URL(t)
	var inside, runs atomic.Int64
	var nodes sync.WaitGroup
	for range 3 {
		s, err := pgstore.Open(t.Context(), url, pgstore.Options{Create: true})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		nodes.Go(func() {
			newLease(s, "job", 200*time.Millisecond).run(t.Context(), func(ctx context.Context) {
				defer inside.Add(-1)
				runs.Add(1)
				if inside.Add(1) > 1 {
					t.Error("two nodes run the job")
				}
				for range 100 {
					_, _ = s.ReserveIDs(ctx, 1) // some work
				}
			})
		})
	}
	nodes.Wait()
	if runs.Load() < 3 {
		t.Errorf("the job ran %d times, want once on each node", runs.Load())
	}
}
