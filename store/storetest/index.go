package storetest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/store"
)

// RunSearchIndex tests a back end whose search index lags behind its commits, on an empty
// store. Between random commits and calls of updateIndex, it compares random queries with
// a model. The seed fixes all of that. A few hundred links should make several segments.
func RunSearchIndex(t *testing.T, s store.Store, seed uint64, updateIndex func()) {
	r := indexRun{model: newModel(), random: rand.New(rand.NewPCG(seed, 0))}
	matches := 0
	for round := range 12 {
		// Most rounds add the newest links, and some import older ones.
		r.apply(t, s, r.creates(round, pick(r.random, 0, 0, round/2+1)))
		r.apply(t, s, r.edits(pick(r.random, 2, 10, 60)))
		r.apply(t, s, r.clicks(t))
		if r.random.IntN(3) > 0 {
			updateIndex()
		}
		for range 15 {
			matches += r.compare(t, s, r.query())
		}
		if round%4 == 3 {
			checkPasses(t, s)
		}
	}
	if matches < 1000 {
		t.Errorf("the queries matched only %d links", matches)
	}
}

type indexRun struct {
	*model
	random *rand.Rand
	ids    []store.LinkID
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func (r *indexRun) apply(t *testing.T, s store.Store, change store.Change) {
	commit(t, s, change)
	r.commit(t, change)
}

// creates returns new links, among those of a round that many rounds ago.
func (r *indexRun) creates(round, roundsAgo int) (change store.Change) {
	for i := range 10 + r.random.IntN(50) {
		n := max(round-roundsAgo, 0)*10_000 + i*100 + round + 1
		l := link(n, pick(r.random, "", "", "b.example.com"), fmt.Sprint("c", n))
		r.fill(&l)
		l.CreatedAt = pick(r.random, l.CreatedAt, l.CreatedAt, l.CreatedAt, r.moment())
		change.Creates = append(change.Creates, l)
		r.ids = append(r.ids, l.ID)
	}
	return change
}

func (r *indexRun) word() string {
	return pick(r.random, "Quarterly", "zebra", "report", "Größe", "ΣΟΦΟΣ", "東京", "50%", "a_b", "x", "spring-sale")
}

func (r *indexRun) moment() time.Time {
	return epoch().Add(time.Duration(r.random.IntN(9)) * time.Hour)
}

func (r *indexRun) fill(l *store.Link) {
	random := r.random
	l.URL = fmt.Sprintf("https://%s/%d%s", pick(random, "example.com", "old.example.com", "bad.example"), random.IntN(4),
		pick(random, "", "", "?utm_campaign=a+b", "?utm_campaign=c"))
	l.Title = pick(random, "", r.word(), r.word()+" "+r.word())
	l.Owner, l.Workspace = pick[store.Owner](random, "ada", "ada", "bob", ""), pick[store.Workspace](random, "", "", "acme", "ada")
	l.Tags = pick(random, nil, []string{"x"}, []string{"y", "x"}, []string{"ada"})
	l.State = pick(random, store.Active, store.Active, store.Active, store.Active, store.Disabled, store.Deleted)
	l.Quarantined = random.IntN(10) == 0
	l.Options = store.Options{
		Metadata:    pick(random, nil, json.RawMessage(`{"k":"v"}`), json.RawMessage(`{"k":1,"l":"v"}`)),
		FallbackURL: pick(random, "", "", "", "https://bad.example/1", "mailto:ada@example.com"),
		StartsAt:    pick(random, time.Time{}, time.Time{}, r.moment()),
		ExpiresAt:   pick(random, time.Time{}, r.moment()),
		MaxClicks:   pick[uint64](random, 0, 0, 1, 2),
	}
}

func (r *indexRun) edits(count int) (change store.Change) {
	for _, i := range r.random.Perm(len(r.ids))[:min(count, len(r.ids))] {
		switch old := r.links[r.ids[i]]; {
		case old.State == store.Purged:
		case r.random.IntN(12) == 0:
			change.Updates = append(change.Updates, purged(old))
		case r.random.IntN(6) == 0:
			change.Updates = append(change.Updates, renamed(old, fmt.Sprint("@", r.word(), i, "v", old.Version)))
		default:
			change.Updates = append(change.Updates, edited(old, r.fill))
		}
	}
	return change
}

func (r *indexRun) clicks(t *testing.T) (change store.Change) {
	for _, i := range r.random.Perm(len(r.ids))[:len(r.ids)/6] {
		clicks := 1 + r.random.Uint64N(3)
		change.Tallies = append(change.Tallies, store.Tally{Link: r.ids[i], Clicks: clicks, Spent: r.random.Uint64N(2)})
		change.Buckets = append(change.Buckets, bucket(t, r.ids[i], store.Day, store.Slot(1+r.random.IntN(3)), "", clicks))
	}
	return change
}

// text returns part of a link's text, which may span two fields.
func (r *indexRun) text() string {
	l := r.links[pick(r.random, r.ids...)]
	text := []rune(l.SearchText())
	from := r.random.IntN(len(text))
	return strings.ToUpper(string(text[from:min(from+pick(r.random, 1, 2, 3, 5, 40), len(text))]))
}

func (r *indexRun) query() store.Query {
	random := r.random
	q := store.Query{Order: pick(random, store.Newest, store.Oldest, store.MostClicked), Limit: pick(random, 7, 40, 1000)}
	filters := []func(){
		func() { q.Text = r.text() },
		func() { q.Text = r.word() },
		func() { q.Words = []string{r.word(), r.text()} },
		func() { q.Tag = pick(random, "x", "y", "ada") },
		func() { q.Owner = pick[store.Owner](random, "ada", "bob") },
		func() { q.URL = "https://example.com/1" },
		func() { q.Domain = new(pick(random, "", "b.example.com")) },
		func() {
			q.Scope = &store.Scope{
				Owner:      pick[store.Owner](random, "", "ada"),
				Workspaces: pick(random, nil, []store.Workspace{"acme"}, []store.Workspace{"ada", "acme"}),
			}
		},
		func() {
			q.Statuses = pick(random, store.AllStatuses(), []store.Status{store.StatusDeleted, store.StatusPurged})
		},
		func() { q.IDs = r.ids[:len(r.ids)/2] },
		func() { q.Host = pick(random, "old.example.com", "bad.example") },
		func() { q.Campaign = pick(random, "a b", "c") },
		func() { q.MetaKey, q.MetaValue = "k", pick(random, "v", "1") },
		func() { q.CreatedAfter = r.moment() },
		func() { q.CreatedBefore = r.moment() },
		func() { q.UpdatedBefore = r.moment() },
		func() { q.ExpiresBefore = r.moment() },
		func() { q.NotClickedSince = store.Day.Start(2).Add(pick(random, -time.Hour, time.Minute, time.Hour)) },
	}
	if random.IntN(3) == 0 {
		q.Availability, q.Now = pick(random, store.Availabilities()[:6]...), r.moment()
		q.Blocklist = pick[store.Blocklist](random, nil, BlockedURL("https://bad.example/1"), BlockedURL("https://bad.example/1"))
	}
	for range random.IntN(4) {
		pick(random, filters...)()
	}
	return q
}

// compare requires that the store pages and counts as the model does, and returns the count.
func (r *indexRun) compare(t *testing.T, s store.Store, q store.Query) int {
	var want []store.LinkID
	for _, at := range r.find(q) {
		want = append(want, at.ID)
	}
	q.Limit = max(q.Limit, len(want)/4)
	if got := pages(t, s, q); !slices.Equal(got, want) {
		same(t, fmt.Sprintf("%+v", q), got, want)
	}
	count, err := s.CountLinks(t.Context(), q)
	must(t, err)
	if count != uint64(len(want)) {
		t.Fatalf("%+v: counted %d links, want %d", q, count, len(want))
	}
	if finder, ok := store.As[store.ClickedFinder](s); ok {
		clicked := slices.DeleteFunc(slices.Sorted(slices.Values(want)), func(id store.LinkID) bool { return r.tallies[id].Clicks == 0 })
		got, err := finder.ClickedLinks(t.Context(), q, nil)
		must(t, err)
		same(t, fmt.Sprintf("clicked links of %+v", q), got, clicked)
	}
	return len(want)
}
