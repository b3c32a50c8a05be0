package api

import (
	"net/http"

	"hop/internal/accounts"
)

// Tokens lists tokens, without their secrets.
type Tokens struct {
	Tokens []accounts.Token `json:"tokens"`
}

func (a *API) tokenRoutes() []route {
	const group = "Tokens"
	return []route{{
		method: http.MethodGet, path: "/tokens", id: "listTokens", group: group, summary: "List the tokens",
		notes: "Admins get all. Others get their own, and those that are confined to a workspace that they manage.",
		reply: jsonOf[Tokens](), serve: func(c *call) error {
			tokens, err := a.accounts.Tokens(c.ctx, c.caller)
			return reply(c, Tokens{tokens}, err)
		},
	}, {
		method: http.MethodPost, path: "/tokens", id: "createToken", group: group, summary: "Create a token",
		notes: "The reply holds the secret, which is never shown again.",
		body:  jsonOf[accounts.NewToken](), reply: jsonOf[accounts.CreatedToken](), status: http.StatusCreated, serve: func(c *call) error {
			in, err := read[accounts.NewToken](c)
			if err != nil {
				return err
			}
			token, err := a.accounts.CreateToken(c.ctx, c.caller, in)
			return reply(c, token, err)
		},
	}, {
		method: http.MethodDelete, path: "/tokens/{id}", id: "revokeToken", group: group, summary: "Revoke a token, by its id or its name",
		serve: func(c *call) error {
			_, err := a.accounts.RevokeToken(c.ctx, c.caller, c.r.PathValue("id"))
			return c.done(err)
		},
	}}
}
