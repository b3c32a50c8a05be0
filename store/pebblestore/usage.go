package pebblestore

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

// usageReader reads the clicks of many links for a search. It is quick if their ids rise.
type usageReader struct {
	query            *store.Query
	tallies, buckets forwardIter
	key              []byte
}

func (s *search) newUsageReader() *usageReader {
	return &usageReader{
		query:   &s.query,
		tallies: forwardIter{view: s.view, space: spaceTally},
		buckets: forwardIter{view: s.view, space: spaceBucket},
	}
}

func (u *usageReader) close() {
	u.tallies.close()
	u.buckets.close()
}

func (u *usageReader) tally(id store.LinkID) (store.Tally, error) {
	u.key = appendID(append(u.key[:0], spaceTally), id)
	key, value, err := u.tallies.seek(u.key, tallySteps)
	if err != nil || !bytes.Equal(key, u.key) {
		return store.Tally{Link: id}, err
	}
	return unpackTally(id, value)
}

// How many steps to try before a seek, which costs about eight. A link has one tally, but may have many buckets.
const tallySteps, bucketSteps = 8, 2

// recentClick returns a click of the link that fails NotClickedSince, or else an earlier one or 0.
func (u *usageReader) recentClick(id store.LinkID) (store.Slot, error) {
	var last store.Slot
	for day := store.Day.Slot(u.query.NotClickedSince); last < u.query.FirstRecentQuarter(); {
		u.key = appendBucketKey(u.key[:0], id, store.Day, day)
		key, value, err := u.buckets.seek(u.key, bucketSteps)
		if key == nil || err != nil {
			return last, err
		}
		bucket, err := unpackBucket(key, value)
		if err != nil || bucket.Link != id {
			return last, err
		}
		click, err := bucket.LastClick()
		if err != nil {
			return last, err
		}
		last, day = max(last, click), bucket.Slot+1
	}
	return last, nil
}

// forwardIter looks up keys of one space, and does no work for a rising key until that passes the last one found.
type forwardIter struct {
	view  view
	space byte
	it    *pebble.Iterator
	// sought is the key of the last call. No key lies between it and the iterator's position.
	sought []byte
}

// seek returns the first entry from a key on, or a nil key. It tries some steps before it seeks.
func (f *forwardIter) seek(target []byte, steps int) (key, value []byte, err error) {
	near := f.it != nil && bytes.Compare(f.sought, target) <= 0
	if f.it == nil {
		if f.it, err = f.view.lookupIter(f.space); err != nil {
			return nil, nil, err
		}
	}
	f.sought = append(f.sought[:0], target...)
	for ; near && f.it.Valid() && bytes.Compare(f.it.Key(), target) < 0; steps-- {
		near = steps > 0
		if near {
			f.it.Next()
		}
	}
	if !near {
		f.it.SeekGE(target)
	}
	if !f.it.Valid() {
		return nil, nil, readError(f.it.Error())
	}
	value, err = f.it.ValueAndErr()
	return f.it.Key(), value, readError(err)
}

func (f *forwardIter) close() {
	if f.it != nil {
		_ = f.it.Close() // seek has returned its errors
	}
}
