package analytics

import (
	"cmp"
	"maps"
	"slices"

	"hop/store"
)

// Outcomes is what some clicks led to. It goes by the time of the clicks, whenever they converted.
type Outcomes struct {
	Count   uint64  `json:"count" doc:"The conversions, without refunds"`
	Clicks  uint64  `json:"clicks" doc:"The clicks that have at least one of them"`
	Rate    float64 `json:"rate" doc:"Those clicks as a share of all, from 0 to 1"`
	Revenue []Money `json:"revenue" doc:"One sum for each currency, less refunds"`
	Goals   []Goal  `json:"goals,omitempty" doc:"Only for a whole report: the 20 goals that most clicks reached. The parameter conversion does not narrow this list"`
}

// Goal is the outcomes of the conversions that have one name.
type Goal struct {
	Name    string  `json:"name"`
	Count   uint64  `json:"count"`
	Clicks  uint64  `json:"clicks"`
	Rate    float64 `json:"rate"`
	Revenue []Money `json:"revenue"`
}

// Money is an amount in a currency's smallest unit.
type Money struct {
	Currency string `json:"currency" doc:"A code of ISO 4217, such as EUR"`
	Amount   int64  `json:"amount" doc:"In the currency's smallest unit, such as cents"`
}

// Add adds the outcomes of other clicks. It leaves out Rate and Goals.
func (o *Outcomes) Add(other *Outcomes) {
	o.Count += other.Count
	o.Clicks += other.Clicks
	for _, m := range other.Revenue {
		o.AddRevenue(m)
	}
}

// AddRevenue adds an amount to the sum of its currency. The sums stay in the order of their currencies.
func (o *Outcomes) AddRevenue(m Money) {
	at, found := slices.BinarySearchFunc(o.Revenue, m, func(a, b Money) int { return cmp.Compare(a.Currency, b.Currency) })
	if found {
		o.Revenue[at].Amount += m.Amount
	} else {
		o.Revenue = slices.Insert(o.Revenue, at, m)
	}
}

// Among returns a copy of the outcomes with their rate among so many clicks. o may be nil for none.
// A click can convert before it is stored, or be lost in a crash, so the rate is capped.
func (o *Outcomes) Among(clicks uint64) *Outcomes {
	rated := &Outcomes{Revenue: []Money{}}
	if o != nil {
		rated.Add(o)
	}
	if rated.Clicks > 0 {
		rated.Rate = float64(rated.Clicks) / float64(max(clicks, rated.Clicks))
	}
	return rated
}

// SetOutcomes gives each row of the dimension's breakdown its outcomes, from those by the name of a row.
// A name without a row counts as "other" if there is such a row, and otherwise gets a row without clicks.
func (d Dimension) SetOutcomes(r *Report, byName map[string]*Outcomes) {
	rows := *d.rows(r)
	places := make(map[string]int, len(rows))
	for i, row := range rows {
		places[row.Name] = i
	}
	sums := make([]Outcomes, len(rows))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		outcomes := byName[name]
		place, found := places[name]
		if !found && len(rows) >= maxRows {
			name = store.Other
		}
		if !found {
			place, found = places[store.Other]
		}
		if !found {
			place, places[name] = len(rows), len(rows)
			rows, sums = append(rows, Row{Name: name}), append(sums, Outcomes{})
		}
		sums[place].Add(outcomes)
	}
	for i := range rows {
		rows[i].Conversions = sums[i].Among(rows[i].Clicks)
	}
	*d.rows(r) = rows
}

// ReportFilter returns the filter that keeps the visits of a report, whose dates have defaults.
func (a *Aggregator) ReportFilter(p Params) (VisitFilter, error) {
	q, err := p.resolve(a.now())
	if err != nil {
		return VisitFilter{}, err
	}
	return VisitFilter{Since: store.Quarter.Start(q.start()), Until: store.Quarter.Start(q.end()), filter: q.filter}, nil
}

// Observe returns what Record keeps of a visit, without counting it. It appends the labels to an empty buffer.
func (a *Aggregator) Observe(v *Visit, buffer store.Labels) (store.Traits, store.Labels) {
	c, labels := a.observe(v, buffer)
	return c.traits, labels
}
