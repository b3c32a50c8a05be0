// Package sso signs users in through an OpenID Connect provider, by the code
// flow with PKCE.
package sso

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
)

// Config describes the provider and who may come in through it. A person needs
// one of Domains, Groups or AdminGroups, at every sign-in.
type Config struct {
	Issuer, ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// RedirectURL is the public URL of the page that calls Finish.
	RedirectURL string

	// Domains admits verified mail addresses at exactly these domains.
	Domains []string
	Groups  []string
	// AdminGroups, if set, decides at each sign-in who is an admin.
	AdminGroups []string
	// GroupsClaim is "groups" if empty.
	GroupsClaim string
	// Role is given to new users, and is Member if empty.
	Role access.Role

	Accounts *accounts.Service
	// Now and Log have defaults.
	Now func() time.Time
	Log *slog.Logger
}

const requestTimeout = 10 * time.Second

// Provider is safe for concurrent use. It keeps nothing between Begin and
// Finish, so the two may run on different nodes.
type Provider struct {
	cfg        Config
	client     *http.Client
	discovered atomic.Pointer[endpoints]
}

// endpoints is what discovery found.
type endpoints struct {
	// issuer is spelled as the provider spells it.
	issuer   string
	provider *oidc.Provider
	verifier *oidc.IDTokenVerifier
	oauth    oauth2.Config
	// hasGroupsScope is false for a provider that may refuse the scope "groups", which is not standard.
	hasGroupsScope bool
}

// New checks the configuration. It does not contact the provider, so hop
// starts while that is down.
func New(cfg Config) (*Provider, error) {
	cfg.Role = cmp.Or(cfg.Role, access.Member)
	cfg.GroupsClaim = cmp.Or(cfg.GroupsClaim, "groups")
	cfg.Log = cmp.Or(cfg.Log, slog.New(slog.DiscardHandler))
	cfg.Issuer = strings.TrimSuffix(cfg.Issuer, "/.well-known/openid-configuration")
	issuer, err := url.Parse(cfg.Issuer)
	switch {
	case err != nil || issuer.Host == "" || issuer.Scheme != "https" && issuer.Scheme != "http":
		return nil, fmt.Errorf("the single sign-on issuer %q is not a URL such as https://id.example.com", cfg.Issuer)
	case cfg.ClientID == "":
		return nil, errors.New("single sign-on needs the client id that the provider gave to hop")
	case len(cfg.Domains)+len(cfg.Groups)+len(cfg.AdminGroups) == 0:
		return nil, errors.New("single sign-on needs a list of mail domains or of groups, " +
			"or else anyone known to the provider could sign in")
	case slices.Contains(cfg.Groups, "") || slices.Contains(cfg.AdminGroups, ""):
		return nil, errors.New("a single sign-on group has an empty name")
	}
	if _, err := access.ParseRole(string(cfg.Role)); err != nil {
		return nil, fmt.Errorf("the single sign-on role: %w", err)
	}
	cfg.Domains = slices.Clone(cfg.Domains)
	for i, written := range cfg.Domains {
		domain := lowerASCII(strings.TrimPrefix(strings.TrimSpace(written), "@"))
		if domain == "" || strings.ContainsAny(domain, "@*/ ") {
			return nil, fmt.Errorf("the single sign-on domain %q is not a mail domain such as example.com", written)
		}
		cfg.Domains[i] = domain
	}
	return &Provider{cfg: cfg, client: &http.Client{Timeout: requestTimeout}}, nil
}

// discover asks the provider for its endpoints, until it has once answered.
func (p *Provider) discover(ctx context.Context) (*endpoints, error) {
	if e := p.discovered.Load(); e != nil {
		return e, nil
	}
	ctx = oidc.ClientContext(ctx, p.client)
	provider, err := oidc.NewProvider(ctx, p.cfg.Issuer)
	// Authentik's issuer ends in a slash and Keycloak's does not. Either spelling is the same provider.
	mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err)
	if ok && strings.TrimRight(mismatch.Discovered, "/") == strings.TrimRight(mismatch.Provided, "/") {
		provider, err = oidc.NewProvider(ctx, mismatch.Discovered)
	}
	var metadata struct {
		Issuer string   `json:"issuer"`
		Scopes []string `json:"scopes_supported"`
	}
	if err == nil {
		err = provider.Claims(&metadata)
	}
	if err != nil {
		return nil, p.failed(fault.Unavailable, describeDiscoveryError(err), err)
	}
	e := &endpoints{
		issuer:   metadata.Issuer,
		provider: provider,
		verifier: provider.Verifier(&oidc.Config{ClientID: p.cfg.ClientID, Now: p.cfg.Now}),
		oauth: oauth2.Config{
			ClientID: p.cfg.ClientID, ClientSecret: p.cfg.ClientSecret, RedirectURL: p.cfg.RedirectURL,
			Endpoint: provider.Endpoint(), Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
		},
	}
	e.hasGroupsScope = slices.Contains(metadata.Scopes, "groups")
	p.discovered.Store(e)
	return e, nil
}

func describeDiscoveryError(err error) string {
	if _, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return "the sign-in provider names another issuer than the one that hop is set up with"
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return "the sign-in provider cannot be reached"
	}
	return "the sign-in provider answered, but not with its OpenID configuration"
}

// failed logs the cause, which may quote the provider, and returns an error without it for the visitor.
func (p *Provider) failed(code fault.Code, what string, cause error) error {
	p.cfg.Log.Warn("single sign-on failed: "+what, "issuer", p.cfg.Issuer, "error", cause)
	return fault.New(code, "%s; try again, or ask an admin to look in hop's log", what)
}
