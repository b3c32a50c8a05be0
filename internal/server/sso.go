package server

import (
	"hop/internal/accounts/sso"
)

// ssoProvider returns nil if no provider is set. callback is the path, below
// the base URL, to which the provider sends people back.
func (a *App) ssoProvider(callback string) (*sso.Provider, error) {
	c := a.Settings.SSO.Config
	if c.Issuer == "" && c.ClientID == "" {
		return nil, nil
	}
	c.RedirectURL = a.Domains.Base.String() + callback
	c.Accounts, c.Now, c.Log = a.Accounts, a.Now, a.Log
	return sso.New(c)
}
