package api

import (
	"net/http"

	"hop/internal/ops/backup"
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
			if err := c.caller.MustBeAdmin("check the store"); err != nil {
				return err
			}
			report, err := a.links.Store.Check(c.ctx)
			report.Problems = append([]string{}, report.Problems...)
			return reply(c, report, err)
		},
	}}
}

func (a *API) getBackup(c *call) error {
	if err := c.caller.MustBeAdmin("download a backup"); err != nil {
		return err
	}
	if err := a.links.Clicks.Flush(c.ctx); err != nil {
		// A full disk is when a backup is wanted most.
		a.config.Log.Warn("the backup lacks the latest clicks, which could not be stored", "error", err)
	}
	now := a.links.Now()
	c.w.Header().Set("Content-Disposition", `attachment; filename="hop-`+now.UTC().Format("20060102-150405")+`.backup"`)
	_, err := backup.Write(c.ctx, c.stream("application/octet-stream"), a.links.Store, now)
	return err
}
