package dashboard

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"hop/analytics"
	"hop/internal/platform/spreadsheet"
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

func (d *Dashboard) overviewCSV(r *request) error {
	_, report, err := d.overview(r)
	if err != nil {
		return err
	}
	r.sendCSV("clicks.csv", report)
	return nil
}

// sendCSV writes a report as one table. The rows of each breakdown add up to the clicks.
func (r *request) sendCSV(name string, report analytics.Report) {
	rows := [][]string{{"breakdown", "name", "clicks"}}
	for _, p := range report.Series {
		rows = append(rows, []string{"time", p.Time.Format(time.RFC3339), strconv.FormatUint(p.Clicks, 10)})
	}
	for _, d := range analytics.Dimensions() {
		for _, row := range d.Rows(&report) {
			rows = append(rows, []string{d.Filter, spreadsheet.EscapeCell(row.Name), strconv.FormatUint(row.Clicks, 10)})
		}
	}
	r.attachment(name, "text/csv; charset=utf-8")
	// Excel needs the mark to read UTF-8. Writing fails only once the client has gone.
	_, _ = io.WriteString(r.w, "\ufeff")
	_ = csv.NewWriter(r.w).WriteAll(rows)
}
