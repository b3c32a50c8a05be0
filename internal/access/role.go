package access

import (
	"slices"

	"hop/internal/platform/fault"
)

// Role is the rank of an account or a token. The values are stored.
type Role string

// The roles. A guest has nothing outside its workspaces. Anonymous is that of a request without credentials.
const (
	Admin     Role = "admin"
	Member    Role = "member"
	Viewer    Role = "viewer"
	Guest     Role = "guest"
	Anonymous Role = "anonymous"
)

// OfAccount reports whether an account or a token can have the role.
func (r Role) OfAccount() bool { return r == Admin || r == Member || r == Viewer || r == Guest }

// Known reports whether any caller can have the role.
func (r Role) Known() bool { return r.OfAccount() || r == Anonymous }

// ParseRole returns the role that an account or a token may have under this name.
func ParseRole(name string) (Role, error) {
	if r := Role(name); r.OfAccount() {
		return r, nil
	}
	return "", fault.New(fault.Invalid, "%.40q is not a role; use admin, member, viewer or guest", name).In("role")
}

// covers reports whether r may do all that other may. Neither of member and
// viewer covers the other: one writes, and the other reads everyone's links.
func (r Role) covers(other Role) bool {
	return r == Admin || r == other || r == Member && other == Guest
}

// CappedBy returns the role in which a token of role r acts for a user who now
// has the given role. A viewer token of a member has none: as a viewer it
// would read more than its user, and as a member it would write.
func (r Role) CappedBy(user Role) (capped Role, ok bool) {
	if user.covers(r) || r == Guest {
		return r, true
	}
	return user, r != Viewer
}

// SyncedWith returns a user's role after a sign-in at which the provider's
// groups grant the given one. Groups make and unmake admins, and change no other role.
func (r Role) SyncedWith(granted Role) Role {
	if r == Admin || granted == Admin {
		return granted
	}
	return r
}

// RoleForLimits returns the role whose rate limits the caller meets. An admin's
// token that is confined to a workspace may be a client's, and counts as a member's.
func (c Caller) RoleForLimits() Role {
	if c.Role == Admin && c.Confined != "" {
		return Member
	}
	return c.Role
}

// LimitedBy reports whether a rate limit for these roles applies to r. A limit
// that names no role applies to everyone who cannot SkipLimits. A limit for
// members is one for guests too.
func (r Role) LimitedBy(roles []Role) bool {
	if len(roles) == 0 {
		return !r.Can(SkipLimits)
	}
	return slices.Contains(roles, r) || r == Guest && slices.Contains(roles, Member)
}
