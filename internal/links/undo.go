package links

import (
	"context"
	"slices"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// Undo takes back the edit that made one version of a link. Unlike a revert, it also
// takes back a move, a new owner and a quarantine. It refuses a link that has been edited
// since, unless those edits cancel out. The checker's title and fallback are no edits.
func (b *Batch) Undo(ctx context.Context, l *store.Link, version uint64) (store.Link, error) {
	return b.update(ctx, l, func(l *store.Link) error {
		old, err := b.asOf(ctx, *l, version-1)
		if err != nil {
			return err
		}
		if l.Version == version {
			return b.returnTo(ctx, l, &old)
		}
		made, err := b.asOf(ctx, *l, version)
		if err != nil {
			return err
		}
		byChecker, err := b.onlyCheckerChanged(ctx, l, version)
		switch {
		case err != nil:
			return err
		case byChecker && old.Title == "" && made.Title == "":
			old.Title = l.Title
		case byChecker, sameContent(&made, l):
		case sameContent(&old, l):
			return nil // it has been undone already
		default:
			return fault.New(fault.Conflict, "the link has been edited since")
		}
		return b.returnTo(ctx, l, &old)
	})
}

func sameContent(a, b *store.Link) bool {
	return !slices.ContainsFunc(differences(a, b), func(c FieldChange) bool { return c.Field != "fallingBack" })
}

// returnTo makes l like an old version of it in everything but its codes.
func (b *Batch) returnTo(ctx context.Context, l, old *store.Link) error {
	if old.Quarantined != l.Quarantined {
		needed := access.LiftQuarantine
		if old.Quarantined {
			needed = access.Quarantine
		}
		if err := b.caller.Check(needed); err != nil {
			return err
		}
	}
	l.State, l.Quarantined, l.PasswordHash = old.State, old.Quarantined, old.PasswordHash
	e := editOf(l)
	e.Fields, e.Workspace = fieldsOf(old), old.Workspace
	// The move out of a workspace may have changed the owner. Back in it, the owner only says who made the link.
	movesBack := old.Workspace != "" && l.Workspace == ""
	if !movesBack {
		e.Owner = old.Owner
	}
	if err := b.apply(ctx, b.caller, l, e); err != nil {
		return err
	}
	if movesBack {
		l.Owner = old.Owner
	}
	return nil
}

// Comparison shows one change to a link.
type Comparison struct {
	Before Link `json:"before"`
	// After is nil for a purge.
	After   *Link         `json:"after,omitempty" doc:"Absent for a purge"`
	Changes []FieldChange `json:"changes"`
}

// Compare shows a caller two versions of a link that they may read.
func (s *Service) Compare(ctx context.Context, caller access.Caller, before, after store.Link) (Comparison, error) {
	before, after = seenBy(caller, before), seenBy(caller, after)
	first, err := s.viewOne(ctx, before)
	if err != nil || after.State == store.Purged {
		return Comparison{Before: first, Changes: []FieldChange{}}, err
	}
	second, err := s.viewOne(ctx, after)
	return Comparison{Before: first, After: &second, Changes: differences(&before, &after)}, err
}

// CompareVersion is Compare for a version of a link and the one before it.
func (s *Service) CompareVersion(ctx context.Context, caller access.Caller, id store.LinkID, version uint64) (Comparison, error) {
	l, err := s.store.LinkByID(ctx, id)
	if err := checkVisible(caller, &l, err, "the id "+id.String()); err != nil {
		return Comparison{}, err
	}
	before, err := s.asOf(ctx, l, version-1)
	if err != nil {
		return Comparison{}, err
	}
	after, err := s.asOf(ctx, l, version)
	if err != nil {
		return Comparison{}, err
	}
	return s.Compare(ctx, caller, before, after)
}
