package pgstore

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"hop/internal/testutil/pgtest"
	"hop/internal/testutil/testenv"
	"hop/store"
)

// wantAllUnavailable makes many calls of every kind at once.
func wantAllUnavailable(t *testing.T, s *Store) {
	t.Helper()
	ctx := t.Context()
	var calls sync.WaitGroup
	for name, call := range map[string]func() error{
		"Link":         func() error { _, err := s.Link(ctx, store.Key{Code: "none"}); return err },
		"RedirectLink": func() error { _, err := s.RedirectLink(ctx, store.Key{Code: "none"}); return err },
		"Record":       func() error { _, err := s.Record(ctx, "user", "none"); return err },
		"Links":        func() error { _, err := s.Links(ctx, store.Query{Limit: 1}); return err },
		"ReserveIDs":   func() error { _, err := s.ReserveIDs(ctx, 1); return err },
		"Spend":        func() error { _, err := s.Spend(ctx, 1, 1); return err },
		"Commit":       func() error { return s.Commit(ctx, store.Change{Creates: []store.Link{link(999)}}) },
		"Check":        func() error { _, err := s.Check(ctx); return err },
		"Ready":        func() error { return s.Ready(ctx) },
	} {
		for range 20 {
			calls.Go(func() {
				if err := call(); !errors.Is(err, store.ErrUnavailable) {
					t.Errorf("%s gave %v", name, err)
				}
			})
		}
	}
	calls.Wait()
}

func awaitReady(t *testing.T, s *Store) {
	t.Helper()
	eventually(t, "the store is ready", func() bool { return s.Ready(t.Context()) == nil })
}

func TestCutOffNode(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	relay := pgtest.NewRelay(t, address)
	s, other := open(t, relay.URL), open(t, address)
	e := recordNotices(t, s)
	l := create(t, s, 1)

	relay.Cut()
	l = edit(t, other, l)
	wantAllUnavailable(t, s)
	eventually(t, "the outage is declared", func() bool { return s.primary.session.Load().lifetime.Err() != nil })
	// From then on, calls fail without waiting for anything.
	ctx, cancel := context.WithTimeout(t.Context(), readTimeout/2)
	defer cancel()
	if _, err := s.Link(ctx, l.Key()); !errors.Is(err, store.ErrUnavailable) || ctx.Err() != nil {
		t.Fatalf("got %v, with the context at %v", err, ctx.Err())
	}

	relay.Mend()
	eventually(t, "a reset", e.wasReset)
	if got, err := s.Link(t.Context(), l.Key()); err != nil || got.URL != l.URL {
		t.Fatalf("got %q, %v", got.URL, err)
	}
	awaitReady(t, s)
	e.await(t, create(t, other, 2).ID, 1)
}

func TestRestartAndFailover(t *testing.T) {
	t.Parallel()
	primary := pgtest.New(t)
	standby := primary.Standby(t)
	// The standby comes first, and must be passed over while it is one.
	address := pgtest.MultiHostURL(standby, primary)
	s, other := open(t, address), open(t, address)
	links := []store.Link{create(t, s, 1)}

	for i, comeBack := range []func(testing.TB){primary.Start, standby.Promote} {
		e := recordNotices(t, other)
		primary.Crash()
		wantAllUnavailable(t, s)
		_, err := Open(t.Context(), address, Options{})
		wantError(t, err, store.ErrUnavailable)

		comeBack(t)
		awaitReady(t, s)
		eventually(t, "a reset", e.wasReset)
		links = append(links, create(t, s, i+2))
		e.await(t, links[i+1].ID, 1)
		for _, l := range links {
			_, err := other.Link(t.Context(), l.Key())
			must(t, err)
		}
	}
}

func TestRestartBehindPgBouncer(t *testing.T) {
	t.Parallel()
	cluster := pgtest.New(t)
	s := open(t, pgtest.Bouncer(t, cluster.URL()))
	e := recordNotices(t, s)
	l := create(t, s, 1)
	cluster.Restart(t)
	eventually(t, "a reset", e.wasReset)
	awaitReady(t, s)
	edit(t, s, l)
}

