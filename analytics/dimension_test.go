package analytics

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/internal/testutil/testenv"
	"hop/store"
)

const facebookApp = safariPhone + " [FBAN/FBIOS;FBAV/490.0]"

func withCities(t testing.TB) *Aggregator {
	t.Helper()
	a := newAggregator(t, pebbletest.New(t))
	var err error
	a.geo, err = OpenGeo(testenv.Corpus(t, "GeoLite2-City-Test.mmdb"))
	check(t, err)
	return a
}

// rowsOf returns the row that a visit counts in, by the name of each filter.
func rowsOf(t *testing.T, a *Aggregator, v Visit) map[string]string {
	t.Helper()
	v.Link = store.LinkID(1 + a.Visits())
	if v.UserAgent == nil {
		v.UserAgent = []byte(firefoxLinux)
	}
	a.Record(&v)
	r := report(t, a, []store.LinkID{v.Link}, Params{})
	c, labels := a.observe(&v, nil)
	details := DetailsOf(labels, c.traits)
	rows := map[string]string{}
	for _, d := range Dimensions() {
		rows[d.Filter] = d.Rows(&r)[0].Name
		if d.Of(&details) != rows[d.Filter] {
			t.Errorf("a visit with the %s %q counts as %q", d.Filter, d.Of(&details), rows[d.Filter])
		}
	}
	return rows
}

func TestTheTableHasEveryBreakdownFilterAndLabel(t *testing.T) {
	var r Report
	var p Params
	labels := map[store.Label]bool{}
	for _, d := range dimensions {
		*d.rows(&r) = []Row{{}}
		if d.byLabel != nil {
			labels[d.byLabel.label] = true
		}
	}
	for field, value := range reflect.ValueOf(r).Fields() {
		if field.Type == reflect.TypeFor[[]Row]() && value.IsNil() {
			t.Errorf("no dimension fills Report.%s", field.Name)
		}
	}
	p.SetFilters(func(name string) string { return name })
	for _, d := range dimensions {
		if d.Value(p) != d.Filter {
			t.Errorf("%s shares its field of Params with %s", d.Filter, d.Value(p))
		}
	}
	if len(labels) != int(store.LabelCount()) {
		t.Errorf("%d of the %d labels have a dimension", len(labels), store.LabelCount())
	}
}

func TestEveryRowFiltersEveryBreakdown(t *testing.T) {
	a := withCities(t)
	pick := func(i int, from ...string) string { return from[i%len(from)] }
	var visits []map[string]string
	for i := range 210 {
		visits = append(visits, rowsOf(t, a, Visit{
			Addr:      netip.MustParseAddr(pick(i, "81.2.69.142", "2.125.160.216", "89.160.20.112", "2001:480::1", "2001:218::1", "10.0.0.1", "81.2.69.160")),
			UserAgent: []byte(pick(i, chromeWindows, facebookApp, chromeAndroid)), Variant: pick(i/7, "", "a", "A"),
			Referrer: []byte(pick(i, "", "https://l.facebook.com/", "https://example.org/", "https://t.co/x", "")),
			Query:    []byte(pick(i, "", "utm_source=Poster")),
		}))
	}
	count := func(filters map[string]string) (n uint64) {
		for _, rows := range visits {
			n++
			for name, row := range filters {
				if rows[name] != row {
					n--
					break
				}
			}
		}
		return n
	}
	for _, when := range []string{"before", "after"} {
		all := report(t, a, site, Params{})
		for _, d := range Dimensions() {
			if len(d.Rows(&all)) < 2 {
				t.Errorf("the visits do not differ in %s", d.Filter)
			}
			for i, row := range d.Rows(&all) {
				// A short range reads quarter hours, and a long one days.
				p := Params{From: pick(i, "", "2026-01-01")}
				p.SetFilters(func(name string) string { return map[string]string{d.Filter: row.Name}[name] })
				r := report(t, a, site, p)
				if r.Clicks != row.Clicks {
					t.Errorf("%s the flush, the %s %v filters to %d clicks", when, d.Filter, row, r.Clicks)
				}
				for _, other := range Dimensions() {
					for _, got := range other.Rows(&r) {
						if want := count(map[string]string{d.Filter: row.Name, other.Filter: got.Name}); got.Clicks != want {
							t.Errorf("%s the flush, under %s=%s the %s %v should have %d", when, d.Filter, row.Name, other.Filter, got, want)
						}
					}
				}
			}
		}
		check(t, a.Flush(ctx))
	}
}

