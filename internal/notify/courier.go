package notify

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hop/internal/notify/events"
	"hop/store"
)

const (
	sendTimeout = 15 * time.Second
	saveTimeout = 3 * time.Second

	// The waits double from firstWait to maxWait, so maxAttempts span about a day.
	firstWait   = 5 * time.Second
	maxWait     = time.Hour
	maxAttempts = 34
	// maxBehind is how long a delivery waits, still gathering, behind a failing
	// one of its type. It bounds both the queue of a dead endpoint and the harm
	// of one message that an endpoint refuses.
	maxBehind = 15 * time.Minute

	// maxPages is how much is dispatched before deliveries get their turn.
	maxPages = 20
)

// courier works through the queues, with one send at a time for each channel.
type courier struct {
	*Service
	stopWatch func()
	sends     sync.WaitGroup
	// A round is needed when dirty is set, and at next.
	dirty atomic.Bool
	next  time.Time
	paced map[lane]time.Time

	mu   sync.Mutex
	busy map[string]bool // by channel
	// unsaved holds the outcomes that the store has refused, by delivery, so
	// that a full disk does not make hop send a message over and over.
	unsaved map[string]outcome
}

// outcome is a row of the queue as an attempt left it.
type outcome struct {
	row    store.Row[delivery]
	status Status
	inbox  bool
}

func newCourier(s *Service) *courier {
	c := &courier{Service: s, paced: map[lane]time.Time{}, busy: map[string]bool{}, unsaved: map[string]outcome{}}
	c.stopWatch = s.store.Watch(func(n store.Notice) {
		if n.Reset || slices.ContainsFunc(n.Kinds, func(k store.Kind) bool {
			return k == events.Pending.Kind || k == queueTable.Kind || k == channelTable.Kind
		}) {
			c.dirty.Store(true)
		}
	})
	return c
}

func (c *courier) close() {
	c.stopWatch()
	c.sends.Wait()
}

// step makes a round if one is needed. An idle courier reads the store once a minute.
func (c *courier) step(ctx context.Context) error {
	if !c.dirty.Swap(false) && c.now().Before(c.next) {
		return nil
	}
	err := c.round(ctx)
	if err != nil {
		c.dirty.Store(true)
	}
	return err
}

// round goes on after a failed write, since what is sealed can still be sent.
func (c *courier) round(ctx context.Context) error {
	now := c.now()
	c.next = now.Add(time.Minute)
	maps.DeleteFunc(c.paced, func(_ lane, until time.Time) bool { return until.Before(now) })
	var err error
	for n, more := 0, true; more && n < maxPages; n++ {
		more, err = c.dispatch(ctx)
	}
	return errors.Join(err, c.startSends(ctx, now))
}

// startSends starts what was due when the round began. A delivery that fell due
// since may have more events waiting for it.
func (c *courier) startSends(ctx context.Context, now time.Time) error {
	// Taken before the queues are read, or a send that ends in between would be repeated.
	c.mu.Lock()
	busy, unsaved := maps.Clone(c.busy), maps.Clone(c.unsaved)
	c.mu.Unlock()
	rows, err := queueTable.List(ctx, c.store, store.RecordRange{})
	if err != nil || len(rows)+len(unsaved) == 0 {
		return err
	}
	channels, err := c.channels(ctx)
	if err != nil {
		return err
	}
	queues := map[string][]store.Row[delivery]{}
	for _, row := range rows {
		if _, ok := unsaved[row.Key]; !ok {
			queues[channelOf(row.Key)] = append(queues[channelOf(row.Key)], row)
		}
	}
	for id, o := range unsaved {
		if busy[channelOf(id)] {
			continue
		}
		if failed := c.save(ctx, o); failed != nil {
			if err = failed; o.status == Pending {
				queues[channelOf(id)] = append(queues[channelOf(id)], o.row)
			}
		}
	}
	for _, ch := range channels {
		if queue := queues[ch.Key]; len(queue) > 0 && !busy[ch.Key] {
			c.startSend(ctx, ch, queue, now)
		}
		delete(queues, ch.Key)
	}
	var orphans []store.RecordWrite
	for _, queue := range queues {
		for _, row := range queue {
			orphans = append(orphans, queueTable.Delete(row))
		}
	}
	return errors.Join(err, c.commit(ctx, orphans...))
}

