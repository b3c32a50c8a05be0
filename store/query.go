package store

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Query selects and orders links. Each filter that is set must hold.
type Query struct {
	// Text must be part of a code, the URL, the title or a tag, in any case.
	Text string
	// Words must each be found as Text is, in any order and in any of those fields.
	Words []string
	// Tag, Owner, URL and Domain must match exactly.
	Tag    string
	Owner  Owner
	URL    string
	Domain *string
	// Scope is nil for everyone's links.
	Scope *Scope
	// Statuses lists the statuses wanted. Empty means all but deleted and purged,
	// unless Availability asks for deleted links.
	Statuses []Status
	// IDs, unless it is nil, lists the only links that may match.
	IDs []LinkID

	// Host must be what HostOf returns for one of the link's Destinations.
	Host string
	// Campaign must equal the first utm_campaign of the URL, once that is decoded.
	Campaign string
	// MetaKey names a top-level key of the metadata, whose value must be MetaValue:
	// a string's text, or a number, true, false or null as it is written.
	MetaKey, MetaValue string

	// CreatedAfter includes its own instant, and the other three do not.
	// ExpiresBefore leaves out links that never expire.
	CreatedAfter, CreatedBefore, UpdatedBefore, ExpiresBefore time.Time
	// NotClickedSince leaves out the links whose stored Day rollups have a person's click
	// in that quarter hour or a later one. It knows of no click that lacks a rollup.
	NotClickedSince time.Time

	// Availability must be the link's at the time Now, under Blocklist, which may be nil.
	Availability Availability
	Now          time.Time
	Blocklist    Blocklist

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

// Compare is negative if the link at a is listed before the one at b.
func (o Order) Compare(a, b Cursor) int {
	switch {
	case o == Oldest:
		return cmp.Compare(a.ID, b.ID)
	case o == MostClicked && a.Clicks != b.Clicks:
		return cmp.Compare(b.Clicks, a.Clicks)
	}
	return cmp.Compare(b.ID, a.ID)
}

// Follows reports whether a link is listed after a cursor. Every link follows the zero cursor.
func (o Order) Follows(link, after Cursor) bool { return after.ID == 0 || o.Compare(after, link) < 0 }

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

// WantedStatuses returns the statuses that Statuses and Availability leave.
func (q *Query) WantedStatuses() []Status {
	switch {
	case q.Availability != "":
		if status := q.Availability.status(); len(q.Statuses) == 0 || slices.Contains(q.Statuses, status) {
			return []Status{status}
		}
		return nil
	case len(q.Statuses) == 0:
		return []Status{StatusActive, StatusDisabled, StatusQuarantined}
	}
	return q.Statuses
}

// Matches reports whether a link passes the filters that the link alone decides.
// If NeedsUsage is true, the link must also pass MatchesUsage.
func (q *Query) Matches(l *Link) bool {
	return slices.Contains(q.WantedStatuses(), l.Status()) &&
		(q.IDs == nil || slices.Contains(q.IDs, l.ID)) &&
		(q.Tag == "" || slices.Contains(l.Tags, q.Tag)) &&
		(q.Owner == "" || l.Owner == q.Owner) &&
		(q.URL == "" || l.URL == q.URL) &&
		(q.Domain == nil || l.Domain == *q.Domain) &&
		q.Scope.Holds(l) &&
		q.MatchesTimes(l) &&
		q.matchesText(l) &&
		q.matchesTerms(l)
}

// MatchesTimes reports whether a link passes the filters on when it was created,
// was updated and expires.
func (q *Query) MatchesTimes(l *Link) bool {
	return (q.CreatedAfter.IsZero() || !l.CreatedAt.Before(q.CreatedAfter)) &&
		(q.CreatedBefore.IsZero() || l.CreatedAt.Before(q.CreatedBefore)) &&
		(q.UpdatedBefore.IsZero() || l.UpdatedAt.Before(q.UpdatedBefore)) &&
		(q.ExpiresBefore.IsZero() || !l.ExpiresAt.IsZero() && l.ExpiresAt.Before(q.ExpiresBefore))
}

func (q *Query) matchesText(l *Link) bool {
	sought := q.Substrings()
	if len(sought) == 0 {
		return true
	}
	text := l.SearchText()
	return !slices.ContainsFunc(sought, func(part string) bool { return !strings.Contains(text, part) })
}

func (q *Query) matchesTerms(l *Link) bool {
	sought := q.Terms()
	if len(sought) == 0 {
		return true
	}
	terms := l.Terms()
	return !slices.ContainsFunc(sought, func(term Term) bool { return !slices.Contains(terms, term) })
}

// Usage is what a query needs to know of a link's clicks.
type Usage struct {
	// Spent is the Spent of the link's tally.
	Spent uint64
	// LastClick is the latest LastClick of the link's buckets.
	LastClick Slot
}

// NeedsUsage reports whether the query has a filter that only MatchesUsage can decide.
func (q *Query) NeedsUsage() bool {
	return !q.NotClickedSince.IsZero() || q.Availability != "" && q.Availability.status() == StatusActive
}

// MatchesUsage reports whether a link passes Availability and NotClickedSince.
func (q *Query) MatchesUsage(l *Link, used Usage) bool {
	return (q.NotClickedSince.IsZero() || used.LastClick < q.FirstRecentQuarter()) &&
		(q.Availability == "" || l.Availability(q.Now, used.Spent, q.Blocklist) == q.Availability)
}

// FirstRecentQuarter returns the first Quarter slot in which a click fails NotClickedSince.
// It is never 0, which stands for no click.
func (q *Query) FirstRecentQuarter() Slot { return max(Quarter.Slot(q.NotClickedSince), 1) }

// Substrings returns Text and Words, folded: all that a link's SearchText must contain.
func (q *Query) Substrings() []string {
	var parts []string
	if q.Text != "" {
		parts = append(parts, Fold(q.Text))
	}
	for _, word := range q.Words {
		if word != "" {
			parts = append(parts, Fold(word))
		}
	}
	return parts
}

// SearchText returns the folded text in which Query.Text is sought: the URL,
// title, codes and tags, a line each.
func (l *Link) SearchText() string {
	text := AppendFold(make([]byte, 0, 256), l.URL)
	text = AppendFold(append(text, '\n'), l.Title)
	for _, c := range l.Codes {
		text = AppendFold(append(text, '\n'), c.Text)
	}
	for _, tag := range l.Tags {
		text = AppendFold(append(text, '\n'), tag)
	}
	return string(text)
}
