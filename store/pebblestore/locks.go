package pebblestore

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// keyLocks gives a writer exclusive use of the keys that its conditions depend
// on. Writers of different keys do not wait for each other, and share a sync.
type keyLocks struct {
	mu   sync.Mutex
	held map[string]chan struct{} // closed on release
}

// tryLock takes all of the keys or, so that writers cannot deadlock, none. In
// that case it returns a channel that is closed when it is worth trying again.
func (l *keyLocks) tryLock(keys []string) (unlock func(), busy <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		if released, ok := l.held[key]; ok {
			return nil, released
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	released := make(chan struct{})
	for _, key := range keys {
		l.held[key] = released
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, key := range keys {
			delete(l.held, key)
		}
		close(released)
	}, nil
}

// awaitHolders returns once every lock that is held now has been released.
func (l *keyLocks) awaitHolders(ctx context.Context) error {
	l.mu.Lock()
	holders := slices.Collect(maps.Values(l.held))
	l.mu.Unlock()
	for _, released := range holders {
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// lock waits for the keys, but not behind a write that is waiting for space.
func (s *Store) lock(ctx context.Context, keys []string) (unlock func(), err error) {
	for {
		unlock, busy := s.locks.tryLock(keys)
		if busy == nil {
			return unlock, nil
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(s.disk.poll):
			if err := s.disk.checkSpace(0); err != nil {
				return nil, err
			}
		}
	}
}

// unsynced holds what keys contained before the commits that are under way.
// Pebble shows a write before it is durable, so until then point reads are
// answered from here, and never have to wait for a sync.
type unsynced struct {
	mu     sync.RWMutex
	before map[string][]byte // nil for a key that did not exist
}

// hide must be called before the keys are written, with their locks held.
func (u *unsynced) hide(before map[string][]byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.before == nil {
		u.before = map[string][]byte{}
	}
	for key, value := range before {
		u.before[key] = value
	}
}

func (u *unsynced) reveal(before map[string][]byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for key := range before {
		delete(u.before, key)
	}
}

// getDurable returns the last durable value of a key, or nil. The value must
// not be changed. The order matters: if the key is not hidden after the read,
// whichever commit the read saw has been synced.
func (s *Store) getDurable(h *handle, key []byte) ([]byte, error) {
	value, err := get(h.db, key)
	s.unsynced.mu.RLock()
	defer s.unsynced.mu.RUnlock()
	if before, ok := s.unsynced.before[string(key)]; ok {
		return before, nil
	}
	return value, err
}
