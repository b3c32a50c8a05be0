package links

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"hop/encode"
	"hop/internal/accounts/password"
	"hop/store"
)

// maxPasswordTries bounds the slow hashes that one draft can cost. Past it, a new link is made.
const maxPasswordTries = 3

// reusable returns an existing link that is all that the item asks for, or nil.
func (b *createBatch) reusable(ctx context.Context, item *batchItem) (*Link, error) {
	want := &item.link
	item.passwordTries = 0
	if err := b.lock(ctx, "reuse/"+digest(string(want.Owner), want.Domain, want.URL)); err != nil {
		return nil, err
	}
	for i := range b.change.Creates {
		if pending := &b.change.Creates[i]; item.fits(pending) {
			return new(b.view(pending, store.Tally{})), nil
		}
	}
	q := store.Query{URL: want.URL, Owner: want.Owner, Statuses: []store.Status{store.StatusActive}, Order: store.Oldest, Limit: 100}
	for page, err := range store.Pages(ctx, b.store, q) {
		if err != nil {
			return nil, fmt.Errorf("listing the links to reuse: %w", err)
		}
		for _, listed := range page {
			found, err := b.reuseIfFitting(ctx, item, listed)
			if found != nil || err != nil {
				return found, err
			}
		}
	}
	return nil, nil
}

// reuseIfFitting returns a listed link if it fits the item and still works, or else nil.
func (b *createBatch) reuseIfFitting(ctx context.Context, item *batchItem, listed store.Link) (*Link, error) {
	if item.link.Title == "" {
		fetched, err := b.titleFetched(ctx, &listed)
		if err != nil {
			return nil, err
		}
		if fetched {
			listed.Title = ""
		}
	}
	if !item.fits(&listed) {
		return nil, nil
	}
	// A list may show a link that is not durable yet, which a point read does not.
	// If that link was made with reuse too, the lock makes this commit start again.
	stored, err := b.source(ctx, nil).Link(listed.Key())
	if stored == nil || stored.Workspace != listed.Workspace {
		return nil, err
	}
	found, err := b.viewOne(ctx, *stored)
	if err != nil || found.Status != store.StatusActive || found.Expired(b.clock()) {
		return nil, err
	}
	if b.key.Key != "" {
		found.Health = nil // a replay could not repeat it
	}
	return &found, nil
}

// fits reports whether a link has all that the item asks for.
func (item *batchItem) fits(l *store.Link) bool {
	want, d := &item.link, item.draft
	if l.URL != want.URL || l.Domain != want.Domain || l.Workspace != want.Workspace || (l.PasswordHash == "") != (d.Password == "") {
		return false
	}
	if d.Alias != "" && !l.HasCode(want.Codes[0].Text) {
		return false
	}
	if d.CodeLength > encode.Length && (len(l.Codes) > 1 || l.Codes[0].Alias || len(l.Codes[0].Text) != d.CodeLength) {
		return false
	}
	have, asked := fieldsOf(l), fieldsOf(want)
	slices.Sort(have.Tags)
	slices.Sort(asked.Tags)
	if d.Ignore != nil {
		d.Ignore(&have, &asked)
	}
	if same := reflect.DeepEqual(have, asked); !same || d.Password == "" {
		return same
	}
	item.passwordTries++
	return item.passwordTries <= maxPasswordTries && password.Check(l.PasswordHash, d.Password)
}

// digest names a record after texts that it must not reveal.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
