package analytics

import (
	"cmp"
	"time"

	"hop/store"
)

// DetailsOf returns the rows in which a visit counts, from what is stored of it.
func DetailsOf(labels store.Labels, traits store.Traits) (details Details) {
	for _, d := range dimensions {
		if d.byLabel != nil {
			*d.detail(&details) = d.byLabel.row(labels, traits)
		} else {
			*d.detail(&details) = cmp.Or(d.trait.Of(traits), unknown)
		}
	}
	return details
}

// Of returns a visit's row in the dimension.
func (d Dimension) Of(details *Details) string { return *d.detail(details) }

// Known returns a row's name, or "" if the row holds the visits that have no value or have lost it.
func Known(row string) string {
	if row == unknown || row == direct || row == store.Other {
		return ""
	}
	return row
}

// VisitFilter is Params, checked and resolved for single visits.
type VisitFilter struct {
	// Since and Until are when the dates begin and end. Each is zero if its date was not given.
	Since, Until time.Time
	filter       filter
}

// VisitFilter ignores the interval. Unlike a report, it has no default dates.
func (p Params) VisitFilter() (f VisitFilter, err error) {
	zone, err := parseZone(p.TZ)
	if err != nil {
		return f, err
	}
	from, fromErr := parseDate("from", p.From, time.Time{})
	to, toErr := parseDate("to", p.To, time.Time{})
	if err := cmp.Or(fromErr, toErr); err != nil {
		return f, err
	}
	if !from.IsZero() {
		f.Since = dayStart(from, zone)
	}
	if !to.IsZero() {
		if err := checkOrder(from, to); err != nil {
			return f, err
		}
		f.Until = dayStart(to.AddDate(0, 0, 1), zone)
	}
	f.filter, err = p.filter()
	return f, err
}

// Keeps reports whether a visit is in all the rows that the filters name. It does not look at the time.
func (f *VisitFilter) Keeps(labels store.Labels, traits store.Traits) bool {
	return traits&f.filter.mask == f.filter.traits && f.filter.keepsRows(labels, traits)
}
