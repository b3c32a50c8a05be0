package dashboard

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/store"
)

// The switcher chooses what pages show, and never what a form does: a form that
// creates something names its workspace in a field of its own. The choice is in
// each page's menus and forms, so that two tabs can differ. A cookie remembers
// the last choice for an address that has none.

const (
	// shownField names the parameter and the hidden field that hold the choice.
	shownField = "in"
	shownLife  = 365 * 24 * time.Hour

	// maxSwitcherEntries is how many workspaces the switcher lists. Its search finds the others.
	maxSwitcherEntries = 8
)

// shown is the choice of the switcher: a workspace's name, or one of two values
// that cannot be a name. It is empty for a caller who sees no workspace.
type shown string

const (
	showAll      shown = "_all"
	showPersonal shown = "_personal"
)

// workspace is empty unless one workspace is chosen.
func (s shown) workspace() store.Workspace {
	if s == showAll || s == showPersonal {
		return ""
	}
	return store.Workspace(s)
}

// includes reports whether the things of a workspace, or of none, are shown.
func (s shown) includes(name store.Workspace) bool {
	return s == showAll || s.workspace() == name
}

// within returns the links that are shown.
func (s shown) within() links.Within {
	return links.Within{Workspace: s.workspace(), Personal: s == showPersonal}
}

// loadWorkspaces finds the caller's workspaces, and the remembered choice if it still holds.
func (r *request) loadWorkspaces() (err error) {
	r.workspaces, err = r.d.cfg.Accounts.Workspaces(r.Context(), r.caller)
	if err != nil {
		return fmt.Errorf("listing the workspaces of %s: %w", r.caller.Name, err)
	}
	if len(r.workspaces) > 0 {
		r.shown = showAll
		r.show(shown(r.cookie(shownCookie)))
	}
	return nil
}

// show makes a choice, and reports whether it is open to the caller.
func (r *request) show(choice shown) bool {
	_, found := r.findWorkspace(choice.workspace())
	if !found && choice != showAll && choice != showPersonal {
		return false
	}
	// Without a switcher there would be no way back from a choice.
	if r.hasSwitcher() && (choice != showPersonal || r.caller.Can(access.CreateLinks)) {
		r.shown = choice
	}
	return true
}

// hasSwitcher is false for someone who has nothing to choose between, as a guest with one workspace.
func (r *request) hasSwitcher() bool {
	return len(r.workspaces) > 1 || len(r.workspaces) == 1 && r.caller.Can(access.ReadLinks)
}

// readShown takes up the choice that the address or the form has, and remembers it.
func (r *request) readShown() error {
	if choice := shown(r.form.Get(shownField)); choice != "" {
		// A form is still carried out: its own fields say where.
		if !r.show(choice) && !r.fromOwnPage() {
			return access.NoWorkspace(choice.workspace())
		}
		r.rememberShown()
	}
	r.putShownInQuery()
	return nil
}

func (r *request) rememberShown() {
	if r.hasSwitcher() && r.cookie(shownCookie) != string(r.shown) {
		r.setCookie(shownCookie, string(r.shown), shownLife)
	}
}

// putShownInQuery keeps the choice in the links that a page makes from its query.
func (r *request) putShownInQuery() {
	if r.Method != http.MethodPost && r.hasSwitcher() {
		r.form.Set(shownField, string(r.shown))
	}
}

// bringIntoView changes the choice if it leaves out a workspace, or what belongs to none.
func (r *request) bringIntoView(name store.Workspace) {
	if !r.shown.includes(name) {
		r.show(cmp.Or(shown(name), showAll))
		r.rememberShown()
		r.putShownInQuery()
	}
}

// shownParameter is the value for shownField in a page's links and forms, or empty if they need none.
func (r *request) shownParameter() string {
	if !r.hasSwitcher() {
		return ""
	}
	return string(r.shown)
}

func (r *request) findWorkspace(name store.Workspace) (accounts.Workspace, bool) {
	at := slices.IndexFunc(r.workspaces, func(w accounts.Workspace) bool { return w.Name == name })
	if at < 0 {
		return accounts.Workspace{Name: name}, false
	}
	return r.workspaces[at], true
}

