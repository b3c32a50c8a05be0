package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/store"
)

const (
	summaryHour  = 9
	summaryLinks = 5
)

// Summary is the clicks of a week, from Monday to Sunday in the channel's zone.
// Its JSON names are stored.
type Summary struct {
	From     string `json:"from" format:"date"`
	To       string `json:"to" format:"date"`
	Clicks   uint64 `json:"clicks"`
	Visitors uint64 `json:"visitors" doc:"An estimate"`
}

func (s *Summary) sentence() string {
	if s.Clicks == 0 {
		return fmt.Sprintf("No clicks from %s to %s.", s.From, s.To)
	}
	return fmt.Sprintf("%s by about %s from %s to %s.", counted(s.Clicks, "click"), counted(s.Visitors, "visitor"), s.From, s.To)
}

// lastSummary returns the latest Monday morning that is not after now, in now's zone.
func lastSummary(now time.Time) time.Time {
	year, month, monday := now.Date()
	monday -= (int(now.Weekday()) + 6) % 7
	if at := time.Date(year, month, monday, summaryHour, 0, 0, 0, now.Location()); !at.After(now) {
		return at
	}
	return time.Date(year, month, monday-7, summaryHour, 0, 0, 0, now.Location())
}

// summarize queues the summaries that are due, late ones too.
func (s *Service) summarize(ctx context.Context) error {
	if !s.events.Wants(ctx, events.WeeklySummary) {
		return nil
	}
	listeners, err := s.subscribers(ctx, events.WeeklySummary)
	listeners = slices.DeleteFunc(listeners, func(l listener) bool {
		return lastSummary(s.now().In(l.zone())).Before(l.CreatedAt)
	})
	serial := newSerial(s.now())
	for _, l := range listeners {
		row := newDelivery(l.id, serial, events.WeeklySummary, s.now())
		row.Value.CoveredBy = l.coveredBy(listeners, events.WeeklySummary)
		err = errors.Join(err, s.summarizeFor(ctx, &l, row))
	}
	return err
}

// summarizeFor fills in the row and queues it, unless the channel has had last week's summary.
func (s *Service) summarizeFor(ctx context.Context, l *listener, row store.Row[delivery]) error {
	due := lastSummary(s.now().In(l.zone()))
	key := fmt.Sprintf("%s/%s/%s", events.WeeklySummary, l.id, day(due))
	marker, err := sentTable.Get(ctx, s.store, key)
	if err != nil {
		return fmt.Errorf("checking whether a summary was sent: %w", err)
	}
	if marker.Version != store.Absent {
		return nil
	}
	week := analytics.Params{From: day(due.AddDate(0, 0, -7)), To: day(due.AddDate(0, 0, -1)), TZ: l.zone().String()}
	report, err := s.config.Reports.Overview(ctx, l.as, links.Selection{}, week)
	if err != nil {
		return fmt.Errorf("counting last week's clicks for channel %s: %w", l.id, err)
	}
	top, err := s.config.Reports.TopLinks(ctx, l.as, links.Selection{}, week, summaryLinks)
	if err != nil {
		return fmt.Errorf("finding last week's top links for channel %s: %w", l.id, err)
	}
	d := &row.Value
	d.Sealed = true
	d.Summary = &Summary{From: week.From, To: week.To, Clicks: report.Clicks, Visitors: *report.Visitors}
	group := events.Group{Count: 1}
	for _, entry := range top {
		group.Named = append(group.Named, events.Subject{Link: entry.Link.ID, Clicks: entry.Clicks})
	}
	// Totals are hidden from a listener who loses access to any of the links in them.
	switch {
	case l.Workspace != "":
		d.addIn(l.Workspace, group)
	case l.readsAllLinks():
		d.Others = group
	default:
		d.Own, d.Summed = group, l.as.ScopeOf(access.ReadLinks).Workspaces
	}
	return s.commit(ctx, markSent(key, due.AddDate(0, 0, 9)), queueTable.Put(row))
}
