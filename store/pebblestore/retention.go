package pebblestore

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

// dropBatch is how many keys one commit of DropRollups looks at.
const dropBatch = 2000

// DropRollups implements store.RollupDropper.
func (s *Store) DropRollups(ctx context.Context, before store.Slot) (dropped uint64, err error) {
	for from := []byte{spaceBucket}; from != nil; {
		var old [][]byte
		err := s.view(ctx, func(v view) (err error) {
			old, from, err = v.bucketsBefore(before, from)
			return err
		})
		if err != nil {
			return dropped, err
		}
		if len(old) == 0 {
			continue
		}
		err = s.write(ctx, []string{clicksLock}, func(w *write) error {
			for _, key := range old {
				w.delete(key)
			}
			return nil
		})
		if err != nil {
			return dropped, err
		}
		dropped += uint64(len(old))
	}
	return dropped, nil
}

// bucketsBefore returns some keys of buckets before a day, starting at the key from.
// next is where to go on, or nil at the end.
func (v view) bucketsBefore(day store.Slot, from []byte) (keys [][]byte, next []byte, err error) {
	it, err := v.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: []byte{spaceBucket + 1}})
	if err != nil {
		return nil, nil, readError(err)
	}
	defer it.Close()
	firstKept := map[store.Tier]store.Slot{store.Day: day, store.Quarter: day * store.QuartersPerDay}
	for seen, ok := 0, it.First(); ok; seen++ {
		if seen == dropBatch {
			return keys, bytes.Clone(it.Key()), nil
		}
		b, err := unpackBucket(it.Key(), nil)
		if err != nil {
			return nil, nil, err
		}
		if b.Slot < firstKept[b.Tier] {
			keys = append(keys, bytes.Clone(it.Key()))
			ok = it.Next()
		} else {
			ok = it.SeekGE(prefixEnd(append(idKey(spaceBucket, b.Link), byte(b.Tier))))
		}
	}
	return keys, nil, readError(it.Error())
}

// Compact implements store.Compacter. Pebble compacts by the size of its levels, so on a
// store that has stopped growing, what was deleted would keep its space for ever.
func (s *Store) Compact(ctx context.Context) error { return s.compact(ctx, partBounds) }

// CompactRecords implements store.RecordCompacter.
func (s *Store) CompactRecords(ctx context.Context, kind store.Kind, before string) error {
	return s.compact(ctx, func(*pebble.DB) ([][]byte, error) {
		return [][]byte{recordKey(kind, ""), recordKey(kind, before)}, nil
	})
}

// compact rewrites the keys between each of some bounds and the next.
func (s *Store) compact(ctx context.Context, boundsIn func(*pebble.DB) ([][]byte, error)) error {
	h, err := s.acquireToWrite(ctx)
	if err != nil {
		return err
	}
	defer h.users.Done()
	if err := s.checkWritable(h, 0); err != nil {
		return err
	}
	// Close waits for the handle's users.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.closing:
			cancel()
		case <-ctx.Done():
		}
	}()
	bounds, err := boundsIn(h.db)
	for i := 1; i < len(bounds) && err == nil; i++ {
		err = h.db.Compact(ctx, bounds[i-1], bounds[i], false)
	}
	if err != nil {
		return fmt.Errorf("compacting the store: %w", err)
	}
	return nil
}

// partBounds divides all keys into ranges of a few files each. One compaction of everything
// would need the store's size in spare space, and would keep the usual compactions waiting.
func partBounds(db *pebble.DB) ([][]byte, error) {
	const filesPerPart = 8
	levels, err := db.SSTables()
	if err != nil {
		return nil, err
	}
	bounds := [][]byte{{0}}
	for i, table := range levels[len(levels)-1] {
		if i%filesPerPart == filesPerPart-1 {
			bounds = append(bounds, table.Smallest.UserKey)
		}
	}
	return slices.CompactFunc(append(bounds, []byte{0xff}), bytes.Equal), nil
}
