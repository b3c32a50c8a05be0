package storetest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/store"
)

// BlockedURL is a store.Blocklist of one URL.
type BlockedURL string

// Blocks implements store.Blocklist.
func (b BlockedURL) Blocks(url string) bool { return url == string(b) }

// MayBlockHost implements store.Blocklist.
func (b BlockedURL) MayBlockHost(host string) bool { return host == store.HostOf(string(b)) }

func testFilters(t *testing.T, s store.Store) {
	FillForFilters(t, s)
	RunFilters(t, s)
}

func filterDay(n int) time.Time { return epoch().AddDate(0, 0, n) }

func longValue(last string) string { return strings.Repeat("long ", 2000) + last }

// FillForFilters gives an empty store the links and clicks that RunFilters expects.
func FillForFilters(t *testing.T, s store.Store) {
	var change store.Change
	for i, edit := range []func(*store.Link){
		func(l *store.Link) { // 1
			l.Title, l.URL = "Quarterly zebra report", "https://Old.example.com:8443/a?x=1&utm_campaign=spring%20sale"
			l.Metadata = json.RawMessage(`{"order":42,"paid":true,"team":"a:b","deep":{"team":"x"}}`)
		},
		func(l *store.Link) { // 2
			l.Tags, l.URL = []string{"report"}, "https://example.com/quarterly?to=https://old.example.com/#utm_campaign=spring+sale"
			l.Metadata = json.RawMessage(`{"order":"42","team:a":"b","note":"` + longValue("a") + `"}`)
		},
		func(l *store.Link) { // 3
			l.Rules = []store.Rule{{URL: "https://ada@old.example.com./?utm_campaign=rule"}}
			l.StartsAt, l.ExpiresAt = filterDay(11), filterDay(12)
		},
		func(l *store.Link) { l.ExpiresAt, l.FallbackURL = filterDay(10), "https://bad.example/fine" }, // 4
		func(l *store.Link) { l.ExpiresAt, l.MaxClicks = filterDay(9), 2 },                             // 5
		func(l *store.Link) { l.StartsAt, l.MaxClicks = filterDay(10), 3 },                             // 6
		func(l *store.Link) { l.Variants = []store.Variant{{URL: "https://bad.example/page"}} },        // 7
		func(l *store.Link) { l.State, l.ExpiresAt = store.Disabled, filterDay(1) },                    // 8
		func(l *store.Link) { l.State, l.UpdatedAt = store.Deleted, filterDay(20) },                    // 9
		func(l *store.Link) { l.Quarantined, l.URL = true, "https://bad.example/page" },                // 10
	} {
		l := link(i+1, "", fmt.Sprint("c", i+1))
		l.CreatedAt, l.UpdatedAt = filterDay(i+1), filterDay(i+1)
		edit(&l)
		change.Creates = append(change.Creates, l)
	}
	visit := func(n int, at time.Time, bot bool) {
		rollup := store.Rollup{Counts: []store.Combination{{Bot: bot, Count: 1}}}
		tally := store.Tally{Link: id(n), Bots: 1}
		if !bot {
			rollup.Quarters = map[int]uint64{int(store.Quarter.Slot(at) % store.QuartersPerDay): 1}
			tally = store.Tally{Link: id(n), Clicks: 1}
		}
		packed, err := rollup.Pack(store.Day)
		must(t, err)
		change.Tallies = append(change.Tallies, tally)
		change.Buckets = append(change.Buckets, store.Bucket{Link: id(n), Tier: store.Day, Slot: store.Day.Slot(at), Rollup: packed})
	}
	visit(1, filterDay(15), false)
	visit(1, filterDay(3), false)
	visit(1, filterDay(16), true)
	visit(2, filterDay(15).Add(-time.Minute), false)
	visit(3, filterDay(16), true)
	change.Tallies = append(change.Tallies, store.Tally{Link: id(5), Spent: 2}, store.Tally{Link: id(6), Spent: 2})
	commit(t, s, change)
}

