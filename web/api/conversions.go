package api

import (
	"net/http"
	"slices"

	"hop/internal/links"
	"hop/internal/platform/spreadsheet"
	"hop/internal/reports/conversions"
)

// ExperimentEnd says which variant everyone is sent to.
type ExperimentEnd struct {
	Variant string `json:"variant,omitempty" doc:"By default the winner"`
}

var conversionParam = query("conversion", "Count only the conversions of this name")

func (a *API) conversionRoutes(service *conversions.Service) []route {
	const group = "Conversions"
	filter := slices.Concat(selectionParams(
		query("link", "Only those of the link with this code. Of the other conditions on links, it goes only with domain"),
		query("from", "The first date of their clicks, such as 2026-12-01"), query("to", "The last date of their clicks"),
		query("tz", "The zone of the dates, such as Europe/Berlin; UTC by default"), conversionParam,
	), filterParams())
	paging := []param{query("limit", "From 1 to 1,000; 100 by default"), query("cursor", "The next of the page before")}
	return []route{{
		method: http.MethodPost, path: "/conversions", id: "reportConversion", group: group, summary: "Report a sign-up, a sale or a refund",
		notes: "A repeat is not counted again: it gets the status 200, and the first conversion.",
		body:  jsonOf[conversions.Draft](), reply: jsonOf[conversions.Conversion](), status: http.StatusCreated, serve: a.reportConversion,
	}, {
		method: http.MethodGet, path: "/conversions", id: "listConversions", group: group, summary: "List conversions, the newest first",
		params: slices.Concat(filter, paging), reply: jsonOf[conversions.Page](), serve: a.listConversions,
	}, {
		method: http.MethodGet, path: "/conversions.csv", id: "downloadConversions", group: group, summary: "Download all matching conversions as CSV",
		params: filter, reply: content{media: spreadsheet.Media}, serve: a.downloadConversions,
	}, {
		method: http.MethodDelete, path: "/conversions/{id}", id: "deleteConversion", group: group, summary: "Delete a conversion",
		serve: func(c *call) error {
			return c.done(service.Delete(c.ctx, c.caller, conversions.ID(c.r.PathValue("id"))))
		},
	}, {
		method: http.MethodPost, path: "/goals", id: "reportGoal", group: group, summary: "Report a goal from a visitor's browser",
		notes: "/-/hop.js calls it. It needs no token, but the Origin header must be that of one of the link's destinations.",
		open:  true, body: jsonOf[conversions.Goal](), serve: a.reportGoal,
	}, {
		method: http.MethodGet, path: "/links/{code}/experiment", id: "getExperiment", group: group, summary: "Read the state of a link's A/B test",
		params: []param{domainParam, conversionParam}, reply: jsonOf[conversions.Experiment](), serve: func(c *call) error {
			test, err := service.Experiment(c.ctx, c.caller, c.ref(), c.query("conversion"))
			return reply(c, test, err)
		},
	}, {
		method: http.MethodPost, path: "/links/{code}/experiment/end", id: "endExperiment", group: group, summary: "Send everyone to the winner",
		notes:  "The variant's URL becomes the link's destination, and all variants are removed. Rules stay.",
		params: []param{domainParam, conversionParam}, body: optionalJSONOf[ExperimentEnd](), reply: jsonOf[links.Link](), serve: func(c *call) error {
			end, err := readOptional[ExperimentEnd](c)
			if err != nil {
				return err
			}
			return c.replyLink(service.EndExperiment(c.ctx, c.caller, c.ref(), end.Variant, c.query("conversion")))
		},
	}}
}

func (a *API) reportConversion(c *call) error {
	draft, err := read[conversions.Draft](c)
	if err != nil {
		return err
	}
	stored, isNew, err := a.config.Conversions.Report(c.ctx, c.caller, draft)
	if !isNew {
		c.status = http.StatusOK
	}
	return reply(c, stored, err)
}

func (a *API) reportGoal(c *call) error {
	// The request carries no credentials, so any page may read why it was refused.
	c.w.Header().Set("Access-Control-Allow-Origin", "*")
	goal, err := read[conversions.Goal](c)
	if err != nil {
		return err
	}
	return c.done(a.config.Conversions.ReportGoal(c.ctx, c.caller, c.r.Header.Get("Origin"), goal))
}

func (c *call) conversionFilter() (f conversions.Filter, err error) {
	f.Params = c.datesAndFilters()
	f.Params.Conversion = c.query("conversion")
	f.Link, f.Selection, err = c.linkOrSelection()
	return f, err
}

func (a *API) listConversions(c *call) error {
	filter, err := c.conversionFilter()
	if err != nil {
		return err
	}
	limit, err := c.number("limit")
	if err != nil {
		return err
	}
	page, err := a.config.Conversions.List(c.ctx, c.caller, filter, c.query("cursor"), limit)
	return reply(c, page, err)
}

func (a *API) downloadConversions(c *call) error {
	filter, err := c.conversionFilter()
	if err != nil {
		return err
	}
	filename := stampedName("hop-conversions-", "csv")
	return a.config.Conversions.WriteCSV(c.ctx, c.caller, filter, c.stream(spreadsheet.Media).SaveAs(filename))
}
