package checker

import (
	"context"
	"maps"
	"sync"
	"time"

	"hop/internal/platform/pace"
)

const (
	// hostGap passes between the end of one request to a host and the start of the next.
	hostGap = time.Second
	// maxRequests is how many are open at once.
	maxRequests = 128
	// requestGap passes between the starts of any two scheduled requests.
	requestGap = time.Second / 25
)

// semaphore serves its waiters in order, and lets them give up.
type semaphore chan struct{}

// newMutex returns a semaphore with one slot.
func newMutex() semaphore { return make(semaphore, 1) }

func (l semaphore) acquire(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l semaphore) release() { <-l }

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
	load *pace.Meter
	open semaphore
	// opening lets one request at a time wait for requestGap.
	opening semaphore
	// quietUntil delays the first requests. The previous scheduler, perhaps on another
	// node, may have sent a request just before it ended.
	quietUntil time.Time

	mu    sync.Mutex
	known map[string]*host
	// pruneAt is the size of known at which the idle hosts are dropped.
	pruneAt int
}

type host struct {
	// inFlight is held during a request. A scheduled check must hold scheduled before it
	// waits for inFlight, so a check that a person waits for goes ahead of all but one.
	inFlight, scheduled semaphore
	// robots is held while a robots.txt is fetched for everyone.
	robots semaphore
	// next is guarded by inFlight, and users by hosts.mu.
	next  time.Time
	users int
}

func newHosts(load *pace.Meter) *hosts {
	return &hosts{load: load, open: make(semaphore, maxRequests), opening: newMutex(), quietUntil: time.Now().Add(hostGap), known: map[string]*host{}}
}

// use returns a host, which stays the same one until done is called.
func (hs *hosts) use(name string) (h *host, done func()) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if len(hs.known) >= hs.pruneAt {
		maps.DeleteFunc(hs.known, func(_ string, h *host) bool { return h.users == 0 && time.Now().After(h.next) })
		hs.pruneAt = 2*len(hs.known) + 64
	}
	h = hs.known[name]
	if h == nil {
		h = &host{inFlight: newMutex(), scheduled: newMutex(), robots: newMutex(), next: hs.quietUntil}
		hs.known[name] = h
	}
	h.users++
	return h, func() {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		h.users--
	}
}

// visit calls request when it is the caller's turn at a host, unless precheck then gives an error.
func (hs *hosts) visit(ctx context.Context, name string, urgent bool, precheck, request func() error) error {
	h, done := hs.use(name)
	defer done()
	if !urgent {
		if err := h.scheduled.acquire(ctx); err != nil {
			return err
		}
		defer h.scheduled.release()
	}
	if err := h.inFlight.acquire(ctx); err != nil {
		return err
	}
	defer h.inFlight.release()
	if err := precheck(); err != nil {
		return err
	}
	if err := sleep(ctx, time.Until(h.next)); err != nil {
		return err
	}
	if !urgent {
		if err := hs.opening.acquire(ctx); err != nil {
			return err
		}
		time.AfterFunc(slowedIf(hs.load.Busy(), requestGap), hs.opening.release)
		if err := hs.open.acquire(ctx); err != nil {
			return err
		}
		defer hs.open.release()
	}
	defer func() { h.next = time.Now().Add(hostGap) }()
	return request()
}
