package pgstore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// eventually waits for something that a server or another node brings about.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func open(t testing.TB, url string) *Store {
	t.Helper()
	return openWith(t, url, Options{Create: true})
}

func openWith(t testing.TB, url string, opts Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), url, opts)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func exec(t testing.TB, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql, args...)
	must(t, err)
}

func link(n int) store.Link {
	at := time.Unix(1_800_000_000, 0).UTC()
	return store.Link{
		ID: store.NewLinkID(at, uint64(n)), Version: 1, Owner: "ada", CreatedAt: at, UpdatedAt: at,
		Codes: []store.Code{{Text: fmt.Sprint("c", n)}}, URL: fmt.Sprint("https://example.com/", n),
	}
}

func create(t testing.TB, s *Store, n int) store.Link {
	t.Helper()
	l := link(n)
	must(t, s.Commit(t.Context(), store.Change{Creates: []store.Link{l}}))
	return l
}

func edit(t testing.TB, s *Store, l store.Link) store.Link {
	t.Helper()
	l.Version++
	l.URL += "/edited"
	must(t, s.Commit(t.Context(), store.Change{Updates: []store.Link{l}}))
	return l
}

// noticeRecorder collects what a watcher is told.
type noticeRecorder struct {
	mu     sync.Mutex
	links  map[store.LinkID]int
	resets int
}

func recordNotices(t testing.TB, s *Store) *noticeRecorder {
	e := &noticeRecorder{links: map[store.LinkID]int{}}
	t.Cleanup(s.Watch(func(n store.Notice) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if n.Reset {
			e.resets++
		}
		for _, l := range n.Links {
			e.links[l.ID]++
		}
	}))
	return e
}

func (e *noticeRecorder) noticeCount(id store.LinkID) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.links[id]
}

func (e *noticeRecorder) wasReset() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.resets > 0
}

func (e *noticeRecorder) await(t testing.TB, id store.LinkID, times int) {
	t.Helper()
	eventually(t, "a notice of link "+id.String(), func() bool { return e.noticeCount(id) >= times })
}

func TestSuite(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, pgtest.URL(t)) })
}

func TestSuiteThroughPgBouncer(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, pgtest.Bouncer(t, pgtest.URL(t))) })
}

func TestOpenCreatesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	_, err := Open(t.Context(), address, Options{})
	wantError(t, err, store.ErrNoStore)
	pgtest.Await(t, address, `select not exists (select from pg_namespace where nspname = 'hop')`)
	_, err = Open(t.Context(), strings.Replace(address, "/test_", "/typo_", 1), Options{Create: true})
	wantError(t, err, store.ErrNoStore)

	l := create(t, open(t, address), 1)
	_, err = openWith(t, address, Options{}).Link(t.Context(), l.Key())
	must(t, err)
}

func TestNodesStartTogether(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	pgtest.Exec(t, address, `do $$ begin
		execute format('alter database %I set default_transaction_isolation = serializable', current_database());
	end $$`)
	firsts := make([]uint64, 6)
	var nodes errgroup.Group
	for i := range firsts {
		nodes.Go(func() error {
			s, err := Open(t.Context(), address, Options{Create: true})
			if err != nil {
				return err
			}
			defer s.Close()
			firsts[i], err = s.ReserveIDs(t.Context(), 10)
			return err
		})
	}
	must(t, nodes.Wait())
	slices.Sort(firsts)
	if !slices.Equal(firsts, []uint64{1, 11, 21, 31, 41, 51}) {
		t.Errorf("reserved ranges start at %v", firsts)
	}
}

func TestMigration(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	old := open(t, address)
	l := create(t, old, 1)
	conn := connect(t, address)
	next := append(migrations(), `create table hop.later (n int)`)

	if migrate(t.Context(), conn, append(next, `select 1/0`)) == nil {
		t.Fatal("a failing step went unnoticed")
	}
	open(t, address) // nothing of the failed migration remains
	must(t, migrate(t.Context(), conn, next))

	_, err := Open(t.Context(), address, Options{Create: true})
	wantError(t, err, store.ErrNewerFormat)
	eventually(t, "the running node notices", func() bool { return errors.Is(old.Ready(t.Context()), store.ErrNewerFormat) })
	wantError(t, old.Commit(t.Context(), store.Change{Creates: []store.Link{link(2)}}), store.ErrNewerFormat)
	_, err = old.Link(t.Context(), l.Key())
	must(t, err)
}

