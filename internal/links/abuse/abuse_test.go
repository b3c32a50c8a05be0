package abuse_test

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/links/abuse"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/server/servertest"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

type fixture struct {
	*servertest.Hop
	*abuse.Service
	t *testing.T
}

func start(t *testing.T, on servertest.Store) fixture {
	hop := on.Start(t, "--base-url", "https://go.example.com/s")
	return fixture{hop, hop.Abuse, t}
}

func visitor(n int) access.Caller {
	return access.Nobody(netip.AddrFrom4([4]byte{198, 51, 100, byte(n)}))
}

func (f fixture) report(from access.Caller, link, text string) {
	f.t.Helper()
	if err := f.Submit(f.t.Context(), from, abuse.Report{Link: link, Reason: abuse.Spam, Text: text}); err != nil {
		f.t.Error(err)
	}
}

func (f fixture) queue() []abuse.Entry {
	f.t.Helper()
	page, err := f.List(f.t.Context(), access.Local(), 0, "")
	if err != nil {
		f.t.Fatal(err)
	}
	return page.Reports
}

func (f fixture) stored() []store.Record {
	f.t.Helper()
	records, err := f.Store.Records(f.t.Context(), store.RecordRange{Kind: "report"})
	if err != nil {
		f.t.Fatal(err)
	}
	return records
}

