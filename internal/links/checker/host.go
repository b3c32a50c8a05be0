package checker

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// hostGap passes between the end of one request to a host and the start of the next.
	hostGap = time.Second
	// maxRequests is how many are open at once.
	maxRequests = 128
)

// lock is a semaphore whose waiters go in turn, and can give up.
type lock chan struct{}

func newLock() lock { return make(lock, 1) }

func (l lock) take(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l lock) release() { <-l }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

// hosts spaces requests out. It goes by the monotonic clock, and knows only
// the hosts that are in use or have just been.
type hosts struct {
	pace *pace
	open lock
	// opening lets one request at a time wait for requestGap.
	opening lock
	// quietUntil covers what the last shift, perhaps on another node, asked just before it ended.
	quietUntil time.Time

	mu    sync.Mutex
	known map[string]*host
	// crowd is the size of known at which the idle hosts are dropped.
	crowd int
}

type host struct {
	// turn is held for a request. Only one scheduled check at a time waits for
	// it, and the others for line, so a check that a person waits for passes them.
	turn, line lock
	// robots is held while a robots.txt is fetched for everyone.
	robots lock
	// next is guarded by turn, and users by hosts.mu.
	next  time.Time
	users int
}

func newHosts(p *pace) *hosts {
	return &hosts{pace: p, open: make(lock, maxRequests), opening: newLock(), quietUntil: time.Now().Add(hostGap), known: map[string]*host{}}
}

// use returns a host, which stays the same one until done is called.
func (hs *hosts) use(name string) (h *host, done func()) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if len(hs.known) >= hs.crowd {
		maps.DeleteFunc(hs.known, func(_ string, h *host) bool { return h.users == 0 && time.Now().After(h.next) })
		hs.crowd = 2*len(hs.known) + 64
	}
	if h = hs.known[name]; h == nil {
		h = &host{turn: newLock(), line: newLock(), robots: newLock(), next: hs.quietUntil}
		hs.known[name] = h
	}
	h.users++
	return h, func() {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		h.users--
	}
}

// visit calls request when it is the caller's turn at a host, unless refuse then gives an error.
func (hs *hosts) visit(ctx context.Context, name string, urgent bool, refuse, request func() error) error {
	h, done := hs.use(name)
	defer done()
	if !urgent {
		if err := h.line.take(ctx); err != nil {
			return err
		}
		defer h.line.release()
	}
	if err := h.turn.take(ctx); err != nil {
		return err
	}
	defer h.turn.release()
	if err := refuse(); err != nil {
		return err
	}
	if err := sleep(ctx, time.Until(h.next)); err != nil {
		return err
	}
	if !urgent {
		if err := hs.opening.take(ctx); err != nil {
			return err
		}
		time.AfterFunc(hs.pace.stretch(requestGap), hs.opening.release)
		if err := hs.open.take(ctx); err != nil {
			return err
		}
		defer hs.open.release()
	}
	defer func() { h.next = time.Now().Add(hostGap) }()
	return request()
}
