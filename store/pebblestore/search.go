package pebblestore

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"hop/store"
	"hop/store/internal/segment"
)

// search answers one query, in the first of three ways that stays within its budget:
//
//  1. It walks the narrowest index that the query has, which gives ids and statuses
//     in order of creation, and reads a link only to test the other filters.
//  2. It reads the candidates that the search index gives (candidates.go).
//  3. It scans all links in the order in which they are stored.
type search struct {
	view
	query  store.Query
	budget budget
	wanted [256]bool // by statusByte
	// indexes holds the prefixes to walk. No link is under two of them.
	indexes [][]byte
	// exact is set when the indexes and the status decide the query by themselves.
	exact bool
	// readsLeft counts down the random reads of links, and stepsLeft the entries that are walked.
	readsLeft, stepsLeft int
	// matched holds the links that were read and match, if a page may need them.
	matched map[store.LinkID]store.Link
}

// budget says when a search gives up one way for the next.
type budget struct {
	// walkReads and walkSteps are about 3 ms each. A walk that finds links for a page earns more reads.
	walkReads, walkSteps int
	// readsPerSegment takes about as long as a scan of the segment's links.
	readsPerSegment int
}

var defaultBudget = budget{walkReads: 250, walkSteps: 10_000, readsPerSegment: segment.Size / 8}

// readsPerMatch lets a walk go on for as long as one link in so many matches.
const readsPerMatch = 3

var errOverBudget = errors.New("too many reads")

func newSearch(v view, q store.Query, b budget) *search {
	s := &search{view: v, query: q, budget: b}
	s.readsLeft, s.stepsLeft = b.walkReads, s.allow(b.walkSteps)
	for _, status := range q.WantedStatuses() {
		s.wanted[statusByte(status)] = true
	}
	filters := 0
	for _, set := range []bool{q.Text != "", q.URL != "", q.Tag != "", q.Owner != "", q.Domain != nil, q.Scope != nil,
		len(q.Words) > 0, len(q.Terms()) > 0, q.NeedsUsage(),
		!q.CreatedAfter.IsZero(), !q.CreatedBefore.IsZero(), !q.UpdatedBefore.IsZero(), !q.ExpiresBefore.IsZero()} {
		if set {
			filters++
		}
	}
	s.indexes, s.exact = chooseIndexes(&q, filters, s.wanted[statusByte(store.StatusActive)])
	return s
}

// allow returns a budget with what the size of the page adds to it. A budget of 0 stays 0.
func (s *search) allow(base int) int { return base + min(base, 2)*min(s.query.Limit, 1<<20) }

// chooseIndexes returns the narrowest indexes that hold every link of a query,
// and whether they hold no other link with a wanted status.
func chooseIndexes(q *store.Query, filters int, wantsActive bool) (indexes [][]byte, exact bool) {
	switch {
	case q.URL != "":
		return [][]byte{urlPrefix(q.URL)}, false // the index holds a hash of the URL
	case q.Tag != "":
		return [][]byte{textPrefix(spaceTag, q.Tag)}, filters == 1
	case q.Scope != nil:
		indexes = workspacePrefixes(spaceWorkspace, q.Scope.Workspaces)
		if q.Scope.Owner != "" {
			indexes = append(indexes, textPrefix(spaceOwner, string(q.Scope.Owner)))
		}
		return indexes, filters == 1
	case q.Owner != "":
		return [][]byte{textPrefix(spaceOwner, string(q.Owner)), textPrefix(spaceMaker, string(q.Owner))}, filters == 1
	case q.Domain != nil && *q.Domain != "":
		return [][]byte{textPrefix(spaceDomain, *q.Domain)}, filters == 1
	case !wantsActive:
		return [][]byte{{spaceInactive}}, filters == 0
	}
	return [][]byte{{spaceID}}, filters == 0
}

// walkAll is walk over the whole of each index.
func (s *search) walkAll(fn func(store.LinkID) error) error {
	for _, index := range s.indexes {
		if err := s.walk(prefixRange(index...), fn); err != nil {
			return err
		}
	}
	return nil
}

