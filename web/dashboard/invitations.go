package dashboard

import (
	"cmp"

	"hop/internal/access"
	"hop/internal/accounts"
)

type invitePage struct {
	frame
	Form *form
	// Roles is empty for a manager, who can invite only guests.
	Roles, Workspaces, WorkspaceRoles []option
	CanMail                           bool
	// Created is the invitation that was just made. Its link is in this answer alone.
	Created *accounts.CreatedInvitation
	// Back is the page that lists the invitation.
	Back string
}

func (d *Dashboard) invitePage(r *request) error {
	f := formOf("workspace", r.form.Get("workspace"))
	if name := r.formWorkspace(); name != "" {
		if err := d.cfg.Accounts.CheckWorkspace(r.Context(), r.caller, access.ManageMembers, name); err != nil {
			return err
		}
		f.Set("role", string(access.Guest))
	}
	return d.showInvite(r, f, nil)
}

func (d *Dashboard) showInvite(r *request, f *form, created *accounts.CreatedInvitation) error {
	page := invitePage{
		Form: f, Created: created, CanMail: d.cfg.Notify.MailReady(), Back: workspacesPath,
		Workspaces: r.workspaceOptionsIn(showAll, access.ManageMembers, "None"), WorkspaceRoles: workspaceRoleOptions(),
	}
	if r.caller.Can(access.ManageUsers) {
		page.Roles = roleOptions(access.Admin)
		if len(r.workspaces) > 0 {
			// Choosing a client's workspace must not make the client a member, who edits every open workspace.
			page.Roles = append([]option{{"", "Guest in a workspace, else member"}}, page.Roles...)
		}
		page.Back = "/-/users"
	}
	if w, found := r.findWorkspace(r.formWorkspace()); found {
		page.Back = workspacePath(w.Name)
	}
	r.menuPath = page.Back
	page.frame = r.frame("Invite someone")
	return render(r, "invite.html", page)
}

func (d *Dashboard) invite(r *request) error {
	f := r.form
	in := accounts.NewInvitation{Role: access.Role(f.Get("role")), Workspace: r.formWorkspace(), Email: f.Get("email")}
	if in.Workspace != "" {
		in.WorkspaceRole = access.WorkspaceRole(f.Get("workspaceRole"))
	}
	created, err := d.cfg.Accounts.Invite(r.Context(), r.caller, in)
	if err != nil {
		return d.showInvite(r, r.reject(err), nil)
	}
	f.Del("email") // the rest may well suit the next invitation
	return d.showInvite(r, f, &created)
}

func (d *Dashboard) revokeInvitation(r *request) error {
	if err := d.cfg.Accounts.RevokeInvitation(r.Context(), r.caller, r.form.Get("id")); err != nil {
		return err
	}
	return r.done(ownPage(cmp.Or(r.form.Get("back"), workspacesPath)), "The invitation is revoked.")
}
