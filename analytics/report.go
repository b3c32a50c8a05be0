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

	HoursByWeekday [][24]uint64 `json:"hoursByWeekday" doc:"For each weekday from Monday on, the clicks in each hour; null under a filter over more than 62 days"`
	// Conversions is filled in by whoever knows of them.
	Conversions *Outcomes `json:"conversions,omitempty" doc:"What the clicks led to"`
	Previous    *Period   `json:"previous,omitempty" doc:"With compare=previous, the same number of days before the range"`
}

// Period is the totals and the series of a range of dates.
type Period struct {
	From     string  `json:"from" format:"date"`
	To       string  `json:"to" format:"date"`
	Clicks   uint64  `json:"clicks"`
	Visitors *uint64 `json:"visitors"`
	Bots     uint64  `json:"bots"`
	Series   []Point `json:"series"`
}

// Point is the clicks of the hour, day, week or month that starts at Time.
type Point struct {
	Time   time.Time `json:"time"`
	Clicks uint64    `json:"clicks"`
}

// Row is one line of a breakdown. Rows come most clicked first, with "other" last.
type Row struct {
	Name        string    `json:"name"`
	Clicks      uint64    `json:"clicks"`
	Conversions *Outcomes `json:"conversions,omitempty" doc:"Absent if the whole report has none"`
}

// Report sums the statistics of some links, or of store.Site, with the
// unflushed clicks included.
func (a *Aggregator) Report(ctx context.Context, links []store.LinkID, p Params) (Report, error) {
	report, _, err := a.ReportWithTop(ctx, links, p, 0)
	return report, err
}

// ReportWithTop is Report and TopLinks in one pass.
func (a *Aggregator) ReportWithTop(ctx context.Context, links []store.LinkID, p Params, n int) (Report, []store.LinkClicks, error) {
	q, err := p.resolve(a.now())
	if err != nil {
		return Report{}, nil, err
	}
	var report Report
	var top []store.LinkClicks
	err = a.read(ctx, longRead, func(u unflushed) error {
		s, err := u.scan(ctx, q, links, new(detail))
		if err != nil {
			return err
		}
		report = s.report()
		if q.compared {
			report.Previous, err = u.previous(ctx, q, links)
			if err != nil {
				return err
			}
		}
		if slices.Contains(links, store.Site) {
			top, err = u.topOfSite(ctx, q, n)
			return err
		}
		top = s.top(n)
		return nil
	})
	if err != nil {
		return Report{}, nil, err
	}
	return report, top, nil
}

// previous returns the period before a query's range.
func (u unflushed) previous(ctx context.Context, q *query, links []store.LinkID) (*Period, error) {
	before, err := q.previous()
	if err != nil {
		return nil, err
	}
	s, err := u.scan(ctx, before, links, new(detail))
	if err != nil {
		return nil, err
	}
	return new(s.period()), nil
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
	err = a.read(ctx, shortRead, func(u unflushed) (err error) {
		s, err = u.scan(ctx, &query{calendar: c}, []store.LinkID{id}, nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.timeline.series(&c), nil
}

func (s *scan) period() Period {
	p := Period{From: s.first.Format(time.DateOnly), To: s.last.Format(time.DateOnly), Bots: s.detail.bots}
	p.Series = make([]Point, len(s.labels))
	for i, clicks := range s.timeline.series(&s.calendar) {
		p.Series[i] = Point{s.labels[i], clicks}
		p.Clicks += clicks
	}
	if !s.filtered() {
		p.Visitors = new(min(s.detail.visitors.Estimate(), p.Clicks))
	}
	return p
}

func (s *scan) report() Report {
	p := s.period()
	r := Report{Clicks: p.Clicks, Visitors: p.Visitors, Bots: p.Bots, Series: p.Series}
	s.detail.setBreakdowns(&r)
	if s.knowsHours() {
		r.HoursByWeekday = s.timeline.hoursByWeekday(&s.calendar)
	}
	return r
}
