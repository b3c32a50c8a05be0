package events

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"hop/store"
)

// cacheTime is how long a node of a shared store caches the subscriptions. A call that
// subscribes waits as long before it returns. So no node misses a subscription,
// however late the store tells it of the change.
const cacheTime = 250 * time.Millisecond

// Outbox adds events to changes. Its records have no conditions, so they never
// cause a conflict. A nil Outbox adds nothing.
type Outbox struct {
	store  store.Store
	now    func() time.Time
	shared bool
	cached atomic.Pointer[cachedSubscriptions]
}

// cachedSubscriptions is the subscriptions, and when the read of them began. The zero value is an empty cache.
type cachedSubscriptions struct {
	subscriptions Subscriptions
	began         time.Time
}

// New returns an Outbox that watches the store for as long as that is open. It neither reads nor writes it.
func New(s store.Store, now func() time.Time) *Outbox {
	o := &Outbox{store: s, now: now, shared: s.Shared()}
	o.cached.Store(new(cachedSubscriptions))
	s.Watch(func(n store.Notice) {
		if n.Reset || slices.Contains(n.Kinds, Subscribed.Kind) {
			o.cached.Store(new(cachedSubscriptions))
		}
	})
	return o
}

// Wants reports whether anyone subscribes to a type. If the store cannot be read it
// says yes, because a needless event is dropped later, while a missing one is lost.
func (o *Outbox) Wants(ctx context.Context, t Type) bool { return o.wanted(ctx)(t) }

func (o *Outbox) wanted(ctx context.Context) func(Type) bool {
	if o == nil {
		return func(Type) bool { return false }
	}
	cached := o.cached.Load()
	if cached.began.IsZero() || o.shared && time.Since(cached.began) >= cacheTime {
		fresh := &cachedSubscriptions{began: time.Now()}
		row, err := Subscribed.Get(ctx, o.store, SubscribedKey)
		if err != nil {
			return func(Type) bool { return true }
		}
		fresh.subscriptions = row.Value
		o.cached.CompareAndSwap(cached, fresh) // unless the cache was emptied meanwhile
		cached = fresh
	}
	return func(t Type) bool {
		_, ok := cached.subscriptions[t]
		return ok
	}
}

// WaitForNodes returns once every node uses the subscriptions that were committed before the call.
func (o *Outbox) WaitForNodes(ctx context.Context) {
	if o.shared {
		select {
		case <-ctx.Done():
		case <-time.After(cacheTime):
		}
	}
}

// Add adds one event about some links to a change.
func (o *Outbox) Add(ctx context.Context, change *store.Change, t Type, links ...*store.Link) {
	if !o.Wants(ctx, t) {
		return
	}
	e := Event{Type: t}
	for _, l := range links {
		e.Include(l, 0)
	}
	o.Put(change, e)
}

// Put adds an event that happens now to a change, whether or not anyone
// subscribes. One without links is left out.
func (o *Outbox) Put(change *store.Change, e Event) {
	if len(e.Owners)+len(e.Workspaces) == 0 {
		return
	}
	e.At = o.now().UTC()
	change.Records = append(change.Records, Pending.Put(store.Row[Event]{Key: newKey(e.At), Version: store.AnyVersion, Value: e}))
}

func newKey(at time.Time) string { return fmt.Sprintf("%016x%016x", at.UnixNano(), rand.Uint64()) }

// Created adds what follows from a change's new links: one event for them all.
func (o *Outbox) Created(ctx context.Context, change *store.Change) {
	if len(change.Creates) == 0 {
		return
	}
	wants := o.wanted(ctx)
	created, expired := wants(LinkCreated), wants(LinkExpired)
	if !created && !expired {
		return
	}
	e, now := Event{Type: LinkCreated}, o.now()
	// A change that creates one id twice must fail as a conflict of links, not of their records.
	seen := map[store.LinkID]bool{}
	for i := range change.Creates {
		l := &change.Creates[i]
		if seen[l.ID] || l.State == store.Purged {
			continue
		}
		seen[l.ID] = true
		if created {
			e.Include(l, 0)
		}
		if expired && l.ExpiresAt.After(now) {
			change.Records = append(change.Records, AwaitExpiry(l))
		}
	}
	o.Put(change, e)
}

// Gathered holds one event of each type, for work on many links that is announced as a whole.
type Gathered map[Type]Event

// Merge adds the links of other events.
func (g Gathered) Merge(other Gathered) {
	for t, more := range other {
		e := g[t]
		e.Type = t
		e.Merge(more)
		g[t] = e
	}
}

// PutAll is Put for each gathered event.
func (o *Outbox) PutAll(change *store.Change, gathered Gathered) {
	for _, e := range gathered {
		o.Put(change, e)
	}
}

// Updated gathers the event of a link's update, and adds to the change what else follows from it.
func (o *Outbox) Updated(ctx context.Context, change *store.Change, gathered Gathered, before, after *store.Link) {
	t := LinkChanged
	if isDeleted(after) && !isDeleted(before) {
		t = LinkDeleted
	}
	// The purge of a link that was deleted already is no news.
	if (t == LinkDeleted || after.State != store.Purged) && o.Wants(ctx, t) {
		e := gathered[t]
		e.Type = t
		e.Include(after, 0)
		gathered[t] = e
	}
	if !after.ExpiresAt.Equal(before.ExpiresAt) && o.Wants(ctx, LinkExpired) {
		if before.ExpiresAt.After(o.now()) {
			change.Records = append(change.Records, Expiries.Delete(expiryRow(before)))
		}
		if after.ExpiresAt.After(o.now()) {
			change.Records = append(change.Records, AwaitExpiry(after))
		}
	}
}

func isDeleted(l *store.Link) bool { return l.State == store.Deleted || l.State == store.Purged }
