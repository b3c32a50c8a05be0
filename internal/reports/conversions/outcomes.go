package conversions

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"hop/analytics"
	"hop/internal/links"
	"hop/internal/platform/clickid"
	"hop/store"
)

// maxGoals is how many goals a report lists.
const maxGoals = 20

// Sums is the outcomes of the clicks that one report covers.
type Sums struct {
	clicks map[clickid.Serial]*convertedClick
	goals  map[string]*analytics.Outcomes
	// reached notes each click's goals, so that a goal counts the click once.
	reached map[reachedGoal]bool
	// ByLink has the links that have outcomes.
	ByLink map[store.LinkID]*analytics.Outcomes
	// Links has at least the same links.
	Links *links.Matcher
}

type reachedGoal struct {
	click clickid.Serial
	name  string
}

type convertedClick struct {
	link   store.LinkID
	labels store.Labels
	traits store.Traits
	analytics.Outcomes
}

// Sum adds up the conversions of the clicks that a report with these parameters counts.
// The reader's right to the links must have been checked.
func (s *Service) Sum(ctx context.Context, among *links.Matcher, p analytics.Params) (*Sums, error) {
	filter, err := s.clicks.ReportFilter(p)
	if err != nil {
		return nil, err
	}
	// The clicks from before that time are no longer in any report.
	start, err := store.RollupsStart(ctx, s.store)
	if err != nil {
		return nil, err
	}
	if start.After(filter.Since) {
		filter.Since = start
	}
	sums := &Sums{
		clicks: map[clickid.Serial]*convertedClick{}, goals: map[string]*analytics.Outcomes{}, reached: map[reachedGoal]bool{},
		ByLink: map[store.LinkID]*analytics.Outcomes{}, Links: among,
	}
	err = s.eachSince(ctx, among, filter.Since, func(r *record) {
		if keeps(&filter, r) {
			sums.add(r, p.Conversion == "" || p.Conversion == r.Name)
		}
	})
	for _, click := range sums.clicks {
		outcomesIn(sums.ByLink, click.link).Add(&click.Outcomes)
	}
	return sums, err
}

func outcomesIn[K comparable](all map[K]*analytics.Outcomes, key K) *analytics.Outcomes {
	if all[key] == nil {
		all[key] = new(analytics.Outcomes)
	}
	return all[key]
}

// add counts a conversion for its goal, and for its click if it has the goal that the report picks.
func (s *Sums) add(r *record, picked bool) {
	reached := reachedGoal{r.Click, r.Name}
	r.addTo(outcomesIn(s.goals, r.Name), !s.reached[reached])
	if !r.isRefund() {
		s.reached[reached] = true
	}
	if !picked {
		return
	}
	click := s.clicks[r.Click]
	if click == nil {
		click = &convertedClick{link: r.Link, labels: r.Labels, traits: r.Traits}
		s.clicks[r.Click] = click
	}
	r.addTo(&click.Outcomes, click.Clicks == 0)
}

// addTo counts a conversion, and also its click if that is new to the outcomes. A refund changes only the revenue.
func (r *record) addTo(o *analytics.Outcomes, newClick bool) {
	if r.Currency != "" {
		o.AddRevenue(analytics.Money{Currency: r.Currency, Amount: r.Amount})
	}
	if r.isRefund() {
		return
	}
	o.Count++
	if newClick {
		o.Clicks++
	}
}

// Any reports whether the report's clicks have a conversion, of whichever goal.
func (s *Sums) Any() bool { return len(s.goals) > 0 }

// Of returns a link's outcomes among its clicks, or nil if the report has no conversions at all.
func (s *Sums) Of(id store.LinkID, clicks uint64) *analytics.Outcomes {
	if !s.Any() {
		return nil
	}
	return s.ByLink[id].Among(clicks)
}

// AddTo gives a report its outcomes. Its rows get theirs only if there are any.
func (s *Sums) AddTo(report *analytics.Report) {
	var total analytics.Outcomes
	dimensions := analytics.Dimensions()
	byRow := make([]map[string]*analytics.Outcomes, len(dimensions))
	for i := range byRow {
		byRow[i] = map[string]*analytics.Outcomes{}
	}
	for _, click := range s.clicks {
		total.Add(&click.Outcomes)
		details := analytics.DetailsOf(click.labels, click.traits)
		for i, d := range dimensions {
			outcomesIn(byRow[i], d.Of(&details)).Add(&click.Outcomes)
		}
	}
	report.Conversions = total.Among(report.Clicks)
	if !s.Any() {
		return
	}
	report.Conversions.Goals = s.funnel(report.Clicks)
	for i, d := range dimensions {
		d.SetOutcomes(report, byRow[i])
	}
}

// funnel returns the goals, the one that most clicks reached first.
func (s *Sums) funnel(clicks uint64) []analytics.Goal {
	var goals []analytics.Goal
	for _, name := range slices.Sorted(maps.Keys(s.goals)) {
		o := s.goals[name].Among(clicks)
		goals = append(goals, analytics.Goal{Name: name, Count: o.Count, Clicks: o.Clicks, Rate: o.Rate, Revenue: o.Revenue})
	}
	slices.SortStableFunc(goals, func(a, b analytics.Goal) int { return cmp.Compare(b.Clicks, a.Clicks) })
	return goals[:min(len(goals), maxGoals)]
}
