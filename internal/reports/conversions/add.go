package conversions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"hop/internal/access"
	"hop/internal/notify/events"
	"hop/internal/platform/clickid"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	maxName       = 64
	maxExternalID = 255
	// maxGoalsPerClick bounds what a visitor, who knows their own click id, can have stored.
	maxGoalsPerClick = 20
)

// Goal is a conversion as a browser reports it.
type Goal struct {
	ClickID string `json:"clickId" doc:"The hop_id that the visitor arrived with"`
	Name    string `json:"name" maxLength:"64" doc:"The goal, such as signup or purchase"`
}

// Draft is a conversion as a server reports it.
type Draft struct {
	Goal
	ExternalID string  `json:"externalId,omitempty" maxLength:"255" doc:"Your own id of the order or the refund. A repeat of it is not counted"`
	Amount     *Amount `json:"amount,omitempty" doc:"In the currency's smallest unit, and negative for a refund"`
	Currency   string  `json:"currency,omitempty" doc:"A code of ISO 4217, such as EUR"`
}

// Report durably stores a conversion, unless it is a repeat. It then returns the first one, and isNew is false.
func (s *Service) Report(ctx context.Context, caller access.Caller, d Draft) (c Conversion, isNew bool, err error) {
	if err := caller.CheckSomewhere(access.ReportConversions); err != nil {
		return c, false, err
	}
	r, l, err := s.prepare(ctx, d, Server)
	if err != nil {
		return c, false, err
	}
	if !caller.CanOn(access.ReportConversions, access.Link(&l)) {
		if caller.CanOn(access.ReadLinks, access.Link(&l)) {
			return c, false, caller.CheckOn(access.ReportConversions, access.Link(&l))
		}
		return c, false, errUnknownClick()
	}
	return s.add(ctx, &l, &r)
}

// ReportGoal stores a goal for a page of one of the link's destinations, at most once for a click.
func (s *Service) ReportGoal(ctx context.Context, caller access.Caller, origin string, g Goal) error {
	if err := s.limiter.Goal(caller); err != nil {
		return err
	}
	r, l, err := s.prepare(ctx, Draft{Goal: g}, Browser)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(l.Destinations(), func(to string) bool { return hasOrigin(to, origin) }) {
		return fault.New(fault.Forbidden, "a goal must come from a site that the link leads to, and the link does not lead to %s", fault.Quote(origin))
	}
	reached, err := claims.List(ctx, s.store, store.RecordRange{Prefix: r.clickPrefix(), Limit: maxGoalsPerClick})
	if err != nil {
		return fmt.Errorf("listing the goals of a click: %w", err)
	}
	if len(reached) == maxGoalsPerClick && !slices.ContainsFunc(reached, func(row store.Row[claim]) bool { return row.Key == r.linkClaim() }) {
		return fault.New(fault.Conflict, "the click has reached %d goals, which is the limit", maxGoalsPerClick)
	}
	_, _, err = s.add(ctx, &l, &r)
	return err
}

