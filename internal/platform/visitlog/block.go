package visitlog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"hop/store"
)

// The kinds, keys and encodings in this file are part of the stored format.
//
// A block and its summary are two records with the same key: the position at which the
// block began, in 16 hex digits. A reader picks blocks by their summaries, which are small.
//
//	block    a version byte, then a Zstandard frame of visits. Each is its position and
//	         its time, less those of the visit before, as varints; its link (8 bytes) and
//	         traits (4 bytes), little-endian; and its labels, after their length
//	summary  a version byte; the earliest and the latest time, as varints; and the
//	         fingerprints of the links in ascending order, each less the one before
const (
	blockKind   store.Kind = "visit-block"
	summaryKind store.Kind = "visit-summary"

	formatVersion = 1
)

var (
	// heads has one record. Every append replaces it, which puts the nodes' appends in one order.
	heads = store.Table[head]{Kind: "visit-head"}
	// guards holds a record for each append, which must be absent. So a retry stores nothing twice.
	guards = store.Table[struct{}]{Kind: "visit-guard"}
	// erasures holds the purged links whose visits may still be stored.
	erasures = store.Table[erasure]{Kind: "visit-erasure"}
)

const headKey = "head"

type head struct {
	// End is above the position of every stored visit, and not above that of any future one.
	End Position `json:"end"`
	// Keep is the setting of the latest append. It applies while the setting is off.
	Keep time.Duration `json:"keep"`
}

type erasure struct {
	Links []store.LinkID `json:"links"`
	At    time.Time      `json:"at"`
	// Done is where the log ended before the first pass, or 0 before that pass.
	Done Position `json:"done,omitempty"`
}

const (
	// blockVisits is how many visits fill a block.
	blockVisits = 1000
	// maxFixedBytes bounds a visit's size without its labels.
	maxFixedBytes = 3*binary.MaxVarintLen64 + 12
)

var errMalformed = fmt.Errorf("%w: it is cut short or malformed", store.ErrCorrupt)

func (p Position) key() string { return fmt.Sprintf("%016x", uint64(p)) }

func appendVisit(dst []byte, v, previous *Visit) []byte {
	dst = binary.AppendUvarint(dst, uint64(v.Position-previous.Position))
	dst = binary.AppendVarint(dst, v.UnixMilli-previous.UnixMilli)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(v.Link))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(v.Traits))
	return append(binary.AppendUvarint(dst, uint64(len(v.Labels))), v.Labels...)
}

// cutVisit undoes appendVisit. The labels share memory with data.
func cutVisit(data []byte, previous *Visit) (v Visit, rest []byte, err error) {
	step, n := binary.Uvarint(data)
	if n <= 0 {
		return v, nil, errMalformed
	}
	elapsed, m := binary.Varint(data[n:])
	if m <= 0 || len(data) < n+m+12 {
		return v, nil, errMalformed
	}
	fixed, rest := data[n+m:], data[n+m+12:]
	size, n := binary.Uvarint(rest)
	if n <= 0 || size > uint64(len(rest)-n) {
		return v, nil, errMalformed
	}
	end := n + int(size)
	return Visit{
		Position: previous.Position + Position(step), UnixMilli: previous.UnixMilli + elapsed,
		Link: store.LinkID(binary.LittleEndian.Uint64(fixed)), Traits: store.Traits(binary.LittleEndian.Uint32(fixed[8:])),
		Labels: rest[n:end:end],
	}, rest[end:], nil
}

// The options are valid, so neither constructor fails.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(128<<10))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(16<<20))
		return d
	})
)

// block is up to blockVisits visits that follow each other in the log.
type block struct {
	start  Position
	visits []Visit
	// version and size are those of its record, if that is stored.
	version store.RecordVersion
	size    int
}

// loadBlock returns a block without visits if there is none at start. With
// store.ErrCorrupt it still returns the version.
func (l *Log) loadBlock(ctx context.Context, start Position) (block, error) {
	record, err := l.store.Record(ctx, blockKind, start.key())
	if errors.Is(err, store.ErrNotFound) {
		return block{start: start}, nil
	}
	b := block{start: start, version: record.Version, size: len(record.Value)}
	if err == nil {
		b.visits, err = unpackVisits(record.Value)
	}
	if err != nil {
		return b, fmt.Errorf("reading the block of visits %s: %w", start.key(), err)
	}
	return b, nil
}

