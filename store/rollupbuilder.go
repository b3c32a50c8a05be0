package store

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
)

// The caps on one rollup. They are not part of the stored format.
const (
	// MaxCombinations is how many combinations a rollup keeps apart.
	MaxCombinations = 2048
	// MaxTopLinks is how many links the site remembers for each day.
	MaxTopLinks = 256
)

// RollupBuilder sums visits and rollups into one. The zero value is empty.
type RollupBuilder struct {
	// Visitors holds the people among the visits.
	Visitors Sketch

	groups, spareGroups []rowGroup
	rows, spareRows     []TraitCount
	top                 []LinkClicks

	quarters                 [QuartersPerDay]uint64
	firstQuarter, endQuarter int // the quarters outside these are zero

	packedIsCurrent bool // nothing was added since packed was built
	packed, section []byte
	order           []uint64
}

// rowGroup is the rows from one index up to another, which share a referrer and a variant.
type rowGroup struct {
	referrer, variant []byte
	from, to          int
}

func (g *rowGroup) named(referrer, variant []byte) bool {
	return bytes.Equal(g.referrer, referrer) && bytes.Equal(g.variant, variant)
}

var builders = sync.Pool{New: func() any { return new(RollupBuilder) }}

// MergeRollups returns the sum of some rollups, in new bytes. Past
// MaxCombinations the smallest lose detail to Other, but no count is lost and
// bots stay apart from people. Below the caps, neither the order nor the
// grouping of the parts changes the result. A damaged part gives ErrCorrupt.
func MergeRollups(parts ...PackedRollup) (PackedRollup, error) {
	b := builders.Get().(*RollupBuilder)
	defer func() {
		b.Reset()
		builders.Put(b)
	}()
	size := 0
	for _, part := range parts {
		if err := b.Merge(part); err != nil {
			return nil, err
		}
		size += len(part)
	}
	return b.AppendTo(make([]byte, 0, min(size, 2*sketchRegisters)), Day), nil
}

// Reset empties the builder and keeps its buffers.
func (b *RollupBuilder) Reset() {
	clear(b.groups)
	clear(b.quarters[b.firstQuarter:b.endQuarter])
	b.groups, b.rows, b.top = b.groups[:0], b.rows[:0], b.top[:0]
	b.Visitors = Sketch{b.Visitors.marks[:0], b.Visitors.registers[:0]}
	b.firstQuarter, b.endQuarter = 0, 0
	b.packedIsCurrent = false
}

// Add counts visits. The names must not change until Reset. It is quickest when
// calls with the same names follow each other.
func (b *RollupBuilder) Add(referrer, variant []byte, rows ...TraitCount) {
	if len(rows) == 0 {
		return
	}
	if n := len(b.groups); n == 0 || !b.groups[n-1].named(referrer, variant) {
		b.groups = append(b.groups, rowGroup{referrer: referrer, variant: variant, from: len(b.rows)})
	}
	b.rows = append(b.rows, rows...)
	b.groups[len(b.groups)-1].to = len(b.rows)
	b.packedIsCurrent = false
}

// AddQuarter says in which quarter hour of the UTC day people's clicks fell.
func (b *RollupBuilder) AddQuarter(quarter int, clicks uint64) {
	if b.endQuarter == 0 {
		b.firstQuarter = quarter
	}
	b.firstQuarter, b.endQuarter = min(b.firstQuarter, quarter), max(b.endQuarter, quarter+1)
	b.quarters[quarter] += clicks
}

// AddTop offers a link for the list of the most clicked.
func (b *RollupBuilder) AddTop(link LinkClicks) { b.top = append(b.top, link) }

// Merge adds a packed rollup, whose bytes must not change until Reset.
func (b *RollupBuilder) Merge(p PackedRollup) error {
	v, err := p.View()
	if err != nil {
		return err
	}
	b.Visitors.Merge(&v)
	add := func(referrer, variant []byte, rows []TraitCount) { b.Add(referrer, variant, rows...) }
	return cmp.Or(v.Counts(&b.spareRows, add), v.Quarters(b.AddQuarter), v.Top(b.AddTop))
}

