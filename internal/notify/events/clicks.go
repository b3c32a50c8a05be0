package events

import (
	"context"
	"encoding/binary"
	"slices"

	"hop/store"
)

// UsedUp returns the records for the store's Spend to store with a link's last click.
func (o *Outbox) UsedUp(ctx context.Context, l *store.Link) (records []store.Record) {
	var change store.Change
	o.Add(ctx, &change, LinkUsedUp, l)
	for _, w := range change.Records {
		records = append(records, w.Record)
	}
	return records
}

// FlushStore returns the store for the click aggregator. It notes in each flush
// which links gained clicks, and leaves the search for milestones to the background.
func (o *Outbox) FlushStore() store.Store { return flushStore{Store: o.store, outbox: o} }

type flushStore struct {
	store.Store
	outbox *Outbox
}

func (c flushStore) Commit(ctx context.Context, change store.Change) error {
	if len(change.Tallies) == 0 || !c.outbox.Wants(ctx, LinkMilestone) {
		return c.Store.Commit(ctx, change)
	}
	var gains Gains
	for _, t := range change.Tallies {
		if t.Link != store.Site && t.Clicks > 0 {
			gains = binary.AppendUvarint(binary.AppendUvarint(gains, uint64(t.Link)), t.Clicks)
		}
	}
	if len(gains) > 0 {
		row := store.Row[Gains]{Key: newKey(c.outbox.now()), Version: store.AnyVersion, Value: gains}
		change.Records = append(slices.Clip(change.Records), Flushes.Put(row))
	}
	return c.Store.Commit(ctx, change)
}

// Unwrap lets reports reach the snapshots of the store inside.
func (c flushStore) Unwrap() store.Store { return c.Store }
