package notify

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestInboxPagesAndReadMarks(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		ada, eve := f.user("ada", access.Member), f.user("eve", access.Admin)
		f.add(admin, Settings{Kind: Inbox, Events: []events.Type{events.LinkCreated}})
		own := f.add(eve, Settings{Kind: Inbox})
		for i := range 4 {
			f.create(admin, fmt.Sprint("a", i))
			f.pass(gatherPause)
		}
		must(f.Test(f.ctx, eve, own.ID))(t)
		var ids, got []string
		for page := (InboxPage{}); len(ids) == 0 || page.Next != ""; {
			page = must(f.Inbox(f.ctx, eve, page.Next, 2))(t)
			equal(t, "unread", page.Unread, 5)
			for _, m := range page.Messages {
				ids, got = append(ids, m.ID), append(got, m.Text[len(m.Text)-2:])
			}
		}
		equal(t, "the ends of the messages", strings.Join(got, " "), "m. a3 a2 a1 a0")
		equal(t, "a member's messages", len(must(f.Inbox(f.ctx, ada, "", 0))(t).Messages), 0)

		check(t, f.MarkRead(f.ctx, ada, ids))
		check(t, f.MarkRead(f.ctx, eve, ids[1:2]))
		page := must(f.Inbox(f.ctx, eve, "", 2))(t)
		equal(t, "unread, and the first two marks", fmt.Sprint(page.Unread, page.Messages[0].Read, page.Messages[1].Read), "4 false true")
		check(t, f.MarkRead(f.ctx, eve, nil))
		equal(t, "unread", must(f.Unread(f.ctx, eve))(t), 0)

		wantFault(t, second(f.Inbox(f.ctx, eve, "\x00", 0)), fault.Invalid, "cursor")
		wantFault(t, second(f.Inbox(f.ctx, eve, "", maxLimit+1)), fault.Invalid, "limit")
		wantFault(t, second(f.Delivery(f.ctx, eve, own.ID+"-\x00")), fault.NotFound, "no delivery")
	})
}

// wantInbox checks the types of the caller's messages, with "*" after an unread
// one, and that both counts agree with them.
func (f *fixture) wantInbox(caller access.Caller, want string) []InboxMessage {
	f.t.Helper()
	page := must(f.Inbox(f.ctx, caller, "", 0))(f.t)
	var got []string
	for _, m := range page.Messages {
		got = append(got, string(m.Type)+map[bool]string{false: "*"}[m.Read])
	}
	equal(f.t, "the inbox", strings.Join(got, " "), want)
	equal(f.t, "the page's count", page.Unread, strings.Count(want, "*"))
	equal(f.t, "the bell's count", must(f.Unread(f.ctx, caller))(f.t), page.Unread)
	return page.Messages
}

// unsynced is a store whose deliveries are still being synced: lists show them, and point reads do not.
type unsynced struct{ store.Store }

func (s unsynced) Record(ctx context.Context, kind store.Kind, key string) (store.Record, error) {
	if kind == unreadTable.Kind || kind == deliveredTable.Kind {
		return store.Record{}, store.ErrNotFound
	}
	return s.Store.Record(ctx, kind, key)
}

func TestMessageIsUnreadWhileItIsBeingSynced(t *testing.T) {
	t.Parallel()
	f := newFixture(t, unsynced{pebbletest.New(t)})
	must(f.Test(f.ctx, admin, f.add(admin, Settings{Kind: Inbox}).ID))(t)
	f.wantInbox(admin, "test*")
}

func TestBellCountsOnlyWhatTheInboxShows(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		eve := f.user("eve", access.Admin)
		f.user("bob", access.Member)
		f.add(eve, Settings{Kind: Inbox, Events: []events.Type{events.LinkCreated, events.BackupFailed}})
		f.create(admin, "theirs")
		f.pass(gatherPause)
		f.create(eve, "given")
		f.pass(gatherPause)
		f.create(eve, "kept")
		f.pass(gatherPause)
		f.BackupFailed(f.ctx, store.ErrDiskFull)
		f.work()
		f.wantInbox(eve, "backup.failed* link.created* link.created* link.created*")

		must(f.config.Accounts.SetRole(f.ctx, admin, "eve", access.Member))(t)
		eve.Role = access.Member
		f.wantInbox(eve, "link.created* link.created*")
		f.edit("given", func(e *links.Edit) { e.Owner = "bob" })
		f.wantInbox(eve, "link.created*")
		f.advance(retention + time.Second) // expired, and not swept yet
		f.wantInbox(eve, "")
	})
}

