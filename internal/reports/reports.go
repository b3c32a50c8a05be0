// Package reports gives the statistics of the links that a caller may see.
// Package analytics does the counting.
package reports

import (
	"context"
	"fmt"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/reports/conversions"
	"hop/store"
)

// Service makes reports on behalf of a caller.
type Service struct {
	links       *links.Service
	clicks      *analytics.Aggregator
	conversions *conversions.Service
}

// New returns a Service.
func New(l *links.Service, clicks *analytics.Aggregator, c *conversions.Service) *Service {
	return &Service{links: l, clicks: clicks, conversions: c}
}

// Link reports one link's clicks.
func (s *Service) Link(ctx context.Context, caller access.Caller, ref links.Ref, p analytics.Params) (analytics.Report, error) {
	l, err := s.links.Stored(ctx, caller, ref)
	if err != nil {
		return analytics.Report{}, err
	}
	report, err := s.clicks.Report(ctx, []store.LinkID{l.ID}, p)
	if err != nil {
		return report, err
	}
	sums, err := s.conversions.Sum(ctx, links.Only(&l), p)
	if err == nil {
		sums.AddTo(&report)
	}
	return report, err
}

// Sparkline returns the clicks of each of the last days, for a link that the caller was given.
func (s *Service) Sparkline(ctx context.Context, l *links.Link, days int, zone *time.Location) ([]uint64, error) {
	return s.clicks.Sparkline(ctx, l.ID, days, zone)
}

// Overview reports the clicks of the links that a selection picks now, among those that the caller may see.
func (s *Service) Overview(ctx context.Context, caller access.Caller, sel links.Selection, p analytics.Params) (analytics.Report, error) {
	report, _, err := s.OverviewWithTop(ctx, caller, sel, p, 0)
	return report, err
}

// Check returns the error, if any, that Overview has for a selection.
func (s *Service) Check(ctx context.Context, caller access.Caller, sel links.Selection) error {
	_, err := s.links.Select(ctx, caller, sel)
	return err
}

// Totals adds up the all-time clicks and bots of the links that Overview covers.
func (s *Service) Totals(ctx context.Context, caller access.Caller, sel links.Selection) (clicks, bots uint64, err error) {
	_, ids, err := s.counted(ctx, caller, sel)
	if err != nil {
		return 0, 0, err
	}
	tallies, err := s.clicks.Tallies(ctx, ids)
	if err != nil {
		return 0, 0, fmt.Errorf("adding up clicks: %w", err)
	}
	for _, tally := range tallies {
		clicks += tally.Clicks
		bots += tally.Bots
	}
	return clicks, bots, nil
}

// TopLink is a link with its clicks in a range of time.
type TopLink struct {
	Link        links.Link          `json:"link"`
	Clicks      uint64              `json:"clicks"`
	Conversions *analytics.Outcomes `json:"conversions,omitempty" doc:"Absent if none of the selected links has any"`
}

// TopLinks returns up to n of the most clicked links that Overview covers.
func (s *Service) TopLinks(ctx context.Context, caller access.Caller, sel links.Selection, p analytics.Params, n int) ([]TopLink, error) {
	selected, ids, err := s.counted(ctx, caller, sel)
	if err != nil {
		return nil, err
	}
	leaders, err := s.clicks.TopLinks(ctx, ids, p, n)
	if err != nil {
		return nil, err
	}
	sums, err := s.conversions.Sum(ctx, selected.Matcher(), p)
	if err != nil {
		return nil, err
	}
	return s.withLinks(ctx, caller, leaders, sums)
}

// withLinks reads the links of a ranking, and leaves out any that has just moved out of the caller's sight.
func (s *Service) withLinks(ctx context.Context, caller access.Caller, leaders []store.LinkClicks, sums *conversions.Sums) ([]TopLink, error) {
	top := []TopLink{}
	for _, leader := range leaders {
		link, err := s.links.GetByID(ctx, caller, leader.Link)
		if fault.Is(err, fault.NotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		top = append(top, TopLink{Link: link, Clicks: leader.Clicks, Conversions: sums.Of(link.ID, leader.Clicks)})
	}
	return top, nil
}

// OverviewWithTop is Overview and TopLinks in one pass.
func (s *Service) OverviewWithTop(
	ctx context.Context, caller access.Caller, sel links.Selection, p analytics.Params, n int,
) (analytics.Report, []TopLink, error) {
	selected, ids, err := s.counted(ctx, caller, sel)
	if err != nil {
		return analytics.Report{}, nil, err
	}
	report, leaders, err := s.clicks.ReportWithTop(ctx, ids, p, n)
	if err != nil {
		return analytics.Report{}, nil, err
	}
	sums, err := s.conversions.Sum(ctx, selected.Matcher(), p)
	if err != nil {
		return analytics.Report{}, nil, err
	}
	sums.AddTo(&report)
	top, err := s.withLinks(ctx, caller, leaders, sums)
	return report, top, err
}

// counted returns the links of a selection's statistics, and the ids whose clicks make those up.
// For a caller who sees every link and gives no condition, that is store.Site alone.
func (s *Service) counted(ctx context.Context, caller access.Caller, sel links.Selection) (links.Selected, []store.LinkID, error) {
	selected, err := s.links.Select(ctx, caller, sel.WithDeleted())
	if err != nil {
		return selected, nil, err
	}
	if selected.AnyHolder() && len(sel.Values()) == 0 {
		return selected, []store.LinkID{store.Site}, nil
	}
	ids, err := selected.ClickedIDs(ctx, s.clicks.UnflushedLinks())
	return selected, ids, err
}
