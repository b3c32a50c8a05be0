package api

import (
	"net/http"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/store"
)

// Workspaces is a page of workspaces, by name.
type Workspaces struct {
	Workspaces []accounts.Workspace `json:"workspaces"`
	Paged
}

// Members is a page of a workspace's members, by name.
type Members struct {
	Members []accounts.Member `json:"members"`
	Paged
}

// Membership is the role to give an account in a workspace.
type Membership struct {
	Role access.WorkspaceRole `json:"role" enum:"viewer,editor,manager"`
}

const workspacesGroup = "Workspaces"

func (a *API) workspaceRoutes() []route {
	const group = workspacesGroup
	workspace := jsonOf[accounts.Workspace]()
	return []route{{
		method: http.MethodGet, path: "/workspaces", id: "listWorkspaces", group: group,
		summary: "List your workspaces, with your role in each", notes: "Admins and viewers get every workspace.",
		params: pageParams(), reply: jsonOf[Workspaces](), serve: a.listWorkspaces,
	}, {
		method: http.MethodPost, path: "/workspaces", id: "addWorkspace", group: group,
		summary: "Add a workspace", notes: "Admins only.",
		body: jsonOf[accounts.NewWorkspace](), reply: workspace, status: http.StatusCreated, serve: a.addWorkspace,
	}, {
		method: http.MethodGet, path: "/workspaces/{name}", id: "getWorkspace", group: group, summary: "Read a workspace",
		reply: workspace, serve: func(c *call) error {
			found, err := a.accounts.Workspace(c.ctx, c.caller, c.workspaceInPath())
			return reply(c, found, err)
		},
	}, {
		method: http.MethodPatch, path: "/workspaces/{name}", id: "editWorkspace", group: group,
		summary: "Change a workspace, by a JSON merge patch", notes: "Its name cannot change. Admins only.",
		body: jsonOf[accounts.WorkspaceSettings](), reply: workspace, serve: a.editWorkspace,
	}, {
		method: http.MethodDelete, path: "/workspaces/{name}", id: "removeWorkspace", group: group,
		summary: "Remove an empty workspace", notes: "Its memberships, invitations and tokens go with it. Admins only.",
		serve: func(c *call) error { return c.done(a.accounts.RemoveWorkspace(c.ctx, c.caller, c.workspaceInPath())) },
	}, {
		method: http.MethodGet, path: "/workspaces/{name}/members", id: "listMembers", group: group,
		summary: "List a workspace's members", notes: "Those who are editors only because the workspace is open are not listed.",
		params: pageParams(), reply: jsonOf[Members](), serve: a.listMembers,
	}, {
		method: http.MethodPut, path: "/workspaces/{name}/members/{account}", id: "setMember", group: group,
		summary: "Add a user or a service account to a workspace, or change its role there",
		notes:   "For managers and admins. Only an admin adds a guest or a service account in this way, and a manager who is a guest adds people only by invitation.",
		body:    jsonOf[Membership](), reply: jsonOf[accounts.Member](), serve: a.setMember,
	}, {
		method: http.MethodDelete, path: "/workspaces/{name}/members/{account}", id: "removeMember", group: group,
		summary: "Take an account out of a workspace",
		notes:   "For managers and admins, and for members who want to leave. The links that the account made stay in the workspace.",
		serve: func(c *call) error {
			return c.done(a.accounts.RemoveMember(c.ctx, c.caller, c.workspaceInPath(), c.r.PathValue("account")))
		},
	}}
}

func (c *call) workspaceInPath() store.Workspace { return store.Workspace(c.r.PathValue("name")) }

func (a *API) listWorkspaces(c *call) error {
	all, err := a.accounts.Workspaces(c.ctx, c.caller)
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(w accounts.Workspace) string { return string(w.Name) })
	return reply(c, Workspaces{page, next}, err)
}

func (a *API) addWorkspace(c *call) error {
	in, err := read[accounts.NewWorkspace](c)
	if err != nil {
		return err
	}
	added, err := a.accounts.AddWorkspace(c.ctx, c.caller, in)
	return reply(c, added, err)
}

func (a *API) editWorkspace(c *call) error {
	patch, err := c.body(maxBody)
	if err != nil {
		return err
	}
	edited, err := a.accounts.EditWorkspace(c.ctx, c.caller, c.workspaceInPath(), func(settings *accounts.WorkspaceSettings) error {
		return mergePatch(settings, patch)
	})
	return reply(c, edited, err)
}

func (a *API) listMembers(c *call) error {
	all, err := a.accounts.Members(c.ctx, c.caller, c.workspaceInPath())
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(m accounts.Member) string { return store.Fold(string(m.Account)) })
	return reply(c, Members{page, next}, err)
}

func (a *API) setMember(c *call) error {
	in, err := read[Membership](c)
	if err != nil {
		return err
	}
	member, err := a.accounts.SetMember(c.ctx, c.caller, c.workspaceInPath(), c.r.PathValue("account"), in.Role)
	return reply(c, member, err)
}
