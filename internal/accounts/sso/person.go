package sso

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
)

const googleIssuer = "https://accounts.google.com"

// person is what the provider says of whoever signed in.
type person struct {
	subject, username, email string
	// verified says that the provider confirms the mail address. If it does not, unverifiedBecause is for the log.
	verified          bool
	unverifiedBecause string
	// groups is nil if the provider sent none, and groupsWithheld is then set if there were too many to send.
	groups         []string
	groupsWithheld bool
}

// addClaims fills in what is not yet known of a person. An address and whether
// it is verified are always taken from the same set of claims.
func (p *Provider) addClaims(who *person, c claims) {
	if email := c.text("email"); email != "" && !who.verified {
		who.email = email
		who.unverifiedBecause = p.whyUnverified(c)
		who.verified = who.unverifiedBecause == ""
	}
	who.username = cmp.Or(who.username, c.text("preferred_username"))
	if who.groups == nil {
		who.groups = c.groups(p.cfg.GroupsClaim)
		who.groupsWithheld = who.groups == nil && (who.groupsWithheld || c.withholds(p.cfg.GroupsClaim))
	}
}

// whyUnverified tells an admin why the claims do not confirm their mail address, or returns "" if they do.
func (p *Provider) whyUnverified(c claims) string {
	switch {
	case c["email_verified"] == nil && c.isTrue("xms_edov"):
		return "" // Entra ID's claim that the owner of the address's domain is verified
	case c["email_verified"] == nil:
		return "the provider sent neither email_verified nor a true xms_edov; " +
			"in Entra ID, add the optional claims email and xms_edov to the ID token, or admit people by group"
	case !c.isTrue("email_verified"):
		return "the provider sent email_verified as false; " +
			"Authentik does so for everyone until its email scope mapping is replaced, so do that or admit people by group"
	case strings.TrimRight(p.cfg.Issuer, "/") != googleIssuer:
		return ""
	}
	// Anyone can open a personal Google account with a work address, and keep it after leaving the company.
	// Only accounts that an organisation manages have the claim hd, which names its domain.
	domain, hosted := mailDomain(c.text("email")), lowerASCII(c.text("hd"))
	if domain == "gmail.com" || hosted != "" && (hosted == domain || slices.Contains(p.cfg.Domains, hosted)) {
		return ""
	}
	return "the claim hd names none of oidc-domains, so this is a personal Google account or another organisation's"
}

func (who *person) inAny(groups []string) bool {
	return slices.ContainsFunc(who.groups, func(g string) bool { return slices.Contains(groups, g) })
}

func (p *Provider) usesGroups() bool { return len(p.cfg.Groups)+len(p.cfg.AdminGroups) > 0 }

// wantsGroups reports whether a person's groups matter, to the allow-list or to a workspace.
func (p *Provider) wantsGroups(ctx context.Context) (bool, error) {
	if p.usesGroups() {
		return true, nil
	}
	return p.cfg.Accounts.GroupsGrantWorkspaces(ctx)
}

// admit applies the allow-list.
func (p *Provider) admit(who *person) (accounts.Identity, error) {
	domainListed := slices.Contains(p.cfg.Domains, mailDomain(who.email))
	byDomain := domainListed && who.verified
	admin := who.inAny(p.cfg.AdminGroups)
	groupsDecide := len(p.cfg.AdminGroups) > 0 || len(p.cfg.Groups) > 0 && !byDomain
	switch {
	case who.groupsWithheld && groupsDecide:
		// A guess would either demote an admin or keep one whom the provider has demoted.
		return accounts.Identity{}, p.refuse(who, "you are in too many groups for the provider to list them",
			"have the provider send only the groups that are assigned to hop, or use app roles")
	case byDomain, admin, who.inAny(p.cfg.Groups):
	case domainListed:
		return accounts.Identity{}, p.refuse(who,
			"the provider does not confirm that your mail address belongs to this account", who.unverifiedBecause)
	default:
		var advice string
		if p.usesGroups() && who.groups == nil {
			advice = "the provider sent no claim " + p.cfg.GroupsClaim + "; add it to the ID token or the user info"
		}
		return accounts.Identity{}, p.refuse(who,
			"your account is in none of the mail domains or groups that may sign in here", advice)
	}
	id := accounts.Identity{
		Subject: who.subject, Name: cmp.Or(who.username, who.email, who.subject),
		SelfChosen: !who.verified, Role: p.cfg.Role, SyncAdmin: len(p.cfg.AdminGroups) > 0, Groups: who.groups,
	}
	if who.verified {
		id.Name = who.email
	}
	if admin {
		id.Role = access.Admin
	}
	return id, nil
}

// refuse gives the person the reason, and the log what an admin needs to put it right.
func (p *Provider) refuse(who *person, reason, advice string) error {
	p.cfg.Log.Info("single sign-on turned a person away", "reason", reason, "advice", advice,
		"subject", who.subject, "email", who.email, "verified", who.verified, "groups", who.groups)
	return fault.New(fault.Forbidden, "%s; ask an admin to look in hop's log", reason)
}

// mailDomain returns "" for a text that is not an address.
func mailDomain(email string) string {
	at := strings.LastIndexByte(email, '@')
	if at < 1 {
		return ""
	}
	return lowerASCII(email[at+1:])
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
