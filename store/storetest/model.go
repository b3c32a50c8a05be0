package storetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hop/store"
)

// model is the store's contract in its plainest form: maps, without indexes.
type model struct {
	links   map[store.LinkID]store.Link
	tallies map[store.LinkID]store.Tally
	buckets map[series]map[store.Slot]store.PackedRollup
	records map[store.RecordKey]store.Record
}

type series struct {
	link store.LinkID
	tier store.Tier
}

func newModel() *model {
	return &model{
		links:   map[store.LinkID]store.Link{},
		tallies: map[store.LinkID]store.Tally{},
		buckets: map[series]map[store.Slot]store.PackedRollup{},
		records: map[store.RecordKey]store.Record{},
	}
}

// conflict judges a change that has at most one link.
func (m *model) conflict(change store.Change) (conflict store.ConflictError) {
	for _, w := range change.Records {
		if w.Expect != store.AnyVersion && w.Expect != m.records[w.RecordKey].Version {
			conflict.Records = append(conflict.Records, w.RecordKey)
		}
	}
	for _, l := range slices.Concat(change.Creates, change.Updates) {
		var reasons []store.LinkConflict
		old, exists := m.links[l.ID]
		creating := len(change.Creates) > 0
		if creating && exists {
			reasons = append(reasons, store.LinkConflict{ID: l.ID, Reason: store.IDTaken})
		}
		if !creating && (!exists || old.Version+1 != l.Version) {
			reasons = append(reasons, store.LinkConflict{ID: l.ID, Reason: store.Stale})
		}
		if text := l.Codes[0].Text; creating || !old.HasCode(text) {
			for _, other := range m.links {
				for _, c := range other.Codes {
					switch {
					case other.Domain != l.Domain:
					case c.Text == text:
						reasons = append(reasons, store.LinkConflict{ID: l.ID, Reason: store.CodeTaken, Code: text})
					case c.Alias && other.ID != l.ID && !change.Verbatim && store.Fold(c.Text) == store.Fold(text):
						reasons = append(reasons, store.LinkConflict{ID: l.ID, Reason: store.CaseTaken, Code: text})
					}
				}
			}
		}
		if len(reasons) > 0 {
			conflict.Links = append(conflict.Links, slices.MinFunc(reasons, func(a, b store.LinkConflict) int { return cmp.Compare(a.Reason, b.Reason) }))
		}
	}
	return conflict
}

// commit applies a change that has no conflict.
func (m *model) commit(t tester, change store.Change) {
	for _, l := range slices.Concat(change.Creates, change.Updates) {
		m.links[l.ID] = l
		if l.State == store.Purged {
			delete(m.tallies, l.ID)
			delete(m.buckets, series{l.ID, store.Quarter})
			delete(m.buckets, series{l.ID, store.Day})
		}
	}
	for _, add := range change.Tallies {
		sum := m.tallies[add.Link]
		if m.links[add.Link].State != store.Purged {
			m.tallies[add.Link] = store.Tally{Clicks: sum.Clicks + add.Clicks, Bots: sum.Bots + add.Bots, Spent: sum.Spent + add.Spent}
		}
	}
	for _, b := range change.Buckets {
		if m.links[b.Link].State == store.Purged {
			continue
		}
		key := series{b.Link, b.Tier}
		if m.buckets[key] == nil {
			m.buckets[key] = map[store.Slot]store.PackedRollup{}
		}
		if old, ok := m.buckets[key][b.Slot]; ok {
			var err error
			b.Rollup, err = store.MergeRollups(old, b.Rollup)
			must(t, err)
		}
		m.buckets[key][b.Slot] = b.Rollup
	}
	for _, w := range change.Records {
		if w.Delete {
			delete(m.records, w.RecordKey)
		} else {
			m.records[w.RecordKey] = w.Record
		}
	}
}

