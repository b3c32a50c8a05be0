package links

import (
	"context"
	"sync"
	"time"

	"hop/store"
)

// maxEditWait bounds how long an edit waits for other edits of the same link.
const maxEditWait = 5 * time.Second

// editQueues lets one edit of a link run at a time, in the order of arrival.
// Otherwise all but one of them would conflict and start again, and an unlucky
// one could lose every round. The zero value is ready.
type editQueues struct {
	mu     sync.Mutex
	queues map[store.LinkID]*editQueue
}

type editQueue struct {
	// running is full while an edit runs. A channel serves its senders in order.
	running chan struct{}
	// members counts the running edit and the waiting ones.
	members int
}

// enter returns once it is the caller's turn.
func (e *editQueues) enter(ctx context.Context, id store.LinkID) (leave func(), err error) {
	q := e.join(id)
	select {
	case q.running <- struct{}{}:
		return func() {
			<-q.running
			e.quit(id, q)
		}, nil
	case <-ctx.Done():
		e.quit(id, q)
		return nil, ctx.Err()
	}
}

func (e *editQueues) join(id store.LinkID) *editQueue {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.queues == nil {
		e.queues = map[store.LinkID]*editQueue{}
	}
	q := e.queues[id]
	if q == nil {
		q = &editQueue{running: make(chan struct{}, 1)}
		e.queues[id] = q
	}
	q.members++
	return q
}

func (e *editQueues) quit(id store.LinkID, q *editQueue) {
	e.mu.Lock()
	defer e.mu.Unlock()
	q.members--
	if q.members == 0 {
		delete(e.queues, id)
	}
}
