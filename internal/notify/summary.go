package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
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

	Filter links.Selection `json:"filter,omitzero" doc:"The channel's summaryFilter, if it has one"`
}

func (s *Summary) sentence() string {
	when := fmt.Sprintf("from %s to %s", s.From, s.To)
	if conditions := s.Filter.String(); conditions != "" {
		when += ", on the links with " + conditions
	}
	if s.Clicks == 0 {
		return fmt.Sprintf("No clicks %s.", when)
	}
	return fmt.Sprintf("%s by about %s %s.", counted(s.Clicks, "click"), counted(s.Visitors, "visitor"), when)
}

func (c *channel) sumsSameLinks(other *channel) bool {
	return c.SummaryFilter.String() == other.SummaryFilter.String()
}

// maxSummaryFilter bounds the text of a filter, which each summary repeats.
const maxSummaryFilter = 500

// setSummaryFilter changes the filter, if the channel may report on those links.
func (s *Service) setSummaryFilter(ctx context.Context, l *listener, filter links.Selection) error {
	if filter.String() == l.SummaryFilter.String() {
		return nil
	}
	if len(filter.String()) > maxSummaryFilter {
		return invalid("summaryFilter", "the conditions of the weekly summary are longer than %d bytes", maxSummaryFilter)
	}
	err := s.config.Reports.Check(ctx, l.as, filter)
	if isRefusal(err) {
		problem := fault.From(err)
		return invalid(strings.TrimSuffix("summaryFilter."+problem.Field, "."), "%s", problem.Detail)
	}
	l.SummaryFilter = filter
	return err
}

// isRefusal reports whether an error is about what was asked, so that asking again would not help.
func isRefusal(err error) bool {
	return err != nil && fault.From(err).Code.Status() < http.StatusInternalServerError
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
	d := &row.Value
	d.Sealed = true
	d.Summary = &Summary{From: week.From, To: week.To, Filter: l.SummaryFilter}
	report, top, err := s.config.Reports.OverviewWithTop(ctx, l.as, l.SummaryFilter, week, summaryLinks)
	switch {
	case isRefusal(err):
		// The filter names a domain or a workspace that is gone, or is now out of the channel's sight.
		d.Detail = fmt.Sprintf("The links with %s could not be counted: %s. Change the channel's weekly summary.",
			l.SummaryFilter, fault.From(err).Detail)
	case err != nil:
		return fmt.Errorf("counting last week's clicks for channel %s: %w", l.id, err)
	default:
		d.Summary.Clicks, d.Summary.Visitors = report.Clicks, *report.Visitors
	}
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
