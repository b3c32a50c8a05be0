package analytics

import (
	"iter"

	"hop/store"
)

// timeline sums people's clicks by quarter hour.
type timeline struct {
	firstDay store.Slot
	// days has an entry for each UTC day from firstDay on. It is nil until that day has a click.
	days []*[perDay]uint64
}

func newTimeline(c *calendar) timeline {
	days := c.days()
	return timeline{firstDay: days.from, days: make([]*[perDay]uint64, days.to-days.from)}
}

func (t *timeline) add(slot store.Slot, clicks uint64) {
	day := &t.days[slot/perDay-t.firstDay]
	if *day == nil {
		*day = new([perDay]uint64)
	}
	(*day)[slot%perDay] += clicks
}

// quarters yields the quarter hours that have clicks, in order.
func (t *timeline) quarters() iter.Seq2[store.Slot, uint64] {
	return func(yield func(store.Slot, uint64) bool) {
		for i, day := range t.days {
			if day == nil {
				continue
			}
			for quarter, clicks := range day {
				if clicks > 0 && !yield((t.firstDay+store.Slot(i))*perDay+store.Slot(quarter), clicks) {
					return
				}
			}
		}
	}
}

// series returns the clicks at each point of the calendar.
func (t *timeline) series(c *calendar) []uint64 {
	series := make([]uint64, len(c.labels))
	point := 0
	for slot, clicks := range t.quarters() {
		point = c.point(slot, point)
		series[point] += clicks
	}
	return series
}

// hoursByWeekday returns the clicks in each hour of the calendar's clock, for each weekday from Monday on.
func (t *timeline) hoursByWeekday(c *calendar) [][24]uint64 {
	week := make([][24]uint64, 7)
	for slot, clicks := range t.quarters() {
		at := store.Quarter.Start(slot).In(c.zone)
		week[(at.Weekday()+6)%7][at.Hour()] += clicks
	}
	return week
}