// workspaceLabel has the name too, unless the title only differs from it in case: titles need not be unique.
func workspaceLabel(w accounts.Workspace) string {
	switch {
	case w.Title == "":
		return string(w.Name)
	case strings.EqualFold(w.Title, string(w.Name)):
		return w.Title
	}
	return fmt.Sprintf("%s (%s)", w.Title, w.Name)
}

// workspaceOptions lists where the caller may take an action, among what is
// shown. none is the label for no workspace. A form without options is of no use.
func (r *request) workspaceOptions(action access.Action, none string) []option {
	return r.workspaceOptionsIn(r.shown, action, none)
}

func (r *request) workspaceOptionsIn(among shown, action access.Action, none string) []option {
	var options []option
	if among.includes("") && r.caller.Can(action) {
		options = []option{{"", none}}
	}
	for _, w := range r.workspaces {
		if among.includes(w.Name) && r.caller.CanOn(action, access.In(w.Name)) {
			options = append(options, option{string(w.Name), workspaceLabel(w)})
		}
	}
	return options
}

// offers reports whether a workspace, or none, is among the workspaceOptions for an action.
func (r *request) offers(action access.Action, name store.Workspace) bool {
	return slices.ContainsFunc(r.workspaceOptions(action, ""), func(o option) bool { return o.Value == string(name) })
}

// formWorkspace returns the workspace that the form names.
func (r *request) formWorkspace() store.Workspace { return store.Workspace(r.form.Get("workspace")) }

// workspacesMatching returns those whose name or title holds the text. One with just that name comes first.
func (r *request) workspacesMatching(text string) []accounts.Workspace {
	text = store.Fold(strings.TrimSpace(text))
	var found []accounts.Workspace
	for _, w := range r.workspaces {
		switch {
		case string(w.Name) == text:
			found = slices.Insert(found, 0, w)
		case strings.Contains(string(w.Name), text) || strings.Contains(store.Fold(w.Title), text):
			found = append(found, w)
		}
	}
	return found
}

// switcher is the control in the header. It has no entries if there is nothing to choose.
type switcher struct {
	Label   string
	Entries []choice
	// More counts the workspaces that match and are not among the entries.
	More int
	// Page is the path that the entries lead to.
	Page string
	// Search is what the entries were picked by. Searchable is set if they do not all fit.
	Search     string
	Searchable bool
}

func (r *request) switcher(page, search string) switcher {
	if !r.hasSwitcher() {
		return switcher{Label: workspaceLabel(r.workspaces[0])}
	}
	s := switcher{Page: page, Search: search, Searchable: len(r.workspaces) > maxSwitcherEntries}
	add := func(label string, value shown) {
		s.Entries = append(s.Entries, choice{label, r.d.base + address(page, shownField, string(value)), value == r.shown})
	}
	if search == "" {
		add(r.shownLabel(showAll), showAll)
		if r.caller.Can(access.CreateLinks) {
			add(r.shownLabel(showPersonal), showPersonal)
		}
	}
	found := r.workspacesMatching(search)
	s.More = max(len(found)-maxSwitcherEntries, 0)
	for _, w := range found[:len(found)-s.More] {
		add(workspaceLabel(w), shown(w.Name))
	}
	s.Label = r.shownLabel(r.shown)
	return s
}

func (r *request) shownLabel(choice shown) string {
	switch choice {
	case showAll:
		return "All workspaces"
	case showPersonal:
		return "Personal"
	}
	w, _ := r.findWorkspace(choice.workspace())
	return workspaceLabel(w)
}

// switchPage answers the switcher's search. Enter goes straight to a workspace that the text singles out.
func (d *Dashboard) switchPage(r *request) error {
	page, _, _ := strings.Cut(ownPage(r.form.Get("page")), "?")
	if !r.hasSwitcher() {
		return r.redirect(page)
	}
	search := strings.TrimSpace(r.form.Get("find"))
	found := r.workspacesMatching(search)
	if r.form.Has("go") && (len(found) == 1 || len(found) > 1 && string(found[0].Name) == store.Fold(search)) {
		return r.redirect(address(page, shownField, string(found[0].Name)))
	}
	f := r.frame("Choose a workspace")
	f.Switcher = nil // the page is the switcher
	return render(r, "switch.html", struct {
		frame
		Found switcher
	}{f, r.switcher(page, search)})
}
