package links

import (
	"context"

	"hop/store"
)

// Attachment lets another package keep its records about links in step with them.
type Attachment struct {
	// Editing returns the writes that join the edit of a link. It may be nil.
	Editing func(before, after *store.Link) []store.RecordWrite
	// Purging returns the writes that join the purge of some links, given as they were.
	Purging func(context.Context, []store.Link) ([]store.RecordWrite, error)
	// Purged is called once those writes, if there were any, are committed.
	Purged func(context.Context)
}

// Attach adds an attachment. It must be called before the Service is used.
func (s *Service) Attach(a Attachment) { s.attachments = append(s.attachments, a) }

type attachments []Attachment

func (all attachments) editing(before, after *store.Link) (writes []store.RecordWrite) {
	for _, a := range all {
		if a.Editing != nil {
			writes = append(writes, a.Editing(before, after)...)
		}
	}
	return writes
}

// purging returns the writes that join a purge, and the attachments that gave any.
func (all attachments) purging(ctx context.Context, purged []store.Link) (writes []store.RecordWrite, involved attachments, err error) {
	if len(purged) == 0 {
		return nil, nil, nil
	}
	for _, a := range all {
		own, err := a.Purging(ctx, purged)
		if err != nil {
			return nil, nil, err
		}
		if len(own) > 0 {
			writes = append(writes, own...)
			involved = append(involved, a)
		}
	}
	return writes, involved, nil
}
