package dashboard

import (
	"strings"
	"time"

	"hop/analytics"
	"hop/internal/links"
	"hop/internal/platform/duration"
	"hop/internal/platform/fault"
	"hop/internal/platform/spreadsheet"
	"hop/internal/visits"
	"hop/web/internal/stream"
)

const visitsPageSize = 50

type visitsPage struct {
	linkFrame
	// Who chooses between all visits, people's and bots'.
	Who    []choice
	Visits []visitView
	// Newest, Older and CSV are URLs. The first two are empty if there is no such page.
	Newest, Older, CSV string
	// Keep is how long visits are kept, in words.
	Keep, Zone, GeoCredit string
}

type visitView struct {
	Time time.Time
	Bot  bool
	// Details holds what is known, with each dimension's name as the label.
	Details []option
}

func viewVisit(v visits.Visit, zone *time.Location) visitView {
	view := visitView{Time: v.Time.In(zone), Bot: v.Bot}
	for _, d := range analytics.Dimensions() {
		row := analytics.Known(d.Of(&v.Details))
		// A referrer that belongs to no site is also the site.
		if row != "" && (d.Filter != "site" || row != v.Referrer) {
			label, _ := rowLabel(d, row)
			view.Details = append(view.Details, option{Label: d.Noun, Value: label})
		}
	}
	return view
}

func lengthInWords(d time.Duration) string {
	if d%duration.Day == 0 {
		return count(uint64(d/duration.Day), "day")
	}
	return duration.Wait(d)
}

// visitFilter returns the link that the path names, and the filter of the query.
func (r *request) visitFilter() (links.Link, visits.Filter, error) {
	if r.d.cfg.Visits == nil {
		return links.Link{}, visits.Filter{}, fault.New(fault.NotFound, "this server keeps no single visits")
	}
	l, err := r.link()
	filter := visits.Filter{Link: new(l.Ref())}
	if who := r.form.Get("who"); who == "people" || who == "bots" {
		filter.Bot = new(who == "bots")
	}
	return l, filter, err
}

func (d *Dashboard) visitsPage(r *request) error {
	l, filter, err := r.visitFilter()
	if err != nil {
		return err
	}
	cursor := r.form.Get("cursor")
	found, err := d.cfg.Visits.List(r.Context(), r.caller, filter, cursor, visitsPageSize)
	if err != nil {
		return err
	}
	path, query := d.base+linkPath(l.ID)+"/visits", r.form.Values
	page := visitsPage{
		linkFrame: r.linkFrame(l, "Visits"), CSV: amended(path+".csv", query, "cursor", ""),
		Keep: lengthInWords(d.cfg.Visits.Keep()), Zone: r.now.Location().String(), GeoCredit: d.cfg.GeoCredit,
	}
	for _, who := range []option{{"", "All"}, {"people", "People"}, {"bots", "Bots"}} {
		page.Who = append(page.Who, choice{who.Label, amended(path, query, "who", who.Value, "cursor", ""), who.Value == query.Get("who")})
	}
	for _, v := range found.Visits {
		page.Visits = append(page.Visits, viewVisit(v, r.now.Location()))
	}
	if cursor != "" {
		page.Newest = amended(path, query, "cursor", "")
	}
	if found.Next != "" {
		page.Older = amended(path, query, "cursor", found.Next)
	}
	return render(r, "visits.html", page)
}

func (d *Dashboard) visitsCSV(r *request) error {
	l, filter, err := r.visitFilter()
	if err != nil {
		return err
	}
	file := stream.New(r.w, spreadsheet.Media)
	filename := "visits-" + strings.ReplaceAll(l.Code, "/", "-") + ".csv"
	return r.finishDownload(file, d.cfg.Visits.WriteCSV(r.Context(), r.caller, filter, file.SaveAs(filename)))
}
