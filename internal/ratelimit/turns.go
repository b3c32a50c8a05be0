package ratelimit

import (
	"context"
	"sync"
)

// turns is a lock for each name that is in use.
type turns struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	lock    chan struct{}
	members int
}

func (t *turns) take(ctx context.Context, name string) (done func(), _ error) {
	t.mu.Lock()
	q := t.queues[name]
	if q == nil {
		if t.queues == nil {
			t.queues = map[string]*queue{}
		}
		q = &queue{lock: make(chan struct{}, 1)}
		t.queues[name] = q
	}
	q.members++
	t.mu.Unlock()

	leave := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if q.members--; q.members == 0 {
			delete(t.queues, name)
		}
	}
	select {
	case q.lock <- struct{}{}:
		return func() { <-q.lock; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}
