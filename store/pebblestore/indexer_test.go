package pebblestore

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"golang.org/x/sync/errgroup"

	"hop/store"
	"hop/store/internal/segment"
	"hop/store/storetest"
)

// onlyCandidates leaves a search no way but the search index.
var onlyCandidates = &budget{readsPerSegment: math.MaxInt16}

func updateIndex(ctx context.Context, s *Store) (err error) {
	for more := true; more && err == nil; {
		more, err = segment.Update(ctx, s.indexer, s.indexer.size, func(time.Duration) {})
	}
	return err
}

// indexedStore has the sample links from 1 to count, in segments of 8.
func indexedStore(t *testing.T, files vfs.FS, count uint64) *Store {
	s := open(t, "store", Options{FS: files, segmentSize: 8, budget: onlyCandidates})
	var change store.Change
	for n := range count {
		change.Creates = append(change.Creates, sample(n+1, 1))
	}
	must(t, s.Commit(t.Context(), change))
	must(t, updateIndex(t.Context(), s))
	return s
}

func countKeys(t testing.TB, s *Store, space byte) (count int) {
	must(t, s.view(t.Context(), func(v view) error {
		return v.scan(prefixRange(space), func(_, _ []byte) error {
			count++
			return nil
		})
	}))
	return count
}

func counts(t *testing.T, s *Store, q store.Query, want uint64) {
	t.Helper()
	if got, err := s.CountLinks(t.Context(), q); got != want || err != nil {
		t.Fatalf("%+v: counted %d links, want %d (%v)", q, got, want, err)
	}
}

func tombstone(l store.Link) store.Link {
	l.State, l.URL, l.Title, l.Tags, l.Options = store.Purged, "", "", nil, store.Options{}
	return l
}

func TestSearchIndexAgreesWithTheModel(t *testing.T) {
	budgets := []*budget{onlyCandidates, {readsPerSegment: 1}, {walkReads: 5, walkSteps: 30, readsPerSegment: 20}}
	for seed, b := range budgets {
		t.Run(fmt.Sprintf("seed %d %+v", seed, *b), func(t *testing.T) {
			s := open(t, "store", Options{FS: vfs.NewMem(), segmentSize: 32, budget: b})
			storetest.RunSearchIndex(t, s, uint64(seed), func() { must(t, updateIndex(t.Context(), s)) })
			if n := countKeys(t, s, spaceSegment); n < 5 {
				t.Errorf("there are only %d segments", n)
			}
		})
	}
}

func TestFiltersInSegments(t *testing.T) {
	s := open(t, "store", Options{FS: vfs.NewMem(), segmentSize: 3, budget: onlyCandidates})
	storetest.FillForFilters(t, s)
	must(t, updateIndex(t.Context(), s))
	storetest.RunFilters(t, s)
}

func TestSearchIndexSparesReads(t *testing.T) {
	s := indexedStore(t, vfs.NewMem(), 80)
	for _, q := range []store.Query{
		{Text: "zebra"}, {Words: []string{"example", "%"}}, {Host: "example.org"}, {Tag: "v1", Owner: "bob"},
		{ExpiresBefore: time.Now()}, {Availability: store.AvailabilityUsedUp},
		{Availability: store.AvailabilityBlocked, Blocklist: storetest.BlockedURL("https://example.org/")},
	} {
		must(t, s.view(t.Context(), func(v view) error {
			source, err := newSearch(v, q, s.budget).openCandidates(false)
			must(t, err)
			defer source.usage.close()
			found := 0
			err = source.each(0, store.Newest, func(candidate) error {
				found++
				return nil
			})
			if found > 8 {
				t.Errorf("%+v has %d candidates", q, found)
			}
			return err
		}))
	}
}

// An old store has links and no segments, as this one has when it is opened again.
func TestSearchIndexIsBuiltInTheBackground(t *testing.T) {
	t.Parallel()
	files := vfs.NewMem()
	s := open(t, "store", Options{FS: files, segmentSize: segment.Size})
	var change store.Change
	for n := range uint64(segment.Size + 10) {
		change.Creates = append(change.Creates, sample(n+1, 1))
	}
	must(t, s.Commit(t.Context(), change))
	must(t, s.Close())

	s = open(t, "store", Options{FS: files})
	eventually(t, "a segment", func() bool { return countKeys(t, s, spaceSegment) == 1 })
	counts(t, s, store.Query{Text: "/4095/"}, 1)
	must(t, s.Commit(t.Context(), store.Change{Updates: []store.Link{tombstone(sample(7, 2))}}))
	eventually(t, "the purge to be indexed", func() bool { return countKeys(t, s, spaceChanged) == 0 })
	checkPasses(t, s)
}

