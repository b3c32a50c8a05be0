package store_test

import (
	"errors"
	"testing"
	"time"

	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestTable(t *testing.T) {
	s, ctx := pebbletest.New(t), t.Context()
	counts := store.Table[int]{Kind: "count"}
	commit := func(w store.RecordWrite) error { return s.Commit(ctx, store.Change{Records: []store.RecordWrite{w}}) }

	absent, err := counts.Get(ctx, s, "a")
	if err != nil || absent != (store.Row[int]{Key: "a"}) {
		t.Fatalf("a missing row is %+v, %v", absent, err)
	}
	if first, again := commit(counts.Put(absent)), commit(counts.Put(absent)); first != nil || !store.IsConflict(again) {
		t.Fatalf("storing an absent row twice gave %v and %v", first, again)
	}

	tries := 0
	row, err := counts.Update(ctx, s, "a", func(row *store.Row[int]) error {
		row.Value++
		tries++
		if tries > 1 {
			return nil
		}
		return commit(counts.Put(store.Row[int]{Key: "a", Value: 10, Version: store.AnyVersion}))
	})
	if err != nil || row.Value != 11 {
		t.Fatalf("an update that another writer interrupted gave %+v, %v", row, err)
	}

	refusal := errors.New("no")
	if _, err := counts.Update(ctx, s, "a", func(row *store.Row[int]) error { row.Value = 0; return refusal }); !errors.Is(err, refusal) {
		t.Errorf("a refused update gave %v", err)
	}
	if rows, err := counts.List(ctx, s, store.RecordRange{}); err != nil || len(rows) != 1 || rows[0] != row {
		t.Errorf("listed %+v, %v; want %+v", rows, err, row)
	}

	names := store.Table[string]{Kind: "count"}
	_, getErr := names.Get(ctx, s, "a")
	_, listErr := names.List(ctx, s, store.RecordRange{})
	if !errors.Is(getErr, store.ErrCorrupt) || !errors.Is(listErr, store.ErrCorrupt) {
		t.Errorf("a value of another type gave %v and %v", getErr, listErr)
	}

	if first, again := commit(counts.Delete(row)), commit(counts.Delete(row)); first != nil || !store.IsConflict(again) {
		t.Errorf("deleting a row twice gave %v and %v", first, again)
	}
}

func TestRowExpiry(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for after, want := range map[time.Duration]time.Duration{0: 0, 1: time.Second, time.Second: time.Second} {
		expires := now.Add(after).In(time.FixedZone("", 3600))
		if got := (store.Table[int]{}).Put(store.Row[int]{Expires: expires}).Expires; !got.Equal(now.Add(want)) || got.Location() != time.UTC {
			t.Errorf("%v is stored as %v", expires, got)
		}
	}
	for row, want := range map[store.Row[int]]bool{
		{}:                                false,
		{Version: 1}:                      true,
		{Version: 1, Expires: now}:        false,
		{Version: 1, Expires: now.Add(1)}: true,
	} {
		if row.Live(now) != want {
			t.Errorf("%+v: live is not %t", row, want)
		}
	}
}
