package segment

import (
	"bytes"
	"fmt"
	"slices"

	"hop/store"
)

// Checker compares a stored segment with the links of its span.
type Checker struct {
	built   *Builder
	changed []store.LinkID
	purged  bool
}

// NewChecker starts the check of a segment. It leaves out the changed links, whose
// ids must be in order. The page of hosts may be missing only after a purge.
func NewChecker(span Span, changed []store.LinkID, purged bool) *Checker {
	return &Checker{built: NewBuilder(span), changed: changed, purged: purged}
}

// Add takes the next link of the span, in order of id.
func (c *Checker) Add(l *store.Link) {
	if !c.isChanged(l.ID) {
		c.built.Add(l)
	}
}

func (c *Checker) isChanged(id store.LinkID) bool {
	_, found := slices.BinarySearch(c.changed, id)
	return found
}

// Compare returns the first way in which the stored pages differ from the links, or nil.
func (c *Checker) Compare(read Reader) error {
	ids, err := readIDs(nil, read)
	if err != nil {
		return err
	}
	times, err := readTimes(nil, read)
	if err != nil {
		return err
	}
	if !slices.Equal(slices.DeleteFunc(slices.Clone(ids), c.isChanged), c.built.ids) || len(times) != len(ids) {
		return fmt.Errorf("%w: the segment does not list the links of its span", store.ErrCorrupt)
	}
	// unchanged gives each stored row its number among the links that have not changed.
	unchanged := map[row]row{}
	for r, id := range ids {
		if c.isChanged(id) {
			continue
		}
		if times[r] != c.built.times[len(unchanged)] {
			return fmt.Errorf("%w: the segment has other times for link %s", store.ErrCorrupt, id)
		}
		unchanged[row(r)] = row(len(unchanged))
	}
	return c.compareLists(read, len(ids), unchanged)
}

func (c *Checker) compareLists(read Reader, rowCount int, unchanged map[row]row) error {
	want := c.built.Pages()
	for page := HostsPage; page < Pages; page++ {
		stored, err := read(page)
		switch {
		case err != nil:
			return err
		case stored == nil && page == HostsPage && c.purged:
			continue
		case stored == nil:
			return fmt.Errorf("%w: page %d is missing", store.ErrCorrupt, page)
		case len(unchanged) < rowCount:
			if stored, err = renumberRows(stored, unchanged); err != nil {
				return err
			}
		}
		if !bytes.Equal(stored, want[page]) {
			return fmt.Errorf("%w: page %d differs from the links", store.ErrCorrupt, page)
		}
	}
	return nil
}

// renumberRows returns a page of lists with only the rows that have a new number.
func renumberRows(page []byte, numbers map[row]row) (renumbered []byte, err error) {
	err = eachList(page, func(name, packed []byte) {
		var kept []row
		for _, r := range unpackRows(nil, packed) {
			if number, ok := numbers[r]; ok {
				kept = append(kept, number)
			}
		}
		if len(kept) > 0 && slices.IsSorted(kept) {
			renumbered = appendList(renumbered, string(name), appendRows(nil, slices.Compact(kept)))
		}
	})
	return renumbered, err
}
