package notify

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestBadSettings(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	ada := f.user("ada", access.Member)
	_, err := f.AddChannel(f.ctx, ada, Settings{Kind: Email, Target: "ada@example.com"})
	wantFault(t, err, fault.Invalid, "--smtp-host")
	f.config.Mail.Host = "mail.example.com"
	const url = "https://example.com/in"
	for _, c := range []struct {
		in           Settings
		field, cause string
	}{
		{Settings{}, "kind", "inbox, webhook, mail"},
		{Settings{Kind: Inbox, Target: url}, "target", "has no target"},
		{Settings{Kind: Inbox, Name: "two\nlines"}, "name", "one line"},
		{Settings{Kind: Inbox, Name: "bad\xff"}, "name", "one line"},
		{Settings{Kind: Inbox, Name: strings.Repeat("é", maxName+1)}, "name", "100 characters"},
		{Settings{Kind: Inbox, Events: []events.Type{"link.born"}}, "events", "link.created"},
		{Settings{Kind: Inbox, Events: []events.Type{events.DiskLow}}, "events", "only an admin"},
		{Settings{Kind: Inbox, TZ: "Mars/Olympus"}, "tz", "not a time zone"},
		{Settings{Kind: Inbox, TZ: "Local"}, "tz", "not a time zone"},
		{Settings{Kind: Inbox, Quiet: "22-7"}, "quiet", "22:00-07:00"},
		{Settings{Kind: Inbox, Quiet: "07:00-07:00"}, "quiet", "different"},
		{Settings{Kind: Webhook}, "target", "https://"},
		{Settings{Kind: Webhook, Target: "ftp://example.com/"}, "target", "https://"},
		{Settings{Kind: Webhook, Target: url + "?a b"}, "target", "no spaces"},
		{Settings{Kind: Webhook, Target: url + strings.Repeat("a", maxTarget)}, "target", "longer"},
		{Settings{Kind: Webhook, Target: "https://example.com/…"}, "target", "enter all of it"},
		{Settings{Kind: Slack, Target: "https://example.com/%E2%80%A6"}, "target", "enter all of it"},
		{Settings{Kind: Ntfy, Target: "https://example.com/new/…?a=1"}, "target", "enter all of it"},
		{Settings{Kind: Webhook, Target: "http://10.0.0.1/"}, "target", "private"},
		{Settings{Kind: Webhook, Target: "http://[::1]:80/"}, "target", "private"},
		{Settings{Kind: Webhook, Target: url, Secret: new("whsec_c2hvcnQ=")}, "secret", "24 to 64"},
		{Settings{Kind: Ntfy, Target: "https://ntfy.example.com/"}, "target", "topic"},
		{Settings{Kind: Ntfy, Target: url, Secret: new("a\r\nX: y")}, "secret", "ASCII"},
		{Settings{Kind: Gotify, Target: url}, "secret", "token"},
		{Settings{Kind: Slack, Target: url, Secret: new("x")}, "secret", "has no secret"},
		{Settings{Kind: Email, Target: "a@example.com, b@example.com"}, "target", "one mail address"},
		{Settings{Kind: Email, Target: "a@example.com\r\nBcc: b@example.com"}, "target", "one mail address"},
		{Settings{Kind: Email, Target: `"a> <b"@example.com`}, "target", "one mail address"},
	} {
		_, err := f.AddChannel(f.ctx, ada, c.in)
		if err == nil || fault.From(err).Field != c.field || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.200v: got %v, want a fault in %s with %q", fmt.Sprint(c.in), err, c.field, c.cause)
		}
	}
	equal(t, "stored channels", len(f.records("channel")), 0)
}

func TestWhoMayUseAChannel(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		ada, eve := f.user("ada", access.Member), f.user("eve", access.Admin)
		_, adas := f.hook(ada)
		_, eves := f.hook(eve)
		for owner, c := range map[*access.Caller]Channel{&ada: adas, &eve: eves} {
			id := must(f.Test(f.ctx, *owner, c.Name))(t).ID
			// The last is an admin's own token of a lesser role.
			for _, stranger := range []access.Caller{{Name: "bob", Role: access.Member}, {Name: "vi", Role: access.Viewer}, {Name: "eve", Role: access.Member}} {
				errs := []error{
					second(f.Channel(f.ctx, stranger, c.ID)), second(f.EditChannel(f.ctx, stranger, c.ID, func(*Settings) error { return nil })),
					f.RemoveChannel(f.ctx, stranger, c.ID), second(f.Test(f.ctx, stranger, c.ID)), second(f.ReplayDead(f.ctx, stranger, c.ID)),
					second(f.Deliveries(f.ctx, stranger, DeliveryFilter{Channel: c.ID})), second(f.Delivery(f.ctx, stranger, id)), second(f.Replay(f.ctx, stranger, id)),
				}
				for _, err := range errs {
					wantFault(t, err, fault.NotFound, "there is no")
				}
				equal(t, "a stranger's channels", len(must(f.Channels(f.ctx, stranger))(t)), 0)
				equal(t, "a stranger's deliveries", len(must(f.Deliveries(f.ctx, stranger, DeliveryFilter{}))(t).Deliveries), 0)
			}
		}
		nobody := access.Nobody(netip.Addr{})
		wantFault(t, second(f.AddChannel(f.ctx, nobody, Settings{Kind: Inbox})), fault.Unauthorized, "")
		wantFault(t, second(f.Inbox(f.ctx, nobody, "", 0)), fault.Unauthorized, "")

		// An admin sees the host of another's target, and an edit keeps the rest.
		seen := must(f.EditChannel(f.ctx, eve, adas.ID, func(s *Settings) error { s.Quiet = "1:00-2:00"; return nil }))(t)
		equal(t, "what an admin sees", seen.Target+seen.Secret, strings.TrimSuffix(adas.Target, "in")+"…")
		own := must(f.Channel(f.ctx, ada, adas.ID))(t)
		equal(t, "what the owner sees", own.Target+own.Secret+own.Quiet, adas.Target+"01:00-02:00")

		for range testsPerHour - 1 {
			must(f.Test(f.ctx, ada, adas.ID))(t)
		}
		wantFault(t, second(f.Test(f.ctx, ada, adas.ID)), fault.RateLimited, "tests an hour")
		f.advance(time.Hour)
		must(f.Test(f.ctx, ada, adas.ID))(t)
	})
}

