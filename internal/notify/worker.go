package notify

import (
	"context"
	"errors"
	"fmt"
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
	// maxBehind is how long a delivery waits, still gathering events, behind a failing
	// delivery of its type. The wait keeps the queue of a dead endpoint short. The limit
	// keeps one refused message from holding up the later ones.
	maxBehind = 15 * time.Minute

	// maxBatches is how many batches of events a round dispatches before it sends.
	maxBatches = 20
)

// deliveryWorker works through the queues, with one send at a time for each channel.
type deliveryWorker struct {
	*Service
	stopWatch func()
	sends     sync.WaitGroup
	// A round is needed when dirty is set, and at next.
	dirty atomic.Bool
	next  time.Time
	// allowanceFull is when each channel and event type will have its whole allowance of messages again.
	allowanceFull map[rateKey]time.Time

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

func newDeliveryWorker(s *Service) *deliveryWorker {
	w := &deliveryWorker{Service: s, allowanceFull: map[rateKey]time.Time{}, busy: map[string]bool{}, unsaved: map[string]outcome{}}
	w.stopWatch = s.store.Watch(func(n store.Notice) {
		if n.Reset || slices.ContainsFunc(n.Kinds, func(k store.Kind) bool {
			return k == events.Pending.Kind || k == queueTable.Kind || k == channelTable.Kind
		}) {
			w.dirty.Store(true)
		}
	})
	return w
}

func (w *deliveryWorker) close() {
	w.stopWatch()
	w.sends.Wait()
}

// step makes a round if one is needed. An idle worker reads the store once a minute.
func (w *deliveryWorker) step(ctx context.Context) error {
	if !w.dirty.Swap(false) && w.now().Before(w.next) {
		return nil
	}
	err := w.round(ctx)
	if err != nil {
		w.dirty.Store(true)
	}
	return err
}

// round dispatches new events and starts the sends that are due. It goes on after
// a failed write, because a sealed delivery can be sent without one.
func (w *deliveryWorker) round(ctx context.Context) error {
	now := w.now()
	w.next = now.Add(time.Minute)
	maps.DeleteFunc(w.allowanceFull, func(_ rateKey, until time.Time) bool { return until.Before(now) })
	var err error
	for n, more := 0, true; more && n < maxBatches; n++ {
		more, err = w.dispatch(ctx)
	}
	return errors.Join(err, w.startSends(ctx, now))
}

// startSends starts what was due when the round began. A delivery that fell due
// since may have more events waiting for it.
func (w *deliveryWorker) startSends(ctx context.Context, now time.Time) error {
	// These are copied before the queues are read. Otherwise a send that ends in between would be repeated.
	w.mu.Lock()
	busy, unsaved := maps.Clone(w.busy), maps.Clone(w.unsaved)
	w.mu.Unlock()
	rows, err := queueTable.List(ctx, w.store, store.RecordRange{})
	if err != nil {
		return fmt.Errorf("listing pending deliveries: %w", err)
	}
	if len(rows)+len(unsaved) == 0 {
		return nil
	}
	channels, err := w.channels(ctx)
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
		if failed := w.save(ctx, o); failed != nil {
			err = failed
			if o.status == Pending {
				queues[channelOf(id)] = append(queues[channelOf(id)], o.row)
			}
		}
	}
	for _, ch := range channels {
		if queue := queues[ch.Key]; len(queue) > 0 && !busy[ch.Key] {
			w.startSend(ctx, ch, queue, now)
		}
		delete(queues, ch.Key)
	}
	var orphans []store.RecordWrite
	for _, queue := range queues {
		for _, row := range queue {
			orphans = append(orphans, queueTable.Delete(row))
		}
	}
	return errors.Join(err, w.commit(ctx, orphans...))
}

