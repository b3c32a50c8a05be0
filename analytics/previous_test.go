package analytics

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestPreviousIsTheReportOfAsManyDaysBefore(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	for n := range 400 { // every five hours from 3 October on, across a change of the clocks
		v := person(store.LinkID(1+n%3), noon.Add(time.Duration(n-400)*5*time.Hour), n%7)
		v.Country, v.Prefetch = []byte([]string{"DE", "FR"}[n%2]), n%11 == 0
		a.Record(v)
		if n == 200 {
			check(t, a.Flush(ctx))
		}
	}
	for _, c := range []struct {
		p        Params
		from, to string
	}{
		{Params{}, "2026-10-27", "2026-11-25"},
		{Params{From: "2026-10-26", To: "2026-10-26", TZ: "Europe/Berlin", Interval: "hour"}, "2026-10-25", "2026-10-25"},
		{Params{From: "2026-11-01", To: "2026-11-30", Interval: "week", Country: "DE"}, "2026-10-02", "2026-10-31"},
	} {
		before := c.p
		before.From, before.To = c.from, c.to
		c.p.Compare = ComparePrevious
		for _, links := range [][]store.LinkID{site, {1, 3}} {
			r := report(t, a, links, before)
			want := &Period{From: c.from, To: c.to, Clicks: r.Clicks, Visitors: r.Visitors, Bots: r.Bots, Series: r.Series}
			if diff := cmp.Diff(want, report(t, a, links, c.p).Previous); diff != "" || r.Clicks == 0 || r.Previous != nil {
				t.Errorf("%+v, with %d clicks before: %s", c.p, r.Clicks, diff)
			}
		}
	}
	if r := report(t, a, site, Params{From: "1970-01-01", Interval: "month", Compare: ComparePrevious}); r.Previous.Clicks != 0 {
		t.Errorf("before 1970 there are %d clicks", r.Previous.Clicks)
	}
}

func TestFirstVisitAmongLinks(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	for link, hoursAgo := range map[store.LinkID]time.Duration{1: 30, 2: 100, 3: 103, 4: 50, 5: 900} {
		a.Record(person(link, noon.Add(-hoursAgo*time.Hour), 1))
		a.Record(person(link, noon, 1))
	}
	for _, when := range []string{"before", "after"} {
		got, err := a.FirstVisit(ctx, []store.LinkID{4, 3, 2, 1, 9})
		check(t, err)
		if want := noon.Add(-103 * time.Hour); !got.Equal(want) {
			t.Errorf("%s the flush: got %v, want %v", when, got, want)
		}
		check(t, a.Flush(ctx))
	}
}
