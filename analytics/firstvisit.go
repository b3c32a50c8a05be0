package analytics

import (
	"context"
	"errors"
	"time"

	"hop/store"
)

// noSlot is later than any bucket.
const noSlot store.Slot = 1 << 31

// FirstVisit returns the start of the quarter hour in which a link, or
// store.Site, had its earliest visit, and the zero time if it had none. The
// site's visits include those of purged links.
func (a *Aggregator) FirstVisit(ctx context.Context, id store.LinkID) (time.Time, error) {
	var first earliestSlot
	err := a.read(ctx, shortRead, func(u unflushed) error {
		first.slot = noSlot
		day, err := firstBucket(ctx, u.store, store.RollupRange{Link: id, Tier: store.Day, To: noSlot})
		if err != nil {
			return err
		}
		if day == noSlot {
			u.replayInto(id, &first)
			return nil
		}
		quarters := span{day * perDay, (day + 1) * perDay}
		first.slot, err = firstBucket(ctx, u.store, quarters.of(id))
		if first.slot == noSlot { // an import may bring days without their quarter hours
			first.slot = quarters.from
		}
		return err
	})
	if err != nil || first.slot == noSlot {
		return time.Time{}, err
	}
	return store.Quarter.Start(first.slot), nil
}

var errFound = errors.New("found")

// firstBucket returns the first slot of a range that is stored, or noSlot.
func firstBucket(ctx context.Context, s store.StatsReader, r store.RollupRange) (store.Slot, error) {
	first := noSlot
	err := s.Rollups(ctx, r, func(b store.Bucket) error {
		first = b.Slot
		return errFound
	})
	if errors.Is(err, errFound) {
		return first, nil
	}
	return noSlot, err
}

// earliestSlot is a sink that keeps the time of the earliest visit.
type earliestSlot struct{ slot store.Slot }

func (e *earliestSlot) sink(int, []store.Labels) sink                  { return e }
func (e *earliestSlot) count(slot store.Slot, _ combination, _ uint64) { e.slot = min(e.slot, slot) }
func (e *earliestSlot) visitor(store.Slot, store.Mark)                 {}
