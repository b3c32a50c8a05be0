package analytics

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hop/internal/platform/fault"
	"hop/internal/platform/zone"
	"hop/store"
)

// Params selects what a report covers, as a user wrote it. Every field may be empty.
type Params struct {
	// From and To are dates, both included. The default is the last 30 days.
	From, To string
	// TZ is a zone such as Europe/Berlin, or an offset such as +05:30. The default is UTC.
	TZ string
	// Interval is hour, day, week or month. The default is day.
	Interval string
	// Compare is ComparePrevious to fill in Report.Previous.
	Compare string
	// Conversion is the name of the only conversions that count. It does not change which clicks do.
	Conversion string
	// Each filter is the name of a row of its breakdown.
	Country, Referrer, Device, Browser, System, Variant string
	Site, Region, City, UTMSource                       string
}

// ComparePrevious is the one value of Params.Compare.
const ComparePrevious = "previous"

// SetFilters sets the filter of each dimension to what get returns for its name.
func (p *Params) SetFilters(get func(name string) string) {
	for _, d := range dimensions {
		*d.filter(p) = get(d.Filter)
	}
}

// query is Params, checked and resolved.
type query struct {
	calendar
	filter filter
	// first and last are the dates of the range.
	first, last time.Time
	// compared is set if the previous period is wanted too.
	compared bool
}

// filter keeps the visits that have the traits, under the mask, and are in each of the rows.
type filter struct {
	mask, traits store.Traits
	rows         []wantedRow
}

type wantedRow struct {
	*labelRows
	name string
}

func (f *filter) isSet() bool { return f.mask != 0 || len(f.rows) > 0 }

// keepsRows checks the part of the filter that is about labels.
func (f *filter) keepsRows(labels store.Labels, traits store.Traits) bool {
	for _, want := range f.rows {
		name := want.row(labels, traits)
		if name != want.name && (want.exactCase || !strings.EqualFold(name, want.name)) {
			return false
		}
	}
	return true
}

func (p Params) resolve(now time.Time) (*query, error) {
	zone, err := parseZone(p.TZ)
	if err != nil {
		return nil, err
	}
	today := dateOf(now.In(zone))
	to, err := parseDate("to", p.To, today)
	if err != nil {
		return nil, err
	}
	from, err := parseDate("from", p.From, to.AddDate(0, 0, -29))
	if err != nil {
		return nil, err
	}
	if err := checkOrder(from, to); err != nil {
		return nil, err
	}
	if p.Compare != "" && p.Compare != ComparePrevious {
		return nil, fault.New(fault.Invalid, "compare %.40q is not known; use previous, or leave it out", p.Compare).In("compare")
	}
	q := &query{first: from, last: to, compared: p.Compare != ""}
	if q.calendar, err = newCalendar(from, to, zone, interval(cmp.Or(p.Interval, string(daily)))); err != nil {
		return nil, err
	}
	q.filter, err = p.filter()
	return q, err
}

// previous returns the same query for as many days, up to the day before the first.
func (q query) previous() (*query, error) {
	days := int((q.last.Unix()-q.first.Unix())/(perDay*quarterSeconds)) + 1
	q.first, q.last = q.first.AddDate(0, 0, -days), q.first.AddDate(0, 0, -1)
	var err error
	q.calendar, err = newCalendar(q.first, q.last, q.zone, q.interval)
	return &q, err
}

func checkOrder(from, to time.Time) error {
	if !from.After(to) {
		return nil
	}
	return fault.New(fault.Invalid, "from (%s) is after to (%s); give an earlier from or a later to",
		from.Format(time.DateOnly), to.Format(time.DateOnly)).In("from")
}

func parseZone(name string) (*time.Location, error) {
	if location := zone.Parse(name); location != nil {
		return location, nil
	}
	return nil, fault.New(fault.Invalid, "tz %.60q is not a time zone; use a name such as Europe/Berlin or UTC", name).In("tz")
}

func parseDate(field, text string, otherwise time.Time) (time.Time, error) {
	if text == "" {
		return otherwise, nil
	}
	date, err := time.Parse(time.DateOnly, text)
	if err != nil || date.Year() < 1970 {
		return date, fault.New(fault.Invalid, "%s %.40q is not a date from 1970 on; write it like 2026-12-31", field, text).In(field)
	}
	return date, nil
}

func (p Params) filter() (filter, error) {
	var f filter
	for _, d := range dimensions {
		text := *d.filter(&p)
		switch {
		case text == "":
		case d.byLabel != nil:
			name := d.byLabel.parse(text)
			if name == "" {
				return f, fault.New(fault.Invalid, "%s %.60q is not valid; use one such as %s", d.Filter, text, d.byLabel.example).In(d.Filter)
			}
			f.rows = append(f.rows, wantedRow{d.byLabel, name})
		default:
			traits, err := parseTrait(d.trait, text)
			if err != nil {
				return f, err
			}
			f.mask |= d.trait.Mask()
			f.traits |= traits
		}
	}
	return f, nil
}

func parseTrait(trait store.Trait, text string) (store.Traits, error) {
	names := append(trait.Names(), store.Other, unknown)
	name := strings.ToUpper(text)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, text) }); i >= 0 {
		name = names[i]
	}
	if traits, ok := trait.Named(name); ok || name == unknown {
		return traits, nil
	}
	if trait == store.CountryTrait {
		names = slices.Insert(names, 0, "two letters such as DE")
	}
	return 0, fault.New(fault.Invalid, "%s %.40q is not known; use one of: %s", trait, text, strings.Join(names, ", ")).In(trait.String())
}
