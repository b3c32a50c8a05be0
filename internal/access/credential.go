package access

import (
	"hop/internal/platform/fault"
	"hop/store"
)

// A token can have a lesser role than its account. The rules in this file keep
// it from making, ending or taking over anything that has a greater role.

// CanGrant reports whether r may make a token with the given role.
func (r Role) CanGrant(token Role) bool { return r.covers(token) }

// CheckGrant is CanGrant, with an error that explains a refusal.
func (r Role) CheckGrant(token Role) error {
	if r.CanGrant(token) {
		return nil
	}
	why := "it could do more than they can"
	if token == Viewer {
		why = "it would read everyone's links; for a token that only reads, give it the scope read"
	}
	return fault.New(fault.Forbidden, "a %s's token cannot have the role %s: %s", r, token, why).In("role")
}

// CheckRevokeToken decides about a token that the caller can list. It takes the role
// of the caller's account, and the token's role and workspace. A caller who has all of
// the account's role may revoke any such token, even one made before a demotion.
func (c Caller) CheckRevokeToken(account, token Role, workspace store.Workspace) error {
	if c.Role.covers(token) || c.Role.covers(account) || c.CanOn(ManageTokens, In(workspace)) {
		return nil
	}
	return fault.New(fault.Forbidden, "a %s token cannot revoke one with the role %s", c.Role, token)
}

// CheckEndSession decides about a session of the given role that the caller can list.
func (c Caller) CheckEndSession(session Role) error {
	if c.Role.covers(session) {
		return nil
	}
	return fault.New(fault.Forbidden, "a %s token cannot end a session with the role %s", c.Role, session)
}

// CanManageChannel reports whether the caller may see and change a notification channel
// that hears what the given role may know. A token with a lesser role than a personal
// channel's may not, or it could have an admin's messages sent to itself.
func (c Caller) CanManageChannel(channel Target, hearsAs Role) bool {
	return c.CanOn(ManageChannels, channel) && (channel.Workspace != "" || c.Role.covers(hearsAs))
}
