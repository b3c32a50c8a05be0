package accounts

import (
	"context"
	"fmt"
	"slices"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
	"hop/store"
)

// WorkspaceContents describes one thing that another service keeps in a
// workspace, such as "the domain go.example.com". It returns "" if there is none.
type WorkspaceContents func(context.Context, store.Workspace) (string, error)

// AddRemovalCheck makes RemoveWorkspace refuse a workspace that has such
// contents. Call it before the Service is used.
func (s *Service) AddRemovalCheck(contents WorkspaceContents) {
	s.contents = append(s.contents, contents)
}

func (s *Service) linksIn(ctx context.Context, name store.Workspace) (string, error) {
	found, err := s.hasLinks(ctx, store.Scope{Workspaces: []store.Workspace{name}})
	if !found {
		return "", err
	}
	return "links, perhaps deleted ones", nil
}

// RemoveWorkspace removes an empty workspace, and with it its memberships,
// invitations and tokens. Only an admin may.
func (s *Service) RemoveWorkspace(ctx context.Context, c access.Caller, name store.Workspace) error {
	return s.changeUsers(ctx, func(*usersLock) ([]store.RecordWrite, error) {
		row, err := s.workspaceFor(ctx, c, access.ManageWorkspaces, name)
		if err != nil {
			return nil, err
		}
		exclusion, err := s.excludeAdditions(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, contents := range s.contents {
			what, err := contents(ctx, name)
			if err != nil {
				return nil, fmt.Errorf("looking into the workspace %q: %w", name, err)
			}
			if what != "" {
				return nil, fault.New(fault.Conflict, "only an empty workspace can be removed, and %s still has %s", name, what)
			}
		}
		writes, err := s.detach(ctx, c, name)
		if err != nil {
			return nil, fmt.Errorf("removing the workspace %q: %w", name, err)
		}
		writes = append(writes, workspaceTable.Delete(row))
		return slices.Concat(writes, exclusion, s.record(c.Name, audit.WorkspaceRemoved, row.Key, name, "")), nil
	})
}

// detach returns the writes that leave no account, token or invitation with a way into a workspace.
func (s *Service) detach(ctx context.Context, c access.Caller, name store.Workspace) (writes []store.RecordWrite, err error) {
	accounts, err := listAll(ctx, s.store, accountTable)
	if err != nil {
		return nil, err
	}
	for _, row := range accounts {
		if role := row.Value.roleIn(name); role != "" {
			row.Value.leave(name)
			writes = append(writes, s.recordMembership(c.Name, row.Value.Name, name, role, "", ", until the workspace was removed")...)
			writes = append(writes, accountTable.Put(row))
		}
	}
	tokens, err := listAll(ctx, s.store, tokenTable)
	if err != nil {
		return nil, err
	}
	for _, row := range tokens {
		if row.Value.Workspace == name {
			writes = append(writes, s.recordToken(c, audit.TokenRevoked, row)...)
			writes = append(writes, tokenTable.Delete(row))
		}
	}
	invitations, err := deleteWhere(ctx, s.store, invitationTable, func(i invitation) bool { return i.Workspace == name })
	return append(writes, invitations...), err
}
