package pebblestore

import (
	"bytes"
	"errors"
	"slices"

	"hop/store"
)

// rank returns the cursors of the page's links in order, and of one more if there is one.
func (s *search) rank() (_ []store.Cursor, err error) {
	ways := []func(*ranking) error{s.rankByWalking, s.rankCandidates, s.rankEach(s.scanAll)}
	if s.query.IDs != nil {
		ways = []func(*ranking) error{s.rankEach(s.eachListed)}
	}
	var top *ranking
	for _, way := range ways {
		top = &ranking{query: &s.query}
		if err = way(top); !errors.Is(err, errOverBudget) {
			break
		}
	}
	top.trim()
	return top.best, err
}

func (s *search) rankByWalking(top *ranking) error {
	switch {
	case s.inOrderOfDate() && len(s.indexes) == 1:
		return s.rankByDate(top)
	case s.query.Order != store.MostClicked:
		return s.rankManyByDate(top)
	}
	return s.rankIndex(top)
}

// inOrderOfDate is also true under MostClicked, once only links without clicks are left.
func (s *search) inOrderOfDate() bool {
	return s.query.Order != store.MostClicked || s.query.After.ID != 0 && s.query.After.Clicks == 0
}

// rankEach returns a way to rank the links that each finds.
func (s *search) rankEach(each func(func(store.LinkID) error) error) func(*ranking) error {
	return func(top *ranking) error {
		return each(func(id store.LinkID) error {
			at, err := s.cursorOf(id)
			top.offer(at)
			return err
		})
	}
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

// rankByDate fills the ranking from the search's only index. Under MostClicked
// it takes only links that have no clicks.
func (s *search) rankByDate(top *ranking) error {
	return s.walk(s.rangeAfter(s.indexes[0], s.query.After.ID), func(id store.LinkID) error {
		at, err := s.cursorOf(id)
		if err == nil {
			err = s.consider(top, at)
		}
		if err == nil && top.full() {
			return errStop
		}
		return err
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

// rankIndex ranks the links of the indexes by clicks, if there are few.
func (s *search) rankIndex(top *ranking) error {
	var all []store.LinkID
	err := s.walkAll(func(id store.LinkID) error {
		all = append(all, id)
		return nil
	})
	if err != nil {
		return err
	}
	slices.Sort(all)
	usage := s.newUsageReader()
	defer usage.close()
	cursors := make([]store.Cursor, len(all))
	for i, id := range all {
		tally, err := usage.tally(id)
		if err != nil {
			return err
		}
		cursors[i] = store.Cursor{ID: id, Clicks: tally.Clicks}
	}
	slices.SortFunc(cursors, top.compare)
	for _, at := range cursors {
		if err := s.consider(top, at); err != nil || top.full() {
			return err
		}
	}
	return nil
}

// ranking keeps the first Limit+1 cursors after the query's cursor, in memory
// that does not grow with the number offered.
type ranking struct {
	query *store.Query
	best  []store.Cursor
	// last is the worst cursor that is still kept, once any has been dropped.
	last store.Cursor
}

func (r *ranking) compare(a, b store.Cursor) int { return r.query.Order.Compare(a, b) }

func (r *ranking) full() bool { return len(r.best) > r.query.Limit }

func (r *ranking) wants(at store.Cursor) bool {
	beatsLast := r.last.ID == 0 || r.compare(at, r.last) < 0
	return beatsLast && r.query.Order.Follows(at, r.query.After)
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
