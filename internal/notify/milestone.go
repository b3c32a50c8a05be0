package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"hop/internal/notify/events"
	"hop/store"
)

const firstMilestone = 100

// milestone returns the highest of 100, 1,000, 10,000 and so on that clicks has reached, or 0.
func milestone(clicks uint64) uint64 {
	if clicks < firstMilestone {
		return 0
	}
	reached := uint64(firstMilestone)
	for reached <= clicks/10 {
		reached *= 10
	}
	return reached
}

// findMilestones looks for links whose flushed clicks took them past a milestone.
func (s *Service) findMilestones(ctx context.Context) error {
	if !s.events.Wants(ctx, events.LinkMilestone) {
		return nil
	}
	flushes, gains, err := s.flushed(ctx)
	if err != nil || len(flushes) == 0 {
		return err
	}
	var popular []store.Tally
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(gains)), batchSize) {
		tallies, err := s.store.Tallies(ctx, ids)
		if err != nil {
			return fmt.Errorf("reading click totals: %w", err)
		}
		popular = append(popular, slices.DeleteFunc(tallies, func(t store.Tally) bool { return t.Clicks < firstMilestone })...)
	}
	// The totals may include flushes that came since, so the gains are read again. At worst
	// a milestone is then found twice, and its record in sentTable stops the second event.
	_, gains, err = s.flushed(ctx)
	if err != nil {
		return err
	}
	var change store.Change
	e := events.Event{Type: events.LinkMilestone}
	for _, t := range popular {
		reached := milestone(t.Clicks)
		if t.Clicks >= reached+gains[t.Link] {
			continue
		}
		key := fmt.Sprintf("%s/%s/%d", e.Type, t.Link, reached)
		marker, err := sentTable.Get(ctx, s.store, key)
		if err != nil {
			return fmt.Errorf("checking whether a milestone was sent: %w", err)
		}
		l, err := s.store.LinkByID(ctx, t.Link)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("reading link %s for its milestone: %w", t.Link, err)
		}
		if err == nil && marker.Version == store.Absent {
			e.Include(&l, reached)
			change.Records = append(change.Records, markSent(key, s.now().Add(24*time.Hour)))
		}
	}
	for _, row := range flushes {
		change.Records = append(change.Records, events.Flushes.Delete(row))
	}
	s.events.Put(&change, e)
	if err := s.store.Commit(ctx, change); err != nil {
		return fmt.Errorf("storing the event of milestones: %w", err)
	}
	return nil
}

// flushed returns the flushes that have not been searched, and each link's clicks in them.
func (s *Service) flushed(ctx context.Context) ([]store.Row[events.Gains], map[store.LinkID]uint64, error) {
	rows, err := events.Flushes.List(ctx, s.store, store.RecordRange{})
	if err != nil {
		return nil, nil, fmt.Errorf("listing flushes of clicks: %w", err)
	}
	gains := map[store.LinkID]uint64{}
	for _, row := range rows {
		row.Value.AddTo(gains)
	}
	return rows, gains, nil
}
