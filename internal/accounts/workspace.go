package accounts

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
	"hop/store"
)

// The limits on a workspace's settings.
const (
	maxWorkspaceTitle = 100
	maxGroups         = 100
)

var workspaceName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// Workspace is a set of links, domains, tokens and channels that its members share.
type Workspace struct {
	Name store.Workspace `json:"name"`
	WorkspaceSettings
	// Role is empty for an admin or a viewer who is not a member.
	Role      access.WorkspaceRole `json:"role,omitempty" enum:"viewer,editor,manager" doc:"The caller's role in it, if a member"`
	CreatedAt time.Time            `json:"createdAt"`
}

// WorkspaceSettings is the part of a workspace that an admin chooses.
type WorkspaceSettings struct {
	Title  string       `json:"title" required:"false" maxLength:"100"`
	Open   bool         `json:"open" required:"false" doc:"Makes every member account an editor"`
	Groups []GroupGrant `json:"groups" required:"false" maxItems:"100" doc:"Single sign-on groups whose people are members; shown to managers"`
}

// GroupGrant makes the people of a single sign-on group members of a workspace.
type GroupGrant struct {
	Group string               `json:"group"`
	Role  access.WorkspaceRole `json:"role" enum:"viewer,editor,manager"`
}

// NewWorkspace describes a workspace to add.
type NewWorkspace struct {
	Name string `json:"name" doc:"Lower-case letters, digits, - and _; it cannot be changed"`
	WorkspaceSettings
}

// CheckWorkspaceName refuses a name that no workspace can have.
func CheckWorkspaceName(name string) *fault.Error {
	if workspaceName.MatchString(name) {
		return nil
	}
	return fault.New(fault.Invalid, "%s cannot name a workspace; use 1 to 63 lower-case letters, digits, - and _, such as acme", fault.Quote(name))
}

// clean returns the settings as they are stored.
func (in WorkspaceSettings) clean() (WorkspaceSettings, error) {
	out := WorkspaceSettings{Title: strings.TrimSpace(in.Title), Open: in.Open}
	if !isLine(out.Title, maxWorkspaceTitle) {
		return out, fault.New(fault.Invalid, "a title is one line of at most %d characters", maxWorkspaceTitle).In("title")
	}
	if len(in.Groups) > maxGroups {
		return out, fault.New(fault.Invalid, "there are %d groups, and the limit is %d", len(in.Groups), maxGroups).In("groups")
	}
	for _, grant := range in.Groups {
		grant.Group = strings.TrimSpace(grant.Group)
		if grant.Group == "" || !isLine(grant.Group, maxNameBytes) {
			return out, fault.New(fault.Invalid, "a group's name is one line of 1 to %d characters", maxNameBytes).In("groups")
		}
		if _, err := access.ParseWorkspaceRole(string(grant.Role)); err != nil {
			return out, err.In("groups")
		}
		out.Groups = append(out.Groups, grant)
	}
	return out, nil
}

func isLine(text string, maxRunes int) bool {
	return utf8.ValidString(text) && utf8.RuneCountInString(text) <= maxRunes && !strings.ContainsFunc(text, unicode.IsControl)
}

// describe says, for the audit log, who the settings let in.
func (in WorkspaceSettings) describe() string {
	parts := []string{"closed"}
	if in.Open {
		parts[0] = "open"
	}
	if in.Title != "" {
		parts = append(parts, fmt.Sprintf("title %q", in.Title))
	}
	for _, grant := range in.Groups {
		parts = append(parts, fmt.Sprintf("group %q as %s", grant.Group, grant.Role))
	}
	return strings.Join(parts, ", ")
}

func showWorkspace(c access.Caller, row store.Row[workspace]) Workspace {
	name := store.Workspace(row.Key)
	w := Workspace{
		Name: name, Role: c.Workspaces[name], CreatedAt: row.Value.CreatedAt.Truncate(time.Second),
		WorkspaceSettings: WorkspaceSettings{Title: row.Value.Title, Open: row.Value.Open, Groups: []GroupGrant{}},
	}
	if c.CanOn(access.ManageMembers, access.In(name)) {
		w.Groups = append(w.Groups, row.Value.Groups...)
	}
	return w
}

// allWorkspaces returns every workspace, by name. The result must not be changed.
func (s *Service) allWorkspaces(ctx context.Context, cache *cache) ([]store.Row[workspace], error) {
	if rows := cache.workspaces.Load(); rows != nil {
		return *rows, nil
	}
	rows, err := listAll(ctx, s.store, workspaceTable)
	if err != nil {
		return nil, err
	}
	cache.workspaces.Store(&rows)
	return rows, nil
}

