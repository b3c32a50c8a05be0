package dashboard

import (
	"cmp"
	"fmt"
	"strings"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
	"hop/store"
)

type usersPage struct {
	frame
	Users       []accounts.User
	Services    []accounts.ServiceAccount
	Invitations []accounts.Invitation
	// Form adds a user, and Erasure erases one who was removed.
	Form, Erasure *form
	Roles         []option
}

// userPath has the name in its query, since a name can look like any path.
func userPath(name string) string { return address("/-/users/edit", "name", name) }

func (d *Dashboard) usersPage(r *request) error { return d.showUsers(r, newForm(nil)) }

func (d *Dashboard) showUsers(r *request, f *form) error { return d.showUserForms(r, f, newForm(nil)) }

func (d *Dashboard) showUserForms(r *request, f, erasure *form) error {
	all, err := d.cfg.Accounts.Users(r.Context(), r.caller)
	if err != nil {
		return err
	}
	page := usersPage{frame: r.frame("Users"), Users: all, Form: f, Erasure: erasure, Roles: roleOptions(access.Admin)}
	page.Here = "/-/users"
	page.Services, err = d.cfg.Accounts.ServiceAccounts(r.Context(), r.caller)
	if err != nil {
		return err
	}
	page.Invitations, err = d.cfg.Accounts.Invitations(r.Context(), r.caller, "")
	if err != nil {
		return err
	}
	return render(r, "users.html", page)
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

// manageUserPage is what an admin sees of a user.
type manageUserPage struct {
	userPage
	Roles []option
	// ServiceTokens are those that the user made. They would outlast the user's removal.
	ServiceTokens []accounts.Token
	CanMail       bool
	// PasswordLink was just made, and is in this answer alone.
	PasswordLink *accounts.PasswordLink
}

func (d *Dashboard) userPage(r *request) error { return d.showUser(r, newForm(nil), nil) }

// showUser draws the page of the user whom the request names.
func (d *Dashboard) showUser(r *request, f *form, link *accounts.PasswordLink) error {
	name := r.form.Get("name")
	user, err := d.loadUserPage(r, name, f)
	if err != nil {
		return err
	}
	f.Set("role", cmp.Or(f.Get("role"), string(user.User.Role)))
	page := manageUserPage{userPage: user, Roles: roleOptions(access.Admin), CanMail: d.cfg.Notify.MailReady(), PasswordLink: link}
	page.Here = userPath(name)
	page.ServiceTokens, err = d.cfg.Accounts.ServiceTokensBy(r.Context(), r.caller, name)
	if err != nil {
		return err
	}
	return render(r, "user.html", page)
}

func (d *Dashboard) setRole(r *request) error {
	name := r.form.Get("name")
	user, err := d.cfg.Accounts.SetRole(r.Context(), r.caller, name, access.Role(r.form.Get("role")))
	if err != nil {
		return d.showUser(r, r.reject(err), nil)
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
		return d.showUser(r, r.reject(err), nil)
	}
	return r.done(userPath(name), "The password is set.")
}

func (d *Dashboard) createPasswordLink(r *request) error {
	link, err := d.cfg.Accounts.CreatePasswordLink(r.Context(), r.caller, r.form.Get("name"), r.form.Get("email"))
	if err != nil {
		return d.showUser(r, r.reject(err), nil)
	}
	return d.showUser(r, newForm(nil), &link)
}

// removeUser also removes a service account.
func (d *Dashboard) removeUser(r *request) error {
	name := r.form.Get("name")
	if r.form.Has("erase") {
		return d.eraseUser(r)
	}
	remove, notice := d.cfg.Accounts.RemoveUser, "Removed %s."
	if r.form.Has("revokeServiceTokens") {
		remove, notice = d.cfg.Accounts.RemoveUserAndServiceTokens, "Removed %s, and revoked the service tokens that they made."
	}
	if err := remove(r.Context(), r.caller, name); err != nil {
		return d.showUser(r, r.reject(err), nil)
	}
	return r.done("/-/users", fmt.Sprintf(notice, name))
}

// eraseUser answers the removal of a user with "erase" ticked.
func (d *Dashboard) eraseUser(r *request) error {
	pseudonym, err := d.cfg.Accounts.EraseUser(r.Context(), r.caller, r.form.Get("name"), r.form.Has("revokeServiceTokens"))
	if err != nil {
		return err
	}
	return r.done("/-/users", fmt.Sprintf("Removed and erased. Their links and history now show the name %s.", pseudonym))
}

// eraseFormerUser takes a typed name, so it refuses a current account: a slip must not remove someone.
func (d *Dashboard) eraseFormerUser(r *request) error {
	const field = "formerName"
	refuse := func(err error) error {
		return d.showUserForms(r, newForm(nil), r.reject(fault.From(err).In(field)))
	}
	name := strings.TrimSpace(r.form.Get(field))
	id, err := d.cfg.Accounts.AccountID(r.Context(), store.Owner(name))
	if err != nil {
		return err
	}
	if id != "" {
		return refuse(fault.New(fault.Conflict, "%s still has an account; remove it in the list above first", fault.Quote(name)))
	}
	pseudonym, err := d.cfg.Accounts.EraseUser(r.Context(), r.caller, name, false)
	if err != nil {
		return refuse(err)
	}
	return r.done("/-/users", fmt.Sprintf("Erased. Their links and history now show the name %s.", pseudonym))
}