func TestReportsFindLinksAsVisitsDo(t *testing.T) {
	t.Parallel()
	f := start(t, servertest.Pebble)
	if _, err := f.Domains.Add(t.Context(), access.Local(), "brand.example.com", domains.DomainSettings{}); err != nil {
		t.Fatal(err)
	}
	ids := map[string]store.LinkID{}
	for name, draft := range map[string]string{
		"sale":    `"alias":"sale"`,
		"branded": `"alias":"sale","domain":"brand.example.com"`,
		"café":    `"alias":"café"`,
		"gh":      `"alias":"gh","forwardPath":true`,
		"later":   `"alias":"later","startsAt":"2999-01-01T00:00:00Z"`,
	} {
		ids[name] = f.Create(`{"url":"https://example.com/secret",` + draft + `}`).ID
	}
	for i, row := range []struct {
		report abuse.Report
		link   string
		fails  fault.Code
	}{
		{report: abuse.Report{Link: "sale"}, link: "sale"},
		{report: abuse.Report{Link: " https://go.example.com/s/SALE).\n"}, link: "sale"},
		{report: abuse.Report{Link: "go.example.com/s/sale?utm=1#top"}, link: "sale"},
		{report: abuse.Report{Link: "http://go.example.com/s/sale+"}, link: "sale"},
		{report: abuse.Report{Link: "https://brand.example.com/s/sale"}, link: "branded"},
		{report: abuse.Report{Link: "sale", Domain: "brand.example.com"}, link: "branded"},
		{report: abuse.Report{Link: "caf%C3%A9"}, link: "café"},
		{report: abuse.Report{Link: "https://go.example.com/s/gh/a/b"}, link: "gh"},
		{report: abuse.Report{Link: "sale", Text: strings.Repeat("é", abuse.MaxText)}, link: "sale"},
		{report: abuse.Report{Link: "later"}, fails: fault.NotFound},
		{report: abuse.Report{Link: "nothing"}, fails: fault.NotFound},
		{report: abuse.Report{Link: "a\x00\xff"}, fails: fault.NotFound},
		{report: abuse.Report{Link: "https://example.org/s/sale"}, fails: fault.Invalid},
		{report: abuse.Report{Link: " "}, fails: fault.Invalid},
		{report: abuse.Report{Link: strings.Repeat("a", 17<<10)}, fails: fault.Invalid},
		{report: abuse.Report{Link: "sale", Reason: "boring"}, fails: fault.Invalid},
		{report: abuse.Report{Link: "sale", Text: strings.Repeat("é", abuse.MaxText+1)}, fails: fault.Invalid},
		{report: abuse.Report{Link: "sale", Text: "\x1b[2J"}, fails: fault.Invalid},
	} {
		if row.report.Reason == "" {
			row.report.Reason = abuse.Phishing
		}
		err := f.Submit(t.Context(), visitor(i), row.report)
		queue := f.queue()
		switch {
		case row.fails != "":
			if !fault.Is(err, row.fails) || len(queue) > 0 || strings.Contains(err.Error(), "secret") {
				t.Errorf("row %d: got %v and %d entries, want %s and none", i, err, len(queue), row.fails)
			}
		case err != nil || len(queue) != 1 || queue[0].ID != ids[row.link] || queue[0].Link.Version != 1:
			t.Fatalf("row %d: got %v and %+v, want %s unchanged", i, err, queue, row.link)
		default:
			if _, err := f.Resolve(t.Context(), access.Local(), queue[0].ID, abuse.Dismiss); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAFloodIsCountedExactlyInOneSmallRecord(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		f := start(t, on)
		f.Create(`{"url":"https://example.com/secret","alias":"a"}`)
		var visitors sync.WaitGroup
		for i := range 40 {
			visitors.Go(func() { f.report(visitor(i), "a", strings.Repeat("x", abuse.MaxText)) })
		}
		visitors.Wait()
		f.report(visitor(99), "a", "one\r\nmore")

		entry := f.queue()[0]
		if entry.Count != 41 || entry.Reasons[abuse.Spam] != 41 || len(entry.Latest) != 5 || entry.Latest[0].Text != "one\nmore" {
			t.Errorf("got %d reports, %v, and %d notes starting with %.20q", entry.Count, entry.Reasons, len(entry.Latest), entry.Latest[0].Text)
		}
		records := f.stored()
		if value := string(records[0].Value); len(records) != 1 || len(value) > 5<<10 || strings.Contains(value, "secret") || strings.Contains(value, "198.51") {
			t.Errorf("stored %d records, the first being %s", len(records), value)
		}
		f.Visit("/a").Want(302)
	})
}

func TestOnlyJoiningTheQueueIsAnEvent(t *testing.T) {
	t.Parallel()
	f := start(t, servertest.Pebble)
	link := f.Create(`{"url":"https://example.com"}`)
	// A store of its own keeps the server's jobs from taking the events away.
	config := f.LinksConfig()
	config.Store = pebbletest.New(t)
	stored, err := f.Store.LinkByID(t.Context(), link.ID)
	wanted := events.Subscribed.Put(store.Row[events.Subscriptions]{Key: events.SubscribedKey, Value: events.Subscriptions{events.LinkReported: link.CreatedAt}})
	if err := errors.Join(err, config.Store.Commit(t.Context(), store.Change{Creates: []store.Link{stored}, Records: []store.RecordWrite{wanted}})); err != nil {
		t.Fatal(err)
	}
	config.Events = events.New(config.Store, f.Now)
	f.Service = abuse.New(abuse.Config{
		Store: config.Store, Links: links.New(config), Domains: f.Domains, Limiter: f.Limiter, Events: config.Events, Now: f.Now,
	})
	for want := 1; want <= 2; want++ {
		f.report(visitor(1), link.Code, "")
		f.report(visitor(2), link.Code, "")
		if got, err := events.Pending.List(t.Context(), config.Store, store.RecordRange{}); err != nil || len(got) != want || got[0].Value.Type != events.LinkReported {
			t.Fatalf("got %+v, %v; want %d events", got, err, want)
		}
		if _, err := f.Resolve(t.Context(), access.Local(), link.ID, abuse.Dismiss); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEachAddressIsLimited(t *testing.T) {
	t.Parallel()
	f := start(t, servertest.Pebble)
	f.Create(`{"url":"https://example.com","alias":"a"}`)
	submit := func(link string) error {
		return f.Submit(t.Context(), visitor(1), abuse.Report{Link: link, Reason: abuse.Other})
	}
	for range 5 {
		f.report(visitor(1), "a", "")
		if err := submit("guess"); !fault.Is(err, fault.NotFound) {
			t.Fatal(err)
		}
	}
	for _, link := range []string{"a", "guess"} {
		if err := submit(link); !fault.Is(err, fault.RateLimited) || fault.From(err).RetryAfter <= 0 {
			t.Errorf("an eleventh report, of %s: got %v", link, err)
		}
	}
	f.report(visitor(2), "a", "")
	f.Advance(16 * time.Minute)
	f.report(visitor(1), "a", "")
	if count := f.queue()[0].Count; count != 7 {
		t.Errorf("got %d reports, want 7", count)
	}
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	f := start(t, servertest.Pebble)
	for i, row := range []struct {
		before store.Status
		action abuse.Action
		// enabled is the status once the owner has tried to make the link active.
		after, enabled store.Status
	}{
		{"active", abuse.Dismiss, "active", "active"},
		{"active", abuse.Quarantine, "quarantined", "quarantined"},
		{"active", abuse.Disable, "disabled", "quarantined"},
		{"disabled", abuse.Quarantine, "disabled", "quarantined"},
		{"disabled", abuse.Dismiss, "disabled", "active"},
		{"deleted", abuse.Disable, "deleted", "quarantined"},
	} {
		owner := f.As(fmt.Sprint("owner", i), access.Member)
		link := owner.Create(`{"url":"https://example.com"}`)
		path := "/links/" + link.Code
		owner.API("PATCH", path, fmt.Sprintf(`{"status":%q}`, row.before)).Want(200)
		f.report(visitor(i), link.Code, "")
		got, err := f.Resolve(t.Context(), access.Local(), link.ID, row.action)
		if err != nil || got.Status != row.after || len(f.stored()) > 0 {
			t.Fatalf("%+v: got %s, %v", row, got.Status, err)
		}
		owner.API("PATCH", path, `{"status":"active"}`)
		if got := servertest.JSON[links.Link](owner.API("GET", path, "")); got.Status != row.enabled {
			t.Errorf("%+v: the owner made it %s", row, got.Status)
		}
		if _, err := f.Resolve(t.Context(), access.Local(), link.ID, abuse.Disable); !fault.Is(err, fault.NotFound) {
			t.Errorf("%+v: a second verdict gave %v", row, err)
		}
	}
}

func TestPagesAndPurges(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		f := start(t, on)
		var want []string
		for i := range 9 {
			link := f.Create(`{"url":"https://example.com/secret"}`)
			f.report(visitor(i), link.Code, "it leads to https://example.com/secret")
			if i%3 != 0 {
				want = append(want, link.Code)
				continue
			}
			f.API("DELETE", "/links/"+link.Code+"?purge=true", "").Want(204)
			f.report(visitor(i), link.Code, "it led to https://example.com/secret")
		}
		if records := f.stored(); len(records) != len(want) {
			t.Errorf("%d links still have reports, want %d", len(records), len(want))
		}
		slices.Reverse(want)
		for limit := 1; limit <= 7; limit++ {
			var got []string
			for cursor, more := "", true; more; more = cursor != "" {
				page, err := f.List(t.Context(), access.Local(), limit, cursor)
				if err != nil || len(page.Reports) != min(limit, len(want)-len(got)) || len(page.Reports) == 0 {
					t.Fatalf("a page of %d after %v: got %d, %v", limit, got, len(page.Reports), err)
				}
				for _, entry := range page.Reports {
					got = append(got, entry.Link.Code)
				}
				cursor = page.Next
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("in pages of %d:\n%s", limit, diff)
			}
		}
	})
}

func TestStoredReportsStillOpen(t *testing.T) {
	t.Parallel()
	const golden = `{"count":7,"reasons":{"malware":6,"other":1},"firstAt":"2026-01-02T03:04:05Z","latest":[{"reason":"other","text":"hm","at":"2026-02-01T00:00:00Z"}]}`
	f := start(t, servertest.Pebble)
	live, purged := f.Create(`{"url":"https://example.com"}`), f.Create(`{"url":"https://example.com"}`)
	// A report can be committed just after the purge of its link.
	f.API("DELETE", "/links/"+purged.Code+"?purge=true", "").Want(204)
	for _, id := range []store.LinkID{live.ID, purged.ID} {
		record := store.Record{RecordKey: store.RecordKey{Kind: "report", Key: id.String()}, Value: []byte(golden), Version: 1}
		if err := f.Store.Commit(t.Context(), store.Change{Records: []store.RecordWrite{{Record: record}}}); err != nil {
			t.Fatal(err)
		}
	}
	want := []abuse.Entry{{ID: live.ID, Link: live, Summary: abuse.Summary{
		Count: 7, Reasons: map[abuse.Reason]uint64{abuse.Malware: 6, abuse.Other: 1}, FirstAt: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Latest: []abuse.Note{{Reason: abuse.Other, Text: "hm", At: time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC)}},
	}}}
	if diff := cmp.Diff(want, f.queue()); diff != "" {
		t.Error(diff)
	}
	if records := f.stored(); len(records) != 1 {
		t.Errorf("%d records are left, want only the live link's", len(records))
	}
}
