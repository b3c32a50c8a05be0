package pebblestore

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"hop/store"
)

// sample returns a version of the nth link. Each version has another URL and
// tag, and every other one adds an alias.
func sample(n, version uint64) store.Link {
	at := time.Unix(1_800_000_000+int64(n/100), 0).UTC()
	l := store.Link{
		ID: store.NewLinkID(at, n), Version: version, Owner: "ada", CreatedAt: at, UpdatedAt: at,
		URL:  fmt.Sprintf("https://example.com/%d/%d", n, version),
		Tags: []string{fmt.Sprint("v", version)},
	}
	for v := version / 2; v > 0; v-- {
		l.Codes = append(l.Codes, store.Code{Text: fmt.Sprintf("Alias-%d-%d", n, v), Alias: true})
	}
	l.Codes = append(l.Codes, store.Code{Text: fmt.Sprintf("%08x", uint32(n)*2654435761)})
	return l
}

func creates(links ...store.Link) store.Change { return store.Change{Creates: links} }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func second[T any](_ T, err error) error { return err }

// open creates or opens a store that is closed when the test ends.
func open(t testing.TB, dir string, opts Options) *Store {
	t.Helper()
	opts.Create = true
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	s, err := Open(dir, opts)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func stored(t testing.TB, s *Store, want store.Link) {
	t.Helper()
	byID, err := s.LinkByID(t.Context(), want.ID)
	must(t, err)
	byCode, err := s.Link(t.Context(), want.Key())
	must(t, err)
	if diff := cmp.Diff([]store.Link{want, want}, []store.Link{byID, byCode}); diff != "" {
		t.Fatalf("link by id and by code (-want +got):\n%s", diff)
	}
}

func checkPasses(t testing.TB, s *Store) store.CheckReport {
	t.Helper()
	report, err := s.Check(t.Context())
	if err != nil || len(report.Problems) > 0 {
		t.Fatalf("check: %v, %q", err, report.Problems)
	}
	return report
}

// eventually waits for a state that another goroutine brings about.
func eventually(t testing.TB, what string, reached func() bool) {
	t.Helper()
	timeout := time.After(time.Minute)
	for tick := time.Tick(time.Millisecond); !reached(); {
		select {
		case <-tick:
		case <-timeout:
			t.Fatalf("still waiting for %s", what)
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) count(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(b.text.String(), text)
}

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func TestOpenCreatesNothingUnasked(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{root, filepath.Join(root, "typo", "store")} {
		failsWith(t, second(Open(dir, Options{})), store.ErrNoStore)
	}
	if left, err := os.ReadDir(root); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestOpenNamesADirectoryItCannotMake(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	_, err := Open(filepath.Join(file, "store"), Options{Create: true})
	if err == nil || errors.Is(err, store.ErrLocked) || !strings.Contains(err.Error(), file) {
		t.Errorf("got %v", err)
	}
}

func TestLockedWithinTheProcess(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	dir := filepath.Join(root, "data", "store")
	s := open(t, dir, Options{})
	for _, spelling := range []string{dir, "data/store"} {
		failsWith(t, second(Open(spelling, Options{})), store.ErrLocked)
	}
	must(t, s.Close())
	open(t, "data/store", Options{})
}

func isLogSync(op errorfs.Op) bool {
	return isLog(op.Path) && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData)
}

func TestMain(m *testing.M) {
	if dir := os.Getenv("HOP_TEST_WRITER_DIR"); dir != "" {
		writeUntilStopped(dir, os.Getenv("HOP_TEST_WRITER_FAILS") != "")
	}
	os.Exit(m.Run())
}

// writeUntilStopped is a process that creates links and prints the number of
// each that is acknowledged. If it is to fail, no sync works after the first link.
func writeUntilStopped(dir string, fail bool) {
	var broken atomic.Bool
	s, err := Open(dir, Options{Create: true, CacheBytes: 1, FS: errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if broken.Load() && isLogSync(op) {
			return errorfs.ErrInjected
		}
		return nil
	}))})
	if err != nil {
		panic(err)
	}
	ctx := context.Background()
	n, err := s.ReserveIDs(ctx, 1<<20)
	for ; err == nil; n++ {
		if err = s.Commit(ctx, creates(sample(n, 1))); err == nil {
			fmt.Println(n)
		}
		broken.Store(fail)
	}
	panic(err)
}

func writer(t *testing.T, dir string, env ...string) *exec.Cmd {
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(append(os.Environ(), "HOP_TEST_WRITER_DIR="+dir), env...)
	return cmd
}

func TestKilledProcessLosesNoLinkAndHoldsNoLock(t *testing.T) {
	dir := t.TempDir()
	var acknowledged []uint64
	for round := 1; round <= 3; round++ {
		cmd := writer(t, dir)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		for lines, count := bufio.NewScanner(out), 1; lines.Scan(); count++ {
			n, err := strconv.ParseUint(lines.Text(), 10, 64)
			must(t, err)
			acknowledged = append(acknowledged, n)
			if count == 40*round {
				failsWith(t, second(Open(dir, Options{})), store.ErrLocked)
				must(t, cmd.Process.Kill())
			}
		}
		if cmd.Wait() == nil || len(acknowledged) < 40*round {
			t.Fatalf("the writer stopped by itself after %d links", len(acknowledged))
		}
	}
	s := open(t, dir, Options{})
	for _, n := range acknowledged {
		stored(t, s, sample(n, 1))
	}
	checkPasses(t, s)
}

