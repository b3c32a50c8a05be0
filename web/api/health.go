package api

import (
	"net/http"

	"hop/internal/links"
	"hop/internal/links/checker"
)

func (a *API) healthRoutes(service *checker.Service) []route {
	return []route{{
		method: http.MethodPost, path: "/links/{code}/check", id: "checkLink", group: "Links", summary: "Check a link's destination now",
		notes: "It needs --check-destinations, and waits for its turn at the site like any other check. " +
			"After 20 seconds the status is 202: the link has its old health, and the check goes on.",
		params: []param{domainParam}, reply: jsonOf[links.Link](), serve: func(c *call) error {
			link, done, err := service.CheckNow(c.ctx, c.caller, c.ref())
			if !done {
				c.status = http.StatusAccepted
			}
			return c.replyLink(link, err)
		},
	}}
}
