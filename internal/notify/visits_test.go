package notify

import (
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
)

func (f *fixture) keepingVisits() *fixture {
	f.keepVisits = 30 * 24 * time.Hour
	f.restart()
	return f
}

// storeVisits stores n visits to each of some links.
func (f *fixture) storeVisits(n int, to ...links.Link) {
	for _, l := range to {
		for range n {
			f.clicks.Record(&analytics.Visit{Link: l.ID})
		}
	}
	check(f.t, f.clicks.Flush(f.ctx))
}

// wantVisits checks the codes of the visits in the messages since the last call.
func (r *receiver) wantVisits(want string) {
	r.t.Helper()
	var codes []string
	for _, m := range r.messages() {
		equal(r.t, "the count", m.Count, uint64(len(m.Visits)))
		for _, v := range m.Visits {
			codes = append(codes, v.Code)
		}
	}
	equal(r.t, "the visits", strings.Join(codes, " "), want)
}

func TestEveryVisitIsSentOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		link := f.keepingVisits().create(admin, "a", func(f *links.Fields) { f.Metadata = json.RawMessage(`{"crm":7}`) })
		f.storeVisits(3, link)
		f.advance(time.Second)
		r, _ := f.hook(admin, events.LinkClicked)
		usual, _ := f.hook(admin)
		f.storeVisits(5300, link)
		f.work()
		f.restart()
		f.pass(visitMessagePause)
		f.pass(time.Hour)
		ids := map[string]bool{}
		for _, m := range r.want(append(slices.Repeat([]string{"link.clicked 1000"}, 5), "link.clicked 300")...) {
			for _, v := range m.Visits {
				ids[v.ID] = true
				equal(t, "a visit", fmt.Sprint(v.Code, string(v.Metadata), v.Bot), `a{"crm":7}true`)
			}
		}
		equal(t, "the distinct visits", len(ids), 5300)
		usual.want()
	})
}

func TestVisitsStayWithinAChannelsWalls(t *testing.T) {
	onEachStore(t, func(t *testing.T, f *fixture) {
		f.keepingVisits().workspaces("acme", "rival")
		ed := f.member("ed", access.Member, "acme", access.WorkspaceEditor)
		all := []links.Link{f.create(ed, "own"), f.createIn(ed, "acme", "by-ed"), f.createIn(admin, "acme", "by-admin"), f.createIn(admin, "rival", "rival")}
		acmes, _ := f.hookIn(admin, "acme", events.LinkClicked)
		eds, _ := f.hook(ed, events.LinkClicked)
		outsiders, _ := f.hook(f.user("out", access.Member), events.LinkClicked)
		f.storeVisits(1, all...)
		eds.status.Store(http.StatusServiceUnavailable)
		f.work()
		acmes.wantVisits("by-ed by-admin")
		eds.wantVisits("own by-ed")
		outsiders.want()

		// A retry has what the channel may know of by then.
		check(t, f.config.Accounts.RemoveMember(f.ctx, admin, "acme", "ed"))
		f.pass(time.Minute)
		eds.wantVisits("own")
		check(t, f.links.Purge(f.ctx, admin, links.Ref{Code: "own"}, links.AnyVersion))
		f.pass(time.Minute)
		eds.want()
		equal(t, "the pending deliveries", len(f.deliveries(Pending)), 0)
	})
}

func TestASlowReceiverOfVisitsDelaysNoOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t)).keepingVisits()
	link := f.create(admin, "a")
	slow, _ := f.hook(admin, events.LinkClicked)
	quick, _ := f.hook(admin, events.LinkClicked)
	release, arrived := make(chan struct{}), make(chan struct{}, 6)
	slow.before = func(http.ResponseWriter, *http.Request) { <-release }
	quick.before = func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} }
	f.storeVisits(6000, link)
	for len(arrived) < 6 {
		f.advance(time.Second)
		check(t, f.queueVisits(f.ctx))
		check(t, f.worker.step(f.ctx))
		runtime.Gosched()
	}
	if queued := len(f.deliveries(Pending)); queued > maxQueuedVisitMessages+1 {
		t.Errorf("%d messages are queued", queued)
	}
	close(release)
	f.worker.sends.Wait()
	f.work()
	f.pass(visitMessagePause)
	equal(t, "the slow receiver's messages", len(slow.take()), 6)
}

func TestOnlyAWebhookHearsOfVisits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, pebbletest.New(t)).keepingVisits()
	_, err := f.AddChannel(f.ctx, admin, Settings{Kind: Inbox, Events: []events.Type{events.LinkClicked}})
	wantFault(t, err, fault.Invalid, "only a webhook")

	// The channel can still be edited once visits are no longer kept.
	_, c := f.hook(admin, events.LinkClicked)
	f.keepVisits = 0
	f.restart()
	edited := must(f.EditChannel(f.ctx, admin, c.ID, func(s *Settings) error { s.Name = "crm"; return nil }))(t)
	equal(t, "the events", fmt.Sprint(edited.Events), "[link.clicked]")
}
