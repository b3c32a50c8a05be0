package dashboard

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"hop/analytics"
	"hop/internal/platform/spreadsheet"
	"hop/internal/reports"
)

func (d *Dashboard) linkStatsCSV(r *request) error {
	l, err := r.link()
	if err != nil {
		return err
	}
	_, report, err := d.linkReport(r, l)
	if err != nil {
		return err
	}
	r.sendCSV("clicks-"+strings.ReplaceAll(l.Code, "/", "-")+".csv", report)
	return nil
}

// csvLinks is how many top links a CSV names.
const csvLinks = 100

func (d *Dashboard) overviewCSV(r *request) error {
	sel, err := d.overviewSelection(r)
	if err != nil {
		return err
	}
	p, err := d.overviewParams(r, sel)
	if err != nil {
		return err
	}
	p.Compare = ""
	report, top, err := d.cfg.Reports.OverviewWithTop(r.Context(), r.caller, sel, p, csvLinks)
	if err != nil {
		return err
	}
	r.sendCSV("clicks.csv", report, top...)
	return nil
}

// sendCSV writes a report as one table. The rows of each breakdown add up to the clicks.
// The totals come last, so that the columns and the earlier rows suit any reader of this file.
func (r *request) sendCSV(name string, report analytics.Report, top ...reports.TopLink) {
	rows := [][]string{{"breakdown", "name", "clicks"}}
	add := func(breakdown, name string, n uint64) {
		rows = append(rows, []string{breakdown, spreadsheet.EscapeCell(name), strconv.FormatUint(n, 10)})
	}
	for _, p := range report.Series {
		add("time", p.Time.Format(time.RFC3339), p.Clicks)
	}
	for _, d := range analytics.Dimensions() {
		for _, row := range d.Rows(&report) {
			add(d.Filter, row.Name, row.Clicks)
		}
	}
	rest := report.Clicks
	for _, t := range top {
		add("link", t.Link.ShortURL, t.Clicks)
		rest -= min(rest, t.Clicks)
	}
	if len(top) > 0 && rest > 0 {
		add("link", "other", rest)
	}
	add("total", "clicks", report.Clicks)
	if report.Visitors != nil {
		add("total", "visitors", *report.Visitors)
	}
	add("total", "bots", report.Bots)
	r.attachment(name, "text/csv; charset=utf-8")
	// Excel needs the mark to read UTF-8. Writing fails only once the client has gone.
	_, _ = io.WriteString(r.w, "\ufeff")
	_ = csv.NewWriter(r.w).WriteAll(rows)
}
