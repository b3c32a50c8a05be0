package pebblestore

import (
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

// newMerger returns the operator that lets counts be added without being read.
// Pebble refuses a store whose merger had another name.
func newMerger() *pebble.Merger {
	return &pebble.Merger{Name: "hop.v1", Merge: func(key, value []byte) (pebble.ValueMerger, error) {
		if key[0] == spaceBucket {
			m := rollupMergers.Get().(*rollupMerger)
			return m, m.MergeNewer(value)
		}
		m := new(sumMerger)
		return m, m.MergeNewer(value)
	}}
}

// sums is a tally or a tag count. It is stored as signed varints, of which
// trailing zeros are left out.
type sums [3]int64

func (s sums) pack() []byte {
	used := s[:]
	for len(used) > 1 && used[len(used)-1] == 0 {
		used = used[:len(used)-1]
	}
	var packed []byte
	for _, n := range used {
		packed = binary.AppendVarint(packed, n)
	}
	return packed
}

func (s *sums) add(packed []byte) error {
	for i, rest := 0, packed; len(rest) > 0; i++ {
		n, width := binary.Varint(rest)
		if width <= 0 || i == len(s) {
			return corruptError("the count", packed)
		}
		s[i] += n
		rest = rest[width:]
	}
	return nil
}

type sumMerger struct{ total sums }

func (m *sumMerger) MergeNewer(value []byte) error { return m.total.add(value) }
func (m *sumMerger) MergeOlder(value []byte) error { return m.total.add(value) }

func (m *sumMerger) Finish(bool) ([]byte, io.Closer, error) { return m.total.pack(), nil, nil }

// rollupMerger collects its parts, oldest first, to decode each only once.
type rollupMerger struct {
	parts []store.PackedRollup
	// copies holds the bytes of the parts.
	copies []byte
}

// rollupMergers spares a report allocations: Pebble merges every bucket that is read, even one of a single part.
var rollupMergers = sync.Pool{New: func() any { return new(rollupMerger) }}

// maxReusedBytes keeps the memory of an unusually large merge out of rollupMergers.
const maxReusedBytes = 64 << 10

func (m *rollupMerger) keep(value []byte) store.PackedRollup {
	start := len(m.copies)
	m.copies = append(m.copies, value...)
	return slices.Clip(m.copies[start:])
}

func (m *rollupMerger) MergeNewer(value []byte) error {
	m.parts = append(m.parts, m.keep(value))
	return nil
}

func (m *rollupMerger) MergeOlder(value []byte) error {
	m.parts = slices.Insert(m.parts, 0, m.keep(value))
	return nil
}

func (m *rollupMerger) Finish(bool) ([]byte, io.Closer, error) {
	if len(m.parts) == 1 {
		return m.parts[0], m, nil
	}
	merged, err := store.MergeRollups(m.parts...)
	return merged, m, err
}

// Close is called by Pebble when it no longer needs the result of Finish.
func (m *rollupMerger) Close() error {
	if cap(m.copies) <= maxReusedBytes {
		clear(m.parts)
		m.parts, m.copies = m.parts[:0], m.copies[:0]
		rollupMergers.Put(m)
	}
	return nil
}
