package api

import (
	"net/http"
	"slices"

	"hop/internal/platform/spreadsheet"
	"hop/internal/visits"
)

func (a *API) visitRoutes() []route {
	const group, notes = "Statistics", "It needs a server that runs with --keep-visits."
	filter := slices.Concat(selectionParams(
		query("link", "Only the visits of the link with this code. Of the other conditions on links, it goes only with domain"),
		query("from", "The first date, such as 2026-12-01"), query("to", "The last date"),
		query("tz", "The zone of the dates, such as Europe/Berlin; UTC by default"),
		query("bot", "true for only bots, and false for only people"),
		query("order", "newest (the default) or oldest, by when they were stored"),
	), filterParams())
	paging := []param{query("limit", "From 1 to 1,000; 100 by default"), query("cursor", "The next of the page before")}
	return []route{{
		method: http.MethodGet, path: "/visits", id: "listVisits", group: group, summary: "List single visits",
		notes:  notes + " With order=oldest there is always a next, and polling it yields each visit once.",
		params: slices.Concat(filter, paging), reply: jsonOf[visits.Page](), serve: a.listVisits,
	}, {
		method: http.MethodGet, path: "/visits.csv", id: "downloadVisits", group: group, summary: "Download all matching visits as CSV",
		notes: notes, params: filter, reply: content{media: spreadsheet.Media}, serve: a.downloadVisits,
	}}
}

func (c *call) visitFilter() (f visits.Filter, err error) {
	f.Order = visits.Order(c.query("order"))
	f.Params = c.datesAndFilters()
	if c.params.Has("bot") {
		bot, err := c.flag("bot")
		if err != nil {
			return f, err
		}
		f.Bot = &bot
	}
	f.Link, f.Selection, err = c.linkOrSelection()
	return f, err
}

func (a *API) listVisits(c *call) error {
	filter, err := c.visitFilter()
	if err != nil {
		return err
	}
	limit, err := c.number("limit")
	if err != nil {
		return err
	}
	page, err := a.config.Visits.List(c.ctx, c.caller, filter, c.query("cursor"), limit)
	return reply(c, page, err)
}

func (a *API) downloadVisits(c *call) error {
	filter, err := c.visitFilter()
	if err != nil {
		return err
	}
	filename := stampedName("hop-visits-", "csv")
	return a.config.Visits.WriteCSV(c.ctx, c.caller, filter, c.stream(spreadsheet.Media).SaveAs(filename))
}
