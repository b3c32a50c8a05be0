package backup

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"hop/store"
)

// An entry is its kind, its numbers as varints, and then its texts, each after
// its length. The kinds are stored.
type entryKind byte

const (
	// linkEntry has one text: the packed link.
	linkEntry entryKind = 'L'
	// tallyEntry has the link's id, its clicks, its bots and its spent clicks.
	tallyEntry entryKind = 'T'
	// bucketEntry has the link's id, the tier and the slot; and the packed rollup.
	bucketEntry entryKind = 'B'
	// recordEntry has the version, whether it expires, and when, in Unix
	// seconds; and the kind, the key and the value.
	recordEntry entryKind = 'R'
	// endEntry has the counter's next number, and how many links, tallies,
	// buckets and records came before.
	endEntry entryKind = 'E'
)

// Counts says how much an installation holds.
type Counts struct {
	// Links includes deleted links and tombstones.
	Links   uint64 `json:"links"`
	Tallies uint64 `json:"tallies"`
	Rollups uint64 `json:"rollups"`
	Records uint64 `json:"records"`
}

func appendEntry(dst []byte, kind entryKind, numbers []uint64, texts ...[]byte) []byte {
	dst = append(dst, byte(kind))
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	for _, text := range texts {
		dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	}
	return dst
}

// encoder turns the changes of a dump into entries.
type encoder struct {
	Counts
	// emit must not keep the entry.
	emit          func(entry []byte) error
	entry, packed []byte
}

func (e *encoder) put(count *uint64, kind entryKind, numbers []uint64, texts ...[]byte) error {
	*count++
	e.entry = appendEntry(e.entry[:0], kind, numbers, texts...)
	return e.emit(e.entry)
}

func (e *encoder) encode(change store.Change) (err error) {
	for i := range change.Creates {
		e.packed, err = store.AppendLink(e.packed[:0], &change.Creates[i])
		if err != nil {
			return fmt.Errorf("encoding link %v: %w", change.Creates[i].ID, err)
		}
		if err := e.put(&e.Links, linkEntry, nil, e.packed); err != nil {
			return err
		}
	}
	for _, t := range change.Tallies {
		if t == (store.Tally{Link: t.Link}) {
			continue // the same as none, and a store need not keep it
		}
		if err := e.put(&e.Tallies, tallyEntry, []uint64{uint64(t.Link), t.Clicks, t.Bots, t.Spent}); err != nil {
			return err
		}
	}
	for _, b := range change.Buckets {
		if err := e.put(&e.Rollups, bucketEntry, []uint64{uint64(b.Link), uint64(b.Tier), uint64(b.Slot)}, b.Rollup); err != nil {
			return err
		}
	}
	for _, r := range change.Records {
		numbers := []uint64{uint64(r.Version), 0, 0}
		if !r.Expires.IsZero() {
			numbers[1], numbers[2] = 1, uint64(r.Expires.Unix())
		}
		if err := e.put(&e.Records, recordEntry, numbers, []byte(r.Kind), []byte(r.Key), r.Value); err != nil {
			return err
		}
	}
	return nil
}

// fields reads the parts of entries. It yields zero values once it has failed.
type fields struct {
	rest   []byte
	failed bool
}

func (f *fields) number(limit uint64) uint64 {
	n, size := binary.Uvarint(f.rest)
	if size <= 0 || n > limit {
		*f = fields{failed: true}
		return 0
	}
	f.rest = f.rest[size:]
	return n
}

func (f *fields) count() uint64 { return f.number(math.MaxUint64) }

func (f *fields) link() store.LinkID { return store.LinkID(f.number(math.MaxInt64)) }

func (f *fields) text() []byte {
	n := f.count()
	if n > uint64(len(f.rest)) {
		*f = fields{failed: true}
	}
	if f.failed || n == 0 {
		return nil
	}
	text := f.rest[:n]
	f.rest = f.rest[n:]
	return text
}

// decoder turns blocks of entries back into changes.
type decoder struct {
	Counts
	// nextID is 0 until the end entry.
	nextID uint64
}

// decode adds a block to a change, which shares no memory with it.
func (d *decoder) decode(block []byte, change *store.Change) error {
	f := fields{rest: block}
	for len(f.rest) > 0 {
		if d.nextID != 0 {
			return damaged("there are entries after its end")
		}
		kind := entryKind(f.rest[0])
		f.rest = f.rest[1:]
		if !d.entry(kind, &f, change) || f.failed {
			return damaged("an entry is not valid")
		}
	}
	return nil
}

func (d *decoder) entry(kind entryKind, f *fields, change *store.Change) (valid bool) {
	switch kind {
	case linkEntry:
		d.Links++
		l, err := store.UnpackLink(f.text())
		change.Creates = append(change.Creates, l)
		return err == nil && int64(l.ID) > 0
	case tallyEntry:
		d.Tallies++
		change.Tallies = append(change.Tallies, store.Tally{Link: f.link(), Clicks: f.count(), Bots: f.count(), Spent: f.count()})
		return true
	case bucketEntry:
		d.Rollups++
		b := store.Bucket{Link: f.link(), Tier: store.Tier(f.number(uint64(store.Day))), Slot: store.Slot(f.number(math.MaxUint32)), Rollup: bytes.Clone(f.text())}
		change.Buckets = append(change.Buckets, b)
		return b.Rollup.Check() == nil
	case recordEntry:
		d.Records++
		r := store.Record{Version: store.RecordVersion(f.number(math.MaxInt64))}
		expires, at := f.number(1), f.count()
		if expires == 1 {
			r.Expires = time.Unix(int64(at), 0).UTC()
		}
		r.Kind, r.Key, r.Value = store.Kind(f.text()), string(f.text()), bytes.Clone(f.text())
		change.Records = append(change.Records, store.RecordWrite{Record: r, Expect: store.Absent})
		return true
	case endEntry:
		d.nextID = f.number(math.MaxInt64)
		return d.nextID > 0 && d.Counts == Counts{Links: f.count(), Tallies: f.count(), Rollups: f.count(), Records: f.count()}
	}
	return false
}
