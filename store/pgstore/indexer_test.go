package pgstore

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"hop/internal/testutil/pgtest"
	"hop/store"
	"hop/store/internal/searchbench"
	"hop/store/internal/segment"
	"hop/store/storetest"
)

func updateIndex(ctx context.Context, s *Store) (err error) {
	for more := true; more && err == nil; {
		more, err = segment.Update(ctx, s.indexer, s.indexer.size, func(time.Duration) {})
	}
	return err
}

func number(t testing.TB, conn *pgx.Conn, sql string) (n int) {
	t.Helper()
	must(t, conn.QueryRow(t.Context(), sql).Scan(&n))
	return n
}

// storeOfEight has the links from 1 to 8, which make one segment.
func storeOfEight(t *testing.T) (*Store, string) {
	address := pgtest.URL(t)
	s := openWith(t, address, Options{Create: true, segmentSize: 8})
	for n := range 8 {
		create(t, s, n+1)
	}
	return s, address
}

func counts(t *testing.T, s *Store, q store.Query, want uint64) {
	t.Helper()
	if got, err := s.CountLinks(t.Context(), q); got != want || err != nil {
		t.Fatalf("%+v: counted %d links, want %d (%v)", q, got, want, err)
	}
}

func problems(t *testing.T, s *Store) []string {
	t.Helper()
	report, err := s.Check(t.Context())
	must(t, err)
	return report.Problems
}

func TestSearchIndexAgreesWithTheModel(t *testing.T) {
	for seed, maxIDs := range []int{defaultMaxIDs, 40} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			address := pgtest.URL(t)
			opts := Options{Create: true, segmentSize: 32, maxIDs: maxIDs}
			s, other := openWith(t, address, opts), openWith(t, address, opts)
			storetest.RunSearchIndex(t, s, uint64(seed), func() {
				var nodes errgroup.Group
				nodes.Go(func() error { return updateIndex(t.Context(), other) })
				must(t, errors.Join(updateIndex(t.Context(), s), nodes.Wait(), updateIndex(t.Context(), s)))
			})
			if n := number(t, connect(t, address), `select count(*) from hop.segments`); n < 5 {
				t.Errorf("there are only %d segments", n)
			}
		})
	}
}

func TestFiltersInSegmentsThroughPgBouncer(t *testing.T) {
	t.Parallel()
	s := openWith(t, pgtest.Bouncer(t, pgtest.URL(t)), Options{Create: true, segmentSize: 3})
	storetest.FillForFilters(t, s)
	must(t, updateIndex(t.Context(), s))
	storetest.RunFilters(t, s)
}

func TestSearchIndexIsBuiltInTheBackground(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	s, conn := open(t, address), connect(t, address)
	var change store.Change
	for n := range segment.Size {
		change.Creates = append(change.Creates, link(n+1))
	}
	must(t, s.Commit(t.Context(), change))
	eventually(t, "a segment", func() bool { return number(t, conn, `select count(*) from hop.segments`) == 1 })
	edit(t, s, link(7))
	counts(t, s, store.Query{Text: "/edited"}, 1)
}

func TestPurgeLeavesNoTextInTheSearchIndex(t *testing.T) {
	t.Parallel()
	s, address := storeOfEight(t)
	conn := connect(t, address)
	secret := link(3)
	secret.Version, secret.URL, secret.Tags = 2, "https://secret.example/secret", []string{"secret"}
	must(t, s.Commit(t.Context(), store.Change{Updates: []store.Link{secret}}))
	must(t, updateIndex(t.Context(), s))
	const holding = `select count(*) from hop.segment_pages where position('secret' in data) > 0`
	if number(t, conn, holding) != 1 {
		t.Fatal("the segment never held the host")
	}
	early, err := buildSegment(t.Context(), conn, segment.Span{First: 1, Last: link(8).ID}, 8)
	must(t, err)
	isGone := func(when string) {
		t.Helper()
		if n, found := number(t, conn, holding), problems(t, s); n > 0 || len(found) > 0 {
			t.Errorf("%s, %d pages hold the text, and Check reports %q", when, n, found)
		}
		counts(t, s, store.Query{Host: "example.com"}, 7)
	}
	secret.Version, secret.State, secret.URL, secret.Tags = 3, store.Purged, "", nil
	must(t, s.Commit(t.Context(), store.Change{Updates: []store.Link{secret}}))
	isGone("at once")
	must(t, early.put(t.Context(), conn))
	isGone("after a build that began before the purge")
	must(t, updateIndex(t.Context(), s))
	isGone("after the next build")
	if n := number(t, conn, `select count(*) from hop.changed_links`); n != 0 {
		t.Errorf("%d links are still marked", n)
	}
}

