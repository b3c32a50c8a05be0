package links

import (
	"context"

	"hop/store"
)

// Matcher tells which links belong to a selection, for a reader of records that name links by id.
// It remembers its answers, and is not safe for concurrent use.
type Matcher struct {
	// known holds the links met so far, with nil for those that do not belong.
	known map[store.LinkID]*store.Link
	// selected is nil if known holds every link that belongs.
	selected *Selected
}

// Only returns a Matcher of one link.
func Only(l *store.Link) *Matcher { return &Matcher{known: map[store.LinkID]*store.Link{l.ID: l}} }

// Matcher returns a Matcher of the links.
func (sel Selected) Matcher() *Matcher {
	return &Matcher{known: map[store.LinkID]*store.Link{}, selected: &sel}
}

// Few returns the ids of all the links if there are at most MaxPage, and otherwise nil.
func (m *Matcher) Few(ctx context.Context) ([]store.LinkID, error) {
	if m.selected != nil {
		page, err := m.selected.Page(ctx, store.Cursor{}, MaxPage)
		if err != nil {
			return nil, err
		}
		m.add(page.Links)
		if page.Next != (store.Cursor{}) {
			return nil, nil
		}
		m.selected = nil
	}
	ids := []store.LinkID{}
	for id, l := range m.known {
		if l != nil {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// LookUp finds out which of some links belong, so that Link can answer for them.
func (m *Matcher) LookUp(ctx context.Context, ids []store.LinkID) error {
	if m.selected == nil {
		return nil
	}
	var unknown []store.LinkID
	for _, id := range ids {
		if _, met := m.known[id]; !met {
			m.known[id] = nil
			unknown = append(unknown, id)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	page, err := m.selected.Among(unknown).Page(ctx, store.Cursor{}, len(unknown))
	m.add(page.Links)
	return err
}

// Link returns a link that was looked up, or nil if it does not belong.
func (m *Matcher) Link(id store.LinkID) *store.Link { return m.known[id] }

// ForgetPast drops the answers that can be looked up again, if there are more than limit.
func (m *Matcher) ForgetPast(limit int) {
	if m.selected != nil && len(m.known) > limit {
		clear(m.known)
	}
}

func (m *Matcher) add(found []store.Link) {
	for i := range found {
		m.known[found[i].ID] = &found[i]
	}
}
