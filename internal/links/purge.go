package links

import (
	"context"
	"fmt"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/links/health"
	"hop/store"
)

// ReportKind holds visitors' reports by link id. They may quote the
// destination, so a purge erases them with the link.
const ReportKind store.Kind = "report"

// Purge erases a link for good, with its history and statistics. Only its
// codes are kept, so that they are never issued again.
func (s *Service) Purge(ctx context.Context, caller access.Caller, ref Ref, version uint64) error {
	return s.withLockedLink(ctx, caller, access.PurgeLinks, ref, version, func(l store.Link) error {
		if l.Quarantined {
			if err := caller.Check(access.PurgeQuarantined); err != nil {
				return err
			}
		}
		history, err := Revisions.List(ctx, s.store, store.RecordRange{Prefix: RevisionPrefix(l.ID)})
		if err != nil {
			return fmt.Errorf("listing the history of link %s: %w", l.ID, err)
		}
		change := store.Change{Updates: []store.Link{{
			ID: l.ID, Version: l.Version + 1, Domain: l.Domain, Codes: l.Codes, Owner: l.Owner, Workspace: l.Workspace,
			State: store.Purged, CreatedAt: l.CreatedAt, UpdatedAt: s.now(),
			// Paths below it must stay gone, not pass to a shorter forwardPath link.
			Options: store.Options{ForwardPath: l.ForwardPath},
		}}}
		for _, row := range history {
			change.Records = append(change.Records, Revisions.Delete(row))
		}
		s.dropBacklinks(&l, &change.Updates[0], &change)
		report := store.Record{RecordKey: store.RecordKey{Kind: ReportKind, Key: l.ID.String()}}
		change.Records = append(change.Records, store.RecordWrite{Record: report, Expect: store.AnyVersion, Delete: true})
		change.Records = append(change.Records, health.EraseCheckup(l.ID)...)
		change.Records = append(change.Records, s.auditWrites(caller, audit.LinkPurged, &l, "")...)
		s.events.Updated(ctx, &change, &l)
		if err := s.store.Commit(ctx, change); err != nil {
			return fmt.Errorf("purging link %s: %w", l.ID, err)
		}
		s.clicks.Forget(l.ID)
		return nil
	})
}
