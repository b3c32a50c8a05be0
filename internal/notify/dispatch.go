package notify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/store"
)

const (
	// batchSize is how many records one step of background work reads.
	batchSize = 1000

	// A delivery gathers events until they pause for gatherPause, or for maxGather in all.
	gatherPause = 2 * time.Second
	maxGather   = time.Minute
	// An event about bulkLinks links or more may be part of an import, which can
	// stall between commits and run long.
	bulkLinks       = 100
	bulkGatherPause = 15 * time.Second
	maxBulkGather   = time.Hour

	// A channel gets messageAllowance messages of one type without waiting, and then one in each messageInterval.
	messageAllowance = 10
	messageInterval  = time.Minute
)

// rateKey names the messages of one type to one channel, which share one rate limit.
type rateKey struct {
	channel string
	event   events.Type
}

// dispatch moves a batch of events into the channels' queues, in one commit.
// It reports whether more may be waiting.
func (w *deliveryWorker) dispatch(ctx context.Context) (more bool, err error) {
	pending, err := events.Pending.List(ctx, w.store, store.RecordRange{Limit: batchSize})
	if err != nil {
		return false, fmt.Errorf("listing pending events: %w", err)
	}
	if len(pending) == 0 {
		return false, nil
	}
	var writes []store.RecordWrite
	bursts := map[events.Type]*burst{}
	for _, row := range pending {
		if bursts[row.Value.Type] == nil {
			bursts[row.Value.Type] = &burst{Event: events.Event{At: row.Value.At}, serial: newSerial(w.now())}
		}
		bursts[row.Value.Type].add(row.Value)
		writes = append(writes, events.Pending.Delete(row))
	}
	// The channels are read after the events, so none that is older than an event is missed.
	listeners, err := w.listeners(ctx, func(ch *channel) bool {
		return slices.ContainsFunc(ch.Events, func(t events.Type) bool { return bursts[t] != nil && bursts[t].mayConcern(ch) })
	})
	if err != nil {
		return false, err
	}
	allowanceFull := map[rateKey]time.Time{}
	for _, l := range listeners {
		queue, err := queueTable.List(ctx, w.store, store.RecordRange{Prefix: l.id + "-"})
		if err != nil {
			return false, fmt.Errorf("listing the queue of channel %s: %w", l.id, err)
		}
		for t, b := range bursts {
			heard := l.heard(&b.Event)
			if l.hears(t) && !heard.empty() {
				row := w.unsealedDelivery(queue, rateKey{l.id, t}, b, allowanceFull)
				row.Value.CoveredBy = stillCovering(row, l.coveredBy(listeners, t))
				row.Value.gather(heard, b.bulk, w.now())
				writes = append(writes, queueTable.Put(row))
			}
		}
	}
	if err := w.commit(ctx, writes...); err != nil {
		return false, fmt.Errorf("queueing deliveries: %w", err)
	}
	maps.Copy(w.allowanceFull, allowanceFull)
	return len(pending) == batchSize, nil
}

// unsealedDelivery returns the channel's delivery of that type that is not sealed yet.
// Failing that it returns a new one, and counts it against the rate limit in allowanceFull.
func (w *deliveryWorker) unsealedDelivery(queue []store.Row[delivery], to rateKey, b *burst, allowanceFull map[rateKey]time.Time) store.Row[delivery] {
	for _, row := range queue {
		if row.Value.Type == to.event && !row.Value.Sealed {
			return row
		}
	}
	now := w.now()
	row := newDelivery(to.channel, b.serial, to.event, now)
	allowanceFull[to] = later(w.allowanceFull[to], now).Add(messageInterval)
	row.Value.CreatedAt = b.At
	row.Value.NotBefore = later(now, allowanceFull[to].Add(-messageAllowance*messageInterval))
	return row
}

// stillCovering returns those of some inboxes that also got every event that the row has so far.
func stillCovering(row store.Row[delivery], inboxes []string) []string {
	if row.Version == store.Absent {
		return inboxes
	}
	return slices.DeleteFunc(inboxes, func(id string) bool { return !slices.Contains(row.Value.CoveredBy, id) })
}

// gather adds events to a delivery, and puts it off in case more follow.
func (d *delivery) gather(heard subjects, bulk bool, now time.Time) {
	d.add(heard)
	d.Bulk = d.Bulk || bulk
	if d.Bulk {
		d.Due = earlier(now.Add(bulkGatherPause), d.CreatedAt.Add(maxBulkGather))
	} else {
		d.Due = earlier(now.Add(gatherPause), d.CreatedAt.Add(maxGather))
	}
	d.Due = later(d.Due, d.NotBefore)
}

// burst is the events of one type in a batch, merged into one with the time of the first.
type burst struct {
	events.Event
	serial string // for the deliveries that it starts
	bulk   bool
}

func (b *burst) add(e events.Event) {
	count := b.Merge(e)
	b.bulk = b.bulk || e.Type == events.LinkCreated && count >= bulkLinks
}

// mayConcern is false if a channel cannot hear of the burst, which saves reading its owner's rights.
func (b *burst) mayConcern(ch *channel) bool {
	if ch.Workspace != "" {
		return len(b.Workspaces[ch.Workspace]) > 0
	}
	return ch.Role.CanOnAll(access.ReadLinks) || b.Owners[ch.Owner].Count > 0 || len(b.Workspaces) > 0
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
