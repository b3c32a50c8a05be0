package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
)

// A packed rollup is a version byte and four sections. Numbers and lengths are
// unsigned varints unless a size is given.
//
//	counts    a length in bytes; then for each set of labels, in their order:
//	          the Labels, a length in bytes, and rows of Traits (4 bytes,
//	          little-endian) and a count
//	sketch    a length in bytes, and the sketch
//	quarters  a length in bytes; then a quarter hour (1 byte) and its clicks
//	top       to the end: a link id (8 bytes, little-endian) and its clicks
//
// A name is thus written once however many rows share it, and a reader skips
// what it does not need.
const (
	// In twoLabelsVersion the labels are always a referrer and a variant. A rollup
	// is written in this version unless it has other labels.
	twoLabelsVersion = 1
	// In anyLabelsVersion a length in bytes comes before the labels.
	anyLabelsVersion = 2
)

// QuartersPerDay is how many Quarter buckets a Day bucket spans.
const QuartersPerDay = 96

var errBadRollup = fmt.Errorf("%w: a rollup is cut short or malformed", ErrCorrupt)

// RollupView reads a packed rollup in place. It is valid as long as those bytes are.
type RollupView struct {
	version                       byte
	counts, sketch, quarters, top []byte
}

// View finds the sections of a rollup. No bytes at all are an empty rollup.
func (p PackedRollup) View() (RollupView, error) {
	var v RollupView
	if len(p) == 0 {
		return v, nil
	}
	v.version = p[0]
	if v.version != twoLabelsVersion && v.version != anyLabelsVersion {
		return v, fmt.Errorf("%w: a rollup has the unknown version %d", ErrCorrupt, p[0])
	}
	var ok1, ok2, ok3 bool
	v.counts, v.top, ok1 = cutSection(p[1:])
	v.sketch, v.top, ok2 = cutSection(v.top)
	v.quarters, v.top, ok3 = cutSection(v.top)
	if !ok1 || !ok2 || !ok3 || !validSketch(v.sketch) {
		return RollupView{}, errBadRollup
	}
	return v, nil
}

// Check returns ErrCorrupt for a rollup that MergeRollups would refuse, at a
// fraction of the cost.
func (p PackedRollup) Check() error {
	v, err := p.View()
	if err != nil {
		return err
	}
	b := builders.Get().(*RollupBuilder)
	defer builders.Put(b)
	return cmp.Or(
		v.Groups(&b.spareRows, func(Labels, []TraitCount) {}),
		v.Quarters(func(int, uint64) {}),
		v.Top(func(LinkClicks) {}),
	)
}

// TraitCount is the number of visits with the same traits.
type TraitCount struct {
	Traits Traits
	Count  uint64
}

// Counts is Groups for a caller that needs only the referrer and the variant.
// The same two can come more than once.
func (v *RollupView) Counts(buffer *[]TraitCount, fn func(referrer, variant []byte, rows []TraitCount)) error {
	return v.Groups(buffer, func(labels Labels, rows []TraitCount) {
		fn(labels.Get(ReferrerLabel), labels.Get(VariantLabel), rows)
	})
}

// Groups calls fn with the rows of each set of labels. It decodes them
// into *buffer, which it grows and the caller may use again.
func (v *RollupView) Groups(buffer *[]TraitCount, fn func(Labels, []TraitCount)) error {
	for rest := v.counts; len(rest) > 0; {
		labels, after, ok1 := v.cutLabels(rest)
		packed, after, ok2 := cutSection(after)
		if !ok1 || !ok2 {
			return errBadRollup
		}
		rest = after
		rows := (*buffer)[:0]
		for len(packed) > 4 {
			traits := Traits(binary.LittleEndian.Uint32(packed))
			count, size := uint64(packed[4]), 1 // most counts are one byte long
			if count >= 0x80 {
				count, size = binary.Uvarint(packed[4:])
			}
			if size <= 0 || traits>>TraitBits != 0 {
				return errBadRollup
			}
			rows = append(rows, TraitCount{traits, count})
			packed = packed[4+size:]
		}
		*buffer = rows
		if len(packed) > 0 {
			return errBadRollup
		}
		fn(labels, rows)
	}
	return nil
}

