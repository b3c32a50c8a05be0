package analytics

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

func TestReportJSON(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	p := Params{From: "2026-12-24", TZ: "Europe/Berlin"}
	text := func(p Params) string {
		text, err := json.Marshal(report(t, a, []store.LinkID{1, 1}, p))
		check(t, err)
		return string(text)
	}
	series := `"series":[{"time":"2026-12-24T00:00:00+01:00","clicks":0},{"time":"2026-12-25T00:00:00+01:00","clicks":%d}],`
	hours := func(fridayAtOne int) string {
		quiet := "[0" + strings.Repeat(",0", 23) + "]"
		friday := fmt.Sprintf("[%s%d%s]", strings.Repeat("0,", 13), fridayAtOne, strings.Repeat(",0", 10))
		return `,"hoursByWeekday":[` + strings.Repeat(quiet+",", 4) + friday + strings.Repeat(","+quiet, 2) + "]}"
	}
	want := `{"clicks":0,"visitors":0,"bots":0,` + fmt.Sprintf(series, 0) +
		`"referrers":[],"countries":[],"devices":[],"browsers":[],"systems":[],"variants":[],` +
		`"sites":[],"regions":[],"cities":[],"utmSources":[]` + hours(0)
	if got := text(p); got != want {
		t.Errorf("without clicks:\n%s\nwant\n%s", got, want)
	}

	phone := Visit{Link: 1, UserAgent: []byte(safariPhone), Referrer: []byte("https://example.org/a"), Country: []byte("DE"), Variant: "a"}
	for _, v := range []*Visit{&phone, &phone, person(1, noon, 1), person(2, noon, 2), {Link: 1}, {Link: 1, UserAgent: []byte(curl)},
		{Link: 1, UserAgent: []byte(chromeWindows), Prefetch: true}} {
		a.Record(v)
	}
	rows := func(first, second string) string {
		return fmt.Sprintf(`[{"name":%q,"clicks":2},{"name":%q,"clicks":1}]`, first, second)
	}
	want = `{"clicks":3,"visitors":2,"bots":3,` + fmt.Sprintf(series, 3) + `"referrers":` + rows("example.org", "direct") +
		`,"countries":` + rows("DE", "unknown") + `,"devices":` + rows("mobile", "desktop") + `,"browsers":` + rows("Safari", "Firefox") +
		`,"systems":` + rows("iOS", "Linux") + `,"variants":` + rows("a", "unknown") + `,"sites":` + rows("example.org", "direct") +
		fmt.Sprintf(`,"regions":%s,"cities":%[1]s,"utmSources":%[1]s`, `[{"name":"unknown","clicks":3}]`) + hours(3)
	for _, when := range []string{"before", "after"} {
		if got := text(p); got != want {
			t.Errorf("%s the flush:\n%s\nwant\n%s", when, got, want)
		}
		if got := text(Params{System: "ios", Referrer: "WWW.example.org"}); !strings.HasPrefix(got, `{"clicks":2,"visitors":null,"bots":0,`) {
			t.Errorf("%s the flush, under a filter: %s", when, got)
		}
		check(t, a.Flush(ctx))
	}
}

