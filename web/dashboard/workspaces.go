package dashboard

import (
	"fmt"
	"strings"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/store"
)

const workspacesPath = "/-/workspaces"

func workspacePath(name store.Workspace) string { return workspacesPath + "/" + string(name) }

// pathWorkspace returns the workspace that the path names.
func (r *request) pathWorkspace() store.Workspace { return store.Workspace(r.PathValue("workspace")) }

func workspaceRoleOptions() []option {
	return []option{
		{string(access.WorkspaceViewer), "Viewer: reads links and statistics"},
		{string(access.WorkspaceEditor), "Editor: also changes links"},
		{string(access.WorkspaceManager), "Manager: also manages members"},
	}
}

type workspacesPage struct {
	frame
	Workspaces []accounts.Workspace
	// Search is nil while there are few workspaces.
	Search *form
	Form   *form
}

func (d *Dashboard) workspacesPage(r *request) error { return showWorkspaces(r, r.form, newForm(nil)) }

func showWorkspaces(r *request, query, f *form) error {
	page := workspacesPage{frame: r.frame("Workspaces"), Workspaces: r.workspacesMatching(query.Get("q")), Form: f}
	if len(r.workspaces) > maxSwitcherEntries || query.Uses("q") {
		page.Search = query
	}
	return render(r, "workspaces.html", page)
}

func (d *Dashboard) addWorkspace(r *request) error {
	in := accounts.NewWorkspace{Name: r.form.Get("name"), WorkspaceSettings: workspaceSettings(r.form)}
	w, err := d.cfg.Accounts.AddWorkspace(r.Context(), r.caller, in)
	if err != nil {
		return showWorkspaces(r, newForm(nil), r.reject(err))
	}
	return r.done(workspacePath(w.Name), fmt.Sprintf("Added %s.", w.Name))
}

// groupsField names the field that lists, one to a line, the single sign-on groups with a role.
func groupsField(role access.WorkspaceRole) string { return string(role) + "-groups" }

func workspaceSettings(f *form) accounts.WorkspaceSettings {
	settings := accounts.WorkspaceSettings{Title: f.Get("title"), Open: f.Has("open")}
	for _, o := range workspaceRoleOptions() {
		role := access.WorkspaceRole(o.Value)
		for line := range strings.Lines(f.Get(groupsField(role))) {
			if group := strings.TrimSpace(line); group != "" {
				settings.Groups = append(settings.Groups, accounts.GroupGrant{Group: group, Role: role})
			}
		}
	}
	return settings
}

// workspaceForm undoes workspaceSettings.
func workspaceForm(settings accounts.WorkspaceSettings) *form {
	f := formOf("title", settings.Title)
	if settings.Open {
		f.Set("open", "on")
	}
	for _, grant := range settings.Groups {
		name := groupsField(grant.Role)
		f.Set(name, f.Get(name)+grant.Group+"\n")
	}
	return f
}

type workspacePage struct {
	frame
	Workspace   accounts.Workspace
	Members     []accounts.Member
	Invitations []accounts.Invitation
	Roles       []option
	// Form holds the settings, and MemberForm an account to add.
	Form, MemberForm *form
	// Joined is set if the caller is among the members, and so can leave.
	Joined                     bool
	Manages, CanAdd, HasGroups bool
}

func (d *Dashboard) workspacePage(r *request) error { return d.showWorkspace(r, nil, newForm(nil)) }

// showWorkspace fills in the settings from the workspace, unless it is given a form of them.
func (d *Dashboard) showWorkspace(r *request, settings, member *form) error {
	w, err := d.cfg.Accounts.Workspace(r.Context(), r.caller, r.pathWorkspace())
	if err != nil {
		return err
	}
	if settings == nil {
		settings = workspaceForm(w.WorkspaceSettings)
	}
	page := workspacePage{
		frame: r.frame(workspaceLabel(w)), Workspace: w, Form: settings, MemberForm: member, Roles: workspaceRoleOptions(),
		Manages: r.caller.CanOn(access.ManageMembers, access.In(w.Name)), HasGroups: d.cfg.SSO != nil || len(w.Groups) > 0,
	}
	page.Here = workspacePath(w.Name)
	page.CanAdd = page.Manages && r.caller.Can(access.FindAccounts)
	self, err := d.cfg.Accounts.User(r.Context(), r.caller, string(r.caller.Name))
	if err != nil {
		return err
	}
	page.Joined = self.Workspaces[w.Name] != ""
	if page.SeesPeople(w.Name) {
		page.Members, err = d.cfg.Accounts.Members(r.Context(), r.caller, w.Name)
		if err != nil {
			return err
		}
	}
	if page.Manages {
		page.Invitations, err = d.cfg.Accounts.Invitations(r.Context(), r.caller, w.Name)
		if err != nil {
			return err
		}
	}
	return render(r, "workspace.html", page)
}

func (d *Dashboard) editWorkspace(r *request) error {
	w, err := d.cfg.Accounts.EditWorkspace(r.Context(), r.caller, r.pathWorkspace(), func(s *accounts.WorkspaceSettings) error {
		groups := s.Groups
		*s = workspaceSettings(r.form)
		if !r.form.Has(groupsField(access.WorkspaceViewer)) {
			s.Groups = groups // the form had no fields for them
		}
		return nil
	})
	if err != nil {
		return d.showWorkspace(r, r.reject(err), newForm(nil))
	}
	return r.done(workspacePath(w.Name), "Saved.")
}

func (d *Dashboard) removeWorkspace(r *request) error {
	if err := d.cfg.Accounts.RemoveWorkspace(r.Context(), r.caller, r.pathWorkspace()); err != nil {
		return err
	}
	return r.done(workspacesPath, fmt.Sprintf("Removed %s.", r.pathWorkspace()))
}

// setMember adds an account to the workspace, or changes its role there.
func (d *Dashboard) setMember(r *request) error {
	name, account := r.pathWorkspace(), strings.TrimSpace(r.form.Get("account"))
	member, err := d.cfg.Accounts.SetMember(r.Context(), r.caller, name, account, access.WorkspaceRole(r.form.Get("role")))
	switch {
	case err == nil:
		return r.done(workspacePath(name), fmt.Sprintf("%s now has the role %s in %s.", member.Account, member.Role, name))
	case r.form.Has("add"):
		return d.showWorkspace(r, nil, r.reject(err))
	}
	return err
}

// removeMember is also how one leaves.
func (d *Dashboard) removeMember(r *request) error {
	name, account := r.pathWorkspace(), r.form.Get("account")
	if err := d.cfg.Accounts.RemoveMember(r.Context(), r.caller, name, account); err != nil {
		return err
	}
	if account == string(r.caller.Name) {
		return r.done("/-/links", fmt.Sprintf("You are no longer a member of %s.", name))
	}
	return r.done(workspacePath(name), fmt.Sprintf("Removed %s from %s.", account, name))
}