func TestFailedSyncEndsTheProcess(t *testing.T) {
	cmd := writer(t, t.TempDir(), "HOP_TEST_WRITER_FAILS=1")
	var log strings.Builder
	cmd.Stderr = &log
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != 1 || string(out) != "1\n" || !strings.Contains(log.String(), "check the disk") {
		t.Errorf("%v after acknowledging %q and logging %q", cmd.ProcessState, out, &log)
	}
}

func TestWhileASyncIsUnderWay(t *testing.T) {
	var gate sync.RWMutex
	var syncs atomic.Int32
	s := open(t, "store", Options{FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isLogSync(op) {
			gate.RLock()
			defer gate.RUnlock()
			syncs.Add(1)
		}
		return nil
	}))})
	ctx := t.Context()
	must(t, s.Commit(ctx, creates(sample(1, 1))))

	gate.Lock()
	release := sync.OnceFunc(gate.Unlock)
	defer release()
	syncs.Store(0)
	const others = 32
	var commits errgroup.Group
	commits.Go(func() error {
		record := store.Table[int]{Kind: "k"}.Put(store.Row[int]{Key: "a"})
		return s.Commit(ctx, store.Change{Updates: []store.Link{sample(1, 2)}, Records: []store.RecordWrite{record}})
	})
	for n := range uint64(others) {
		commits.Go(func() error { return s.Commit(ctx, creates(sample(n+2, 2))) })
	}
	// Lists show what is not yet durable.
	eventually(t, "the commits to be applied", func() bool {
		count, err := s.CountLinks(ctx, store.Query{Tag: "v2"})
		return err == nil && count == others+1
	})

	stored(t, s, sample(1, 1))
	for _, l := range []store.Link{sample(1, 2), sample(2, 2)} {
		failsWith(t, second(s.Link(ctx, l.Key())), store.ErrNotFound)
	}
	failsWith(t, second(s.LinkByID(ctx, sample(2, 2).ID)), store.ErrNotFound)
	failsWith(t, second(s.Record(ctx, "k", "a")), store.ErrNotFound)

	release()
	must(t, commits.Wait())
	stored(t, s, sample(1, 2))
	if syncs.Load() > 2 {
		t.Errorf("%d commits took %d syncs", others+1, syncs.Load())
	}
}

func TestMalformedChangesAreRefused(t *testing.T) {
	s := open(t, "store", Options{FS: vfs.NewMem()})
	must(t, s.Commit(t.Context(), creates(sample(1, 2))))
	update := func(edit func(*store.Link)) store.Change {
		l := sample(1, 3)
		edit(&l)
		return store.Change{Updates: []store.Link{l}}
	}
	record := store.Table[int]{Kind: "k"}.Put(store.Row[int]{Key: "a"})
	for name, change := range map[string]store.Change{
		"no codes":               update(func(l *store.Link) { l.Codes = nil }),
		"no id":                  update(func(l *store.Link) { l.ID = 0 }),
		"an unknown state":       update(func(l *store.Link) { l.State = 9 }),
		"a dropped code":         update(func(l *store.Link) { l.Codes = l.Codes[:1] }),
		"a code twice":           update(func(l *store.Link) { l.Codes = append(l.Codes, l.Codes[0]) }),
		"another domain":         update(func(l *store.Link) { l.Domain = "example.com" }),
		"metadata is not JSON":   update(func(l *store.Link) { l.Metadata = []byte("{") }),
		"a link twice":           {Updates: []store.Link{sample(1, 3), sample(1, 3)}},
		"a record twice":         {Records: []store.RecordWrite{record, record}},
		"a record of no version": {Records: []store.RecordWrite{{Record: store.Record{RecordKey: record.RecordKey}}}},
		"a damaged rollup":       {Buckets: []store.Bucket{{Rollup: []byte{1, 200}}}},
	} {
		if err := s.Commit(t.Context(), change); err == nil || store.IsConflict(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	stored(t, s, sample(1, 2))
	if report := checkPasses(t, s); report.Records+report.Rollups > 0 {
		t.Errorf("something was stored: %+v", report)
	}
}

// heldFS creates no file until it is released.
type heldFS struct {
	vfs.FS
	released chan struct{}
}

func (f heldFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	<-f.released
	return f.FS.Create(name, category)
}

func TestReadFirstServesReadsWhileWritesWait(t *testing.T) {
	files := heldFS{vfs.NewMem(), make(chan struct{})}
	s := open(t, "store", Options{FS: files.FS})
	must(t, s.Commit(t.Context(), creates(sample(1, 1))))
	must(t, s.Close())

	s = open(t, "store", Options{FS: files, ReadFirst: true})
	written := make(chan error)
	go func() { written <- s.Commit(t.Context(), creates(sample(2, 1))) }()
	stored(t, s, sample(1, 1))
	close(files.released)
	must(t, <-written)
	stored(t, s, sample(2, 1))
}
