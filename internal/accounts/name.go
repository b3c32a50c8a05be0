package accounts

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// maxNameBytes is the length of the longest mail address.
const maxNameBytes = 254

// nameKey is the same for all spellings of one name.
func nameKey(name string) string { return store.Fold(norm.NFC.String(strings.TrimSpace(name))) }

// cleanLabel returns the name of a token as it is stored.
func cleanLabel(name string) (string, error) {
	name = strings.TrimSpace(name)
	switch {
	case name == "":
		return "", fault.New(fault.Invalid, "a name is required").In("name")
	case len(name) > maxNameBytes:
		return "", fault.New(fault.Invalid, "the name is longer than %d bytes", maxNameBytes).In("name")
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "", fault.New(fault.Invalid, "the name %q holds a character that cannot be shown", name).In("name")
	}
	return norm.NFC.String(name), nil
}

// cleanName returns the name of an account as it is stored.
func cleanName(name string) (store.Owner, error) {
	name, err := cleanLabel(name)
	if err != nil {
		return "", err
	}
	for i, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || i > 0 && (unicode.IsMark(r) || strings.ContainsRune(" .-@+'", r)) {
			continue
		}
		return "", fault.New(fault.Invalid,
			"the name %q cannot have %q there; start with a letter or digit, and go on with those, spaces and . _ - @ + '", name, r).In("name")
	}
	if reserved(name) != "" {
		return "", fault.New(fault.Invalid, "the name %q is reserved; choose another", name).In("name")
	}
	return store.Owner(name), nil
}

// reserved returns the built-in owner that has this name, if any.
func reserved(name string) store.Owner {
	for _, owner := range []store.Owner{access.LocalOwner, access.AnonymousOwner} {
		if nameKey(name) == nameKey(string(owner)) {
			return owner
		}
	}
	return ""
}

// account reads the account of a name. An unknown or malformed name gives an absent row.
func (s *Service) account(ctx context.Context, name string) (store.Row[account], error) {
	if _, err := cleanLabel(name); err != nil {
		return store.Row[account]{}, nil //nolint:nilerr // no account has such a name
	}
	row, err := accountTable.Get(ctx, s.store, nameKey(name))
	if err != nil {
		// The name is left out, since at a sign-in it may be a password in the wrong field.
		return row, fmt.Errorf("loading an account: %w", err)
	}
	return row, nil
}

// newAccount returns the row of a new account, ready to be stored. Links stay with
// a name when its account is removed, so that name is given out again only if
// it has no links or adopt asks for them.
func (s *Service) newAccount(ctx context.Context, name store.Owner, role access.Role, adopt bool) (store.Row[account], error) {
	row, err := s.account(ctx, string(name))
	if err != nil {
		return row, err
	}
	switch old := row.Value; {
	case old.isUser():
		return row, fault.New(fault.Conflict, "there is already a user named %q", old.Name).In("name")
	case old.exists():
		return row, fault.New(fault.Conflict, "there is already a service account named %q; choose another name, or remove it as you would a user", old.Name).In("name")
	case old.ErasingAs != "":
		return row, fault.New(fault.Conflict, "the name %q is being erased; try again when that is done", old.Name).In("name")
	case old.Removed:
		owns, err := s.hasLinks(ctx, store.Scope{Owner: old.Name})
		if err != nil {
			return row, err
		}
		if owns && !adopt {
			return row, fault.New(fault.Conflict, "the removed account %q still owns links; choose another name, "+
				"give the links another owner, or let the new user adopt them (--adopt-links, or adoptLinks in the API)", old.Name).In("name")
		}
		if owns {
			name = old.Name // the spelling that the links have
		}
	}
	row.Value = account{ID: rand.Text(), Name: name, Role: role, CreatedAt: s.stamp()}
	return row, nil
}

// hasLinks reports whether a scope has any link. It counts deleted links too, since they can be read and brought back.
func (s *Service) hasLinks(ctx context.Context, scope store.Scope) (bool, error) {
	statuses := []store.Status{store.StatusActive, store.StatusDisabled, store.StatusQuarantined, store.StatusDeleted}
	page, err := s.store.Links(ctx, store.Query{Scope: &scope, Statuses: statuses, Limit: 1})
	if err != nil {
		return false, fmt.Errorf("looking for links: %w", err)
	}
	return len(page.Links) > 0, nil
}

// Owner returns the spelling under which a user, a service account or a
// built-in owner owns links, and whether there is one of this name.
func (s *Service) Owner(ctx context.Context, name string) (store.Owner, bool, error) {
	if owner := reserved(name); owner != "" {
		return owner, true, nil
	}
	row, err := s.account(ctx, name)
	if err != nil || !row.Value.exists() {
		return "", false, err
	}
	return row.Value.Name, true, nil
}
