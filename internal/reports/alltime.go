package reports

import (
	"context"
	"fmt"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/store"
)

// FirstVisit returns when the visits that Overview reports began, and the zero time if there are none.
func (s *Service) FirstVisit(ctx context.Context, caller access.Caller, sel links.Selection) (time.Time, error) {
	_, ids, err := s.counted(ctx, caller, sel)
	if err != nil {
		return time.Time{}, err
	}
	return s.firstVisit(ctx, ids...)
}

// LinkStart returns when the statistics of a link that the caller was given
// begin. An import can bring visits from before the link's creation.
func (s *Service) LinkStart(ctx context.Context, l *links.Link) (time.Time, error) {
	first, err := s.firstVisit(ctx, l.ID)
	if first.IsZero() || l.CreatedAt.Before(first) {
		return l.CreatedAt, err
	}
	return first, nil
}

// UndatedClicks returns how many of a link's clicks are in no report, because
// they were imported as a total without dates.
func (s *Service) UndatedClicks(ctx context.Context, l *links.Link) (uint64, error) {
	first, err := s.firstVisit(ctx, l.ID)
	if err != nil || first.IsZero() {
		return l.Clicks, err
	}
	allTime := analytics.Params{From: first.UTC().Format(time.DateOnly), Interval: "month"}
	dated, err := s.clicks.Report(ctx, []store.LinkID{l.ID}, allTime)
	if err != nil {
		return 0, fmt.Errorf("adding up dated clicks: %w", err)
	}
	return l.Clicks - min(dated.Clicks, l.Clicks), nil
}

func (s *Service) firstVisit(ctx context.Context, ids ...store.LinkID) (time.Time, error) {
	first, err := s.clicks.FirstVisit(ctx, ids)
	if err != nil {
		return time.Time{}, fmt.Errorf("finding the first visit: %w", err)
	}
	return first, nil
}
