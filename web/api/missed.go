package api

import (
	"net/http"

	"hop/internal/links/missed"
)

// Missed lists the unknown codes that are visited most.
type Missed struct {
	Missed []missed.Code `json:"missed"`
}

func (a *API) missedRoutes() []route {
	const group = "Statistics"
	return []route{{
		method: http.MethodGet, path: "/missed", id: "listMissed", group: group, summary: "List the unknown codes that are visited most",
		notes:  "A member of a workspace sees those of its domains.",
		params: []param{query("workspace", "Only this workspace's domains; empty for those that belong to none")},
		reply:  jsonOf[Missed](), serve: func(c *call) error {
			codes, err := a.config.Missed.List(c.ctx, c.caller, c.within())
			return reply(c, Missed{codes}, err)
		},
	}, {
		method: http.MethodDelete, path: "/missed/{code}", id: "dismissMissed", group: group, summary: "Take a code off that list",
		params: []param{domainParam}, serve: func(c *call) error { return c.done(a.config.Missed.Dismiss(c.ctx, c.caller, c.ref())) },
	}}
}