// RunFilters tests the filters on what FillForFilters stored. A back end can
// call it in each of the states that its indexes go through.
func RunFilters(t *testing.T, s store.Store) {
	available := func(a store.Availability) store.Query {
		return store.Query{Availability: a, Now: filterDay(10), Blocklist: BlockedURL("https://bad.example/page")}
	}
	deleted := []store.Status{store.StatusDeleted}
	for _, c := range []struct {
		name  string
		query store.Query
		want  []int
	}{
		{"words that are apart", store.Query{Words: []string{"REPORT", "quarterly"}}, []int{1, 2}},
		{"words and a text", store.Query{Words: []string{"report"}, Text: "y z"}, []int{1}},
		{"one word is missing", store.Query{Words: []string{"report", "yearly"}}, nil},
		{"ids", store.Query{IDs: []store.LinkID{id(9), id(3), id(99), id(1), id(3)}}, []int{1, 3}},
		{"no ids", store.Query{IDs: []store.LinkID{}}, nil},
		{"host", store.Query{Host: "old.example.com"}, []int{1, 3}},
		{"host of a fallback or variant", store.Query{Host: "bad.example"}, []int{4, 7, 10}},
		{"part of a host", store.Query{Host: "example"}, nil},
		{"campaign", store.Query{Campaign: "spring sale"}, []int{1}},
		{"campaign of a rule", store.Query{Campaign: "rule"}, nil},
		{"a number or a string", store.Query{MetaKey: "order", MetaValue: "42"}, []int{1, 2}},
		{"a boolean", store.Query{MetaKey: "paid", MetaValue: "true"}, []int{1}},
		{"a colon in a value", store.Query{MetaKey: "team", MetaValue: "a:b"}, []int{1}},
		{"a nested key", store.Query{MetaKey: "team", MetaValue: "x"}, nil},
		{"a long value", store.Query{MetaKey: "note", MetaValue: longValue("a")}, []int{2}},
		{"another long value", store.Query{MetaKey: "note", MetaValue: longValue("b")}, nil},
		{"host and metadata", store.Query{Host: "example.com", MetaKey: "order", MetaValue: "42"}, []int{2}},
		{"created between", store.Query{CreatedAfter: filterDay(2), CreatedBefore: filterDay(4)}, []int{2, 3}},
		{"parts of a second", store.Query{CreatedAfter: filterDay(2).Add(1), CreatedBefore: filterDay(4).Add(1)}, []int{3, 4}},
		{"expires before", store.Query{ExpiresBefore: filterDay(10)}, []int{5, 8}},
		{"deleted before", store.Query{Statuses: deleted, UpdatedBefore: filterDay(21)}, []int{9}},
		{"deleted too late", store.Query{Statuses: deleted, UpdatedBefore: filterDay(20)}, nil},
		{"not clicked since", store.Query{NotClickedSince: filterDay(15).Add(time.Minute), CreatedBefore: filterDay(5)}, []int{2, 3, 4}},
		{"not clicked for longer", store.Query{NotClickedSince: filterDay(4), CreatedBefore: filterDay(5)}, []int{3, 4}},
		{"bots do not click", store.Query{NotClickedSince: filterDay(16), CreatedBefore: filterDay(5)}, []int{1, 2, 3, 4}},
		{"working", available(store.AvailabilityWorking), []int{1, 2, 6}},
		{"scheduled", available(store.AvailabilityScheduled), []int{3}},
		{"expired", available(store.AvailabilityExpired), []int{4}},
		{"used up", available(store.AvailabilityUsedUp), []int{5}},
		{"blocked", available(store.AvailabilityBlocked), []int{7}},
		{"disabled", available(store.AvailabilityDisabled), []int{8}},
		{"deleted", available(store.AvailabilityDeleted), []int{9}},
		{"quarantined", available(store.AvailabilityQuarantined), []int{10}},
		{"working without a blocklist", store.Query{Availability: store.AvailabilityWorking, Now: filterDay(10)}, []int{1, 2, 6, 7}},
		{"blocked without a blocklist", store.Query{Availability: store.AvailabilityBlocked}, nil},
		{"an availability of another status", store.Query{Availability: store.AvailabilityDisabled, Statuses: deleted}, nil},
	} {
		var want []store.LinkID
		for _, n := range c.want {
			want = append(want, id(n))
		}
		q := c.query
		q.Order = store.Oldest
		for _, q.Limit = range []int{1, 100} {
			same(t, fmt.Sprint(c.name, " in pages of ", q.Limit), pages(t, s, q), want)
		}
		q.Order, q.Limit = store.MostClicked, 2
		same(t, c.name+" by clicks", slices.Sorted(slices.Values(pages(t, s, q))), want)
		count, err := s.CountLinks(t.Context(), q)
		must(t, err)
		same(t, "count of "+c.name, count, uint64(len(want)))
	}
	checkPasses(t, s)
}
