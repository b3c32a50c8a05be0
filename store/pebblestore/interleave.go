package pebblestore

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

// manyIndexes is the number of indexes past which it may cost less to look through the newest of all links.
const manyIndexes = 100

// rankManyByDate fills the ranking from several indexes, as for a scope of several workspaces.
func (s *search) rankManyByDate(top *ranking) error {
	if len(s.indexes) > manyIndexes {
		if err := s.rankAmongAll(top); !errors.Is(err, errOverBudget) {
			return err
		}
		*top = ranking{query: &s.query}
	}
	return s.rankInterleaved(top)
}

// rankAmongAll walks the index of all links, which soon fills a page if the query matches
// most of them. It gives up as soon as matches are so rare that filling the page would
// cost more than a seek in each of the query's indexes.
func (s *search) rankAmongAll(top *ranking) error {
	const freeReads, seeksPerRead = 16, 2
	all := *s
	all.exact, all.readsLeft = false, freeReads
	moreReads := len(s.indexes) / seeksPerRead / s.query.Limit
	return all.walk(s.rangeAfter([]byte{spaceID}, s.query.After.ID), func(id store.LinkID) error {
		found := len(top.best)
		if err := all.consider(top, store.Cursor{ID: id}); err != nil {
			return err
		}
		if top.full() {
			return errStop
		}
		if len(top.best) > found {
			all.readsLeft += moreReads
		}
		return nil
	})
}

// indexHead is the next link of one index.
type indexHead struct {
	index []byte
	id    store.LinkID
}

// rankInterleaved reads the indexes as if they were one. It costs a seek for each
// index and one for each link that it looks at, all with the same iterator.
func (s *search) rankInterleaved(top *ranking) error {
	it, err := s.NewIter(&pebble.IterOptions{})
	if err != nil {
		return readError(err)
	}
	defer it.Close()
	// heads is sorted so that the link which ranks first is at the end.
	heads := make([]indexHead, 0, len(s.indexes))
	advance := func(index []byte, after store.LinkID) error {
		id, err := s.firstWanted(it, s.rangeAfter(index, after))
		if id != 0 {
			at, _ := slices.BinarySearchFunc(heads, id, func(head indexHead, id store.LinkID) int {
				return top.compare(store.Cursor{ID: id}, store.Cursor{ID: head.id})
			})
			heads = slices.Insert(heads, at, indexHead{index, id})
		}
		return err
	}
	for _, index := range slices.SortedFunc(slices.Values(s.indexes), bytes.Compare) {
		if err := advance(index, s.query.After.ID); err != nil {
			return err
		}
	}
	for len(heads) > 0 && !top.full() {
		head := heads[len(heads)-1]
		heads = heads[:len(heads)-1]
		if err := s.consider(top, store.Cursor{ID: head.id}); err != nil {
			return err
		}
		if err := advance(head.index, head.id); err != nil {
			return err
		}
	}
	return nil
}

// firstWanted returns the first link in a range of an index that has a wanted status, or 0.
func (s *search) firstWanted(it *pebble.Iterator, keys keyRange) (first store.LinkID, err error) {
	if keys.empty() {
		return 0, nil
	}
	it.SetBounds(keys.lower, keys.upper)
	err = s.scanWith(it, keys.reverse, s.wantedIDs(func(id store.LinkID) error {
		first = id
		return errStop
	}))
	return first, err
}
