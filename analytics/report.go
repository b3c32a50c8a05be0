package analytics

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hop/internal/platform/fault"
	"hop/store"
)

// Report is the statistics of some links over a range of time. The series and
// each breakdown add up to Clicks.
type Report struct {
	Clicks uint64 `json:"clicks"`
	// Visitors is an estimate, never above Clicks, and nil under a filter.
	Visitors   *uint64 `json:"visitors"`
	Bots       uint64  `json:"bots"`
	Series     []Point `json:"series"`
	Referrers  []Row   `json:"referrers"`
	Countries  []Row   `json:"countries"`
	Devices    []Row   `json:"devices"`
	Browsers   []Row   `json:"browsers"`
	Systems    []Row   `json:"systems"`
	Variants   []Row   `json:"variants"`
	Sites      []Row   `json:"sites"`
	Regions    []Row   `json:"regions"`
	Cities     []Row   `json:"cities"`
	UTMSources []Row   `json:"utmSources"`
}

// Point is the clicks of the hour, day, week or month that starts at Time.
type Point struct {
	Time   time.Time `json:"time"`
	Clicks uint64    `json:"clicks"`
}

// Row is one line of a breakdown. Rows come most clicked first, with "other" last.
type Row struct {
	Name   string `json:"name"`
	Clicks uint64 `json:"clicks"`
}

// Report sums the statistics of some links, or of store.Site, with the
// unflushed clicks included.
func (a *Aggregator) Report(ctx context.Context, links []store.LinkID, p Params) (Report, error) {
	q, err := p.resolve(a.now())
	if err != nil {
		return Report{}, err
	}
	var s *scan
	err = a.read(ctx, longRead, func(u unflushed) error {
		clicked, err := u.clicked(ctx, links)
		s = newScan(q, u, new(detail))
		for i := 0; err == nil && i < len(clicked); i++ {
			err = s.addLink(ctx, clicked[i].Link)
		}
		return err
	})
	if err != nil {
		return Report{}, err
	}
	return s.report(), nil
}

// clicked returns the all-time clicks of the links that were ever visited, once
// each and most first.
func (u unflushed) clicked(ctx context.Context, links []store.LinkID) ([]store.LinkClicks, error) {
	var clicked []store.LinkClicks
	for ids := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(links))), 1000) {
		tallies, err := u.tallies(ctx, ids)
		if err != nil {
			return nil, err
		}
		for i, t := range tallies {
			if t.Clicks+t.Bots > 0 {
				clicked = append(clicked, store.LinkClicks{Link: ids[i], Clicks: t.Clicks})
			}
		}
	}
	slices.SortFunc(clicked, store.LinkClicks.Compare)
	return clicked, nil
}

// Sparkline returns a link's clicks on each of the last days in a zone, ending
// with today. It reads no breakdowns.
func (a *Aggregator) Sparkline(ctx context.Context, id store.LinkID, days int, zone *time.Location) ([]uint64, error) {
	if days < 1 || days > maxPoints {
		return nil, fault.New(fault.Invalid, "a sparkline has 1 to 10,000 days, not %d", days).In("days")
	}
	zone = cmp.Or(zone, time.UTC)
	today := dateOf(a.now().In(zone))
	c, err := newCalendar(today.AddDate(0, 0, 1-days), today, zone, daily)
	if err != nil {
		return nil, err
	}
	var s *scan
	err = a.read(ctx, shortRead, func(u unflushed) error {
		s = newScan(&query{calendar: c}, u, nil)
		return s.addLink(ctx, id)
	})
	if err != nil {
		return nil, err
	}
	return s.series, nil
}

func (s *scan) clicks() (sum uint64) {
	for _, clicks := range s.series {
		sum += clicks
	}
	return sum
}

func (s *scan) report() Report {
	d := s.detail
	r := Report{
		Clicks: s.clicks(),
		Bots:   d.bots,
		Series: make([]Point, len(s.series)),
	}
	d.setBreakdowns(&r)
	for i, clicks := range s.series {
		r.Series[i] = Point{s.labels[i], clicks}
	}
	if !s.filtered() {
		r.Visitors = new(min(d.visitors.Estimate(), r.Clicks))
	}
	return r
}
