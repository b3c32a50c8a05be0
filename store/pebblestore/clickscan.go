package pebblestore

import (
	"bytes"
	"context"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

var (
	_ store.RollupScanner = (*Store)(nil)
	_ store.RollupScanner = snapshot{}
	_ store.ClickedFinder = (*Store)(nil)
)

// ScanRollups implements store.RollupScanner.
func (s *Store) ScanRollups(ctx context.Context, scan store.RollupScan, fn func(store.Bucket) error) error {
	return s.view(ctx, func(v view) error { return v.scanRollups(scan, fn) })
}

func (s snapshot) ScanRollups(ctx context.Context, scan store.RollupScan, fn func(store.Bucket) error) error {
	return s.view(ctx, func(v view) error { return v.scanRollups(scan, fn) })
}

// scanRollups moves one iterator forward through all the links, which is several
// times quicker than a new iterator for each.
func (v view) scanRollups(scan store.RollupScan, fn func(store.Bucket) error) error {
	if scan.From >= scan.To {
		return nil
	}
	it, err := v.lookupIter(spaceBucket)
	if err != nil {
		return err
	}
	defer it.Close()
	var first, end []byte
	for _, id := range scan.Links {
		if err := v.interrupted(); err != nil {
			return err
		}
		first = appendBucketKey(first[:0], id, scan.Tier, scan.From)
		end = appendBucketKey(end[:0], id, scan.Tier, scan.To)
		// The limit spares Pebble merging the parts of the bucket that follows the range.
		for at := it.SeekGEWithLimit(first, end); at == pebble.IterValid; at = it.NextWithLimit(end) {
			if bytes.Compare(it.Key(), end) >= 0 {
				break // Pebble may pass the limit
			}
			if err := passBucket(it, fn); err != nil {
				return err
			}
		}
		if err := it.Error(); err != nil {
			return readError(err)
		}
	}
	return nil
}

func passBucket(it *pebble.Iterator, fn func(store.Bucket) error) error {
	value, err := it.ValueAndErr()
	if err != nil {
		return readError(err)
	}
	bucket, err := unpackBucket(it.Key(), value)
	if err != nil {
		return err
	}
	return fn(bucket)
}

// ClickedLinks implements store.ClickedFinder.
func (s *Store) ClickedLinks(ctx context.Context, q store.Query, unstored []store.LinkID) (ids []store.LinkID, err error) {
	err = s.view(ctx, func(v view) error {
		ids, err = v.matchingIDs(q, s.budget)
		if err != nil {
			return err
		}
		ids, err = v.keepClicked(ids, unstored)
		return err
	})
	return ids, err
}

// matchingIDs returns the ids of all the links that match a query, in ascending order.
func (v view) matchingIDs(q store.Query, b budget) (ids []store.LinkID, err error) {
	err = v.eachMatch(q, b, func(id store.LinkID) { ids = append(ids, id) }, func() { ids = ids[:0] })
	slices.Sort(ids)
	return ids, err
}

// keepClicked returns the ids that have a tally or are among unstored. All three are in ascending order.
func (v view) keepClicked(ids, unstored []store.LinkID) ([]store.LinkID, error) {
	tallies, err := v.lookupIter(spaceTally)
	if err != nil {
		return nil, err
	}
	defer tallies.Close()
	var clicked []store.LinkID
	var nextTally store.LinkID
	key := []byte{spaceTally}
	for _, id := range ids {
		if nextTally < id {
			if err := v.interrupted(); err != nil {
				return nil, err
			}
			nextTally = ^store.LinkID(0)
			key = appendID(key[:1], id)
			if tallies.SeekGE(key) {
				nextTally = trailingID(tallies.Key())
			}
		}
		for len(unstored) > 0 && unstored[0] < id {
			unstored = unstored[1:]
		}
		if nextTally == id || len(unstored) > 0 && unstored[0] == id {
			clicked = append(clicked, id)
		}
	}
	return clicked, readError(tallies.Error())
}