// find returns the places of all the links that match, in the query's order.
func (m *model) find(q store.Query) []store.Cursor {
	var found []store.Cursor
	for id, l := range m.links {
		if q.Matches(&l) && (!q.NeedsUsage() || q.MatchesUsage(&l, m.usage(id))) {
			at := store.Cursor{ID: id}
			if q.Order == store.MostClicked {
				at.Clicks = m.tallies[id].Clicks
			}
			found = append(found, at)
		}
	}
	slices.SortFunc(found, func(a, b store.Cursor) int { return cmp.Or(cmp.Compare(b.Clicks, a.Clicks), cmp.Compare(b.ID, a.ID)) })
	if q.Order == store.Oldest {
		slices.Reverse(found)
	}
	return found
}

func (m *model) usage(id store.LinkID) store.Usage {
	used := store.Usage{Spent: m.tallies[id].Spent}
	for slot, rollup := range m.buckets[series{id, store.Day}] {
		bucket := store.Bucket{Tier: store.Day, Slot: slot, Rollup: rollup}
		last, _ := bucket.LastClick() // the tests make no damaged rollups
		used.LastClick = max(used.LastClick, last)
	}
	return used
}

// verify requires that the store holds what the model does, and no more.
func (m *model) verify(t tester, s store.Store) {
	t.Helper()
	ctx := t.Context()
	want := store.CheckReport{Links: uint64(len(m.links)), Records: uint64(len(m.records))}
	ids := slices.Sorted(maps.Keys(m.links))
	page, err := s.Links(ctx, store.Query{Statuses: store.AllStatuses(), Order: store.Oldest, Limit: len(ids) + 1})
	must(t, err)
	same(t, "number of links", len(page.Links), len(ids))
	tags := map[string]uint64{}
	for i, got := range page.Links {
		l := m.links[ids[i]]
		if !reflect.DeepEqual(got, l) {
			same(t, "link", got, l)
		}
		want.Codes += uint64(len(l.Codes))
		for _, tag := range l.Tags {
			if l.State < store.Deleted {
				tags[tag]++
			}
		}
	}
	counts, err := s.Tags(ctx, "")
	must(t, err)
	gotTags := map[string]uint64{}
	for _, c := range counts {
		gotTags[c.Tag] = c.Links
	}
	same(t, "tags", gotTags, tags)

	ids = append(ids, store.Site)
	tallies, err := s.Tallies(ctx, ids)
	must(t, err)
	for i, id := range ids {
		tally := m.tallies[id]
		tally.Link = id
		if tallies[i] != tally {
			same(t, "tally", tallies[i], tally)
		}
	}
	for key, slots := range m.buckets {
		got := map[store.Slot]store.PackedRollup{}
		for _, b := range buckets(t, s, key.link, key.tier) {
			got[b.Slot] = b.Rollup
		}
		same(t, fmt.Sprint("buckets of ", key), got, slots)
		want.Rollups += uint64(len(slots))
	}
	for key, record := range m.records {
		got, err := s.Record(ctx, key.Kind, key.Key)
		must(t, err)
		same(t, "record", got, record)
	}
	same(t, "check", checkPasses(t, s), want)
}

// testModel runs random calls on the store and the model. All runs share both,
// so each has its own ids, codes and keys, and can be repeated while it shrinks.
func testModel(t *testing.T, s store.Store) {
	m, runs := newModel(), 0
	rapid.Check(t, func(t *rapid.T) {
		runs++
		r := run{m, s, runs}
		first := creates(link(8*runs, "", fmt.Sprint("first-", runs)))
		commit(t, s, first)
		m.commit(t, first)
		t.Repeat(map[string]func(*rapid.T){"create": r.create, "update": r.update, "flush": r.flush, "spend": r.spend, "sweep": r.sweep, "query": r.query})
	})
	m.verify(t, s)
}

type run struct {
	*model
	store store.Store
	n     int
}

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func (r run) name(t *rapid.T, label string, names ...string) string {
	return fmt.Sprint(oneOf(t, label, names...), "-", r.n)
}

func (r run) drawCode(t *rapid.T) string {
	return r.name(t, "code", "@ab", "@AB", "@aB", "ab", "Ab", "@c", "d", "e", "@é", "@É")
}

// existing draws one of this run's links.
func (r run) existing(t *rapid.T) store.Link {
	var ids []store.LinkID
	for i := range 8 {
		if l, ok := r.links[id(8*r.n+i)]; ok {
			ids = append(ids, l.ID)
		}
	}
	return r.links[oneOf(t, "link", ids...)]
}

