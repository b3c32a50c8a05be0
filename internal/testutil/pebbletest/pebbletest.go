// Package pebbletest gives tests a real store that lives in memory.
package pebbletest

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"hop/store"
	"hop/store/pebblestore"
)

// New returns an empty store, which is closed when the test ends.
func New(t testing.TB) store.Store {
	t.Helper()
	s, err := pebblestore.Open("store", pebblestore.Options{Create: true, FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("close the store: %v", err)
		}
	})
	return s
}
