package api

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"hop/analytics"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/reports"
	"hop/redirect"
)

const (
	maxTopLinks = 100
	maxGroups   = 1000
)

// Groups is a league table.
type Groups struct {
	Groups []reports.Group `json:"groups"`
}

// TopLinks lists the most clicked links of a range.
type TopLinks struct {
	Links []reports.TopLink `json:"links"`
}

var statsParams = slices.Concat([]param{
	query("from", "The first date, such as 2026-12-01; by default 29 days before to"),
	query("to", "The last date; today by default"),
	query("tz", "A zone such as Europe/Berlin; UTC by default"),
	query("interval", "hour, day (the default), week or month"),
	conversionParam,
}, filterParams())

// filterParams returns a parameter for each dimension.
func filterParams() (params []param) {
	for _, d := range analytics.Dimensions() {
		params = append(params, query(d.Filter, "Count only this row of the breakdown “"+d.Title+"”"))
	}
	return params
}

func (c *call) datesAndFilters() analytics.Params {
	p := analytics.Params{From: c.query("from"), To: c.query("to"), TZ: c.query("tz")}
	p.SetFilters(c.query)
	return p
}

func (c *call) statsParams() analytics.Params {
	p := c.datesAndFilters()
	p.Interval, p.Conversion = c.query("interval"), c.query("conversion")
	return p
}

var compareParam = query("compare", "previous adds the totals and series of the same number of days before the range")

// comparedParams is statsParams for a route that also has compareParam.
func (c *call) comparedParams() analytics.Params {
	p := c.statsParams()
	p.Compare = c.query("compare")
	return p
}

// statsSelection reads the selection of a report. It refuses the parameters that seem to
// name one link, so that the total of all links is not mistaken for that link's.
func (c *call) statsSelection() (links.Selection, error) {
	for _, name := range []string{"code", "link"} {
		if c.params.all.Get(name) != "" {
			c.w.Header().Del(IgnoredHeader)
			return links.Selection{}, fault.New(fault.Invalid,
				"this report cannot be narrowed by %s; for one link, use /links/CODE/stats", name).In(name)
		}
	}
	return c.selection(links.ParseSearch)
}

func (a *API) statsRoutes() []route {
	const group = "Statistics"
	report := jsonOf[analytics.Report]()
	return []route{{
		method: http.MethodGet, path: "/links/{code}/stats", id: "getLinkStats", group: group, summary: "Report one link's clicks",
		params: slices.Concat([]param{domainParam, compareParam}, statsParams), reply: report, serve: func(c *call) error {
			stats, err := a.config.Reports.Link(c.ctx, c.caller, c.ref(), c.comparedParams())
			return reply(c, stats, err)
		},
	}, {
		method: http.MethodGet, path: "/stats", id: "getStats", group: group, summary: "Report the clicks of all links, or of a selection",
		notes: "It covers all the clicks of the links that match now, among those that you may see. " +
			"Deleted links count too, unless there is a condition besides workspace.",
		params: slices.Concat(statsParams, selectionParams(compareParam)), reply: report, serve: a.getStats,
	}, {
		method: http.MethodGet, path: "/stats/links", id: "getTopLinks", group: group, summary: "List the most clicked links",
		params: slices.Concat(statsParams, selectionParams(query("limit", "From 1 to 100; 10 by default"))),
		reply:  jsonOf[TopLinks](), serve: a.getTopLinks,
	}, {
		method: http.MethodGet, path: "/stats/groups", id: "getGroups", group: group,
		summary: "List the most clicked tags, campaigns, domains, owners or workspaces",
		notes:   "A link counts under each of its tags. Links without a tag or a campaign are in no group of those.",
		params: slices.Concat(
			[]param{query("by", "tag, campaign, domain, owner or workspace")},
			statsParams, selectionParams(query("limit", "From 1 to 1,000; 100 by default")),
		),
		reply: jsonOf[Groups](), serve: a.getGroups,
	}, {
		method: http.MethodGet, path: "/links/{code}/landing", id: "getLanding", group: "Links", summary: "Tell where a visitor would land",
		notes: "Nothing is counted or spent.",
		params: []param{
			domainParam, query("country", "Such as DE"), query("device", "desktop, mobile or tablet"), query("system", "Such as iOS"),
			query("language", "Such as de-AT"), query("referrer", "A host or a URL"),
			query("path", "What follows the code"), query("query", "What follows the question mark"), query("at", "A time in RFC 3339; now by default"),
		},
		reply: jsonOf[redirect.Landing](), serve: a.getLanding,
	}}
}

func (a *API) getStats(c *call) error {
	sel, err := c.statsSelection()
	if err != nil {
		return err
	}
	stats, err := a.config.Reports.Overview(c.ctx, c.caller, sel, c.comparedParams())
	return reply(c, stats, err)
}

func (a *API) getTopLinks(c *call) error {
	sel, err := c.statsSelection()
	if err != nil {
		return err
	}
	limit, err := c.number("limit")
	if err != nil {
		return err
	}
	top, err := a.config.Reports.TopLinks(c.ctx, c.caller, sel, c.statsParams(), min(cmp.Or(limit, 10), maxTopLinks))
	return reply(c, TopLinks{top}, err)
}

func (a *API) getGroups(c *call) error {
	sel, err := c.statsSelection()
	if err != nil {
		return err
	}
	limit, err := c.number("limit")
	if err != nil {
		return err
	}
	by := reports.Grouping(c.query("by"))
	groups, err := a.config.Reports.Groups(c.ctx, c.caller, sel, c.statsParams(), by, min(cmp.Or(limit, 100), maxGroups))
	return reply(c, Groups{groups}, err)
}

func (a *API) getLanding(c *call) error {
	q := c.params
	who := redirect.Visitor{
		Country: analytics.Country(q.Get("country")), Device: analytics.Device(q.Get("device")), System: analytics.System(q.Get("system")),
		Language: q.Get("language"), Referrer: q.Get("referrer"), Path: q.Get("path"), Query: q.Get("query"),
	}
	if at := q.Get("at"); at != "" {
		var err error
		who.At, err = time.Parse(time.RFC3339, at)
		if err != nil {
			return fault.New(fault.Invalid, "at must be a time in RFC 3339, such as 2027-01-31T00:00:00Z").In("at")
		}
	}
	landing, err := a.config.Redirects.Explain(c.ctx, c.caller, c.ref(), who)
	return reply(c, landing, err)
}
