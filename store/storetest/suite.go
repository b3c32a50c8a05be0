// Package storetest is the suite that every implementation of store.Store passes.
package storetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"hop/store"
)

// Run tests a back end. Each call of open must return a new, empty store, and
// see that it is closed when the test ends; closing it twice must be harmless.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, store.Store)
	}{
		{"Links", testLinks},
		{"Conflicts", testConflicts},
		{"Queries", testQueries},
		{"Filters", testFilters},
		{"ManyLinks", testManyLinks},
		{"Clicks", testClicks},
		{"Records", testRecords},
		{"Watch", testWatch},
		{"Races", testRaces},
		{"Model", testModel},
		{"Cancel", testCancel},
		{"Close", testClose},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, open(t)) })
	}
	t.Run("Dump", func(t *testing.T) { testDump(t, open(t), open(t)) })
}

// tester is what *testing.T and *rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

func epoch() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }

// id returns ids that sort as n does.
func id(n int) store.LinkID {
	return store.NewLinkID(epoch().Add(time.Duration(n/4)*time.Second), uint64(n))
}

// link returns an active link. A code that starts with "@" is an alias.
func link(n int, domain string, codes ...string) store.Link {
	at := epoch().Add(time.Duration(n/4) * time.Second)
	l := store.Link{ID: id(n), Version: 1, Domain: domain, URL: "https://example.com/" + id(n).String(), CreatedAt: at, UpdatedAt: at}
	for _, text := range codes {
		l.Codes = append(l.Codes, code(text))
	}
	return l
}

func code(text string) store.Code {
	text, alias := strings.CutPrefix(text, "@")
	return store.Code{Text: text, Alias: alias}
}

// edited returns the next version of a link.
func edited(l store.Link, edit func(*store.Link)) store.Link {
	l.Codes, l.Tags = slices.Clone(l.Codes), slices.Clone(l.Tags)
	l.Version++
	l.UpdatedAt = l.UpdatedAt.Add(time.Minute)
	edit(&l)
	return l
}

func renamed(l store.Link, text string) store.Link {
	return edited(l, func(l *store.Link) { l.Codes = slices.Insert(l.Codes, 0, code(text)) })
}

func purged(l store.Link) store.Link {
	return edited(l, func(l *store.Link) {
		l.State, l.URL, l.Title, l.Tags, l.Options = store.Purged, "", "", nil, store.Options{}
	})
}

func creates(links ...store.Link) store.Change { return store.Change{Creates: links} }
func updates(links ...store.Link) store.Change { return store.Change{Updates: links} }

func writes(records ...store.RecordWrite) store.Change { return store.Change{Records: records} }

// put returns a write of a record whose value is its key.
func put(kind store.Kind, key string, version, expect store.RecordVersion) store.RecordWrite {
	return store.RecordWrite{Record: store.Record{RecordKey: store.RecordKey{Kind: kind, Key: key}, Value: []byte(key), Version: version}, Expect: expect}
}

func remove(kind store.Kind, key string, expect store.RecordVersion) store.RecordWrite {
	return store.RecordWrite{Record: store.Record{RecordKey: store.RecordKey{Kind: kind, Key: key}}, Expect: expect, Delete: true}
}

func expiring(w store.RecordWrite, at time.Time) store.RecordWrite {
	w.Expires = at
	return w
}

// bucket returns a bucket of clicks that all came from one referrer.
func bucket(t tester, link store.LinkID, tier store.Tier, slot store.Slot, referrer string, clicks uint64) store.Bucket {
	t.Helper()
	rollup := store.Rollup{Counts: []store.Combination{{Referrer: referrer, Count: clicks}}}
	if tier == store.Day {
		rollup.Quarters = map[int]uint64{0: clicks}
	}
	packed, err := rollup.Pack(tier)
	must(t, err)
	return store.Bucket{Link: link, Tier: tier, Slot: slot, Rollup: packed}
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func commit(t tester, s store.Store, change store.Change) {
	t.Helper()
	must(t, s.Commit(t.Context(), change))
}

// same compares two values, taking a nil slice for an empty one.
func same[T any](t tester, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func failsWith(t tester, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: got error %v, want %v", what, err, want)
	}
}

// conflictOf returns the conflict of a commit, which is empty if it succeeded.
func conflictOf(t tester, err error) store.ConflictError {
	t.Helper()
	if conflict, ok := errors.AsType[*store.ConflictError](err); ok {
		return *conflict
	}
	must(t, err)
	return store.ConflictError{}
}

// stored requires that the link is found, as given, by its id and by each code.
func stored(t tester, s store.Store, want store.Link) {
	t.Helper()
	got, err := s.LinkByID(t.Context(), want.ID)
	must(t, err)
	same(t, "link by id", got, want)
	for _, c := range want.Codes {
		got, err := s.Link(t.Context(), store.Key{Domain: want.Domain, Code: c.Text})
		must(t, err)
		same(t, "link by code "+c.Text, got, want)
	}
}

// checkPasses requires that Check finds no problem.
func checkPasses(t tester, s store.Store) store.CheckReport {
	t.Helper()
	report, err := s.Check(t.Context())
	must(t, err)
	same(t, "problems", report.Problems, nil)
	return report
}

func testClose(t *testing.T, s store.Store) {
	ctx := t.Context()
	l := link(1, "", "@a")
	commit(t, s, creates(l))
	must(t, s.Ready(ctx))
	calls := map[string]func(context.Context) error{
		"Link":       func(ctx context.Context) error { return second(s.Link(ctx, l.Key())) },
		"LinkByID":   func(ctx context.Context) error { return second(s.LinkByID(ctx, l.ID)) },
		"Aliases":    func(ctx context.Context) error { return second(s.Aliases(ctx, l.Key())) },
		"Commit":     func(ctx context.Context) error { return s.Commit(ctx, creates(link(2, "", "b"))) },
		"ReserveIDs": func(ctx context.Context) error { return second(s.ReserveIDs(ctx, 1)) },
		"Spend":      func(ctx context.Context) error { return second(s.Spend(ctx, l.ID, 1)) },
		"Tallies":    func(ctx context.Context) error { return second(s.Tallies(ctx, []store.LinkID{l.ID})) },
		"Record":     func(ctx context.Context) error { return second(s.Record(ctx, "k", "a")) },
		"Sweep":      func(ctx context.Context) error { return s.Sweep(ctx, epoch()) },
		"Ready":      s.Ready,
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for name, read := range LongReads(s) {
		failsWith(t, name+" when cancelled", read(cancelled), context.Canceled)
		calls[name] = read
	}
	must(t, s.Close())
	for name, call := range calls {
		failsWith(t, name+" after Close", call(ctx), store.ErrUnavailable)
	}
}

func second[T any](_ T, err error) error { return err }
