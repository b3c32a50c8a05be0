package accounts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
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

	Workspace    *store.Workspace  `json:"workspace" doc:"The one workspace that the token sees, or null"`
	Scope        access.TokenScope `json:"scope" enum:"all,read,create,conversions"`
	ExpiresAt    *time.Time        `json:"expiresAt"`
	State        TokenState        `json:"state" enum:"working,expired,no_access"`
	CreatedBy    store.Owner       `json:"createdBy" doc:"Empty for a token from before hop recorded it"`
	MakerRemoved bool              `json:"makerRemoved,omitempty" doc:"The account that made the token has been removed"`
}

// TokenState says whether a token can be used.
type TokenState string

// The states of a token.
const (
	TokenWorking TokenState = "working"
	TokenExpired TokenState = "expired"
	// TokenNoAccess means that its user has left its workspace, or has lost the role that it needs.
	TokenNoAccess TokenState = "no_access"
)

// CreatedToken is a new token with its secret, which is never shown again.
type CreatedToken struct {
	Token
	Secret string `json:"token"`
}

// NewToken describes a token to create.
type NewToken struct {
	Name string `json:"name"`
	// Role is the highest that the caller and the user allow, if empty. For
	// a service token in a workspace it is then Member, which makes it an editor.
	Role access.Role `json:"role,omitempty" doc:"admin, member, viewer or guest. For a service token in a workspace, admin means manager, member (the default) means editor, and viewer means viewer"`
	// User is who the token acts for. If empty, it acts as the service account
	// called Name, which is made on first use.
	User string `json:"user,omitempty"`
	// Kind is APIToken if empty, unless there is a Signature.
	Kind TokenKind `json:"kind,omitempty"`
	// Signature registers the key of an old YOURLS site in place of a new one.
	Signature string `json:"signature,omitempty"`

	Workspace store.Workspace   `json:"workspace,omitempty" nullable:"true" doc:"Confines the token to this workspace"`
	Scope     access.TokenScope `json:"scope,omitempty" enum:"all,read,create,conversions"`
	ExpiresAt *time.Time        `json:"expiresAt,omitempty" nullable:"true"`
}

// CreateToken creates a token. Users may create their own; all others take an admin.
func (s *Service) CreateToken(ctx context.Context, c access.Caller, in NewToken) (CreatedToken, error) {
	if err := in.check(c, s.now()); err != nil {
		return CreatedToken{}, err
	}
	var created CreatedToken
	err := s.changeUsers(ctx, func(*usersLock) ([]store.RecordWrite, error) {
		owner, err := s.tokenOwner(ctx, in)
		if err != nil {
			return nil, err
		}
		row, secret := s.newCredential(tokenPrefix, owner.Value)
		if err := s.fillToken(ctx, c, in, owner.Value, &row.Value); err != nil {
			return nil, err
		}
		if in.Kind == YOURLSKey {
			if secret, err = s.chooseSignature(ctx, in.Signature); err != nil {
				return nil, err
			}
			row.Value.Hash, row.Value.Signature = nil, secret
		}
		token, err := s.showToken(ctx, row, owner.Value)
		created = CreatedToken{token, secret}
		// A new service account is stored with its first token.
		return append(s.recordToken(c, audit.TokenCreated, row), accountTable.Put(owner), tokenTable.Put(row)), err
	})
	if err != nil {
		return CreatedToken{}, err
	}
	s.log.Info("created a token", "id", created.ID, "owner", created.Owner, "role", created.Role, "by", c.Name)
	return created, nil
}

