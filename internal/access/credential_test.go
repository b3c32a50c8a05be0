package access

import (
	"slices"
	"testing"
)

func TestALesserTokenCannotTouchWhatHasAGreaterRole(t *testing.T) {
	t.Parallel()
	reaches := map[Role][]Role{
		Admin:  {Admin, Member, Viewer, Guest},
		Member: {Member, Guest},
		Viewer: {Viewer},
		Guest:  {Guest},
	}
	for role, within := range reaches {
		c := Caller{Name: "ann", Role: role}
		for other := range reaches {
			want := slices.Contains(within, other)
			for what, got := range map[string]bool{
				"make a token":                       role.CheckGrant(other) == nil,
				"end a session":                      c.CheckEndSession(other) == nil,
				"revoke a token of an admin account": c.CheckRevokeToken(Admin, other, "") == nil,
			} {
				if got != want {
					t.Errorf("may a %s %s with the role %s: got %t, want %t", role, what, other, got, want)
				}
			}
			wantChannel := want && role != Guest // a guest has no personal channels
			if got := c.CanManageChannel(OwnedBy("ann"), other); got != wantChannel {
				t.Errorf("may a %s manage a channel with the role %s: got %t, want %t", role, other, got, wantChannel)
			}
			if err := c.CheckRevokeToken(role, other, ""); err != nil {
				t.Errorf("a caller with all of their account's role %s cannot revoke their %s token: %v", role, other, err)
			}
		}
	}
}

func TestAManagerManagesTheWorkspacesTokensAndChannelsOfAnyRole(t *testing.T) {
	t.Parallel()
	c := Caller{Name: "ann", Role: Guest, Workspaces: Memberships{"acme": WorkspaceManager}}
	if c.CheckRevokeToken(Admin, Admin, "acme") != nil || !c.CanManageChannel(In("acme"), Admin) {
		t.Error("a manager is refused in their own workspace")
	}
	if c.CheckRevokeToken(Admin, Admin, "other") == nil || c.CanManageChannel(In("other"), Guest) {
		t.Error("a manager is allowed in another workspace")
	}
}
