// Package access is hop's one access policy. It answers whether a caller may
// take an action, and which links a caller may see. No other package compares roles.
//
// A new permission is a constant and a row in policy.go, and a row in policy_test.go.
package access

import (
	"context"
	"net/netip"
	"time"

	"hop/store"
)

// The owners that no account may be named after.
const (
	// LocalOwner owns what is created by the CLI on the server's own machine.
	LocalOwner store.Owner = "local"
	// AnonymousOwner owns what is created without credentials.
	AnonymousOwner store.Owner = "anonymous"
)

// Caller is whoever a request acts for. The zero value may do nothing.
type Caller struct {
	Name store.Owner
	Role Role
	// Workspaces holds the caller's role in each workspace. It must not be changed.
	Workspaces Memberships
	// Confined, if set, is the workspace outside which the caller may do nothing.
	Confined store.Workspace
	// Scope is empty for ScopeAll.
	Scope TokenScope
	// ReadOnly keeps the caller a viewer in every workspace. A token that it makes is ReadOnly too.
	ReadOnly bool
	// Expires is when the caller's token ends, or zero. A token that it makes may not outlive it.
	Expires time.Time
	// Credential is the id of the token or session that was presented, if any.
	Credential string
	// ByToken is set if Credential is a token's.
	ByToken bool
	// Addr is the client's address. It is used for limits and never stored.
	Addr netip.Addr
}

// Local is the caller who can reach the data directory, and so may do anything.
func Local() Caller { return Caller{Name: LocalOwner, Role: Admin} }

// IsLocal reports whether this is the caller that Local returns.
func (c Caller) IsLocal() bool { return c.Name == LocalOwner && c.Role == Admin }

// ReaderOf is the caller who may read one workspace and nothing else, and is no
// one's account. A workspace's notification channel acts as it.
func ReaderOf(name store.Workspace) Caller {
	return Caller{Role: Guest, Workspaces: Memberships{name: WorkspaceViewer}, Confined: name, Scope: ScopeRead}
}

// Nobody is a caller without credentials.
func Nobody(addr netip.Addr) Caller {
	return Caller{Name: AnonymousOwner, Role: Anonymous, Addr: addr}
}

// SignedIn reports whether the caller acts for an account, or is the local caller.
func (c Caller) SignedIn() bool { return c.Role.OfAccount() }

type callerKey struct{}

// WithCaller returns a context that carries the caller.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerFrom returns the context's caller, or Nobody if it carries none.
func CallerFrom(ctx context.Context) Caller {
	if c, ok := ctx.Value(callerKey{}).(Caller); ok {
		return c
	}
	return Nobody(netip.Addr{})
}
