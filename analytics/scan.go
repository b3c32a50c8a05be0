package analytics

import (
	"context"
	"fmt"

	"hop/store"
)

const perDay = store.QuartersPerDay

// maxQuarterRange is the longest range that a filtered report reads by quarter hours alone.
// Quarter hours hold more detail than a day that has reached its cap.
const maxQuarterRange = 62 * perDay

// scan sums the stored and unflushed visits that a query selects.
type scan struct {
	*query
	from   unflushed
	series []uint64
	// detail is nil when only the series is wanted.
	detail *detail

	near        int // the point last added to
	rows        []store.TraitCount
	sinks       [2]journalSink
	labelGroups map[labelGroupKey]*labelGroup
}

func newScan(q *query, from unflushed, d *detail) *scan {
	return &scan{query: q, from: from, series: make([]uint64, len(q.labels)), detail: d}
}

func (s *scan) filtered() bool { return s.filter.isSet() }

func (s *scan) addToSeries(slot store.Slot, clicks uint64) {
	if s.start() <= slot && slot < s.end() {
		s.near = s.point(slot, s.near)
		s.series[s.near] += clicks
	}
}

// addLink adds the visits of one link, or of the site.
func (s *scan) addLink(ctx context.Context, id store.LinkID) error {
	if s.from.outdated() {
		return errOutdated
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.from.replayInto(id, s)
	if s.filtered() && (s.interval == hourly || s.end()-s.start() <= maxQuarterRange) {
		return s.addQuarters(ctx, id, span{s.start(), s.end()})
	}
	// The store may not be read from inside its own callback, so the days that need
	// a second read are collected here, and read afterwards.
	var partial []span
	var split []dayClicks
	err := s.each(ctx, s.days(id), func(day store.Slot, v *store.RollupView) error {
		first := day * perDay
		bySeries := func(quarter int, clicks uint64) { s.addToSeries(first+store.Slot(quarter), clicks) }
		if s.detail == nil && !s.filtered() {
			return v.Quarters(bySeries)
		}
		if first < s.start() || first+perDay > s.end() {
			partial = append(partial, span{max(first, s.start()), min(first+perDay, s.end())})
			return nil
		}
		clicks, err := s.sum(v, s.detail)
		switch {
		case err != nil || clicks == 0:
			return err
		case s.filtered():
			split = append(split, dayClicks{first, clicks})
			return nil
		}
		return v.Quarters(bySeries)
	})
	for i := 0; err == nil && i < len(partial); i++ {
		err = s.addQuarters(ctx, id, partial[i])
	}
	for i := 0; err == nil && i < len(split); i++ {
		err = s.splitDay(ctx, id, split[i])
	}
	return err
}

// days selects the UTC days that the range touches.
func (s *scan) days(id store.LinkID) store.RollupRange {
	return store.RollupRange{Link: id, Tier: store.Day, From: s.start() / perDay, To: (s.end() + perDay - 1) / perDay}
}

// span is the quarter hours from one up to, but without, another.
type span struct{ from, to store.Slot }

func (sp span) of(id store.LinkID) store.RollupRange {
	return store.RollupRange{Link: id, Tier: store.Quarter, From: sp.from, To: sp.to}
}

// dayClicks is a UTC day, by its first quarter hour, and its clicks under the filter.
type dayClicks struct {
	first  store.Slot
	clicks uint64
}

func (s *scan) each(ctx context.Context, r store.RollupRange, fn func(store.Slot, *store.RollupView) error) error {
	var v store.RollupView
	err := s.from.store.Rollups(ctx, r, func(b store.Bucket) (err error) {
		if v, err = b.Rollup.View(); err != nil {
			return err
		}
		s.from.pacer.Step(len(b.Rollup) / 64)
		return fn(b.Slot, &v)
	})
	if err != nil {
		return fmt.Errorf("reading the statistics of link %s: %w", r.Link, err)
	}
	return nil
}

func (s *scan) addQuarters(ctx context.Context, id store.LinkID, sp span) error {
	return s.each(ctx, sp.of(id), func(slot store.Slot, v *store.RollupView) error {
		clicks, err := s.sum(v, s.detail)
		s.addToSeries(slot, clicks)
		return err
	})
}

// splitDay shares a day's filtered clicks among the points that it touches. It
// reads the quarter hours outside the point with the largest part of the day,
// which gets the rest, so the series adds up even if the day lost detail.
func (s *scan) splitDay(ctx context.Context, id store.LinkID, day dayClicks) error {
	var largest span
	end := day.first + perDay
	for i := s.point(day.first, s.near); s.edges[i] < end; i++ {
		if part := (span{max(s.edges[i], day.first), min(s.edges[i+1], end)}); part.to-part.from > largest.to-largest.from {
			largest = part
		}
	}
	for _, sp := range []span{{day.first, largest.from}, {largest.to, end}} {
		if sp.from == sp.to {
			continue
		}
		err := s.each(ctx, sp.of(id), func(slot store.Slot, v *store.RollupView) error {
			clicks, err := s.sum(v, nil)
			clicks = min(clicks, day.clicks)
			s.addToSeries(slot, clicks)
			day.clicks -= clicks
			return err
		})
		if err != nil {
			return err
		}
	}
	s.addToSeries(largest.from, day.clicks)
	return nil
}

// sum returns a rollup's clicks under the filter, and adds them to d unless it is nil.
func (s *scan) sum(v *store.RollupView, d *detail) (total uint64, err error) {
	if d != nil && !s.filtered() {
		d.visitors.Merge(v)
	}
	err = v.Groups(&s.rows, func(labels store.Labels, rows []store.TraitCount) {
		total += s.sumLabeled(labels, rows, d)
	})
	return total, err
}

// journalSink adds a journal's visits to a scan.
type journalSink struct {
	*scan
	sources []store.Labels
	// groups caches, by the number of a source, the labelGroup of its latest visit.
	groups []*labelGroup
}

// sink returns the sink for one part of the unflushed clicks, whose sources may
// have grown since it was last asked for.
func (s *scan) sink(part int, sources []store.Labels) sink {
	j := &s.sinks[part]
	j.scan, j.sources = s, sources
	if s.detail != nil || len(s.filter.rows) > 0 {
		j.groups = append(j.groups, make([]*labelGroup, len(sources)-len(j.groups))...)
	}
	return j
}

func (j *journalSink) count(slot store.Slot, c combination, n uint64) {
	if slot < j.start() || slot >= j.end() {
		return
	}
	rows := []store.TraitCount{{Traits: c.traits(), Count: n}}
	if j.groups == nil {
		j.addToSeries(slot, j.sumRows(rows, nil))
		return
	}
	labels, g := j.sources[c.source()], j.groups[c.source()]
	if g == nil || c.traits()&g.mask != g.traits {
		g = j.labelGroup(labels, namingTraits(labels), c.traits())
		j.groups[c.source()] = g
	}
	j.addToSeries(slot, j.sumGroup(g, labels, rows, j.detail))
}

func (j *journalSink) visitor(slot store.Slot, mark store.Mark) {
	if j.detail != nil && j.start() <= slot && slot < j.end() {
		j.detail.visitors.Add(mark)
	}
}
