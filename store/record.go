package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"
)

// Kind names a collection of records: lower-case ASCII letters and hyphens.
type Kind string

// RecordKey addresses a record. Key is valid UTF-8 without NUL, and at most
// 2,000 bytes.
type RecordKey struct {
	Kind Kind
	Key  string
}

// Record is a small value, such as a user, a token or an entry of a link's
// history. Features use records through a Table.
type Record struct {
	RecordKey
	Value []byte
	// Version is chosen by the writer. It is random, so that a record that was
	// removed and made again cannot be mistaken for the old one.
	Version RecordVersion
	// Expires is when Sweep may remove the record, in whole seconds and UTC,
	// or zero for never.
	Expires time.Time
}

// RecordVersion tells one write of a record from another. A stored one is positive.
type RecordVersion int64

// The conditions of a RecordWrite, besides a stored version.
const (
	Absent     RecordVersion = 0
	AnyVersion RecordVersion = -1
)

// RecordWrite stores or deletes a record, if the stored version is Expect.
type RecordWrite struct {
	Record
	Expect RecordVersion
	Delete bool
}

// RecordRange selects records of one kind, in the byte order of their keys.
type RecordRange struct {
	Kind   Kind
	Prefix string
	// After leaves out the keys up to and including this one, in the order asked for.
	After   string
	Reverse bool
	// Limit is 0 for all.
	Limit int
}

// Table gives the records of one kind a type. Values are stored as JSON, so
// the JSON names of T are part of the stored format.
type Table[T any] struct{ Kind Kind }

// Row is a record of a Table. A row that was never stored has the version Absent.
type Row[T any] struct {
	Key     string
	Value   T
	Version RecordVersion
	Expires time.Time
}

// Live reports whether the row is stored and has not expired.
func (r Row[T]) Live(now time.Time) bool {
	return r.Version != Absent && (r.Expires.IsZero() || now.Before(r.Expires))
}

// Get returns the row with this key. If there is none it returns an Absent
// row, ready to be filled in and passed to Put.
func (t Table[T]) Get(ctx context.Context, s Store, key string) (Row[T], error) {
	record, err := s.Record(ctx, t.Kind, key)
	if errors.Is(err, ErrNotFound) {
		return Row[T]{Key: key}, nil
	}
	if err != nil {
		return Row[T]{}, err
	}
	return t.decode(record)
}

// List returns the rows of a range, whose Kind it fills in.
func (t Table[T]) List(ctx context.Context, s Store, r RecordRange) ([]Row[T], error) {
	r.Kind = t.Kind
	records, err := s.Records(ctx, r)
	if err != nil {
		return nil, err
	}
	rows := make([]Row[T], len(records))
	for i, record := range records {
		if rows[i], err = t.decode(record); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Pages yields the rows of a range, r.Limit at a time, which must be above 0. After an error it yields nothing more.
func (t Table[T]) Pages(ctx context.Context, s Store, r RecordRange) iter.Seq2[[]Row[T], error] {
	return func(yield func([]Row[T], error) bool) {
		for next := r; ; {
			rows, err := t.List(ctx, s, next)
			if err != nil {
				yield(nil, fmt.Errorf("listing the %s records: %w", t.Kind, err))
				return
			}
			more := len(rows) == r.Limit
			if more {
				next.After = rows[len(rows)-1].Key // before yield, which may reorder the rows
			}
			if !yield(rows, nil) || !more {
				return
			}
		}
	}
}

// Put returns the write that stores a row if its Version is still the stored
// one. It panics if the value cannot be JSON, which is a mistake in T.
func (t Table[T]) Put(row Row[T]) RecordWrite {
	value, err := json.Marshal(row.Value)
	if err != nil {
		panic(fmt.Sprintf("store: a %s record is not JSON: %v", t.Kind, err))
	}
	record := Record{RecordKey: RecordKey{t.Kind, row.Key}, Value: value, Version: RecordVersion(rand.Int64() | 1)}
	if !row.Expires.IsZero() {
		// Rounded up, so that a record never expires early.
		record.Expires = row.Expires.Add(time.Second - 1).Truncate(time.Second).UTC()
	}
	return RecordWrite{Record: record, Expect: row.Version}
}

// Delete returns the write that removes a row if its Version is still the stored one.
func (t Table[T]) Delete(row Row[T]) RecordWrite {
	return RecordWrite{Record: Record{RecordKey: RecordKey{t.Kind, row.Key}}, Expect: row.Version, Delete: true}
}

// Update reads a row, lets edit change it and stores it, starting again
// whenever another writer came between. An error from edit ends it.
func (t Table[T]) Update(ctx context.Context, s Store, key string, edit func(*Row[T]) error) (Row[T], error) {
	var row Row[T]
	err := Retry(ctx, func() (err error) {
		if row, err = t.Get(ctx, s, key); err != nil {
			return err
		}
		if err := edit(&row); err != nil {
			return err
		}
		write := t.Put(row)
		row.Version = write.Version
		return s.Commit(ctx, Change{Records: []RecordWrite{write}})
	})
	if err != nil {
		return Row[T]{}, err
	}
	return row, nil
}

func (t Table[T]) decode(record Record) (Row[T], error) {
	row := Row[T]{Key: record.Key, Version: record.Version, Expires: record.Expires}
	if err := json.Unmarshal(record.Value, &row.Value); err != nil {
		return Row[T]{}, fmt.Errorf("%w: %s record %q: %w", ErrCorrupt, t.Kind, record.Key, err)
	}
	return row, nil
}
