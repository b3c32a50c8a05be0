package dashboard

import (
	"fmt"

	"hop/internal/access"
	"hop/internal/accounts"
)

type tokensPage struct {
	frame
	Tokens []accounts.Token
	Form   *form
	Roles  []option
	// Created is the token that was just made. Its secret is in this answer alone.
	Created *accounts.CreatedToken
}

func (d *Dashboard) tokensPage(r *request) error { return d.showTokens(r, newForm(nil), nil) }

func (d *Dashboard) showTokens(r *request, f *form, created *accounts.CreatedToken) error {
	tokens, err := d.cfg.Accounts.Tokens(r.Context(), r.caller)
	if err != nil {
		return err
	}
	return render(r, "tokens.html", tokensPage{r.frame("API tokens"), tokens, f, roleOptions(r.caller.Role), created})
}

func (d *Dashboard) createToken(r *request) error {
	in := accounts.NewToken{Name: r.form.Get("name"), Role: access.Role(r.form.Get("role")), Kind: accounts.TokenKind(r.form.Get("kind"))}
	if !r.form.Has("service") {
		in.User = string(r.caller.Name)
	}
	created, err := d.cfg.Accounts.CreateToken(r.Context(), r.caller, in)
	if err != nil {
		return d.showTokens(r, r.reject(err), nil)
	}
	return d.showTokens(r, newForm(nil), &created)
}

func (d *Dashboard) revokeToken(r *request) error {
	token, err := d.cfg.Accounts.RevokeToken(r.Context(), r.caller, r.form.Get("id"))
	if err != nil {
		return err
	}
	return r.done("/-/tokens", fmt.Sprintf("Revoked %s.", token.Name))
}
