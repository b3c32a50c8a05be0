package api

import (
	"net/http"

	"hop/internal/accounts"
	"hop/store"
)

// Invitations is a page of open invitations, newest first.
type Invitations struct {
	Invitations []accounts.Invitation `json:"invitations"`
	Paged
}

func (a *API) invitationRoutes() []route {
	const group = workspacesGroup
	return []route{{
		method: http.MethodGet, path: "/invitations", id: "listInvitations", group: group,
		summary: "List the open invitations", notes: "A manager gets those into the workspaces that they manage.",
		params: pageParams(query("workspace", "Only those into this workspace")),
		reply:  jsonOf[Invitations](), serve: a.listInvitations,
	}, {
		method: http.MethodPost, path: "/invitations", id: "invite", group: group, summary: "Invite someone",
		notes: "The reply holds a link that works once, for 7 days, and is never shown again. It ends sooner if the token that made it does. A manager can invite only guests.",
		body:  jsonOf[accounts.NewInvitation](), reply: jsonOf[accounts.CreatedInvitation](), status: http.StatusCreated,
		serve: a.invite,
	}, {
		method: http.MethodDelete, path: "/invitations/{id}", id: "revokeInvitation", group: group, summary: "Revoke an invitation",
		serve: func(c *call) error { return c.done(a.accounts.RevokeInvitation(c.ctx, c.caller, c.r.PathValue("id"))) },
	}}
}

func (a *API) listInvitations(c *call) error {
	all, err := a.accounts.Invitations(c.ctx, c.caller, store.Workspace(c.query("workspace")))
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(i accounts.Invitation) string { return newestFirst(i.CreatedAt, i.ID) })
	return reply(c, Invitations{page, next}, err)
}

func (a *API) invite(c *call) error {
	in, err := read[accounts.NewInvitation](c)
	if err != nil {
		return err
	}
	created, err := a.accounts.Invite(c.ctx, c.caller, in)
	return reply(c, created, err)
}
