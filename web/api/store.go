package api

import (
	"net/http"

	"hop/store"
)

func (a *API) storeRoutes() []route {
	const group = "Store"
	return []route{{
		method: http.MethodGet, path: "/backup", id: "getBackup", group: group, summary: "Download a backup of everything",
		notes: "The archive holds the installation's keys and password hashes. Admins only.",
		reply: content{media: "application/octet-stream"}, serve: a.getBackup,
	}, {
		method: http.MethodGet, path: "/check", id: "checkStore", group: group, summary: "Verify the store and its indexes",
		notes: "This reads everything. Admins only.",
		reply: jsonOf[store.CheckReport](), serve: func(c *call) error {
			report, err := a.config.Ops.CheckStore(c.ctx, c.caller)
			return reply(c, report, err)
		},
	}}
}

func (a *API) getBackup(c *call) error {
	return a.config.Ops.Backup(c.ctx, c.caller, c.stream("application/octet-stream").SaveAs)
}
