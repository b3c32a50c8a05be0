package api

import (
	"cmp"
	"net/http"
	"strconv"

	"hop/internal/links"
)

// History is a page of a link's versions, newest first.
type History struct {
	History []links.HistoryEntry `json:"history"`
	Next    string               `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// Revert names the version of a link to go back to.
type Revert struct {
	Version uint64 `json:"version"`
}

func (a *API) historyRoutes() []route {
	const group = "Links"
	return []route{{
		method: http.MethodGet, path: "/links/{code}/history", id: "getHistory", group: group, summary: "Show who changed what, and when",
		params: []param{domainParam, query("limit", "From 1 to 1,000; 50 by default"), query("cursor", "The next of the page before")},
		reply:  jsonOf[History](), serve: a.getHistory,
	}, {
		method: http.MethodPost, path: "/links/{code}/revert", id: "revertLink", group: group, summary: "Go back to an earlier version",
		notes:  "This makes a new version. The link keeps all its codes, its owner, its workspace and any quarantine.",
		params: []param{domainParam}, body: jsonOf[Revert](), reply: jsonOf[links.Link](), serve: func(c *call) error {
			to, err := read[Revert](c)
			if err != nil {
				return err
			}
			return c.replyLink(a.links.Revert(c.ctx, c.caller, c.ref(), links.AnyVersion, to.Version))
		},
	}}
}

func (a *API) getHistory(c *call) error {
	limit, err := c.number("limit")
	if err != nil {
		return err
	}
	from, err := c.number("cursor")
	if err != nil {
		return err
	}
	var page History
	page.History, err = a.links.History(c.ctx, c.caller, c.ref(), uint64(from), min(cmp.Or(limit, links.DefaultPage), links.MaxPage))
	if n := len(page.History); n > 0 && page.History[n-1].Older > 0 {
		page.Next = strconv.FormatUint(page.History[n-1].Older, 10)
	}
	return reply(c, page, err)
}
