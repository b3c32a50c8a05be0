package analytics

import (
	"context"
	"errors"
	"slices"
	"time"

	"hop/store"
)

// noSlot is later than any bucket.
const noSlot store.Slot = 1 << 31

// FirstVisit returns the start of the quarter hour in which any of some links, or
// store.Site, had its earliest visit, and the zero time if there was none. The
// site's visits include those of purged links.
func (a *Aggregator) FirstVisit(ctx context.Context, links []store.LinkID) (time.Time, error) {
	links = ascending(links)
	var first earliestSlot
	err := a.read(ctx, shortRead, func(u unflushed) error {
		day, err := u.firstBucket(ctx, span{0, noSlot}.of(links, store.Day))
		if err != nil {
			return err
		}
		if day == noSlot {
			first.slot = noSlot
			for _, id := range links {
				u.replayInto(id, &first)
			}
			return nil
		}
		quarters := span{day * perDay, (day + 1) * perDay}
		first.slot, err = u.firstBucket(ctx, quarters.of(links, store.Quarter))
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

// firstBucket returns the first slot of a range that is stored for any of its links, or noSlot.
// Each bucket that it finds shortens the range for the links that follow.
func (u unflushed) firstBucket(ctx context.Context, r store.RollupScan) (store.Slot, error) {
	first := noSlot
	for {
		var found store.LinkID
		err := u.eachRollup(ctx, r, func(id store.LinkID, slot store.Slot, _ *store.RollupView) error {
			found, first = id, slot
			return errFound
		})
		if !errors.Is(err, errFound) {
			return first, err
		}
		at, _ := slices.BinarySearch(r.Links, found)
		r.Links, r.To = r.Links[at+1:], first
	}
}

// earliestSlot is a sink that keeps the time of the earliest visit.
type earliestSlot struct{ slot store.Slot }

func (e *earliestSlot) sink(int, []store.Labels) sink                  { return e }
func (e *earliestSlot) count(slot store.Slot, _ combination, _ uint64) { e.slot = min(e.slot, slot) }
func (e *earliestSlot) visitor(store.Slot, store.Mark)                 {}