// A commit that its caller gave up on may still be stored. The node's own cache
// must then hear of it, and not only beforehand.
func TestCommitOfUnknownOutcome(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	s, blocker := open(t, address), connect(t, address)
	l := create(t, s, 1)
	exec(t, blocker, `
		create function stall() returns trigger language plpgsql as $$ begin
			loop begin perform pg_advisory_xact_lock(1); return null; exception when query_canceled then end; end loop;
		end $$;
		create constraint trigger stall after insert on hop.changes initially deferred for each row execute function stall();
		select pg_advisory_lock(1)`)
	e := recordNotices(t, s)
	ctx, giveUp := context.WithCancel(t.Context())
	result := make(chan error)
	l.Version++
	go func() { result <- s.Commit(ctx, store.Change{Updates: []store.Link{l}}) }()
	pgtest.Await(t, address, `select exists (select from pg_stat_activity where datname = current_database() and wait_event = 'advisory')`)
	giveUp()
	wantError(t, <-result, store.ErrUnavailable)
	before := e.noticeCount(l.ID)
	exec(t, blocker, `select pg_advisory_unlock(1)`)
	e.await(t, l.ID, before+1)
}

func TestStuckWritesLeaveReadsAlone(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	s, blocker := open(t, address), connect(t, address)
	l := create(t, s, 1)
	exec(t, blocker, `begin; lock table hop.counter`)
	var writers sync.WaitGroup
	for range 3 * poolSize {
		writers.Go(func() {
			if _, err := s.ReserveIDs(t.Context(), 1); !errors.Is(err, store.ErrUnavailable) {
				t.Errorf("got %v", err)
			}
		})
	}
	eventually(t, "the writes fill their lane", func() bool { return len(s.primary.slots[writes]) == poolSize/2 })
	_, err := s.Link(t.Context(), l.Key())
	must(t, err)
	if len(s.primary.slots[writes]) == 0 {
		t.Error("the read waited for the writes")
	}
	writers.Wait()
	exec(t, blocker, `rollback`)
	awaitReady(t, s)
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "hop-disk-")
	must(t, err)
	t.Cleanup(func() { must(t, os.Remove(dir)) })
	if osexec.Command("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", dir).Run() != nil {
		testenv.Lacks(t, "the right to mount a tmpfs")
	}
	t.Cleanup(func() { must(t, osexec.Command("umount", "-l", dir).Run()) })
	cluster := pgtest.New(t)
	address := cluster.URL()
	cluster.UseTablespace(t, filepath.Join(dir, "tables"))
	s := open(t, address)
	first := create(t, s, 1)

	filler := filepath.Join(dir, "filler")
	if os.WriteFile(filler, make([]byte, 4<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	big := link(2)
	for range 1000 {
		big.Title += rand.Text()
	}
	err = s.Commit(t.Context(), store.Change{Creates: []store.Link{big}})
	wantError(t, err, store.ErrDiskFull)
	if !strings.Contains(err.Error(), "free some space") {
		t.Errorf("%q does not say what to do", err)
	}
	wantError(t, s.Ready(t.Context()), store.ErrDiskFull)
	_, err = s.Link(t.Context(), first.Key())
	must(t, err)
	dumped := 0
	_, err = s.Dump(t.Context(), func(c store.Change) error { dumped += len(c.Creates); return nil })
	must(t, err)
	if dumped != 1 {
		t.Errorf("dumped %d links, want 1", dumped)
	}

	must(t, os.Remove(filler))
	must(t, s.Ready(t.Context()))
	must(t, s.Commit(t.Context(), store.Change{Creates: []store.Link{big}}))
}

// BenchmarkOutage reports how long a node takes to hear of another's commit, to
// give up on a silent database, and to catch up once the network is back.
func BenchmarkOutage(b *testing.B) {
	address := pgtest.URL(b)
	relay := pgtest.NewRelay(b, address)
	s, other := open(b, relay.URL), open(b, address)
	worst := map[string]time.Duration{}
	measure := func(name string, wait func()) {
		start := time.Now()
		wait()
		worst[name] = max(worst[name], time.Since(start))
	}
	for n := 1; b.Loop(); n++ {
		e := recordNotices(b, s)
		l := create(b, other, n)
		measure("notice", func() { e.await(b, l.ID, 1) })
		relay.Cut()
		measure("fail", func() {
			_, err := s.Link(b.Context(), l.Key())
			wantError(b, err, store.ErrUnavailable)
		})
		relay.Mend()
		measure("return", func() { eventually(b, "a reset", e.wasReset) })
	}
	for name, d := range worst {
		b.ReportMetric(d.Seconds()*1000, "worst-"+name+"-ms")
	}
}
