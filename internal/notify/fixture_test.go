package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/links/destination"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/internal/platform/outbound"
	"hop/internal/platform/visitlog"
	"hop/internal/ratelimit"
	"hop/internal/reports"
	"hop/internal/reports/conversions"
	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/pgtest"
	"hop/internal/visits"
	"hop/store"
	"hop/store/pgstore"
)

// start is a Wednesday.
var start = time.Date(2027, 3, 3, 12, 0, 0, 0, time.UTC)

var admin = access.Local()

// faulty is a real store whose disk can be full, and which counts its reads.
type faulty struct {
	store.Store
	full               atomic.Bool
	recordReads, scans atomic.Int64
}

func (f *faulty) Ready(ctx context.Context) error {
	if f.full.Load() {
		return store.ErrDiskFull
	}
	return f.Store.Ready(ctx)
}

func (f *faulty) Commit(ctx context.Context, c store.Change) error {
	if f.full.Load() {
		return store.ErrDiskFull
	}
	return f.Store.Commit(ctx, c)
}

func (f *faulty) Record(ctx context.Context, kind store.Kind, key string) (store.Record, error) {
	if kind == events.Subscribed.Kind {
		f.recordReads.Add(1)
	}
	return f.Store.Record(ctx, kind, key)
}

func (f *faulty) Links(ctx context.Context, q store.Query) (store.Page, error) {
	if q.URL == "" {
		f.scans.Add(1)
	}
	return f.Store.Links(ctx, q)
}

// fixture is a node whose clock and background work the test drives.
type fixture struct {
	links  *links.Service
	clicks *analytics.Aggregator
	*Service
	t       testing.TB
	ctx     context.Context
	faulty  *faulty
	worker  *deliveryWorker
	elapsed atomic.Int64
	dials   atomic.Int64
	// keepVisits takes effect at the next restart.
	keepVisits time.Duration
}

func onEachStore(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	t.Run("pebble", func(t *testing.T) {
		t.Parallel()
		test(t, newFixture(t, pebbletest.New(t)))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newFixture(t, openPostgres(t, pgtest.URL(t))))
	})
}

