package pebblestore

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"hop/store"
)

func recordKey(kind store.Kind, key string) []byte {
	return append(textPrefix(spaceRecord, string(kind)), key...)
}

// expiryPrefix flips the sign bit, so that times before 1970 sort first.
func expiryPrefix(at time.Time) []byte {
	return binary.BigEndian.AppendUint64([]byte{spaceExpiry}, uint64(at.Unix())^1<<63)
}

func expiryKey(r *store.Record) []byte {
	return append(expiryPrefix(r.Expires), recordKey(r.Kind, r.Key)...)
}

// A packed record is its version and its expiry in Unix seconds, 8 bytes each,
// and then its value. "Never" is the zero time.
const recordHead = 16

func packRecord(r *store.Record) []byte {
	packed := binary.BigEndian.AppendUint64(make([]byte, 0, recordHead+len(r.Value)), uint64(r.Version))
	return append(binary.BigEndian.AppendUint64(packed, uint64(r.Expires.Unix())), r.Value...)
}

// unpackRecord returns a record that shares no memory with its arguments.
func unpackRecord(key, packed []byte) (store.Record, error) {
	kind, name, err := cutText(key[1:])
	if err != nil || len(packed) < recordHead {
		return store.Record{}, corruptError("the record", key)
	}
	return store.Record{
		RecordKey: store.RecordKey{Kind: store.Kind(kind), Key: string(name)},
		Version:   store.RecordVersion(binary.BigEndian.Uint64(packed)),
		Expires:   time.Unix(int64(binary.BigEndian.Uint64(packed[8:])), 0).UTC(),
		Value:     bytes.Clone(packed[recordHead:]),
	}, nil
}

func (w *write) putRecords(writes []store.RecordWrite) (conflicts []store.RecordKey, err error) {
	for i := range writes {
		r := &writes[i]
		key := recordKey(r.Kind, r.Key)
		if _, twice := w.before[string(key)]; twice {
			return nil, fmt.Errorf("a %s record is written twice in one change", r.Kind)
		}
		if !r.Delete && r.Version <= 0 {
			return nil, fmt.Errorf("a %s record has no version", r.Kind)
		}
		packed, err := get(w, key)
		if err != nil {
			return nil, err
		}
		w.before[string(key)] = packed
		var old store.Record
		if packed != nil {
			if old, err = unpackRecord(key, packed); err != nil {
				return nil, err
			}
		}
		if r.Expect != store.AnyVersion && r.Expect != old.Version {
			conflicts = append(conflicts, r.RecordKey)
			continue
		}
		if !old.Expires.IsZero() {
			w.delete(expiryKey(&old))
		}
		if r.Delete {
			w.delete(key)
			continue
		}
		w.set(key, packRecord(&r.Record))
		if !r.Expires.IsZero() {
			w.set(expiryKey(&r.Record), nil)
		}
	}
	return conflicts, nil
}

// Record implements store.Store.
func (s *Store) Record(ctx context.Context, kind store.Kind, name string) (store.Record, error) {
	h, err := s.acquire(ctx)
	if err != nil {
		return store.Record{}, err
	}
	defer h.users.Done()
	key := recordKey(kind, name)
	packed, err := s.getDurable(h, key)
	if err != nil {
		return store.Record{}, err
	}
	if packed == nil {
		return store.Record{}, store.ErrNotFound
	}
	return unpackRecord(key, packed)
}

// Records implements store.Store.
func (s *Store) Records(ctx context.Context, r store.RecordRange) ([]store.Record, error) {
	return readRecords(ctx, s, r)
}

func readRecords(ctx context.Context, from viewer, r store.RecordRange) (records []store.Record, err error) {
	keys := prefixRange(recordKey(r.Kind, r.Prefix)...)
	keys.reverse = r.Reverse
	if r.After != "" {
		keys = keys.after(recordKey(r.Kind, r.After))
	}
	err = from.view(ctx, func(v view) error {
		return v.scan(keys, func(key, packed []byte) error {
			record, err := unpackRecord(key, packed)
			if err != nil {
				return err
			}
			records = append(records, record)
			if len(records) == r.Limit {
				return errStop
			}
			return nil
		})
	})
	return records, err
}

// sweepBatch is how many records Sweep removes in one commit.
const sweepBatch = 1000

// Sweep implements store.Store. It removes records a batch at a time.
func (s *Store) Sweep(ctx context.Context, now time.Time) error {
	due := keyRange{lower: []byte{spaceExpiry}, upper: prefixEnd(expiryPrefix(now))}
	for {
		var change store.Change
		var last []byte
		err := s.view(ctx, func(v view) error {
			return v.scan(due, func(entry, _ []byte) error {
				if len(entry) < 10 {
					return corruptError("the key", entry)
				}
				packed, err := get(v, entry[9:])
				if err != nil {
					return err
				}
				r, err := unpackRecord(entry[9:], packed)
				if err != nil {
					return err
				}
				last = append(last[:0], entry...)
				removal := store.RecordWrite{Record: store.Record{RecordKey: r.RecordKey}, Expect: r.Version, Delete: true}
				change.Records = append(change.Records, removal)
				if len(change.Records) == sweepBatch {
					return errStop
				}
				return nil
			})
		})
		if err != nil || last == nil {
			return err
		}
		// A conflict means that a record was renewed meanwhile: look again.
		if err := s.Commit(ctx, change); err == nil {
			due = due.after(last)
		} else if !store.IsConflict(err) {
			return err
		}
	}
}
