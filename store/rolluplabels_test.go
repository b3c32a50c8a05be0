package store_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"testing"

	"hop/store"
)

func packCounts(t *testing.T, counts ...store.Combination) store.PackedRollup {
	t.Helper()
	packed, err := store.Rollup{Counts: counts}.Pack(store.Quarter)
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func TestFurtherLabelsArePinnedAndMergeWithOldRollups(t *testing.T) {
	placed := store.Combination{Region: "r", City: "c", UTMSource: "u", Count: 3}
	packed := packCounts(t, placed, store.Combination{Bot: true, Count: 1})
	const want = "02" + "18" + "020000" + "05" + "0000000201" + "08" + "0000" + "0172" + "0163" + "0175" + "05" + "0000000003" + "00" + "00"
	if got := hex.EncodeToString(packed); got != want {
		t.Errorf("packed as %s\nwant      %s", got, want)
	}
	old := unpackRollup(t, goldenRollup()).Counts[1]
	got := unpackRollup(t, mergeRollups(t, packed, goldenRollup())).Counts
	if !slices.Equal(got, []store.Combination{{Bot: true, Count: 3}, placed, old}) {
		t.Errorf("merged to %+v", got)
	}
}

func TestFoldingReachesTheCapWhateverLabelsAreEmpty(t *testing.T) {
	var counts []store.Combination
	for i := range 9000 {
		name := func(bit int) string { return []string{"", fmt.Sprint(i)}[i>>bit&1] }
		counts = append(counts, store.Combination{
			Variant: fmt.Sprint(i), Region: name(0), City: name(1), UTMSource: name(2), Bot: name(3) != "", Count: 1,
		})
	}
	got := unpackRollup(t, packCounts(t, counts...)).Counts
	var all, withoutCity uint64
	for _, c := range got {
		all += c.Count
		if c.City == "" {
			withoutCity += c.Count
		}
	}
	if len(got) > store.MaxCombinations || all != 9000 || withoutCity != 4500 {
		t.Errorf("%d combinations hold %d visits, %d without a city", len(got), all, withoutCity)
	}
}
