package analytics

import (
	"slices"
	"strings"
	"unicode"

	"hop/store"
)

// Dimension is a way to break clicks down and to filter them. The API, the
// commands, the dashboard and the CSV all follow the table of them.
type Dimension struct {
	// Filter is the name of its query parameter, such as utmSource.
	Filter string
	// Noun and Title name one row and the whole breakdown for people.
	Noun, Title string

	rows   func(*Report) *[]Row
	filter func(*Params) *string
	detail func(*Details) *string
	// optional is set if most links have only unknown clicks in it.
	optional bool

	// A dimension is either one of the stored traits, or follows from a label.
	trait   store.Trait
	byLabel *labelRows
}

// Details is one visit's row in each breakdown.
type Details struct {
	Site      string `json:"site"`
	Referrer  string `json:"referrer"`
	UTMSource string `json:"utmSource"`
	Country   string `json:"country"`
	Region    string `json:"region"`
	City      string `json:"city"`
	Device    string `json:"device"`
	Browser   string `json:"browser"`
	System    string `json:"system"`
	Variant   string `json:"variant"`
}

// labelRows says how a label's values become the rows of a breakdown.
type labelRows struct {
	label store.Label
	// empty is the row of the visits without a value.
	empty string
	// parse turns a filter, as a user wrote it, into the name of a row. It
	// returns "" if there can be no such row, and example then helps the user.
	parse   func(string) string
	example string
	// exactCase is set if two rows can differ only in case.
	exactCase bool

	// group, if set, returns the row that a value shares with others, or "".
	group func(value []byte) string
	// byBrowser, if set, gives the row of a visit without a value from its browser's name.
	byBrowser map[string]string
}

// dimensions is in the order in which people see the breakdowns.
var dimensions = []*Dimension{{
	Filter: "site", Noun: "Site", Title: "Sites",
	rows: func(r *Report) *[]Row { return &r.Sites }, filter: func(p *Params) *string { return &p.Site },
	detail: func(d *Details) *string { return &d.Site },
	byLabel: &labelRows{
		label: store.ReferrerLabel, empty: direct, parse: parseSite, example: "Facebook, example.org or direct",
		group: siteOf, byBrowser: siteOfApp,
	},
}, {
	Filter: "referrer", Noun: "Referrer", Title: "Referrers",
	rows: func(r *Report) *[]Row { return &r.Referrers }, filter: func(p *Params) *string { return &p.Referrer },
	detail:  func(d *Details) *string { return &d.Referrer },
	byLabel: &labelRows{label: store.ReferrerLabel, empty: direct, parse: parseReferrer, example: "example.org, or direct"},
}, {
	Filter: "utmSource", Noun: "UTM source", Title: "UTM sources", optional: true,
	rows: func(r *Report) *[]Row { return &r.UTMSources }, filter: func(p *Params) *string { return &p.UTMSource },
	detail:  func(d *Details) *string { return &d.UTMSource },
	byLabel: &labelRows{label: store.UTMSourceLabel, empty: unknown, parse: parseParameter, example: "poster"},
}, {
	Filter: "country", Noun: "Country", Title: "Countries", trait: store.CountryTrait,
	rows: func(r *Report) *[]Row { return &r.Countries }, filter: func(p *Params) *string { return &p.Country },
	detail: func(d *Details) *string { return &d.Country },
}, {
	Filter: "region", Noun: "Region", Title: "Regions", optional: true,
	rows: func(r *Report) *[]Row { return &r.Regions }, filter: func(p *Params) *string { return &p.Region },
	detail:  func(d *Details) *string { return &d.Region },
	byLabel: &labelRows{label: store.RegionLabel, empty: unknown, parse: parseRegion, example: "GB-ENG"},
}, {
	Filter: "city", Noun: "City", Title: "Cities", optional: true,
	rows: func(r *Report) *[]Row { return &r.Cities }, filter: func(p *Params) *string { return &p.City },
	detail:  func(d *Details) *string { return &d.City },
	byLabel: &labelRows{label: store.CityLabel, empty: unknown, parse: parseCity, example: `"London, GB"`},
}, {
	Filter: "device", Noun: "Device", Title: "Devices", trait: store.DeviceTrait,
	rows: func(r *Report) *[]Row { return &r.Devices }, filter: func(p *Params) *string { return &p.Device },
	detail: func(d *Details) *string { return &d.Device },
}, {
	Filter: "browser", Noun: "Browser", Title: "Browsers", trait: store.BrowserTrait,
	rows: func(r *Report) *[]Row { return &r.Browsers }, filter: func(p *Params) *string { return &p.Browser },
	detail: func(d *Details) *string { return &d.Browser },
}, {
	Filter: "system", Noun: "System", Title: "Systems", trait: store.SystemTrait,
	rows: func(r *Report) *[]Row { return &r.Systems }, filter: func(p *Params) *string { return &p.System },
	detail: func(d *Details) *string { return &d.System },
}, {
	Filter: "variant", Noun: "Variant", Title: "Variants", optional: true,
	rows: func(r *Report) *[]Row { return &r.Variants }, filter: func(p *Params) *string { return &p.Variant },
	detail:  func(d *Details) *string { return &d.Variant },
	byLabel: &labelRows{label: store.VariantLabel, empty: unknown, parse: strings.Clone, exactCase: true},
}}

