package api

import (
	"encoding/json"
	"net/http"
	"slices"

	"hop/internal/links"
	"hop/internal/notify"
	"hop/store"
)

// Channels lists channels.
type Channels struct {
	Channels []notify.Channel `json:"channels"`
}

// Replayed says how many dead deliveries went back into their queue.
type Replayed struct {
	Replayed int `json:"replayed"`
}

// channelPatch is notify.Settings without the need for a kind.
type channelPatch struct {
	notify.Settings
	Kind notify.Kind `json:"kind,omitempty" doc:"It cannot change"`
}

const notificationsGroup = "Notifications"

func notificationRoutes(s *notify.Service) []route {
	return slices.Concat(channelRoutes(s), deliveryRoutes(s), inboxRoutes(s))
}

func channelRoutes(s *notify.Service) []route {
	const group, byName = notificationsGroup, "A channel of your own or of your workspace can also be given by its name."
	channel := jsonOf[notify.Channel]()
	return []route{{
		method: http.MethodGet, path: "/channels", id: "listChannels", group: group, summary: "List the channels that you may manage",
		notes:  "These are your own and those of the workspaces that you manage. An admin sees everyone's.",
		params: []param{query("workspace", "Only that workspace's channels")},
		reply:  jsonOf[Channels](), serve: func(c *call) error {
			channels, err := s.ChannelsIn(c.ctx, c.caller, store.Workspace(c.query("workspace")))
			return reply(c, Channels{channels}, err)
		},
	}, {
		method: http.MethodPost, path: "/channels", id: "addChannel", group: group, summary: "Add a channel for yourself, or for a workspace that you manage",
		body: jsonOf[notify.Settings](), reply: channel, status: http.StatusCreated, serve: func(c *call) error {
			in, err := read[notify.Settings](c)
			if err != nil {
				return err
			}
			added, err := s.AddChannel(c.ctx, c.caller, in)
			return reply(c, added, err)
		},
	}, {
		method: http.MethodGet, path: "/channels/{id}", id: "getChannel", group: group, summary: "Read a channel", notes: byName,
		reply: channel, serve: func(c *call) error {
			found, err := s.Channel(c.ctx, c.caller, c.r.PathValue("id"))
			return reply(c, found, err)
		},
	}, {
		method: http.MethodPatch, path: "/channels/{id}", id: "editChannel", group: group, summary: "Change a channel, by a JSON merge patch",
		notes: "An empty or null secret gives a webhook a new one, and removes ntfy's token. " + byName,
		body:  jsonOf[channelPatch](), reply: channel, serve: func(c *call) error { return editChannel(c, s) },
	}, {
		method: http.MethodDelete, path: "/channels/{id}", id: "removeChannel", group: group, summary: "Remove a channel and its queue", notes: byName,
		serve: func(c *call) error { return c.done(s.RemoveChannel(c.ctx, c.caller, c.r.PathValue("id"))) },
	}, {
		method: http.MethodPost, path: "/channels/{id}/test", id: "testChannel", group: group, summary: "Send a test message now",
		notes: "The reply's status says whether it arrived. " + byName,
		reply: jsonOf[notify.Delivery](), serve: func(c *call) error {
			delivery, err := s.Test(c.ctx, c.caller, c.r.PathValue("id"))
			return reply(c, delivery, err)
		},
	}, {
		method: http.MethodPost, path: "/channels/{id}/replay", id: "replayChannel", group: group, summary: "Replay all of a channel's dead deliveries", notes: byName,
		reply: jsonOf[Replayed](), serve: func(c *call) error {
			count, err := s.ReplayDead(c.ctx, c.caller, c.r.PathValue("id"))
			return reply(c, Replayed{count}, err)
		},
	}}
}

func editChannel(c *call, s *notify.Service) error {
	patch, err := c.body(maxBody)
	if err != nil {
		return err
	}
	given, err := decode[map[string]json.RawMessage](patch)
	if err != nil {
		return err
	}
	edited, err := s.EditChannel(c.ctx, c.caller, c.r.PathValue("id"), func(settings *notify.Settings) error {
		if given["summaryFilter"] != nil {
			settings.SummaryFilter = links.Selection{}
		}
		err := mergePatch(settings, patch)
		if string(given["secret"]) == "null" {
			settings.Secret = new("")
		}
		return err
	})
	return reply(c, edited, err)
}
