package store

import (
	"slices"
	"strings"
)

// Query selects and orders links. Each filter that is set must hold.
type Query struct {
	// Text must be part of a code, the URL, the title or a tag, in any case.
	Text string
	// Tag, Owner, URL and Domain must match exactly.
	Tag    string
	Owner  Owner
	URL    string
	Domain *string
	// Scope is nil for everyone's links.
	Scope *Scope
	// Statuses lists the statuses wanted. Empty means all but deleted and purged.
	Statuses []Status

	Order Order
	// After is the Next of the page before, or zero for the first page.
	After Cursor
	// Limit is the size of the page, at least 1.
	Limit int
}

// Order is the order of a list of links.
type Order uint8

// The orders. Links with equally many clicks are listed newest first.
const (
	Newest Order = iota
	Oldest
	MostClicked
)

// Cursor is the position of the last link of a page. Clicks is set only under
// MostClicked.
type Cursor struct {
	ID     LinkID
	Clicks uint64
}

// Page is part of a list of links.
type Page struct {
	Links []Link
	// Next is zero on the last page, and only there.
	Next Cursor
}

// TagCount is a tag and the number of links that carry it.
type TagCount struct {
	Tag   string `json:"tag"`
	Links uint64 `json:"links"`
}

// AllStatuses selects every link, tombstones included.
func AllStatuses() []Status {
	return []Status{StatusActive, StatusDisabled, StatusQuarantined, StatusDeleted, StatusPurged}
}

// WantedStatuses returns Statuses, or what leaving it empty stands for.
func (q *Query) WantedStatuses() []Status {
	if len(q.Statuses) == 0 {
		return []Status{StatusActive, StatusDisabled, StatusQuarantined}
	}
	return q.Statuses
}

// Matches reports whether a link passes the query's filters.
func (q *Query) Matches(l *Link) bool {
	return slices.Contains(q.WantedStatuses(), l.Status()) &&
		(q.Tag == "" || slices.Contains(l.Tags, q.Tag)) &&
		(q.Owner == "" || l.Owner == q.Owner) &&
		(q.URL == "" || l.URL == q.URL) &&
		(q.Domain == nil || l.Domain == *q.Domain) &&
		q.Scope.Holds(l) &&
		(q.Text == "" || strings.Contains(l.SearchText(), Fold(q.Text)))
}

// SearchText returns the folded text in which Query.Text is sought: the URL,
// title, codes and tags, a line each.
func (l *Link) SearchText() string {
	text := AppendFold(nil, l.URL)
	text = AppendFold(append(text, '\n'), l.Title)
	for _, c := range l.Codes {
		text = AppendFold(append(text, '\n'), c.Text)
	}
	for _, tag := range l.Tags {
		text = AppendFold(append(text, '\n'), tag)
	}
	return string(text)
}