func (r run) fill(t *rapid.T, l *store.Link) {
	l.URL = r.name(t, "url", "https://example.com/a", "https://example.com/B")
	l.Owner = store.Owner(r.name(t, "owner", "ada", "bob"))
	l.Tags = nil
	for _, tag := range oneOf(t, "tags", nil, []string{"x"}, []string{"y", "x"}) {
		l.Tags = append(l.Tags, fmt.Sprint(tag, "-", r.n))
	}
	l.State = oneOf(t, "state", store.Active, store.Active, store.Disabled, store.Deleted, store.Purged)
	l.Quarantined = oneOf(t, "quarantined", false, false, true)
	l.Title = oneOf(t, "title", "", "Quarterly zebra report", "é")
	l.URL += oneOf(t, "campaign", "", "", "?utm_campaign=a+b")
	l.Options = store.Options{
		Metadata:    oneOf(t, "metadata", nil, json.RawMessage(`{"k":"v"}`), json.RawMessage(`{"k":1}`)),
		FallbackURL: oneOf(t, "fallback", "", "", "https://bad.example/page", "https://bad.example/other"),
		StartsAt:    drawTime(t, "start"),
		ExpiresAt:   drawTime(t, "expiry"),
		MaxClicks:   oneOf[uint64](t, "click limit", 0, 0, 1, 2),
	}
}

func drawTime(t *rapid.T, label string) time.Time {
	return oneOf(t, label, time.Time{}, time.Time{}, epoch(), epoch().Add(time.Hour))
}

// addFilter sets one of the filters that few queries have.
func (r run) addFilter(t *rapid.T, q *store.Query) {
	nearALink := func() time.Time {
		return r.existing(t).CreatedAt.Add(oneOf(t, "offset", 0, time.Millisecond, time.Minute))
	}
	filters := []func(){
		func() {
			q.Words = oneOf(t, "words", []string{"REPORT", "quarter"}, []string{"É"}, []string{"zebra", "/b"})
		},
		func() { q.IDs = []store.LinkID{r.existing(t).ID, r.existing(t).ID, id(8*r.n + 7)} },
		func() { q.Host = oneOf(t, "host", "example.com", "bad.example") },
		func() { q.Campaign = "a b" },
		func() { q.MetaKey, q.MetaValue = "k", oneOf(t, "value", "v", "1") },
		func() { q.CreatedAfter = nearALink() },
		func() { q.CreatedBefore = nearALink() },
		func() { q.UpdatedBefore = nearALink() },
		func() { q.ExpiresBefore = epoch().Add(oneOf(t, "offset", 0, time.Millisecond, 2*time.Hour)) },
		func() {
			q.NotClickedSince = store.Day.Start(2).Add(oneOf(t, "offset", -time.Hour, time.Minute, time.Hour))
		},
		func() {
			q.Availability, q.Now = oneOf(t, "availability", store.Availabilities()...), epoch().Add(oneOf(t, "now", -1, 0, time.Hour))
			q.Blocklist = oneOf[store.Blocklist](t, "blocklist", nil, BlockedURL("https://bad.example/page"))
		},
	}
	oneOf(t, "filter", filters...)()
}

// try commits a change, perhaps with a record added.
func (r run) try(t *rapid.T, change store.Change) {
	if rapid.Bool().Draw(t, "with a record") {
		w := put("model", r.name(t, "key", "k", "l"), oneOf[store.RecordVersion](t, "version", 1, 2), oneOf(t, "expect", store.AnyVersion, store.Absent, 1))
		w.Expires = oneOf(t, "expires", time.Time{}, epoch(), epoch().Add(time.Hour))
		w.Delete = oneOf(t, "delete", false, false, true)
		change.Records = append(change.Records, w)
	}
	want := r.conflict(change)
	err := r.store.Commit(t.Context(), change)
	if err == nil {
		r.commit(t, change)
	}
	same(t, "conflict", conflictOf(t, err), want)
	for _, l := range slices.Concat(change.Creates, change.Updates) {
		if want, ok := r.links[l.ID]; ok {
			stored(t, r.store, want)
		}
	}
}

