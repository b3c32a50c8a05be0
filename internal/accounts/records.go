package accounts

import (
	"time"

	"hop/internal/access"
	"hop/store"
)

// The kinds, keys and JSON names in this file are part of the stored format.
const (
	accountKind  store.Kind = "account"
	tokenKind    store.Kind = "token"
	sessionKind  store.Kind = "session"
	identityKind store.Kind = "identity"
	rosterKind   store.Kind = "roster"

	rosterKey = "users"
)

var (
	accountTable  = store.Table[account]{Kind: accountKind}    // by nameKey
	tokenTable    = store.Table[credential]{Kind: tokenKind}   // by id
	sessionTable  = store.Table[credential]{Kind: sessionKind} // by id
	identityTable = store.Table[store.Owner]{Kind: identityKind}
	rosterTable   = store.Table[roster]{Kind: rosterKind}
)

// account is a user or a service account.
type account struct {
	// ID tells this account from an earlier or later one of the same name.
	ID      string      `json:"id"`
	Name    store.Owner `json:"name"`
	Service bool        `json:"service,omitempty"`
	// Role is Admin for a service account, whose tokens each have their own.
	Role     access.Role `json:"role"`
	Password string      `json:"password,omitempty"`
	// Identity is the key of the single sign-on identity that made the account.
	Identity string `json:"identity,omitempty"`
	// Epoch rises with each new password and ends the sessions of earlier epochs,
	// even one whose sign-in was still under way.
	Epoch     uint64    `json:"epoch,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	// Removed marks what is left of an account: a record that its name may still own links.
	Removed bool `json:"removed,omitempty"`
}

func (a account) exists() bool  { return a.ID != "" && !a.Removed }
func (a account) isUser() bool  { return a.exists() && !a.Service }
func (a account) isAdmin() bool { return a.isUser() && a.Role.Can(access.ManageUsers) }

// credential is a token or a session.
type credential struct {
	Owner     store.Owner `json:"owner"`
	AccountID string      `json:"accountId"`
	// Hash is the SHA-256 of the secret, which is too random to need a slow hash.
	Hash []byte `json:"hash,omitempty"`
	// Signature is a YOURLS key's secret. Such a key has no Hash.
	Signature string `json:"signature,omitempty"`
	// Name is a token's name, or a description of a session's browser.
	Name       string      `json:"name,omitempty"`
	Role       access.Role `json:"role,omitempty"`  // tokens only
	Epoch      uint64      `json:"epoch,omitempty"` // sessions only
	CreatedAt  time.Time   `json:"createdAt"`
	LastUsedAt time.Time   `json:"lastUsedAt,omitzero"`
}

// roster is rewritten by every change to who is an admin. That puts those
// changes in one order on all nodes, so a count of admins can be relied on.
type roster struct {
	// SetupToken is kept in the clear so that every node prints the same one.
	SetupToken string `json:"setupToken,omitempty"`
}
