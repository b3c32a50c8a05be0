package dashboard

import (
	"fmt"
	"net/url"
	"strings"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/spreadsheet"
	"hop/internal/reports/conversions"
	"hop/store"
	"hop/web/dashboard/internal/chart"
	"hop/web/internal/stream"
)

const (
	conversionsPath = "/-/conversions"
	// goalField names the parameter that picks one goal.
	goalField = "conversion"
	// linkField names the parameter that narrows the list of conversions to the link with that id.
	linkField = "link"
)

func (d *Dashboard) trackingScript(r *request) error {
	r.w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin")
	return d.serveAsset(r, "hop.js")
}

// funnelStep is a bar of the funnel: all clicks, or those that reached a goal.
type funnelStep struct {
	analytics.Goal
	URL     string
	Width   chart.Percent
	Current bool
}

// newFunnel returns nil for a report without conversions.
func newFunnel(report *analytics.Report, picked string, here statsAddress) []funnelStep {
	if report.Conversions == nil || len(report.Conversions.Goals) == 0 {
		return nil
	}
	var steps []funnelStep
	for _, goal := range report.Conversions.Goals {
		steps = append(steps, funnelStep{
			Goal: goal, Width: chart.Percent(100 * goal.Rate), URL: here.with(goalField, goal.Name).String(), Current: goal.Name == picked,
		})
	}
	return steps
}

// outcomeNote words a row's outcomes, as in "3 conversions · 4.2% · 49.00 EUR". It is empty if there are none.
func outcomeNote(o *analytics.Outcomes) string {
	if o == nil || o.Count == 0 && len(o.Revenue) == 0 {
		return ""
	}
	parts := []string{count(o.Count, "conversion"), conversions.FormatRate(o.Rate)}
	if len(o.Revenue) > 0 {
		parts = append(parts, conversions.FormatRevenue(o.Revenue...))
	}
	return strings.Join(parts, " · ")
}

// conversionsURL returns the URL of the list of the conversions in a report. The link is empty for a selection.
func (r *request) conversionsURL(p analytics.Params, link string) string {
	query := r.statsAddress().without("period", groupField).query
	return r.d.base + amended(conversionsPath, query, "from", p.From, "to", p.To, linkField, link)
}

type conversionsPage struct {
	frame
	Rows []conversionRow
	// Filters are those in force. Each one's URL is this page without that filter.
	Filters    []choice
	CSV, Older string
}

type conversionRow struct {
	conversions.Conversion
	Page      string
	Removable bool
}

// conversionFilter reads the query of the list. It also returns the link, if the query names one.
func (d *Dashboard) conversionFilter(r *request) (f conversions.Filter, l *links.Link, err error) {
	f.Params = analytics.Params{From: r.form.Get("from"), To: r.form.Get("to"), TZ: r.now.Location().String(), Conversion: r.form.Get(goalField)}
	f.Params.SetFilters(r.form.Get)
	if r.form.Get(linkField) == "" {
		f.Selection, err = d.overviewSelection(r)
		return f, nil, err
	}
	link, err := r.linkByID(r.form.Get(linkField))
	f.Link = new(link.Ref())
	return f, &link, err
}

func (d *Dashboard) conversionsPage(r *request) error {
	filter, link, err := d.conversionFilter(r)
	if err != nil {
		return err
	}
	found, err := d.cfg.Conversions.List(r.Context(), r.caller, filter, r.form.Get("cursor"), 2*pageSize)
	if err != nil {
		return fmt.Errorf("listing conversions: %w", err)
	}
	r.menuPath = "/-/analytics"
	here := func(path string, pairs ...string) string {
		return d.base + amended(path, r.form.Values, append([]string{"cursor", ""}, pairs...)...)
	}
	page := conversionsPage{frame: r.frame("Conversions"), CSV: here(conversionsPath + ".csv")}
	for _, f := range conversionFilters(r.form.Values, link) {
		page.Filters = append(page.Filters, choice{Label: f.Label, URL: here(conversionsPath, f.Value, "")})
	}
	if found.Next != "" {
		page.Older = here(conversionsPath, "cursor", found.Next)
	}
	removable := map[store.LinkID]bool{}
	for _, c := range found.Conversions {
		if _, known := removable[c.LinkID]; !known {
			l, err := d.cfg.Links.GetByID(r.Context(), r.caller, c.LinkID)
			removable[c.LinkID] = err == nil && r.caller.CanOn(access.ChangeLinks, l.Target())
		}
		page.Rows = append(page.Rows, conversionRow{Conversion: c, Page: d.base + linkPath(c.LinkID), Removable: removable[c.LinkID]})
	}
	return render(r, "conversions.html", page)
}

