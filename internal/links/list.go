package links

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// The sizes of a page of links.
const (
	DefaultPage = 50
	MaxPage     = 1000
)

// Filter asks for one page of a selection, in the words that users give.
type Filter struct {
	Selection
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
	selected, err := s.Select(ctx, caller, f.Selection)
	if err != nil {
		return Page{}, err
	}
	limit := cmp.Or(f.Limit, DefaultPage)
	if limit < 1 || limit > MaxPage {
		return Page{}, fault.New(fault.Invalid, "limit must be from 1 to %d, not %d", MaxPage, limit).In("limit")
	}
	order, err := parseOrder(f.Sort)
	if err != nil {
		return Page{}, err
	}
	after, err := parseCursor(f.Cursor)
	if err != nil {
		return Page{}, err
	}
	stored, err := selected.SortedBy(order).Page(ctx, after, limit)
	if err != nil {
		return Page{}, err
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
	q, err := s.query(ctx, caller, within.Selection())
	if err != nil {
		return nil, err
	}
	tags, err := store.TagsIn(ctx, s.store, q.Scope)
	if err != nil {
		return nil, fmt.Errorf("listing tags: %w", err)
	}
	return append([]store.TagCount{}, tags...), nil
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
	return store.Cursor{}, fault.BadCursor()
}
