package pebblestore

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"hop/store"
)

var crashes = flag.Int("crashes", 60, "how many crashes to simulate")

const (
	crashesPerStore = 4
	crashDir        = "data/store"
)

// TestCrashes crashes each store several times over, so that recovery is
// crashed too. The seed fixes the work, the number of the file operation that
// goes wrong and how; the order of the writers is up to the scheduler.
func TestCrashes(t *testing.T) {
	var links, flushes, exits int
	for seed := range uint64(*crashes / crashesPerStore) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			files, book := vfs.NewCrashableMem(), &ledger{versions: map[uint64]uint64{}, flushes: map[string]bool{}}
			for range crashesPerStore {
				m := newMachine(files, book, random)
				files = m.run(t)
				if m.exited {
					exits++
				}
				// On a copy, so that the next round has to recover by itself.
				book.audit(t, files.CrashClone(vfs.CrashCloneCfg{}))
			}
			links, flushes = links+len(book.versions), flushes+len(book.flushes)
		})
	}
	t.Logf("%d crashes (%d of them exits on an I/O error), %d links, %d flushes", *crashes, exits, links, flushes)
	if links == 0 || flushes == 0 {
		t.Error("the crashes came before any work")
	}
}

func TestCrashAtEachStepOfOpening(t *testing.T) {
	files := vfs.NewCrashableMem()
	var mu sync.Mutex
	var remains []*vfs.MemFS
	random := rand.New(rand.NewPCG(1, 0))
	crashing := errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i < 8 && op.Kind == errorfs.OpFileSync; i++ {
			remains = append(remains, files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}))
		}
		return nil
	}))
	// The first opening creates the store, and each later one starts a new manifest.
	for range 4 {
		must(t, open(t, crashDir, Options{FS: crashing}).Close())
	}
	for _, files := range remains {
		s := open(t, crashDir, Options{FS: files})
		must(t, errors.Join(s.Commit(t.Context(), creates(sample(1, 1))), s.Close()))
	}
}

// ledger is what the store has promised, by an answer given before a crash.
type ledger struct {
	mu       sync.Mutex
	versions map[uint64]uint64 // the least version of each sample link
	flushes  map[string]bool   // every flush tried, and whether it was acknowledged
	reserved uint64
	spent    uint64
}

// machine is one life of a process, on a disk that fails at one operation.
type machine struct {
	files *vfs.MemFS
	book  *ledger
	seed  uint64
	// At operation failAt the power goes, or there is an I/O error and the power
	// lasts until crashAt.
	failAt, crashAt int
	survival        vfs.CrashCloneCfg

	// These are guarded by the ledger's mutex.
	operations int
	remains    *vfs.MemFS // set by the crash
	opened     bool
	recovered  bool // Open has begun to write a table
	exited     bool
	exit       chan struct{}
}

func newMachine(files *vfs.MemFS, book *ledger, random *rand.Rand) *machine {
	// A small disk gets small memtables, and so flushes and compactions.
	files.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 8 << 20, TotalBytes: 8 << 20})
	m := &machine{files: files, book: book, seed: random.Uint64(), exit: make(chan struct{})}
	m.failAt = 1 + random.IntN([]int{60, 400, 1000}[random.IntN(3)])
	m.crashAt = m.failAt + random.IntN(2)*(1+random.IntN(100))
	m.survival = vfs.CrashCloneCfg{UnsyncedDataPercent: []int{0, 0, 50, 100}[random.IntN(4)], RNG: rand.New(rand.NewPCG(m.seed, 0))}
	return m
}

// alive runs fn unless the machine has crashed, and reports whether it did.
func (m *machine) alive(fn func()) bool {
	m.book.mu.Lock()
	defer m.book.mu.Unlock()
	if m.remains != nil {
		return false
	}
	fn()
	return true
}

func (m *machine) crash() { m.remains = m.files.CrashClone(m.survival) }

func (m *machine) inject(op errorfs.Op) (err error) {
	if op.Kind == errorfs.OpGetDiskUsage || op.Kind == errorfs.OpFileClose || op.Kind == errorfs.OpFileReadAt && op.Offset > 0 {
		return nil
	}
	m.alive(func() {
		m.operations++
		m.recovered = m.recovered || op.Kind == errorfs.OpCreate && isTable(op.Path)
		if m.operations == m.crashAt || m.operations == m.failAt && m.panics(op) {
			m.crash()
		} else if m.operations == m.failAt {
			err = errorfs.ErrInjected
		}
	})
	return err
}

// panics reports whether Pebble may panic when the operation fails. That would
// end the test's process as well, so a crash stands in for it.
func (m *machine) panics(op errorfs.Op) bool {
	if m.recovered && !m.opened {
		return true // a compaction may outlive the failed Open
	}
	switch op.Kind {
	case errorfs.OpFileSync:
		return op.Path == crashDir
	case errorfs.OpCreate, errorfs.OpReuseForWrite, errorfs.OpFileStat:
		return isLog(op.Path)
	}
	return false
}