// startSend starts the most urgent of a channel's deliveries that are due, if there is one.
func (w *deliveryWorker) startSend(ctx context.Context, ch store.Row[channel], queue []store.Row[delivery], now time.Time) {
	var ready []store.Row[delivery]
	failing := map[events.Type]bool{}
	for _, row := range queue {
		d := &row.Value
		due := later(d.Due, now)
		if failing[d.Type] && !d.Sealed {
			due = later(due, d.CreatedAt.Add(maxBehind))
		}
		failing[d.Type] = failing[d.Type] || d.Attempts > 0
		due = ch.Value.afterQuietHours(due)
		if due.After(now) {
			w.next = earlier(w.next, due)
		} else {
			ready = append(ready, row)
		}
	}
	if len(ready) == 0 {
		return
	}
	row := slices.MinFunc(ready, func(a, b store.Row[delivery]) int { return urgency(a.Value.Type) - urgency(b.Value.Type) })
	w.mu.Lock()
	w.busy[ch.Key] = true
	w.mu.Unlock()
	w.sends.Go(func() {
		err := w.attempt(ctx, ch, row)
		if err != nil && !store.IsConflict(err) && ctx.Err() == nil {
			w.log.Debug("a delivery waits for the store", "delivery", row.Key, "error", err)
		}
		w.mu.Lock()
		delete(w.busy, ch.Key)
		w.mu.Unlock()
		w.dirty.Store(true)
	})
}

// urgency is lowest for what goes first.
func urgency(t events.Type) int { return slices.Index(append(events.Types(), events.LinkClicked), t) }

// attempt sends a delivery once. Its error is the store's; the endpoint's goes into the delivery.
func (w *deliveryWorker) attempt(ctx context.Context, ch store.Row[channel], row store.Row[delivery]) error {
	l, err := w.listener(ctx, ch)
	if err != nil {
		return err
	}
	if !l.mayKnow(&row.Value) {
		return w.commit(ctx, queueTable.Delete(row))
	}
	if !row.Value.Sealed {
		row.Value.Sealed = true
		write := queueTable.Put(row)
		if err := w.commit(ctx, write); err != nil {
			return fmt.Errorf("sealing delivery %s: %w", row.Key, err)
		}
		row.Version = write.Version
	}
	m, err := w.compose(ctx, &l, row, events.MaxNamed)
	if err != nil {
		return err
	}
	if m.empty() {
		return w.commit(ctx, queueTable.Delete(row))
	}
	err = w.send(ctx, &l, m)
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // hop is stopping, which is not the endpoint's fault
	}
	status := row.Value.recordAttempt(err, w.now())
	if status == Dead {
		w.log.Warn("gave up on a notification", "delivery", row.Key, "channel", l.Name, "owner", l.Owner, "error", err)
	}
	return w.save(ctx, outcome{row: row, status: status, inbox: l.Kind == Inbox})
}

// recordAttempt records the result of an attempt, and returns the status that follows.
func (d *delivery) recordAttempt(err error, now time.Time) Status {
	d.Attempts++
	d.LastAttempt, d.Error = now, ""
	if err == nil {
		return Delivered
	}
	d.Error = shortLine(err.Error(), 300)
	wait := backoff(d.Attempts)
	var refused *refusal
	if errors.As(err, &refused) {
		if refused.final {
			return Dead
		}
		wait = max(wait, min(refused.retryAfter, maxWait))
	}
	d.Due = now.Add(wait)
	if d.Attempts >= maxAttempts {
		return Dead
	}
	return Pending
}

// backoff returns the wait after so many failures, give or take a quarter.
func backoff(failures int) time.Duration {
	wait := min(firstWait<<min(failures-1, 16), maxWait)
	return wait*3/4 + rand.N(wait/2)
}

// save stores an outcome, or keeps it in memory if the store refuses.
func (w *deliveryWorker) save(ctx context.Context, o outcome) error {
	// A message that has gone out is recorded even while hop stops.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	writes := []store.RecordWrite{queueTable.Put(o.row)}
	if o.status != Pending {
		writes = append(o.finish(), queueTable.Delete(o.row))
	}
	err := w.commit(ctx, writes...)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil || store.IsConflict(err) {
		delete(w.unsaved, o.row.Key)
		return nil
	}
	w.unsaved[o.row.Key] = o
	return fmt.Errorf("saving the result of delivery %s: %w", o.row.Key, err)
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