func TestSites(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	for _, c := range []struct{ referrer, agent, want string }{
		{"https://l.facebook.com/l.php", chromeWindows, "Facebook"}, {"https://lm.facebook.com/", chromeAndroid, "Facebook"},
		{"android-app://com.facebook.katana/", chromeAndroid, "Facebook"}, {"", facebookApp, "Facebook"},
		{"https://example.org/", facebookApp, "example.org"}, {"", chromeWindows, "direct"},
		{"https://www.google.co.uk/", chromeWindows, "Google"}, {"https://google.de/", chromeWindows, "Google"},
		{"https://mail.google.com/", chromeWindows, "Gmail"}, {"android-app://com.google.android.gm/", chromeAndroid, "Gmail"},
		{"https://docs.google.com/", chromeWindows, "docs.google.com"}, {"https://t.co/a", chromeWindows, "X"},
		{"https://mail.yahoo.com/", chromeWindows, "Yahoo Mail"}, {"https://uk.search.yahoo.com/", chromeWindows, "Yahoo"},
		{"https://notfacebook.com/", chromeWindows, "notfacebook.com"}, {"https://facebook.com.example/", chromeWindows, "facebook.com.example"},
		{"https://google.example.de/", chromeWindows, "google.example.de"},
	} {
		if got := rowsOf(t, a, Visit{Referrer: []byte(c.referrer), UserAgent: []byte(c.agent)})["site"]; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	for _, name := range []string{"facebook", "www.facebook.com"} {
		if got := report(t, a, site, Params{Site: name}).Clicks; got != 4 {
			t.Errorf("site=%s finds %d clicks", name, got)
		}
	}
}

func TestUTMSource(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	for query, want := range map[string]string{
		"": "unknown", "utm_source": "unknown", "utm_source=+": "unknown", "xutm_source=a": "unknown",
		"a=1&utm_source=Poster&utm_source=b": "poster", "utm_source=K%C3%96LN+Hbf%20": "köln hbf", "utm_source=50%": "50%",
		"utm_source=%zz%41": "%zza", "utm_source=a%0Ab": "other", "utm_source=%ff": "other", "utm_source=a%E2%80%AEb": "other",
		"utm_source=x" + strings.Repeat("é", 500): "x" + strings.Repeat("é", 31),
	} {
		if got := rowsOf(t, a, Visit{Query: []byte(query)})["utmSource"]; got != want {
			t.Errorf("%.60q counts as %q, want %q", query, got, want)
		}
	}
}

func TestCityDatabase(t *testing.T) {
	type coded struct {
		Code string `json:"iso_code"`
	}
	var networks []map[string]struct {
		Country      coded
		Subdivisions []coded
		City         struct{ Names struct{ En string } }
	}
	check(t, json.Unmarshal(readCorpus(t, "GeoLite2-City-Test.json"), &networks))
	a, cities := withCities(t), 0
	for _, network := range networks {
		for prefix, record := range network {
			want := [3]string{cmp.Or(record.Country.Code, unknown), unknown, unknown}
			if len(record.Subdivisions) > 0 {
				want[1] = record.Country.Code + "-" + record.Subdivisions[0].Code
			}
			if record.City.Names.En != "" {
				want[2] = record.City.Names.En + ", " + record.Country.Code
				cities++
			}
			rows := rowsOf(t, a, Visit{Addr: netip.MustParsePrefix(prefix).Addr()})
			if got := [3]string{rows["country"], rows["region"], rows["city"]}; got != want {
				t.Errorf("%s is in %q, want %q", prefix, got, want)
			}
		}
	}
	if cities < 10 {
		t.Errorf("only %d networks have a city", cities)
	}
}

func TestPlaceHeaders(t *testing.T) {
	a := withCities(t)
	const london = "81.2.69.142"
	for _, c := range []struct{ addr, country, region, city, want string }{
		{london, "gb", "", "", "GB GB-ENG London, GB"},
		{london, "DE", "", "", "DE unknown unknown"},
		{london, "", "sct", "Leith", "GB GB-SCT Leith, GB"},
		{london, "", "Scotland", "\xff", "GB GB-ENG London, GB"},
		{"10.0.0.1", "BR", "BR-SP", "S%C3%A3o%20Paulo", "BR BR-SP São Paulo, BR"},
		{"10.0.0.1", "BR", "US-CA", "São Paulo", "BR unknown São Paulo, BR"},
		{"10.0.0.1", "XX", "SP", "Santos", "unknown unknown unknown"},
	} {
		rows := rowsOf(t, a, Visit{Addr: netip.MustParseAddr(c.addr), Country: []byte(c.country), Region: []byte(c.region), City: []byte(c.city)})
		if got := rows["country"] + " " + rows["region"] + " " + rows["city"]; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if got := report(t, a, site, Params{Region: "br-sp", City: "são paulo, br"}).Clicks; got != 1 {
		t.Errorf("filters in lower case find %d clicks", got)
	}
	for field, p := range map[string]Params{"city": {City: "London"}, "region": {Region: "England"}, "site": {Site: "My Space"}} {
		if _, err := a.Report(ctx, site, p); !fault.Is(err, fault.Invalid) || !strings.HasPrefix(err.Error(), field) {
			t.Errorf("%+v gives %v", p, err)
		}
	}
}

func TestTooManyCitiesCostNoOtherDetail(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	const visits = 42_000
	for i := range visits {
		a.Record(&Visit{
			Link: 1, UserAgent: []byte(firefoxLinux), Country: []byte("DE"), Region: fmt.Append(nil, i%7), City: fmt.Append(nil, "Ort ", i),
			Referrer: fmt.Appendf(nil, "h%d.example.com", i%10), Query: fmt.Append(nil, "utm_source=s", i%3),
		})
	}
	for range 2 {
		r := report(t, a, []store.LinkID{1}, Params{})
		if len(r.Referrers) != 10 || len(r.Regions) != 7 || len(r.UTMSources) != 3 || r.Cities[len(r.Cities)-1].Name != store.Other {
			t.Errorf("referrers %v, regions %v, sources %v, %d cities", r.Referrers, r.Regions, r.UTMSources, len(r.Cities))
		}
		check(t, a.Flush(ctx))
	}
}

func TestWhichBreakdownsAreShown(t *testing.T) {
	a := newAggregator(t, pebbletest.New(t))
	expect := func(p Params, want ...string) {
		t.Helper()
		r := report(t, a, site, p)
		var got []string
		for _, d := range Dimensions() {
			if d.byLabel != nil && d.Informative(&r) && !d.Summarized(&r, p) {
				got = append(got, d.Filter)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("under %+v: %v, want %v", p, got, want)
		}
	}
	rowsOf(t, a, Visit{Referrer: []byte("example.org")})
	expect(Params{}, "referrer")
	rowsOf(t, a, Visit{Referrer: []byte("t.co"), Query: []byte("utm_source=a")})
	expect(Params{}, "site", "utmSource")
	expect(Params{Site: "X"}, "site", "referrer", "utmSource")
}

func TestBotNetworks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "scanners.txt")
	check(t, os.WriteFile(path, []byte("\ufeff# Scanners\r\n192.0.2.64/28\n192.0.2.0/24 # all\n\n198.51.100.7\n2001:db8::/32\n"), 0o600))
	networks, err := OpenBotNetworks(path)
	check(t, err)
	for addr, want := range map[string]bool{
		"192.0.1.255": false, "192.0.2.0": true, "192.0.2.200": true, "::ffff:192.0.2.1": true, "192.0.3.0": false,
		"198.51.100.7": true, "198.51.100.8": false, "::1": false, "2001:db8::5": true, "2001:db9::": false,
	} {
		if networks.Contains(netip.MustParseAddr(addr)) != want {
			t.Errorf("%s: want %v", addr, want)
		}
	}
	check(t, os.WriteFile(path, []byte("192.0.2.0/24\n192.0.2.0/33\n"), 0o600))
	if _, err := OpenBotNetworks(path); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a bad line gives %v", err)
	}
}
