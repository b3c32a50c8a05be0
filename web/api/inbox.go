package api

import (
	"net/http"

	"hop/internal/notify"
)

// ReadMessages names the messages to mark as read.
type ReadMessages struct {
	IDs []string `json:"ids,omitzero" doc:"Leave it out to mark them all"`
}

func inboxRoutes(s *notify.Service) []route {
	const group = notificationsGroup
	return []route{{
		method: http.MethodGet, path: "/inbox", id: "listInbox", group: group, summary: "List the messages of your inbox channels, newest first",
		params: messagePageParams(), reply: jsonOf[notify.InboxPage](), serve: func(c *call) error {
			limit, err := c.number("limit")
			if err != nil {
				return err
			}
			page, err := s.Inbox(c.ctx, c.caller, c.query("cursor"), limit)
			return reply(c, page, err)
		},
	}, {
		method: http.MethodPost, path: "/inbox/read", id: "markRead", group: group, summary: "Mark messages as read",
		body: jsonOf[ReadMessages](), serve: func(c *call) error {
			in, err := read[ReadMessages](c)
			if err != nil {
				return err
			}
			return c.done(s.MarkRead(c.ctx, c.caller, in.IDs))
		},
	}}
}
