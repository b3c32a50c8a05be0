// Package accounts knows who is asking: users, service accounts, their tokens
// and their sessions.
package accounts

import (
	"context"
	"net/netip"

	"hop/internal/platform/fault"
	"hop/store"
)

// Role is what a caller may do.
type Role string

// The roles. Anonymous is that of a request without credentials.
const (
	Admin     Role = "admin"
	Member    Role = "member"
	Viewer    Role = "viewer"
	Anonymous Role = "anonymous"
)

// The owners that no account may be named after.
const (
	// LocalOwner owns what is created by the CLI on the server's own machine.
	LocalOwner store.Owner = "local"
	// AnonymousOwner owns what is created without credentials.
	AnonymousOwner store.Owner = "anonymous"
)

// Caller is whoever a request acts for.
type Caller struct {
	Name store.Owner
	Role Role
	// Credential is the id of the token or session that was presented, if any.
	Credential string
	// Addr is the client's address. It is used for limits and never stored.
	Addr netip.Addr
}

// Local is the caller who can reach the data directory, and so may do anything.
func Local() Caller { return Caller{Name: LocalOwner, Role: Admin} }

// Nobody is a caller without credentials.
func Nobody(addr netip.Addr) Caller {
	return Caller{Name: AnonymousOwner, Role: Anonymous, Addr: addr}
}

// CanRead reports whether the caller may see what belongs to owner.
func (c Caller) CanRead(owner store.Owner) bool {
	return c.Role == Viewer || c.CanChange(owner)
}

// CanChange reports whether the caller may change what belongs to owner.
func (c Caller) CanChange(owner store.Owner) bool {
	return c.Role == Admin || c.Role == Member && c.Name == owner
}

// MustBeAdmin returns an error that names the action, unless the caller is an admin.
func (c Caller) MustBeAdmin(action string) error {
	if c.Role == Admin {
		return nil
	}
	return fault.New(fault.Forbidden, "only an admin may %s", action)
}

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
