package dashboard_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/server/servertest"
	"hop/store"
)

func switcherByKeyboard(browser context.Context, t *testing.T) {
	hop := startBehindProxy(t)
	for i := range 1000 {
		addWorkspaces(t, hop, fmt.Sprint("client-", i))
	}
	must(hop.Domains.Add(t.Context(), access.Local(), "go.example.com", domains.DomainSettings{Workspace: "client-7"}))
	b := newTab(browser, t, hop)
	b.enter(signIn(t, hop, "ada", access.Admin))
	b.do(chromedp.EmulateViewport(360, 640))
	b.open("/-/links")

	// The domain follows the workspace.
	const domain = "document.getElementById('f-domain')"
	b.await(domain + ".options[1].disabled")
	b.do(keys("#f-workspace", "client-7"))
	b.await(domain + ".value === 'go.example.com'")
	b.do(chromedp.KeyEvent(kb.Home))
	b.await(domain + ".value === 'hop.test'")

	open := func() {
		b.do(chromedp.Focus(chromedp.CSS("#switcher summary")), chromedp.KeyEvent(kb.Enter))
		b.await("document.activeElement.name === 'find'")
	}
	open()
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await("document.activeElement.matches('#switcher:not([open]) summary')")
	open()
	b.do(chromedp.KeyEvent("t-98"))
	b.shows("#switcher-entries", "client-981")
	b.await("location.pathname.endsWith('/-/links') && document.documentElement.scrollWidth <= 360")
	b.leave(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowDown + kb.Enter))
	b.shows("#switcher summary", "client-980")
	b.await("document.activeElement.name === 'url'")
	open()
	b.leave(chromedp.KeyEvent("client-7" + kb.Enter))
	b.await("location.search === '?in=client-7'")
}

// workspacePages looks at the pages of a furnished server once it has workspaces, as people of each role.
func workspacePages(b *tab, hop *servertest.Hop, ada *person, look func(name string)) {
	t, ctx := b.t, b.t.Context()
	visit := func(name, path string) { t.Helper(); b.open(path); look(name) }
	for i := range 8 {
		addWorkspaces(t, hop, fmt.Sprint("client-", i))
	}
	must(hop.Accounts.AddWorkspace(ctx, ada.caller, accounts.NewWorkspace{Name: "acme", WorkspaceSettings: accounts.WorkspaceSettings{
		Title: "Acme Rockets and Anvils", Groups: []accounts.GroupGrant{{Group: "sales", Role: access.WorkspaceEditor}},
	}}))
	must(hop.Domains.Add(ctx, ada.caller, "acme.example.com", domains.DomainSettings{Workspace: "acme"}))
	for code, name := range map[string]store.Workspace{"spring-sale": "acme", "docs": "acme", "jobs": "client-1"} {
		must(hop.Links.Update(ctx, ada.caller, links.Ref{Code: code}, links.AnyVersion, func(e *links.Edit) error {
			e.Workspace = name
			return nil
		}))
	}
	viewer := signIn(t, hop, "client@acme.example.com", access.Guest).join("acme", access.WorkspaceViewer)
	editor := signIn(t, hop, "max", access.Member).join("acme", access.WorkspaceEditor).join("client-1", access.WorkspaceViewer)
	manager := signIn(t, hop, "mona", access.Member).join("acme", access.WorkspaceManager)
	must(hop.Accounts.CreateToken(ctx, editor.caller, accounts.NewToken{
		Name: "Weekly report", User: "max", Workspace: "acme", Scope: access.ScopeRead, ExpiresAt: new(hop.Now().AddDate(0, 1, 0)),
	}))
	must(hop.Accounts.CreateToken(ctx, signIn(t, hop, "bob", access.Admin).caller, accounts.NewToken{Name: "deploy", Workspace: "acme"}))

	visit("workspaces", "/-/workspaces")
	b.open("/-/invitations/new?workspace=acme")
	b.leave(click("main .primary"))
	invitation := accounts.InvitationPath + "?token=" + secretOf(run(b, chromedp.Text(chromedp.CSS("#secret"))))
	look("invite")
	visit("workspace", "/-/workspaces/acme")
	visit("users-invited", "/-/users")
	b.open("/-/users/edit?name=bob")
	b.do(click("[popovertarget=remove]"))
	look("user-remove")
	must(0, hop.Accounts.RemoveUser(ctx, ada.caller, "bob"))
	b.open("/-/links")
	b.do(click("#switcher summary"))
	look("switcher")

	b.enter(manager)
	visit("manager-tokens", "/-/tokens?in=acme")
	visit("manager-audit", "/-/audit")
	b.open("/-/links")
	b.do(click("[name=id]"))
	look("manager-move")
	b.enter(editor)
	visit("editor-list", "/-/links?in=_all")
	visit("editor-data", "/-/data?in=acme")
	b.enter(viewer)
	visit("guest-list", "/-/links")
	b.enter(signIn(t, hop, "gus", access.Guest))
	visit("guest-alone", "/-/links")
	visit("invitation", invitation)
}
