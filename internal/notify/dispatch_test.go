package notify

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/store"
)

var imported = flag.Int("imported", 3000, "how many links the test of an import's digest imports")

func TestLifeOfALink(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		all, _ := f.hook(admin, events.LinkCreated, events.LinkChanged, events.LinkDeleted, events.LinkReported)
		few, _ := f.hook(admin, events.LinkDeleted)
		link := f.create(admin, "a")
		f.pass(gatherPause)
		m := all.want("link.created 1 a")[0]
		equal(t, "the text", m.Title+"\n"+m.Text, "A link was created\nhttps://hop.example.com/a\nLeads to: https://example.com/to/a")

		f.edit("a", func(e *links.Edit) { e.Title = "One" })
		f.edit("a", func(e *links.Edit) { e.Title = "Two" })
		f.happen(events.LinkReported, link)
		f.pass(gatherPause)
		m = all.want("link.reported 1 a", "link.changed 2 a")[1]
		equal(t, "the text", m.Text, "https://hop.example.com/a\nTitle: Two\nLeads to: https://example.com/to/a")

		f.edit("a", func(e *links.Edit) { e.Status = store.StatusDeleted })
		check(t, f.links.Purge(f.ctx, admin, links.Ref{Code: "a"}, links.AnyVersion))
		f.pass(gatherPause)
		all.want("link.deleted 1 a")
		few.want("link.deleted 1 a")
		equal(t, "events left", len(f.records("event")), 1) // the subscriptions
	})
}

func TestRefusedCreateLeavesNoEvent(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		f.create(admin, "a")
		r, _ := f.hook(admin, events.LinkCreated)
		draft := func(alias string) links.Draft {
			return links.Draft{Alias: alias, Fields: links.Fields{URL: "https://example.com/"}}
		}
		must(f.links.CreateAll(f.ctx, admin, []links.Draft{draft("a"), draft("b"), draft("c")}, links.Idempotency{}))(t)
		must(f.links.CreateAll(f.ctx, admin, []links.Draft{draft("a")}, links.Idempotency{}))(t)
		equal(t, "stored events", len(must(events.Pending.List(f.ctx, f.store, store.RecordRange{}))(t)), 1)
		f.pass(gatherPause)
		r.want("link.created 2 b c")
	})
}

func TestNothingIsStoredOrSentWithoutAChannel(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		_, c := f.hook(admin, events.Types()...)
		check(t, f.RemoveChannel(f.ctx, admin, c.ID))
		f.create(admin, "first")
		reads := f.faulty.recordReads.Load()
		for i := range 20 {
			link := f.create(admin, fmt.Sprint("a", i), func(l *links.Fields) { l.ExpiresAt, l.MaxClicks = new(start.Add(time.Hour)), new(uint64(1)) })
			f.click(link, 100)
		}
		if !f.store.Shared() {
			equal(t, "reads of the subscriptions", f.faulty.recordReads.Load(), reads)
		}
		f.BackupFailed(f.ctx, store.ErrDiskFull)
		equal(t, "records of events", len(f.records("event")), 1) // the subscriptions
		f.pass(8 * 24 * time.Hour)
		equal(t, "deliveries", len(f.records("delivery")), 0)
		equal(t, "connections", f.dials.Load(), 0)
	})
}

func TestImportSendsOneMessage(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		r, _ := f.hook(admin, events.LinkCreated)
		for done := 0; done < *imported; done += 500 {
			rows := make([]links.Imported, min(500, *imported-done))
			for i := range rows {
				rows[i].Link = store.Link{URL: "https://example.com/", Codes: []store.Code{{Text: fmt.Sprint("c", done+i), Alias: true}}}
			}
			must(f.links.Import(f.ctx, admin, rows, false))(t)
			equal(t, "stored events", len(must(events.Pending.List(f.ctx, f.store, store.RecordRange{}))(t)), 1)
			f.pass(bulkGatherPause - time.Second)
		}
		r.want()
		f.pass(time.Second)
		messages := r.messages()
		equal(t, "messages", len(messages), 1)
		equal(t, "the count", messages[0].Count, uint64(*imported))
		equal(t, "links named", len(messages[0].Links), events.MaxNamed)
		if want := fmt.Sprintf("And %s more.", number(uint64(*imported-textLinks))); !bytes.HasSuffix([]byte(messages[0].Text), []byte(want)) {
			t.Errorf("the text does not end in %q: %s", want, messages[0].Text)
		}
	})
}

func TestSteadyEventsAreNeitherHeldNorAFlood(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		gap         time.Duration
		least, most int
	}{{time.Second, 4, 5}, {3 * time.Second, messageAllowance + 4, messageAllowance + 5}} {
		f := newFixture(t, pebbletest.New(t))
		r, _ := f.hook(admin, events.DestinationBroken)
		link, sent := f.create(admin, "a"), uint64(5*time.Minute/c.gap)
		for range sent {
			f.happen(events.DestinationBroken, link)
			f.pass(c.gap)
		}
		messages := r.messages()
		if len(messages) < c.least || len(messages) > c.most {
			t.Errorf("an event every %v for five minutes gave %d messages", c.gap, len(messages))
		}
		f.pass(messageInterval)
		for _, m := range append(messages, r.messages()...) {
			sent -= m.Count
		}
		equal(t, "events not told", sent, 0)
	}
}

