package dashboard

import (
	"fmt"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
)

type usersPage struct {
	frame
	Users []accounts.User
	Form  *form
	Roles []option
}

// userPath has the name in its query, since a name can look like any path.
func userPath(name string) string { return address("/-/users/edit", "name", name) }

func (d *Dashboard) usersPage(r *request) error { return d.showUsers(r, newForm(nil)) }

func (d *Dashboard) showUsers(r *request, f *form) error {
	all, err := d.cfg.Accounts.Users(r.Context(), r.caller)
	if err != nil {
		return err
	}
	return render(r, "users.html", usersPage{r.frame("Users"), all, f, roleOptions(access.Admin)})
}

func (d *Dashboard) addUser(r *request) error {
	f := r.form
	in := accounts.NewUser{
		Name: f.Get("name"), Role: access.Role(f.Get("role")), Password: f.Get("password"), AdoptLinks: f.Has("adoptLinks"),
	}
	if in.Password == "" && f.Has(retypeField) && !f.Has("noPassword") {
		lost := fault.New(fault.Invalid, "type the password again, or tick “No password”").In("password")
		return d.showUsers(r, r.reject(lost))
	}
	user, err := d.cfg.Accounts.AddUser(r.Context(), r.caller, in)
	if err != nil {
		return d.showUsers(r, r.reject(err))
	}
	if !user.HasPassword {
		return r.done("/-/users", fmt.Sprintf("Added %s, who has no password and so cannot sign in.", user.Name))
	}
	return r.done("/-/users", fmt.Sprintf("Added %s.", user.Name))
}

func (d *Dashboard) userPage(r *request) error {
	return d.showUser(r, "user.html", r.form.Get("name"), newForm(nil))
}

func (d *Dashboard) setRole(r *request) error {
	name := r.form.Get("name")
	user, err := d.cfg.Accounts.SetRole(r.Context(), r.caller, name, access.Role(r.form.Get("role")))
	if err != nil {
		return d.showUser(r, "user.html", name, r.reject(err))
	}
	back := userPath(name)
	if user.Name == r.caller.Name {
		back = "/-/account" // the admins' pages may be closed now
	}
	return r.done(back, fmt.Sprintf("%s now has the role %s.", user.Name, user.Role))
}

func (d *Dashboard) setPassword(r *request) error {
	name := r.form.Get("name")
	if err := d.cfg.Accounts.SetPassword(r.Context(), r.caller, name, r.form.Get("password")); err != nil {
		return d.showUser(r, "user.html", name, r.reject(err))
	}
	return r.done(userPath(name), "The password is set.")
}

func (d *Dashboard) removeUser(r *request) error {
	name := r.form.Get("name")
	if err := d.cfg.Accounts.RemoveUser(r.Context(), r.caller, name); err != nil {
		return d.showUser(r, "user.html", name, r.reject(err))
	}
	return r.done("/-/users", fmt.Sprintf("Removed %s.", name))
}
