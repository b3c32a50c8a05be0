package pebblestore

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

// newMerger returns the operator that lets counts be added without being read.
// Pebble refuses a store whose merger had another name.
func newMerger() *pebble.Merger {
	return &pebble.Merger{Name: "hop.v1", Merge: func(key, value []byte) (pebble.ValueMerger, error) {
		var m pebble.ValueMerger = &sumMerger{}
		if key[0] == spaceBucket {
			m = &rollupMerger{}
		}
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
type rollupMerger struct{ parts []store.PackedRollup }

func (m *rollupMerger) MergeNewer(value []byte) error {
	m.parts = append(m.parts, bytes.Clone(value))
	return nil
}

func (m *rollupMerger) MergeOlder(value []byte) error {
	m.parts = slices.Insert(m.parts, 0, bytes.Clone(value))
	return nil
}

func (m *rollupMerger) Finish(bool) ([]byte, io.Closer, error) {
	if len(m.parts) == 1 {
		return m.parts[0], nil, nil
	}
	merged, err := store.MergeRollups(m.parts...)
	return merged, nil, err
}
