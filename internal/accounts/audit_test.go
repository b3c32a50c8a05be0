package accounts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
)

func (s *site) auditLog() *audit.Log {
	return audit.New(audit.Config{Store: s.db, Since: s.WorkspaceSince})
}

// expectEntries reads the log two entries at a time, and compares their actions and targets.
func (s *site) expectEntries(c access.Caller, f audit.Filter, want string) {
	s.t.Helper()
	var got []string
	for f.Limit = 2; ; {
		page, err := s.auditLog().List(s.ctx, c, f)
		s.expect("", err)
		for _, e := range page.Entries {
			got = append(got, fmt.Sprint(e.Action, " ", e.Target))
		}
		if page.Next == "" {
			break
		}
		f.Cursor = page.Next
	}
	if strings.Join(got, ", ") != want {
		s.t.Errorf("%+v\n got %s\nwant %s", f, strings.Join(got, ", "), want)
	}
}

func TestAuditLog(t *testing.T) {
	s, admin := newSite(t), access.Local()
	s.addWorkspace("acme")
	s.expect("", s.RemoveWorkspace(s.ctx, admin, "acme"))
	s.time = s.time.Add(time.Hour)
	later := s.time
	s.addWorkspace("acme")
	s.addWorkspace("other")
	ann := s.caller(s.addMember("ann", access.Member, "acme", access.WorkspaceManager))
	bob := s.caller(s.addMember("bob", access.Member, "other", access.WorkspaceEditor))
	s.db.full.Store(true)
	if s.RemoveMember(s.ctx, admin, "acme", "ann") == nil {
		t.Fatal("a member was removed on a full disk")
	}
	s.db.full.Store(false)

	s.expectEntries(ann, audit.Filter{}, "member.added ann, workspace.added acme")
	s.expectEntries(admin, audit.Filter{Workspace: "acme"}, "member.added ann, workspace.added acme, workspace.removed acme, workspace.added acme")
	s.expectEntries(admin, audit.Filter{Action: "user", Actor: "LOCAL"}, "user.added bob, user.added ann")
	s.expectEntries(admin, audit.Filter{To: later}, "workspace.removed acme, workspace.added acme")
	s.expectEntries(admin, audit.Filter{From: later, Action: "workspace"}, "workspace.added other, workspace.added acme")
	s.expect(fault.NotFound, errOf(s.auditLog().List(s.ctx, ann, audit.Filter{Workspace: "other"})))
	s.expect(fault.Forbidden, errOf(s.auditLog().List(s.ctx, bob, audit.Filter{})))
	s.expect(fault.Invalid, errOf(s.auditLog().List(s.ctx, admin, audit.Filter{Action: "users"})))

	s.expect("", s.auditLog().Prune(s.ctx, later))
	s.expectEntries(admin, audit.Filter{Action: "workspace"}, "workspace.added other, workspace.added acme")
	s.expectEntries(admin, audit.Filter{Workspace: "acme"}, "member.added ann, workspace.added acme")
}

func TestAFloodOfFailedSignInsAddsFewEntries(t *testing.T) {
	s := newSite(t)
	s.addUser("ann", access.Member, goodPassword)
	for i := range 500 {
		s.RecordRefusedSignIn(s.ctx, fmt.Sprint("typed secret ", i), "wrong password")
	}
	s.expect(fault.Unauthorized, errOf(s.SignIn(s.ctx, "ann", "typed secret", "")))
	s.summarizeFailures(s.ctx, s.time)
	page, err := s.auditLog().List(s.ctx, access.Local(), audit.Filter{Action: string(audit.SignInFailed)})
	s.expect("", err)
	entries := page.Entries
	if len(entries) != failuresRecorded+2 || !strings.HasPrefix(entries[0].Detail, "490 more") || entries[1].Target != "ann" ||
		strings.Contains(fmt.Sprint(entries), "typed secret") {
		t.Errorf("got %+v", entries)
	}
}

func TestAWrongCurrentPasswordIsAFailedSignIn(t *testing.T) {
	s := newSite(t)
	ann := s.addUser("ann", access.Member, goodPassword)
	s.expect(fault.Forbidden, s.ChangePassword(s.ctx, ann, "a guess", "another good password"))
	s.expectEntries(access.Local(), audit.Filter{Action: "session"}, "session.refused ann")
}
