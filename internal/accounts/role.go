package accounts

import (
	"context"

	"hop/internal/platform/fault"
	"hop/store"
)

// ParseRole returns the role that an account or a token may have under this name.
func ParseRole(name string) (Role, error) {
	if r := Role(name); r == Admin || r == Member || r == Viewer {
		return r, nil
	}
	return "", fault.New(fault.Invalid, "%.40q is not a role; use admin, member or viewer", name).In("role")
}

// Covers reports whether r may do all that other may. Neither of member and
// viewer covers the other: one writes, and the other reads everyone's links.
func (r Role) Covers(other Role) bool { return r == Admin || r == other }

// cappedBy returns the role in which a token of role r acts for a user who now
// has the given role. A viewer token of a member has none: as a viewer it
// would read more than its user, and as a member it would write.
func (r Role) cappedBy(user Role) (Role, bool) {
	if user.Covers(r) {
		return r, true
	}
	return user, r != Viewer
}

// Standing returns the id of the account that has a name now, or "" if none
// does. With it comes the role left to something that the account set up while
// acting in the given role, which is "" if none is.
func (s *Service) Standing(ctx context.Context, name store.Owner, given Role) (id string, role Role, err error) {
	if name == LocalOwner {
		return string(LocalOwner), given, nil
	}
	row, err := s.account(ctx, string(name))
	if err != nil || !row.Value.exists() {
		return "", "", err
	}
	if role, ok := given.cappedBy(row.Value.Role); ok {
		return row.Value.ID, role, nil
	}
	return row.Value.ID, "", nil
}

// mustBeKnown refuses a caller without credentials.
func (c Caller) mustBeKnown() error {
	if _, err := ParseRole(string(c.Role)); err != nil {
		return fault.New(fault.Unauthorized, "sign in or send a token first")
	}
	return nil
}

// is reports whether name is the caller's own.
func (c Caller) is(name string) bool { return nameKey(string(c.Name)) == nameKey(name) }
