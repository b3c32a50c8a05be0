package links

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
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
func (b *batch) reusable(ctx context.Context, item *batchItem) (*Link, error) {
	want := &item.link
	item.passwordTries = 0
	if err := b.guard(ctx, "reuse/"+digest(string(want.Owner), want.Domain, want.URL)); err != nil {
		return nil, err
	}
	for i := range b.change.Creates {
		if pending := &b.change.Creates[i]; item.fits(pending) {
			return new(b.view(pending, store.Tally{})), nil
		}
	}
	q := store.Query{URL: want.URL, Owner: want.Owner, Statuses: []store.Status{store.StatusActive}, Order: store.Oldest, Limit: 100}
	for {
		page, err := b.store.Links(ctx, q)
		if err != nil {
			return nil, err
		}
		for i := range page.Links {
			if want.Title == "" {
				if fetched, err := b.titleFetched(ctx, &page.Links[i]); err != nil {
					return nil, err
				} else if fetched {
					page.Links[i].Title = ""
				}
			}
			if !item.fits(&page.Links[i]) {
				continue
			}
			// A list may show a link that is not durable yet, which a point read does not.
			// If that link was made with reuse too, the guard makes this commit start again.
			stored, err := b.store.Link(ctx, page.Links[i].Key())
			if errors.Is(err, store.ErrNotFound) {
				continue
			}
			if err != nil {
				return nil, err
			}
			if found, err := b.viewOne(ctx, stored); err != nil || found.Status == store.StatusActive && !found.Expired(b.clock()) {
				if b.key.Key != "" {
					found.Health = nil // a replay could not repeat it
				}
				return &found, err
			}
		}
		if q.After = page.Next; q.After == (store.Cursor{}) {
			return nil, nil
		}
	}
}

func (item *batchItem) fits(l *store.Link) bool {
	want, d := &item.link, item.draft
	if l.URL != want.URL || l.Domain != want.Domain || (l.PasswordHash == "") != (d.Password == "") {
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