func second[T any](_ T, err error) error { return err }

func TestConcurrentAddsKeepTheLimit(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		var adding sync.WaitGroup
		for range maxChannels + 3 {
			adding.Go(func() {
				if _, err := f.AddChannel(f.ctx, admin, Settings{Kind: Inbox}); err != nil {
					wantFault(t, err, fault.Conflict, "remove one first")
				}
			})
		}
		adding.Wait()
		equal(t, "channels", len(must(f.Channels(f.ctx, admin))(t)), maxChannels)
		wantFault(t, second(f.Channel(f.ctx, admin, "inbox")), fault.Conflict, "give the id")
	})
}

func TestRemovedChannelLosesItsQueue(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		r, c := f.hook(admin, events.LinkCreated)
		f.create(admin, "a")
		f.work()
		check(t, f.RemoveChannel(f.ctx, admin, c.ID))
		f.pass(gatherPause)
		r.want()
		equal(t, "deliveries", len(f.records("delivery")), 0)
	})
}

// These records are as the first release wrote them, and every later one must act on them.
func TestStoredFormat(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t))
	r := newReceiver(t)
	l := store.Link{ID: 0x61, Version: 1, Codes: []store.Code{{Text: "a"}}, Owner: "local", URL: "https://example.com/"}
	l.ExpiresAt = start
	check(t, f.store.Commit(f.ctx, store.Change{Creates: []store.Link{l}, Tallies: []store.Tally{{Link: l.ID, Clicks: 100}}}))
	const at, indexed = `"2027-03-01T00:00:00Z"`, `{"since":"2027-03-01T00:00:00Z","after":"0000000000000000","done":true}`
	for _, record := range [][3]string{
		{"event-subscriptions", "all", `{"link.created":` + at + `,"link.expired":` + at + `,"link.used_up":` + at + `,"link.milestone":` + at + `}`},
		{"channel", "c", `{"owner":"local","account":"local","role":"admin","name":"n","kind":"webhook","target":"` + r.url + `","secret":"whsec_c2VjcmV0",` +
			`"events":["link.created","link.expired","link.used_up","link.milestone"],"tz":"UTC","quiet":"01:00-02:00","createdAt":` + at + `}`},
		{"event", "1", `{"type":"link.created","at":` + at + `,"owners":{"local":{"count":7,"named":[{"link":"0000000000000061"}]}}}`},
		{"event-expiry", "000000006d4b5a40/0000000000000061", `{"link":"0000000000000061","at":"2027-03-03T12:00:00Z"}`},
		{"event-flush", "1", `"YQE="`},
		{"notify-index", "link.expired", indexed},
		{"delivery-pending", "c-1", `{"type":"link.deleted","createdAt":` + at + `,"own":{"count":1,"named":[{"link":"0000000000000061"}]},` +
			`"others":{"count":2},"sealed":true,"due":` + at + `,"attempts":3,"lastAttempt":` + at + `,"error":"x"}`},
		{"delivery-dead", "c-2", `{"type":"backup.failed","createdAt":` + at + `,"detail":"why","sealed":true,"attempts":34}`},
	} {
		stored := store.Record{RecordKey: store.RecordKey{Kind: store.Kind(record[0]), Key: record[1]}, Value: []byte(record[2]), Version: 1}
		check(t, f.commit(f.ctx, store.RecordWrite{Record: stored}))
	}
	must(f.Replay(f.ctx, admin, "c-2"))(t)
	f.pass(gatherPause)
	messages := r.want("backup.failed 1", "link.deleted 3 a", "link.created 7 a", "link.expired 1 a", "link.milestone 1 a")
	equal(t, "the detail", messages[0].Text, "why")
	equal(t, "attempts", must(f.Delivery(f.ctx, admin, "c-1"))(t).Attempts, 4)
}
