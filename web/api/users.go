package api

import (
	"net/http"

	"hop/internal/access"
	"hop/internal/accounts"
)

// Users lists the users.
type Users struct {
	Users []accounts.User `json:"users"`
}

// UserEdit changes what it names.
type UserEdit struct {
	Role     access.Role `json:"role,omitempty" enum:"admin,member,viewer"`
	Password *string     `json:"password,omitempty" doc:"Setting it ends the user's sessions"`
}

// sessions lists a user's signed-in browsers.
type sessions struct {
	Sessions []accounts.Session `json:"sessions"`
}

func (a *API) userRoutes() []route {
	const group = "Users"
	user := jsonOf[accounts.User]()
	return []route{{
		method: http.MethodGet, path: "/users", id: "listUsers", group: group, summary: "List the users",
		reply: jsonOf[Users](), serve: func(c *call) error {
			users, err := a.accounts.Users(c.ctx, c.caller)
			return reply(c, Users{users}, err)
		},
	}, {
		method: http.MethodPost, path: "/users", id: "addUser", group: group, summary: "Add a user",
		body: jsonOf[accounts.NewUser](), reply: user, status: http.StatusCreated, serve: func(c *call) error {
			in, err := read[accounts.NewUser](c)
			if err != nil {
				return err
			}
			added, err := a.accounts.AddUser(c.ctx, c.caller, in)
			return reply(c, added, err)
		},
	}, {
		method: http.MethodGet, path: "/users/{name}", id: "getUser", group: group, summary: "Read a user",
		reply: user, serve: a.getUser,
	}, {
		method: http.MethodPatch, path: "/users/{name}", id: "editUser", group: group, summary: "Change a user's role or password",
		body: jsonOf[UserEdit](), reply: user, serve: a.editUser,
	}, {
		method: http.MethodDelete, path: "/users/{name}", id: "removeUser", group: group, summary: "Remove a user, with their tokens and sessions",
		notes: "Their links stay.",
		serve: func(c *call) error { return c.done(a.accounts.RemoveUser(c.ctx, c.caller, c.r.PathValue("name"))) },
	}, {
		method: http.MethodGet, path: "/users/{name}/sessions", id: "listSessions", group: group, summary: "List a user's sessions",
		reply: jsonOf[sessions](), serve: func(c *call) error {
			list, err := a.accounts.Sessions(c.ctx, c.caller, c.r.PathValue("name"))
			return reply(c, sessions{list}, err)
		},
	}, {
		method: http.MethodDelete, path: "/sessions/{id}", id: "revokeSession", group: group, summary: "End a session",
		serve: func(c *call) error { return c.done(a.accounts.RevokeSession(c.ctx, c.caller, c.r.PathValue("id"))) },
	}}
}

func (a *API) getUser(c *call) error {
	user, err := a.accounts.User(c.ctx, c.caller, c.r.PathValue("name"))
	return reply(c, user, err)
}

func (a *API) editUser(c *call) error {
	edit, err := read[UserEdit](c)
	name := c.r.PathValue("name")
	if err == nil && edit.Role != "" {
		_, err = access.ParseRole(string(edit.Role))
	}
	if err == nil && edit.Password != nil {
		err = a.accounts.SetPassword(c.ctx, c.caller, name, *edit.Password)
	}
	if err == nil && edit.Role != "" {
		_, err = a.accounts.SetRole(c.ctx, c.caller, name, edit.Role)
	}
	if err != nil {
		return err
	}
	return a.getUser(c)
}
