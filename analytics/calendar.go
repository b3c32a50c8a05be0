package analytics

import (
	"cmp"
	"slices"
	"time"

	"hop/internal/platform/fault"
	"hop/store"
)

type interval string

const (
	hourly  interval = "hour"
	daily   interval = "day"
	weekly  interval = "week"
	monthly interval = "month"
)

const (
	maxPoints      = 10_000
	quarterSeconds = 15 * 60
)

// calendar cuts a range of time into the points of a series.
type calendar struct {
	interval interval
	zone     *time.Location
	// labels holds the start of each point's hour, day, week or month.
	labels []time.Time
	// edges holds the first quarter hour of each point, and the one past the
	// last. The range may cut the first and last weeks or months short.
	edges []store.Slot
}

// dateOf returns the date on t's clock. A date is held as its midnight in UTC.
func dateOf(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// dayStart returns the first moment at which a zone's clocks reach a date.
// time.Date cannot, where they skip midnight or show it twice.
func dayStart(date time.Time, zone *time.Location) time.Time {
	at := date.Add(-24 * time.Hour).In(zone)
	for {
		_, offset := at.Zone()
		midnight := date.Add(-time.Duration(offset) * time.Second).In(zone)
		if !midnight.After(at) {
			return at
		}
		_, end := at.ZoneBounds()
		if !end.After(at) || midnight.Before(end) {
			return midnight
		}
		at = end
	}
}

func newCalendar(from, to time.Time, zone *time.Location, every interval) (calendar, error) {
	c := calendar{interval: every, zone: zone}
	start, end := dayStart(from, zone), dayStart(to.AddDate(0, 0, 1), zone)
	switch every {
	case hourly:
		c.addHours(start, end)
	case daily:
		c.addDates(from, 0, 1, start, end)
	case weekly:
		c.addDates(from.AddDate(0, 0, -(int(from.Weekday())+6)%7), 0, 7, start, end)
	case monthly:
		c.addDates(from.AddDate(0, 0, 1-from.Day()), 1, 0, start, end)
	default:
		return c, fault.New(fault.Invalid, "interval %.40q is not known; use hour, day, week or month", every).In("interval")
	}
	if len(c.labels) > maxPoints {
		return c, fault.New(fault.Invalid,
			"the series would have more than 10,000 buckets; shorten the range or use a longer interval than %s", every).In("interval")
	}
	c.edges = append(c.edges, store.Quarter.Slot(end))
	return c, nil
}

// addHours walks by quarter hours, as clocks can change by half an hour. An
// hour that they repeat is two points.
func (c *calendar) addHours(start, end time.Time) {
	last := -1
	for at := start; at.Before(end) && len(c.labels) <= maxPoints; at = at.Add(quarterSeconds * time.Second) {
		if hour, minute, _ := at.Clock(); hour != last || minute == 0 {
			c.labels = append(c.labels, at)
			c.edges = append(c.edges, store.Quarter.Slot(at))
			last = hour
		}
	}
}

func (c *calendar) addDates(date time.Time, months, days int, start, end time.Time) {
	for at := dayStart(date, start.Location()); at.Before(end) && len(c.labels) <= maxPoints; {
		date = date.AddDate(0, months, days)
		next := dayStart(date, start.Location())
		if next.After(at) { // a zone that crosses the date line skips a day
			c.labels = append(c.labels, at)
			c.edges = append(c.edges, max(store.Quarter.Slot(at), store.Quarter.Slot(start)))
		}
		at = next
	}
}

func (c *calendar) start() store.Slot { return c.edges[0] }
func (c *calendar) end() store.Slot   { return c.edges[len(c.edges)-1] }

// days returns the UTC days that the range touches.
func (c *calendar) days() span { return span{c.start() / perDay, (c.end() + perDay - 1) / perDay} }

// span is the slots of one tier from one up to, but without, another.
type span struct{ from, to store.Slot }

func (sp span) holds(slot store.Slot) bool { return sp.from <= slot && slot < sp.to }
func (sp span) compare(other span) int     { return cmp.Compare(sp.from, other.from) }

func (sp span) of(links []store.LinkID, tier store.Tier) store.RollupScan {
	return store.RollupScan{Links: links, Tier: tier, From: sp.from, To: sp.to}
}

// point returns the point that holds a quarter hour of the range. It is quickest
// when that is the point near, or the next.
func (c *calendar) point(slot store.Slot, near int) int {
	for i := near; i < min(near+2, len(c.labels)); i++ {
		if c.edges[i] <= slot && slot < c.edges[i+1] {
			return i
		}
	}
	i, _ := slices.BinarySearch(c.edges, slot+1)
	return i - 1
}
