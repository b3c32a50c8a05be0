package storetest

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"hop/store"
)

func recordKeys(t tester, s store.Store, r store.RecordRange) (keys []string) {
	t.Helper()
	records, err := s.Records(t.Context(), r)
	must(t, err)
	for _, record := range records {
		keys = append(keys, record.Key)
	}
	return keys
}

func testRecords(t *testing.T, s store.Store) {
	ctx := t.Context()

	t.Run("values", func(t *testing.T) {
		binary, empty := expiring(put("value", "é/🎉", 1<<63-1, store.Absent), epoch()), put("value", "", 1, store.Absent)
		binary.Value = []byte{0, 0xff, '\\', 0}
		empty.Value = nil
		all := []store.RecordWrite{empty, put("value", incompressible(2000), 2, store.Absent), binary}
		commit(t, s, writes(all...))
		listed, err := s.Records(ctx, store.RecordRange{Kind: "value"})
		must(t, err)
		same(t, "listed", listed, []store.Record{all[0].Record, all[1].Record, all[2].Record})
		for _, w := range all {
			got, err := s.Record(ctx, w.Kind, w.Key)
			must(t, err)
			same(t, "record", got, w.Record)
		}
		failsWith(t, "another kind", second(s.Record(ctx, "valu", "e")), store.ErrNotFound)
	})

	t.Run("conditions", func(t *testing.T) {
		for i, step := range []struct {
			write store.RecordWrite
			ok    bool
			want  store.RecordVersion
		}{
			{put("step", "k", 5, 4), false, store.Absent},
			{remove("step", "k", 4), false, store.Absent},
			{remove("step", "k", store.Absent), true, store.Absent},
			{remove("step", "k", store.AnyVersion), true, store.Absent},
			{put("step", "k", 5, store.Absent), true, 5},
			{put("step", "k", 6, store.Absent), false, 5},
			{put("step", "k", 6, 4), false, 5},
			{put("step", "k", 3, 5), true, 3},
			{put("step", "k", 8, store.AnyVersion), true, 8},
			{remove("step", "k", 3), false, 8},
			{remove("step", "k", store.Absent), false, 8},
			{remove("step", "k", 8), true, store.Absent},
			{put("step", "k", 9, store.AnyVersion), true, 9},
			{remove("step", "k", store.AnyVersion), true, store.Absent},
		} {
			ok := len(conflictOf(t, s.Commit(ctx, writes(step.write))).Records) == 0
			got, err := s.Record(ctx, "step", "k")
			if ok != step.ok || got.Version != step.want || (err == nil) != (step.want != store.Absent) {
				t.Fatalf("step %d: written %t, then version %d and error %v", i, ok, got.Version, err)
			}
		}
	})

	t.Run("one failed condition stops the whole change", func(t *testing.T) {
		taken, free := link(1, "", "taken"), link(2, "", "free")
		commit(t, s, creates(taken))
		change := writes(put("whole", "a", 1, 7), put("whole", "b", 1, store.Absent), put("whole", "c", 1, 7))
		want := store.ConflictError{Records: []store.RecordKey{{Kind: "whole", Key: "a"}, {Kind: "whole", Key: "c"}}}
		change.Creates = []store.Link{free}
		same(t, "conflict", conflictOf(t, s.Commit(ctx, change)), want)
		change.Updates = []store.Link{taken}
		want.Links = []store.LinkConflict{{ID: taken.ID, Reason: store.Stale}}
		same(t, "conflict", conflictOf(t, s.Commit(ctx, change)), want)
		failsWith(t, "the link", second(s.Link(ctx, free.Key())), store.ErrNotFound)
		same(t, "records", recordKeys(t, s, store.RecordRange{Kind: "whole"}), nil)
	})

	t.Run("ranges", func(t *testing.T) {
		all := []string{"B", "a", "a%", "a/1", "a/2", "a/\U0010ffff", "a0", "é"}
		change := writes(put("rang", "ea", 1, store.Absent), put("range-b", "a", 1, store.Absent))
		for _, key := range all {
			change.Records = append(change.Records, put("range", key, 1, store.Absent))
		}
		commit(t, s, change)
		for r, want := range map[store.RecordRange][]string{
			{}:                           all,
			{Limit: 2}:                   all[:2],
			{Prefix: "a/"}:               all[3:6],
			{Prefix: "a%"}:               {"a%"},
			{Prefix: "b"}:                nil,
			{After: "a", Limit: 1}:       {"a%"},
			{After: "a/15"}:              all[4:],
			{Prefix: "a/", After: "B"}:   all[3:6],
			{Prefix: "a/", After: "z"}:   nil,
			{Prefix: "a", After: "a"}:    all[2:7],
			{Reverse: true, Limit: 2}:    {"é", "a0"},
			{Reverse: true, After: "a%"}: {"a", "B"},
			{Reverse: true, Prefix: "a/", After: "z"}: {all[5], "a/2", "a/1"},
			{Reverse: true, Prefix: "a/", After: "B"}: nil,
		} {
			r.Kind = "range"
			same(t, fmt.Sprintf("%+v", r), recordKeys(t, s, r), want)
		}
	})

	t.Run("sweep", func(t *testing.T) {
		now := epoch()
		at := func(key string, after time.Duration) store.RecordWrite {
			return expiring(put("sweep", key, 1, store.AnyVersion), now.Add(after))
		}
		change := writes(put("sweep", "never", 1, store.Absent), at("now", 0), at("soon", time.Second), at("renewed", -time.Hour), at("kept", -time.Hour), at("removed", -time.Hour))
		for i := range 1200 {
			change.Records = append(change.Records, at(fmt.Sprint("past", i), -time.Duration(i)*time.Hour))
		}
		commit(t, s, change)
		commit(t, s, writes(at("renewed", time.Hour), put("sweep", "kept", 2, 1), remove("sweep", "removed", 1)))
		must(t, second(s.Record(ctx, "sweep", "past9")))
		must(t, s.Sweep(ctx, now))
		same(t, "left", recordKeys(t, s, store.RecordRange{Kind: "sweep"}), []string{"kept", "never", "renewed", "soon"})
		must(t, s.Sweep(ctx, now.Add(999*time.Millisecond)))
		must(t, second(s.Record(ctx, "sweep", "soon")))
		must(t, s.Sweep(ctx, now.AddDate(100, 0, 0)))
		same(t, "left", recordKeys(t, s, store.RecordRange{Kind: "sweep"}), []string{"kept", "never"})
	})
	same(t, "records checked", checkPasses(t, s).Records, 14)
}

