package conversions

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// eraseBatch is how many conversions one commit deletes.
const eraseBatch = 500

// Delete removes a conversion. Its external id can then be reported again.
func (s *Service) Delete(ctx context.Context, caller access.Caller, id ID) error {
	if err := caller.CheckListing(access.ReadLinks); err != nil {
		return err
	}
	r, l, err := s.find(ctx, id)
	if err != nil {
		return err
	}
	if r == nil || !caller.CanOn(access.ReadLinks, access.Link(&l)) {
		return fault.New(fault.NotFound, "there is no conversion with the id %s", fault.Quote(string(id)))
	}
	if err := caller.CheckOn(access.ChangeLinks, access.Link(&l)); err != nil {
		return err
	}
	return s.remove(ctx, []store.Row[record]{{Value: *r}})
}

// find returns a conversion with its link, or nil if there is none or the link is purged.
func (s *Service) find(ctx context.Context, id ID) (*record, store.Link, error) {
	if !idPattern.MatchString(string(id)) {
		return nil, store.Link{}, nil
	}
	rows, err := byTime.List(ctx, s.store, store.RecordRange{Prefix: string(id) + "/", Limit: 1})
	if err != nil || len(rows) == 0 {
		return nil, store.Link{}, err
	}
	l, err := s.store.LinkByID(ctx, rows[0].Value.Link)
	if err != nil || l.State == store.Purged {
		return nil, l, err
	}
	return &rows[0].Value, l, nil
}

// remove deletes conversions, with the claims that they still hold.
func (s *Service) remove(ctx context.Context, rows []store.Row[record]) error {
	err := store.Retry(ctx, func() error {
		var writes []store.RecordWrite
		for _, row := range rows {
			r := &row.Value
			writes = append(writes,
				byTime.Delete(store.Row[record]{Key: r.timeKey(), Version: store.AnyVersion}),
				byLink.Delete(store.Row[record]{Key: r.linkKey(), Version: store.AnyVersion}))
			for _, key := range r.claimKeys() {
				held, err := claims.Get(ctx, s.store, key)
				if err != nil {
					return err
				}
				if held.Value.Conversion == r.ID {
					writes = append(writes, claims.Delete(held))
				}
			}
		}
		return s.store.Commit(ctx, store.Change{Records: writes})
	})
	if err != nil {
		return fmt.Errorf("deleting conversions: %w", err)
	}
	return nil
}

// notePurge returns the writes that join the purge of some links. A link can have
// too many conversions for that commit, so it only notes which are to be deleted.
func (s *Service) notePurge(ctx context.Context, purged []store.Link) ([]store.RecordWrite, error) {
	var writes []store.RecordWrite
	for i := range purged {
		l := &purged[i]
		if hasExperiment(l) {
			writes = append(writes, experiments.Delete(store.Row[experiment]{Key: l.ID.String(), Version: store.AnyVersion}))
		}
	}
	exist, err := s.anyExist(ctx)
	if exist {
		writes = append(writes, purgeNote(store.IDs(purged)))
	}
	return writes, err
}

func purgeNote(ids []store.LinkID) store.RecordWrite {
	return purges.Put(store.Row[[]store.LinkID]{Key: rand.Text(), Value: ids})
}

// eraseIfPurged deletes a conversion that was stored while its link was being purged.
func (s *Service) eraseIfPurged(ctx context.Context, id store.LinkID) {
	l, err := s.store.LinkByID(ctx, id)
	if err == nil && l.State == store.Purged && s.store.Commit(ctx, store.Change{Records: []store.RecordWrite{purgeNote([]store.LinkID{id})}}) == nil {
		s.finishPurges(ctx)
	}
}

// finishPurges deletes the conversions of the noted links. Nobody can read those any more, so a failure only delays it.
func (s *Service) finishPurges(ctx context.Context) {
	notes, err := purges.List(ctx, s.store, store.RecordRange{})
	for note := range slices.Values(notes) {
		if err == nil {
			err = s.finishPurge(ctx, note)
		}
	}
	if err != nil && ctx.Err() == nil {
		s.log.Warn("the conversions of purged links are not yet deleted", "error", err)
	}
}

func (s *Service) finishPurge(ctx context.Context, note store.Row[[]store.LinkID]) error {
	var found []store.Row[record]
	for _, id := range note.Value {
		for page, err := range byLink.Pages(ctx, s.store, store.RecordRange{Prefix: linkPrefix(id), Limit: eraseBatch}) {
			found = append(found, page...)
			if err == nil && len(found) >= eraseBatch {
				err, found = s.remove(ctx, found), nil
			}
			if err != nil {
				return err
			}
		}
	}
	if len(found) > 0 {
		if err := s.remove(ctx, found); err != nil {
			return err
		}
	}
	note.Version = store.AnyVersion
	return s.store.Commit(ctx, store.Change{Records: []store.RecordWrite{purges.Delete(note)}})
}
