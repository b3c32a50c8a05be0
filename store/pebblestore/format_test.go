package pebblestore

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"

	"hop/store"
)

var writeFixture = flag.Bool("write-fixture", false, "add a store of the newest format to testdata")

// populate writes to every space of keys that the first format has.
func populate(t *testing.T, s *Store) {
	plain, rich := sample(1, 1), sample(2, 2)
	rich.Domain, rich.State, rich.Title, rich.MaxClicks = "go.example.com", store.Disabled, "Größe", 3
	clicks := flush("7")
	clicks.Creates = []store.Link{plain, rich}
	clicks.Tallies = append(clicks.Tallies, store.Tally{Link: rich.ID, Clicks: 300, Bots: 2, Spent: 1})
	clicks.Records[0].Version, clicks.Records[0].Expires = 5, time.Unix(1_900_000_000, 0)
	must(t, s.Commit(t.Context(), clicks))
	clicks.Creates, clicks.Records = nil, []store.RecordWrite{{Record: store.Record{RecordKey: store.RecordKey{Kind: "user", Key: "ada"}, Version: 6}}}
	must(t, s.Commit(t.Context(), clicks))
	must(t, second(s.ReserveIDs(t.Context(), 1000)))
}

// populateAs is populate, with what the formats after the first and up to the given one added.
func populateAs(t *testing.T, s *Store, format int) {
	populate(t, s)
	if format >= 2 {
		shared := sample(3, 3)
		shared.Workspace = "acme"
		tally := store.Tally{Link: shared.ID, Clicks: 5}
		must(t, s.Commit(t.Context(), store.Change{Creates: []store.Link{shared}, Tallies: []store.Tally{tally}}))
	}
}

func contents(t *testing.T, s *Store) (lines []string) {
	must(t, s.view(t.Context(), func(v view) error {
		return v.scan(keyRange{lower: []byte{0}, upper: []byte{0xff}}, func(key, value []byte) error {
			lines = append(lines, fmt.Sprintf("%q %q", key, value))
			return nil
		})
	}))
	return lines
}

// A store of each format, once opened, must hold the very bytes that are
// written today. So a change of layout fails here until it has a migration.
func TestEveryFormatOpens(t *testing.T) {
	fixture := func(format int) string { return filepath.Join("testdata", fmt.Sprint("format-", format)) }
	dir := fixture(len(migrations()))
	if *writeFixture {
		s := open(t, dir, Options{})
		populateAs(t, s, len(migrations()))
		must(t, errors.Join(s.Close(), os.Remove(filepath.Join(dir, ballastName))))
	}
	for format := 1; format <= len(migrations()); format++ {
		fresh := open(t, "store", Options{FS: vfs.NewMem()})
		populateAs(t, fresh, format)
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(fixture(format))))
		s := open(t, dir, Options{})
		if diff := cmp.Diff(contents(t, fresh), contents(t, s)); diff != "" {
			t.Errorf("format %d (-written today +opened):\n%s", format, diff)
		}
		stored(t, s, sample(1, 1))
		checkPasses(t, s)
	}
}

func TestMigrationsSurviveInterruption(t *testing.T) {
	files := vfs.NewCrashableMem()
	s := open(t, "store", Options{FS: files})
	populate(t, s)
	before := contents(t, s)
	must(t, s.Close())

	// Each step writes two keys. The power fails at every point in between.
	var crashes []*vfs.MemFS
	var ran []string
	step := func(name string) migration {
		return func(db *pebble.DB) error {
			ran = append(ran, name)
			for _, half := range []string{"1", "2"} {
				must(t, db.Set([]byte("m"+name+half), packNumber(1), &pebble.WriteOptions{Sync: half == "1"}))
				crashes = append(crashes, files.CrashClone(vfs.CrashCloneCfg{}))
			}
			return nil
		}
	}
	steps := append(migrations(), step("a"), step("b"))
	s = open(t, "store", Options{FS: files, migrations: steps})
	want := contents(t, s)
	if len(want) != len(before)+4 {
		t.Fatalf("the steps left %d keys of %d", len(want), len(before))
	}
	crashes = append(crashes, files.CrashClone(vfs.CrashCloneCfg{}))

	for i, wantRan := range []string{"ab", "ab", "b", "b", ""} {
		ran = nil
		s := open(t, "store", Options{FS: crashes[i], migrations: steps})
		if diff := cmp.Diff(want, contents(t, s)); diff != "" || strings.Join(ran, "") != wantRan {
			t.Errorf("crash %d: ran %q, want %q\n%s", i, ran, wantRan, diff)
		}
	}
}