func TestSeriesFollowsTheClocks(t *testing.T) {
	for _, c := range []struct {
		zone, date, interval string
		click                string // in UTC
		points               int
		want                 string // the point that has the click
	}{
		{"Europe/Berlin", "2026-03-29", "day", "2026-03-28T23:30", 1, "2026-03-29T00:00:00+01:00"},
		{"Europe/Berlin", "2026-03-29", "hour", "2026-03-28T23:30", 23, "2026-03-29T00:00:00+01:00"},
		{"Europe/Berlin", "2026-03-29", "week", "2026-03-28T23:30", 1, "2026-03-23T00:00:00+01:00"},
		{"Europe/Berlin", "2026-03-29", "month", "2026-03-28T23:30", 1, "2026-03-01T00:00:00+01:00"},
		{"Europe/Berlin", "2026-10-25", "hour", "2026-10-25T01:30", 25, "2026-10-25T02:00:00+01:00"},
		{"Asia/Kathmandu", "2026-06-01", "hour", "2026-05-31T19:14", 24, "2026-06-01T00:00:00+05:45"},
		{"+05:30", "2026-06-01", "day", "2026-05-31T18:30", 1, "2026-06-01T00:00:00+05:30"},
		{"America/Santiago", "2026-09-06", "day", "2026-09-06T04:00", 1, "2026-09-06T01:00:00-03:00"},
		{"America/Havana", "2026-11-01", "hour", "2026-11-01T04:00", 25, "2026-11-01T00:00:00-04:00"},
		{"Australia/Lord_Howe", "2026-10-04", "hour", "2026-10-03T15:40", 24, "2026-10-04T02:30:00+11:00"},
		{"Pacific/Apia", "2011-12-31", "day", "2011-12-30T10:00", 1, "2011-12-31T00:00:00+14:00"},
		{"Europe/Berlin", "2040-12-31", "hour", "2040-12-31T22:59", 24, "2040-12-31T23:00:00+01:00"},
	} {
		a := newAggregator(t, pebbletest.New(t))
		at, err := time.Parse("2006-01-02T15:04", c.click)
		check(t, err)
		a.Record(person(1, at, 1))
		check(t, a.Flush(ctx))
		r := report(t, a, site, Params{From: c.date, To: c.date, TZ: c.zone, Interval: c.interval})
		i := slices.IndexFunc(r.Series, func(p Point) bool { return p.Clicks == 1 })
		if len(r.Series) != c.points || i < 0 || r.Series[i].Time.Format(time.RFC3339) != c.want {
			t.Errorf("%+v: got %v", c, r.Series)
		}
	}
}

// naivePoint names the point of a series that holds a time, by the zone's clock alone.
func naivePoint(at time.Time, every string) string {
	switch every {
	case "hour":
		return at.Format("2006-01-02 15 -0700")
	case "week":
		year, week := at.ISOWeek()
		return fmt.Sprint(year, week)
	case "month":
		return at.Format("2006-01")
	}
	return at.Format(time.DateOnly)
}

func TestReportAgreesWithANaiveCount(t *testing.T) {
	// Each zone with a day on which its clocks change, if they do.
	changes := [][2]string{
		{"UTC", "2026-01-01"}, {"Europe/Berlin", "2026-03-29"}, {"Europe/Berlin", "2026-10-25"}, {"Asia/Kathmandu", "2026-06-01"},
		{"America/Santiago", "2026-09-06"}, {"America/Santiago", "2026-04-05"}, {"America/Havana", "2026-11-01"},
		{"America/St_Johns", "2026-03-08"}, {"Pacific/Chatham", "2026-09-27"}, {"Pacific/Apia", "2011-12-30"}, {"Pacific/Pago_Pago", "2026-03-01"},
	}
	s := pebbletest.New(t)
	var last store.LinkID
	rapid.Check(t, func(t *rapid.T) {
		a := newAggregator(t, s)
		links := []store.LinkID{last + 1, last + 2}
		last += 3
		change := rapid.SampledFrom(changes).Draw(t, "change")
		zone, _ := time.LoadLocation(change[0])
		middle, _ := time.Parse(time.DateOnly, change[1])
		days := rapid.SampledFrom([]int{0, 1, 2, 70})
		p := Params{
			From: middle.AddDate(0, 0, -days.Draw(t, "before")).Format(time.DateOnly),
			To:   middle.AddDate(0, 0, days.Draw(t, "after")).Format(time.DateOnly),
			TZ:   change[0], Interval: rapid.SampledFrom([]string{"day", "hour", "week", "month"}).Draw(t, "interval"),
			Country:  rapid.SampledFrom([]string{"", "", "DE"}).Draw(t, "country"),
			Referrer: rapid.SampledFrom([]string{"", "", "direct"}).Draw(t, "referrer"),
		}
		var bots uint64
		hours := make([][24]uint64, 7)
		series, countries, people, byLink := map[string]uint64{}, map[string]uint64{}, map[int]bool{}, map[store.LinkID]uint64{}
		for range rapid.IntRange(20, 80).Draw(t, "visits") {
			n := rapid.IntRange(0, 11).Draw(t, "person")
			at := middle.Add(time.Duration(rapid.IntRange(-72, 96).Draw(t, "hour"))*time.Hour + time.Duration(rapid.IntRange(0, 3599).Draw(t, "second"))*time.Second)
			v := person(links[0]+store.LinkID(rapid.IntRange(0, 2).Draw(t, "link")), at, n)
			v.Country, v.Referrer, v.Prefetch = []byte([]string{"DE", "FR"}[n%2]), []byte([]string{"", "", "https://example.org/"}[n%3]), n > 9
			a.Record(v)
			if rapid.IntRange(0, 15).Draw(t, "flush") == 7 {
				check(t, a.Flush(ctx))
			}
			date := at.In(zone).Format(time.DateOnly)
			switch {
			case v.Link > links[1] || date < p.From || date > p.To || p.Country != "" && n%2 != 0 || p.Referrer != "" && n%3 == 2:
			case v.Prefetch:
				bots++
			default:
				series[naivePoint(at.In(zone), p.Interval)]++
				countries[string(v.Country)]++
				byLink[v.Link]++
				hours[(at.In(zone).Weekday()+6)%7][at.In(zone).Hour()]++
				people[n] = true
			}
		}
		before := report(t, a, links, p)
		check(t, a.Flush(ctx))
		r := report(t, a, links, p)
		gotSeries, gotCountries, gotByLink := map[string]uint64{}, map[string]uint64{}, map[store.LinkID]uint64{}
		for _, point := range r.Series {
			if point.Clicks > 0 {
				gotSeries[naivePoint(point.Time, p.Interval)] = point.Clicks
			}
		}
		for _, row := range r.Countries {
			gotCountries[row.Name] = row.Clicks
		}
		top, err := a.TopLinks(ctx, links, p, 5)
		check(t, err)
		for _, link := range top {
			gotByLink[link.Link] = link.Clicks
		}
		if diff := cmp.Diff(before, r) + cmp.Diff(series, gotSeries) + cmp.Diff(countries, gotCountries) + cmp.Diff(byLink, gotByLink); diff != "" {
			t.Fatal(diff)
		}
		long := p.From < middle.AddDate(0, 0, -62).Format(time.DateOnly) || p.To > middle.AddDate(0, 0, 62).Format(time.DateOnly)
		if long && p.Country+p.Referrer != "" && p.Interval != "hour" {
			hours = nil
		}
		_, leaders, err := a.ReportWithTop(ctx, links, p, 5)
		check(t, err)
		if diff := cmp.Diff(hours, r.HoursByWeekday) + cmp.Diff(top, leaders); diff != "" {
			t.Fatal(diff)
		}
		if filtered := p.Country+p.Referrer != ""; r.Bots != bots || filtered != (r.Visitors == nil) || !filtered && *r.Visitors != uint64(len(people)) {
			t.Fatalf("want %d bots and %d visitors, got %+v", bots, len(people), r)
		}
	})
}