// run works until the crash and returns what is left on the disk.
func (m *machine) run(t *testing.T) *vfs.MemFS {
	stop := sync.OnceFunc(func() { close(m.exit) })
	opts := Options{Create: true, FS: errorfs.Wrap(m.files, errorfs.InjectorFunc(m.inject)), Log: slog.New(slog.DiscardHandler)}
	opts.exit = func(int) {
		m.alive(func() { m.exited = true; m.crash() })
		stop()
		select {}
	}
	go func() {
		defer stop()
		s, err := Open(crashDir, opts)
		if err != nil {
			m.alive(func() {
				if m.operations < m.failAt {
					t.Errorf("open: %v", err)
				}
				m.crash()
			})
			return
		}
		m.alive(func() { m.opened = true })
		var writers sync.WaitGroup
		for i := range uint64(3) {
			writers.Go(func() { m.work(t, s, rand.New(rand.NewPCG(m.seed, i))) })
		}
		writers.Wait()
		_ = s.Close() // what it writes is no longer looked at
	}()
	<-m.exit
	return m.remains
}

func (m *machine) work(t *testing.T, s *Store, random *rand.Rand) {
	ctx, book := context.Background(), m.book
	var newest uint64
	for m.alive(func() { newest = book.reserved }) {
		var err error
		switch random.IntN(8) {
		case 0, 1, 2:
			var n uint64
			if n, err = s.ReserveIDs(ctx, 2); err != nil {
				break
			}
			m.alive(func() { book.reserved = max(book.reserved, n+1) })
			if err = s.Commit(ctx, creates(bulky(n, 1), bulky(n+1, 1))); err == nil {
				m.alive(func() { book.versions[n], book.versions[n+1] = max(book.versions[n], 1), max(book.versions[n+1], 1) })
			}
		case 3, 4, 5:
			// The newest links are those that other writers are still committing.
			n := newest - min(newest, random.Uint64N([]uint64{4, 200}[random.IntN(2)]))
			var l store.Link
			if l, err = s.LinkByID(ctx, sample(n, 1).ID); err == nil {
				m.alive(func() { book.versions[n] = max(book.versions[n], l.Version) })
				err = s.Commit(ctx, store.Change{Updates: []store.Link{bulky(n, l.Version+1)}})
			}
			if err == nil || store.IsConflict(err) {
				m.alive(func() { book.versions[n] = max(book.versions[n], l.Version+1) })
				err = nil
			} else if errors.Is(err, store.ErrNotFound) {
				err = nil
			}
		case 6:
			name := fmt.Sprint(random.Uint64())
			m.alive(func() { book.flushes[name] = false })
			if err = s.Commit(ctx, flush(name)); err == nil {
				m.alive(func() { book.flushes[name] = true })
			}
		case 7:
			if _, err = s.Spend(ctx, 1, 1<<40); err == nil {
				m.alive(func() { book.spent++ })
			}
		}
		if err != nil && !errors.Is(err, errorfs.ErrInjected) {
			m.alive(func() { t.Errorf("an error that was not injected: %v", err) })
		}
	}
}

// bulky is sample with enough bytes to fill memtables quickly.
func bulky(n, version uint64) store.Link {
	l := sample(n, version)
	l.Title = strings.Repeat(l.URL, 50)
	return l
}

// flush counts one click, once.
func flush(name string) store.Change {
	rollup, err := store.Rollup{Counts: []store.Combination{{Count: 1}}}.Pack(store.Quarter)
	if err != nil {
		panic(err)
	}
	return store.Change{
		Tallies: []store.Tally{{Link: store.Site, Clicks: 1}},
		Buckets: []store.Bucket{{Link: store.Site, Slot: store.Slot(name[0]), Rollup: rollup}},
		Records: []store.RecordWrite{store.Table[bool]{Kind: "flush"}.Put(store.Row[bool]{Key: name})},
	}
}

// audit requires that the store on the disk keeps every promise.
func (book *ledger) audit(t *testing.T, files vfs.FS) {
	ctx := t.Context()
	s := open(t, crashDir, Options{FS: files})
	if report := sound(t, s); report.Links%2 != 0 {
		t.Errorf("there are %d links, but they were created in pairs", report.Links)
	}
	for n, version := range book.versions {
		want := sample(n, version)
		got, err := s.Link(ctx, want.Key())
		if want = bulky(n, got.Version); err != nil || got.Version < version || got.ID != want.ID || got.URL != want.URL || got.Title != want.Title {
			t.Fatalf("link %d had version %d, and now: version %d, %s, %v", n, version, got.Version, got.URL, err)
		}
	}
	if next, err := s.ReserveIDs(ctx, 1); err != nil || next <= book.reserved {
		t.Errorf("the counter had given %d, and now gives %d, %v", book.reserved, next, err)
	}

	// Every flush is sent again, as it is when its outcome is unknown.
	for name, acknowledged := range book.flushes {
		if err := s.Commit(ctx, flush(name)); !store.IsConflict(err) && (err != nil || acknowledged) {
			t.Errorf("repeating a flush (acknowledged: %t) gave %v", acknowledged, err)
		}
	}
	var inBuckets uint64
	must(t, s.Rollups(ctx, store.RollupRange{To: 256}, func(b store.Bucket) error {
		rollup, err := b.Rollup.Unpack()
		clicks, _ := rollup.Totals()
		inBuckets += clicks
		return err
	}))
	tallies, err := s.Tallies(ctx, []store.LinkID{store.Site, 1})
	must(t, err)
	if want := uint64(len(book.flushes)); tallies[0].Clicks != want || inBuckets != want {
		t.Errorf("%d clicks are counted as %d in the tally and %d in the buckets", want, tallies[0].Clicks, inBuckets)
	}
	if tallies[1].Spent < book.spent {
		t.Errorf("%d clicks were spent, and now %d", book.spent, tallies[1].Spent)
	}
	must(t, s.Close())
}
