package notify

import (
	"context"
	"maps"
	"slices"
	"time"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/store"
)

const (
	// page is how many records one step of background work reads.
	page = 1000

	// A delivery gathers events until they pause for lull, or for maxGather in all.
	lull      = 2 * time.Second
	maxGather = time.Minute
	// An event about bulkLinks links or more may be part of an import, which can
	// stall between commits and run long.
	bulkLinks     = 100
	bulkLull      = 15 * time.Second
	maxBulkGather = time.Hour

	// A channel gets paceBurst messages of one type at will, and then one for each pace.
	paceBurst = 10
	pace      = time.Minute
)

// lane is the messages of one type to one channel.
type lane struct {
	channel string
	event   events.Type
}

// dispatch moves a page of events into the channels' queues, in one commit.
// It reports whether more may be waiting.
func (c *courier) dispatch(ctx context.Context) (more bool, err error) {
	pending, err := events.Pending.List(ctx, c.store, store.RecordRange{Limit: page})
	if err != nil || len(pending) == 0 {
		return false, err
	}
	var writes []store.RecordWrite
	bursts := map[events.Type]*burst{}
	for _, row := range pending {
		if bursts[row.Value.Type] == nil {
			bursts[row.Value.Type] = &burst{
				first: row.Value.At, serial: newSerial(c.now()), owners: map[store.Owner]events.Group{},
			}
		}
		bursts[row.Value.Type].add(row.Value)
		writes = append(writes, events.Pending.Delete(row))
	}
	// The channels are read after the events, so none that is older than an event is missed.
	listeners, err := c.listeners(ctx, func(ch *channel) bool {
		return slices.ContainsFunc(ch.Events, func(t events.Type) bool {
			return bursts[t] != nil && (ch.Role.CanOnAll(access.ReadLinks) || bursts[t].owners[ch.Owner].Count > 0)
		})
	})
	if err != nil {
		return false, err
	}
	paced := map[lane]time.Time{}
	for _, l := range listeners {
		queue, err := queueTable.List(ctx, c.store, store.RecordRange{Prefix: l.id + "-"})
		if err != nil {
			return false, err
		}
		for t, b := range bursts {
			if own, others := b.shares(&l); l.hears(t) && own.Count+others.Count > 0 {
				row := c.gathering(queue, lane{l.id, t}, b, paced)
				row.Value.CoveredBy = stillCovering(row, l.coveredBy(listeners, t))
				row.Value.gather(own, others, b.bulk, c.now())
				writes = append(writes, queueTable.Put(row))
			}
		}
	}
	if err := c.commit(ctx, writes...); err != nil {
		return false, err
	}
	maps.Copy(c.paced, paced)
	return len(pending) == page, nil
}

// gathering returns the lane's delivery that is not sealed yet, or else a new
// one, whose cost it enters in paced.
func (c *courier) gathering(queue []store.Row[delivery], to lane, b *burst, paced map[lane]time.Time) store.Row[delivery] {
	for _, row := range queue {
		if row.Value.Type == to.event && !row.Value.Sealed {
			return row
		}
	}
	now := c.now()
	row := newDelivery(to.channel, b.serial, to.event, now)
	// paced is when the lane will have earned back all that it has sent.
	paced[to] = later(c.paced[to], now).Add(pace)
	row.Value.CreatedAt, row.Value.NotBefore = b.first, later(now, paced[to].Add(-paceBurst*pace))
	return row
}

// stillCovering returns those of some inboxes that also got every event that the row has so far.
func stillCovering(row store.Row[delivery], inboxes []string) []string {
	if row.Version == store.Absent {
		return inboxes
	}
	return slices.DeleteFunc(inboxes, func(id string) bool { return !slices.Contains(row.Value.CoveredBy, id) })
}

func (d *delivery) gather(own, others events.Group, bulk bool, now time.Time) {
	d.Own.Add(own)
	d.Others.Add(others)
	if d.Bulk = d.Bulk || bulk; d.Bulk {
		d.Due = earlier(now.Add(bulkLull), d.CreatedAt.Add(maxBulkGather))
	} else {
		d.Due = earlier(now.Add(lull), d.CreatedAt.Add(maxGather))
	}
	d.Due = later(d.Due, d.NotBefore)
}

// burst is the events of one type in a page.
type burst struct {
	first  time.Time
	serial string // for the deliveries that it starts
	owners map[store.Owner]events.Group
	bulk   bool
}

func (b *burst) add(e events.Event) {
	var count uint64
	for owner, more := range e.Owners {
		g := b.owners[owner]
		g.Add(more)
		b.owners[owner], count = g, count+more.Count
	}
	b.bulk = b.bulk || e.Type == events.LinkCreated && count >= bulkLinks
}

// shares returns what a listener may hear of the burst.
func (b *burst) shares(l *listener) (own, others events.Group) {
	if l.hearsOthers() {
		for owner, g := range b.owners {
			if owner != l.Owner {
				others.Add(g)
			}
		}
	}
	return b.owners[l.Owner], others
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