func TestPurgeLeavesNoTextInAnIndex(t *testing.T) {
	s := indexedStore(t, vfs.NewMem(), 7)
	secret := sample(8, 1)
	secret.URL, secret.Title, secret.Tags = "https://secret.example/secret?utm_campaign=secret", "secret", []string{"secret"}
	secret.Metadata = []byte(`{"secret":"secret"}`)
	must(t, s.Commit(t.Context(), creates(secret)))
	must(t, updateIndex(t.Context(), s))
	span := segment.Span{First: 1, Last: secret.ID, Indexed: true}
	var pages, marks [][]byte
	must(t, s.view(t.Context(), func(v view) (err error) {
		pages, marks, err = v.buildSegment(span)
		return err
	}))
	if !bytes.Contains(pages[segment.HostsPage], []byte("secret")) {
		t.Fatal("the segment never held the host")
	}
	isGone := func(when string) {
		t.Helper()
		for _, entry := range contents(t, s) {
			if strings.Contains(entry, "secret") {
				t.Errorf("%s, the store holds %s", when, entry)
			}
		}
		counts(t, s, store.Query{Host: "example.com"}, 7)
		counts(t, s, store.Query{Text: "secret", Statuses: store.AllStatuses()}, 0)
		checkPasses(t, s)
	}
	secret.Version++
	must(t, s.Commit(t.Context(), store.Change{Updates: []store.Link{tombstone(secret)}}))
	isGone("at once")
	must(t, s.write(t.Context(), []string{hostsLock}, func(w *write) error { return w.putSegment(span, pages, marks) }))
	isGone("after a build that began before the purge")
	must(t, updateIndex(t.Context(), s))
	isGone("after the next build")
	if n := countKeys(t, s, spaceChanged); n != 0 {
		t.Errorf("%d links are still marked", n)
	}
}

func TestSegmentWaitsForACommitThatLeavesNoMark(t *testing.T) {
	s := indexedStore(t, vfs.NewMem(), 7)
	must(t, s.Commit(t.Context(), creates(sample(8, 1))))
	edit := store.Change{Updates: []store.Link{sample(3, 2)}}
	keys, err := lockKeys(&edit)
	must(t, err)
	var building errgroup.Group
	must(t, s.write(t.Context(), keys, func(w *write) error {
		err := w.putChange(&edit)
		building.Go(func() error { return updateIndex(t.Context(), s) })
		eventually(t, "the build to start", func() bool { return s.indexer.markUpTo.Load() > 0 })
		for range 200 { // time for a build that does not wait to take its snapshot
			counts(t, s, store.Query{Tag: "v2"}, 0)
		}
		return err
	}))
	must(t, building.Wait())
	counts(t, s, store.Query{Tag: "v2"}, 1)
	checkPasses(t, s)
}

// The power fails at each sync, while links are created and edited and segments are built beside them.
func TestSearchIndexSurvivesCrashes(t *testing.T) {
	files := vfs.NewCrashableMem()
	var mu sync.Mutex
	var filesAfterCrash []*vfs.MemFS
	random := rand.New(rand.NewPCG(1, 0))
	s := indexedStore(t, errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if isLogSync(op) {
			filesAfterCrash = append(filesAfterCrash, files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 80, RNG: random}))
		}
		return nil
	})), 12)
	var work errgroup.Group
	for round := range uint64(8) {
		work.Go(func() error { return updateIndex(t.Context(), s) })
		change := creates(sample(13+2*round, 1), sample(14+2*round, 1))
		for n := range uint64(10) {
			change.Updates = append(change.Updates, sample(n+2, round+2))
		}
		must(t, s.Commit(t.Context(), change))
		must(t, work.Wait())
	}
	must(t, s.Close())

	withSegments := 0
	for _, files := range filesAfterCrash {
		s := open(t, "store", Options{FS: files, segmentSize: 8, budget: onlyCandidates})
		withSegments += min(countKeys(t, s, spaceSegment), 1)
		if l, err := s.LinkByID(t.Context(), sample(2, 1).ID); err == nil {
			next := sample(2, l.Version+1)
			next.Title = "after the crash"
			must(t, s.Commit(t.Context(), store.Change{Updates: []store.Link{next}}))
			for range 2 {
				counts(t, s, store.Query{Text: "the crash"}, 1)
				counts(t, s, store.Query{Text: sample(3, l.Version).URL}, 1)
				checkPasses(t, s)
				must(t, updateIndex(t.Context(), s))
			}
		}
		must(t, s.Close())
	}
	if withSegments < 8 {
		t.Errorf("only %d crashes left a segment", withSegments)
	}
}

func TestCheckFindsDamageToTheSearchIndex(t *testing.T) {
	s := indexedStore(t, vfs.NewMem(), 17)
	edited := sample(3, 2)
	must(t, s.Commit(t.Context(), store.Change{Updates: []store.Link{edited}}))
	db := s.current.db
	value := func(key []byte) []byte {
		value, err := get(db, key)
		must(t, err)
		return value
	}
	other := sample(8, 1).ID + 1
	damage := []entry{
		{changeKey(&edited), nil},
		{changeKey(&edited), []byte{9}},
		{changeKey(new(sample(99, 1))), []byte{0}},
		{idKey(spaceSegment, 1), nil},
		{idKey(spaceSegment, 1), appendID(nil, other)},
		{idKey(spaceSegment, 1), appendID(nil, other-2)},
		{pageKey(2, 0), []byte{}},
		{pageKey(1, segment.Pages), []byte{}},
	}
	for page := segment.Page(0); page < segment.Pages; page += 1 + page/8 {
		key := pageKey(other, page)
		damage = append(damage, entry{key, nil}, entry{key, append(slices.Clone(value(key)), 1)})
		if firsts := value(pageKey(1, page)); !bytes.Equal(firsts, value(key)) {
			damage = append(damage, entry{key, firsts})
		}
	}
	set := func(key, value []byte) {
		if value == nil {
			must(t, db.Delete(key, nil))
		} else {
			must(t, db.Set(key, value, nil))
		}
	}
	for _, e := range damage {
		old := value(e.key)
		set(e.key, e.value)
		if report, err := s.Check(t.Context()); err != nil || len(report.Problems) == 0 {
			t.Errorf("%q in %q went unnoticed (%v)", e.value, e.key, err)
		}
		set(e.key, old)
	}
	checkPasses(t, s)
}
