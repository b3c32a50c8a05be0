package accounts

import (
	"context"
	"fmt"
	"maps"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
	"hop/store"
)

// Member is an account in a workspace.
type Member struct {
	Account store.Owner          `json:"account"`
	Role    access.WorkspaceRole `json:"role" enum:"viewer,editor,manager"`
	ByGroup bool                 `json:"byGroup" doc:"The role comes from a single sign-on group, and is renewed at each sign-in"`
}

// memberships returns a new map of the account's workspaces, without those that are merely open to it.
func (a account) memberships() access.Memberships {
	all := access.Memberships{}
	maps.Copy(all, a.Workspaces)
	for name, role := range a.GroupWorkspaces {
		all.Raise(name, role)
	}
	return all
}

func (a account) roleIn(name store.Workspace) access.WorkspaceRole {
	one := access.Memberships{name: a.Workspaces[name]}
	one.Raise(name, a.GroupWorkspaces[name])
	return one[name]
}

func (a account) member(name store.Workspace) Member {
	role := a.roleIn(name)
	return Member{Account: a.Name, Role: role, ByGroup: role != a.Workspaces[name]}
}

// join sets the account's role. A group can raise it again at the next sign-in.
func (a *account) join(name store.Workspace, role access.WorkspaceRole) {
	a.leave(name)
	if a.Workspaces == nil {
		a.Workspaces = access.Memberships{}
	}
	a.Workspaces[name] = role
}

func (a *account) leave(name store.Workspace) {
	delete(a.Workspaces, name)
	delete(a.GroupWorkspaces, name)
}

// Members lists a workspace's members by name. Those to whom it is merely open are not among them.
func (s *Service) Members(ctx context.Context, c access.Caller, name store.Workspace) ([]Member, error) {
	if _, err := s.workspaceFor(ctx, c, access.ReadWorkspaces, name); err != nil {
		return nil, err
	}
	rows, err := listAll(ctx, s.store, accountTable)
	if err != nil {
		return nil, err
	}
	members := []Member{}
	for _, row := range rows {
		if row.Value.roleIn(name) != "" {
			members = append(members, row.Value.member(name))
		}
	}
	return members, nil
}

// SetMember adds a user or a service account to a workspace, or changes its role there.
func (s *Service) SetMember(ctx context.Context, c access.Caller, name store.Workspace, accountName string, role access.WorkspaceRole) (Member, error) {
	var member Member
	err := s.changeUsers(ctx, func(*usersLock) ([]store.RecordWrite, error) {
		if _, err := s.workspaceFor(ctx, c, access.ManageMembers, name); err != nil {
			return nil, err
		}
		if _, err := access.ParseWorkspaceRole(string(role)); err != nil {
			return nil, err.In("role")
		}
		row, err := s.account(ctx, accountName)
		if err != nil {
			return nil, err
		}
		before := row.Value.roleIn(name)
		switch {
		case !row.Value.exists() && c.Can(access.ManageUsers):
			return nil, fault.New(fault.NotFound, "there is no account named %s", fault.Quote(accountName)).In("account")
		case !row.Value.exists(), before == "" && !c.Finds(row.Value.Role, row.Value.Service):
			return nil, fault.New(fault.NotFound, "you can add nobody named %s; check the name, or send an invitation", fault.Quote(accountName)).In("account")
		case row.Value.Name == c.Name && row.Value.member(name).ByGroup && !c.Can(access.ManageUsers):
			// The role would then outlast the caller's place in the group.
			return nil, fault.New(fault.Forbidden, "your role in %s comes from a group; ask another manager to change it", name).In("account")
		}
		row.Value.join(name, role)
		member = row.Value.member(name)
		return append(s.recordMembership(c.Name, row.Value.Name, name, before, role, ""), accountTable.Put(row)), nil
	})
	return member, err
}

// RemoveMember takes an account out of a workspace. Members may also remove themselves.
func (s *Service) RemoveMember(ctx context.Context, c access.Caller, name store.Workspace, accountName string) error {
	action := access.ManageMembers
	if nameKey(accountName) == nameKey(string(c.Name)) && c.Can(access.ManageAccount) {
		action = access.ReadWorkspaces
	}
	return s.changeUsers(ctx, func(*usersLock) ([]store.RecordWrite, error) {
		if _, err := s.workspaceFor(ctx, c, action, name); err != nil {
			return nil, err
		}
		row, err := s.account(ctx, accountName)
		if err != nil {
			return nil, err
		}
		before := row.Value.roleIn(name)
		if before == "" {
			return nil, fault.New(fault.NotFound, "%s has no member named %s", name, fault.Quote(accountName)).In("account")
		}
		row.Value.leave(name)
		return append(s.recordMembership(c.Name, row.Value.Name, name, before, "", ""), accountTable.Put(row)), nil
	})
}

// recordMembership returns the audit entry for a change of role, if it is one.
// An empty role means no membership. The cause ends the entry's detail.
func (s *Service) recordMembership(by, member store.Owner, name store.Workspace, before, after access.WorkspaceRole, cause string) []store.RecordWrite {
	switch {
	case before == after:
		return nil
	case before == "":
		return s.record(by, audit.MemberAdded, string(member), name, fmt.Sprint("as ", after, cause))
	case after == "":
		return s.record(by, audit.MemberRemoved, string(member), name, fmt.Sprint("was ", before, cause))
	}
	return s.record(by, audit.MemberRoleChanged, string(member), name, fmt.Sprint("from ", before, " to ", after, cause))
}
