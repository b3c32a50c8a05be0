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
			files, acked := vfs.NewCrashableMem(), &acknowledgedWrites{versions: map[uint64]uint64{}, flushes: map[string]bool{}}
			for range crashesPerStore {
				m := newCrashingProcess(files, acked, random)
				files = m.run(t)
				if m.exited {
					exits++
				}
				// On a copy, so that the next round has to recover by itself.
				acked.verify(t, files.CrashClone(vfs.CrashCloneCfg{}))
			}
			links, flushes = links+len(acked.versions), flushes+len(acked.flushes)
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
	var filesAfterCrash []*vfs.MemFS
	random := rand.New(rand.NewPCG(1, 0))
	crashing := errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i < 8 && op.Kind == errorfs.OpFileSync; i++ {
			filesAfterCrash = append(filesAfterCrash, files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}))
		}
		return nil
	}))
	// The first opening creates the store, and each later one starts a new manifest.
	for range 4 {
		must(t, open(t, crashDir, Options{FS: crashing}).Close())
	}
	for _, files := range filesAfterCrash {
		s := open(t, crashDir, Options{FS: files})
		must(t, errors.Join(s.Commit(t.Context(), creates(sample(1, 1))), s.Close()))
	}
}

// acknowledgedWrites is what the store has promised, by an answer given before a crash.
type acknowledgedWrites struct {
	mu       sync.Mutex
	versions map[uint64]uint64 // the least version of each sample link
	flushes  map[string]bool   // every flush tried, and whether it was acknowledged
	reserved uint64
	spent    uint64
}

// crashingProcess is one life of a process, on a disk that fails at one operation.
type crashingProcess struct {
	files *vfs.MemFS
	acked *acknowledgedWrites
	seed  uint64
	// At operation failAt the power goes, or there is an I/O error and the power
	// lasts until crashAt.
	failAt, crashAt int
	survival        vfs.CrashCloneCfg

	// These are guarded by the mutex of acked.
	operations      int
	filesAfterCrash *vfs.MemFS // set by the crash
	opened          bool
	recovered       bool // Open has begun to write a table
	exited          bool
	exit            chan struct{}
}

func newCrashingProcess(files *vfs.MemFS, acked *acknowledgedWrites, random *rand.Rand) *crashingProcess {
	// A small disk gets small memtables, and so flushes and compactions.
	files.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 8 << 20, TotalBytes: 8 << 20})
	m := &crashingProcess{files: files, acked: acked, seed: random.Uint64(), exit: make(chan struct{})}
	m.failAt = 1 + random.IntN([]int{60, 400, 1000}[random.IntN(3)])
	m.crashAt = m.failAt + random.IntN(2)*(1+random.IntN(100))
	m.survival = vfs.CrashCloneCfg{UnsyncedDataPercent: []int{0, 0, 50, 100}[random.IntN(4)], RNG: rand.New(rand.NewPCG(m.seed, 0))}
	return m
}

// alive runs fn unless the machine has crashed, and reports whether it did.
func (m *crashingProcess) alive(fn func()) bool {
	m.acked.mu.Lock()
	defer m.acked.mu.Unlock()
	if m.filesAfterCrash != nil {
		return false
	}
	fn()
	return true
}

func (m *crashingProcess) crash() { m.filesAfterCrash = m.files.CrashClone(m.survival) }

func (m *crashingProcess) inject(op errorfs.Op) (err error) {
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
func (m *crashingProcess) panics(op errorfs.Op) bool {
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
func (m *crashingProcess) run(t *testing.T) *vfs.MemFS {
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
	return m.filesAfterCrash
}

func (m *crashingProcess) work(t *testing.T, s *Store, random *rand.Rand) {
	ctx, acked := context.Background(), m.acked
	var newest uint64
	for m.alive(func() { newest = acked.reserved }) {
		var err error
		switch random.IntN(8) {
		case 0, 1, 2:
			var n uint64
			if n, err = s.ReserveIDs(ctx, 2); err != nil {
				break
			}
			m.alive(func() { acked.reserved = max(acked.reserved, n+1) })
			if err = s.Commit(ctx, creates(largeLink(n, 1), largeLink(n+1, 1))); err == nil {
				m.alive(func() {
					acked.versions[n], acked.versions[n+1] = max(acked.versions[n], 1), max(acked.versions[n+1], 1)
				})
			}
		case 3, 4, 5:
			// The newest links are those that other writers are still committing.
			n := newest - min(newest, random.Uint64N([]uint64{4, 200}[random.IntN(2)]))
			var l store.Link
			if l, err = s.LinkByID(ctx, sample(n, 1).ID); err == nil {
				m.alive(func() { acked.versions[n] = max(acked.versions[n], l.Version) })
				err = s.Commit(ctx, store.Change{Updates: []store.Link{largeLink(n, l.Version+1)}})
			}
			if err == nil || store.IsConflict(err) {
				m.alive(func() { acked.versions[n] = max(acked.versions[n], l.Version+1) })
				err = nil
			} else if errors.Is(err, store.ErrNotFound) {
				err = nil
			}
		case 6:
			name := fmt.Sprint(random.Uint64())
			m.alive(func() { acked.flushes[name] = false })
			if err = s.Commit(ctx, flush(name)); err == nil {
				m.alive(func() { acked.flushes[name] = true })
			}
		case 7:
			if _, err = s.Spend(ctx, 1, 1<<40); err == nil {
				m.alive(func() { acked.spent++ })
			}
		}
		if err != nil && !errors.Is(err, errorfs.ErrInjected) {
			m.alive(func() { t.Errorf("an error that was not injected: %v", err) })
		}
	}
}

// largeLink is sample with enough bytes to fill memtables quickly.
func largeLink(n, version uint64) store.Link {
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

// verify requires that the store on the disk keeps every promise.
func (acked *acknowledgedWrites) verify(t *testing.T, files vfs.FS) {
	ctx := t.Context()
	s := open(t, crashDir, Options{FS: files})
	if report := checkPasses(t, s); report.Links%2 != 0 {
		t.Errorf("there are %d links, but they were created in pairs", report.Links)
	}
	for n, version := range acked.versions {
		want := sample(n, version)
		got, err := s.Link(ctx, want.Key())
		want = largeLink(n, got.Version)
		if err != nil || got.Version < version || got.ID != want.ID || got.URL != want.URL || got.Title != want.Title {
			t.Fatalf("link %d had version %d, and now: version %d, %s, %v", n, version, got.Version, got.URL, err)
		}
	}
	if next, err := s.ReserveIDs(ctx, 1); err != nil || next <= acked.reserved {
		t.Errorf("the counter had given %d, and now gives %d, %v", acked.reserved, next, err)
	}

	// Every flush is sent again, as it is when its outcome is unknown.
	for name, acknowledged := range acked.flushes {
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
	if want := uint64(len(acked.flushes)); tallies[0].Clicks != want || inBuckets != want {
		t.Errorf("%d clicks are counted as %d in the tally and %d in the buckets", want, tallies[0].Clicks, inBuckets)
	}
	if tallies[1].Spent < acked.spent {
		t.Errorf("%d clicks were spent, and now %d", acked.spent, tallies[1].Spent)
	}
	must(t, s.Close())
}
