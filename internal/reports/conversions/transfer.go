package conversions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"hop/internal/platform/clickid"
	"hop/store"
)

// Exported is a conversion in an export. The JSON names are part of the export format.
// It has nothing that tells one visitor from another.
type Exported struct {
	ID         ID        `json:"id"`
	Time       time.Time `json:"time"`
	Name       string    `json:"name"`
	ExternalID string    `json:"externalId,omitempty"`
	Amount     int64     `json:"amount,omitempty"`
	Currency   string    `json:"currency,omitempty"`
	Source     Source    `json:"source"`
	// Click is the same for the conversions of one click.
	Click     clickid.Serial    `json:"click"`
	ClickedAt time.Time         `json:"clickedAt"`
	Visit     store.Combination `json:"visit"`
}

// ConvertedLinks returns the links that have conversions. It costs one read for each.
func ConvertedLinks(ctx context.Context, s store.Store) (map[store.LinkID]bool, error) {
	found := map[store.LinkID]bool{}
	for next := (store.RecordRange{Limit: 1}); ; {
		rows, err := byLink.List(ctx, s, next)
		if err != nil {
			return nil, fmt.Errorf("listing the links with conversions: %w", err)
		}
		if len(rows) == 0 {
			return found, nil
		}
		found[rows[0].Value.Link] = true
		next.After = linkPrefix(rows[0].Value.Link) + "z" // past every hexadecimal id
	}
}

// Export calls fn for each of a link's conversions, the first one reported first.
func Export(ctx context.Context, s store.Store, l *store.Link, fn func(Exported) error) error {
	if l.State == store.Purged {
		return nil
	}
	for page, err := range byLink.Pages(ctx, s, store.RecordRange{Prefix: linkPrefix(l.ID), Limit: readSize}) {
		for i := 0; err == nil && i < len(page); i++ {
			r := &page[i].Value
			err = fn(Exported{
				ID: r.ID, Time: time.UnixMilli(r.CreatedAt).UTC(), Name: r.Name, ExternalID: r.ExternalID, Amount: r.Amount, Currency: r.Currency,
				Source: r.Source, Click: r.Click, ClickedAt: time.UnixMilli(r.ClickedAt).UTC(), Visit: store.CombinationOf(r.Labels, r.Traits),
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Imported is a checked conversion of an export.
type Imported struct{ record record }

var currencyPattern = regexp.MustCompile(`^[A-Z]{3}$`)

// Check returns the conversion as a link would have it. A currency may have been withdrawn since it was reported.
func (e *Exported) Check(l *store.Link) (*Imported, error) {
	name, nameErr := checkText(e.Name, "name", maxName)
	externalID, idErr := checkText(e.ExternalID, "externalId", maxExternalID)
	labels, traits, visitErr := e.Visit.Split()
	switch {
	case l.State == store.Purged:
		return nil, errors.New("a purged link has no conversions")
	case !idPattern.MatchString(string(e.ID)) || string(e.ID[:len(timePrefix(e.Time))]) != timePrefix(e.Time) || !idPattern.MatchString(string(e.Click)):
		return nil, errors.New("the conversion's id or click is not one that hop made")
	case e.Time.Before(e.ClickedAt) || e.ClickedAt.Unix() <= 0:
		return nil, errors.New("the conversion's times are impossible")
	case name == "" && nameErr == nil, e.Source != Server && e.Source != Browser:
		return nil, errors.New("the conversion has no name, or an unknown source")
	case max(e.Amount, -e.Amount) > maxAmount || e.Amount < -maxAmount || (e.Amount != 0 || e.Currency != "") && !currencyPattern.MatchString(e.Currency):
		return nil, fmt.Errorf("%d %.10q is not an amount of money", e.Amount, e.Currency)
	}
	return &Imported{record{
		ID: e.ID, Link: l.ID, Name: name, ExternalID: externalID, Amount: e.Amount, Currency: e.Currency, Source: e.Source,
		CreatedAt: e.Time.UnixMilli(), ClickedAt: e.ClickedAt.UnixMilli(), Click: e.Click, Traits: traits, Labels: labels,
	}}, cmp.Or(nameErr, idErr, visitErr)
}

// Writes returns what stores the conversion for a link. taken holds the keys that the same commit writes already.
func (im *Imported) Writes(ctx context.Context, s store.Store, id store.LinkID, taken map[string]bool) ([]store.RecordWrite, error) {
	r := im.record
	if r.Link != id {
		// The link is a copy, and the original may be in this store with the same conversions.
		prefix := timePrefix(time.UnixMilli(r.CreatedAt))
		r.ID = ID((prefix + digest(id.String(), string(r.ID)))[:len(r.ID)])
		r.Click = clickid.Serial(digest(id.String(), string(r.Click))[:len(r.Click)])
		r.Link = id
	}
	if taken[r.linkKey()] {
		return nil, nil // the file has the line twice
	}
	taken[r.linkKey()] = true
	if r.ExternalID != "" {
		l, err := s.LinkByID(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("reading the link of an imported conversion: %w", err)
		}
		r.HolderClaim = holderClaim(&l, r.ExternalID)
	}
	writes := r.rows()
	for _, key := range r.claimKeys() {
		if !taken[key] {
			taken[key] = true
			writes = append(writes, claims.Put(store.Row[claim]{Key: key, Value: claim{Link: id, Conversion: r.ID}, Version: store.AnyVersion}))
		}
	}
	return writes, nil
}
