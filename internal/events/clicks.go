package events

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"hop/store"
)

// maxSpent bounds spentLinks. What does not fit is found in Limits later.
const maxSpent = 100_000

// spentLinks are the limited links that were clicked on this node lately.
type spentLinks struct {
	mu  sync.Mutex
	ids map[store.LinkID]struct{}
}

// Spent notes that a limited link has spent a click. It does not touch the store.
func (o *Outbox) Spent(id store.LinkID) {
	if o == nil {
		return
	}
	o.spent.mu.Lock()
	defer o.spent.mu.Unlock()
	if o.spent.ids == nil {
		o.spent.ids = map[store.LinkID]struct{}{}
	}
	if len(o.spent.ids) < maxSpent {
		o.spent.ids[id] = struct{}{}
	}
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

// TakeSpent returns the links that were passed to Spent since the last call.
func (o *Outbox) TakeSpent() []store.LinkID {
	o.spent.mu.Lock()
	ids := o.spent.ids
	o.spent.ids = nil
	o.spent.mu.Unlock()
	return slices.Collect(maps.Keys(ids))
}