// conversionFilters returns the label of each filter in a query, with its parameter as the value.
func conversionFilters(query url.Values, link *links.Link) (filters []option) {
	add := func(name, label string) {
		if value := query.Get(name); value != "" {
			filters = append(filters, option{Value: name, Label: label + ": " + value})
		}
	}
	if link != nil {
		filters = append(filters, option{Value: linkField, Label: "Link: " + readable(link.ShortURL)})
	}
	for _, c := range links.Conditions() {
		add(c.Name, c.Label)
	}
	add(goalField, "Goal")
	add("from", "Clicked from")
	add("to", "Clicked until")
	for _, d := range analytics.Dimensions() {
		add(d.Filter, d.Noun)
	}
	return filters
}

func (d *Dashboard) conversionsCSV(r *request) error {
	filter, _, err := d.conversionFilter(r)
	if err != nil {
		return err
	}
	file := stream.New(r.w, spreadsheet.Media)
	return r.finishDownload(file, d.cfg.Conversions.WriteCSV(r.Context(), r.caller, filter, file.SaveAs("conversions.csv")))
}

func (d *Dashboard) removeConversion(r *request) error {
	if err := d.cfg.Conversions.Delete(r.Context(), r.caller, conversions.ID(r.form.Get("id"))); err != nil {
		return fmt.Errorf("removing a conversion: %w", err)
	}
	return r.done(ownPage(r.form.Get("back")), "The conversion is removed.")
}

// experimentCard is the state of a link's A/B test.
type experimentCard struct {
	Variants []variantRow
	// Winner is empty while it is too early, and Goal if every goal counts.
	Winner, Goal string
}

// variantRow places a variant's interval on an axis that ends at the highest of them.
type variantRow struct {
	conversions.Variant
	Low, High, Point chart.Percent
}

// experimentCard returns nil for a link that has no test.
func (d *Dashboard) experimentCard(r *request, l *links.Link) (*experimentCard, error) {
	if !l.TrackConversions || len(l.Variants) < 2 {
		return nil, nil //nolint:nilnil // most links have none
	}
	card := &experimentCard{Goal: r.form.Get(goalField)}
	test, err := d.cfg.Conversions.Experiment(r.Context(), r.caller, l.Ref(), card.Goal)
	if err != nil {
		return nil, fmt.Errorf("reading the A/B test of %q: %w", l.Code, err)
	}
	if test.Winner != nil {
		card.Winner = *test.Winner
	}
	var end float64
	for _, v := range test.Variants {
		if v.Visitors > 0 {
			end = max(end, v.Interval[1])
		}
	}
	for _, v := range test.Variants {
		row := variantRow{Variant: v}
		if v.Visitors > 0 {
			row.Low, row.High, row.Point = chart.Percent(100*v.Interval[0]/end), chart.Percent(100*v.Interval[1]/end), chart.Percent(100*v.Rate/end)
		}
		card.Variants = append(card.Variants, row)
	}
	return card, nil
}

func (d *Dashboard) endExperiment(r *request) error {
	l, err := r.link()
	if err != nil {
		return err
	}
	l, err = d.cfg.Conversions.EndExperiment(r.Context(), r.caller, l.Ref(), r.form.Get("variant"), "")
	if err != nil {
		return fmt.Errorf("ending an A/B test: %w", err)
	}
	return r.done(linkPath(l.ID), "The test has ended, and the link leads to "+bare(l.URL)+". You can undo this from its history.")
}
