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
	// ownLabels is the memory of the labels that the builder made itself.
	ownLabels Labels

	quarters                 [QuartersPerDay]uint64
	firstQuarter, endQuarter int // the quarters outside these are zero

	packedIsCurrent bool // nothing was added since packed was built
	version         byte // of packed
	packed, section []byte
	order           []uint64
}

// rowGroup is the rows from one index up to another, which share their labels.
type rowGroup struct {
	labels   Labels
	from, to int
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
	b.ownLabels = b.ownLabels[:0]
	b.Visitors = Sketch{b.Visitors.marks[:0], b.Visitors.registers[:0]}
	b.firstQuarter, b.endQuarter = 0, 0
	b.packedIsCurrent = false
}

// Add is AddLabeled for visits that have no labels but a referrer and a variant.
func (b *RollupBuilder) Add(referrer, variant []byte, rows ...TraitCount) {
	start := len(b.ownLabels)
	b.ownLabels = b.ownLabels.Append(referrer).Append(variant)
	b.AddLabeled(b.ownLabels[start:], rows...)
}

// AddLabeled counts visits. The labels must not change until Reset. It is quickest
// when calls with the same labels follow each other.
func (b *RollupBuilder) AddLabeled(labels Labels, rows ...TraitCount) {
	if len(rows) == 0 {
		return
	}
	if n := len(b.groups); n == 0 || !bytes.Equal(b.groups[n-1].labels, labels) {
		b.groups = append(b.groups, rowGroup{labels: labels.Trim(), from: len(b.rows)})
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
	add := func(labels Labels, rows []TraitCount) { b.AddLabeled(labels, rows...) }
	return cmp.Or(v.Groups(&b.spareRows, add), v.Quarters(b.AddQuarter), v.Top(b.AddTop))
}

// FoldStep says how much detail is replaced by Other to stay within a cap. Each
// step includes those before it.
type FoldStep uint8

// The variant goes last, because A/B tests depend on it.
const (
	foldCity FoldStep = iota
	foldRegion
	foldReferrer
	foldUTMSource
	foldSoftware
	foldTraits
	foldVariant
)

// FoldStepCount returns the number of steps, for a loop to range over.
func FoldStepCount() FoldStep { return FoldStep(len(foldSteps)) }

// foldSteps bring a rollup within MaxCombinations. Each step keeps the largest
// combinations, and folds the labels and some traits of the rest. The first two
// keep few, so that places seldom cost a rollup its referrers.
//
// After the last step a folded row is a person's or a bot's, and each label is Other
// or empty. It leaves room for all such rows, so it always reaches the cap.
var foldSteps = [...]struct {
	keep   int
	traits Traits
}{
	foldCity:      {keep: MaxCombinations / 2},
	foldRegion:    {keep: MaxCombinations / 4},
	foldReferrer:  {keep: MaxCombinations * 3 / 4},
	foldUTMSource: {keep: MaxCombinations * 3 / 4},
	foldSoftware:  {keep: MaxCombinations * 13 / 16, traits: BrowserTrait.Mask() | SystemTrait.Mask()},
	foldTraits:    {keep: MaxCombinations * 15 / 16, traits: BotTraits - 1},
	foldVariant:   {keep: MaxCombinations - 2<<len(labelFields), traits: BotTraits - 1},
}

// normalize puts the rows in order, each combination once, and within the cap.
func (b *RollupBuilder) normalize() {
	b.combine()
	for step := range FoldStepCount() {
		if len(b.rows) <= MaxCombinations {
			return
		}
		loses := func(g rowGroup) bool { return g.labels.losesAt(step) }
		if foldSteps[step].traits != 0 || slices.ContainsFunc(b.groups, loses) {
			b.fold(step)
			b.combine()
		}
	}
}

func (b *RollupBuilder) fold(step FoldStep) {
	lost := foldSteps[step].traits
	least, ties := b.threshold(foldSteps[step].keep)
	groups, rows := b.swap()
	for _, g := range groups {
		small := rows[g.from:g.from]
		for _, row := range rows[g.from:g.to] {
			if row.Count == least {
				ties--
			}
			if row.Count > least || row.Count == least && ties >= 0 {
				b.AddLabeled(g.labels, row)
				continue
			}
			row.Traits = row.Traits&^lost | OtherTraits&lost
			small = append(small, row)
		}
		if len(small) > 0 {
			start := len(b.ownLabels)
			b.ownLabels = g.labels.AppendFolded(b.ownLabels, step)
			b.AddLabeled(b.ownLabels[start:], small...)
		}
	}
	clear(groups)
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
	slices.SortFunc(groups, func(x, y rowGroup) int { return x.labels.compare(y.labels) })
	for i := 0; i < len(groups); {
		// Sorting plain numbers, each a row's traits above its index, is
		// several times quicker than sorting the rows.
		g := groups[i]
		b.order = b.order[:0]
		for ; i < len(groups) && bytes.Equal(groups[i].labels, g.labels); i++ {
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
