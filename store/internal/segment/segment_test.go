package segment

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"hop/store"
)

func TestRowsComeBackAsTheyWerePacked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := map[row]bool{}
		for _, start := range rapid.SliceOfN(rapid.IntRange(0, MostLinks(Size)), 1, 40).Draw(t, "runs") {
			for i := range rapid.SampledFrom([]int{1, 1, 3, 900}).Draw(t, "length") {
				set[row(start+i)] = true
			}
		}
		rows := slices.Sorted(maps.Keys(set))
		if got := unpackRows(nil, appendRows(nil, rows)); !slices.Equal(got, rows) {
			t.Fatalf("got %v, want %v", got, rows)
		}
	})
}

func TestDamagedPagesGiveNoPanic(t *testing.T) {
	span := Span{First: 1, Last: 9, Indexed: true}
	l := store.Link{ID: 1, URL: "https://example.com/", Codes: []store.Code{{Text: "a"}}}
	builder := NewBuilder(span)
	builder.Add(&l)
	q := store.Query{Text: "exam", Host: "example.com", Availability: store.AvailabilityWorking}
	rapid.Check(t, func(t *rapid.T) {
		pages := builder.Pages()
		filter := NewFilter(&q, true)
		page := rapid.SampledFrom(append(filter.ListPages(span), idsPage, timesPage)).Draw(t, "page")
		kept := rapid.IntRange(0, len(pages[page])).Draw(t, "bytes kept")
		pages[page] = append(pages[page][:kept], rapid.SliceOf(rapid.Byte()).Draw(t, "bytes added")...)
		read := func(page Page) ([]byte, error) { return pages[page], nil }
		found, err := filter.Candidates(span, read, nil)
		checker := NewChecker(span, nil, false)
		checker.Add(&l)
		if checker.Compare(read) == nil && (err != nil || len(found) != 1) {
			t.Fatalf("the check passed, but a search gave %v, %v", found, err)
		}
	})
}

// A search looks where a segment of an earlier release has put things.
func TestPlacesOfListsAreFixed(t *testing.T) {
	page, name := listOf(factTag + "spring")
	var buckets []int
	for _, g := range appendGrams(nil, "é-sal") {
		buckets = append(buckets, g.bucket(77))
	}
	if page != 21 || name != "%\x94I\xd7\xea\xadG\xae" || !slices.Equal(buckets, []int{522, 3153, 3714}) {
		t.Errorf("the tag is in page %d as %q, and the text in %#v", page, name, buckets)
	}
}

func TestDue(t *testing.T) {
	spans := FillGaps([]Span{{1, 9, true}, {10, 19, true}, {30, 39, true}, {40, 49, true}})
	gap, tail := Span{First: 20, Last: 29}, Span{First: 50, Last: math.MaxInt64}
	for name, c := range map[string]struct {
		changes [6]int
		purged  int
		want    []Span
	}{
		"a few changes wait":          {[6]int{20, 20, 0, 16}, -1, []Span{gap, tail}},
		"a purge does not":            {[6]int{20, 1}, 1, []Span{gap, tail, spans[1]}},
		"the most changed come first": {[6]int{30, 20, 0, 40, 50}, -1, []Span{gap, tail, spans[4], spans[3]}},
	} {
		var backlogs []Backlog
		for i, span := range spans {
			backlogs = append(backlogs, Backlog{span, c.changes[i], i == c.purged})
		}
		if diff := cmp.Diff(c.want, Due(backlogs, 100)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
