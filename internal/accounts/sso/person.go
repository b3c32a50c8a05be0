package sso

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
)

// claims are those of an ID token or of the user info.
type claims map[string]json.RawMessage

// text returns "" unless the claim is a string.
func (c claims) text(name string) (s string) {
	_ = json.Unmarshal(c[name], &s)
	return s
}

// person is what the provider says of whoever signed in.
type person struct {
	subject, username, email string
	verified                 bool
	groups                   []string
}

// learn fills in what is not yet known. An address and its being verified are
// only ever taken together.
func (w *person) learn(c claims, groupsClaim string) {
	if email := c.text("email"); email != "" && !w.verified {
		// Some providers send the flag as a string.
		w.email, w.verified = email, string(c["email_verified"]) == "true" || c.text("email_verified") == "true"
	}
	w.username = cmp.Or(w.username, c.text("preferred_username"))
	if w.groups != nil {
		return
	}
	if only := c.text(groupsClaim); only != "" {
		w.groups = []string{only}
	} else if json.Unmarshal(c[groupsClaim], &w.groups) != nil {
		w.groups = nil
	}
}

func (w person) inAny(groups []string) bool {
	return slices.ContainsFunc(w.groups, func(g string) bool { return slices.Contains(groups, g) })
}

func (p *Provider) usesGroups() bool { return len(p.cfg.Groups)+len(p.cfg.AdminGroups) > 0 }

// admit applies the allow-list.
func (p *Provider) admit(w person) (accounts.Identity, error) {
	at := strings.LastIndexByte(w.email, '@')
	listed := at > 0 && slices.Contains(p.cfg.Domains, lowerASCII(w.email[at+1:]))
	admin := w.inAny(p.cfg.AdminGroups)
	switch {
	case listed && w.verified, admin, w.inAny(p.cfg.Groups):
	case listed:
		return accounts.Identity{}, fault.New(fault.Forbidden, "the provider has not verified your mail address; verify it there, and sign in again")
	default:
		return accounts.Identity{}, fault.New(fault.Forbidden, "your account is in none of the mail domains or groups that may sign in here; ask an admin")
	}
	id := accounts.Identity{
		Issuer: p.cfg.Issuer, Subject: w.subject, Name: cmp.Or(w.username, w.email, w.subject),
		SelfChosen: !w.verified, Role: p.cfg.Role, SyncAdmin: len(p.cfg.AdminGroups) > 0,
	}
	if w.verified {
		id.Name = w.email
	}
	if admin {
		id.Role = access.Admin
	}
	return id, nil
}

// lowerASCII leaves other letters alone, as some of them lower to ASCII ones
// and would make one domain pass for another.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}