func (c *courier) startSend(ctx context.Context, ch store.Row[channel], queue []store.Row[delivery], now time.Time) {
	var ready []store.Row[delivery]
	failing := map[events.Type]bool{}
	for _, row := range queue {
		d := &row.Value
		due := later(d.Due, now)
		if failing[d.Type] && !d.Sealed {
			due = later(due, d.CreatedAt.Add(maxBehind))
		}
		failing[d.Type] = failing[d.Type] || d.Attempts > 0
		if due = ch.Value.awake(due); due.After(now) {
			c.next = earlier(c.next, due)
		} else {
			ready = append(ready, row)
		}
	}
	if len(ready) == 0 {
		return
	}
	row := slices.MinFunc(ready, func(a, b store.Row[delivery]) int { return urgency(a.Value.Type) - urgency(b.Value.Type) })
	c.mu.Lock()
	c.busy[ch.Key] = true
	c.mu.Unlock()
	c.sends.Go(func() {
		err := c.attempt(ctx, ch, row)
		if err != nil && !store.IsConflict(err) && ctx.Err() == nil {
			c.log.Debug("a delivery waits for the store", "delivery", row.Key, "error", err)
		}
		c.mu.Lock()
		delete(c.busy, ch.Key)
		c.mu.Unlock()
		c.dirty.Store(true)
	})
}

// urgency is lowest for what goes first.
func urgency(t events.Type) int { return slices.Index(events.Types(), t) }

// attempt sends a delivery once. Its error is the store's; the endpoint's goes into the delivery.
func (c *courier) attempt(ctx context.Context, ch store.Row[channel], row store.Row[delivery]) error {
	l, err := c.listener(ctx, ch)
	if err != nil {
		return err
	}
	if !l.mayKnow(&row.Value) {
		return c.commit(ctx, queueTable.Delete(row))
	}
	if !row.Value.Sealed {
		row.Value.Sealed = true
		write := queueTable.Put(row)
		if err := c.commit(ctx, write); err != nil {
			return err
		}
		row.Version = write.Version
	}
	m, err := c.compose(ctx, &l, row, events.MaxNamed)
	if err != nil {
		return err
	}
	if m.empty() {
		return c.commit(ctx, queueTable.Delete(row))
	}
	err = c.send(ctx, &l, m)
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // hop is stopping, which is not the endpoint's fault
	}
	status := row.Value.note(err, c.now())
	if status == Dead {
		c.log.Warn("gave up on a notification", "delivery", row.Key, "channel", l.Name, "owner", l.Owner, "error", err)
	}
	return c.save(ctx, outcome{row: row, status: status, inbox: l.Kind == Inbox})
}

// note enters the result of an attempt, and returns the status that follows.
func (d *delivery) note(err error, now time.Time) Status {
	d.Attempts, d.LastAttempt, d.Error = d.Attempts+1, now, ""
	if err == nil {
		return Delivered
	}
	d.Error = clip(err.Error(), 300)
	wait := backoff(d.Attempts)
	var refused *refusal
	if errors.As(err, &refused) {
		if wait = max(wait, min(refused.retryAfter, maxWait)); refused.final {
			return Dead
		}
	}
	if d.Due = now.Add(wait); d.Attempts >= maxAttempts {
		return Dead
	}
	return Pending
}

// backoff returns the wait after so many failures, give or take a quarter.
func backoff(failures int) time.Duration {
	wait := min(firstWait<<min(failures-1, 16), maxWait)
	return wait*3/4 + rand.N(wait/2)
}

func (c *courier) save(ctx context.Context, o outcome) error {
	// A message that has gone out is noted even while hop stops.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	writes := []store.RecordWrite{queueTable.Put(o.row)}
	if o.status != Pending {
		writes = append(o.finish(), queueTable.Delete(o.row))
	}
	err := c.commit(ctx, writes...)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil || store.IsConflict(err) {
		delete(c.unsaved, o.row.Key)
		return nil
	}
	c.unsaved[o.row.Key] = o
	return err
}

// finish returns the writes that keep a delivered or dead delivery.
func (o outcome) finish() []store.RecordWrite {
	row := o.row
	row.Version, row.Expires = store.AnyVersion, row.Value.LastAttempt.Add(retention)
	writes := []store.RecordWrite{tableOf(o.status).Put(row)}
	if o.inbox {
		mark := store.Row[unreadMark]{Key: row.Key, Version: store.AnyVersion, Expires: row.Expires}
		mark.Value.CoveredBy = row.Value.CoveredBy
		writes = append(writes, unreadTable.Put(mark))
	}
	return writes
}

// send hands a message to the channel's endpoint.
func (s *Service) send(ctx context.Context, l *listener, m *Message) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	switch l.Kind {
	case Inbox:
		return nil // an inbox shows its channel's deliveries
	case Email:
		return s.config.Mail.send(ctx, l, m)
	}
	return s.post(ctx, l, m)
}
