package dashboard

import (
	"cmp"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
)

// userPage is about one user: the caller's own account, or another's for an admin.
type userPage struct {
	frame
	User     accounts.User
	Sessions []accounts.Session
	Form     *form
	Roles    []option
}

func (d *Dashboard) showUser(r *request, template, name string, f *form) error {
	user, err := d.cfg.Accounts.User(r.Context(), r.caller, name)
	if err != nil {
		return err
	}
	sessions, err := d.cfg.Accounts.Sessions(r.Context(), r.caller, name)
	if err != nil {
		return err
	}
	f.Set("role", cmp.Or(f.Get("role"), string(user.Role)))
	page := userPage{r.frame(string(user.Name)), user, sessions, f, roleOptions(access.Admin)}
	page.Here = "/-/account"
	if template == "user.html" {
		page.Here = userPath(name)
	}
	return render(r, template, page)
}

func (d *Dashboard) accountPage(r *request) error {
	return d.showUser(r, "account.html", string(r.caller.Name), newForm(nil))
}

func (d *Dashboard) changePassword(r *request) error {
	err := d.attempt(r, string(r.caller.Name), fault.Forbidden, func() error {
		return d.cfg.Accounts.ChangePassword(r.Context(), r.caller, r.form.Get("currentPassword"), r.form.Get("password"))
	})
	if err != nil {
		return d.showUser(r, "account.html", string(r.caller.Name), r.reject(err))
	}
	return r.done("/-/account", "Your password is changed, and your other sessions have ended.")
}

func (d *Dashboard) revokeSession(r *request) error {
	if err := d.cfg.Accounts.RevokeSession(r.Context(), r.caller, r.form.Get("id")); err != nil {
		return err
	}
	return r.done(ownPage(r.form.Get("back")), "The session has ended.")
}

// roleOptions lists the roles that someone of the given role can hand on.
func roleOptions(of access.Role) []option {
	var options []option
	for _, o := range []option{
		{string(access.Member), "Member: their own links"},
		{string(access.Viewer), "Viewer: reads all links"},
		{string(access.Admin), "Admin: everything"},
	} {
		if of.Covers(access.Role(o.Value)) {
			options = append(options, o)
		}
	}
	return options
}
