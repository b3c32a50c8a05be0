package links

import (
	"cmp"
	"context"
	"fmt"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/platform/fault"
	"hop/store"
)

// A new link on a workspace's domain is in that workspace. But a link that was
// on the domain before it was given to the workspace stays with its holder, who
// may not know of the domain any more. Such a link is called stranded here. It
// can be found and edited, but gets no new code, and moves only to the domain's workspace.

// Within picks a part of the links that a caller may see. The zero value picks them all.
type Within struct {
	Workspace store.Workspace
	// Personal picks the caller's personal links. It is ignored if Workspace is set.
	Personal bool
}

// Selection returns a selection of the same links, less the deleted ones.
func (w Within) Selection() Selection { return Selection{Workspace: w.Workspace, Personal: w.Personal} }

// scope returns the links that a selection asks for by holder, or nil for all that the caller may see.
func (s *Service) scope(ctx context.Context, caller access.Caller, sel Selection) (*store.Scope, error) {
	switch {
	case sel.Workspace != "":
		err := s.accounts.CheckWorkspace(ctx, caller, access.ReadLinks, sel.Workspace)
		return &store.Scope{Workspaces: []store.Workspace{sel.Workspace}}, err
	case sel.Personal && caller.Can(access.ReadLinks):
		return &store.Scope{Owner: cmp.Or(sel.Owner, caller.Name)}, nil
	case sel.Personal:
		return &store.Scope{}, nil
	}
	return nil, nil
}

// place gives a new link its domain and workspace, if the caller may take the action there.
func (s *Service) place(
	ctx context.Context, caller access.Caller, action access.Action, l *store.Link, domainName string, named store.Workspace,
) error {
	if caller.SignedIn() && !caller.SeesWorkspace(named) {
		// This comes first, or someone who has just left would be told to register its domain.
		return access.NoWorkspace(named)
	}
	domain, err := s.domains.Resolve(ctx, caller, domainName)
	if err != nil {
		return err
	}
	l.Domain = domain.Host
	if !caller.SignedIn() {
		return nil // checkPlain refuses a workspace
	}
	l.Workspace = cmp.Or(named, domain.Workspace, caller.DefaultWorkspace())
	if err := s.checkHolder(ctx, caller, action, l); err != nil {
		return err
	}
	return checkDomainFits(caller, domain, l)
}

// checkHolder refuses a link whose workspace does not exist, or for which the caller may not take the action.
func (s *Service) checkHolder(ctx context.Context, caller access.Caller, action access.Action, l *store.Link) error {
	if l.Workspace == "" {
		return caller.CheckOn(action, access.Link(l))
	}
	return s.accounts.CheckWorkspace(ctx, caller, action, l.Workspace)
}

func stranded(domain *domains.Domain, l *store.Link) bool {
	return domain.Workspace != "" && domain.Workspace != l.Workspace
}

// checkDomainFits refuses a link that would be on the domain of a workspace other than its own.
func checkDomainFits(caller access.Caller, domain *domains.Domain, l *store.Link) error {
	switch {
	case !stranded(domain, l):
		return nil
	case domain.KnownTo(caller):
		return fault.New(fault.Invalid, "links on %s belong in the workspace %s", domain.Host, domain.Workspace).In("workspace")
	}
	return fault.New(fault.Invalid, "links on %s belong in another workspace; ask an admin", domain.Host).In("workspace")
}

// checkMayGrow refuses to let a stranded link answer more paths, which it would take from the domain's workspace.
func (s *Service) checkMayGrow(l *store.Link, field, consequence string) error {
	if !stranded(s.domains.ForHost([]byte(l.Domain)), l) {
		return nil
	}
	return fault.New(fault.Forbidden, "%s now belongs to a workspace that this link is not in, so the link %s",
		l.Domain, consequence).In(field)
}

// knowsDomain reports whether the caller may know of a domain, or has a link on it all the same.
func (s *Service) knowsDomain(ctx context.Context, caller access.Caller, domain *domains.Domain) (bool, error) {
	if domain.KnownTo(caller) {
		return true, nil
	}
	page, err := s.store.Links(ctx, store.Query{
		Domain: &domain.Host, Scope: caller.ScopeOf(access.ReadLinks), Statuses: store.AllStatuses(), Limit: 1,
	})
	if err != nil {
		return false, fmt.Errorf("listing the links of %s: %w", domain.Host, err)
	}
	return len(page.Links) > 0, nil
}

// move puts a link into a workspace, or with none makes it personal.
func (s *Service) move(ctx context.Context, caller access.Caller, l *store.Link, to store.Workspace) error {
	if err := caller.CheckOn(access.MoveLinks, access.Link(l)); err != nil {
		return fault.From(err).In("workspace")
	}
	moved := *l
	moved.Workspace = to
	if to == "" {
		// It becomes the caller's, unless the caller may give it back to whoever made it.
		_, exists, err := s.accounts.Owner(ctx, string(l.Owner))
		if err != nil {
			return err
		}
		if !exists || !caller.CanOn(access.CreateLinks, access.Link(&moved)) {
			moved.Owner = caller.Name
		}
	}
	if err := s.checkHolder(ctx, caller, access.CreateLinks, &moved); err != nil {
		return err
	}
	if err := checkDomainFits(caller, s.domains.ForHost([]byte(l.Domain)), &moved); err != nil {
		return err
	}
	*l = moved
	return nil
}

// holdWorkspace keeps the change from adding a link to a workspace that is being removed.
func (b *changeBuilder) holdWorkspace(ctx context.Context, name store.Workspace) error {
	if name == "" || b.held[name] {
		return nil
	}
	writes, err := b.accounts.HoldWorkspace(ctx, name)
	if err != nil {
		return err
	}
	if b.held == nil {
		b.held = map[store.Workspace]bool{}
	}
	b.held[name] = true
	b.change.Records = append(b.change.Records, writes...)
	return nil
}

// OtherWorkspace stands in a link's history for a workspace that the reader may not see. No workspace can have this name.
const OtherWorkspace store.Workspace = "(another workspace)"

// seenBy returns a past version of a link without the name of a workspace that the caller may not see.
func seenBy(caller access.Caller, l store.Link) store.Link {
	if !caller.SeesWorkspace(l.Workspace) {
		l.Workspace = OtherWorkspace
	}
	return l
}
