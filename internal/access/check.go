package access

import (
	"hop/internal/platform/fault"
	"hop/store"
)

// Target says to whom the object of an action belongs.
type Target struct {
	Owner store.Owner
}

// Link returns the target that a link is.
func Link(l *store.Link) Target { return Target{Owner: l.Owner} }

// OwnedBy returns the target for what belongs to an account.
func OwnedBy(name store.Owner) Target { return Target{Owner: name} }

// Can reports whether the role allows the action on anything.
func (r Role) Can(a Action) bool { return r.reach(a) != none }

// CanOnAll reports whether the role allows the action on everything, whoever owns it.
func (r Role) CanOnAll(a Action) bool { return r.reach(a) == all }

// Can reports whether the caller may take the action on anything.
func (c Caller) Can(a Action) bool { return c.Role.Can(a) }

// CanOnAll reports whether the caller may take the action on everything, whoever owns it.
func (c Caller) CanOnAll(a Action) bool { return c.Role.CanOnAll(a) }

// CanOn reports whether the caller may take the action on the target.
func (c Caller) CanOn(a Action, t Target) bool {
	return c.CanOnAll(a) || c.Can(a) && t.Owner == c.Name
}

// Check is Can, with an error that explains a refusal.
func (c Caller) Check(a Action) error {
	if c.Can(a) {
		return nil
	}
	return c.refusal(a)
}

// CheckOn is CanOn, with an error that explains a refusal.
func (c Caller) CheckOn(a Action, t Target) error {
	if c.CanOn(a, t) {
		return nil
	}
	return c.refusal(a)
}

func (c Caller) refusal(a Action) error {
	rule := policy[a]
	switch {
	case !c.SignedIn():
		return fault.New(fault.Unauthorized, "sign in or send a token first")
	case c.Can(a):
		return fault.New(fault.Forbidden, "only an admin may %s that are not their own", rule.verb)
	case rule.member != none:
		return fault.New(fault.Forbidden, "a %s may not %s", c.Role, rule.verb)
	case rule.viewer != none:
		return fault.New(fault.Forbidden, "only an admin or a viewer may %s", rule.verb)
	}
	return fault.New(fault.Forbidden, "only an admin may %s", rule.verb)
}

// CheckCreate is Check for CreateLinks. On a public installation, callers
// without credentials may create links too.
func (c Caller) CheckCreate(public bool) error {
	if public && c.Role == Anonymous {
		return nil
	}
	return c.Check(CreateLinks)
}

// Narrow limits a query to the links that the caller may see.
func (c Caller) Narrow(q *store.Query) error {
	if err := c.Check(ReadLinks); err != nil || c.CanOnAll(ReadLinks) {
		return err
	}
	if q.Owner != "" && q.Owner != c.Name {
		return fault.New(fault.Forbidden, "a member sees only their own links").In("owner")
	}
	q.Owner = c.Name
	return nil
}