func testWatch(t *testing.T, s store.Store) {
	// watch returns a function that takes what has been heard so far.
	watch := func() (heard func() []store.Notice, stop func()) {
		var mu sync.Mutex
		var notices []store.Notice
		stop = s.Watch(func(n store.Notice) {
			mu.Lock()
			defer mu.Unlock()
			// A shared store may say at any time that it has missed something.
			if !n.Reset || !s.Shared() {
				notices = append(notices, n)
			}
		})
		return func() []store.Notice {
			mu.Lock()
			defer mu.Unlock()
			taken := slices.Clone(notices)
			notices = nil
			return taken
		}, stop
	}
	first, stopFirst := watch()
	other, stopOther := watch()
	defer stopOther()

	a, b := link(1, "go.example.com", "a"), link(2, "", "@b")
	moved := renamed(a, "@moved")
	notice := func(l store.Link) store.LinkNotice {
		return store.LinkNotice{ID: l.ID, Domain: l.Domain, Codes: l.Codes}
	}
	for _, step := range []struct {
		name   string
		change store.Change
		want   []store.Notice
	}{
		{"creates", creates(a, b), []store.Notice{{Links: []store.LinkNotice{notice(a), notice(b)}}}},
		{"a rename", updates(moved), []store.Notice{{Links: []store.LinkNotice{notice(moved)}}}},
		{"a conflict", updates(moved), nil},
		{"clicks", store.Change{Tallies: []store.Tally{{Link: a.ID, Clicks: 1}}}, nil},
		{"records", writes(put("user", "a", 1, 0), put("token", "a", 1, 0), put("user", "b", 1, 0)), []store.Notice{{Kinds: []store.Kind{"user", "token"}}}},
		{"a removal", writes(remove("user", "a", 1)), []store.Notice{{Kinds: []store.Kind{"user"}}}},
	} {
		conflictOf(t, s.Commit(t.Context(), step.change))
		same(t, "notices of "+step.name, first(), step.want)
		same(t, "another watcher's notices of "+step.name, other(), step.want)
	}
	stopFirst()
	commit(t, s, updates(purged(b)))
	same(t, "notices after stop", first(), nil)
	same(t, "another watcher's notices", other(), []store.Notice{{Links: []store.LinkNotice{notice(b)}}})
}
