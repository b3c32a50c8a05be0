package store_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"hop/store"
)

func TestFold(t *testing.T) {
	for text, want := range map[string]string{
		"SpringSale": "springsale",
		"GRÖẞE":      "größe",
		"ΟΔΟΣ οδος":  "οδοσ οδοσ",
		"İıſ\u212a":  "iisk",
		"메뉴🎉/1":      "메뉴🎉/1",
	} {
		if got := store.Fold(text); got != want {
			t.Errorf("Fold(%q) = %q, want %q", text, got, want)
		}
	}
	for r := range unicode.MaxRune {
		if unicode.SimpleFold(r) == r {
			continue
		}
		text := string(r)
		for _, variant := range []string{strings.ToUpper(text), strings.ToLower(text), store.Fold(text)} {
			if store.Fold(variant) != store.Fold(text) {
				t.Errorf("%q and %q fold differently", text, variant)
			}
		}
	}
}

func TestLinkIDsSortByTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(1, 1<<33-2).Draw(t, "time"), 0)
		a, b := store.NewLinkID(at, rapid.Uint64().Draw(t, "a")), store.NewLinkID(at.Add(time.Second), rapid.Uint64().Draw(t, "b"))
		var parsed store.LinkID
		text, _ := a.MarshalText()
		if err := parsed.UnmarshalText(text); err != nil || parsed != a || a >= b || a.String() >= b.String() {
			t.Fatalf("%s, then %s; parsed as %s, %v", a, b, parsed, err)
		}
	})
	if first, last := store.NewLinkID(time.Time{}, 0), store.NewLinkID(time.Unix(1<<40, 0), math.MaxUint64); first == store.Site || last != math.MaxInt64 {
		t.Errorf("ids range from %s to %s", first, last)
	}
	for _, text := range []string{"", "xyz", "-1", "8000000000000000"} {
		if new(store.LinkID).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was taken for an id", text)
		}
	}
}

func TestStatus(t *testing.T) {
	for state, want := range map[store.State][2]store.Status{
		store.Active:   {store.StatusActive, store.StatusQuarantined},
		store.Disabled: {store.StatusDisabled, store.StatusDisabled},
		store.Deleted:  {store.StatusDeleted, store.StatusDeleted},
		store.Purged:   {store.StatusPurged, store.StatusPurged},
	} {
		plain, quarantined := store.Link{State: state}, store.Link{State: state, Quarantined: true}
		if got := [2]store.Status{plain.Status(), quarantined.Status()}; got != want {
			t.Errorf("state %d gives %v, want %v", state, got, want)
		}
	}
}

func TestDestinations(t *testing.T) {
	l := store.Link{URL: "a", Options: store.Options{FallbackURL: "b", Rules: []store.Rule{{URL: "c"}}, Variants: []store.Variant{{URL: "d"}}}}
	if got := l.Destinations(); !slices.Equal(got, []string{"a", "b", "c", "d"}) {
		t.Errorf("got %q", got)
	}
}
