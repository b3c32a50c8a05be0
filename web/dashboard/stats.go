package dashboard

import (
	"net/url"
	"time"

	"hop/analytics"
	"hop/internal/links"
	"hop/web/dashboard/internal/chart"
)

// stats is the part that the overview and a link's page share.
type stats struct {
	analytics.Report
	// Path is the page's path, without a query.
	Path string
	// Dates is the form for a range of dates. If it has an error, there is no report.
	Dates *form
	// Custom is set if the user chose dates, not one of the Periods.
	Custom  bool
	Periods []choice
	// Filters are those in force. Each one's URL is this page without that filter.
	Filters []choice
	// HiddenFilters repeats the filters in the Dates form, so that choosing dates keeps them.
	HiddenFilters []option
	CSV           string
	Chart         chart.Line
	Samples       []sample
	Breakdowns    []breakdown
	Zone          string
	GeoCredit     string
}

// sample is a point of the series, in words.
type sample struct {
	chart.Point
	Tick, Label string
	Clicks      uint64
}

func rowLabel(d analytics.Dimension, name string) (label, flag string) {
	switch {
	case d.Filter == "country":
		return country(name)
	case d.Filter == "device", name == "direct", name == "unknown", name == "other":
		return capital(name), ""
	}
	return name, ""
}

const barsShown = 7

// breakdown is a list of bars. Those past barsShown are in More, which starts closed.
type breakdown struct {
	Title      string
	Bars, More []bar
}

type bar struct {
	Label, Flag, Note, URL string
	Clicks                 uint64
	// Width is relative to the longest bar, and Share to all clicks.
	Width, Share chart.Percent
}

func newBreakdown(title string, bars []bar, total uint64) breakdown {
	var longest uint64
	for _, b := range bars {
		longest = max(longest, b.Clicks)
	}
	for i := range bars {
		bars[i].Width, bars[i].Share = chart.Of(bars[i].Clicks, longest), chart.Of(bars[i].Clicks, total)
	}
	shown := min(len(bars), barsShown)
	return breakdown{title, bars[:shown], bars[shown:]}
}

// stats draws a report, or the form for dates with what is wrong with them.
func (r *request) stats(p analytics.Params, report analytics.Report, err error) stats {
	path, query := r.d.base+r.URL.Path, r.form.Values
	s := stats{
		Report: report, Path: path, Dates: formOf("from", p.From, "to", p.To), Custom: r.period() == "",
		CSV: amended(path+"/stats.csv", query), Zone: p.TZ, GeoCredit: r.d.cfg.GeoCredit,
	}
	if err != nil {
		s.Dates.err = r.explain(err)
	}
	for _, preset := range periods() {
		target := amended(path, query, "period", preset.name, "from", "", "to", "")
		s.Periods = append(s.Periods, choice{preset.label, target, preset.name == r.period()})
	}
	if choice := r.shownParameter(); choice != "" {
		s.HiddenFilters = []option{{Value: choice, Label: shownField}}
	}
	for _, d := range analytics.Dimensions() {
		if value := d.Value(p); value != "" {
			label, _ := rowLabel(d, value)
			s.Filters = append(s.Filters, choice{Label: d.Noun + ": " + label, URL: amended(path, query, d.Filter, "")})
			s.HiddenFilters = append(s.HiddenFilters, option{Value: value, Label: d.Filter})
		}
		if d.Informative(&report) && !d.Summarized(&report, p) {
			s.Breakdowns = append(s.Breakdowns, breakdownOf(d, &report, path, query))
		}
	}
	s.plot(p.Interval, r.now)
	return s
}

func breakdownOf(d analytics.Dimension, report *analytics.Report, path string, query url.Values) breakdown {
	rows := d.Rows(report)
	bars := make([]bar, len(rows))
	for i, row := range rows {
		bars[i] = bar{Clicks: row.Clicks}
		bars[i].Label, bars[i].Flag = rowLabel(d, row.Name)
		if d.Selects(row.Name) {
			bars[i].URL = amended(path, query, d.Filter, row.Name)
		}
	}
	return newBreakdown(d.Title, bars, report.Clicks)
}

// plot makes the chart. It leaves out future points, which would look like a drop to zero.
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
	var values []uint64
	for _, p := range s.Series {
		if len(values) < 2 || p.Clicks > 0 || !p.Time.After(now) {
			values = append(values, p.Clicks)
			s.Samples = append(s.Samples, sample{Tick: p.Time.Format(tick), Label: p.Time.Format(label), Clicks: p.Clicks})
		}
	}
	s.Chart = chart.NewLine(values)
	for i, point := range s.Chart.Points {
		s.Samples[i].Point = point
	}
}

type linkStatsPage struct {
	linkFrame
	Stats stats
	// Undated counts the clicks that are in the link's total but in no period.
	Undated uint64
}

func (d *Dashboard) linkStatsPage(r *request) error {
	l, err := r.link()
	if err != nil {
		return err
	}
	p, report, reportErr := d.linkReport(r, l)
	page := linkStatsPage{linkFrame: r.linkFrame(l, "Analytics"), Stats: r.stats(p, report, reportErr)}
	if reportErr == nil && l.Clicks > report.Clicks {
		page.Undated, err = d.cfg.Reports.UndatedClicks(r.Context(), &l)
		if err != nil {
			return err
		}
	}
	return render(r, "link.html", page)
}

func (d *Dashboard) linkReport(r *request, l links.Link) (analytics.Params, analytics.Report, error) {
	p, err := r.statsParams(func() (time.Time, error) { return d.cfg.Reports.LinkStart(r.Context(), &l) })
	if err != nil {
		return p, analytics.Report{}, err
	}
	report, err := d.cfg.Reports.Link(r.Context(), r.caller, l.Ref(), p)
	return p, report, err
}
