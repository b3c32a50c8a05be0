package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// A secret is a prefix, the credential's id and at least 128 random bits. The
// prefix lets people and secret scanners see what they have found.
const (
	tokenPrefix   = "hop_"
	sessionPrefix = "hops_"
	idLength      = 12
	idAlphabet    = "abcdefghijklmnopqrstuvwxyz234567"
)

func randomText() string { return strings.ToLower(rand.Text()) }

func isID(s string) bool { return len(s) == idLength && strings.Trim(s, idAlphabet) == "" }

// issue returns a new credential of an account, and its secret.
func (s *Service) issue(prefix string, a account) (store.Row[credential], string) {
	id := randomText()[:idLength]
	secret := prefix + id + randomText()
	hash := sha256.Sum256([]byte(secret))
	return store.Row[credential]{
		Key:   id,
		Value: credential{Owner: a.Name, AccountID: a.ID, Hash: hash[:], CreatedAt: s.stamp()},
	}, secret
}

// heldBy returns an account's tokens or sessions.
func (s *Service) heldBy(ctx context.Context, table store.Table[credential], a account) ([]store.Row[credential], error) {
	rows, err := table.List(ctx, s.store, store.RecordRange{})
	return slices.DeleteFunc(rows, func(row store.Row[credential]) bool { return row.Value.AccountID != a.ID }), err
}

// cache holds the credentials that have been looked up. A change to any of
// them, or to an account, replaces the whole cache. A reader takes the cache
// before it reads the store, so what it read before a revocation can only land
// in a cache that has been thrown away.
type cache struct {
	grants sync.Map // store.RecordKey → *grant, for stored credentials only
	yourls atomic.Pointer[[]store.Row[credential]]
}

func isCached(kind store.Kind) bool {
	return kind == accountKind || kind == tokenKind || kind == sessionKind
}

// grant is a credential with the account that it acts for.
type grant struct {
	store.Row[credential]
	account account
}

// grant returns nil if the credential or its account is gone.
func (s *Service) grant(ctx context.Context, table store.Table[credential], id string) (*grant, error) {
	cache, key := s.cache.Load(), store.RecordKey{Kind: table.Kind, Key: id}
	if g, ok := cache.grants.Load(key); ok {
		return g.(*grant), nil
	}
	row, err := table.Get(ctx, s.store, strings.Clone(id)) // id is part of a secret, which is not to be kept
	if err != nil || row.Version == store.Absent {
		return nil, err
	}
	owner, err := s.account(ctx, string(row.Value.Owner))
	if err != nil || !owner.Value.exists() || owner.Value.ID != row.Value.AccountID {
		return nil, err
	}
	g := &grant{row, owner.Value}
	cache.grants.Store(store.RecordKey{Kind: table.Kind, Key: row.Key}, g)
	return g, nil
}

// verify returns the grant that a secret opens, or nil.
func (s *Service) verify(ctx context.Context, table store.Table[credential], prefix, secret string) (*grant, error) {
	rest, ok := strings.CutPrefix(secret, prefix)
	if !ok || len(rest) <= idLength || !isID(rest[:idLength]) {
		return nil, nil
	}
	g, err := s.grant(ctx, table, rest[:idLength])
	if g == nil {
		return nil, err
	}
	hash := sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(hash[:], g.Value.Hash) != 1 {
		return nil, nil
	}
	return g, nil
}

// Authenticate returns the caller that an API token stands for, without an
// address, or fault.Unauthorized. It never writes to the store.
func (s *Service) Authenticate(ctx context.Context, secret string) (access.Caller, error) {
	g, err := s.verify(ctx, tokenTable, tokenPrefix, secret)
	if err != nil {
		return access.Caller{}, err
	}
	return s.tokenCaller(g)
}

// AuthenticateHeader is Authenticate for the value of an Authorization header.
func (s *Service) AuthenticateHeader(ctx context.Context, header string) (access.Caller, error) {
	scheme, secret, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return access.Caller{}, fault.New(fault.Unauthorized, `this needs the header "Authorization: Bearer TOKEN"; "hop token create NAME" makes a token`)
	}
	return s.Authenticate(ctx, strings.TrimSpace(secret))
}

func (s *Service) tokenCaller(g *grant) (access.Caller, error) {
	if g == nil {
		return access.Caller{}, fault.New(fault.Unauthorized, `the token is unknown or was revoked; "hop token create" makes a new one`)
	}
	role, ok := g.Value.Role.CappedBy(g.account.Role)
	if !ok {
		return access.Caller{}, fault.New(fault.Unauthorized,
			"this viewer token would read more than its user, who is now a member; create a new token")
	}
	s.uses.note(store.RecordKey{Kind: tokenKind, Key: g.Key}, s.stamp())
	return access.Caller{Name: g.account.Name, Role: role, Credential: g.Key}, nil
}
