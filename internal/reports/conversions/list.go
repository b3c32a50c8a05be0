package conversions

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/platform/spreadsheet"
	"hop/store"
)

// The sizes of a page.
const (
	DefaultPage = 100
	MaxPage     = 1000
)

// Conversion is a conversion as callers see it. Its code and domain are those that its link has now.
type Conversion struct {
	ID         ID           `json:"id"`
	Time       time.Time    `json:"time" doc:"When it was reported"`
	Name       string       `json:"name"`
	ExternalID string       `json:"externalId,omitempty"`
	Amount     *int64       `json:"amount,omitempty" doc:"In the currency's smallest unit, and negative for a refund"`
	Currency   string       `json:"currency,omitempty"`
	Source     Source       `json:"source" enum:"server,browser"`
	LinkID     store.LinkID `json:"linkId"`
	Code       string       `json:"code"`
	Domain     string       `json:"domain" doc:"Empty for the default domain"`
	ClickedAt  time.Time    `json:"clickedAt"`
	analytics.Details
}

// Revenue returns the amount with its currency, or nothing.
func (c Conversion) Revenue() []analytics.Money {
	if c.Amount == nil {
		return nil
	}
	return []analytics.Money{{Currency: c.Currency, Amount: *c.Amount}}
}

func (r *record) view(l *store.Link) Conversion {
	c := Conversion{
		ID: r.ID, Time: time.UnixMilli(r.CreatedAt).UTC(), Name: r.Name, ExternalID: r.ExternalID, Currency: r.Currency, Source: r.Source,
		LinkID: l.ID, Code: l.Key().Code, Domain: l.Domain, ClickedAt: time.UnixMilli(r.ClickedAt).UTC(),
		Details: analytics.DetailsOf(r.Labels, r.Traits),
	}
	if r.Currency != "" {
		c.Amount = new(r.Amount)
	}
	return c
}

// OfLink returns one conversion of a link that its reader may see, or nil if it has been deleted.
func (s *Service) OfLink(ctx context.Context, l *store.Link, id ID) (*Conversion, error) {
	row, err := byLink.Get(ctx, s.store, linkPrefix(l.ID)+string(id))
	if err != nil || row.Version == store.Absent || l.State == store.Purged {
		return nil, err
	}
	return new(row.Value.view(l)), nil
}

// Filter selects conversions. Every field may be empty.
type Filter struct {
	// Link names one link, and takes the place of Selection.
	Link      *links.Ref
	Selection links.Selection
	// Params holds the goal, and the dates and filters of the conversions' clicks.
	Params analytics.Params
}

// Page is part of a list of conversions.
type Page struct {
	Conversions []Conversion `json:"conversions"`
	Next        string       `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// lister reads the pages of one filter.
type lister struct {
	*Service
	among  *links.Matcher
	runs   []run
	filter analytics.VisitFilter
	goal   string
}

func (s *Service) newLister(ctx context.Context, caller access.Caller, f Filter) (l *lister, err error) {
	l = &lister{Service: s, goal: f.Params.Conversion}
	l.filter, err = f.Params.VisitFilter()
	if err != nil {
		return nil, err
	}
	if f.Link != nil {
		stored, err := s.links.Stored(ctx, caller, *f.Link)
		if err != nil {
			return nil, err
		}
		l.among = links.Only(&stored)
	} else {
		selected, err := s.links.Select(ctx, caller, f.Selection.WithDeleted())
		if err != nil {
			return nil, err
		}
		l.among = selected.Matcher()
	}
	l.runs, err = s.runs(ctx, l.among)
	return l, err
}

// List returns a page of conversions, the last one reported first. A limit of 0 means DefaultPage.
func (s *Service) List(ctx context.Context, caller access.Caller, f Filter, cursor string, limit int) (Page, error) {
	if limit < 0 || limit > MaxPage {
		return Page{}, fault.New(fault.Invalid, "limit must be from 1 to %d, not %d", MaxPage, limit).In("limit")
	}
	if cursor != "" && !idPattern.MatchString(cursor) {
		return Page{}, fault.BadCursor()
	}
	l, err := s.newLister(ctx, caller, f)
	if err != nil {
		return Page{}, err
	}
	return l.page(ctx, cursor, cmp.Or(limit, DefaultPage))
}

func (l *lister) page(ctx context.Context, before string, limit int) (Page, error) {
	var found []record
	for _, r := range l.runs {
		newest, err := l.newest(ctx, r, before, limit+1)
		if err != nil {
			return Page{}, err
		}
		found = append(found, newest...)
	}
	slices.SortFunc(found, func(a, b record) int { return cmp.Compare(b.ID, a.ID) })
	page := Page{Conversions: []Conversion{}}
	if len(found) > limit {
		found, page.Next = found[:limit], string(found[limit-1].ID)
	}
	for i := range found {
		page.Conversions = append(page.Conversions, found[i].view(l.among.Link(found[i].Link)))
	}
	return page, nil
}

// newest returns at least n of a run's matching conversions before an id, if it has so many.
func (l *lister) newest(ctx context.Context, r run, before string, n int) (found []record, err error) {
	keys := store.RecordRange{Prefix: r.prefix, Reverse: true, Limit: max(n, DefaultPage)}
	if before != "" {
		keys.After = r.prefix + before
	}
	for page, err := range r.table.Pages(ctx, l.store, keys) {
		// A conversion is never reported before its click.
		pastDates := len(page) > 0 && time.UnixMilli(page[len(page)-1].Value.CreatedAt).Before(l.filter.Since)
		if err == nil {
			page, err = keepAmong(ctx, l.among, page)
		}
		if err != nil {
			return nil, err
		}
		for i := range page {
			if c := &page[i].Value; keeps(&l.filter, c) && (l.goal == "" || l.goal == c.Name) {
				found = append(found, *c)
			}
		}
		if len(found) >= n || pastDates {
			break
		}
	}
	return found, nil
}

// WriteCSV writes every conversion that a filter selects, so that a spreadsheet takes no
// text for a formula. If the caller or the filter is refused, it writes nothing.
func (s *Service) WriteCSV(ctx context.Context, caller access.Caller, f Filter, out io.Writer) error {
	l, err := s.newLister(ctx, caller, f)
	if err != nil {
		return err
	}
	header := []string{"id", "time", "name", "externalId", "amount", "value", "currency", "source", "linkId", "code", "domain", "clickedAt"}
	for _, d := range analytics.Dimensions() {
		header = append(header, d.Filter)
	}
	w := spreadsheet.NewWriter(out, header)
	for cursor, more := "", true; more && w.Error() == nil; more = cursor != "" {
		page, err := l.page(ctx, cursor, MaxPage)
		if err != nil {
			return err
		}
		for i := range page.Conversions {
			_ = w.Write(page.Conversions[i].cells()) // Error has the failure
		}
		cursor = page.Next
	}
	w.Flush()
	if err := w.Error(); err != nil {
		return fmt.Errorf("writing the conversions: %w", err)
	}
	return nil
}

func (c *Conversion) cells() []string {
	var amount, value string
	for _, m := range c.Revenue() {
		amount, value = strconv.FormatInt(m.Amount, 10), Decimal(m)
	}
	text := spreadsheet.EscapeCell
	cells := []string{
		string(c.ID), c.Time.Format(time.RFC3339), text(c.Name), text(c.ExternalID), amount, value, c.Currency, string(c.Source),
		c.LinkID.String(), text(c.Code), text(c.Domain), c.ClickedAt.Format(time.RFC3339),
	}
	for _, d := range analytics.Dimensions() {
		cells = append(cells, text(d.Of(&c.Details)))
	}
	return cells
}
