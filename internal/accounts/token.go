package accounts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// TokenKind says where a token is accepted.
type TokenKind string

// The kinds of token.
const (
	// APIToken is a bearer token. Only its hash is stored.
	APIToken TokenKind = "api"
	// YOURLSKey works only with AuthenticateYOURLS, whose protocol needs it
	// stored in the clear.
	YOURLSKey TokenKind = "yourls"
)

// Token describes a token, without its secret.
type Token struct {
	ID   string    `json:"id"`
	Name string    `json:"name"`
	Kind TokenKind `json:"kind"`
	// Role is the role in which the token acts now, which is lower than the one
	// it was given while its user is demoted.
	Role access.Role `json:"role"`
	// Owner owns the links that the token creates.
	Owner store.Owner `json:"owner"`
	// User is Owner, or empty if that is a service account.
	User       store.Owner `json:"user,omitempty"`
	CreatedAt  time.Time   `json:"createdAt"`
	LastUsedAt *time.Time  `json:"lastUsedAt"`
}

// CreatedToken is a new token with its secret, which is never shown again.
type CreatedToken struct {
	Token
	Secret string `json:"token"`
}

// NewToken describes a token to create.
type NewToken struct {
	Name string `json:"name"`
	// Role is the highest that the caller and the user allow, if empty.
	Role access.Role `json:"role,omitempty"`
	// User is who the token acts for. If empty, it acts as the service account
	// called Name, which is made on first use.
	User string `json:"user,omitempty"`
	// Kind is APIToken if empty, unless there is a Signature.
	Kind TokenKind `json:"kind,omitempty"`
	// Signature registers the key of an old YOURLS site in place of a new one.
	Signature string `json:"signature,omitempty"`
}

// CreateToken creates a token. Users may create their own; all others take an admin.
func (s *Service) CreateToken(ctx context.Context, c access.Caller, in NewToken) (CreatedToken, error) {
	if err := in.check(c); err != nil {
		return CreatedToken{}, err
	}
	var created CreatedToken
	err := s.commit(ctx, func() ([]store.RecordWrite, error) {
		owner, err := s.tokenOwner(ctx, in)
		if err != nil {
			return nil, err
		}
		row, secret := s.issue(tokenPrefix, owner.Value)
		row.Value.Name = in.Name
		if row.Value.Role, err = tokenRole(in.Role, c, owner.Value); err != nil {
			return nil, err
		}
		// The account is rewritten so that its removal cannot miss this token.
		writes := []store.RecordWrite{accountTable.Put(owner)}
		if in.Kind == YOURLSKey {
			if secret, err = s.freeSignature(ctx, in.Signature); err != nil {
				return nil, err
			}
			row.Value.Hash, row.Value.Signature = nil, secret
		}
		created = CreatedToken{s.token(row, owner.Value), secret}
		return append(writes, tokenTable.Put(row)), nil
	})
	if err != nil {
		return CreatedToken{}, err
	}
	s.log.Info("created a token", "id", created.ID, "owner", created.Owner, "role", created.Role, "by", c.Name)
	return created, nil
}

// check refuses what can be refused without the store, and fills in defaults.
func (in *NewToken) check(c access.Caller) (err error) {
	if in.User == "" {
		err = c.Check(access.CreateServiceTokens)
	} else {
		err = checkManages(c, in.User)
	}
	if err != nil {
		return err
	}
	if in.Signature = strings.TrimSpace(in.Signature); in.Signature != "" {
		if err := c.Check(access.RegisterSignatures); err != nil {
			return err
		}
		if in.Kind = cmp.Or(in.Kind, YOURLSKey); in.Kind == APIToken {
			return fault.New(fault.Invalid, "only a token of the kind yourls has a signature").In("signature")
		}
	}
	if in.Kind = cmp.Or(in.Kind, APIToken); in.Kind != APIToken && in.Kind != YOURLSKey {
		return fault.New(fault.Invalid, "%.40q is not a kind of token; use api or yourls", in.Kind).In("kind")
	}
	in.Name, err = cleanLabel(in.Name)
	return err
}

// tokenOwner returns the account that a new token is for, perhaps not yet stored.
func (s *Service) tokenOwner(ctx context.Context, in NewToken) (store.Row[account], error) {
	if in.User != "" {
		return s.user(ctx, in.User)
	}
	name, err := cleanName(in.Name)
	if err != nil {
		return store.Row[account]{}, err
	}
	row, err := s.account(ctx, in.Name)
	switch {
	case err != nil:
		return row, err
	case row.Value.isUser():
		return row, fault.New(fault.Conflict,
			"there is a user named %q; name them as the token's user, or give the token another name", row.Value.Name).In("name")
	case row.Value.exists():
		return row, nil
	}
	// A service account is its name, so it takes up where a removed one left off.
	claimed, err := s.claim(ctx, name, access.Admin, row.Value.Service)
	if fault.Is(err, fault.Conflict) {
		if now, _ := s.account(ctx, in.Name); now.Value.exists() {
			return s.tokenOwner(ctx, in) // made in the meantime
		}
	}
	claimed.Value.Service = true
	return claimed, err
}

func tokenRole(asked access.Role, c access.Caller, owner account) (access.Role, error) {
	if asked == "" {
		asked, _ = c.Role.CappedBy(owner.Role)
	}
	if _, err := access.ParseRole(string(asked)); err != nil {
		return "", err
	}
	if err := cmp.Or(c.Role.CheckGrant(asked), owner.Role.CheckGrant(asked)); err != nil {
		return "", err
	}
	return asked, nil
}

// Tokens lists every token to an admin and their own to others, newest first.
func (s *Service) Tokens(ctx context.Context, c access.Caller) ([]Token, error) {
	if err := c.Check(access.ManageAccount); err != nil {
		return nil, err
	}
	rows, err := tokenTable.List(ctx, s.store, store.RecordRange{})
	if err != nil {
		return nil, err
	}
	tokens := []Token{}
	for _, row := range rows {
		if !c.CanOn(access.ManageAccount, access.OwnedBy(row.Value.Owner)) {
			continue
		}
		owner, err := s.account(ctx, string(row.Value.Owner))
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, s.token(row, owner.Value))
	}
	slices.SortStableFunc(tokens, func(a, b Token) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return tokens, nil
}

func (s *Service) token(row store.Row[credential], owner account) Token {
	t := Token{
		ID: row.Key, Name: row.Value.Name, Kind: APIToken, Role: row.Value.Role, Owner: row.Value.Owner,
		CreatedAt: row.Value.CreatedAt, LastUsedAt: s.uses.latest(tokenKind, row),
	}
	if role, ok := t.Role.CappedBy(owner.Role); ok {
		t.Role = role
	}
	if row.Value.Signature != "" {
		t.Kind = YOURLSKey
	}
	if !owner.Service {
		t.User = t.Owner
	}
	return t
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
	// A weak token must not be able to lock its user's stronger ones out.
	if !c.Role.Covers(t.Role) {
		owner, err := s.account(ctx, string(c.Name))
		if err != nil {
			return Token{}, err
		}
		if !c.Role.Covers(owner.Value.Role) {
			return Token{}, fault.New(fault.Forbidden, "a %s token cannot revoke one with the role %s", c.Role, t.Role)
		}
	}
	if err := s.revoke(ctx, tokenTable, t.ID); err != nil {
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

func (s *Service) revoke(ctx context.Context, table store.Table[credential], id string) error {
	write := table.Delete(store.Row[credential]{Key: id, Version: store.AnyVersion})
	return s.store.Commit(ctx, store.Change{Records: []store.RecordWrite{write}})
}
