package links

import (
	"context"
	"fmt"
	"slices"

	"hop/internal/access"
	"hop/store"
)

// Revert makes a new version of a link that is like the old version to, if the link
// still has the given version. The link keeps all its codes, its owner, its workspace and any quarantine.
func (s *Service) Revert(ctx context.Context, caller access.Caller, ref Ref, version, to uint64) (Link, error) {
	return s.change(ctx, caller, ref, version, func(l *store.Link) error { return s.revert(ctx, caller, l, to) })
}

// RevertPreview is what Revert would do.
type RevertPreview struct {
	// Link is the link as it would be.
	Link    Link
	Changes []FieldChange
}

// PreviewRevert returns what Revert would change, and changes nothing.
func (s *Service) PreviewRevert(ctx context.Context, caller access.Caller, ref Ref, to uint64) (RevertPreview, error) {
	before, err := s.loadFor(ctx, caller, access.ChangeLinks, ref, AnyVersion)
	if err != nil {
		return RevertPreview{}, err
	}
	after := before
	after.Codes = slices.Clone(before.Codes)
	if err := s.revert(ctx, caller, &after, to); err != nil {
		return RevertPreview{}, err
	}
	view, err := s.viewOne(ctx, after)
	return RevertPreview{Link: view, Changes: differences(&before, &after)}, err
}

func (s *Service) revert(ctx context.Context, caller access.Caller, l *store.Link, to uint64) error {
	old, err := s.asOf(ctx, *l, to)
	if err != nil {
		return err
	}
	l.State, l.PasswordHash = old.State, old.PasswordHash
	e := editOf(l)
	e.Fields, e.Alias = fieldsOf(&old), old.Codes[0].Text
	return s.apply(ctx, caller, l, e)
}

// Restore undoes a link's deletion. A link that was disabled before it was deleted stays disabled.
func (s *Service) Restore(ctx context.Context, caller access.Caller, ref Ref, version uint64) (Link, error) {
	return s.change(ctx, caller, ref, version, func(l *store.Link) error { return s.restore(ctx, l) })
}

func (s *Service) restore(ctx context.Context, l *store.Link) (err error) {
	if l.State == store.Deleted {
		l.State, err = s.stateBeforeDeletion(ctx, l.ID)
	}
	return err
}

// stateBeforeDeletion returns Active for a link that was imported as deleted.
func (s *Service) stateBeforeDeletion(ctx context.Context, id store.LinkID) (store.State, error) {
	newest := store.RecordRange{Prefix: RevisionPrefix(id), Reverse: true, Limit: DefaultPage}
	for {
		rows, err := Revisions.List(ctx, s.store, newest)
		if err != nil {
			return store.Deleted, fmt.Errorf("reading the link's history: %w", err)
		}
		for _, row := range rows {
			if row.Value.State != store.Deleted {
				return row.Value.State, nil
			}
			newest.After = row.Key
		}
		if len(rows) < newest.Limit {
			return store.Active, nil
		}
	}
}
