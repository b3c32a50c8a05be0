package store_test

import (
	"testing"

	"hop/store"
)

func TestQueryMatches(t *testing.T) {
	link := store.Link{
		Domain: "go.example.com", Owner: "ada", Codes: []store.Code{{Text: "New"}, {Text: "Old"}},
		URL: "https://example.com/Path", Title: "Große Ärmel", Tags: []string{"Sale", "wool"},
	}
	for _, c := range []struct {
		name  string
		state store.State
		query store.Query
		want  bool
	}{
		{"no filter", store.Active, store.Query{}, true},
		{"disabled by default", store.Disabled, store.Query{}, true},
		{"not deleted by default", store.Deleted, store.Query{}, false},
		{"not purged by default", store.Purged, store.Query{}, false},
		{"all statuses", store.Purged, store.Query{Statuses: store.AllStatuses()}, true},
		{"another status", store.Active, store.Query{Statuses: []store.Status{store.StatusDisabled}}, false},
		{"every filter", store.Active, store.Query{Text: "/PATH", Tag: "wool", Owner: "ada", URL: link.URL, Domain: &link.Domain}, true},
		{"all but one filter", store.Active, store.Query{Text: "/PATH", Tag: "wool", Owner: "bob"}, false},
		{"tag in another case", store.Active, store.Query{Tag: "sale"}, false},
		{"part of the URL", store.Active, store.Query{URL: "https://example.com/"}, false},
		{"the default domain", store.Active, store.Query{Domain: new("")}, false},
		{"text in the title", store.Active, store.Query{Text: "ßE äR"}, true},
		{"text in an old code", store.Active, store.Query{Text: "old"}, true},
		{"text in a tag", store.Active, store.Query{Text: "SAL"}, true},
		{"text across two fields", store.Active, store.Query{Text: "newold"}, false},
		{"text in the owner", store.Active, store.Query{Text: "ada"}, false},
	} {
		link.State = c.state
		if got := c.query.Matches(&link); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}
