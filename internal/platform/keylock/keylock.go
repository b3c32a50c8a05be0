// Package keylock has a lock for each key that is in use.
package keylock

import (
	"context"
	"sync"
)

// Locks grants each key to one caller at a time, in order of arrival. The zero value is ready to use.
type Locks struct {
	mu    sync.Mutex
	byKey map[string]*lock
}

type lock struct {
	held chan struct{}
	// users counts the holder and those who wait.
	users int
}

// Lock waits until the key is free, or until ctx ends.
func (l *Locks) Lock(ctx context.Context, key string) (unlock func(), _ error) {
	l.mu.Lock()
	entry := l.byKey[key]
	if entry == nil {
		if l.byKey == nil {
			l.byKey = map[string]*lock{}
		}
		entry = &lock{held: make(chan struct{}, 1)}
		l.byKey[key] = entry
	}
	entry.users++
	l.mu.Unlock()

	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		entry.users--
		if entry.users == 0 {
			delete(l.byKey, key)
		}
	}
	select {
	case entry.held <- struct{}{}:
		return func() { <-entry.held; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

// Len returns the number of keys that are held or waited for.
func (l *Locks) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.byKey)
}
