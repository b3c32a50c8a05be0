package transfer

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/links/destination"
	"hop/internal/platform/visitlog"
	"hop/internal/ratelimit"
	"hop/store"
	"hop/store/pebblestore"
)

const firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"

// dailyLinks is how many links anyone but an admin may create.
const dailyLinks = 20

var admin = access.Local()

// tb is what testing.T and rapid.T share.
type tb interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
	Cleanup(func())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// flaky is a real store whose commits fail once some number have passed.
type flaky struct {
	store.Store
	// left is negative for no failure.
	left int
	// lands makes the failing commit take effect all the same.
	lands bool
	// largest is the most buckets that one commit held.
	largest int
}

var errInterrupted = errors.New("interrupted")

func (f *flaky) Commit(ctx context.Context, change store.Change) error {
	f.largest = max(f.largest, len(change.Buckets))
	f.left--
	if f.left != -1 {
		return f.Store.Commit(ctx, change)
	}
	if f.lands {
		return errors.Join(f.Store.Commit(ctx, change), errInterrupted)
	}
	return errInterrupted
}

// installation is hop without its listeners, on a store in memory.
type installation struct {
	accounts *accounts.Service
	*Service
	t     tb
	store *flaky
	now   time.Time
}

func install(t tb, baseURL string, further ...string) *installation {
	ctx, log := context.Background(), slog.New(slog.DiscardHandler)
	s := &flaky{Store: must(pebblestore.Open("store", pebblestore.Options{Create: true, FS: vfs.NewMem(), Log: log})), left: -1}
	in := &installation{t: t, store: s, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	now := func() time.Time { return in.now }
	in.accounts = accounts.New(accounts.Config{Store: s, Now: now, Log: log})
	hosts := must(domains.New(ctx, domains.Config{Store: s, Accounts: in.accounts, Base: must(domains.ParseBase(baseURL)), Now: now}))
	t.Cleanup(func() {
		hosts.Close()
		s.Close()
	})
	for _, domain := range further {
		must(hosts.Add(ctx, admin, domain, domains.DomainSettings{}))
	}
	c := links.Config{
		Store: s, Domains: hosts, Schemes: destination.Web(), Now: now,
		Clicks:   must(analytics.New(ctx, analytics.Config{Store: s, Now: now, Log: log})),
		Accounts: in.accounts,
		Limiter:  must(ratelimit.New(ratelimit.Config{Store: s, Rules: []ratelimit.Rule{{Name: "daily", Limit: new(dailyLinks)}}, Now: now, Log: log})),
	}
	in.Service = New(Config{
		Store: s, Accounts: c.Accounts, Links: links.New(c), Domains: hosts, Clicks: c.Clicks, Schemes: c.Schemes, Now: now,
	})
	return in
}

func empty(t tb, further ...string) *installation {
	return install(t, "https://hop.example.com", further...)
}

func fixture(name string) string { return string(must(os.ReadFile("../../testdata/" + name))) }

func (in *installation) tryImport(file string, opts Options) (ImportReport, error) {
	return in.Import(context.Background(), admin, strings.NewReader(file), opts)
}

// load imports a file, and checks the counts of created, present and refused rows.
func (in *installation) load(file string, created, present, refused int) ImportReport {
	in.t.Helper()
	r, err := in.tryImport(file, Options{})
	if err != nil || r.Created != created || r.Present != present || r.Refused != refused {
		in.t.Fatalf("got %+v, %v; want %d created, %d present and %d refused", r, err, created, present, refused)
	}
	return r
}

func (in *installation) export(format Format) string {
	in.t.Helper()
	var b bytes.Buffer
	if err := in.Export(context.Background(), admin, &b, ExportOptions{Format: format}); err != nil {
		in.t.Fatal(err)
	}
	return b.String()
}

func (in *installation) link(domain, code string) links.Link {
	in.t.Helper()
	l, err := in.cfg.Links.Get(context.Background(), admin, links.Ref{Domain: domain, Code: code})
	if err != nil {
		in.t.Fatal(err)
	}
	return l
}

func (in *installation) stats(id store.LinkID, from, to string) analytics.Report {
	return must(in.cfg.Clicks.Report(context.Background(), []store.LinkID{id}, analytics.Params{From: from, To: to, TZ: "Asia/Kolkata"}))
}

// contents is what a store holds about links, read without the export's code.
type contents struct {
	Links   []store.Link
	Tallies map[store.LinkID]store.Tally
	Rollups map[store.LinkID][]store.Bucket
	Records map[store.RecordKey]string
}

func (in *installation) contents() contents {
	ctx := context.Background()
	c := contents{Tallies: map[store.LinkID]store.Tally{}, Rollups: map[store.LinkID][]store.Bucket{}, Records: map[store.RecordKey]string{}}
	c.Links = must(in.store.Links(ctx, store.Query{Statuses: store.AllStatuses(), Limit: math.MaxInt16})).Links
	must(in.store.Dump(ctx, func(change store.Change) error {
		for _, t := range change.Tallies {
			c.Tallies[t.Link] = t
		}
		for _, b := range change.Buckets {
			c.Rollups[b.Link] = append(c.Rollups[b.Link], b)
		}
		for _, r := range change.Records {
			if r.Kind == links.Revisions.Kind || r.Kind == domains.Table.Kind || r.Kind == backlogs.Kind && !strings.HasPrefix(r.Key, "site/") {
				c.Records[r.RecordKey] = string(r.Value)
			}
		}
		return nil
	}))
	return c
}

// keepVisits makes the installation's imports and exports deal with single visits.
func (in *installation) keepVisits() *installation {
	in.cfg.VisitLog = visitlog.New(visitlog.Config{Store: in.store, Keep: 30 * 24 * time.Hour, Now: in.cfg.Now})
	return in
}
