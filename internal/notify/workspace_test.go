package notify

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/accounts/audit"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func (f *fixture) workspaces(names ...string) {
	for _, name := range names {
		must(f.config.Accounts.AddWorkspace(f.ctx, admin, accounts.NewWorkspace{Name: name}))(f.t)
	}
}

// member adds a user who has a role in one workspace.
func (f *fixture) member(name string, role access.Role, in store.Workspace, as access.WorkspaceRole) access.Caller {
	caller := f.user(name, role)
	must(f.config.Accounts.SetMember(f.ctx, admin, in, name, as))(f.t)
	caller.Workspaces = access.Memberships{in: as}
	return caller
}

func (f *fixture) hookIn(as access.Caller, in store.Workspace, types ...events.Type) (*receiver, Channel) {
	r := newReceiver(f.t)
	return r, f.add(as, Settings{Kind: Webhook, Workspace: in, Target: r.url, Events: types})
}

func (f *fixture) createIn(as access.Caller, in store.Workspace, alias string) links.Link {
	f.t.Helper()
	d := links.Draft{Alias: alias, Workspace: in, Fields: links.Fields{URL: "https://example.com/to/" + alias}}
	link, _, err := f.links.Create(f.ctx, as, d, links.Idempotency{})
	check(f.t, err)
	return link
}

func TestWhoHearsOfAWorkspace(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		f.workspaces("acme", "rival")
		mia := f.member("mia", access.Member, "acme", access.WorkspaceManager)
		ed := f.member("ed", access.Member, "acme", access.WorkspaceEditor)
		acmes, _ := f.hookIn(mia, "acme", events.LinkCreated, events.LinkChanged)
		rivals, _ := f.hookIn(admin, "rival", events.LinkCreated, events.LinkChanged)
		mias, _ := f.hook(mia, events.LinkCreated)
		eds, _ := f.hook(ed, events.LinkCreated)
		outsiders, _ := f.hook(f.user("out", access.Member), events.LinkCreated)
		viewers, _ := f.hook(f.user("vi", access.Viewer), events.LinkCreated)

		f.createIn(ed, "acme", "by-ed")
		f.pass(gatherPause)
		for _, r := range []*receiver{acmes, mias, eds, viewers} {
			r.want("link.created 1 by-ed")
		}
		f.createIn(admin, "acme", "by-admin")
		f.createIn(admin, "rival", "theirs")
		f.create(mia, "personal")
		f.create(admin, "admins")
		f.pass(gatherPause)
		acmes.want("link.created 1 by-admin")
		rivals.want("link.created 1 theirs")
		mias.want("link.created 2 personal by-admin")
		eds.want()
		outsiders.want()
		equal(t, "what a viewer hears of", viewers.messages()[0].Count, 4)

		// The change is queued for acme, and the link has moved before it is sent.
		f.edit("by-ed", func(e *links.Edit) { e.Title = "Soon gone" })
		f.work()
		f.edit("by-ed", func(e *links.Edit) { e.Workspace = "rival" })
		f.pass(gatherPause)
		acmes.want()
		if told := fmt.Sprintf("%+v", *rivals.want("link.changed 1 by-ed")[0]); strings.Contains(told, "acme") {
			t.Errorf("the link's new workspace is told of its old one: %s", told)
		}
	})
}

