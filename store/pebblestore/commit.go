package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

// write is a commit in the making.
type write struct {
	view
	batch *pebble.Batch
	// before holds the present values of the keys that point reads use and the
	// batch changes.
	before map[string][]byte
	notice *store.Notice
}

// A batch that has no index fails only by outgrowing 4 GB, and then it panics.
func (w *write) set(key, value []byte)   { _ = w.batch.Set(key, value, nil) }
func (w *write) merge(key, value []byte) { _ = w.batch.Merge(key, value, nil) }
func (w *write) delete(key []byte)       { _ = w.batch.Delete(key, nil) }

// write locks the keys, lets prepare read and fill a batch, and commits it.
// The locks are held until the sync returns, so what prepare reads under them
// is durable: "alias taken" never rests on a write that a crash could undo.
func (s *Store) write(ctx context.Context, keys []string, prepare func(*write) error) error {
	h, err := s.acquireToWrite(ctx)
	if err != nil {
		return err
	}
	unlock, err := s.lock(ctx, keys)
	if err != nil {
		h.users.Done()
		return err
	}
	w := &write{view: view{h.db, func() error { return s.interrupted(ctx) }}, batch: h.db.NewBatch(), before: map[string][]byte{}}
	release := func() {
		_ = w.batch.Close() // fails only if it is closed twice
		unlock()
		h.users.Done()
	}
	applying := false
	defer func() {
		if !applying {
			release()
		}
	}()
	if err := prepare(w); err != nil || w.batch.Empty() {
		return err
	}
	if err := s.admit(h, w.batch.Len()); err != nil {
		return err
	}

	// The batch is applied apart from the caller, who may leave if the disk fills.
	applying = true
	done := make(chan error, 1)
	go func() {
		s.unsynced.hide(w.before)
		if err := w.batch.Commit(pebble.Sync); err != nil {
			// What is in memory may no longer be what is on the disk.
			s.log.Fatalf("commit: %v", err)
		}
		s.unsynced.reveal(w.before)
		release()
		if w.notice != nil {
			s.watchers.Notify(*w.notice)
		}
		done <- nil
	}()
	return s.disk.await(done)
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, change store.Change) error {
	keys, err := lockKeys(&change)
	if err != nil {
		return err
	}
	return s.write(ctx, keys, func(w *write) error {
		var conflict store.ConflictError
		if conflict.Links, err = w.putLinks(&change); err != nil {
			return err
		}
		if conflict.Records, err = w.putRecords(change.Records); err != nil {
			return err
		}
		if len(conflict.Links)+len(conflict.Records) > 0 {
			return &conflict
		}
		if notice, ok := change.Notice(); ok {
			w.notice = &notice
		}
		return w.addClicks(&change)
	})
}

// clicksLock keeps a flush from adding clicks to a link that is being purged.
const clicksLock = "clicks"

// lockKeys returns the locks that a change needs, or why it is malformed. A
// code is locked by its folded form, which covers the rule on case as well.
func lockKeys(change *store.Change) ([]string, error) {
	keys := make([]string, 0, 2*(len(change.Creates)+len(change.Updates))+len(change.Records)+1)
	for _, links := range [][]store.Link{change.Creates, change.Updates} {
		for i := range links {
			l := &links[i]
			if l.ID == store.Site || len(l.Codes) == 0 || l.State > store.Purged {
				return nil, fmt.Errorf("link %s lacks an id, a code or a known state", l.ID)
			}
			keys = append(keys, string(idKey(spaceID, l.ID)))
			for _, c := range l.Codes {
				keys = append(keys, string(aliasPrefix(l.Domain, c.Text)))
			}
			if l.State == store.Purged {
				keys = append(keys, clicksLock, string(idKey(spaceTally, l.ID)))
			}
		}
	}
	if len(change.Tallies)+len(change.Buckets) > 0 {
		keys = append(keys, clicksLock)
	}
	for _, r := range change.Records {
		keys = append(keys, string(recordKey(r.Kind, r.Key)))
	}
	return keys, nil
}

// ReserveIDs implements store.Store.
func (s *Store) ReserveIDs(ctx context.Context, n uint64) (uint64, error) {
	var taken uint64
	err := s.write(ctx, []string{counterKey}, func(w *write) (err error) {
		if taken, err = readNumber(w, counterKey); err != nil {
			return err
		}
		if n >= math.MaxInt64-taken {
			return errors.New("the counter has run out of numbers")
		}
		w.set([]byte(counterKey), packNumber(taken+n))
		return nil
	})
	if err != nil {
		return 0, err
	}
	return taken + 1, nil
}
