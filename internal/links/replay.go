package links

import (
	"context"
	"fmt"
	"time"

	"hop/internal/platform/fault"
	"hop/store"
)

const replayLifetime = 24 * time.Hour

// Idempotency makes a create safe to repeat. The zero value asks for nothing.
type Idempotency struct {
	Key string
	// Request is what was asked, in any form that is the same for a repeat.
	Request string
}

// answer is the stored first answer to an idempotency key. It refers to links
// by id and version and holds nothing of them, so a purge leaves nothing here.
type answer struct {
	Request string       `json:"request"`
	Results []answerItem `json:"results"`
}

type answerItem struct {
	Link    store.LinkID `json:"link,omitzero"`
	Version uint64       `json:"version,omitzero"`
	Reused  bool         `json:"reused,omitzero"`
	Clicks  uint64       `json:"clicks,omitzero"`
	Bots    uint64       `json:"bots,omitzero"`
	Spent   uint64       `json:"spent,omitzero"`
	Err     *fault.Error `json:"error,omitzero"`
}

var answers = store.Table[answer]{Kind: "answer"}

// replay returns the first answer to the batch's key, or nil if there was none.
func (b *createBatch) replay(ctx context.Context) (results []Result, err error) {
	if b.key.Key == "" {
		return nil, nil
	}
	scope := string(b.caller.Name)
	if b.caller.Confined != "" {
		// One account's tokens for different workspaces are given to different people.
		scope += "\x00" + string(b.caller.Confined)
	}
	if !b.caller.SignedIn() {
		// Strangers share one name, so a key is theirs only with the same request.
		scope += "\x00" + b.key.Request
	}
	b.answer, err = answers.Get(ctx, b.store, digest(scope, b.key.Key))
	if err != nil {
		return nil, fmt.Errorf("reading the first answer to an idempotency key: %w", err)
	}
	if !b.answer.Live(b.clock()) {
		return nil, nil
	}
	if b.answer.Value.Request != digest(b.key.Key, b.key.Request) {
		return nil, fault.New(fault.IdempotencyMismatch, "the Idempotency-Key %s was used for another request in the last 24 hours; use a new key", fault.Quote(b.key.Key))
	}
	for _, item := range b.answer.Value.Results {
		result, err := b.replayItem(ctx, item)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (b *createBatch) replayItem(ctx context.Context, item answerItem) (Result, error) {
	if item.Err != nil {
		return Result{Err: item.Err}, nil //nolint:nilerr // the refusal is the result
	}
	link, err := b.store.LinkByID(ctx, item.Link)
	if err != nil {
		return Result{}, fmt.Errorf("reading link %s: %w", item.Link, err)
	}
	if link.State == store.Purged {
		return Result{Err: fault.New(fault.NotFound, "the link that this Idempotency-Key created has been purged")}, nil
	}
	movedAway := !b.caller.SeesWorkspace(link.Workspace)
	link, err = b.asOf(ctx, link, item.Version)
	if err != nil {
		return Result{}, err
	}
	if movedAway || !b.caller.SeesWorkspace(link.Workspace) {
		return Result{Err: fault.New(fault.NotFound, "the link that this Idempotency-Key created is no longer yours to see")}, nil
	}
	view := b.view(&link, store.Tally{Clicks: item.Clicks, Bots: item.Bots, Spent: item.Spent})
	return Result{Link: &view, Reused: item.Reused}, nil
}

// remember returns the write that stores results as the key's first answer.
func (b *createBatch) remember(results []Result) store.RecordWrite {
	row := b.answer
	row.Value, row.Expires = answer{Request: digest(b.key.Key, b.key.Request)}, b.clock().Add(replayLifetime)
	for _, r := range results {
		item := answerItem{Err: r.Err}
		if l := r.Link; l != nil {
			item = answerItem{Link: l.ID, Version: l.Version, Reused: r.Reused, Clicks: l.Clicks, Bots: l.Bots}
			if l.MaxClicks != nil {
				item.Spent = *l.MaxClicks - *l.ClicksLeft
			}
		}
		row.Value.Results = append(row.Value.Results, item)
	}
	return answers.Put(row)
}
