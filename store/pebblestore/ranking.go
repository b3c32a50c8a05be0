package pebblestore

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"hop/store"
)

// rank returns the cursors of the page's links in order, and of one more if there is one.
func (s *search) rank() ([]store.Cursor, error) {
	top := &ranking{query: &s.query}
	var err error
	switch {
	case s.query.Order != store.MostClicked && len(s.indexes) != 1:
		err = s.rankManyByDate(top)
	case s.query.Order != store.MostClicked:
		err = s.rankByDate(top, s.query.After.ID)
	case len(s.indexes) == 1 && s.indexes[0][0] == spaceID:
		err = s.rankTallies(top)
	default:
		err = s.rankIndex(top)
	}
	if errors.Is(err, errOverBudget) {
		top = &ranking{query: &s.query}
		err = s.scanAll(func(id store.LinkID) error {
			at, err := s.cursorOf(id)
			top.offer(at)
			return err
		})
	}
	top.trim()
	return top.best, err
}

func (s *search) cursorOf(id store.LinkID) (store.Cursor, error) {
	if s.query.Order != store.MostClicked {
		return store.Cursor{ID: id}, nil
	}
	tally, err := s.tally(id)
	return store.Cursor{ID: id, Clicks: tally.Clicks}, err
}

// rangeAfter returns the part of an index that follows an id in the query's order of dates, or all of it for 0.
func (s *search) rangeAfter(index []byte, after store.LinkID) keyRange {
	keys := prefixRange(index...)
	keys.reverse = s.query.Order != store.Oldest
	if after != 0 {
		keys = keys.after(appendID(bytes.Clone(index), after))
	}
	return keys
}

// rankByDate fills the ranking from the search's only index, starting after an id
// unless it is 0. Under MostClicked it takes only links that have no clicks.
func (s *search) rankByDate(top *ranking, after store.LinkID) error {
	return s.walk(s.rangeAfter(s.indexes[0], after), func(id store.LinkID) error {
		at, err := s.cursorOf(id)
		if err != nil || at.Clicks > 0 {
			return err
		}
		if top.full() {
			top.trim()
		}
		if !top.wants(at) {
			return errStop // the rest of the index ranks lower still
		}
		return s.consider(top, at)
	})
}

func (s *search) consider(top *ranking, at store.Cursor) error {
	if !top.wants(at) {
		return nil
	}
	ok, err := s.matches(at.ID)
	if ok {
		top.offer(at)
	}
	return err
}

// rankTallies ranks all links by clicks. It reads the tallies, and turns to
// links that were never clicked only if the page is not full by then.
func (s *search) rankTallies(top *ranking) error {
	after := s.query.After
	if after.ID != 0 && after.Clicks == 0 {
		return s.rankByDate(top, after.ID)
	}
	// Newest first, so that a link never displaces one with as many clicks.
	keys := prefixRange(spaceTally)
	keys.reverse = true
	err := s.scan(keys, func(key, value []byte) error {
		tally, err := unpackTally(trailingID(key), value)
		at := store.Cursor{ID: tally.Link, Clicks: tally.Clicks}
		if err != nil || at.Clicks == 0 || !top.wants(at) {
			return err
		}
		pointer, err := get(s, idKey(spaceID, at.ID))
		if len(pointer) == 0 || !s.wanted[pointer[0]] {
			return err
		}
		return s.consider(top, at)
	})
	if err != nil || top.full() {
		return err
	}
	return s.rankByDate(top, 0)
}

// rankIndex ranks the links of the indexes by clicks. An index and the tallies
// are both in order of id, so the tallies are read in one pass for each index.
func (s *search) rankIndex(top *ranking) error {
	tallies, err := s.lookupIter(spaceTally)
	if err != nil {
		return err
	}
	defer tallies.Close()
	return s.walkAll(func(id store.LinkID) error {
		var value []byte
		if tallies.SeekGE(idKey(spaceTally, id)) && trailingID(tallies.Key()) == id {
			value = tallies.Value()
		}
		tally, err := unpackTally(id, value)
		if err := cmp.Or(readError(tallies.Error()), err); err != nil {
			return err
		}
		return s.consider(top, store.Cursor{ID: id, Clicks: tally.Clicks})
	})
}

// ranking keeps the first Limit+1 cursors after the query's cursor, in memory
// that does not grow with the number offered.
type ranking struct {
	query *store.Query
	best  []store.Cursor
	// last is the worst cursor that is still kept, once any has been dropped.
	last store.Cursor
}

func (r *ranking) compare(a, b store.Cursor) int {
	switch r.query.Order {
	case store.Oldest:
		return cmp.Compare(a.ID, b.ID)
	case store.MostClicked:
		return cmp.Or(cmp.Compare(b.Clicks, a.Clicks), cmp.Compare(b.ID, a.ID))
	}
	return cmp.Compare(b.ID, a.ID)
}

func (r *ranking) full() bool { return len(r.best) > r.query.Limit }

func (r *ranking) wants(at store.Cursor) bool {
	afterCursor := r.query.After.ID == 0 || r.compare(r.query.After, at) < 0
	beatsLast := r.last.ID == 0 || r.compare(at, r.last) < 0
	return afterCursor && beatsLast
}

func (r *ranking) offer(at store.Cursor) {
	if !r.wants(at) {
		return
	}
	r.best = append(r.best, at)
	if len(r.best)/2 > r.query.Limit {
		r.trim()
	}
}

func (r *ranking) trim() {
	slices.SortFunc(r.best, r.compare)
	if r.full() {
		r.best = r.best[:r.query.Limit+1]
		r.last = r.best[r.query.Limit]
	}
}
