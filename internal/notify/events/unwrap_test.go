package events

import (
	"testing"

	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestFlushStoreKeepsSnapshots(t *testing.T) {
	if _, ok := store.AsSnapshotter(flushStore{Store: pebbletest.New(t)}); !ok {
		t.Error("reports cannot take a snapshot, so a long one would hold up the flush")
	}
}
