// Package segment is the search index that both back ends keep.
//
// The links are cut by id into segments of a few thousand. A segment numbers its
// links as rows, and lists the rows that have each fact: a status, a tag, a host,
// three characters of text and so on. A search intersects a few of those lists in
// each segment, and reads only the links that are left.
//
// A commit does not write segments. It only marks a link as changed, and a search
// reads the changed links, and those that no segment covers, from the store itself.
// A background task builds a segment again when enough of its links have changed.
//
// builder.go writes a segment and filter.go searches one. What they store is part
// of the stored format.
package segment

import (
	"cmp"
	"math"
	"slices"

	"hop/store"
)

// Size is the usual number of links in a segment.
const Size = 4096

// Span is a range of ids, both ends included.
type Span struct {
	First, Last store.LinkID
	// Indexed is set for the range of a segment.
	Indexed bool
}

// IsTail reports whether the span is the one after the last segment, where new links go.
func (s Span) IsTail() bool { return !s.Indexed && s.Last == math.MaxInt64 }

// Holds reports whether an id is in the span.
func (s Span) Holds(id store.LinkID) bool { return s.First <= id && id <= s.Last }

// FillGaps returns the spans of all ids, given those of the segments in order.
func FillGaps(indexed []Span) []Span {
	spans := make([]Span, 0, len(indexed)+1)
	next := store.LinkID(1)
	for _, span := range indexed {
		if next < span.First {
			spans = append(spans, Span{First: next, Last: span.First - 1})
		}
		spans = append(spans, span)
		next = span.Last + 1
	}
	if next <= math.MaxInt64 {
		spans = append(spans, Span{First: next, Last: math.MaxInt64})
	}
	return spans
}

// Locate returns the position of the span that holds an id, among the spans of all ids.
func Locate(spans []Span, id store.LinkID) int {
	at, _ := slices.BinarySearchFunc(spans, id, func(s Span, id store.LinkID) int { return cmp.Compare(s.Last, id) })
	return min(at, len(spans)-1)
}

// Following returns what is left of the spans after an id, in the order of a list
// of links by date. The id 0 leaves them all. The first span may hold the id.
func Following(spans []Span, after store.LinkID, newestFirst bool) []Span {
	if after != 0 && newestFirst {
		spans = spans[:Locate(spans, after)+1]
	} else if after != 0 {
		spans = spans[Locate(spans, after):]
	}
	if newestFirst {
		spans = slices.Clone(spans)
		slices.Reverse(spans)
	}
	return spans
}

// MostLinks is the most links that a segment holds. There is slack, so that a link
// that is added to a full segment does not get a segment of its own.
func MostLinks(size int) int { return size + size/2 }

// Cut returns the part of a span that its next segment should cover, given the first
// ids in the span, up to one more than MostLinks. It is false if the span is the tail
// and has too few links. So a small store has no segments.
func Cut(span Span, ids []store.LinkID, size int) (Span, bool) {
	switch {
	case span.IsTail() && len(ids) < size:
		return Span{}, false
	case span.IsTail() || len(ids) > MostLinks(size):
		span.Last = ids[size-1]
	}
	span.Indexed = true
	return span, true
}

// Backlog is what has happened to the links of a span since its segment was built.
type Backlog struct {
	Span
	Changes int
	// Purged is set if one of the changes is a purge.
	Purged bool
}

// Due returns the spans to build now, the most urgent first: those without a segment,
// those with a purge, and then those with the most changes. It tolerates as many
// changed links as a search reads in about the time that it takes anyway.
func Due(backlogs []Backlog, size int) []Span {
	var due []Span
	var others []Backlog
	excess := -(size/2 + len(backlogs))
	for _, b := range backlogs {
		if !b.Indexed {
			due = append(due, b.Span)
		}
	}
	for _, b := range backlogs {
		if b.Indexed && b.Purged {
			due = append(due, b.Span)
		} else if b.Indexed {
			others = append(others, b)
			excess += b.Changes
		}
	}
	slices.SortStableFunc(others, func(a, b Backlog) int { return cmp.Compare(b.Changes, a.Changes) })
	for _, b := range others {
		if excess <= 0 {
			break
		}
		due = append(due, b.Span)
		excess -= b.Changes
	}
	return due
}
