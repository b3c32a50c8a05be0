package store_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestSecretIsMadeOnce(t *testing.T) {
	secret := func(s store.Store, name string) [32]byte {
		key, err := store.Secret(t.Context(), s, name)
		if err != nil {
			t.Error(err)
		}
		return key
	}
	s := pebbletest.New(t)
	keys := make([][32]byte, 16)
	var callers sync.WaitGroup
	for i := range keys {
		callers.Go(func() { keys[i] = secret(s, "codes") })
	}
	callers.Wait()
	if len(slices.Compact(keys)) != 1 {
		t.Error("callers got different keys")
	}
	if keys[0] == secret(s, "visitors") || keys[0] == secret(pebbletest.New(t), "codes") {
		t.Error("another name or installation has the same key")
	}
}

func TestShortSecretIsNotReplaced(t *testing.T) {
	s := pebbletest.New(t)
	write := store.Table[[]byte]{Kind: "secret"}.Put(store.Row[[]byte]{Key: "codes", Value: []byte("short")})
	if err := s.Commit(t.Context(), store.Change{Records: []store.RecordWrite{write}}); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Secret(t.Context(), s, "codes"); !errors.Is(err, store.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}
