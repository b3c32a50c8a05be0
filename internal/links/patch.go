package links

import (
	"context"
	"encoding/json"
	"fmt"

	"hop/internal/access"
	"hop/internal/platform/strictjson"
	"hop/store"
)

// Patch is a JSON merge patch of an Edit. It holds no plain password, so it may be stored.
type Patch struct {
	Fields map[string]json.RawMessage `json:"fields"`
	// PasswordHash is nil to keep a link's password, and empty to remove it.
	PasswordHash *string `json:"passwordHash,omitempty"`
}

// ParsePatch checks the names and types of a patch's fields, and hashes its password.
func ParsePatch(text []byte) (Patch, error) {
	// The merge would silently drop an unknown field that is null.
	given, err := strictjson.Decode[Edit](text)
	if err != nil {
		return Patch{}, err
	}
	var p Patch
	if err := json.Unmarshal(text, &p.Fields); err != nil {
		return Patch{}, fmt.Errorf("decoding a patch: %w", err)
	}
	if p.Fields["password"] == nil {
		return p, nil
	}
	delete(p.Fields, "password")
	p.PasswordHash = new("")
	if given.Password != nil {
		if err := checkPassword(*given.Password); err != nil {
			return Patch{}, err
		}
		p.PasswordHash = new(hashPassword(*given.Password))
	}
	return p, nil
}

// Apply merges the patch into an edit.
func (p Patch) Apply(e *Edit) error {
	if err := strictjson.MergeFields(e, p.Fields); err != nil {
		return err
	}
	switch {
	case p.PasswordHash == nil:
	case *p.PasswordHash == "":
		e.Password = new("")
	default:
		e.passwordHash = *p.PasswordHash
	}
	return nil
}

// CheckCommonEdit refuses an edit that would be refused whichever link it was applied to,
// such as one that sets a title that is too long.
func (s *Service) CheckCommonEdit(ctx context.Context, caller access.Caller, edit func(*Edit) error) error {
	const url = "https://example.com/"
	// No account or workspace has this name, so any owner or workspace in the edit is a change.
	const unknown = "(unknown)"
	sample := store.Link{Codes: []store.Code{{}}, URL: url, Owner: unknown, Workspace: unknown, Options: store.Options{FallbackURL: url}}
	e := editOf(&sample)
	if err := edit(&e); err != nil {
		return err
	}
	c := validator{Service: s, err: s.setFields(&sample, e.Fields)}
	c.fail(setStatus(caller, &sample, e.Status))
	if e.Owner != unknown {
		c.fail(s.setOwner(ctx, caller, &sample, e.Owner))
	}
	if e.Workspace != unknown && e.Workspace != "" {
		c.fail(s.accounts.CheckWorkspace(ctx, caller, access.CreateLinks, e.Workspace))
	}
	return c.err
}
