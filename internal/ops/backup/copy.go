package backup

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"hop/internal/platform/fault"
	"hop/store"
)

// Copy copies a whole installation, counter included, into a store that has
// never been used. It then reads both again, and fails if either differs from
// what was copied, so nothing may write to the source. After a failure that wrote
// anything, CheckFinished fails on the new store.
func Copy(ctx context.Context, from, to store.Store) (Counts, error) {
	if err := CheckFinished(ctx, from); err != nil {
		return Counts{}, err
	}
	if err := checkEmpty(ctx, to); err != nil {
		return Counts{}, err
	}
	var copied digest
	err := load(ctx, to, func() (err error) {
		copied, err = digestOf(ctx, from, func(change store.Change) error { return to.Commit(ctx, change) })
		if err != nil {
			return fmt.Errorf("copying the store: %w", err)
		}
		if copied.nextID > 1 {
			if _, err := to.ReserveIDs(ctx, copied.nextID-1); err != nil {
				return fmt.Errorf("copying the counter: %w", err)
			}
		}
		return checkCopy(ctx, from, to, copied)
	})
	if err != nil {
		return Counts{}, err
	}
	return copied.Counts, nil
}

// checkCopy fails if either store differs from what was copied.
func checkCopy(ctx context.Context, from, to store.Store, copied digest) error {
	written, err := digestOf(ctx, to, nil)
	if err != nil {
		return fmt.Errorf("reading the copy back: %w", err)
	}
	if written != copied {
		return fmt.Errorf("the copy differs from the original: it has %+v for %+v", written.Counts, copied.Counts)
	}
	original, err := digestOf(ctx, from, nil)
	if err != nil {
		return fmt.Errorf("reading the original again: %w", err)
	}
	if original != copied {
		return fault.New(fault.Conflict, "the original changed during the copy, so stop every server that uses it")
	}
	return nil
}

// digest is a checksum of a store's contents that does not depend on their order.
type digest struct {
	Counts
	nextID uint64
	// sum adds up the hashes of the entries.
	sum [sha256.Size / 8]uint64
}

// digestOf also passes each change to fn, unless that is nil.
func digestOf(ctx context.Context, s store.Store, fn func(store.Change) error) (d digest, err error) {
	e := encoder{emit: func(entry []byte) error {
		hash := sha256.Sum256(entry)
		for i := range d.sum {
			d.sum[i] += binary.BigEndian.Uint64(hash[8*i:])
		}
		return nil
	}}
	d.nextID, err = s.Dump(ctx, func(change store.Change) error {
		change.Records = slices.DeleteFunc(change.Records, func(w store.RecordWrite) bool { return w.Kind == loadingKind })
		if err := e.encode(change); err != nil || fn == nil {
			return err
		}
		return fn(change)
	})
	d.Counts = e.Counts
	return d, err
}
