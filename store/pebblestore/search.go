package pebblestore

import (
	"bytes"
	"errors"
	"strings"

	"hop/store"
)

// search answers one query. It walks the narrowest index that the query has,
// which gives ids and statuses in order of creation, and reads a link only to
// test the other filters. Those reads are random, so after too many of them it
// starts again with one sequential scan of all links.
type search struct {
	view
	query  store.Query
	wanted [256]bool // by statusByte
	// indexes holds the prefixes to walk. No link is under two of them.
	indexes [][]byte
	// exact is set when the indexes and the status decide the query by themselves.
	exact bool
	// readsLeft is the number of random reads left.
	readsLeft int
}

// readBudget is about 20 ms of random reads.
const readBudget = 2000

var errOverBudget = errors.New("too many random reads")

func newSearch(v view, q store.Query) *search {
	s := &search{view: v, query: q, readsLeft: readBudget + 4*min(q.Limit, 1<<20)}
	for _, status := range q.WantedStatuses() {
		s.wanted[statusByte(status)] = true
	}
	filters := 0
	for _, set := range []bool{q.Text != "", q.URL != "", q.Tag != "", q.Owner != "", q.Domain != nil, q.Scope != nil,
		len(q.Words) > 0, q.IDs != nil, len(q.Terms()) > 0, q.NeedsUsage(),
		!q.CreatedAfter.IsZero(), !q.CreatedBefore.IsZero(), !q.UpdatedBefore.IsZero(), !q.ExpiresBefore.IsZero()} {
		if set {
			filters++
		}
	}
	s.indexes, s.exact = chooseIndexes(&q, filters, s.wanted[statusByte(store.StatusActive)])
	return s
}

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
	s.readsLeft--
	if s.readsLeft < 0 {
		return false, errOverBudget
	}
	l, err := s.indexedLink(id)
	if err != nil {
		return false, err
	}
	return s.passes(&l)
}

// passes tests a link against the whole query.
func (s *search) passes(l *store.Link) (bool, error) {
	q := &s.query
	if ok := q.Matches(l); !ok || !q.NeedsUsage() {
		return ok, nil
	}
	tally, err := s.tally(l.ID)
	if err != nil {
		return false, err
	}
	used := store.Usage{Spent: tally.Spent}
	if !q.NotClickedSince.IsZero() {
		keys := prefixRange(append(idKey(spaceBucket, l.ID), byte(store.Day))...)
		keys.lower = bucketKey(l.ID, store.Day, store.Day.Slot(q.NotClickedSince))
		err = s.scan(keys, func(key, value []byte) error {
			bucket, err := unpackBucket(key, value)
			if err != nil {
				return err
			}
			last, err := bucket.LastClick()
			used.LastClick = max(used.LastClick, last)
			return err
		})
	}
	return err == nil && q.MatchesUsage(l, used), err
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
	// A line break in the text stands between two fields, which are packed apart.
	line, _, _ := strings.Cut(q.Text, "\n")
	text := store.AppendFold(nil, line)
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
		if len(text) > 0 {
			folded = appendFolded(folded[:0], value)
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
