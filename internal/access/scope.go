package access

import "hop/internal/platform/fault"

// TokenScope limits a token to some actions, whatever its role allows. The values are stored.
type TokenScope string

// The scopes. The rows of policy name those that allow each action.
const (
	ScopeAll         TokenScope = "all"
	ScopeRead        TokenScope = "read"
	ScopeCreate      TokenScope = "create"
	ScopeConversions TokenScope = "conversions"
)

// ParseScope returns the scope of this name, or ScopeAll for no name.
func ParseScope(name string) (TokenScope, error) {
	switch s := TokenScope(name); s {
	case "":
		return ScopeAll, nil
	case ScopeAll, ScopeRead, ScopeCreate, ScopeConversions:
		return s, nil
	}
	return "", fault.New(fault.Invalid, "%.40q is not a scope; use all, read, create or conversions", name).In("scope")
}

func (s TokenScope) allows(a Action) bool { return s == "" || s == ScopeAll || s == policy[a].scope }
