package links

import (
	"context"
	"errors"
	"slices"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// MaxBatch is the most drafts that one call may hold.
const MaxBatch = 1000

// Result is the outcome of one draft: a link or an error.
type Result struct {
	Link *Link
	// Reused is set if the link existed before.
	Reused bool
	Err    *fault.Error
}

// Create makes one link, or with Reuse perhaps finds it.
func (s *Service) Create(ctx context.Context, caller access.Caller, d Draft, key Idempotency) (link Link, reused bool, err error) {
	results, err := s.CreateAll(ctx, caller, []Draft{d}, key)
	if err != nil {
		return Link{}, false, err
	}
	if results[0].Err != nil {
		return Link{}, false, results[0].Err
	}
	return *results[0].Link, results[0].Reused, nil
}

// CreateAll returns a result for each draft, in order. The good drafts are
// stored in one commit, and a bad one stops no other.
func (s *Service) CreateAll(ctx context.Context, caller access.Caller, drafts []Draft, key Idempotency) ([]Result, error) {
	if err := caller.CheckCreate(s.public); err != nil {
		return nil, err
	}
	b := batch{Service: s, caller: caller, key: key, items: make([]batchItem, len(drafts))}
	if results, err := b.replay(ctx); results != nil || err != nil {
		return results, err
	}
	var good []*store.Link
	for i := range drafts {
		item := &b.items[i]
		item.draft = &drafts[i]
		link, err := s.prepare(ctx, caller, item.draft)
		if item.link = link; err == nil {
			good = append(good, &item.link)
		} else if !errors.As(err, &item.err) {
			return nil, err
		}
	}
	if err := s.admit(ctx, caller, len(drafts), good); err != nil {
		return nil, err
	}
	for {
		results, err := b.attempt(ctx)
		var conflict *store.ConflictError
		if !errors.As(err, &conflict) {
			return results, err
		}
		// A concurrent retry of this very request may be what it conflicts with.
		if results, err := b.replay(ctx); results != nil || err != nil {
			return results, err
		}
		if len(conflict.Records) == 0 {
			b.refuseTaken(ctx, conflict.Links)
		}
	}
}

// batch is the state of one CreateAll.
type batch struct {
	*Service
	caller access.Caller
	key    Idempotency
	answer store.Row[answer]
	items  []batchItem
	// change, guarded and chains are built anew by each attempt.
	change  store.Change
	guarded map[string]store.Row[struct{}]
	chains  chains
}

type batchItem struct {
	draft *Draft
	// link is as prepared. Each attempt gives it a new id, and a new code if
	// that is generated, which is all that a clash of either calls for.
	link store.Link
	id   store.LinkID
	err  *fault.Error
	// passwordTries counts the existing links whose password was compared.
	passwordTries int
}

func (b *batch) attempt(ctx context.Context) ([]Result, error) {
	b.change, b.guarded, b.chains = store.Change{}, nil, chains{}
	results := make([]Result, len(b.items))
	for i := range b.items {
		item := &b.items[i]
		if results[i].Err = item.err; item.err != nil {
			continue
		}
		var err error
		if results[i], err = b.place(ctx, item); err != nil && !errors.As(err, &results[i].Err) {
			return nil, err
		}
	}
	if len(b.change.Creates) > 0 {
		for _, row := range b.guarded {
			b.change.Records = append(b.change.Records, guards.Put(row))
		}
	}
	if b.key.Key != "" && slices.ContainsFunc(results, func(r Result) bool { return r.Link != nil }) {
		b.change.Records = append(b.change.Records, b.remember(results))
	}
	if len(b.change.Creates)+len(b.change.Records) == 0 {
		return results, nil
	}
	b.events.Created(ctx, &b.change)
	return results, b.store.Commit(ctx, b.change)
}

// place finds the item's link, or adds it to the change.
func (b *batch) place(ctx context.Context, item *batchItem) (Result, error) {
	item.id = 0
	if item.draft.Reuse {
		if found, err := b.reusable(ctx, item); found != nil || err != nil {
			return Result{Link: found, Reused: true}, err
		}
	}
	if item.link.PasswordHash == "" {
		item.link.PasswordHash = hashPassword(item.draft.Password)
	}
	link := item.link
	if err := b.identify(ctx, &link, item.draft.CodeLength); err != nil {
		return Result{}, err
	}
	creates := append(b.change.Creates, link) //nolint:gocritic // kept only if the checks pass
	if err := b.checkChain(ctx, creates); err != nil {
		return Result{}, err
	}
	b.change.Creates, item.id = creates, link.ID
	return Result{Link: new(b.view(&link, store.Tally{}))}, nil
}

// guard makes the commit fail if another one writes the same guard after this call.
func (b *batch) guard(ctx context.Context, key string) error {
	if _, ok := b.guarded[key]; ok {
		return nil
	}
	row, err := guards.Get(ctx, b.store, key)
	if err != nil {
		return err
	}
	if b.guarded == nil {
		b.guarded = map[string]store.Row[struct{}]{}
	}
	row.Expires = b.clock().Add(time.Hour)
	b.guarded[key] = row
	return nil
}

func (b *batch) refuseTaken(ctx context.Context, conflicts []store.LinkConflict) {
	for _, clash := range conflicts {
		item := &b.items[slices.IndexFunc(b.items, func(item batchItem) bool { return item.id == clash.ID })]
		if item.draft.Alias != "" && clash.Reason != store.IDTaken {
			item.err = b.aliasTaken(ctx, b.caller, item.link.Domain, clash)
		}
	}
}
