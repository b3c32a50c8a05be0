package api

import (
	"net/http"

	"hop/internal/links"
	"hop/internal/links/abuse"
	"hop/internal/platform/fault"
	"hop/store"
)

// Verdict resolves a link's reports.
type Verdict struct {
	Action abuse.Action `json:"action" enum:"quarantine,disable,dismiss" doc:"Disabling also quarantines, so that the owner cannot undo it alone"`
}

func (a *API) reportRoutes() []route {
	const group = "Reports"
	queue := a.config.Abuse
	return []route{{
		method: http.MethodPost, path: "/reports", id: "reportLink", group: group, summary: "Report a link for abuse",
		notes: "Needs no token, changes no link and stores no address. The rate limits on login apply to each address.",
		open:  true, body: jsonOf[abuse.Report](), serve: func(c *call) error {
			report, err := read[abuse.Report](c)
			if err != nil {
				return err
			}
			return c.done(queue.Submit(c.ctx, c.caller, report))
		},
	}, {
		method: http.MethodGet, path: "/reports", id: "listReports", group: group, summary: "List the reported links that await review",
		notes:  "For admins and viewers. Each link is listed once, the newest link first.",
		params: []param{query("limit", "From 1 to 1,000; 50 by default"), query("cursor", "The next of the page before")},
		reply:  jsonOf[abuse.Page](), serve: func(c *call) error {
			limit, err := c.number("limit")
			if err != nil {
				return err
			}
			page, err := queue.List(c.ctx, c.caller, limit, c.query("cursor"))
			return reply(c, page, err)
		},
	}, {
		method: http.MethodGet, path: "/reports/{id}", id: "getReports", group: group, summary: "Read the open reports of a link, by its id",
		reply: jsonOf[abuse.Entry](), serve: func(c *call) error {
			id, err := c.reportedLink()
			if err != nil {
				return err
			}
			entry, err := queue.Get(c.ctx, c.caller, id)
			return reply(c, entry, err)
		},
	}, {
		method: http.MethodPost, path: "/reports/{id}/resolve", id: "resolveReports", group: group, summary: "Quarantine or disable a reported link, or dismiss its reports",
		notes: "For admins. The link leaves the queue, and its reports are erased.",
		body:  jsonOf[Verdict](), reply: jsonOf[links.Link](), serve: func(c *call) error {
			id, err := c.reportedLink()
			if err != nil {
				return err
			}
			verdict, err := read[Verdict](c)
			if err != nil {
				return err
			}
			return c.replyLink(queue.Resolve(c.ctx, c.caller, id, verdict.Action))
		},
	}}
}

func (c *call) reportedLink() (id store.LinkID, _ error) {
	if text := c.r.PathValue("id"); id.UnmarshalText([]byte(text)) != nil {
		return 0, fault.New(fault.NotFound, "%.40q is not a link's id; the list of reports has the ids", text)
	}
	return id, nil
}
