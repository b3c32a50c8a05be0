// Package searchbench measures searches on a large store, in the same way for both back ends.
package searchbench

import (
	"encoding/json"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"hop/store"
)

var (
	// Links is the size of the store.
	Links = flag.Int("search-links", 100_000, "how many links BenchmarkSearch stores")
	// Keep says where the store is, if it is to be used again.
	Keep    = flag.String("search-keep", "", "a directory, or a database's URL, in which BenchmarkSearch keeps its store")
	clicked = flag.Int("search-clicked", 20, "the percentage of links that have clicks in BenchmarkSearch")
	urlFile = flag.String("search-urls", "", "a file of URLs, one a line, that BenchmarkSearch uses in place of random ones")
)

func created(n int) time.Time { return time.Unix(1_700_000_000+int64(n)*5, 0).UTC() }

// today is later than the creation of ten million links.
func today() time.Time { return created(11_000_000) }

func randomText(random *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

const (
	base36 = "abcdefghijklmnopqrstuvwxyz0123456789"
	base62 = base36 + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// code multiplies by a number that is coprime to 62^7, so codes are scattered and distinct.
func code(n int) string {
	x := uint64(n) * 1_003_479_713_987 % 3_521_614_606_208
	var text [7]byte
	for i := range text {
		text[i], x = base62[x%62], x/62
	}
	return string(text[:])
}

// link returns the nth link. Four in five are ada's, and the others are spread over 200 workspaces.
func link(n int, urls []string) store.Link {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	oneIn := func(k int) bool { return random.IntN(k) == 0 }
	l := store.Link{
		ID: store.NewLinkID(created(n), uint64(n)), Version: 1, Owner: "ada", CreatedAt: created(n), UpdatedAt: created(n),
		Codes: []store.Code{{Text: code(n)}},
		URL: fmt.Sprintf("https://www%d.example.com/articles/%s?utm_source=newsletter",
			random.IntN(1000), randomText(random, base36, 62)),
	}
	if len(urls) > 0 {
		l.URL = urls[random.IntN(len(urls))]
	}
	if oneIn(5) {
		l.Owner, l.Workspace = "bob", store.Workspace(fmt.Sprint("team", random.IntN(200)))
	}
	if oneIn(2) {
		l.Tags = []string{"common"}
	}
	if oneIn(333) {
		l.Tags, l.Title = append(l.Tags, "rare"), "Quarterly sales report"
		l.URL += "&utm_campaign=spring"
	}
	if oneIn(100) {
		l.Domain = "go.example.com"
	}
	if oneIn(100) {
		l.State = store.Deleted
	}
	if n%10 == 0 {
		l.Metadata = json.RawMessage(fmt.Sprintf(`{"order":%d}`, n))
	}
	if oneIn(20) {
		l.ExpiresAt, l.MaxClicks = today().AddDate(0, 0, random.IntN(100)-2), 1
	}
	return l
}

// addClicks gives some links clicks, few to most of them, on one of the last 30 days.
func addClicks(b *testing.B, change *store.Change, l *store.Link) {
	random := rand.New(rand.NewPCG(uint64(l.ID), 1))
	if random.IntN(100) >= *clicked {
		return
	}
	clicks := 1_000_000 / (1 + random.Uint64N(1_000_000))
	rollup := store.Rollup{Counts: []store.Combination{{Count: clicks}}, Quarters: map[int]uint64{40: clicks}}
	packed, err := rollup.Pack(store.Day)
	if err != nil {
		b.Fatal(err)
	}
	day := store.Day.Slot(today().AddDate(0, 0, -random.IntN(30)))
	change.Tallies = append(change.Tallies, store.Tally{Link: l.ID, Clicks: clicks, Spent: l.MaxClicks})
	change.Buckets = append(change.Buckets, store.Bucket{Link: l.ID, Tier: store.Day, Slot: day, Rollup: packed})
}

// Changes yields what stores the links and their clicks, in order of id and so many links at a time.
func Changes(b *testing.B, size int) iter.Seq[store.Change] {
	var urls []string
	if *urlFile != "" {
		text, err := os.ReadFile(*urlFile)
		if err != nil {
			b.Fatal(err)
		}
		urls = strings.Fields(string(text))
	}
	return func(yield func(store.Change) bool) {
		for n := 0; n < *Links; {
			change := store.Change{Verbatim: true, Creates: make([]store.Link, 0, size)}
			for ; len(change.Creates) < size && n < *Links; n++ {
				l := link(n, urls)
				change.Creates = append(change.Creates, l)
				addClicks(b, &change, &l)
			}
			if !yield(change) {
				return
			}
		}
	}
}

// IsLoaded reports whether the store was kept from an earlier run.
func IsLoaded(b *testing.B, s store.Store) bool {
	page, err := s.Links(b.Context(), store.Query{Limit: 1})
	if err != nil {
		b.Fatal(err)
	}
	return len(page.Links) > 0
}

// Load commits the Changes, unless the store has them.
func Load(b *testing.B, s store.Store) {
	if IsLoaded(b, s) {
		return
	}
	for change := range Changes(b, 2000) {
		if err := s.Commit(b.Context(), change); err != nil {
			b.Fatal(err)
		}
	}
}

// blockedHost is a store.Blocklist of one host.
type blockedHost string

func (b blockedHost) Blocks(url string) bool        { return b.MayBlockHost(store.HostOf(url)) }
func (b blockedHost) MayBlockHost(host string) bool { return host == string(b) }

type filter struct {
	name  string
	query store.Query
}

func filters() []filter {
	available := func(a store.Availability) store.Query {
		return store.Query{Availability: a, Now: today(), Blocklist: blockedHost("www7.example.com")}
	}
	return []filter{
		{"none", store.Query{}},
		{"absent word", store.Query{Words: []string{"xylophone"}}},
		{"absent common letters", store.Query{Words: []string{"stationer"}}},
		{"short word", store.Query{Words: []string{"zebra"}}},
		{"shorter word", store.Query{Words: []string{"qzxj"}}},
		{"absent symbol", store.Query{Text: "§"}},
		{"rare words", store.Query{Words: []string{"quarterly", "report"}}},
		{"common word", store.Query{Text: "http"}},
		{"rare tag", store.Query{Tag: "rare"}},
		{"common tag", store.Query{Tag: "common"}},
		{"tag and absent word", store.Query{Tag: "common", Text: "xylophone"}},
		{"owner", store.Query{Owner: "bob"}},
		{"domain", store.Query{Domain: new("go.example.com")}},
		{"default domain", store.Query{Domain: new("")}},
		{"deleted", store.Query{Statuses: []store.Status{store.StatusDeleted}}},
		{"disabled", store.Query{Statuses: []store.Status{store.StatusDisabled}}},
		{"host", store.Query{Host: "www7.example.com"}},
		{"campaign", store.Query{Campaign: "spring"}},
		{"metadata", store.Query{MetaKey: "order", MetaValue: "50000"}},
		{"created before", store.Query{CreatedBefore: created(1000)}},
		{"created after", store.Query{CreatedAfter: created(*Links - 1000)}},
		{"expires before", store.Query{ExpiresBefore: today()}},
		{"not clicked since", store.Query{NotClickedSince: today().AddDate(0, 0, -60)}},
		{"working", available(store.AvailabilityWorking)},
		{"scheduled", available(store.AvailabilityScheduled)},
		{"expired", available(store.AvailabilityExpired)},
		{"used up", available(store.AvailabilityUsedUp)},
		{"blocked", available(store.AvailabilityBlocked)},
	}
}

// Run measures each filter for an admin and for a member who sees most links: the
// first page of 50 in each order, and the count. It then pages through whole selections.
func Run(b *testing.B, s store.Store) {
	scopes := map[string]*store.Scope{"admin": nil, "member": {Owner: "ada", Workspaces: []store.Workspace{"team1", "team2"}}}
	for _, f := range filters() {
		for _, who := range []string{"admin", "member"} {
			q := f.query
			q.Scope, q.Limit = scopes[who], 50
			for order, name := range []string{store.Newest: "newest", store.Oldest: "oldest", store.MostClicked: "clicks"} {
				q.Order = store.Order(order)
				measure(b, f.name+"/"+who+"/"+name, func() (uint64, error) {
					page, err := s.Links(b.Context(), q)
					return uint64(len(page.Links)), err
				})
			}
			measure(b, f.name+"/"+who+"/count", func() (uint64, error) { return s.CountLinks(b.Context(), q) })
		}
	}
	for _, f := range []filter{
		{"rare words", store.Query{Words: []string{"quarterly", "report"}}},
		{"used up", store.Query{Availability: store.AvailabilityUsedUp}},
		{"expiring", store.Query{ExpiresBefore: today().AddDate(1, 0, 0)}},
	} {
		measure(b, f.name+"/admin/every page", func() (found uint64, err error) {
			q := f.query
			for q.Limit = 250; ; {
				page, err := s.Links(b.Context(), q)
				found += uint64(len(page.Links))
				if err != nil || page.Next == (store.Cursor{}) {
					return found, err
				}
				q.After = page.Next
			}
		})
	}
}

func measure(b *testing.B, name string, search func() (found uint64, err error)) {
	b.Run(name, func(b *testing.B) {
		var found uint64
		for b.Loop() {
			var err error
			if found, err = search(); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms")
		b.ReportMetric(float64(found), "links")
	})
}
