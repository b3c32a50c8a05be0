package conversions

import (
	"context"
	"slices"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/reports/conversions/verdict"
	"hop/store"
)

// Experiment is the state of a link's A/B test, since its variants last changed.
type Experiment struct {
	Variants []Variant `json:"variants"`
	Winner   *string   `json:"winner" doc:"The variant that is better than each of the others. Null while it is too early to say"`
}

// Variant is how one variant is doing. Each visitor counts once, however often they click or convert.
type Variant struct {
	store.Variant
	Visitors  uint64     `json:"visitors" doc:"An estimate"`
	Converted uint64     `json:"converted" doc:"The visitors with a conversion"`
	Rate      float64    `json:"rate"`
	Interval  [2]float64 `json:"interval" doc:"The 95% interval of the rate"`
}

func hasExperiment(l *store.Link) bool { return l.TrackConversions && len(l.Variants) > 0 }

// restartExperiment returns the writes that join an edit of a link. A test starts afresh when its variants change.
func restartExperiment(before, after *store.Link) []store.RecordWrite {
	row := store.Row[experiment]{Key: after.ID.String(), Value: experiment{FromVersion: after.Version}, Version: store.AnyVersion}
	switch {
	case hasExperiment(before) && !hasExperiment(after):
		return []store.RecordWrite{experiments.Delete(row)}
	case hasExperiment(after) && (!hasExperiment(before) || !slices.Equal(before.Variants, after.Variants)):
		return []store.RecordWrite{experiments.Put(row)}
	}
	return nil
}

// Experiment returns the state of a link's A/B test. The goal is the name of the conversions that count, or empty for all.
func (s *Service) Experiment(ctx context.Context, caller access.Caller, ref links.Ref, goal string) (Experiment, error) {
	l, err := s.links.Stored(ctx, caller, ref)
	if err != nil {
		return Experiment{}, err
	}
	return s.experimentOf(ctx, &l, goal)
}

func (s *Service) experimentOf(ctx context.Context, l *store.Link, goal string) (Experiment, error) {
	result := Experiment{Variants: []Variant{}}
	if len(l.Variants) == 0 {
		return result, nil
	}
	if !l.TrackConversions {
		return result, fault.New(fault.Conflict, "an A/B test is decided by conversions, and the link does not track them; set trackConversions")
	}
	test, err := s.visitorsOf(ctx, l.ID)
	if err != nil {
		return result, err
	}
	converted := map[string]map[uint64]bool{}
	for _, v := range l.Variants {
		converted[v.Name] = map[uint64]bool{}
	}
	err = s.eachSince(ctx, links.Only(l), time.Time{}, func(r *record) {
		visitors := converted[string(r.Labels.Get(store.VariantLabel))]
		if visitors != nil && !r.isRefund() && uint64(r.LinkVersion) >= max(test.FromVersion, 1) && (goal == "" || goal == r.Name) {
			visitors[r.Visitor] = true
		}
	})
	arms := make([]verdict.Arm, len(l.Variants))
	for i, v := range l.Variants {
		arms[i] = verdict.Arm{Weight: v.Weight, Converted: uint64(len(converted[v.Name]))}
		result.Variants = append(result.Variants, newVariant(v, test.Visitors[v.Name], arms[i].Converted))
	}
	if winner := verdict.Winner(arms); winner >= 0 {
		result.Winner = &l.Variants[winner].Name
	}
	return result, err
}

func newVariant(v store.Variant, visitors *store.Sketch, converted uint64) Variant {
	shown := Variant{Variant: v, Visitors: converted, Converted: converted}
	if visitors != nil {
		shown.Visitors = max(visitors.Estimate(), converted)
	}
	if shown.Visitors > 0 {
		shown.Rate = float64(converted) / float64(shown.Visitors)
	}
	shown.Interval[0], shown.Interval[1] = verdict.Interval(converted, shown.Visitors)
	return shown
}

// EndExperiment makes a variant's URL the link's destination, and removes all its variants.
// An empty name stands for the winner by this goal.
func (s *Service) EndExperiment(ctx context.Context, caller access.Caller, ref links.Ref, name, goal string) (links.Link, error) {
	l, err := s.links.Stored(ctx, caller, ref)
	if err != nil {
		return links.Link{}, err
	}
	if err := caller.CheckOn(access.ChangeLinks, access.Link(&l)); err != nil {
		return links.Link{}, err
	}
	if name == "" {
		test, err := s.experimentOf(ctx, &l, goal)
		if err != nil {
			return links.Link{}, err
		}
		if test.Winner == nil {
			return links.Link{}, fault.New(fault.Conflict, "the test has no winner yet; name a variant to end it anyway").In("variant")
		}
		name = *test.Winner
	}
	return s.links.Update(ctx, caller, ref, l.Version, func(e *links.Edit) error {
		at := slices.IndexFunc(e.Variants, func(v store.Variant) bool { return v.Name == name })
		if at < 0 {
			return fault.New(fault.Invalid, "the link has no variant named %s", fault.Quote(name)).In("variant")
		}
		e.URL, e.Variants = e.Variants[at].URL, nil
		return nil
	})
}
