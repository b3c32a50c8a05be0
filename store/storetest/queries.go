package storetest

import (
	"fmt"
	"slices"
	"testing"

	"hop/store"
)

// pages follows a query to its end and returns the ids in order. It requires
// that every page but the last is full, and that the last says so.
func pages(t tester, s store.Store, q store.Query) []store.LinkID {
	t.Helper()
	var ids []store.LinkID
	for {
		page, err := s.Links(t.Context(), q)
		must(t, err)
		for _, l := range page.Links {
			ids = append(ids, l.ID)
		}
		more := page.Next != store.Cursor{}
		if n := len(page.Links); n > q.Limit || more && (n < q.Limit || page.Next == q.After) || n == 0 && len(ids) > 0 {
			t.Fatalf("%+v gave a page of %d links with the cursor %+v", q, n, page.Next)
		}
		if !more {
			return ids
		}
		q.After = page.Next
	}
}

func testQueries(t *testing.T, s store.Store) {
	const shop = "shop.example.com"
	var links []store.Link
	var tallies []store.Tally
	for i, row := range []struct {
		domain, code, url, title string
		owner                    store.Owner
		tags                     []string
		state                    store.State
		quarantined              bool
		clicks                   uint64
	}{
		{"", "@Spring", "https://example.com/a", "100% wool", "ada", []string{"sale", "Wool"}, store.Active, false, 5},
		{"", "x1", "https://example.com/a", "GRÖSSE Σ", "bob", []string{"sale"}, store.Active, false, 9},
		{shop, "x1", "https://example.com/a_b", `back\slash`, "ada", nil, store.Active, false, 0},
		{"", "x2", "https://example.com/A", "", "ada", []string{"sales"}, store.Disabled, false, 5},
		{shop, "x3", "https://example.com/q", "", "bob", []string{"sale"}, store.Active, true, 0},
		{"", "x4", "https://example.com/a", "", "ada", []string{"sale", "old"}, store.Deleted, true, 70},
		{"", "x5", "", "", "ada", nil, store.Purged, false, 0},
		{"", "x6", "https://example.com/z", "", "adam", []string{"é"}, store.Disabled, true, 0},
	} {
		l := link(i+1, row.domain, row.code)
		l.URL, l.Title, l.Owner, l.Tags, l.State, l.Quarantined = row.url, row.title, row.owner, row.tags, row.state, row.quarantined
		links = append(links, l)
		tallies = append(tallies, store.Tally{Link: l.ID, Clicks: row.clicks, Bots: uint64(100 * i)})
	}
	commit(t, s, creates(links...))
	commit(t, s, store.Change{Tallies: append(tallies, store.Tally{Link: store.Site, Clicks: 89})})
	commit(t, s, updates(renamed(links[0], "@autumn")))

	only := func(statuses ...store.Status) []store.Status { return statuses }
	for _, c := range []struct {
		name  string
		query store.Query
		want  []int
	}{
		{"newest", store.Query{}, []int{8, 5, 4, 3, 2, 1}},
		{"oldest", store.Query{Order: store.Oldest}, []int{1, 2, 3, 4, 5, 8}},
		{"most clicked", store.Query{Order: store.MostClicked}, []int{2, 4, 1, 8, 5, 3}},
		{"most clicked of an owner", store.Query{Order: store.MostClicked, Owner: "ada"}, []int{4, 1, 3}},
		{"most clicked with a text", store.Query{Order: store.MostClicked, Text: "/a"}, []int{2, 4, 1, 3}},
		{"most clicked of all", store.Query{Order: store.MostClicked, Statuses: store.AllStatuses()}, []int{6, 2, 4, 1, 8, 7, 5, 3}},
		{"active", store.Query{Statuses: only(store.StatusActive)}, []int{3, 2, 1}},
		{"disabled", store.Query{Statuses: only(store.StatusDisabled)}, []int{8, 4}},
		{"quarantined", store.Query{Statuses: only(store.StatusQuarantined)}, []int{5}},
		{"deleted or purged", store.Query{Statuses: only(store.StatusPurged, store.StatusDeleted)}, []int{7, 6}},
		{"an owner's disabled", store.Query{Owner: "ada", Statuses: only(store.StatusDisabled)}, []int{4}},
		{"owner", store.Query{Owner: "ada"}, []int{4, 3, 1}},
		{"tag", store.Query{Tag: "sale"}, []int{5, 2, 1}},
		{"tag in another case", store.Query{Tag: "wool"}, nil},
		{"tag and owner", store.Query{Tag: "sale", Owner: "bob", Order: store.Oldest}, []int{2, 5}},
		{"URL", store.Query{URL: "https://example.com/a"}, []int{2, 1}},
		{"URL and owner", store.Query{URL: "https://example.com/a", Owner: "ada"}, []int{1}},
		{"domain", store.Query{Domain: new(shop)}, []int{5, 3}},
		{"default domain", store.Query{Domain: new("")}, []int{8, 4, 2, 1}},
		{"text in a code", store.Query{Text: "AUTU"}, []int{1}},
		{"text in an old code", store.Query{Text: "sprin"}, []int{1}},
		{"text in a tag", store.Query{Text: "SALES"}, []int{4}},
		{"text beyond ASCII", store.Query{Text: "össe ς"}, []int{2}},
		{"a percent sign is text", store.Query{Text: "%"}, []int{1}},
		{"an underscore is text", store.Query{Text: "_"}, []int{3}},
		{"a backslash is text", store.Query{Text: `\`}, []int{3}},
		{"the owner is not searched", store.Query{Text: "adam"}, nil},
		{"the domain is not searched", store.Query{Text: "shop"}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			var want []store.LinkID
			for _, n := range c.want {
				want = append(want, id(n))
			}
			q := c.query
			for _, q.Limit = range []int{1, 2, 3, 100} {
				same(t, fmt.Sprint("links in pages of ", q.Limit), pages(t, s, q), want)
			}
			q.Limit, q.After = 1, store.Cursor{ID: id(3)}
			count, err := s.CountLinks(t.Context(), q)
			must(t, err)
			same(t, "count", count, uint64(len(want)))
		})
	}

	t.Run("a cursor outlives its link", func(t *testing.T) {
		q := store.Query{Limit: 3}
		page, err := s.Links(t.Context(), q)
		must(t, err)
		same(t, "page", page, store.Page{Links: []store.Link{links[7], links[4], links[3]}, Next: store.Cursor{ID: id(4)}})
		commit(t, s, store.Change{Creates: []store.Link{link(9, "", "x9")}, Updates: []store.Link{purged(links[3])}})
		q.After = page.Next
		same(t, "the rest", pages(t, s, q), []store.LinkID{id(3), id(2), id(1)})
	})

	t.Run("tags", func(t *testing.T) {
		expect := func(owner store.Owner, want ...store.TagCount) {
			t.Helper()
			got, err := s.Tags(t.Context(), owner)
			must(t, err)
			same(t, "tags of "+string(owner), got, want)
		}
		count := func(tag string, n uint64) store.TagCount { return store.TagCount{Tag: tag, Links: n} }
		expect("", count("Wool", 1), count("sale", 3), count("é", 1))
		expect("ada", count("Wool", 1), count("sale", 1))
		expect("nobody")
		commit(t, s, updates(edited(links[5], func(l *store.Link) { l.State, l.Owner = store.Active, "bob" })))
		expect("bob", count("old", 1), count("sale", 3))
	})
	checkPasses(t, s)
}

// testManyLinks has enough links for a back end to change how it searches.
func testManyLinks(t *testing.T, s store.Store) {
	const count = 5000
	m := newModel()
	for batch := range slices.Chunk(make([]struct{}, count), 1000) {
		var change store.Change
		for i := range batch {
			n := len(m.links) + i + 1
			l := link(n, "", fmt.Sprint("c", n*7919%count))
			l.Owner, l.Tags = "ada", []string{"all"}
			if n%1200 == 1 {
				l.Title, l.Owner = "A rare Straße, 5 \u212a", "bob"
				l.Codes = append(l.Codes, code(fmt.Sprint("@old", n)))
			}
			if n%2400 == 1 {
				l.Domain, l.State = "b.example.com", store.Disabled
			}
			change.Creates = append(change.Creates, l)
			if n%7 != 0 {
				change.Tallies = append(change.Tallies, store.Tally{Link: l.ID, Clicks: uint64(n % 11)})
			}
		}
		commit(t, s, change)
		m.commit(t, change)
	}
	for _, q := range []store.Query{
		{Limit: 1000},
		{Limit: 1000, Owner: "ada", Tag: "all"},
		{Limit: 2, Text: "RARE STRAßE"},
		{Limit: 2, Text: "5 k", Domain: new("")},
		{Limit: 2, Text: "nowhere"},
		{Limit: 2, Tag: "all", Owner: "bob"},
		{Limit: 2, Statuses: []store.Status{store.StatusDisabled}},
	} {
		for _, q.Order = range []store.Order{store.Newest, store.Oldest, store.MostClicked} {
			var want []store.LinkID
			for _, at := range m.find(q) {
				want = append(want, at.ID)
			}
			if got := pages(t, s, q); !slices.Equal(got, want) {
				same(t, fmt.Sprintf("%+v", q), got, want)
			}
		}
		got, err := s.CountLinks(t.Context(), q)
		must(t, err)
		same(t, fmt.Sprintf("count of %+v", q), got, uint64(len(m.find(q))))
	}
	checkPasses(t, s)
}
