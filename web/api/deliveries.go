package api

import (
	"net/http"

	"hop/internal/notify"
	"hop/store"
)

func messagePageParams() []param {
	return []param{query("limit", "The size of a page, up to 200; the default is 50"), query("cursor", "The next of the page before")}
}

func deliveryRoutes(s *notify.Service) []route {
	const group = notificationsGroup
	delivery := jsonOf[notify.Delivery]()
	return []route{{
		method: http.MethodGet, path: "/deliveries", id: "listDeliveries", group: group, summary: "List deliveries, newest first",
		params: append(messagePageParams(), query("channel", "A channel's id or name"), query("status", "pending, delivered or dead"),
			query("workspace", "Only those of that workspace's channels")),
		reply: jsonOf[notify.DeliveryPage](), serve: func(c *call) error {
			limit, err := c.number("limit")
			if err != nil {
				return err
			}
			page, err := s.Deliveries(c.ctx, c.caller, notify.DeliveryFilter{
				Channel: c.query("channel"), Workspace: store.Workspace(c.query("workspace")),
				Status: notify.Status(c.query("status")), Cursor: c.query("cursor"), Limit: limit,
			})
			return reply(c, page, err)
		},
	}, {
		method: http.MethodGet, path: "/deliveries/{id}", id: "getDelivery", group: group, summary: "Read a delivery",
		reply: delivery, serve: func(c *call) error {
			found, err := s.Delivery(c.ctx, c.caller, c.r.PathValue("id"))
			return reply(c, found, err)
		},
	}, {
		method: http.MethodPost, path: "/deliveries/{id}/replay", id: "replayDelivery", group: group, summary: "Try a dead or failing delivery again",
		reply: delivery, serve: func(c *call) error {
			replayed, err := s.Replay(c.ctx, c.caller, c.r.PathValue("id"))
			return reply(c, replayed, err)
		},
	}}
}
