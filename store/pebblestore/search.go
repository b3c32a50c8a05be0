package pebblestore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"hop/store"
)

// search answers one query. It walks the narrowest index that the query has,
// which gives ids and statuses in order of creation, and reads a link only to
// test the other filters. Those reads are random, so when too many come to
// nothing it starts again with one sequential scan of all links.
type search struct {
	view
	query  store.Query
	wanted [256]bool // by statusByte
	index  []byte
	// exact is set when the index and the status decide the query by themselves.
	exact bool
	// budget is the number of random reads left.
	budget int
}

// readBudget is about 20 ms of random reads.
const readBudget = 2000

var errOverBudget = errors.New("too many random reads")

func newSearch(v view, q store.Query) *search {
	s := &search{view: v, query: q, budget: readBudget + 4*min(q.Limit, 1<<20)}
	for _, status := range q.WantedStatuses() {
		s.wanted[statusByte(status)] = true
	}
	filters := 0
	for _, set := range []bool{q.Text != "", q.URL != "", q.Tag != "", q.Owner != "", q.Domain != nil} {
		if set {
			filters++
		}
	}
	switch {
	case q.URL != "":
		s.index = urlPrefix(q.URL) // a hash, so never exact
	case q.Tag != "":
		s.index, s.exact = textPrefix(spaceTag, q.Tag), filters == 1
	case !s.wanted[statusByte(store.StatusActive)] && filters == 0:
		s.index, s.exact = []byte{spaceInactive}, true
	case q.Owner != "":
		s.index, s.exact = textPrefix(spaceOwner, string(q.Owner)), filters == 1
	case q.Domain != nil && *q.Domain != "":
		s.index, s.exact = textPrefix(spaceDomain, *q.Domain), filters == 1
	case !s.wanted[statusByte(store.StatusActive)]:
		s.index = []byte{spaceInactive}
	default:
		s.index, s.exact = []byte{spaceID}, filters == 0
	}
	return s
}

// walk calls fn for the links in a span of an index that have a wanted status.
func (s *search) walk(sp span, fn func(store.LinkID) error) error {
	return s.scan(sp, func(key, value []byte) error {
		if len(value) == 0 {
			return damaged("the index entry", key)
		}
		if !s.wanted[value[0]] {
			return nil
		}
		return fn(trailingID(key))
	})
}

// matches tests a link that walk has given.
func (s *search) matches(id store.LinkID) (bool, error) {
	if s.exact {
		return true, nil
	}
	if s.budget--; s.budget < 0 {
		return false, errOverBudget
	}
	l, err := s.indexed(id)
	return err == nil && s.query.Matches(&l), err
}

// indexed reads a link that an index names.
func (s *search) indexed(id store.LinkID) (store.Link, error) {
	l, err := s.linkByID(id)
	if errors.Is(err, store.ErrNotFound) {
		return l, damaged("an index names the missing link", []byte(id.String()))
	}
	return l, err
}

// scanAll calls fn for every link that matches, in no useful order. It unpacks
// only those whose bytes hold the texts that the query asks for.
func (s *search) scanAll(fn func(store.LinkID) error) error {
	q := &s.query
	sp := prefixed(spaceCode)
	if q.Domain != nil {
		sp = prefixed(codeKey(*q.Domain, "")...)
	}
	literals := [][]byte{[]byte(q.URL), []byte(q.Tag), []byte(q.Owner)}
	// A line break in the text stands between two fields, which are packed apart.
	line, _, _ := strings.Cut(q.Text, "\n")
	text := store.AppendFold(nil, line)
	var folded []byte
	return s.scan(sp, func(_, value []byte) error {
		if !hasFlag(value, flagCurrent) {
			return nil
		}
		for _, literal := range literals {
			if !bytes.Contains(value, literal) {
				return nil
			}
		}
		if len(text) > 0 {
			if folded = appendFolded(folded[:0], value); !bytes.Contains(folded, text) {
				return nil
			}
		}
		l, err := unpackCode(value)
		if err != nil || !q.Matches(&l) {
			return err
		}
		return fn(l.ID)
	})
}

// appendFolded is store.AppendFold for bytes that are mostly ASCII, which it
// folds eight at a time. It leaves out bytes that are not text.
func appendFolded(dst, data []byte) []byte {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for len(data) > 0 {
		if len(data) >= 8 && data[0] < utf8.RuneSelf {
			// The sums reach a byte's top bit from A on, and past Z. Only a byte
			// that is not ASCII carries into the next, and those are cut off.
			word := binary.LittleEndian.Uint64(data)
			upper := (word + (0x80-'A')*ones) &^ (word + (0x80-'Z'-1)*ones) & tops
			if dst = binary.LittleEndian.AppendUint64(dst, word|upper>>2); word&tops == 0 {
				data = data[8:]
			} else {
				ascii := bits.TrailingZeros64(word&tops) / 8
				dst, data = dst[:len(dst)-8+ascii], data[ascii:]
			}
			continue
		}
		r, width := utf8.DecodeRune(data)
		if width > 1 || r != utf8.RuneError {
			dst = store.AppendFold(dst, string(data[:width]))
		}
		data = data[width:]
	}
	return dst
}

