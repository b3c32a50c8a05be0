package api

import (
	"cmp"
	"net/http"
	"slices"

	"hop/internal/accounts/audit"
	"hop/internal/platform/spreadsheet"
	"hop/store"
)

var auditParams = []param{
	query("actor", "Only what this user or service account did"),
	query("action", "An action such as token.created, or its part before the dot"),
	query("workspace", "Only the entries of this workspace"),
	query("from", "The first date in UTC, such as 2027-01-31, or the earliest time in RFC 3339"),
	query("to", "The last date in UTC, or the time before which the entries end"),
}

func (a *API) auditRoutes() []route {
	const group, who = "Audit log", "Admins get every entry, and a manager those of the workspaces that they manage."
	paging := []param{query("limit", "From 1 to 1,000; 100 by default"), query("cursor", "The next of the page before")}
	return []route{{
		method: http.MethodGet, path: "/audit", id: "listAudit", group: group,
		summary: "List who did what, newest first", notes: who,
		params: slices.Concat(auditParams, paging), reply: jsonOf[audit.Page](), serve: a.listAudit,
	}, {
		method: http.MethodGet, path: "/audit.csv", id: "downloadAudit", group: group,
		summary: "Download all matching entries as CSV", notes: who,
		params: auditParams, reply: content{media: spreadsheet.Media}, serve: a.downloadAudit,
	}}
}

func (c *call) auditFilter() (audit.Filter, error) {
	from, fromErr := c.moment("from", 0)
	to, toErr := c.moment("to", 1)
	return audit.Filter{
		Actor: c.query("actor"), Action: c.query("action"), Workspace: store.Workspace(c.query("workspace")), From: from, To: to,
	}, cmp.Or(fromErr, toErr)
}

func (a *API) listAudit(c *call) error {
	filter, err := c.auditFilter()
	if err != nil {
		return err
	}
	filter.Cursor = c.query("cursor")
	if filter.Limit, err = c.number("limit"); err != nil {
		return err
	}
	page, err := a.config.Audit.List(c.ctx, c.caller, filter)
	return reply(c, page, err)
}

func (a *API) downloadAudit(c *call) error {
	filter, err := c.auditFilter()
	if err != nil {
		return err
	}
	filename := stampedName("hop-audit-", "csv")
	return a.config.Audit.WriteCSV(c.ctx, c.caller, filter, c.stream(spreadsheet.Media).SaveAs(filename))
}