// workspace reads a workspace that must exist, and that the caller may know of.
func (s *Service) workspace(ctx context.Context, c access.Caller, name store.Workspace) (store.Row[workspace], error) {
	if !c.SeesWorkspace(name) || CheckWorkspaceName(string(name)) != nil {
		return store.Row[workspace]{}, access.NoWorkspace(name)
	}
	row, err := workspaceTable.Get(ctx, s.store, string(name))
	switch {
	case err != nil:
		return row, fmt.Errorf("loading the workspace %q: %w", name, err)
	case row.Version == store.Absent:
		return row, access.NoWorkspace(name)
	}
	return row, nil
}

// workspaceFor is workspace for a caller who must be allowed an action in it.
func (s *Service) workspaceFor(ctx context.Context, c access.Caller, a access.Action, name store.Workspace) (store.Row[workspace], error) {
	row, err := s.workspace(ctx, c, name)
	if err != nil {
		return row, err
	}
	return row, c.CheckOn(a, access.In(name))
}

// CheckWorkspace refuses a workspace that does not exist, or in which the caller may not take the action.
func (s *Service) CheckWorkspace(ctx context.Context, c access.Caller, a access.Action, name store.Workspace) error {
	// Memberships are removed with their workspace, so a member's workspace exists and need not be read.
	if c.Workspaces[name] != "" {
		return c.CheckOn(a, access.In(name))
	}
	_, err := s.workspaceFor(ctx, c, a, name)
	return err
}

// WorkspaceSince returns when a workspace was added, not rounded to seconds.
func (s *Service) WorkspaceSince(ctx context.Context, c access.Caller, name store.Workspace) (time.Time, error) {
	row, err := s.workspace(ctx, c, name)
	return row.Value.CreatedAt, err
}

// Workspace returns one workspace.
func (s *Service) Workspace(ctx context.Context, c access.Caller, name store.Workspace) (Workspace, error) {
	row, err := s.workspaceFor(ctx, c, access.ReadWorkspaces, name)
	if err != nil {
		return Workspace{}, err
	}
	return showWorkspace(c, row), nil
}

// Workspaces lists the workspaces that the caller may see, by name.
func (s *Service) Workspaces(ctx context.Context, c access.Caller) ([]Workspace, error) {
	if err := c.CheckListing(access.ReadWorkspaces); err != nil {
		return nil, err
	}
	rows, err := s.allWorkspaces(ctx, s.cache.Load())
	workspaces := []Workspace{}
	for _, row := range rows {
		if c.CanOn(access.ReadWorkspaces, access.In(store.Workspace(row.Key))) {
			workspaces = append(workspaces, showWorkspace(c, row))
		}
	}
	return workspaces, err
}

// AddWorkspace adds a workspace without members. Only an admin may.
func (s *Service) AddWorkspace(ctx context.Context, c access.Caller, in NewWorkspace) (Workspace, error) {
	if err := c.Check(access.ManageWorkspaces); err != nil {
		return Workspace{}, err
	}
	in.Name = strings.TrimSpace(in.Name)
	if err := CheckWorkspaceName(in.Name); err != nil {
		return Workspace{}, err.In("name")
	}
	settings, err := in.clean()
	if err != nil {
		return Workspace{}, err
	}
	row := store.Row[workspace]{Key: in.Name, Value: workspace{WorkspaceSettings: settings, CreatedAt: s.now().UTC()}}
	writes := s.record(c.Name, audit.WorkspaceAdded, in.Name, store.Workspace(in.Name), settings.describe())
	err = s.store.Commit(ctx, store.Change{Records: append(writes, workspaceTable.Put(row), s.allowAdditions(store.Workspace(in.Name)))})
	if store.IsConflict(err) {
		return Workspace{}, fault.New(fault.Conflict, "there is already a workspace named %q", in.Name).In("name")
	}
	if err != nil {
		return Workspace{}, fmt.Errorf("adding the workspace %q: %w", in.Name, err)
	}
	return showWorkspace(c, row), nil
}

// EditWorkspace lets edit change a workspace's settings. Only an admin may.
func (s *Service) EditWorkspace(ctx context.Context, c access.Caller, name store.Workspace, edit func(*WorkspaceSettings) error) (Workspace, error) {
	var row store.Row[workspace]
	err := s.changeUsers(ctx, func(*usersLock) (_ []store.RecordWrite, err error) {
		if row, err = s.workspaceFor(ctx, c, access.ManageWorkspaces, name); err != nil {
			return nil, err
		}
		before := row.Value.WorkspaceSettings
		settings := showWorkspace(c, row).WorkspaceSettings
		if err := edit(&settings); err != nil {
			return nil, err
		}
		if settings, err = settings.clean(); err != nil {
			return nil, err
		}
		if settings.Title == before.Title && settings.Open == before.Open && slices.Equal(settings.Groups, before.Groups) {
			return nil, nil
		}
		row.Value.WorkspaceSettings = settings
		writes := append(s.record(c.Name, audit.WorkspaceChanged, row.Key, name, settings.describe()), workspaceTable.Put(row))
		members, err := s.reapplyGroups(ctx, c.Name, row)
		return append(writes, members...), err
	})
	if err != nil {
		return Workspace{}, err
	}
	return showWorkspace(c, row), nil
}