func (v *RollupView) cutLabels(b []byte) (labels Labels, rest []byte, ok bool) {
	if v.version == anyLabelsVersion {
		labels, rest, ok = cutSection(b)
		return labels, rest, ok && labels.count() >= 2
	}
	_, rest, ok1 := cutSection(b)
	_, rest, ok2 := cutSection(rest)
	end := len(b) - len(rest)
	return b[:end:end], rest, ok1 && ok2
}

// Quarters calls fn with people's clicks in each quarter hour of a Day rollup
// that had any.
func (v *RollupView) Quarters(fn func(quarter int, clicks uint64)) error {
	for rest := v.quarters; len(rest) > 0; {
		clicks, size := binary.Uvarint(rest[1:])
		if size <= 0 || rest[0] >= QuartersPerDay {
			return errBadRollup
		}
		fn(int(rest[0]), clicks)
		rest = rest[1+size:]
	}
	return nil
}

// Top calls fn for the most clicked links of one of the site's Day rollups.
func (v *RollupView) Top(fn func(LinkClicks)) error {
	for rest := v.top; len(rest) > 0; {
		clicks, size := binary.Uvarint(rest[min(8, len(rest)):])
		if size <= 0 {
			return errBadRollup
		}
		fn(LinkClicks{LinkID(binary.LittleEndian.Uint64(rest)), clicks})
		rest = rest[8+size:]
	}
	return nil
}

func cutSection(b []byte) (section, rest []byte, ok bool) {
	if len(b) > 0 && b[0] < 0x80 && int(b[0]) < len(b) { // most lengths are one byte long
		end := 1 + int(b[0])
		return b[1:end:end], b[end:], true
	}
	length, size := binary.Uvarint(b)
	if size <= 0 || length > uint64(len(b)-size) {
		return nil, nil, false
	}
	end := size + int(length)
	return b[size:end:end], b[end:], true
}

func appendSection(dst, section []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(section))), section...)
}

// AppendTo appends the packed rollup to dst. As a Quarter rollup it has
// neither quarter hours nor top links. More can be added afterwards.
func (b *RollupBuilder) AppendTo(dst []byte, tier Tier) PackedRollup {
	if !b.packedIsCurrent {
		b.packCounts()
	}
	dst = append(dst, b.version)
	dst = appendSection(dst, b.packed)
	dst = b.Visitors.appendTo(dst)
	if tier == Quarter {
		return append(dst, 0)
	}
	b.section = b.section[:0]
	for quarter := b.firstQuarter; quarter < b.endQuarter; quarter++ {
		if clicks := b.quarters[quarter]; clicks > 0 {
			b.section = binary.AppendUvarint(append(b.section, byte(quarter)), clicks)
		}
	}
	dst = appendSection(dst, b.section)
	b.normalizeTop()
	for _, link := range b.top {
		dst = binary.AppendUvarint(binary.LittleEndian.AppendUint64(dst, uint64(link.Link)), link.Clicks)
	}
	return dst
}

func (b *RollupBuilder) packCounts() {
	b.normalize()
	b.version = twoLabelsVersion
	if slices.ContainsFunc(b.groups, func(g rowGroup) bool { return g.labels.count() > 2 }) {
		b.version = anyLabelsVersion
	}
	b.packed = b.packed[:0]
	for _, g := range b.groups {
		b.section = b.section[:0]
		for _, row := range b.rows[g.from:g.to] {
			b.section = binary.LittleEndian.AppendUint32(b.section, uint32(row.Traits))
			b.section = binary.AppendUvarint(b.section, row.Count)
		}
		if b.version == anyLabelsVersion {
			b.packed = binary.AppendUvarint(b.packed, uint64(len(g.labels)))
		}
		b.packed = append(b.packed, g.labels...)
		b.packed = appendSection(b.packed, b.section)
	}
	b.packedIsCurrent = true
}
