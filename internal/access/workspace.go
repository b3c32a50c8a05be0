package access

import (
	"maps"
	"slices"

	"hop/internal/platform/fault"
	"hop/store"
)

// WorkspaceRole is what a member of a workspace may do there. The values are stored.
type WorkspaceRole string

// The roles in a workspace. Each may do all that the one before it may.
const (
	WorkspaceViewer  WorkspaceRole = "viewer"
	WorkspaceEditor  WorkspaceRole = "editor"
	WorkspaceManager WorkspaceRole = "manager"
)

// rank is 0 for a role that does not exist.
func (r WorkspaceRole) rank() int {
	return slices.Index([]WorkspaceRole{WorkspaceViewer, WorkspaceEditor, WorkspaceManager}, r) + 1
}

// ParseWorkspaceRole returns the workspace role of this name. Its error names no field.
func ParseWorkspaceRole(name string) (WorkspaceRole, *fault.Error) {
	if r := WorkspaceRole(name); r.rank() > 0 {
		return r, nil
	}
	return "", fault.New(fault.Invalid, "%.40q is not a role in a workspace; use viewer, editor or manager", name)
}

// Memberships holds a role for each workspace that someone is in.
type Memberships map[store.Workspace]WorkspaceRole

// Raise gives the role in a workspace, unless a higher one is there already.
func (m Memberships) Raise(workspace store.Workspace, role WorkspaceRole) {
	if role.rank() > m[workspace].rank() {
		m[workspace] = role
	}
}

// Account is what the policy needs to know of an account.
type Account struct {
	Name store.Owner
	// Role is Admin for a service account, whose tokens each have their own.
	Role Role
	// Joined holds the workspaces that the account was made a member of.
	Joined Memberships
}

// Grant is how far a credential lets its holder act for an account. A session
// has the account's role and nothing else.
type Grant struct {
	Role Role
	// Workspace, if set, is all that the holder sees.
	Workspace store.Workspace
	// Scope is empty for ScopeAll.
	Scope TokenScope
	// ReadOnly keeps the holder a viewer in every workspace, whatever role the account gets later.
	ReadOnly bool
}

// Acting returns the caller that an account is under a grant, given the
// workspaces that are open to all members. It is false if the account's present
// role leaves the grant no role to act in.
func (a Account) Acting(g Grant, open []store.Workspace) (Caller, bool) {
	role, ok := g.Role.CappedBy(a.Role)
	if !ok {
		return Caller{}, false
	}
	workspaces := Memberships{}
	maps.Copy(workspaces, a.Joined)
	if role == Member {
		for _, name := range open {
			workspaces.Raise(name, WorkspaceEditor)
		}
	}
	if g.Workspace != "" {
		workspaces = confine(workspaces, g.Workspace, role, a.Role)
	}
	// An admin makes a viewer token in order to have one that only reads.
	readOnly := g.ReadOnly || role == Viewer && a.Role != Viewer
	if readOnly {
		for name := range workspaces {
			workspaces[name] = WorkspaceViewer
		}
	}
	return Caller{Name: a.Name, Role: role, Workspaces: workspaces, Confined: g.Workspace, Scope: g.Scope, ReadOnly: readOnly}, true
}

// confine returns the one membership of a token that is confined to a
// workspace. It is empty once the token's user has left the workspace.
func confine(all Memberships, workspace store.Workspace, token, account Role) Memberships {
	one := Memberships{}
	one.Raise(workspace, all[workspace])
	switch {
	case token == Admin:
		one.Raise(workspace, WorkspaceManager)
	case token == Member && account == Admin:
		one.Raise(workspace, WorkspaceEditor)
	case token == Viewer:
		one.Raise(workspace, WorkspaceViewer)
	}
	return one
}

// workspacesFor returns, sorted, the workspaces whose role lets the caller take an action.
func (c Caller) workspacesFor(a Action) []store.Workspace {
	var names []store.Workspace
	for name := range c.Workspaces {
		if c.canInWorkspace(a, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (c Caller) canInWorkspace(a Action, name store.Workspace) bool {
	needed := policy[a].workspace
	return needed != "" && c.SignedIn() && c.Scope.allows(a) && c.Workspaces[name].rank() >= needed.rank()
}

// DefaultWorkspace returns where the caller's new link goes if neither the
// request nor the domain says. For a caller who can have no personal links and
// may create in just one workspace, it is that workspace. Otherwise it is empty.
func (c Caller) DefaultWorkspace() store.Workspace {
	if c.Can(CreateLinks) {
		return ""
	}
	if names := c.workspacesFor(CreateLinks); len(names) == 1 {
		return names[0]
	}
	return c.Confined
}

// Finds reports whether the caller may add an account to a workspace by its name, and so
// learn that it exists. Guests and service accounts may belong to another client, so only an admin finds them.
func (c Caller) Finds(role Role, service bool) bool {
	return c.Can(ManageUsers) || c.Can(FindAccounts) && role != Guest && !service
}

// CheckInvite refuses an invitation that the caller may not make. A manager may invite only guests.
func (c Caller) CheckInvite(role Role, workspace store.Workspace) error {
	if workspace == "" {
		return c.Check(ManageUsers)
	}
	if err := c.CheckOn(ManageMembers, In(workspace)); err != nil || role == Guest || c.Can(ManageUsers) {
		return err
	}
	return fault.New(fault.Forbidden, "a manager can invite only guests; the role %s takes an admin", role).In("role")
}

// CheckConfined refuses a new token, given as the caller that it would be, if it
// could do nothing in its workspace or more there than c can.
func (c Caller) CheckConfined(token Caller) error {
	name := token.Confined
	role := token.Workspaces[name]
	switch {
	case role == "":
		return fault.New(fault.Invalid, "%s is not a member of the workspace %s", token.Name, name).In("workspace")
	case c.CanOnAll(ManageMembers), role == WorkspaceViewer && c.CanOnAll(ReadLinks), c.Workspaces[name].rank() >= role.rank():
		return nil
	}
	return fault.New(fault.Forbidden, "the token could do more in %s than its maker can", name).In("workspace")
}
