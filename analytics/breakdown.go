package analytics

import (
	"cmp"
	"slices"

	"hop/store"
)

const (
	// maxRows is how many named rows a breakdown has. Every country fits.
	maxRows = 250
	// maxNames is how many names one breakdown tells apart while it sums.
	maxNames = 1 << 16
	// maxLabelSets is how many labelSets a scan remembers.
	maxLabelSets = 1 << 16
)

// detail is what a report holds besides its series.
type detail struct {
	bots     uint64
	visitors store.Sketch
	traits   [store.SystemTrait + 1][1024]uint64
	// named holds the sums of the dimensions that follow from labels, by their place in the table.
	named []nameCounts
}

// labelGroup is what a scan has worked out about the visits that share their labels
// and their namingTraits, and so their row in each dimension that follows from a label.
type labelGroup struct {
	mask, traits store.Traits
	// kept is false if the filter rules these rows out.
	kept bool
	// counters are those rows' sums. They are looked up at the first click.
	counters []*uint64
}

// labelSet is the labelGroups that share their labels. Most sets have one.
type labelSet struct {
	// mask is the namingTraits of the labels.
	mask   store.Traits
	groups []*labelGroup
}

func (s *scan) labelSet(labels store.Labels) *labelSet {
	if set, ok := s.labelSets[string(labels)]; ok {
		return set
	}
	if s.labelSets == nil || len(s.labelSets) == maxLabelSets {
		s.labelSets = map[string]*labelSet{}
	}
	set := &labelSet{mask: namingTraits(labels)}
	s.labelSets[string(labels)] = set
	return set
}

func (s *scan) labelGroup(set *labelSet, labels store.Labels, traits store.Traits) *labelGroup {
	traits &= set.mask
	for _, g := range set.groups {
		if g.traits == traits {
			return g
		}
	}
	g := &labelGroup{mask: set.mask, traits: traits, kept: s.filter.keepsRows(labels, traits)}
	set.groups = append(set.groups, g)
	return g
}

// sumLabeled returns the clicks under the filter among rows with the same labels,
// and adds them to d unless it is nil.
func (s *scan) sumLabeled(labels store.Labels, rows []store.TraitCount, d *detail) (clicks uint64) {
	if d == nil && len(s.filter.rows) == 0 {
		return s.sumRows(rows, nil)
	}
	set := s.labelSet(labels)
	for len(rows) > 0 {
		g := s.labelGroup(set, labels, rows[0].Traits)
		n := 1
		for n < len(rows) && rows[n].Traits&set.mask == g.traits {
			n++
		}
		clicks += s.sumGroup(g, labels, rows[:n], d)
		rows = rows[n:]
	}
	return clicks
}

func (s *scan) sumGroup(g *labelGroup, labels store.Labels, rows []store.TraitCount, d *detail) uint64 {
	if !g.kept {
		return 0
	}
	clicks := s.sumRows(rows, d)
	if d == nil || clicks == 0 {
		return clicks
	}
	if g.counters == nil {
		g.counters = d.counters(labels, g.traits)
	}
	for _, counter := range g.counters {
		*counter += clicks
	}
	return clicks
}

func (s *scan) sumRows(rows []store.TraitCount, d *detail) (clicks uint64) {
	mask, want := s.filter.mask, s.filter.traits
	for _, row := range rows {
		switch {
		case row.Traits&mask != want:
		case row.Traits&store.BotTraits != 0:
			if d != nil {
				d.bots += row.Count
			}
		default:
			clicks += row.Count
			if d != nil {
				country, device, browser, system := row.Traits.Codes()
				d.traits[store.CountryTrait][country] += row.Count
				d.traits[store.DeviceTrait][device] += row.Count
				d.traits[store.BrowserTrait][browser] += row.Count
				d.traits[store.SystemTrait][system] += row.Count
			}
		}
	}
	return clicks
}

// counters returns a visit's sum in each dimension that follows from a label.
func (d *detail) counters(labels store.Labels, traits store.Traits) []*uint64 {
	if d.named == nil {
		d.named = make([]nameCounts, len(dimensions))
	}
	counters := make([]*uint64, 0, len(dimensions))
	for i, dimension := range dimensions {
		if l := dimension.byLabel; l != nil {
			counters = append(counters, d.named[i].counter(l.row(labels, traits), l.empty))
		}
	}
	return counters
}

func (d *detail) setBreakdowns(r *Report) {
	for i, dimension := range dimensions {
		var counts nameCounts
		switch {
		case dimension.byLabel == nil:
			counts = d.traitCounts(dimension.trait)
		case d.named != nil:
			counts = d.named[i]
		}
		*dimension.rows(r) = counts.rows()
	}
}

func (d *detail) traitCounts(trait store.Trait) (counts nameCounts) {
	for code, clicks := range d.traits[trait][:] {
		if clicks > 0 {
			*counts.counter(cmp.Or(trait.Name(code), unknown), unknown) += clicks
		}
	}
	return counts
}

// nameCounts sums clicks by name. The zero value is empty.
type nameCounts struct {
	named map[string]*uint64
	other uint64
}

// counter returns the sum of a name. Past maxNames that is the sum of "other",
// except for the row of visits without a value.
func (c *nameCounts) counter(name, empty string) *uint64 {
	if counter, ok := c.named[name]; ok {
		return counter
	}
	if name == store.Other || len(c.named) >= maxNames && name != empty {
		return &c.other
	}
	if c.named == nil {
		c.named = map[string]*uint64{}
	}
	counter := new(uint64)
	c.named[name] = counter
	return counter
}

func (c *nameCounts) rows() []Row {
	rows := make([]Row, 0, len(c.named)+1)
	for name, clicks := range c.named {
		rows = append(rows, Row{Name: name, Clicks: *clicks})
	}
	slices.SortFunc(rows, func(x, y Row) int {
		if x.Clicks != y.Clicks {
			return cmp.Compare(y.Clicks, x.Clicks)
		}
		return cmp.Compare(x.Name, y.Name)
	})
	kept := min(len(rows), maxRows)
	other := Row{Name: store.Other, Clicks: c.other}
	for _, row := range rows[kept:] {
		other.Clicks += row.Clicks
	}
	if other.Clicks > 0 {
		return append(rows[:kept], other)
	}
	return rows[:kept]
}
