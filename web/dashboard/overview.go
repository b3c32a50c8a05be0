package dashboard

import (
	"fmt"
	"slices"
	"time"

	"hop/analytics"
)

const topLinks = 10

type overviewPage struct {
	frame
	Stats stats
}

func (d *Dashboard) overview(r *request) (analytics.Params, analytics.Report, error) {
	p, err := r.statsParams(func() (time.Time, error) { return d.cfg.Reports.FirstVisit(r.Context(), r.caller, r.shown.within().Selection()) })
	if err != nil {
		return p, analytics.Report{}, err
	}
	report, err := d.cfg.Reports.Overview(r.Context(), r.caller, r.shown.within().Selection(), p)
	return p, report, err
}

func (d *Dashboard) overviewPage(r *request) error {
	p, report, err := d.overview(r)
	page := overviewPage{r.frame("Analytics"), r.stats(p, report, err)}
	if err == nil {
		top, err := d.cfg.Reports.TopLinks(r.Context(), r.caller, r.shown.within().Selection(), p, topLinks)
		if err != nil {
			return fmt.Errorf("finding the top links: %w", err)
		}
		bars := make([]bar, len(top))
		for i, t := range top {
			bars[i] = bar{
				Label: t.Link.Domain + "/" + t.Link.Code, Note: t.Link.Title, Clicks: t.Clicks,
				URL: amended(d.base+linkPath(t.Link.ID), r.form.Values),
			}
		}
		page.Stats.Breakdowns = slices.Insert(page.Stats.Breakdowns, 0, newBreakdown("Top links", bars, report.Clicks))
	}
	return render(r, "overview.html", page)
}
