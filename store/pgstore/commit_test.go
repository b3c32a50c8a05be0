package pgstore

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"hop/internal/testutil/pgtest"
	"hop/store"
)

func click(t testing.TB, id store.LinkID) store.Bucket {
	t.Helper()
	packed, err := store.Rollup{Counts: []store.Combination{{Country: "DE", Count: 1}}}.Pack(store.Quarter)
	must(t, err)
	return store.Bucket{Link: id, Slot: 7, Rollup: packed}
}

func clicksIn(t testing.TB, s *Store, id store.LinkID) (n uint64) {
	t.Helper()
	must(t, s.Rollups(t.Context(), store.RollupRange{Link: id, To: 100}, func(b store.Bucket) error {
		rollup, err := b.Rollup.Unpack()
		clicks, _ := rollup.Totals()
		n += clicks
		return err
	}))
	return n
}

// nodes opens two nodes on one database directly, and a third through PgBouncer.
func nodes(t *testing.T) []*Store {
	address := pgtest.URL(t)
	return []*Store{open(t, pgtest.Bouncer(t, address)), open(t, address), open(t, address)}
}

func TestNodesNeitherDeadlockNorLoseCounts(t *testing.T) {
	t.Parallel()
	const links, workers, rounds, limit = 12, 9, 12, 50
	all := nodes(t)
	ids := []store.LinkID{store.Site}
	for n := 1; n <= links; n++ {
		ids = append(ids, create(t, all[0], n).ID)
	}
	limited, doomed := ids[1], link(links)
	var spent atomic.Uint64
	var group errgroup.Group
	for w := range workers {
		s, random := all[w%len(all)], rand.New(rand.NewPCG(1, uint64(w)))
		group.Go(func() error {
			for round := range rounds {
				var flush store.Change
				for _, i := range random.Perm(len(ids)) {
					flush.Tallies = append(flush.Tallies, store.Tally{Link: ids[i], Clicks: 1})
					flush.Buckets = append(flush.Buckets, click(t, ids[i]))
					flush.Records = append(flush.Records, store.RecordWrite{Expect: store.AnyVersion, Record: store.Record{
						RecordKey: store.RecordKey{Kind: "note", Key: ids[i].String()}, Version: 1, Expires: doomed.CreatedAt,
					}})
				}
				ok, err := s.Spend(t.Context(), limited, limit)
				if ok {
					spent.Add(1)
				}
				_, alsoErr := s.Spend(t.Context(), doomed.ID, math.MaxUint64)
				if w == 0 && round == rounds/2 {
					purged := doomed
					purged.Version, purged.State = 2, store.Purged
					flush.Updates = []store.Link{purged}
				}
				if err := errors.Join(err, alsoErr, s.Commit(t.Context(), flush), s.Sweep(t.Context(), doomed.CreatedAt)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, group.Wait())

	tallies, err := all[1].Tallies(t.Context(), ids)
	must(t, err)
	for _, got := range tallies {
		want := store.Tally{Link: got.Link, Clicks: workers * rounds}
		switch got.Link {
		case limited:
			want.Spent = limit
		case doomed.ID:
			want.Clicks = 0
		}
		if inRollups := clicksIn(t, all[2], got.Link); got != want || inRollups != want.Clicks {
			t.Errorf("got %+v and %d clicks in rollups, want %+v", got, inRollups, want)
		}
	}
	if spent.Load() != limit {
		t.Errorf("%d clicks were let through, want %d", spent.Load(), limit)
	}
}

func TestOneCaseVariantWinsAcrossNodes(t *testing.T) {
	t.Parallel()
	all := nodes(t)
	variants := []string{"größe", "Größe", "GRÖßE", "grÖße", "größE", "gRöße"}
	for round := range 20 {
		var group errgroup.Group
		for i, variant := range variants {
			group.Go(func() error {
				l := link(round*10 + i + 1)
				l.Codes = []store.Code{{Text: fmt.Sprint(variant, round), Alias: true}}
				err := all[i%len(all)].Commit(t.Context(), store.Change{Creates: []store.Link{l}})
				if conflict, ok := errors.AsType[*store.ConflictError](err); ok && conflict.Links[0].Reason == store.CaseTaken {
					return nil
				}
				return err
			})
		}
		must(t, group.Wait())
		aliases, err := all[0].Aliases(t.Context(), store.Key{Code: fmt.Sprint(variants[0], round)})
		must(t, err)
		if len(aliases) != 1 {
			t.Fatalf("stored %q, want one of them", aliases)
		}
	}
}

func TestCreatesThatShareACommitEachHearTheirOwnOutcome(t *testing.T) {
	t.Parallel()
	const writers = 40
	s := open(t, pgtest.URL(t))
	var commits atomic.Int64
	defer s.Watch(func(store.Notice) { commits.Add(1) })()
	taken := create(t, s, 1)
	for round, c := range []struct {
		name   string
		spoil  func(writer int, change *store.Change)
		stored int64
	}{
		{"no clash", func(int, *store.Change) {}, writers},
		{"a taken code", func(writer int, change *store.Change) {
			if writer%4 == 0 {
				change.Creates[0].Codes = taken.Codes
			}
		}, writers * 3 / 4},
		{"a record for each pair", func(writer int, change *store.Change) {
			change.Records = []store.RecordWrite{store.Table[int]{Kind: "note"}.Put(store.Row[int]{Key: fmt.Sprint(writer / 2)})}
		}, writers / 2},
	} {
		commits.Store(0)
		var stored atomic.Int64
		var group errgroup.Group
		for writer := range writers {
			group.Go(func() error {
				l := link(100*(round+1) + writer)
				change := store.Change{Creates: []store.Link{l}}
				c.spoil(writer, &change)
				err := s.Commit(t.Context(), change)
				_, readErr := s.LinkByID(t.Context(), l.ID)
				conflict, refused := errors.AsType[*store.ConflictError](err)
				switch {
				case err == nil && readErr == nil:
					stored.Add(1)
				case !refused || len(conflict.Links)+len(conflict.Records) != 1 || !errors.Is(readErr, store.ErrNotFound):
					return fmt.Errorf("%s: the commit gave %w, and reading the link %w", c.name, err, readErr)
				}
				return nil
			})
		}
		must(t, group.Wait())
		if stored.Load() != c.stored || round == 0 && commits.Load() >= writers {
			t.Errorf("%s: %d links were stored in %d commits, want %d", c.name, stored.Load(), commits.Load(), c.stored)
		}
	}
}

func TestAPanicEndsOnlyItsSharedCommit(t *testing.T) {
	t.Parallel()
	s := open(t, pgtest.URL(t))
	defer s.Watch(func(n store.Notice) {
		if len(n.Links) > 0 && n.Links[0].ID == link(1).ID {
			panic("a watcher's bug")
		}
	})()
	wantError(t, s.Commit(t.Context(), store.Change{Creates: []store.Link{link(1)}}), store.ErrUnavailable)
	create(t, s, 2)
}

func TestADamagedRollupIsSetAsideAndStopsNoFlush(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	s := open(t, address)
	hurt, sound := create(t, s, 1), create(t, s, 2)
	earlier := click(t, hurt.ID)
	earlier.Slot--
	flush := store.Change{Buckets: []store.Bucket{click(t, hurt.ID), click(t, sound.ID)}}
	must(t, s.Commit(t.Context(), store.Change{Buckets: append(flush.Buckets, earlier)}))
	cut := []byte(earlier.Rollup[:3])
	exec(t, connect(t, address), `update hop.rollups set packed = $2 where link = $1 and slot = 7`, int64(hurt.ID), cut)
	kept := func() []store.Row[[]byte] {
		rows, err := damagedRollups.List(t.Context(), s, store.RecordRange{})
		must(t, err)
		return rows
	}

	wantError(t, s.Commit(t.Context(), store.Change{Buckets: []store.Bucket{{Link: sound.ID, Slot: 7, Rollup: cut}}}), store.ErrCorrupt)
	must(t, s.Commit(t.Context(), flush))
	must(t, s.Commit(t.Context(), flush))
	if a, b := clicksIn(t, s, hurt.ID), clicksIn(t, s, sound.ID); a != 3 || b != 3 {
		t.Errorf("the links have %d and %d clicks, want all 3 that are readable of each", a, b)
	}
	if rows := kept(); len(rows) != 1 || !bytes.Equal(rows[0].Value, cut) {
		t.Errorf("kept %v, want the damaged bytes %v", rows, cut)
	}

	hurt.Version, hurt.State = 2, store.Purged
	must(t, s.Commit(t.Context(), store.Change{Updates: []store.Link{hurt}}))
	if rows := kept(); len(rows) != 0 {
		t.Errorf("a purge left %v", rows)
	}
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	s := open(t, pgtest.URL(t))
	texts := []string{"100%", "a_b", `back\slash`, "nul\x00byte", "it's", "{x,y}", `\x41`, "$1"}
	for i, text := range texts {
		l := link(i + 1)
		l.Title, l.Tags, l.Owner = text, []string{text}, store.Owner(text)
		must(t, s.Commit(t.Context(), store.Change{Creates: []store.Link{l}}))
	}
	plain := link(100)
	plain.Title = "100 axb backslash nulbyte A"
	must(t, s.Commit(t.Context(), store.Change{Creates: []store.Link{plain}}))
	for _, text := range texts {
		for _, q := range []store.Query{{Text: text}, {Tag: text}, {Owner: store.Owner(text)}} {
			q.Limit = 10
			page, err := s.Links(t.Context(), q)
			must(t, err)
			if len(page.Links) != 1 || page.Links[0].Title != text {
				t.Errorf("%+v found %+v", q, page.Links)
			}
		}
		_, err := s.Link(t.Context(), store.Key{Domain: text, Code: text + "\xff"})
		wantError(t, err, store.ErrNotFound)
	}
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	relay := pgtest.NewRelay(t, pgtest.URL(t))
	s := open(t, relay.URL)
	// The least of several tries leaves out the monitor's polls and the first use of a statement.
	least := func(call func()) int {
		least := math.MaxInt
		for range 10 {
			before := relay.RoundTrips()
			call()
			least = min(least, relay.RoundTrips()-before)
		}
		return least
	}
	n := 0
	commits := least(func() {
		var change store.Change
		for range 20 {
			n++
			l := link(n)
			change.Creates, change.Buckets = append(change.Creates, l), append(change.Buckets, click(t, l.ID))
		}
		must(t, s.Commit(t.Context(), change))
	})
	reads := least(func() {
		_, err := s.RedirectLink(t.Context(), store.Key{Code: "c1"})
		must(t, err)
	})
	if commits != 2 || reads != 1 {
		t.Errorf("a commit took %d round trips and a read %d, want 2 and 1", commits, reads)
	}
}

func BenchmarkStore(b *testing.B) {
	s := open(b, pgtest.URL(b))
	n := 0
	batch := func(size int) (change store.Change) {
		for range size {
			n++
			change.Creates = append(change.Creates, link(n))
		}
		return change
	}
	must(b, s.Commit(b.Context(), batch(20000)))
	for _, size := range []int{1, 1000} {
		b.Run(fmt.Sprint("create/", size), func(b *testing.B) {
			for b.Loop() {
				must(b, s.Commit(b.Context(), batch(size)))
			}
		})
	}
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Link(b.Context(), store.Key{Code: fmt.Sprint("c", 1+rand.IntN(n))})
			must(b, err)
		}
	})
	b.Run("flush/1000", func(b *testing.B) {
		var change store.Change
		for i := range 1000 {
			id := link(i + 1).ID
			day := click(b, id)
			day.Tier = store.Day
			change.Tallies, change.Buckets = append(change.Tallies, store.Tally{Link: id, Clicks: 1}), append(change.Buckets, click(b, id), day)
		}
		for b.Loop() {
			must(b, s.Commit(b.Context(), change))
		}
	})
}
