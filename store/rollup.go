package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Rollup is the visits of one bucket, decoded. Its JSON is part of the
// export format.
type Rollup struct {
	Counts []Combination `json:"counts"`
	// Visitors is the sketch of the people among them, in its stored form.
	Visitors []byte `json:"visitors,omitempty"`
	// Quarters, in a Day rollup, holds people's clicks by quarter hour of the
	// UTC day, from 0 to 95.
	Quarters map[int]uint64 `json:"quarters,omitempty"`
	// Top, in the site's Day rollups, lists the most clicked links. A link that
	// fell off the list and came back has lost its earlier clicks here, so the
	// counts only say which links are worth a look.
	Top []LinkClicks `json:"top,omitempty"`
}

// LinkClicks is a link and a number of people's clicks on it.
type LinkClicks struct {
	Link   LinkID `json:"link"`
	Clicks uint64 `json:"clicks"`
}

// Compare orders links by clicks, most first, and then by id.
func (l LinkClicks) Compare(other LinkClicks) int {
	return cmp.Or(cmp.Compare(other.Clicks, l.Clicks), cmp.Compare(l.Link, other.Link))
}

// The limits on a rollup from outside. Sums of such counts cannot overflow.
const (
	maxRollupName  = 1024
	maxRollupCount = 1 << 40
)

// Totals returns the visits of people and of bots.
func (r Rollup) Totals() (clicks, bots uint64) {
	for _, c := range r.Counts {
		if c.Bot {
			bots += c.Count
		} else {
			clicks += c.Count
		}
	}
	return clicks, bots
}

// Pack returns the stored form of a rollup, or says why it is not a valid one
// of the tier. It is safe to call on a rollup from outside.
func (r Rollup) Pack(tier Tier) (PackedRollup, error) {
	if err := r.validate(tier); err != nil {
		return nil, err
	}
	var b RollupBuilder
	for _, c := range r.Counts {
		traits, err := c.traits()
		if err != nil {
			return nil, err
		}
		b.AddLabeled(c.labels(), TraitCount{traits, c.Count})
	}
	b.Visitors.merge(r.Visitors)
	for quarter, clicks := range r.Quarters {
		b.AddQuarter(quarter, clicks)
	}
	b.top = slices.Clone(r.Top)
	return b.AppendTo(nil, tier), nil
}

func (r Rollup) validate(tier Tier) error {
	for _, c := range r.Counts {
		if c.Count == 0 || c.Count > maxRollupCount {
			return fmt.Errorf("a count of %d is not between 1 and %d", c.Count, uint64(maxRollupCount))
		}
		for i := range labelFields {
			name := *labelFields[i].field(&c)
			if len(name) > maxRollupName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
				return fmt.Errorf("the name %.40q is not plain text of at most %d bytes", name, maxRollupName)
			}
		}
	}
	if !validSketch(r.Visitors) || len(r.Visitors) == sketchRegisters && slices.Max(r.Visitors) > maxRank {
		return errors.New("the sketch of visitors is damaged")
	}
	switch {
	case tier > Day:
		return fmt.Errorf("there is no tier %d", tier)
	case tier == Quarter && len(r.Quarters)+len(r.Top) > 0:
		return errors.New("only a day's rollup has quarters and top links")
	case tier == Quarter:
		return nil
	}
	clicks, _ := r.Totals()
	for _, link := range r.Top {
		if link.Link == Site || link.Clicks > clicks {
			return fmt.Errorf("the top link %s cannot have %d of the day's %d clicks", link.Link, link.Clicks, clicks)
		}
	}
	var sum uint64
	for quarter, n := range r.Quarters {
		if quarter < 0 || quarter >= QuartersPerDay {
			return fmt.Errorf("a day has no quarter hour %d", quarter)
		}
		sum += min(n, clicks+1)
	}
	if sum != clicks {
		return fmt.Errorf("the quarter hours do not add up to the day's %d clicks", clicks)
	}
	return nil
}

// Unpack decodes a rollup. The result shares no memory with p.
// Damaged bytes give ErrCorrupt.
func (p PackedRollup) Unpack() (Rollup, error) {
	v, err := p.View()
	if err != nil {
		return Rollup{}, err
	}
	r := Rollup{Counts: []Combination{}}
	if len(v.sketch) > 0 {
		r.Visitors = bytes.Clone(v.sketch)
	}
	if len(v.quarters) > 0 {
		r.Quarters = map[int]uint64{}
	}
	err = cmp.Or(
		v.Groups(new([]TraitCount), func(labels Labels, rows []TraitCount) {
			var c Combination
			c.setLabels(labels)
			for _, row := range rows {
				c.setTraits(row.Traits)
				c.Count = row.Count
				r.Counts = append(r.Counts, c)
			}
		}),
		v.Quarters(func(quarter int, clicks uint64) { r.Quarters[quarter] += clicks }),
		v.Top(func(link LinkClicks) { r.Top = append(r.Top, link) }),
	)
	if err != nil {
		return Rollup{}, err
	}
	return r, nil
}
