package links

import (
	"context"
	"fmt"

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
