package accounts

import (
	"context"
	"slices"

	"hop/internal/access"
	"hop/store"
)

// GroupsGrantWorkspaces reports whether any workspace takes its members from single sign-on groups.
func (s *Service) GroupsGrantWorkspaces(ctx context.Context) (bool, error) {
	rows, err := s.allWorkspaces(ctx, s.cache.Load())
	return slices.ContainsFunc(rows, func(row store.Row[workspace]) bool { return len(row.Value.Groups) > 0 }), err
}

// joinByGroups gives an account the workspaces of its single sign-on groups, in
// place of those of its last sign-in. It returns the entries for the audit log.
func (s *Service) joinByGroups(ctx context.Context, a *account, groups []string) ([]store.RecordWrite, error) {
	workspaces, err := listAll(ctx, s.store, workspaceTable)
	if err != nil {
		return nil, err
	}
	a.Groups = nil
	var writes []store.RecordWrite
	for _, row := range workspaces {
		for _, grant := range row.Value.Groups {
			if slices.Contains(groups, grant.Group) && !slices.Contains(a.Groups, grant.Group) {
				a.Groups = append(a.Groups, grant.Group)
			}
		}
		writes = append(writes, s.applyGroups(a.Name, a, row)...)
	}
	return writes, nil
}

// applyGroups sets the role that an account's groups give it in a workspace. It returns the audit entry of a change.
func (s *Service) applyGroups(by store.Owner, a *account, row store.Row[workspace]) []store.RecordWrite {
	name := store.Workspace(row.Key)
	before := a.roleIn(name)
	if a.GroupWorkspaces == nil {
		a.GroupWorkspaces = access.Memberships{}
	}
	delete(a.GroupWorkspaces, name)
	for _, grant := range row.Value.Groups {
		if slices.Contains(a.Groups, grant.Group) {
			a.GroupWorkspaces.Raise(name, grant.Role)
		}
	}
	return s.recordMembership(by, a.Name, name, before, a.roleIn(name), ", by single sign-on groups")
}

// reapplyGroups returns the writes that bring a workspace's members by group in
// line with its new settings. Otherwise the people of a group that was taken out
// would stay until they next signed in, and their tokens for ever.
func (s *Service) reapplyGroups(ctx context.Context, by store.Owner, edited store.Row[workspace]) ([]store.RecordWrite, error) {
	rows, err := listAll(ctx, s.store, accountTable)
	if err != nil {
		return nil, err
	}
	name := store.Workspace(edited.Key)
	var writes []store.RecordWrite
	for _, row := range rows {
		before := row.Value.GroupWorkspaces[name]
		if before == "" {
			continue
		}
		entry := s.applyGroups(by, &row.Value, edited)
		if row.Value.GroupWorkspaces[name] != before {
			writes = append(append(writes, entry...), accountTable.Put(row))
		}
	}
	return writes, nil
}
