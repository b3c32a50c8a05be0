package transfer

import (
	"cmp"
	"context"
	"fmt"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/accounts/audit"
	"hop/internal/domains"
	"hop/internal/platform/fault"
	"hop/store"
)

// permit is a caller's right to one import, verification or export.
type permit struct {
	caller access.Caller
	action access.Action
	// workspace is empty for a run over the whole installation.
	workspace store.Workspace

	accounts *accounts.Service
	origin   accounts.Origin
}

// Check refuses an import, verification or export as the run itself would, so that no file is uploaded in vain.
func (s *Service) Check(ctx context.Context, caller access.Caller, action access.Action, workspace store.Workspace) error {
	_, err := s.authorize(ctx, caller, action, workspace)
	return err
}

// authorize refuses a run that the caller may not start. A confined token, or
// a guest who edits only one workspace, need not name the workspace.
func (s *Service) authorize(ctx context.Context, caller access.Caller, action access.Action, named store.Workspace) (permit, error) {
	p := permit{caller: caller, action: action, workspace: cmp.Or(named, caller.DefaultWorkspace()), accounts: s.cfg.Accounts}
	var err error
	if p.workspace == "" {
		err = caller.Check(action)
	} else {
		err = p.accounts.CheckWorkspace(ctx, caller, action, p.workspace)
	}
	if err != nil {
		return p, err
	}
	p.origin, err = p.accounts.OriginOf(ctx, caller)
	if err != nil {
		return p, fmt.Errorf("reading the account %q: %w", caller.Name, err)
	}
	return p, nil
}

// byEditor reports whether the right comes from a role in the workspace, and not from being an admin.
func (p *permit) byEditor() bool { return !p.caller.CanOnAll(p.action) }

// recheck ends a run whose caller has lost the right to it since it began.
func (p *permit) recheck(ctx context.Context) error {
	now, err := p.accounts.RightsNow(ctx, p.origin)
	if err != nil {
		return fmt.Errorf("reading the account %q: %w", p.caller.Name, err)
	}
	if !now.SignedIn() {
		return fault.New(fault.Unauthorized, "the token or the account that started this no longer works")
	}
	if !p.byEditor() {
		// The run uses an admin's rights, so a role in the workspace is not enough to go on.
		return now.Check(p.action)
	}
	return now.CheckOn(p.action, access.In(p.workspace))
}

// scope returns the links that the run covers. It is nil for all.
func (p *permit) scope() *store.Scope {
	if p.workspace == "" {
		return nil
	}
	return &store.Scope{Workspaces: []store.Workspace{p.workspace}}
}

// domainFor returns the domain that answers for a host. One that the caller
// may not know of is treated like a host that is not registered.
func (p *permit) domainFor(all *domains.Service, host string) *domains.Domain {
	if domain := all.ForHost([]byte(host)); domain.KnownTo(p.caller) {
		return domain
	}
	return all.ForHost(nil)
}

// auditEntry returns the run's entry in the audit log, without its detail.
func (s *Service) auditEntry(p *permit, action audit.Action) audit.Entry {
	target := cmp.Or(string(p.workspace), "all links")
	return audit.Entry{Time: s.cfg.Now(), Actor: p.caller.Name, Action: action, Target: target, Workspace: p.workspace}
}