func TestFailedMigrationIsReportedAndTriedAgain(t *testing.T) {
	files := vfs.NewMem()
	must(t, open(t, "store", Options{FS: files}).Close())
	failure := errors.New("no luck")
	opts := Options{FS: files, Log: slog.New(slog.DiscardHandler), migrations: append(migrations(), func(*pebble.DB) error { return failure })}
	for range 2 {
		failsWith(t, second(Open("store", opts)), failure)
	}
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	files := vfs.NewMem()
	s := open(t, "store", Options{FS: files, migrations: append(migrations(), func(*pebble.DB) error { return nil })})
	must(t, s.Close())
	before := files.String()
	failsWith(t, second(Open("store", Options{FS: files, Create: true})), store.ErrNewerFormat)
	if diff := cmp.Diff(before, files.String()); diff != "" {
		t.Errorf("the files changed:\n%s", diff)
	}

	must(t, open(t, "pebble", Options{FS: files}).Close())
	must(t, syncAndClose(files.Create("pebble/marker.format-version.000099.999", vfs.WriteCategoryUnspecified)))
	failsWith(t, second(Open("pebble", Options{FS: files})), store.ErrNewerFormat)
}

func TestCheckFindsEachDamagedEntry(t *testing.T) {
	s := open(t, "store", Options{FS: vfs.NewMem()})
	populate(t, s)
	if got, want := checkPasses(t, s), (store.CheckReport{Links: 2, Codes: 3, Rollups: 1, Records: 2, Problems: []string{}}); !cmp.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
	db := s.current.db
	finds := func(damage string, key, value []byte) {
		t.Helper()
		old, err := get(db, key)
		must(t, err)
		set := func(value []byte) {
			if value == nil {
				must(t, db.Delete(key, nil))
			} else {
				must(t, db.Set(key, value, nil))
			}
		}
		set(value)
		if report, err := s.Check(t.Context()); err != nil || len(report.Problems) == 0 {
			t.Errorf("%s %q went unnoticed (%v)", damage, key, err)
		}
		set(old)
		checkPasses(t, s)
	}
	must(t, s.view(t.Context(), func(v view) error {
		return v.scan(keyRange{lower: []byte{0}, upper: []byte{0xff}}, func(key, value []byte) error {
			finds("garbage in", key, []byte{0xff})
			// Nothing implies the others, so their absence cannot be known.
			if !bytes.ContainsRune([]byte{spaceMeta, spaceTally, spaceBucket, spaceRecord}, rune(key[0])) {
				finds("the loss of", key, nil)
				finds("a stray copy of", append(slices.Clone(key), 1), append([]byte{}, value...))
			}
			return nil
		})
	}))
	finds("an unknown key", []byte("zebra"), []byte{1})
	tombstone := sample(3, 1)
	tombstone.State = store.Purged
	must(t, s.Commit(t.Context(), creates(tombstone)))
	finds("a purged link's tally", idKey(spaceTally, tombstone.ID), sums{1}.pack())

	for n := range 2 * store.MaxProblems {
		must(t, db.Set(idKey(spaceInactive, store.LinkID(n)), []byte{1}, nil))
	}
	if report, err := s.Check(t.Context()); err != nil || len(report.Problems) != store.MaxProblems {
		t.Errorf("%d problems, %v", len(report.Problems), err)
	}
}

func TestDamagedTableCostsOnlyItsOwnLinks(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, Options{})
	const count = 40
	for n := range uint64(count) {
		must(t, s.Commit(t.Context(), creates(padded(n, 2000))))
	}
	must(t, s.Close())
	tables, err := filepath.Glob(filepath.Join(dir, "*.sst"))
	must(t, err)
	data, err := os.ReadFile(tables[0])
	must(t, err)
	data[len(data)/2]++
	must(t, os.WriteFile(tables[0], data, 0o600))

	var log logBuffer
	s = open(t, dir, Options{Log: log.logger()})
	lost := 0
	for n := range uint64(count) {
		l := sample(n, 1)
		if _, err := s.Link(t.Context(), l.Key()); err != nil {
			failsWith(t, err, store.ErrCorrupt)
			lost++
		}
	}
	report, err := s.Check(t.Context())
	if lost == 0 || lost > 3 || err != nil || len(report.Problems) == 0 || log.count("restore a backup") == 0 {
		t.Errorf("%d links lost; check gave %q, %v; log: %s", lost, report.Problems, err, &log.text)
	}
}
