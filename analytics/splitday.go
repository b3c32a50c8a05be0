package analytics

import (
	"context"
	"maps"
	"slices"

	"hop/store"
)

// A day's rollup says how many of its clicks pass a filter, and when all of its clicks
// came, but not when the filtered ones did. So where a UTC day lies in several points of
// the series, its quarter hours outside the largest part are read too. The largest part
// gets the rest of the day's clicks, so the series adds up even if the day lost detail.

// splitDay is the links whose filtered clicks on one day are still to be shared among its parts.
type splitDay struct {
	// links is in ascending order. clicks has each one's clicks that are in no part yet.
	links  []store.LinkID
	clicks []uint64
}

// largestPart returns the most that one point of the series has of a UTC day in the range.
func (c *calendar) largestPart(day store.Slot) (largest span) {
	first, end := day*perDay, (day+1)*perDay
	for i := c.point(first, 0); c.edges[i] < end; i++ {
		part := span{max(c.edges[i], first), min(c.edges[i+1], end)}
		if part.to-part.from > largest.to-largest.from {
			largest = part
		}
	}
	return largest
}

// addFilteredDay adds the current link's filtered clicks on a day, or leaves them for addSplitDays.
func (s *scan) addFilteredDay(day store.Slot, v *store.RollupView, clicks uint64) error {
	largest := s.largestPart(day)
	var all, outside uint64
	err := v.Quarters(func(quarter int, n uint64) {
		all += n
		if !largest.holds(day*perDay + store.Slot(quarter)) {
			outside += n
		}
	})
	switch {
	case err != nil:
		return err
	case outside == 0:
		s.addClicks(largest.from, clicks)
	case clicks == all:
		return s.addWholeDay(day, v)
	default:
		split := s.splitDays[day]
		s.splitDays[day] = splitDay{append(split.links, s.links[s.current]), append(split.clicks, clicks)}
	}
	return nil
}

func (s *scan) addSplitDays(ctx context.Context) error {
	for _, day := range slices.Sorted(maps.Keys(s.splitDays)) {
		split, largest := s.splitDays[day], s.largestPart(day)
		for _, outside := range []span{{day * perDay, largest.from}, {largest.to, (day + 1) * perDay}} {
			err := s.each(ctx, outside.of(split.links, store.Quarter), func(slot store.Slot, v *store.RollupView) error {
				i, _ := slices.BinarySearch(split.links, s.links[s.current])
				clicks, err := s.sum(v, nil)
				clicks = min(clicks, split.clicks[i])
				split.clicks[i] -= clicks
				s.addClicks(slot, clicks)
				return err
			})
			if err != nil {
				return err
			}
		}
		for i, id := range split.links {
			s.turnTo(id)
			s.addClicks(largest.from, split.clicks[i])
		}
	}
	return nil
}