// fillToken gives a new token its name, its maker and its rights.
func (s *Service) fillToken(ctx context.Context, c access.Caller, in NewToken, owner account, token *credential) (err error) {
	token.Name, token.Workspace, token.Scope = in.Name, in.Workspace, in.Scope
	if in.ExpiresAt != nil {
		token.ExpiresAt = in.ExpiresAt.UTC().Truncate(time.Second)
	}
	if token.maker, err = s.makerOf(ctx, c); err != nil {
		return err
	}
	if token.EarlierMakers, err = s.makersOfToken(ctx, c); err != nil {
		return err
	}
	if token.Role, err = tokenRole(in.Role, c, owner); err != nil {
		return err
	}
	token.ReadOnly = c.ReadOnly
	holder, err := s.callerUnder(ctx, s.cache.Load(), owner, token.grant())
	if err != nil {
		return err
	}
	// The token stays read-only if its user is later made a viewer.
	token.ReadOnly = holder.ReadOnly
	if in.Workspace == "" {
		return nil
	}
	if _, err := s.workspace(ctx, c, in.Workspace); err != nil {
		return err
	}
	return c.CheckConfined(holder)
}

// makersOfToken returns the ids of the accounts that had a part in making the caller's
// service token, if there is one. What a user's token makes is that user's doing alone.
func (s *Service) makersOfToken(ctx context.Context, c access.Caller) ([]string, error) {
	if !c.ByToken {
		return nil, nil
	}
	h, err := s.holder(ctx, tokenTable, c.Credential)
	if err != nil {
		return nil, err
	}
	if _, err := s.tokenCaller(h); err != nil {
		return nil, err
	}
	if !h.account.Service {
		return nil, nil
	}
	makers := slices.Clone(h.Value.EarlierMakers)
	if id := h.Value.MakerID; id != "" && !slices.Contains(makers, id) {
		makers = append(makers, id)
	}
	return makers, nil
}

// check refuses what can be refused without the store, and fills in defaults.
func (in *NewToken) check(c access.Caller, now time.Time) (err error) {
	switch {
	case in.User != "":
		err = checkManages(c, in.User)
	case c.Can(access.ManageAccount) && !c.Can(access.CreateServiceTokens):
		err = fault.New(fault.Forbidden, "only an admin may create a token without a user; to create your own token, set its user to %s", c.Name).In("user")
	default:
		err = c.Check(access.CreateServiceTokens)
	}
	if err != nil {
		return err
	}
	in.Signature = strings.TrimSpace(in.Signature)
	if in.Signature != "" {
		if err := c.Check(access.RegisterSignatures); err != nil {
			return err
		}
		in.Kind = cmp.Or(in.Kind, YOURLSKey)
		if in.Kind == APIToken {
			return fault.New(fault.Invalid, "only a token of the kind yourls has a signature").In("signature")
		}
	}
	in.Kind = cmp.Or(in.Kind, APIToken)
	if in.Kind != APIToken && in.Kind != YOURLSKey {
		return fault.New(fault.Invalid, "%.40q is not a kind of token; use api or yourls", in.Kind).In("kind")
	}
	if in.User == "" && in.Workspace != "" {
		in.Role = cmp.Or(in.Role, access.Member)
	}
	if in.Scope, err = access.ParseScope(string(in.Scope)); err != nil {
		return err
	}
	if in.Name, err = cleanLabel(in.Name); err != nil {
		return err
	}
	return in.checkExpiry(c, now)
}

// checkExpiry keeps a token from outliving the token that makes it.
func (in *NewToken) checkExpiry(c access.Caller, now time.Time) error {
	switch {
	case in.ExpiresAt == nil && !c.Expires.IsZero():
		in.ExpiresAt = &c.Expires
	case in.ExpiresAt == nil:
	case !in.ExpiresAt.After(now) || in.ExpiresAt.UTC().Year() > 9999:
		return fault.New(fault.Invalid, "a token's expiry must lie in the future, and before the year 10000").In("expiresAt")
	case !c.Expires.IsZero() && in.ExpiresAt.After(c.Expires):
		return fault.New(fault.Forbidden, "a token cannot outlive the token that makes it, which expires at %s",
			c.Expires.Format(time.RFC3339)).In("expiresAt")
	}
	return nil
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
	// A new service account takes over the links of a removed one of the same name.
	service, err := s.newAccount(ctx, name, access.Admin, row.Value.Service)
	if fault.Is(err, fault.Conflict) {
		if now, _ := s.account(ctx, in.Name); now.Value.exists() {
			return s.tokenOwner(ctx, in) // made in the meantime
		}
	}
	service.Value.Service = true
	return service, err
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
