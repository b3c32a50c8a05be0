package api

import (
	"net/http"

	"hop/internal/domains"
)

// Domains lists the domains besides the default one.
type Domains struct {
	Domains []domains.Domain `json:"domains"`
}

// newDomain registers a host.
type newDomain struct {
	Host string `json:"host"`
	domains.DomainSettings
}

func (a *API) domainRoutes() []route {
	const group = "Domains"
	domain, s := jsonOf[domains.Domain](), a.config.Domains
	return []route{{
		method: http.MethodGet, path: "/domains", id: "listDomains", group: group, summary: "List the further domains",
		notes: "Those of other workspaces are left out.",
		reply: jsonOf[Domains](), serve: func(c *call) error {
			list, err := s.List(c.ctx, c.caller)
			return reply(c, Domains{list}, err)
		},
	}, {
		method: http.MethodPost, path: "/domains", id: "addDomain", group: group, summary: "Add a domain with codes of its own",
		body: jsonOf[newDomain](), reply: domain, status: http.StatusCreated, serve: func(c *call) error {
			in, err := read[newDomain](c)
			if err != nil {
				return err
			}
			d, err := s.Add(c.ctx, c.caller, in.Host, in.DomainSettings)
			return reply(c, d, err)
		},
	}, {
		method: http.MethodGet, path: "/domains/{host}", id: "getDomain", group: group, summary: "Read a domain",
		reply: domain, serve: func(c *call) error {
			d, err := s.Get(c.ctx, c.caller, c.r.PathValue("host"))
			return reply(c, d, err)
		},
	}, {
		method: http.MethodPatch, path: "/domains/{host}", id: "editDomain", group: group, summary: "Change a domain, by a JSON merge patch",
		body: jsonOf[domains.DomainSettings](), reply: domain, serve: func(c *call) error {
			patch, err := c.body(maxBody)
			if err != nil {
				return err
			}
			d, err := s.Edit(c.ctx, c.caller, c.r.PathValue("host"), func(settings *domains.DomainSettings) error { return mergePatch(settings, patch) })
			return reply(c, d, err)
		},
	}, {
		method: http.MethodDelete, path: "/domains/{host}", id: "removeDomain", group: group, summary: "Remove a domain whose links are all deleted",
		serve: func(c *call) error { return c.done(s.Remove(c.ctx, c.caller, c.r.PathValue("host"))) },
	}}
}
