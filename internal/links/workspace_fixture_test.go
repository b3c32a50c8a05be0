package links

import (
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/domains"
	"hop/internal/links/health"
	"hop/internal/platform/fault"
	"hop/store"
)

func in(name store.Owner, role access.Role, workspaces access.Memberships) access.Caller {
	return access.Caller{Name: name, Role: role, Workspaces: workspaces}
}

// The people of the workspaces acme and globex. Ada and Bob are in neither.
var (
	mia = in("mia", access.Member, access.Memberships{"acme": access.WorkspaceManager, "globex": access.WorkspaceEditor})
	eve = in("eve", access.Member, access.Memberships{"acme": access.WorkspaceEditor})
	gus = in("gus", access.Guest, access.Memberships{"acme": access.WorkspaceEditor})
	val = in("val", access.Guest, access.Memberships{"acme": access.WorkspaceViewer})
	gil = in("gil", access.Guest, access.Memberships{"globex": access.WorkspaceManager})
)

// withWorkspaces runs a test on each store, with the workspaces acme and globex.
func withWorkspaces(t *testing.T, test func(*testing.T, *Service)) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, st store.Store) {
		s := newService(t, st)
		addWorkspaces(t, s, "acme", "globex")
		test(t, s)
	})
}

// giveBrand gives the further domain to a workspace.
func giveBrand(t *testing.T, s *Service, to store.Workspace) {
	must(s.domains.Edit(t.Context(), admin, brand, func(d *domains.DomainSettings) error {
		d.Workspace = to
		return nil
	}))
}

func draftIn(workspace store.Workspace, domain, alias string) Draft {
	d := draft(domain, alias, false)
	d.Workspace = workspace
	return d
}

func tryCreate(t *testing.T, s *Service, caller access.Caller, d Draft) error {
	_, _, err := s.Create(t.Context(), caller, d, Idempotency{})
	return err
}

func tryMove(t *testing.T, s *Service, caller access.Caller, l Link, to store.Workspace) (Link, error) {
	return s.Update(t.Context(), caller, l.Ref(), AnyVersion, func(e *Edit) error {
		e.Workspace = to
		return nil
	})
}

func errOf[T any](_ T, err error) error { return err }

// wantRefusal checks an error's code, and that its text has none of the secrets.
func wantRefusal(t *testing.T, what string, err error, code fault.Code, secrets ...string) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("%s gave %v, want %s", what, err, code)
		return
	}
	for _, secret := range secrets {
		if strings.Contains(err.Error(), secret) {
			t.Errorf("%s tells of %q: %v", what, secret, err)
		}
	}
}

// wantCodes checks the codes that a caller's list has, oldest first.
func wantCodes(t *testing.T, s *Service, caller access.Caller, f Filter, want string) {
	t.Helper()
	f.Sort = "oldest"
	page, err := s.List(t.Context(), caller, f)
	var codes []string
	for _, l := range page.Links {
		codes = append(codes, l.Code)
	}
	if got := strings.Join(codes, " "); got != want || err != nil {
		t.Errorf("%s lists %q by %+v, want %q; %v", caller.Name, got, f, want, err)
	}
}

// wantAudit checks the entries of one action, newest first, each as "actor target workspace detail".
func wantAudit(t *testing.T, s *Service, action audit.Action, want ...string) {
	t.Helper()
	log := audit.New(audit.Config{Store: s.store, Since: s.accounts.WorkspaceSince})
	var got []string
	for _, e := range must(log.List(t.Context(), admin, audit.Filter{Action: string(action)})).Entries {
		got = append(got, strings.TrimSpace(strings.Join([]string{string(e.Actor), e.Target, string(e.Workspace), e.Detail}, " ")))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Errorf("the entries of %s are %q, want %q", action, got, want)
	}
}

func markBroken(t *testing.T, s *Service, l store.Link) {
	checkup := &health.Checkup{Of: health.URLDigest(l.URL), Health: &health.Health{Status: health.Broken}}
	writes := health.ReplaceCheckup(store.Row[health.Checkup]{Key: l.ID.String()}, checkup)
	if err := s.store.Commit(t.Context(), store.Change{Records: writes}); err != nil {
		t.Fatal(err)
	}
}
