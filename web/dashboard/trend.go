package dashboard

import (
	"time"

	"hop/analytics"
	"hop/internal/reports"
	"hop/web/dashboard/internal/chart"
)

// sample is a point of the series, in words.
type sample struct {
	chart.Point
	Tick, Label string
	Clicks      uint64
	// Before is the clicks at the same point of the previous period, if there is one.
	Before *uint64
}

// comparison is how a report differs from the previous period.
type comparison struct {
	// Dates names that period.
	Dates string
	// Each change is a percentage, or empty.
	Clicks, Visitors, Bots string
}

// plot makes the chart. It leaves out future points, which would look like a drop to zero.
// The previous period is drawn only if it had clicks.
func (s *stats) plot(interval string, now time.Time) {
	tick, label := "2 Jan", "Mon 2 Jan 2006"
	switch interval {
	case "hour":
		tick, label = "15:04", "Mon 2 Jan, 15:04"
	case "week":
		label = "Week of 2 Jan 2006"
	case "month":
		tick, label = "Jan 2006", "January 2006"
	}
	var values, before []uint64
	for _, p := range s.Series {
		if len(values) < 2 || p.Clicks > 0 || !p.Time.After(now) {
			values = append(values, p.Clicks)
			s.Samples = append(s.Samples, sample{Tick: p.Time.Format(tick), Label: p.Time.Format(label), Clicks: p.Clicks})
		}
	}
	if s.Previous != nil && s.Previous.Clicks > 0 {
		for i, p := range s.Previous.Series[:min(len(values), len(s.Previous.Series))] {
			before = append(before, p.Clicks)
			s.Samples[i].Before = &p.Clicks
		}
		s.Comparison = compare(&s.Report, before, len(values) < len(s.Series))
	}
	s.Chart = chart.NewLine(values, before...)
	for i, point := range s.Chart.Points {
		s.Samples[i].Point = point
	}
}

// compare sets a report against its previous period. If points of the report's own period are still
// to come, as the hours of today, only the clicks are compared, with those of the points drawn.
func compare(report *analytics.Report, drawn []uint64, unfinished bool) *comparison {
	previous := report.Previous
	c := &comparison{Dates: dateRange(previous.From, previous.To)}
	if unfinished {
		var soFar uint64
		for _, clicks := range drawn {
			soFar += clicks
		}
		c.Dates += ", up to the same time"
		c.Clicks = reports.Change(report.Clicks, soFar)
		return c
	}
	c.Clicks, c.Bots = reports.Change(report.Clicks, previous.Clicks), reports.Change(report.Bots, previous.Bots)
	if report.Visitors != nil && previous.Visitors != nil {
		c.Visitors = reports.Change(*report.Visitors, *previous.Visitors)
	}
	return c
}

// shortDate rewords a date of a report.
func shortDate(date string) string {
	at, err := time.Parse(time.DateOnly, date)
	if err != nil {
		return date
	}
	return at.Format("2 Jan 2006")
}

func dateRange(from, to string) string {
	if from == to {
		return shortDate(from)
	}
	return shortDate(from) + " – " + shortDate(to)
}