func TestWhoeverLeavesHearsNoMore(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		f.workspaces("acme")
		ed := f.member("ed", access.Member, "acme", access.WorkspaceEditor)
		types := []events.Type{events.LinkCreated, events.WeeklySummary}
		f.add(ed, Settings{Kind: Inbox, Events: types})
		failing, _ := f.hook(ed, events.LinkCreated)
		failing.status.Store(http.StatusInternalServerError)
		dead, deadChannel := f.hook(ed, types...)
		dead.status.Store(http.StatusGone)
		f.click(f.createIn(ed, "acme", "first"), 3)
		f.pass(gatherPause)
		f.pass(5 * 24 * time.Hour)
		equal(t, "the summary's clicks", dead.want("link.created 1 first", "summary.weekly 1 first")[1].Summary.Clicks, 3)
		equal(t, "the bell before leaving", must(f.Unread(f.ctx, ed))(t), 2)
		deadID := f.deliveries(Dead)[0].ID
		failing.take()

		f.createIn(ed, "acme", "queued")
		f.create(ed, "personal")
		f.work()
		check(t, f.config.Accounts.RemoveMember(f.ctx, admin, "acme", "ed"))
		ed.Workspaces = nil
		equal(t, "the bell", must(f.Unread(f.ctx, ed))(t), 0)
		equal(t, "the inbox", len(must(f.Inbox(f.ctx, ed, "", 0))(t).Messages), 0)
		for _, d := range must(f.Deliveries(f.ctx, ed, DeliveryFilter{}))(t).Deliveries {
			equal(t, "a listed delivery", fmt.Sprint(d.Status, " ", d.Count), "pending 1")
		}
		wantFault(t, second(f.Replay(f.ctx, ed, deadID)), fault.NotFound, "no delivery")
		equal(t, "replayed", must(f.ReplayDead(f.ctx, ed, deadChannel.ID))(t), 0)
		failing.status.Store(http.StatusOK)
		f.pass(2 * maxWait)
		failing.want("link.created 1 personal")
		dead.want("link.created 1 personal")
	})
}

func TestAGuestsOldChannelIsSilent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	f.workspaces("acme")
	ed := f.member("ed", access.Member, "acme", access.WorkspaceEditor)
	r, _ := f.hook(ed, events.LinkCreated)
	f.createIn(ed, "acme", "a")
	f.work()
	must(f.config.Accounts.SetRole(f.ctx, admin, "ed", access.Guest))(t)
	f.pass(gatherPause)
	r.want()
	check(t, f.removeOrphans(f.ctx))
	equal(t, "stored channels", len(f.records("channel")), 1)
}

func TestAWorkspacesChannelOutlivesItsMaker(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		f.workspaces("acme", "rival")
		gus := f.member("gus", access.Guest, "acme", access.WorkspaceManager)
		r, c := f.hookIn(gus, "acme", events.WeeklySummary)
		wantFault(t, f.config.Accounts.RemoveWorkspace(f.ctx, admin, "acme"), fault.Conflict, `the channel "webhook"`)
		check(t, f.config.Accounts.RemoveUser(f.ctx, admin, "gus"))
		check(t, f.removeOrphans(f.ctx))

		f.click(f.createIn(admin, "acme", "ours"), 2)
		f.click(f.createIn(admin, "rival", "theirs"), 5)
		f.pass(5 * 24 * time.Hour)
		equal(t, "the summary's clicks", r.want("summary.weekly 1 ours")[0].Summary.Clicks, 2)
		mia := f.member("mia", access.Member, "acme", access.WorkspaceManager)
		equal(t, "the deliveries that a manager sees", len(must(f.Deliveries(f.ctx, mia, DeliveryFilter{Workspace: "acme"}))(t).Deliveries), 1)
		check(t, f.RemoveChannel(f.ctx, mia, c.Name))
	})
}