// hasOrigin reports whether a browser on a destination's page sends this Origin header.
func hasOrigin(destination, origin string) bool {
	u, err := url.Parse(destination[:len(destination)-len(afterHost(destination))])
	if err != nil || u.Host == "" {
		return false
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return usualPort != "" && strings.EqualFold(origin, u.Scheme+"://"+strings.TrimSuffix(u.Host, usualPort))
}

// afterHost returns a URL's path, query and fragment, which may hold escapes that url.Parse refuses.
func afterHost(destination string) string {
	_, rest, _ := strings.Cut(destination, "://")
	if at := strings.IndexAny(rest, "/?#"); at >= 0 {
		return rest[at:]
	}
	return ""
}

func errUnknownClick() error {
	return fault.New(fault.InvalidClick, "clickId is not the id of a click on one of your links in this installation; it must be the whole value of %s",
		clickid.Parameter).In("clickId")
}

// prepare checks a draft, and returns the conversion with its link.
func (s *Service) prepare(ctx context.Context, d Draft, source Source) (record, store.Link, error) {
	name, nameErr := checkText(d.Name, "name", maxName)
	if name == "" && nameErr == nil {
		nameErr = fault.New(fault.Invalid, "name must say which goal was reached, such as signup or purchase").In("name")
	}
	externalID, idErr := checkText(d.ExternalID, "externalId", maxExternalID)
	money, moneyErr := checkMoney(d.Amount, d.Currency)
	if err := fault.Join(nameErr, idErr, moneyErr); err != nil {
		return record{}, store.Link{}, err
	}
	click, serial, ok := s.key.Read(strings.TrimSpace(d.ClickID))
	if !ok {
		return record{}, store.Link{}, errUnknownClick()
	}
	l, err := s.store.LinkByID(ctx, click.Link)
	if errors.Is(err, store.ErrNotFound) || l.State == store.Purged {
		return record{}, l, errUnknownClick()
	}
	if err != nil {
		return record{}, l, fmt.Errorf("reading the link of a click: %w", err)
	}
	// The node that made the click id may have a clock that is ahead.
	created := time.UnixMilli(max(s.now().UnixMilli(), click.At.UnixMilli()))
	return record{
		ID: newID(created), Link: l.ID, Name: name, ExternalID: externalID, Amount: money.Amount, Currency: money.Currency,
		Source: source, CreatedAt: created.UnixMilli(), ClickedAt: click.At.UnixMilli(),
		Click: serial, Traits: click.Traits, Labels: withVariantName(click.Labels, &l), LinkVersion: click.LinkVersion,
		Visitor: visitorOf(&click),
	}, l, nil
}

// visitorOf returns what tells the visitors of one A/B test apart. It differs from link to link, and is 0 outside a test.
func visitorOf(click *clickid.Click) uint64 {
	if len(click.Labels.Get(store.VariantLabel)) == 0 {
		return 0
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d", click.Link, click.Visitor))
	return binary.BigEndian.Uint64(sum[:])
}

func checkText(raw, field string, limit int) (string, error) {
	text := strings.TrimSpace(raw)
	if utf8.RuneCountInString(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fault.New(fault.Invalid, "%s must be one line of up to %d characters", field, limit).In(field)
	}
	return text, nil
}

// withVariantName undoes clickid.VariantLabel. A long name that the link no longer has becomes "other".
func withVariantName(labels store.Labels, l *store.Link) store.Labels {
	variant := string(labels.Get(store.VariantLabel))
	if !strings.ContainsFunc(variant, unicode.IsControl) {
		return labels
	}
	name := store.Other
	for _, v := range l.Variants {
		if clickid.VariantLabel(v.Name) == variant {
			name = v.Name
		}
	}
	var named store.Labels
	for label := range store.LabelCount() {
		if label == store.VariantLabel {
			named = named.Append([]byte(name))
		} else {
			named = named.Append(labels.Get(label))
		}
	}
	return named.Trim()
}

// add stores a conversion with its claims. If another has one of those, it returns that one.
func (s *Service) add(ctx context.Context, l *store.Link, r *record) (c Conversion, isNew bool, err error) {
	if r.ExternalID != "" {
		r.HolderClaim = holderClaim(l, r.ExternalID)
	}
	err = store.Retry(ctx, func() error {
		change := store.Change{Records: r.rows()}
		for _, key := range r.claimKeys() {
			row, first, err := s.claimant(ctx, key, l)
			if err != nil || first != nil {
				c, isNew = *cmp.Or(first, new(Conversion)), false
				return err
			}
			row.Value = claim{Link: r.Link, Conversion: r.ID}
			change.Records = append(change.Records, claims.Put(row))
		}
		if age := time.Duration(r.CreatedAt-r.ClickedAt) * time.Millisecond; age > s.window {
			return fault.New(fault.InvalidClick, "the click is too old: it was made on %s, which is outside the attribution window",
				time.UnixMilli(r.ClickedAt).UTC().Format(time.DateOnly)).In("clickId")
		}
		if s.events.Wants(ctx, events.ConversionCreated) {
			e := events.Event{Type: events.ConversionCreated}
			e.IncludeSubject(l, events.Subject{Link: l.ID, Conversion: string(r.ID)})
			s.events.Put(&change, e)
		}
		c, isNew = r.view(l), true
		return s.store.Commit(ctx, change)
	})
	if err != nil {
		return Conversion{}, false, fmt.Errorf("storing a conversion: %w", err)
	}
	if isNew {
		s.eraseIfPurged(ctx, l.ID)
	}
	return c, isNew, nil
}

func (r *record) claimKeys() []string {
	if r.HolderClaim == "" {
		return []string{r.linkClaim()}
	}
	return []string{r.linkClaim(), r.HolderClaim}
}

// claimant returns a claim's row, and the conversion that holds it. A claim no longer counts
// once its link is purged, or belongs to a different workspace or owner than l.
func (s *Service) claimant(ctx context.Context, key string, l *store.Link) (store.Row[claim], *Conversion, error) {
	row, err := claims.Get(ctx, s.store, key)
	if err != nil || row.Version == store.Absent {
		return row, nil, err
	}
	first, err := byLink.Get(ctx, s.store, linkPrefix(row.Value.Link)+string(row.Value.Conversion))
	if err != nil || first.Version == store.Absent {
		return row, nil, err
	}
	itsLink, err := s.store.LinkByID(ctx, first.Value.Link)
	if err != nil || itsLink.State == store.Purged || itsLink.ID != l.ID && !access.Link(&itsLink).SameHolder(access.Link(l)) {
		return row, nil, err
	}
	return row, new(first.Value.view(&itsLink)), nil
}
