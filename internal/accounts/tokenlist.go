package accounts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
	"hop/store"
)

// Tokens lists, newest first, the caller's own tokens and those of the
// workspaces that the caller manages. An admin gets every token.
func (s *Service) Tokens(ctx context.Context, c access.Caller) ([]Token, error) {
	if !c.CanSomewhere(access.ManageTokens) {
		if err := c.Check(access.ManageAccount); err != nil {
			return nil, err
		}
	}
	return s.tokensWhere(ctx, func(t credential) bool {
		return c.CanOn(access.ManageAccount, access.OwnedBy(t.Owner)) || c.CanOn(access.ManageTokens, access.In(t.Workspace))
	})
}

// ServiceTokensBy lists the service tokens that an account made, and those made with them. They
// go on working when the account is removed, and its holder may have seen their secrets.
func (s *Service) ServiceTokensBy(ctx context.Context, c access.Caller, name string) ([]Token, error) {
	if err := c.Check(access.ManageUsers); err != nil {
		return nil, err
	}
	row, err := s.account(ctx, name)
	if err != nil {
		return nil, err
	}
	if row.Value.ID == "" {
		return nil, noUser(name)
	}
	tokens, err := s.tokensWhere(ctx, row.Value.madeForAnother)
	return slices.DeleteFunc(tokens, func(t Token) bool { return t.User != "" }), err
}

func (a account) madeForAnother(t credential) bool {
	made := t.MakerID == a.ID || slices.Contains(t.EarlierMakers, a.ID)
	return a.ID != "" && made && t.AccountID != a.ID
}

func (s *Service) tokensWhere(ctx context.Context, match func(credential) bool) ([]Token, error) {
	rows, err := listAll(ctx, s.store, tokenTable)
	if err != nil {
		return nil, err
	}
	tokens := []Token{}
	for _, row := range rows {
		if !match(row.Value) {
			continue
		}
		owner, err := s.account(ctx, string(row.Value.Owner))
		if err != nil {
			return nil, err
		}
		token, err := s.showToken(ctx, row, owner.Value)
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, token)
	}
	slices.SortStableFunc(tokens, func(a, b Token) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return tokens, nil
}

func (s *Service) showToken(ctx context.Context, row store.Row[credential], owner account) (Token, error) {
	stored := row.Value
	holder, err := s.callerUnder(ctx, s.cache.Load(), owner, stored.grant())
	if err != nil {
		return Token{}, err
	}
	t := Token{
		ID: row.Key, Name: stored.Name, Kind: APIToken, Role: cmp.Or(holder.Role, stored.Role), Owner: stored.Owner,
		Scope: cmp.Or(stored.Scope, access.ScopeAll), State: TokenWorking,
		CreatedBy: stored.CreatedBy, CreatedAt: stored.CreatedAt, LastUsedAt: s.uses.latest(tokenKind, row),
	}
	if stored.Signature != "" {
		t.Kind = YOURLSKey
	}
	if !owner.Service {
		t.User = t.Owner
	}
	if stored.Workspace != "" {
		t.Workspace = &stored.Workspace
	}
	if !stored.ExpiresAt.IsZero() {
		t.ExpiresAt = &stored.ExpiresAt
	}
	switch {
	case stored.expired(s.now()):
		t.State = TokenExpired
	case !holder.SignedIn() || !holder.SeesWorkspace(stored.Workspace):
		t.State = TokenNoAccess
	}
	if stored.MakerID == "" || stored.MakerID == owner.ID {
		return t, nil
	}
	by, err := s.account(ctx, string(stored.CreatedBy))
	t.MakerRemoved = !by.Value.exists() || by.Value.ID != stored.MakerID
	return t, err
}

func (s *Service) recordToken(c access.Caller, action audit.Action, row store.Row[credential]) []store.RecordWrite {
	t := row.Value
	detail := fmt.Sprintf("%q of %s, role %s, scope %s", t.Name, t.Owner, t.Role, cmp.Or(t.Scope, access.ScopeAll))
	return s.record(c.Name, action, row.Key, t.Workspace, detail)
}

// revokeTokensOf returns the writes that revoke an account's tokens, and if asked the service tokens that it made.
func (s *Service) revokeTokensOf(ctx context.Context, c access.Caller, a account, withServiceTokens bool) ([]store.RecordWrite, error) {
	rows, err := listAll(ctx, s.store, tokenTable)
	if err != nil {
		return nil, err
	}
	var writes []store.RecordWrite
	for _, row := range rows {
		revoke := row.Value.AccountID == a.ID
		if withServiceTokens && a.madeForAnother(row.Value) {
			owner, err := s.account(ctx, string(row.Value.Owner))
			if err != nil {
				return nil, err
			}
			revoke = owner.Value.Service
		}
		if revoke {
			writes = append(append(writes, s.recordToken(c, audit.TokenRevoked, row)...), tokenTable.Delete(row))
		}
	}
	return writes, nil
}

// RevokeToken revokes one of the tokens that the caller can list, given its id
// or a name that only it has, and returns it.
func (s *Service) RevokeToken(ctx context.Context, c access.Caller, idOrName string) (Token, error) {
	tokens, err := s.Tokens(ctx, c)
	if err != nil {
		return Token{}, err
	}
	t, err := pickToken(tokens, idOrName)
	if err != nil {
		return Token{}, err
	}
	row, err := getByID(ctx, s.store, tokenTable, t.ID)
	if err != nil || row.Version == store.Absent {
		return t, err
	}
	own, err := s.account(ctx, string(c.Name))
	if err != nil {
		return Token{}, err
	}
	if err := c.CheckRevokeToken(own.Value.Role, t.Role, row.Value.Workspace); err != nil {
		return Token{}, err
	}
	if err := s.revoke(ctx, tokenTable, t.ID, s.recordToken(c, audit.TokenRevoked, row)); err != nil {
		return Token{}, err
	}
	s.log.Info("revoked a token", "id", t.ID, "owner", t.Owner, "by", c.Name)
	return t, nil
}

func pickToken(tokens []Token, idOrName string) (Token, error) {
	var named Token
	var ids []string
	for _, t := range tokens {
		if t.ID == idOrName {
			return t, nil
		}
		if nameKey(t.Name) == nameKey(idOrName) {
			named, ids = t, append(ids, t.ID)
		}
	}
	switch len(ids) {
	case 0:
		return Token{}, fault.New(fault.NotFound, `no token has that id or name; "hop token list" shows them`)
	case 1:
		return named, nil
	}
	return Token{}, fault.New(fault.Conflict, "%d tokens are named %q; revoke one by its id: %s", len(ids), named.Name, strings.Join(ids, ", "))
}

// revoke deletes a token or a session, and stores the audit entry that says so.
func (s *Service) revoke(ctx context.Context, table store.Table[credential], id string, entry []store.RecordWrite) error {
	write := table.Delete(store.Row[credential]{Key: id, Version: store.AnyVersion})
	if err := s.store.Commit(ctx, store.Change{Records: append(entry, write)}); err != nil {
		return fmt.Errorf("revoking a %s: %w", table.Kind, err)
	}
	return nil
}
