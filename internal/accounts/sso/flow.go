package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"hop/internal/accounts"
	"hop/internal/platform/fault"
)

// CookieLife is how long the cookie from Begin should last.
const CookieLife = 15 * time.Minute

// flow is the random text in the browser's cookie. The state, the nonce and
// the PKCE verifier derive from it, and none of them can be worked out from another.
type flow string

func (f flow) derive(purpose string) string {
	sum := sha256.Sum256([]byte(purpose + "\x00" + string(f)))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// matches reports whether value is what derive returns for the purpose.
func (f flow) matches(purpose, value string) bool {
	return f != "" && subtle.ConstantTimeCompare([]byte(f.derive(purpose)), []byte(value)) == 1
}

// Begin returns the provider's URL to send the browser to, and a value for an
// HttpOnly, SameSite=Lax cookie.
func (p *Provider) Begin(ctx context.Context) (authURL, cookie string, _ error) {
	e, err := p.discover(ctx)
	if err != nil {
		return "", "", err
	}
	wantsGroups, err := p.wantsGroups(ctx)
	if err != nil {
		return "", "", err
	}
	oauth := e.oauth
	if wantsGroups && e.hasGroupsScope {
		oauth.Scopes = slices.Concat(oauth.Scopes, []string{"groups"})
	}
	f := flow(rand.Text() + rand.Text())
	nonce, challenge := oidc.Nonce(f.derive("nonce")), oauth2.S256ChallengeOption(f.derive("verifier"))
	return oauth.AuthCodeURL(f.derive("state"), nonce, challenge), string(f), nil
}

// Finish takes the cookie's value and the query with which the browser came
// back, and starts a session. The cookie should then be cleared.
func (p *Provider) Finish(ctx context.Context, cookie string, query url.Values, device string) (accounts.SignedIn, error) {
	f := flow(cookie)
	if !f.matches("state", query.Get("state")) {
		return accounts.SignedIn{}, fault.New(fault.Unauthorized,
			"this sign-in was not started in this browser, or took too long; start again")
	}
	if refusal := query.Get("error"); refusal != "" {
		return accounts.SignedIn{}, p.failed(fault.Unauthorized, "the provider did not sign you in",
			fmt.Errorf("%.100s: %.500s", refusal, query.Get("error_description")))
	}
	e, err := p.discover(ctx)
	if err != nil {
		return accounts.SignedIn{}, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	token, err := e.oauth.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(f.derive("verifier")))
	if _, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		return accounts.SignedIn{}, p.failed(fault.Unauthorized, "the provider refused to complete the sign-in", err)
	} else if err != nil {
		return accounts.SignedIn{}, p.failed(fault.Unavailable, "the sign-in provider cannot be reached", err)
	}
	who, err := p.verify(ctx, e, f, token)
	if err != nil {
		return accounts.SignedIn{}, p.failed(fault.Unauthorized, "the provider's answer could not be verified", err)
	}
	id, err := p.admit(&who)
	if err != nil {
		p.cfg.Accounts.RecordRefusedSignIn(ctx, cmp.Or(who.email, who.username), "not admitted by single sign-on")
		return accounts.SignedIn{}, err
	}
	id.Issuer = e.issuer
	return p.cfg.Accounts.SignInIdentity(ctx, id, device)
}

// verify returns the person whom the tokens describe.
func (p *Provider) verify(ctx context.Context, e *endpoints, f flow, token *oauth2.Token) (person, error) {
	raw, _ := token.Extra("id_token").(string)
	idToken, err := e.verifier.Verify(ctx, raw)
	switch {
	case err != nil:
		return person{}, err
	case !f.matches("nonce", idToken.Nonce):
		return person{}, errors.New("the ID token has another sign-in's nonce")
	case idToken.Subject == "":
		return person{}, errors.New("the ID token has no subject")
	}
	who := person{subject: idToken.Subject}
	var c claims
	if err := idToken.Claims(&c); err != nil {
		return person{}, fmt.Errorf("decoding the ID token's claims: %w", err)
	}
	p.addClaims(&who, c)

	wantsGroups, err := p.wantsGroups(ctx)
	if err != nil {
		return person{}, err
	}
	// A provider may keep these claims out of the ID token.
	lacking := len(p.cfg.Domains) > 0 && !who.verified ||
		wantsGroups && who.groups == nil ||
		who.email == "" && who.username == ""
	if !lacking || e.provider.UserInfoEndpoint() == "" {
		return who, nil
	}
	info, err := e.provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return person{}, fmt.Errorf("fetching the user info: %w", err)
	}
	if info.Subject != who.subject {
		return person{}, errors.New("the user info is another subject's")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return person{}, fmt.Errorf("decoding the user info: %w", err)
	}
	p.addClaims(&who, more)
	return who, nil
}
