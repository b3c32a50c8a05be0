package audit

import (
	"context"
	"strings"

	"hop/internal/accounts/erasure"
	"hop/store"
)

// Erase is the erasure.Step of the audit log.
func Erase(ctx context.Context, p *erasure.Pass) error {
	for _, table := range []store.Table[Entry]{entries, workspaceEntries} {
		if err := erasure.Rewrite(ctx, p, table, func(e *Entry) bool { return e.Erase(p) }); err != nil {
			return err
		}
	}
	return nil
}

// Erase replaces a person's name in the entry, and reports whether it was there. It leaves
// hop's own words, which can be the same: a user may be named admin.
func (e *Entry) Erase(p *erasure.Pass) bool {
	byPerson := p.Owners(&e.Actor)
	kind, _, _ := strings.Cut(string(e.Action), ".")
	switch kind {
	case "user", "session", "member": // the target is an account, and the detail names none
		return p.Owners((*store.Owner)(&e.Target)) || byPerson
	case "domain": // the detail has URLs
		return byPerson
	}
	name := string(p.Name)
	return p.Text(&e.Detail, "role "+name, "scope "+name, "as "+name, "a new "+name) || byPerson
}