func TestBusyDaysStillAddUp(t *testing.T) {
	a, tr := newAggregator(t, pebbletest.New(t)), newTraffic(1)
	const visits = 60_000
	var mobile uint64
	for i := range visits {
		v := tr.next(noon.Add(-time.Duration(i%(48*60)) * time.Minute))
		a.Record(&v)
		if a.Describe(&v).Device == Mobile {
			mobile++
		}
	}
	check(t, a.Flush(ctx))
	year := Params{From: "2026-01-01", TZ: "America/New_York"}
	r := report(t, a, site, year)
	if last := r.Referrers[len(r.Referrers)-1]; r.Clicks != visits || last.Name != "other" || len(r.Referrers) > maxRows+1 {
		t.Errorf("%d clicks and %d referrers, the last %v", r.Clicks, len(r.Referrers), last)
	}
	if *r.Visitors < visits*95/100 {
		t.Errorf("%d visitors, want about %d", *r.Visitors, visits)
	}
	year.Referrer = r.Referrers[1].Name
	if got := report(t, a, site, year).Clicks; got != r.Referrers[1].Clicks {
		t.Errorf("the row %v filters to %d clicks", r.Referrers[1], got)
	}
	if got := report(t, a, site, Params{TZ: year.TZ, Device: "mobile"}).Clicks; got != mobile {
		t.Errorf("%d mobile clicks in a month, want %d", got, mobile)
	}
}

