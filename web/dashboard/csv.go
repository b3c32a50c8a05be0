package dashboard

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"hop/analytics"
	"hop/internal/platform/spreadsheet"
	"hop/internal/reports"
	"hop/internal/reports/conversions"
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
	converted := report.Conversions != nil && len(report.Conversions.Goals) > 0
	if converted {
		rows[0] = append(rows[0], "conversions", "convertedClicks", "rate")
		for _, m := range currenciesOf(report.Conversions) {
			rows[0] = append(rows[0], "revenue"+m)
		}
	}
	addWith := func(breakdown, name string, n uint64, o *analytics.Outcomes) {
		row := []string{breakdown, spreadsheet.EscapeCell(name), strconv.FormatUint(n, 10)}
		if converted {
			row = append(row, outcomeCells(o, currenciesOf(report.Conversions))...)
		}
		rows = append(rows, row)
	}
	add := func(breakdown, name string, n uint64) { addWith(breakdown, name, n, nil) }
	for _, p := range report.Series {
		add("time", p.Time.Format(time.RFC3339), p.Clicks)
	}
	for _, d := range analytics.Dimensions() {
		for _, row := range d.Rows(&report) {
			addWith(d.Filter, row.Name, row.Clicks, row.Conversions)
		}
	}
	rest := report.Clicks
	for _, t := range top {
		addWith("link", t.Link.ShortURL, t.Clicks, t.Conversions)
		rest -= min(rest, t.Clicks)
	}
	if len(top) > 0 && rest > 0 {
		add("link", "other", rest)
	}
	addWith("total", "clicks", report.Clicks, report.Conversions)
	if report.Visitors != nil {
		add("total", "visitors", *report.Visitors)
	}
	add("total", "bots", report.Bots)
	r.attachment(name, spreadsheet.Media)
	// Excel needs the mark to read UTF-8. Writing fails only once the client has gone.
	_, _ = io.WriteString(r.w, "\ufeff")
	_ = csv.NewWriter(r.w).WriteAll(rows)
}

func currenciesOf(o *analytics.Outcomes) (codes []string) {
	for _, m := range o.Revenue {
		codes = append(codes, m.Currency)
	}
	return codes
}

// outcomeCells returns the counts, the rate and the revenue in each currency, or as many empty cells if o is nil.
func outcomeCells(o *analytics.Outcomes, currencies []string) []string {
	if o == nil {
		return make([]string, 3+len(currencies))
	}
	cells := []string{strconv.FormatUint(o.Count, 10), strconv.FormatUint(o.Clicks, 10), strconv.FormatFloat(o.Rate, 'f', 4, 64)}
	for _, code := range currencies {
		sum := analytics.Money{Currency: code}
		if at := slices.Index(currenciesOf(o), code); at >= 0 {
			sum = o.Revenue[at]
		}
		cells = append(cells, conversions.Decimal(sum))
	}
	return cells
}