func TestEventThatBecomesVisibleLateIsDelivered(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		early := f.create(admin, "early")
		r, _ := f.hook(admin, events.LinkCreated)
		var slow store.Change
		f.events.Add(f.ctx, &slow, events.LinkCreated, &store.Link{ID: early.ID, Owner: early.Owner})
		f.advance(time.Second)
		f.create(admin, "late")
		f.pass(gatherPause)
		check(t, f.store.Commit(f.ctx, slow))
		f.pass(gatherPause)
		r.want("link.created 1 late", "link.created 1 early")
	})
}

func TestSubscriptionOnAnotherNodeCountsAtOnce(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	// Its watcher hears nothing of the other node, like one that lags.
	one, other := newFixture(t, openPostgres(t, url)), newFixture(t, unwatched{openPostgres(t, url)})
	other.create(admin, "before")
	other.work()
	r, _ := one.hook(admin, events.LinkCreated)
	other.create(admin, "after")
	other.pass(gatherPause)
	r.want("link.created 1 after")
}

type unwatched struct{ store.Store }

func (unwatched) Watch(func(store.Notice)) func() { return func() {} }

func TestPurgeLeavesNoDestination(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		failing, _ := f.hook(admin, events.Types()...)
		failing.status.Store(http.StatusInternalServerError)
		dead, _ := f.hook(admin, events.Types()...)
		dead.status.Store(http.StatusGone)
		f.add(admin, Settings{Kind: Inbox, Events: events.Types()})
		link := f.create(admin, "a", func(l *links.Fields) { l.URL, l.Title = "https://example.com/hush", "hush" })
		f.pass(gatherPause)
		if got := failing.take(); !bytes.Contains(got[0].body, []byte("hush")) {
			t.Fatalf("the destination was not sent: %s", got[0].body)
		}
		f.happen(events.DestinationBroken, link)
		check(t, f.links.Purge(f.ctx, admin, links.Ref{Code: "a"}, links.AnyVersion))

		seen := fmt.Sprintf("%s %+v", values(f.records("")), must(f.Inbox(f.ctx, admin, "", 0))(t))
		f.pass(time.Minute)
		sent := failing.take()
		equal(t, "messages after the purge", len(sent), 3)
		for _, got := range sent {
			seen += string(got.body)
		}
		if bytes.Contains([]byte(seen), []byte("hush")) {
			t.Errorf("the destination outlived the purge: %s", seen)
		}
	})
}

func values(records []store.Record) (all []byte) {
	for _, r := range records {
		all = append(all, r.Value...)
	}
	return all
}

func TestWhoHearsOfWhat(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		ada, bob, vi := f.user("ada", access.Member), f.user("bob", access.Member), f.user("vi", access.Viewer)
		adas, _ := f.hook(ada, events.LinkCreated)
		bobs, _ := f.hook(bob, events.LinkCreated)
		vis, _ := f.hook(vi, events.LinkCreated)
		f.create(ada, "a")
		f.pass(gatherPause)
		adas.want("link.created 1 a")
		vis.want("link.created 1 a")
		bobs.want()

		f.create(ada, "kept")
		f.create(ada, "given")
		f.create(bob, "b")
		f.work()
		f.edit("given", func(e *links.Edit) { e.Owner = "bob" })
		f.pass(gatherPause)
		adas.want("link.created 1 kept")
		bobs.want("link.created 1 b")
		equal(t, "what a viewer hears of", vis.messages()[0].Count, 3)
	})
}

func TestChannelsFollowTheirOwner(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		eve := f.user("eve", access.Admin)
		r, c := f.hook(eve, events.LinkCreated, events.BackupFailed)
		f.add(eve, Settings{Kind: Inbox, Events: []events.Type{events.LinkCreated}})
		f.create(admin, "seen")
		f.pass(gatherPause)
		r.want("link.created 1 seen")

		// What was queued for an admin is cut down before it goes to a member.
		f.create(admin, "theirs")
		f.create(eve, "hers")
		f.work()
		f.BackupFailed(f.ctx, store.ErrDiskFull)
		must(f.config.Accounts.SetRole(f.ctx, admin, "eve", access.Member))(t)
		eve.Role = access.Member
		f.pass(gatherPause)
		r.want("link.created 1 hers")
		inbox := must(f.Inbox(f.ctx, eve, "", 0))(t).Messages
		if len(inbox) != 1 || len(inbox[0].Links) != 1 || inbox[0].Links[0].Code != "hers" {
			t.Errorf("a demoted user's inbox: %+v", inbox)
		}
		equal(t, "her events", fmt.Sprint(must(f.Channel(f.ctx, eve, c.ID))(t).Events), "[link.created]")

		// A new account of the same name inherits nothing.
		f.create(eve, "last")
		f.work()
		check(t, f.config.Accounts.RemoveUser(f.ctx, admin, "eve"))
		must(f.config.Accounts.AddUser(f.ctx, admin, accounts.NewUser{Name: "eve", AdoptLinks: true}))(t)
		f.create(eve, "new")
		f.pass(gatherPause)
		r.want()
		equal(t, "her channels", len(must(f.Channels(f.ctx, eve))(t)), 0)
		check(t, f.removeOrphans(f.ctx))
		equal(t, "stored channels", len(f.records("channel")), 0)
		equal(t, "still subscribed", f.events.Wants(f.ctx, events.LinkCreated), false)
	})
}