func TestWhoManagesAWorkspacesChannel(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	f.workspaces("acme", "rival")
	mia := f.member("mia", access.Guest, "acme", access.WorkspaceManager)
	ed := f.member("ed", access.Member, "acme", access.WorkspaceEditor)
	rex := f.member("rex", access.Member, "rival", access.WorkspaceManager)
	c := f.add(admin, Settings{Kind: Gotify, Workspace: "acme", Target: "https://push.example.com/hush", Secret: new("hush")})
	for _, stranger := range []access.Caller{ed, rex} {
		wantFault(t, second(f.Channel(f.ctx, stranger, c.ID)), fault.NotFound, "no channel")
		equal(t, "a stranger's channels", len(must(f.Channels(f.ctx, stranger))(t)), 0)
	}
	wantFault(t, second(f.ChannelsIn(f.ctx, rex, "acme")), fault.NotFound, "no workspace")
	equal(t, "what a manager sees", must(f.Channels(f.ctx, mia))(t)[0].Target, "https://push.example.com/…")

	const url = "https://example.com/in"
	for _, c := range []struct {
		as    access.Caller
		in    Settings
		code  fault.Code
		cause string
	}{
		{rex, Settings{Kind: Webhook, Target: url, Workspace: "acme"}, fault.NotFound, "no workspace"},
		{admin, Settings{Kind: Webhook, Target: url, Workspace: "nowhere"}, fault.NotFound, "no workspace"},
		{ed, Settings{Kind: Webhook, Target: url, Workspace: "acme"}, fault.Forbidden, "manager"},
		{mia, Settings{Kind: Webhook, Target: url}, fault.Forbidden, "only in a workspace"},
		{mia, Settings{Kind: Inbox, Workspace: "acme"}, fault.Invalid, "personal"},
		{mia, Settings{Kind: Webhook, Target: "http://10.0.0.1/", Workspace: "acme"}, fault.Invalid, "private"},
		{admin, Settings{Kind: Webhook, Target: url, Workspace: "acme", Events: []events.Type{events.DiskLow}}, fault.Forbidden, "own channel"},
	} {
		wantFault(t, second(f.AddChannel(f.ctx, c.as, c.in)), c.code, c.cause)
	}

	edit := func(change func(*Settings)) error {
		return second(f.EditChannel(f.ctx, mia, c.ID, func(s *Settings) error { change(s); return nil }))
	}
	wantFault(t, edit(func(s *Settings) { s.Workspace = "" }), fault.Invalid, "cannot move")
	wantFault(t, edit(func(s *Settings) { s.Target = url }), fault.Invalid, "token again")
	check(t, edit(func(*Settings) {}))
	check(t, edit(func(s *Settings) { s.Target, s.Secret = url+"/hush", new("hush2") }))
	check(t, f.RemoveChannel(f.ctx, mia, c.ID))

	var logged []string
	page := must(audit.New(audit.Config{Store: f.store}).List(f.ctx, admin, audit.Filter{Action: "channel", Workspace: "acme"}))(t)
	for _, e := range slices.Backward(page.Entries) {
		logged = append(logged, fmt.Sprint(e.Actor, " ", e.Action, " ", e.Detail))
	}
	equal(t, "the audit log", strings.Join(logged, "; "),
		`local channel.added gotify "gotify"; mia channel.changed gotify "gotify": changed target, secret; mia channel.removed gotify "gotify"`)
	equal(t, "a secret in the audit log", strings.Contains(string(values(f.records("audit"))), "hush"), false)
}

func TestOnlyAnAdminsURLReachesAPrivateAddress(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	f.workspaces("acme")
	mia := f.member("mia", access.Member, "acme", access.WorkspaceManager)
	inside := strings.Replace(newReceiver(t).url, "hooks.", "inside.", 1)
	c := f.add(admin, Settings{Kind: Webhook, Workspace: "acme", Target: inside})
	for _, step := range []struct {
		edit func(*Settings)
		want Status
	}{{func(s *Settings) { s.Name = "renamed" }, Delivered}, {func(s *Settings) { s.Target = inside + "/elsewhere" }, Dead}} {
		must(f.EditChannel(f.ctx, mia, c.ID, func(s *Settings) error { step.edit(s); return nil }))(t)
		equal(t, "the test", must(f.Test(f.ctx, mia, c.ID))(t).Status, step.want)
	}
}

// A channel can be added while its workspace is being removed.
func TestANewWorkspaceInheritsNoChannel(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	f.workspaces("acme")
	r, _ := f.hookIn(admin, "acme", events.LinkCreated)
	unaware := accounts.New(accounts.Config{Store: f.store})
	defer unaware.Close()
	check(t, unaware.RemoveWorkspace(f.ctx, admin, "acme"))
	f.advance(time.Second)
	f.workspaces("acme")
	f.createIn(admin, "acme", "a")
	f.pass(gatherPause)
	r.want()
	check(t, f.removeOrphans(f.ctx))
	equal(t, "stored channels", len(f.records("channel")), 0)
}