func TestBadParams(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	for p, field := range map[Params]string{
		{From: "12/01/2026"}: "from", {From: "1969-12-31"}: "from", {From: "2027-01-01"}: "from", {To: "2026-02-30"}: "to",
		{TZ: "Mars/Olympus"}: "tz", {TZ: "Local"}: "tz", {TZ: "../zone"}: "tz", {TZ: "+05:10"}: "tz",
		{Interval: "year"}: "interval", {From: "1970-01-01", To: "9999-12-31", Interval: "hour"}: "interval",
		{From: "2000-01-01", To: "2027-05-19"}: "interval",
		{Country: "Germany"}:                   "country", {Device: "phone"}: "device", {Browser: "x"}: "browser", {System: "x"}: "system",
		{Referrer: "not a host"}: "referrer",
	} {
		_, err := a.Report(ctx, site, p)
		var f *fault.Error
		if !errors.As(err, &f) || f.Code != fault.Invalid || f.Field != field {
			t.Errorf("%+v: got %v, want a fault in %s", p, err, field)
		}
	}
	for p, points := range map[Params]int{{}: 30, {From: "2000-01-01", To: "2027-05-18"}: 10_000, {To: "1970-01-02", TZ: "Asia/Tokyo"}: 30} {
		if got := len(report(t, a, site, p).Series); got != points {
			t.Errorf("%+v: %d points, want %d", p, got, points)
		}
	}
}

func TestTopLinksOfTheSite(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	record := func(link store.LinkID, daysAgo, n int, country string) {
		for range n {
			v := person(link, noon.AddDate(0, 0, -daysAgo), 1)
			v.Country = []byte(country)
			a.Record(v)
		}
	}
	for link := range store.LinkID(1000) {
		record(10+link, 1, 1, "US")
	}
	record(1, 100, 50, "DE")
	record(2, 1, 7, "FR")
	record(3, 2, 5, "DE")
	check(t, a.Flush(ctx))
	record(3, 0, 4, "FR")
	record(4, 0, 6, "DE")
	for range 2 {
		for p, want := range map[Params]string{
			{}: "3:9 2:7", {Country: "DE"}: "4:6 3:5", {From: "2026-01-01"}: "1:50 3:9", {Country: "JP"}: "", {From: "2026-12-25"}: "4:6 3:4",
		} {
			top, err := a.TopLinks(ctx, site, p, 2)
			check(t, err)
			var got []string
			for _, link := range top {
				got = append(got, fmt.Sprintf("%d:%d", link.Link, link.Clicks))
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%+v: got %v, want %s", p, got, want)
			}
		}
		check(t, a.Flush(ctx))
	}
}

func TestSparkline(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	for _, hoursAgo := range []time.Duration{0, 20, 22, 69, 70} {
		a.Record(person(1, noon.Add(-hoursAgo*time.Hour), 1))
	}
	for range 2 {
		got, err := a.Sparkline(ctx, 1, 3, time.FixedZone("", 9*3600))
		if want := []uint64{1, 1, 2}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
		check(t, a.Flush(ctx))
	}
}

func TestHistoryGivesTheSameStatistics(t *testing.T) {
	live, imported, derived := newAggregator(t, pebbletest.New(t)), newAggregator(t, pebbletest.New(t)), newAggregator(t, pebbletest.New(t))
	imported.ids.key = live.ids.key
	history, tr := imported.NewHistory(), newTraffic(5)
	for i := range 1500 {
		v := tr.next(noon.Add(-time.Duration(i*i%1000) * 37 * time.Minute))
		v.Prefetch = i%9 == 0
		live.Record(&v)
		history.Add(&v)
		if history.Len() < 500 {
			continue
		}
		tallies, buckets := history.Take()
		check(t, imported.store.Commit(ctx, store.Change{Tallies: tallies, Buckets: buckets}))
		sums, err := SiteBuckets(buckets)
		check(t, err)
		buckets = slices.DeleteFunc(buckets, func(b store.Bucket) bool { return b.Link == store.Site })
		check(t, derived.store.Commit(ctx, store.Change{Tallies: tallies, Buckets: append(buckets, sums...)}))
	}
	p := Params{TZ: "Asia/Kolkata"}
	want, err := live.TopLinks(ctx, site, p, 9)
	check(t, err)
	for _, a := range []*Aggregator{imported, derived} {
		top, err := a.TopLinks(ctx, site, p, 9)
		check(t, err)
		diff := cmp.Diff(want, top)
		for _, id := range []store.LinkID{store.Site, 2} {
			diff += cmp.Diff(report(t, live, []store.LinkID{id}, p), report(t, a, []store.LinkID{id}, p)) + cmp.Diff(tally(t, live, id), tally(t, a, id))
		}
		if diff != "" || len(top) != 5 {
			t.Error(top, diff)
		}
	}
}
