package links

import (
	"context"

	"hop/store"
)

// Attachment lets a package that builds on this one keep its records about links in step with them.
type Attachment struct {
	// Editing returns the writes that join the edit of a link.
	Editing func(before, after *store.Link) []store.RecordWrite
	// Purging returns the writes that join the purge of some links, given as they were.
	Purging func(context.Context, []store.Link) ([]store.RecordWrite, error)
	// Purged is called once those writes, if there were any, are committed.
	Purged func(context.Context)
}

// Attach must be called before the Service is used, with every function set.
func (s *Service) Attach(a Attachment) { s.attachment = a }

func (a *Attachment) editing(before, after *store.Link) []store.RecordWrite {
	if a.Editing == nil {
		return nil
	}
	return a.Editing(before, after)
}

func (a *Attachment) purging(ctx context.Context, purged []store.Link) ([]store.RecordWrite, error) {
	if a.Purging == nil || len(purged) == 0 {
		return nil, nil
	}
	return a.Purging(ctx, purged)
}