// CountLinks implements store.Store.
func (s *Store) CountLinks(ctx context.Context, q store.Query) (count uint64, err error) {
	q.Limit = 0
	err = s.view(ctx, func(v view) error {
		search := newSearch(v, q)
		err := search.walk(prefixed(search.index...), func(id store.LinkID) error {
			ok, err := search.matches(id)
			if ok {
				count++
			}
			return err
		})
		if !errors.Is(err, errOverBudget) {
			return err
		}
		count = 0
		return search.scanAll(func(store.LinkID) error {
			count++
			return nil
		})
	})
	return count, err
}

// Links implements store.Store.
func (s *Store) Links(ctx context.Context, q store.Query) (page store.Page, err error) {
	q.Limit = max(q.Limit, 1)
	err = s.view(ctx, func(v view) error {
		search := newSearch(v, q)
		best, err := search.rank()
		if err != nil {
			return err
		}
		if len(best) > q.Limit {
			best = best[:q.Limit]
			page.Next = best[q.Limit-1]
		}
		for _, at := range best {
			l, err := search.indexed(at.ID)
			if err != nil {
				return err
			}
			page.Links = append(page.Links, l)
		}
		return nil
	})
	return page, err
}

// rank returns the places of the page's links in order, and of one more if there is one.
func (s *search) rank() ([]store.Cursor, error) {
	top := &ranking{query: &s.query}
	var err error
	switch {
	case s.query.Order != store.MostClicked:
		err = s.rankByDate(top, s.query.After.ID)
	case s.index[0] == spaceID:
		err = s.rankTallies(top)
	default:
		err = s.rankIndex(top)
	}
	if errors.Is(err, errOverBudget) {
		top = &ranking{query: &s.query}
		err = s.scanAll(func(id store.LinkID) error {
			at, err := s.place(id)
			top.offer(at)
			return err
		})
	}
	top.trim()
	return top.best, err
}

func (s *search) place(id store.LinkID) (store.Cursor, error) {
	if s.query.Order != store.MostClicked {
		return store.Cursor{ID: id}, nil
	}
	tally, err := s.tally(id)
	return store.Cursor{ID: id, Clicks: tally.Clicks}, err
}

// rankByDate fills the ranking from the index, starting after an id unless it
// is 0. Under MostClicked it takes only links that have no clicks.
func (s *search) rankByDate(top *ranking, after store.LinkID) error {
	sp := prefixed(s.index...)
	sp.reverse = s.query.Order != store.Oldest
	if after != 0 {
		sp = sp.after(appendID(bytes.Clone(s.index), after))
	}
	return s.walk(sp, func(id store.LinkID) error {
		at, err := s.place(id)
		if err != nil || at.Clicks > 0 {
			return err
		}
		if err := s.consider(top, at); err != nil || !top.full() {
			return err
		}
		return errStop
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

// rankTallies ranks all links by clicks at the cost of those that have some.
func (s *search) rankTallies(top *ranking) error {
	after := s.query.After
	if after.ID != 0 && after.Clicks == 0 {
		return s.rankByDate(top, after.ID)
	}
	// Newest first, so that a link never displaces one with as many clicks.
	sp := prefixed(spaceTally)
	sp.reverse = true
	err := s.scan(sp, func(key, value []byte) error {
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

// rankIndex ranks the links of an index by clicks. Both are in order of id, so
// the tallies are read in one pass.
func (s *search) rankIndex(top *ranking) error {
	tallies, err := s.seeker(spaceTally)
	if err != nil {
		return err
	}
	defer tallies.Close()
	return s.walk(prefixed(s.index...), func(id store.LinkID) error {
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

// ranking keeps the first Limit+1 places after the query's cursor, in memory
// that does not grow with the number offered.
type ranking struct {
	query *store.Query
	best  []store.Cursor
	// last is the worst place that is still kept, once any has been dropped.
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
	return (r.query.After.ID == 0 || r.compare(r.query.After, at) < 0) && (r.last.ID == 0 || r.compare(at, r.last) < 0)
}

func (r *ranking) offer(at store.Cursor) {
	if !r.wants(at) {
		return
	}
	if r.best = append(r.best, at); len(r.best)/2 > r.query.Limit {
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
