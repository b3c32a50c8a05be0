package dashboard

import (
	"time"

	"hop/analytics"
	"hop/internal/links"
	"hop/web/dashboard/internal/chart"
)

// stats is the part that all pages of statistics share. It needs no signed-in user.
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
	// Comparison, Map and Week are nil if they have nothing to show.
	Comparison *comparison
	Map        *worldMap
	Week       *weekChart
	// Share is the address of the form that shares the report. It is empty if the caller may not.
	Share string
	// Funnel is empty without conversions. ConversionList is the URL of their list, if the reader may see it.
	Funnel         []funnelStep
	ConversionList string
	// Live is set if the period can still get clicks.
	Live      bool
	Zone      string
	GeoCredit string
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
	ID, Title string
	// Tabs lead to other lists in the same place.
	Tabs       []choice
	Bars, More []bar
}

type bar struct {
	Label, Flag, Note, URL string
	// Outcome says what the clicks led to.
	Outcome string
	Clicks  uint64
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
	return breakdown{Title: title, Bars: bars[:shown], More: bars[shown:]}
}

// stats draws a report, or the form for dates with what is wrong with them.
func (r *request) stats(p analytics.Params, report analytics.Report, err error) stats {
	here := r.statsAddress()
	undated := here.without("period", "from", "to")
	s := stats{
		Report: report, Path: here.path, Dates: formOf("from", p.From, "to", p.To), Custom: r.period() == "",
		HiddenFilters: undated.fields(), CSV: here.at(here.path + "/stats.csv").without(groupField).String(),
		Map: newWorldMap(report.Countries, here), Live: p.To >= r.now.Format(time.DateOnly), Zone: p.TZ, GeoCredit: r.d.cfg.GeoCredit,
	}
	if err != nil {
		s.Dates.err = r.explain(err)
	}
	for _, preset := range periods() {
		s.Periods = append(s.Periods, choice{preset.label, undated.with("period", preset.name).String(), preset.name == r.period()})
	}
	for _, d := range analytics.Dimensions() {
		if value := d.Value(p); value != "" {
			label, _ := rowLabel(d, value)
			s.Filters = append(s.Filters, choice{Label: d.Noun + ": " + label, URL: here.without(d.Filter).String()})
		}
		if d.Informative(&report) && !d.Summarized(&report, p) {
			s.Breakdowns = append(s.Breakdowns, breakdownOf(d, &report, here))
		}
	}
	if p.Conversion != "" {
		s.Filters = append(s.Filters, choice{Label: "Goal: " + p.Conversion, URL: here.without(goalField).String()})
	}
	s.Funnel = newFunnel(&report, p.Conversion, here)
	if p.Interval != "hour" { // or else the chart has the hours already
		s.Week = newWeekChart(report.HoursByWeekday)
	}
	s.plot(p.Interval, r.now)
	return s
}

func breakdownOf(d analytics.Dimension, report *analytics.Report, here statsAddress) breakdown {
	rows := d.Rows(report)
	bars := make([]bar, len(rows))
	for i, row := range rows {
		bars[i] = bar{Clicks: row.Clicks, Outcome: outcomeNote(row.Conversions)}
		bars[i].Label, bars[i].Flag = rowLabel(d, row.Name)
		if d.Selects(row.Name) {
			bars[i].URL = here.with(d.Filter, row.Name).String()
		}
	}
	b := newBreakdown(d.Title, bars, report.Clicks)
	b.ID = "by-" + d.Filter
	return b
}

type linkStatsPage struct {
	linkFrame
	Stats stats
	// Undated counts the clicks that are in the link's total but in no period.
	Undated    uint64
	Experiment *experimentCard
}

func (d *Dashboard) linkStatsPage(r *request) error {
	l, err := r.link()
	if err != nil {
		return err
	}
	p, report, reportErr := d.linkReport(r, l)
	page := linkStatsPage{linkFrame: r.linkFrame(l, "Analytics"), Stats: r.stats(p, report, reportErr)}
	page.Stats.Share = r.shareLinkURL(&l)
	if reportErr == nil && l.Clicks > report.Clicks {
		page.Undated, err = d.cfg.Reports.UndatedClicks(r.Context(), &l)
		if err != nil {
			return err
		}
	}
	page.Stats.ConversionList = r.conversionsURL(p, l.ID.String())
	page.Experiment, err = d.experimentCard(r, &l)
	if err != nil {
		return err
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