// foldSteps bring a rollup within MaxCombinations. Each step keeps the largest
// combinations, and in the rest replaces the referrer and more of the traits by
// Other. The last step leaves one such row for people and one for bots, so it
// always reaches the cap. The variant goes last, because A/B tests depend on it.
var foldSteps = [...]struct {
	keep    int
	traits  Traits
	variant bool
}{
	{keep: MaxCombinations * 3 / 4},
	{keep: MaxCombinations * 13 / 16, traits: BrowserTrait.Mask() | SystemTrait.Mask()},
	{keep: MaxCombinations * 15 / 16, traits: BotTraits - 1},
	{keep: MaxCombinations - 2, traits: BotTraits - 1, variant: true},
}

var otherName = []byte(Other)

// normalize puts the rows in order, each combination once, and within the cap.
func (b *RollupBuilder) normalize() {
	b.combine()
	for _, step := range foldSteps {
		if len(b.rows) <= MaxCombinations {
			return
		}
		least, ties := b.threshold(step.keep)
		groups, rows := b.swap()
		for _, g := range groups {
			small := rows[g.from:g.from]
			for _, row := range rows[g.from:g.to] {
				if row.Count == least {
					ties--
				}
				if row.Count > least || row.Count == least && ties >= 0 {
					b.Add(g.referrer, g.variant, row)
					continue
				}
				row.Traits = row.Traits&^step.traits | OtherTraits&step.traits
				small = append(small, row)
			}
			if step.variant {
				g.variant = otherName
			}
			b.Add(otherName, g.variant, small...)
		}
		clear(groups)
		b.combine()
	}
}

// threshold returns the count of the nth largest row, and how many of the n
// largest have just that count.
func (b *RollupBuilder) threshold(n int) (least uint64, ties int) {
	b.order = b.order[:0]
	for _, row := range b.rows {
		b.order = append(b.order, row.Count)
	}
	slices.Sort(b.order)
	largest := b.order[len(b.order)-n:]
	for ties < n && largest[ties] == largest[0] {
		ties++
	}
	return largest[0], ties
}

// swap returns the rows so far, and starts again in the spare buffers.
func (b *RollupBuilder) swap() ([]rowGroup, []TraitCount) {
	b.groups, b.spareGroups = b.spareGroups[:0], b.groups
	b.rows, b.spareRows = b.spareRows[:0], b.rows
	return b.spareGroups, b.spareRows
}

// combine sorts the rows and sums those of the same combination.
func (b *RollupBuilder) combine() {
	if len(b.rows) < 2 {
		return
	}
	groups, rows := b.swap()
	slices.SortFunc(groups, func(x, y rowGroup) int {
		if order := bytes.Compare(x.referrer, y.referrer); order != 0 {
			return order
		}
		return bytes.Compare(x.variant, y.variant)
	})
	for i := 0; i < len(groups); {
		// Sorting plain numbers, each a row's traits above its index, is
		// several times quicker than sorting the rows.
		g := groups[i]
		b.order = b.order[:0]
		for ; i < len(groups) && groups[i].named(g.referrer, g.variant); i++ {
			for j := groups[i].from; j < groups[i].to; j++ {
				b.order = append(b.order, uint64(rows[j].Traits)<<32|uint64(j))
			}
		}
		slices.Sort(b.order)
		g.from = len(b.rows)
		for _, key := range b.order {
			row := rows[uint32(key)]
			if last := len(b.rows) - 1; last >= g.from && b.rows[last].Traits == row.Traits {
				b.rows[last].Count += row.Count
			} else {
				b.rows = append(b.rows, row)
			}
		}
		g.to = len(b.rows)
		b.groups = append(b.groups, g)
	}
	clear(groups)
}

// normalizeTop sums each link's entries and keeps the largest, most clicked first.
func (b *RollupBuilder) normalizeTop() {
	slices.SortFunc(b.top, func(x, y LinkClicks) int { return cmp.Compare(x.Link, y.Link) })
	sums := b.top[:0]
	for _, link := range b.top {
		if last := len(sums) - 1; last >= 0 && sums[last].Link == link.Link {
			sums[last].Clicks += link.Clicks
		} else {
			sums = append(sums, link)
		}
	}
	slices.SortFunc(sums, LinkClicks.Compare)
	b.top = sums[:min(len(sums), MaxTopLinks)]
}