func openPostgres(t testing.TB, url string) store.Store {
	s := must(pgstore.Open(t.Context(), url, pgstore.Options{Create: true}))(t)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func newFixture(t testing.TB, s store.Store) *fixture {
	f := &fixture{t: t, ctx: t.Context(), faulty: &faulty{Store: s}}
	f.restart()
	return f
}

// restart forgets all that is not in the store.
func (f *fixture) restart() {
	t, s, log := f.t, f.faulty, slog.New(slog.DiscardHandler)
	now := func() time.Time { return start.Add(time.Duration(f.elapsed.Load())) }
	c := links.Config{Store: s, Schemes: destination.Web(), Now: now, Events: events.New(s, now)}
	c.Accounts = accounts.New(accounts.Config{Store: s, Now: now})
	c.Limiter = must(ratelimit.New(ratelimit.Config{Store: s, Now: now, Log: log}))(t)
	c.Domains = must(domains.New(f.ctx, domains.Config{Store: s, Accounts: c.Accounts, Base: must(domains.ParseBase("https://hop.example.com"))(t), Now: now}))(t)
	visitLog := visitlog.New(visitlog.Config{Store: s, Keep: f.keepVisits, Now: now})
	c.Clicks = must(analytics.New(f.ctx, analytics.Config{Store: c.Events.FlushStore(), VisitLog: visitLog, Now: now, Log: log}))(t)
	// Whatever the address, a connection goes to that port on loopback.
	network := outbound.Network{
		Lookup: func(_ context.Context, host string) ([]netip.Addr, error) {
			if host == "inside.example.com" {
				return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
			}
			return []netip.Addr{netip.MustParseAddr("93.184.215.14")}, nil
		},
		Dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			f.dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", to.Port()))
		},
	}
	f.links, f.clicks = links.New(c), c.Clicks
	sales := must(conversions.New(f.ctx, conversions.Config{Store: s, Links: f.links, Clicks: c.Clicks, Now: now, Log: log}))(t)
	f.Service = New(Config{
		Store: s, Accounts: c.Accounts, Domains: c.Domains, Reports: reports.New(f.links, c.Clicks, sales), Events: c.Events,
		Now: now, Network: network, Log: log,
		Visits: must(visits.New(f.ctx, visits.Config{Store: s, Log: visitLog, Links: f.links}))(t),
	})
	f.worker = newDeliveryWorker(f.Service)
	t.Cleanup(f.worker.close)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantFault(t testing.TB, err error, code fault.Code, text string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

func (f *fixture) advance(d time.Duration) { f.elapsed.Add(int64(d)) }

// work does all that is due, as the background jobs would.
func (f *fixture) work() {
	f.t.Helper()
	for _, step := range []func(context.Context) error{f.findExpired, f.findMilestones, f.summarize, f.retryAlerts, f.queueVisits} {
		check(f.t, step(f.ctx))
	}
	// Another node's commit wakes the worker only after a moment.
	f.worker.dirty.Store(true)
	for f.worker.dirty.Load() {
		check(f.t, f.worker.step(f.ctx))
		f.worker.sends.Wait()
	}
}

// pass lets time go by, with the work that is due before and after.
func (f *fixture) pass(d time.Duration) {
	f.t.Helper()
	f.work()
	f.advance(d)
	f.work()
}

func (f *fixture) user(name string, role access.Role) access.Caller {
	must(f.config.Accounts.AddUser(f.ctx, admin, accounts.NewUser{Name: name, Role: role}))(f.t)
	return access.Caller{Name: store.Owner(name), Role: role}
}

func (f *fixture) add(as access.Caller, in Settings) Channel {
	f.t.Helper()
	return must(f.AddChannel(f.ctx, as, in))(f.t)
}

// hook adds a webhook that leads to a new receiver.
func (f *fixture) hook(as access.Caller, types ...events.Type) (*receiver, Channel) {
	f.t.Helper()
	r := newReceiver(f.t)
	return r, f.add(as, Settings{Kind: Webhook, Target: r.url, Events: types})
}

func (f *fixture) create(as access.Caller, alias string, edits ...func(*links.Fields)) links.Link {
	f.t.Helper()
	d := links.Draft{Alias: alias, Fields: links.Fields{URL: "https://example.com/to/" + alias}}
	for _, edit := range edits {
		edit(&d.Fields)
	}
	link, _, err := f.links.Create(f.ctx, as, d, links.Idempotency{})
	check(f.t, err)
	return link
}

func (f *fixture) edit(alias string, edit func(*links.Edit)) {
	f.t.Helper()
	must(f.links.Update(f.ctx, admin, links.Ref{Code: alias}, links.AnyVersion, func(e *links.Edit) error { edit(e); return nil }))(f.t)
}

// happen stores an event as another package would.
func (f *fixture) happen(t events.Type, link links.Link) {
	var change store.Change
	f.events.Add(f.ctx, &change, t, &store.Link{ID: link.ID, Owner: link.Owner})
	check(f.t, f.store.Commit(f.ctx, change))
}

func (f *fixture) deliveries(status Status) []Delivery {
	f.t.Helper()
	return must(f.Deliveries(f.ctx, admin, DeliveryFilter{Status: status, Limit: maxLimit}))(f.t).Deliveries
}

// records returns every stored record whose kind has the prefix.
func (f *fixture) records(prefix string) (found []store.Record) {
	must(f.store.Dump(f.ctx, func(c store.Change) error {
		for _, w := range c.Records {
			if strings.HasPrefix(string(w.Kind), prefix) {
				found = append(found, w.Record)
			}
		}
		return nil
	}))(f.t)
	return found
}

// receiver is an HTTP endpoint on loopback, known by a public name.
type receiver struct {
	t      testing.TB
	url    string
	status atomic.Int64
	// before, if set, runs before each answer.
	before func(http.ResponseWriter, *http.Request)

	mu  sync.Mutex
	got []received
}

type received struct {
	path   string
	header http.Header
	body   []byte
}

func newReceiver(t testing.TB) *receiver {
	r := &receiver{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		r.got = append(r.got, received{req.URL.Path, req.Header, body})
		r.mu.Unlock()
		if r.before != nil {
			r.before(w, req)
		}
		w.WriteHeader(cmp.Or(int(r.status.Load()), http.StatusOK))
		_, _ = w.Write(body) // as an endpoint's error page may
	}))
	t.Cleanup(server.Close)
	r.url = strings.Replace(server.URL, "127.0.0.1", "hooks.example.com", 1) + "/in"
	return r
}

// take returns what has come since the last call.
func (r *receiver) take() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	got := r.got
	r.got = nil
	return got
}

func (r *receiver) messages() (messages []*Message) {
	for _, got := range r.take() {
		var body webhookBody
		check(r.t, json.Unmarshal(got.body, &body))
		messages = append(messages, body.Data)
	}
	return messages
}

// want checks the messages since the last call, each written as "TYPE COUNT CODE...".
func (r *receiver) want(want ...string) []*Message {
	r.t.Helper()
	messages := r.messages()
	var got []string
	for _, m := range messages {
		text := fmt.Sprint(m.Type, " ", m.Count)
		for _, l := range m.Links {
			text += " " + l.Code
		}
		got = append(got, text)
	}
	equal(r.t, "the messages", strings.Join(got, "; "), strings.Join(want, "; "))
	return messages
}
