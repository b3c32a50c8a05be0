package links

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hop/internal/access"
	"hop/internal/links/health"
	"hop/internal/platform/fault"
	"hop/store"
)

// The sizes of a page of links.
const (
	DefaultPage = 50
	MaxPage     = 1000
)

// Filter selects a page of links, in the words that users give.
type Filter struct {
	// Text is sought in codes, destinations, titles and tags. It may be a short URL.
	Text  string
	Tag   string
	Owner store.Owner
	// Workspace picks the links in one workspace.
	Workspace store.Workspace
	// Personal picks the caller's personal links, or those of Owner. It is ignored if Workspace is set.
	Personal bool
	// Domain is nil for all domains.
	Domain *string
	// Status is a status, several joined by commas, or "all". Empty leaves out deleted links.
	Status string
	// Health is empty for any. Only List heeds it, since a store.Query cannot.
	Health health.Status
	// Sort is "newest", which is the default, "oldest" or "clicks".
	Sort string
	// Limit is 0 for DefaultPage.
	Limit  int
	Cursor string
}

// Page is one page of links.
type Page struct {
	Links []Link `json:"links"`
	Next  string `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// List returns a page of the links that the caller may see.
func (s *Service) List(ctx context.Context, caller access.Caller, f Filter) (Page, error) {
	q, err := s.query(ctx, caller, f)
	if err != nil {
		return Page{}, err
	}
	var stored store.Page
	if f.Health == "" {
		stored, err = s.store.Links(ctx, q)
	} else {
		stored, err = health.Links(ctx, s.store, q, f.Health)
	}
	if fault.Is(err, fault.Invalid) {
		return Page{}, err
	}
	if err != nil {
		return Page{}, fmt.Errorf("listing links: %w", err)
	}
	var page Page
	if stored.Next != (store.Cursor{}) {
		raw := binary.AppendUvarint(binary.BigEndian.AppendUint64(nil, uint64(stored.Next.ID)), stored.Next.Clicks)
		page.Next = base64.RawURLEncoding.EncodeToString(raw)
	}
	page.Links, err = s.views(ctx, stored.Links)
	return page, err
}

// Tags returns the tags of the links that the caller may see.
func (s *Service) Tags(ctx context.Context, caller access.Caller, within Within) ([]store.TagCount, error) {
	q, err := s.query(ctx, caller, within.Filter())
	if err != nil {
		return nil, err
	}
	tags, err := store.TagsIn(ctx, s.store, q.Scope)
	if err != nil {
		return nil, fmt.Errorf("listing tags: %w", err)
	}
	return append([]store.TagCount{}, tags...), nil
}

// query turns a filter into a store query for the links that the caller may see.
func (s *Service) query(ctx context.Context, caller access.Caller, f Filter) (q store.Query, err error) {
	q = store.Query{Text: norm.NFC.String(strings.TrimSpace(f.Text)), Tag: f.Tag, Owner: f.Owner, Limit: f.Limit}
	q.Scope, err = s.scope(ctx, caller, f)
	if err != nil {
		return q, err
	}
	if err := caller.Narrow(&q); err != nil {
		return q, err
	}
	if words := q.Text + q.Tag + string(q.Owner); !utf8.ValidString(words) || strings.ContainsRune(words, 0) {
		return q, fault.New(fault.Invalid, "the search is not text: it holds a NUL or invalid UTF-8").In("q")
	}
	key, own, err := s.keyOf(ctx, caller, q.Text)
	if err != nil {
		return q, err
	}
	if own && key.Code != "" {
		q.Text = key.Code
	}
	if f.Domain != nil {
		domain, err := s.knownDomain(ctx, caller, *f.Domain)
		if err != nil {
			return q, err
		}
		q.Domain = &domain
	}
	if q.Limit == 0 {
		q.Limit = DefaultPage
	}
	if q.Limit < 1 || q.Limit > MaxPage {
		return q, fault.New(fault.Invalid, "limit must be from 1 to %d, not %d", MaxPage, q.Limit).In("limit")
	}
	q.Statuses, err = parseStatuses(f.Status)
	if err != nil {
		return q, err
	}
	q.Order, err = parseOrder(f.Sort)
	if err != nil {
		return q, err
	}
	q.After, err = parseCursor(f.Cursor)
	return q, err
}

func parseStatuses(text string) ([]store.Status, error) {
	if text == "all" {
		text = "active,disabled,quarantined,deleted"
	}
	var statuses []store.Status
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		switch status := store.Status(name); status {
		case store.StatusActive, store.StatusDisabled, store.StatusQuarantined, store.StatusDeleted:
			statuses = append(statuses, status)
		default:
			return nil, fault.New(fault.Invalid, "status must be active, disabled, quarantined, deleted or all, not %s", fault.Quote(name)).In("status")
		}
	}
	return statuses, nil
}

func parseOrder(text string) (store.Order, error) {
	switch text {
	case "", "newest":
		return store.Newest, nil
	case "oldest":
		return store.Oldest, nil
	case "clicks":
		return store.MostClicked, nil
	}
	return 0, fault.New(fault.Invalid, "sort must be newest, oldest or clicks, not %s", fault.Quote(text)).In("sort")
}

func parseCursor(text string) (store.Cursor, error) {
	if text == "" {
		return store.Cursor{}, nil
	}
	if raw, err := base64.RawURLEncoding.DecodeString(text); err == nil && len(raw) > 8 && raw[0] < 0x80 {
		if clicks, n := binary.Uvarint(raw[8:]); n == len(raw)-8 && clicks < 1<<63 {
			return store.Cursor{ID: store.LinkID(binary.BigEndian.Uint64(raw)), Clicks: clicks}, nil
		}
	}
	return store.Cursor{}, fault.New(fault.Invalid, `the cursor is not the "next" of an earlier page`).In("cursor")
}