// walk calls fn for the links in a range of an index that have a wanted status.
func (s *search) walk(keys keyRange, fn func(store.LinkID) error) error {
	return s.scan(keys, s.wantedIDs(fn))
}

// wantedIDs returns a function for the entries of an index, which calls fn for the links that have a wanted status.
func (s *search) wantedIDs(fn func(store.LinkID) error) func(key, value []byte) error {
	return func(key, value []byte) error {
		if len(value) == 0 {
			return corruptError("the index entry", key)
		}
		s.stepsLeft--
		if s.stepsLeft < 0 {
			return errOverBudget
		}
		if !s.wanted[value[0]] {
			return nil
		}
		return fn(trailingID(key))
	}
}

// matches tests a link that walk has found.
func (s *search) matches(id store.LinkID) (bool, error) {
	if s.exact {
		return true, nil
	}
	ok, err := s.readMatches(id)
	if ok && s.matched != nil {
		s.readsLeft += readsPerMatch
	}
	return ok, err
}

// readMatches reads a link that an index names, and tests it against the whole query.
func (s *search) readMatches(id store.LinkID) (bool, error) {
	s.readsLeft--
	if s.readsLeft < 0 {
		return false, errOverBudget
	}
	if err := s.interrupted(); err != nil {
		return false, err
	}
	l, err := s.indexedLink(id)
	if err != nil {
		return false, err
	}
	ok, err := s.passes(&l)
	if ok && s.matched != nil {
		s.matched[id] = l
	}
	return ok, err
}

// passes tests a link against the whole query.
func (s *search) passes(l *store.Link) (bool, error) {
	q := &s.query
	if ok := q.Matches(l); !ok || !q.NeedsUsage() {
		return ok, nil
	}
	usage := s.newUsageReader()
	defer usage.close()
	var used store.Usage
	var err error
	if l.MaxClicks > 0 {
		tally, err := s.tally(l.ID)
		if err != nil {
			return false, err
		}
		used.Spent = tally.Spent
	}
	if !q.NotClickedSince.IsZero() {
		used.LastClick, err = usage.recentClick(l.ID)
	}
	return err == nil && q.MatchesUsage(l, used), err
}

// eachListed calls fn for those of the query's IDs that match, in order of id.
func (s *search) eachListed(fn func(store.LinkID) error) error {
	ids := slices.Compact(slices.Sorted(slices.Values(s.query.IDs)))
	s.query.IDs = nil // Matches would look through them for each link
	for _, id := range ids {
		if err := s.interrupted(); err != nil {
			return err
		}
		l, err := s.linkByID(id)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		ok, err := s.passes(&l)
		if ok {
			err = fn(id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// indexedLink reads a link that an index names.
func (s *search) indexedLink(id store.LinkID) (store.Link, error) {
	l, err := s.linkByID(id)
	if errors.Is(err, store.ErrNotFound) {
		return l, corruptError("an index names the missing link", []byte(id.String()))
	}
	return l, err
}

// scanAll calls fn for every link that matches, in no useful order. It unpacks
// only those whose bytes hold the texts that the query asks for.
func (s *search) scanAll(fn func(store.LinkID) error) error {
	q := &s.query
	keys := prefixRange(spaceCode)
	if q.Domain != nil {
		keys = prefixRange(codeKey(*q.Domain, "")...)
	}
	literals := [][]byte{[]byte(q.URL), []byte(q.Tag), []byte(q.Owner)}
	var texts [][]byte
	for _, text := range q.Substrings() {
		// A line break in the text stands between two fields, which are packed apart.
		line, _, _ := strings.Cut(text, "\n")
		texts = append(texts, []byte(line))
	}
	var folded []byte
	return s.scan(keys, func(_, value []byte) error {
		if !hasFlag(value, flagCurrent) {
			return nil
		}
		for _, literal := range literals {
			if !bytes.Contains(value, literal) {
				return nil
			}
		}
		if len(texts) > 0 {
			folded = appendFolded(folded[:0], value)
		}
		for _, text := range texts {
			if !bytes.Contains(folded, text) {
				return nil
			}
		}
		l, err := unpackCode(value)
		if err != nil {
			return err
		}
		if ok, err := s.passes(&l); !ok {
			return err
		}
		return fn(l.ID)
	})
}