// appendValue reads a label from a visit, into an empty dst. It is a switch, since
// a call through the table would move every visit and its buffers to the heap.
func appendValue(dst []byte, label store.Label, v *Visit, at *place) []byte {
	switch label {
	case store.ReferrerLabel:
		return appendHost(dst, v.Referrer)
	case store.VariantLabel:
		return append(dst, v.Variant...)
	case store.RegionLabel:
		return at.appendRegion(dst, v.Region)
	case store.CityLabel:
		return at.appendCity(dst, v.City)
	case store.UTMSourceLabel:
		return appendParameter(dst, v.Query, "utm_source")
	}
	return dst
}

// Dimensions returns every dimension, in the order in which to show them.
func Dimensions() []Dimension {
	all := make([]Dimension, len(dimensions))
	for i, d := range dimensions {
		all[i] = *d
	}
	return all
}

// Rows returns the dimension's breakdown in a report.
func (d Dimension) Rows(r *Report) []Row { return *d.rows(r) }

// Value returns the dimension's filter, or "" if there is none.
func (d Dimension) Value(p Params) string { return *d.filter(&p) }

// Flag returns the filter's name on the command line, such as utm-source.
func (d Dimension) Flag() string {
	var flag []rune
	for _, r := range d.Filter {
		if unicode.IsUpper(r) {
			flag = append(flag, '-')
		}
		flag = append(flag, unicode.ToLower(r))
	}
	return string(flag)
}

// Informative reports whether the breakdown is worth a reader's attention. One that
// is all unknown for want of a setting is not, nor are sites that only repeat the referrers.
func (d Dimension) Informative(r *Report) bool {
	rows := d.Rows(r)
	if finer := d.finer(); finer != nil {
		return !slices.EqualFunc(rows, finer.Rows(r), func(a, b Row) bool { return a.Name == b.Name && a.Clicks == b.Clicks })
	}
	return !d.optional || slices.ContainsFunc(rows, func(row Row) bool { return row.Name != unknown && row.Name != store.Other })
}

// Summarized reports whether another breakdown of the report groups this one's rows,
// as sites do referrers, and the reader has not yet picked a row of either.
func (d Dimension) Summarized(r *Report, p Params) bool {
	return d.Value(p) == "" && slices.ContainsFunc(dimensions, func(coarser *Dimension) bool {
		finer := coarser.finer()
		return finer != nil && finer.Filter == d.Filter && coarser.Informative(r) && coarser.Value(p) == ""
	})
}

// finer returns the dimension whose rows this one groups, or nil.
func (d Dimension) finer() *Dimension {
	if d.byLabel == nil || d.byLabel.group == nil {
		return nil
	}
	for _, other := range dimensions {
		if l := other.byLabel; l != nil && l.label == d.byLabel.label && l.group == nil {
			return other
		}
	}
	return nil
}

// Selects reports whether a row's name, as a filter, finds that row's clicks. For free
// text "other" does not, since that row also sums those that did not fit in the breakdown.
func (d Dimension) Selects(row string) bool { return d.byLabel == nil || row != store.Other }

// row returns the row in which a visit counts.
func (l *labelRows) row(labels store.Labels, traits store.Traits) string {
	value := labels.Get(l.label)
	if len(value) == 0 {
		if name, ok := l.byBrowser[store.BrowserTrait.Of(traits)]; ok {
			return name
		}
		return l.empty
	}
	if l.group != nil {
		if name := l.group(value); name != "" {
			return name
		}
	}
	return string(value)
}

// namingTraits returns the mask of the traits that, beside these labels, decide a visit's rows.
func namingTraits(labels store.Labels) store.Traits {
	for _, d := range dimensions {
		if l := d.byLabel; l != nil && l.byBrowser != nil && len(labels.Get(l.label)) == 0 {
			return store.BrowserTrait.Mask()
		}
	}
	return 0
}