func TestUnreadCountStops(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	c := f.add(admin, Settings{Kind: Inbox})
	var ids []string
	for range maxUnread + 5 {
		ids = append(ids, must(f.Test(f.ctx, admin, c.ID))(t).ID)
	}
	equal(t, "unread", must(f.Unread(f.ctx, admin))(t), maxUnread)
	check(t, f.MarkRead(f.ctx, admin, ids[10:20]))
	equal(t, "unread", must(f.Unread(f.ctx, admin))(t), maxUnread-5)
}

func TestSecondInboxShowsNothingTwice(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		ada := f.user("ada", access.Member)
		first := f.add(ada, Settings{Kind: Inbox, Events: []events.Type{events.LinkCreated, events.WeeklySummary}})
		f.advance(time.Second)
		f.add(ada, Settings{Kind: Inbox, Events: EventsFor(access.Member)})
		f.create(ada, "a")
		f.pass(gatherPause)
		f.edit("a", func(e *links.Edit) { e.Title = "A" })
		f.pass(gatherPause)
		f.pass(7 * 24 * time.Hour)
		messages := f.wantInbox(ada, "summary.weekly* link.changed* link.created*")

		check(t, f.MarkRead(f.ctx, ada, []string{messages[2].ID}))
		check(t, f.RemoveChannel(f.ctx, ada, first.ID))
		f.wantInbox(ada, "summary.weekly* link.changed* link.created")
	})
}

func TestOwnInboxHidesTheSharedCopyFromItsOwnerOnly(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		eve, ida := f.user("eve", access.Admin), f.user("ida", access.Admin)
		f.add(admin, Settings{Kind: Inbox, Events: []events.Type{events.BackupFailed, events.LinkCreated}})
		f.create(admin, "before")
		f.work()
		f.add(eve, Settings{Kind: Inbox, Events: []events.Type{events.BackupFailed}})
		f.pass(gatherPause)
		f.BackupFailed(f.ctx, store.ErrDiskFull)
		f.work()
		f.wantInbox(eve, "backup.failed* link.created*")
		check(t, f.MarkRead(f.ctx, eve, nil))
		f.wantInbox(eve, "backup.failed link.created")
		f.wantInbox(ida, "backup.failed* link.created")
	})
}

func TestPagesKeepDeliveriesThatWereMadeTogether(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		for range 3 {
			f.add(admin, Settings{Kind: Inbox, Events: []events.Type{events.LinkCreated}})
		}
		for _, code := range []string{"a", "b"} {
			f.create(admin, code)
			f.pass(gatherPause)
		}
		all := f.deliveries("")
		equal(t, "deliveries", len(all), 6)
		filter := DeliveryFilter{Limit: 1}
		for _, want := range all {
			page := must(f.Deliveries(f.ctx, admin, filter))(t)
			equal(t, "the page's delivery", page.Deliveries[0].ID, want.ID)
			filter.Cursor = page.Next
		}
		equal(t, "the last cursor", filter.Cursor, "")

		older := must(f.Deliveries(f.ctx, admin, DeliveryFilter{Cursor: serialOf(all[0].ID)}))(t)
		equal(t, "deliveries after a cursor of the first release", len(older.Deliveries), 3)
	})
}

func TestInboxPagesAreFullDespiteHiddenCopies(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		for range 3 {
			f.add(admin, Settings{Kind: Inbox, Events: []events.Type{events.LinkCreated}})
		}
		for _, code := range []string{"a", "b", "c", "d"} {
			f.create(admin, code)
			f.pass(gatherPause)
		}
		cursor := ""
		for _, want := range []string{"dc", "ba"} {
			page := must(f.Inbox(f.ctx, admin, cursor, 2))(t)
			got := ""
			for _, m := range page.Messages {
				got += m.Links[0].Code
			}
			equal(t, "the page's links", got, want)
			cursor = page.Next
		}
		equal(t, "the last cursor", cursor, "")
	})
}