const awaitsALock = `select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`

func TestSegmentWaitsForACommitThatLeavesNoMark(t *testing.T) {
	t.Parallel()
	s, address := storeOfEight(t)
	writer, observer := connect(t, address), connect(t, address)
	l := link(3)
	l.Version, l.Title = 2, "unmarked"
	change := store.Change{Updates: []store.Link{l}}
	b := begin(time.Minute)
	b.Queue(`select count(pg_advisory_xact_lock(key)) from unnest($1::bigint[]) key`, locksOf(&change))
	must(t, queueLinks(b, &change))
	must(t, writer.SendBatch(t.Context(), b).Close())

	var building errgroup.Group
	building.Go(func() error { return updateIndex(t.Context(), s) })
	eventually(t, "the build waits", func() bool { return number(t, observer, awaitsALock) > 0 })
	exec(t, writer, `commit`)
	must(t, building.Wait())
	counts(t, s, store.Query{Text: "unmarked"}, 1)
}

func TestInterruptedBuildLosesNoChange(t *testing.T) {
	t.Parallel()
	s, address := storeOfEight(t)
	must(t, updateIndex(t.Context(), s))
	for n := range 8 {
		edit(t, s, link(n+1))
	}
	// The build deletes the marks last, so it is cut off with its pages written.
	locker, observer := connect(t, address), connect(t, address)
	exec(t, locker, `begin; lock hop.changed_links in share mode`)
	var building errgroup.Group
	building.Go(func() error { return updateIndex(t.Context(), s) })
	eventually(t, "the build is cut off", func() bool {
		return number(t, observer, `select count(pg_terminate_backend(pid)) from pg_stat_activity
			where datname = current_database() and wait_event = 'relation'`) > 0
	})
	wantError(t, building.Wait(), store.ErrUnavailable)
	exec(t, locker, `commit`)
	for range 2 {
		counts(t, s, store.Query{Text: "/edited"}, 8)
		if found := problems(t, s); len(found) > 0 {
			t.Error(found)
		}
		must(t, updateIndex(t.Context(), s))
	}
}

func TestCheckFindsDamageToTheSearchIndex(t *testing.T) {
	t.Parallel()
	s, address := storeOfEight(t)
	must(t, updateIndex(t.Context(), s))
	edit(t, s, link(3))
	conn := connect(t, address)
	exec(t, conn, `create temp table segments as table hop.segments; create temp table pages as table hop.segment_pages;
		create temp table marks as table hop.changed_links`)
	for _, damage := range []string{
		`delete from hop.changed_links`,
		`insert into hop.changed_links values (5, 1, false)`,
		`delete from hop.segments`,
		`update hop.segments set last_id = last_id - 1`,
		`update hop.meta set mark_up_to = 0`,
		`delete from hop.segment_pages where page = 2`,
		`delete from hop.segment_pages where page = 100`,
		`update hop.segment_pages set data = '' where page > 100`,
		`update hop.segment_pages set data = data || '\x01' where page = 1`,
		``,
	} {
		exec(t, conn, damage)
		if found := problems(t, s); (len(found) > 0) != (damage != "") {
			t.Errorf("after %q, Check reports %q", damage, found)
		}
		exec(t, conn, `delete from hop.segments; delete from hop.segment_pages; delete from hop.changed_links;
			insert into hop.segments table segments; insert into hop.segment_pages table pages;
			insert into hop.changed_links table marks; update hop.meta set mark_up_to = (select last_id from segments)`)
	}
}

func BenchmarkSearch(b *testing.B) {
	address := *searchbench.Keep
	if address == "" {
		address = pgtest.URL(b)
	}
	s, conn := openWith(b, address, Options{Create: true, segmentSize: segment.Size}), connect(b, address)
	searchbench.Load(b, s)
	must(b, updateIndex(b.Context(), s))
	exec(b, conn, `vacuum analyze`)
	b.Run("disk", func(b *testing.B) {
		const size = `select sum(pg_total_relation_size(oid)) from pg_class where relnamespace = 'hop'::regnamespace and relkind = 'r'`
		all, index := number(b, conn, size), number(b, conn, size+` and relname in ('segments', 'segment_pages', 'changed_links')`)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(all-index)/float64(*searchbench.Links), "other-B/link")
		b.ReportMetric(float64(index)/float64(*searchbench.Links), "index-B/link")
	})
	searchbench.Run(b, s)
}