func TestFormat1IsMigratedWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	conn := connect(t, address)
	must(t, migrate(ctx, conn, migrations()[:1]))
	l := link(1)
	packed, err := store.AppendLink(nil, &l)
	must(t, err)
	exec(t, conn, `insert into hop.links values ($1, '', 'active', '', 'ada', '', $2)`, int64(l.ID), packed)
	exec(t, conn, `insert into hop.records values (7, 1900000000, 'token', 't', '{}')`)
	// This is how the release of format 1 reads a token.
	const oldRead = `select kind, key, value, version, expires from hop.records`

	if migrate(ctx, connect(t, address), append(migrations(), `select pg_terminate_backend(pg_backend_pid())`)) == nil {
		t.Fatal("the migration outlived its connection")
	}
	if format, err := storedFormat(ctx, conn); format != 1 || err != nil {
		t.Fatalf("an interrupted migration left the format %d: %v", format, err)
	}
	exec(t, conn, oldRead)

	s := open(t, address)
	page, err := s.Links(ctx, store.Query{Scope: &store.Scope{Owner: "ada"}, Limit: 2})
	if err != nil || len(page.Links) != 1 || page.Links[0].URL != l.URL {
		t.Errorf("ada's personal links are %+v: %v", page.Links, err)
	}
	if token, err := s.Record(ctx, "token", "t"); err != nil || token.Expires.Unix() != 1_900_000_000 {
		t.Errorf("the token is %+v: %v", token, err)
	}
	if _, err := conn.Exec(ctx, oldRead); err == nil {
		t.Error("a node of format 1 can still read tokens")
	}
}

// Databases in use have run these steps, and nodes of other releases take these locks.
func TestReleasedFormatIsUnchanged(t *testing.T) {
	for i, want := range []string{"cc277406a03dcc02"} {
		if got := fmt.Sprintf("%.8x", sha256.Sum256([]byte(migrations()[i]))); got != want {
			t.Errorf("step %d has the hash %s, not %s; append a step instead of editing one", i+1, got, want)
		}
	}
	change := store.Change{
		Updates: []store.Link{link(1)}, Tallies: []store.Tally{{Link: store.Site}},
		Records: []store.RecordWrite{{Record: store.Record{RecordKey: store.RecordKey{Kind: "user", Key: "ada"}}}},
	}
	if got, want := fmt.Sprintf("%x", locksOf(&change)), "[686f7000010069 686f7000020091 686f700003007f 686f7000040035]"; got != want {
		t.Errorf("locks are %s, want %s", got, want)
	}
}

func TestPasswordStaysSecret(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	u, err := url.Parse(address)
	must(t, err)
	for _, form := range []string{
		"postgres://hop:sesame@HOST/DB",
		"postgres://hop@HOST/DB?password=sesame",
		"postgres://hop:sesame@HOST/DB?sslmode=perhaps",
		"postgres://hop:sesame@HOST/DB?pool_max_conns=1",
		"postgres://hop:sesame%zz@HOST/DB",
		"postgres://hop:open@sesame@HOST/DB",
		"postgres://hop:1/sesame@HOST/DB",
		"postgres://hop:1?sesame@HOST/DB",
		"postgres://hop:open#sesame@HOST/DB",
		"postgres:/hop:sesame@HOST/DB",
		"mysql://hop:sesame@HOST/DB",
		"password=sesame",
	} {
		bad := strings.NewReplacer("HOST", u.Host, "/DB", u.Path).Replace(form)
		var log bytes.Buffer
		opts := Options{Log: slog.New(slog.NewTextHandler(&log, nil))}
		_, err := Open(t.Context(), bad, opts)
		if err == nil || strings.Contains(err.Error()+log.String(), "sesame") {
			t.Errorf("%s: got %v, and the log %q", form, err, &log)
		}
	}
}

func TestCheckFindsDamage(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	s, conn := open(t, address), connect(t, address)
	for _, damage := range []string{
		``,
		`update hop.links set packed = '\x00'`,
		`update hop.links set owner = 'eve'`,
		`update hop.links set search_text = ''`,
		`update hop.links set terms = '{}'`,
		`update hop.links set expires_at = 1`,
		`update hop.links set created_at = 1`,
		`update hop.codes set fold = code`,
		`delete from hop.codes`,
		`delete from hop.links`,
		`delete from hop.tags`,
		`insert into hop.codes select link, domain, 'extra' from hop.codes`,
		`update hop.rollups set packed = '\xff'`,
	} {
		exec(t, conn, `delete from hop.links; delete from hop.codes; delete from hop.tags; delete from hop.rollups`)
		l := link(1)
		l.Tags = []string{"b", "a"}
		must(t, s.Commit(t.Context(), store.Change{Creates: []store.Link{l}, Buckets: []store.Bucket{click(t, l.ID)}}))
		exec(t, conn, damage)
		report, err := s.Check(t.Context())
		must(t, err)
		if (len(report.Problems) > 0) != (damage != "") {
			t.Errorf("after %q, Check reports %q", damage, report.Problems)
		}
	}
}
