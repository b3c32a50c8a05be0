package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"hop/internal/reports/shares"
)

// Shares is a page of shared reports, newest first.
type Shares struct {
	Shares []shares.Share `json:"shares"`
	Paged
}

func shareRoutes(s *shares.Service) []route {
	const group = "Shared reports"
	return []route{{
		method: http.MethodGet, path: "/shares", id: "listShares", group: group, summary: "List the shared reports",
		notes:  "You get your own, those of your links, and those of the workspaces in which you are an editor.",
		params: pageParams(), reply: jsonOf[Shares](), serve: func(c *call) error {
			all, err := s.List(c.ctx, c.caller)
			if err != nil {
				return err
			}
			page, next, err := pageOf(c, all, func(share shares.Share) string { return newestFirst(share.CreatedAt, share.ID) })
			return reply(c, Shares{page, next}, err)
		},
	}, {
		method: http.MethodPost, path: "/shares", id: "createShare", group: group, summary: "Share the statistics of a link or a selection",
		notes: "The reply's url is a live, read-only page that needs no account. It shows no destination, owner or metadata. " +
			"It stops working when the token that made it does.",
		body: jsonOf[shares.NewShare](), reply: jsonOf[shares.Share](), status: http.StatusCreated, serve: func(c *call) error {
			in, err := read[shares.NewShare](c)
			if err != nil {
				return err
			}
			share, err := s.Create(c.ctx, c.caller, in)
			return reply(c, share, err)
		},
	}, {
		method: http.MethodDelete, path: "/shares/{id}", id: "revokeShare", group: group, summary: "Revoke a shared report",
		serve: func(c *call) error { return c.done(s.Revoke(c.ctx, c.caller, c.r.PathValue("id"))) },
	}}
}

// shareFilterSchema describes a shares.Filter as JSON, which its fields do not.
type shareFilterSchema struct{}

// Schema implements huma.SchemaProvider.
func (shareFilterSchema) Schema(registry huma.Registry) *huma.Schema {
	schema := selectionSchema{}.Schema(registry)
	schema.Properties["all"] = &huma.Schema{Type: huma.TypeBoolean, Description: "True allows a filter without conditions"}
	return schema
}