func (r run) create(t *rapid.T) {
	l := link(8*r.n+rapid.IntRange(0, 7).Draw(t, "id"), oneOf(t, "domain", "", "b.example.com"), r.drawCode(t))
	r.fill(t, &l)
	// Whether a link can clash by case with the holder of its id is left open.
	_, taken := r.links[l.ID]
	r.try(t, store.Change{Creates: []store.Link{l}, Verbatim: taken || oneOf(t, "verbatim", false, false, true)})
}

func (r run) update(t *rapid.T) {
	old := r.existing(t)
	l := edited(old, func(l *store.Link) {
		if old.State != store.Purged {
			r.fill(t, l)
		}
		if c := code(r.drawCode(t)); rapid.Bool().Draw(t, "rename") && !l.HasCode(c.Text) {
			l.Codes = slices.Insert(l.Codes, 0, c)
		}
		l.Version += oneOf[uint64](t, "skipped versions", 0, 0, 0, 1)
	})
	r.try(t, updates(l))
}

func (r run) flush(t *rapid.T) {
	id, clicks := r.existing(t).ID, rapid.Uint64Range(1, 3).Draw(t, "clicks")
	r.try(t, store.Change{
		Tallies: []store.Tally{{Link: id, Clicks: clicks, Bots: 1}},
		Buckets: []store.Bucket{bucket(t, id, oneOf(t, "tier", store.Quarter, store.Day), oneOf[store.Slot](t, "slot", 1, 2), oneOf(t, "referrer", "", "example.com"), clicks)},
	})
}

func (r run) spend(t *rapid.T) {
	l, limit := r.existing(t), rapid.Uint64Range(1, 2).Draw(t, "limit")
	want := r.tallies[l.ID].Spent < limit
	got, err := r.store.Spend(t.Context(), l.ID, limit)
	must(t, err)
	if got {
		r.commit(t, store.Change{Tallies: []store.Tally{{Link: l.ID, Spent: 1}}})
	}
	// Either answer will do for a purged link, as long as its tally stays empty.
	if l.State != store.Purged {
		same(t, "spent", got, want)
	}
}

func (r run) sweep(t *rapid.T) {
	must(t, r.store.Sweep(t.Context(), epoch()))
	maps.DeleteFunc(r.records, func(_ store.RecordKey, record store.Record) bool { return record.Expires.Equal(epoch()) })
}

func (r run) query(t *rapid.T) {
	maybe := func(label string, names ...string) string {
		return oneOf(t, "with "+label, "", "", r.name(t, label, names...))
	}
	q := store.Query{
		Text:     maybe("text", "AB", "/b", "", "X"),
		Tag:      maybe("tag", "x", "y"),
		Owner:    store.Owner(maybe("owner", "ada", "bob")),
		URL:      maybe("url", "https://example.com/a"),
		Domain:   oneOf(t, "domain", nil, nil, new(""), new("b.example.com")),
		Statuses: rapid.SliceOfDistinct(rapid.SampledFrom(store.AllStatuses()), rapid.ID).Draw(t, "statuses"),
		Order:    oneOf(t, "order", store.Newest, store.Oldest, store.MostClicked),
		Limit:    rapid.IntRange(1, 3).Draw(t, "limit"),
	}
	if extra := rapid.IntRange(0, 2).Draw(t, "more filters"); extra > 0 {
		q.Text, q.URL = "", "" // with these as well, hardly a link would match
		for range extra {
			r.addFilter(t, &q)
		}
	}
	found := r.find(q)
	count, err := r.store.CountLinks(t.Context(), q)
	must(t, err)
	same(t, "count", count, uint64(len(found)))

	if start := len(found) * rapid.IntRange(0, 4).Draw(t, "quarters skipped") / 4; start > 0 {
		q.After, found = found[start-1], found[start:]
	}
	var want store.Page
	if len(found) > q.Limit {
		found = found[:q.Limit]
		want.Next = found[q.Limit-1]
	}
	for _, at := range found {
		want.Links = append(want.Links, r.links[at.ID])
	}
	got, err := r.store.Links(t.Context(), q)
	must(t, err)
	same(t, "page", got, want)
}
