package server

import (
	"github.com/spf13/pflag"

	"hop/internal/access"
	"hop/internal/accounts/sso"
)

// SSOSettings describes an OpenID Connect provider.
type SSOSettings struct {
	config sso.Config
	role   string
}

func (s *SSOSettings) flags(f *pflag.FlagSet) {
	c := &s.config
	f.StringVar(&c.Issuer, "oidc-issuer", "", "the issuer `URL` of an OpenID Connect provider to sign in with")
	f.StringVar(&c.ClientID, "oidc-client-id", "", "hop's client `ID` at the provider")
	f.StringVar(&c.ClientSecret, "oidc-client-secret", "", "hop's client `SECRET` at the provider")
	f.StringSliceVar(&c.Domains, "oidc-domains", nil, "the mail `DOMAINS` whose people may sign in")
	f.StringSliceVar(&c.Groups, "oidc-groups", nil, "the `GROUPS` whose people may sign in")
	f.StringSliceVar(&c.AdminGroups, "oidc-admin-groups", nil, "the `GROUPS` whose people are admins")
	f.StringVar(&c.GroupsClaim, "oidc-groups-claim", "groups", "the `CLAIM` that lists a person's groups")
	f.StringVar(&s.role, "oidc-role", string(access.Member), "the `ROLE` of new users who sign in through the provider")
	annotate(f, secret, "oidc-client-secret")
}

// ssoProvider returns nil if no provider is set. callback is the path, below
// the base URL, to which the provider sends people back.
func (a *App) ssoProvider(callback string) (*sso.Provider, error) {
	c := a.Settings.SSO.config
	if c.Issuer == "" && c.ClientID == "" {
		return nil, nil
	}
	c.Role, c.RedirectURL = access.Role(a.Settings.SSO.role), a.Domains.Base.String()+callback
	c.Accounts, c.Now, c.Log = a.Accounts, a.Now, a.Log
	return sso.New(c)
}