func unpackVisits(packed []byte) ([]Visit, error) {
	if len(packed) == 0 || packed[0] != formatVersion {
		return nil, errMalformed
	}
	data, err := decoder().DecodeAll(packed[1:], nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrCorrupt, err)
	}
	visits := make([]Visit, 0, blockVisits)
	for v := (Visit{}); len(data) > 0; {
		if v, data, err = cutVisit(data, &v); err != nil {
			return nil, err
		}
		visits = append(visits, v)
	}
	return visits, nil
}

// writes returns what stores the block, or removes it if it is empty. They conflict if it has changed since it was read.
func (b *block) writes() []store.RecordWrite {
	write := func(kind store.Kind, expect store.RecordVersion, pack func() []byte) store.RecordWrite {
		w := store.RecordWrite{Expect: expect, Delete: len(b.visits) == 0}
		w.RecordKey = store.RecordKey{Kind: kind, Key: b.start.key()}
		if !w.Delete {
			w.Value, w.Version = pack(), store.RecordVersion(rand.Int64()|1)
		}
		return w
	}
	return []store.RecordWrite{write(blockKind, b.version, b.pack), write(summaryKind, store.AnyVersion, b.packSummary)}
}

func (b *block) pack() []byte {
	data := make([]byte, 0, 48*len(b.visits))
	previous := new(Visit)
	for i := range b.visits {
		data = appendVisit(data, &b.visits[i], previous)
		previous = &b.visits[i]
	}
	return encoder().EncodeAll(data, append(make([]byte, 0, len(data)/2), formatVersion))
}

// fingerprint is a hash of a link's id. Two links can share one.
type fingerprint uint32

func fingerprintOf(id store.LinkID) fingerprint {
	return fingerprint(uint64(id) * 0x9e3779b97f4a7c15 >> 40)
}

// fingerprintsOf returns those of some links, once each and in order.
func fingerprintsOf(ids []store.LinkID) []fingerprint {
	prints := make([]fingerprint, len(ids))
	for i, id := range ids {
		prints[i] = fingerprintOf(id)
	}
	slices.Sort(prints)
	return slices.Compact(prints)
}

func (b *block) packSummary() []byte {
	earliest, latest := int64(math.MaxInt64), int64(math.MinInt64)
	ids := make([]store.LinkID, len(b.visits))
	for i := range b.visits {
		v := &b.visits[i]
		earliest, latest = min(earliest, v.UnixMilli), max(latest, v.UnixMilli)
		ids[i] = v.Link
	}
	packed := binary.AppendVarint(binary.AppendVarint([]byte{formatVersion}, earliest), latest)
	var previous fingerprint
	for _, next := range fingerprintsOf(ids) {
		packed = binary.AppendUvarint(packed, uint64(next-previous))
		previous = next
	}
	return packed
}

// summary says what a block may hold.
type summary struct {
	start Position
	// earliest and latest are times in Unix milliseconds.
	earliest, latest int64
	// fingerprints is nil if the summary is damaged. The block may then hold anything.
	fingerprints []byte
	packed       []byte
}

func unpackSummary(record store.Record) (summary, error) {
	start, err := strconv.ParseUint(record.Key, 16, 64)
	if err != nil {
		return summary{}, fmt.Errorf("%w: a block of visits has the key %q", store.ErrCorrupt, record.Key)
	}
	s := summary{start: Position(start), earliest: math.MinInt64, latest: math.MaxInt64, packed: record.Value}
	if len(s.packed) == 0 || s.packed[0] != formatVersion {
		return s, nil
	}
	earliest, n := binary.Varint(s.packed[1:])
	latest, m := binary.Varint(s.packed[1+max(n, 0):])
	if n > 0 && m > 0 {
		s.earliest, s.latest, s.fingerprints = earliest, latest, s.packed[1+n+m:]
	}
	return s, nil
}

// mayHold reports whether the block may hold a visit to a link with one of some fingerprints, which are in order.
func (s *summary) mayHold(wanted []fingerprint) bool {
	var held fingerprint
	for rest := s.fingerprints; len(rest) > 0 && len(wanted) > 0; {
		step, n := binary.Uvarint(rest)
		if n <= 0 {
			return true
		}
		held, rest = held+fingerprint(step), rest[n:]
		if wanted[0] > held {
			continue
		}
		i, found := slices.BinarySearch(wanted, held)
		if found {
			return true
		}
		wanted = wanted[i:]
	}
	return s.fingerprints == nil
}
