package links

import (
	"context"
	"fmt"
	"slices"

	"hop/store"
)

// ClickedIDs returns the ids of the links that can have statistics, without reading the links
// that were never clicked. unstored lists, in ascending order, the links with clicks that the
// store does not have yet. The result may also hold links without clicks.
func (sel Selected) ClickedIDs(ctx context.Context, unstored []store.LinkID) ([]store.LinkID, error) {
	finder, ok := store.As[store.ClickedFinder](sel.service.store)
	if !ok || sel.health != "" {
		return sel.AllIDs(ctx)
	}
	ids, err := finder.ClickedLinks(ctx, sel.query, unstored)
	if err != nil {
		return nil, fmt.Errorf("finding the clicked links: %w", err)
	}
	return append(ids, store.IDs(sel.pasted)...), nil
}

// Among returns those of the links that have one of these ids.
func (sel Selected) Among(ids []store.LinkID) Selected {
	sel.query.IDs = append([]store.LinkID{}, ids...) // nil would stand for every link
	sel.pasted = slices.DeleteFunc(slices.Clone(sel.pasted), func(l store.Link) bool { return !slices.Contains(ids, l.ID) })
	return sel
}
