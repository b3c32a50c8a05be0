package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"hop/store"
	"hop/store/storetest"
)

func TestSnapshots(t *testing.T) {
	storetest.RunSnapshots(t, open(t, t.TempDir(), Options{Create: true}))
}

// countdown is a context that is cancelled once it has been asked a number of times.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestReadsStopMidwayWhenCancelled(t *testing.T) {
	s := open(t, t.TempDir(), Options{Create: true})
	var change store.Change
	for n := range uint64(20) {
		l := sample(n+1, 1)
		l.Tags = []string{fmt.Sprint("t", n)}
		change.Creates = append(change.Creates, l)
		change.Buckets = append(change.Buckets, store.Bucket{Slot: store.Slot(n)})
		change.Records = append(change.Records, store.Table[int]{Kind: "k"}.Put(store.Row[int]{Key: fmt.Sprint(n)}))
	}
	must(t, s.Commit(t.Context(), change))
	reads := storetest.LongReads(s)
	reads["Tallies"] = func(ctx context.Context) error { return second(s.Tallies(ctx, store.IDs(change.Creates))) }
	for name, read := range reads {
		if err := read(&countdown{t.Context(), 10}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
