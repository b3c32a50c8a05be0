package storetest

import (
	"fmt"
	"testing"

	"hop/store"
)

// RunWorkspaces tests a back end that implements store.WorkspaceTagger, on an empty store.
func RunWorkspaces(t *testing.T, s store.Store) {
	// There are enough links and workspaces for a back end to change how it searches.
	const linkCount, workspaceCount = 2400, 120
	workspace := func(n int) store.Workspace { return store.Workspace(fmt.Sprint("w", n)) }
	var all []store.Workspace
	for n := range workspaceCount {
		all = append(all, workspace(n))
	}
	m := newModel()
	apply := func(change store.Change) {
		commit(t, s, change)
		m.commit(t, change)
	}

	var change store.Change
	for n := 1; n <= linkCount; n++ {
		l := link(n, "", fmt.Sprint("c", n))
		l.Owner, l.Tags = []store.Owner{"ada", "bob", "cy"}[n%3], []string{fmt.Sprint("t", n%5)}
		switch {
		case n > linkCount-300: // the newest links hide those of most scopes
			l.Workspace = "busy"
		case n%7 != 0:
			l.Workspace = workspace(n % workspaceCount)
		}
		change.Creates = append(change.Creates, l)
		change.Tallies = append(change.Tallies, store.Tally{Link: l.ID, Clicks: uint64(n % 4)})
	}
	apply(change)
	apply(updates(
		edited(m.links[id(1)], func(l *store.Link) { l.Workspace = "" }),
		edited(m.links[id(2)], func(l *store.Link) { l.Workspace = workspace(1) }),
		edited(m.links[id(21)], func(l *store.Link) { l.Workspace = workspace(2) }),
		edited(m.links[id(41)], func(l *store.Link) { l.State = store.Deleted }),
	))
	stored(t, s, m.links[id(21)])

	for name, scope := range map[string]*store.Scope{
		"every link":           nil,
		"no link":              {},
		"personal links":       {Owner: "ada"},
		"one workspace":        {Workspaces: all[1:2]},
		"an unknown workspace": {Workspaces: []store.Workspace{"w"}},
		"a member of two":      {Owner: "ada", Workspaces: all[1:3]},
		"many quiet ones":      {Owner: "bob", Workspaces: all},
		"many and a busy one":  {Workspaces: append([]store.Workspace{"busy"}, all[:110]...)},
	} {
		t.Run(name, func(t *testing.T) {
			for _, q := range []store.Query{{}, {Owner: "ada"}, {Tag: "t1"}, {Text: "c12"}, {Statuses: []store.Status{store.StatusDeleted}}} {
				q.Scope = scope
				checkFirstPages(t, s, m, q)
			}
			want := map[string]uint64{}
			for _, at := range m.find(store.Query{Scope: scope}) {
				want[m.links[at.ID].Tags[0]]++
			}
			tags, err := store.TagsIn(t.Context(), s, scope)
			must(t, err)
			same(t, "number of tags", len(tags), len(want))
			for _, count := range tags {
				same(t, "links tagged "+count.Tag, count.Links, want[count.Tag])
			}
		})
	}
	checkPasses(t, s)
}

// checkFirstPages compares a query's count, and its first two pages in each order, with the model's.
func checkFirstPages(t *testing.T, s store.Store, m *model, q store.Query) {
	t.Helper()
	count, err := s.CountLinks(t.Context(), q)
	must(t, err)
	same(t, fmt.Sprintf("count of %+v", q), count, uint64(len(m.find(q))))
	q.Limit = 20
	for _, q.Order = range []store.Order{store.Newest, store.Oldest, store.MostClicked} {
		var got, want []store.LinkID
		found := m.find(q)
		for _, at := range found[:min(len(found), 2*q.Limit)] {
			want = append(want, at.ID)
		}
		for next := q; len(got) < 2*q.Limit; {
			page, err := s.Links(t.Context(), next)
			must(t, err)
			got, next.After = append(got, store.IDs(page.Links)...), page.Next
			if page.Next == (store.Cursor{}) {
				break
			}
		}
		same(t, fmt.Sprintf("%+v", q), got, want)
	}
}
