package accounts

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
)

func secretIn(url string) string { return url[strings.LastIndex(url, "=")+1:] }

// invite returns the secret of a new invitation.
func (s *site) invite(by access.Caller, in NewInvitation) string {
	s.t.Helper()
	created, err := s.Invite(s.ctx, by, in)
	s.expect("", err)
	return secretIn(created.URL)
}

func TestAnInvitationWorksOnce(t *testing.T) {
	s := newSite(t)
	s.addWorkspace("acme")
	s.addUser("taken", access.Member, "")
	secret := s.invite(access.Local(), NewInvitation{Workspace: "acme", WorkspaceRole: access.WorkspaceEditor})
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, secret+"a")))
	s.expect(fault.Conflict, errOf(s.Accept(s.ctx, secret, "TAKEN", goodPassword, "")))
	s.expect(fault.Invalid, errOf(s.Accept(s.ctx, secret, "gus", "short", "")))
	won := s.race(4, func(node *Service, i int) error {
		return errOf(node.Accept(s.ctx, secret, fmt.Sprint("gus", i), goodPassword, ""))
	})
	members, err := s.Members(s.ctx, access.Local(), "acme")
	if won != 1 || len(members) != 1 || members[0].Role != access.WorkspaceEditor {
		t.Fatalf("%d people accepted, and the members are %+v: %v", won, members, err)
	}
	if gus, _ := s.signIn(string(members[0].Account), goodPassword); gus.Role != access.Guest {
		t.Errorf("the new account is a %s", gus.Role)
	}
}

func TestWhenAnInvitationStopsWorking(t *testing.T) {
	s, admin := newSite(t), access.Local()
	s.addWorkspace("acme")
	s.addWorkspace("other")
	ann := s.caller(s.addMember("ann", access.Member, "acme", access.WorkspaceManager))
	s.expect(fault.Forbidden, errOf(s.Invite(s.ctx, ann, NewInvitation{Workspace: "acme", Role: access.Member})))
	s.expect(fault.NotFound, errOf(s.Invite(s.ctx, ann, NewInvitation{Workspace: "other"})))

	anns, revoked, old := s.invite(ann, NewInvitation{Workspace: "acme"}), s.invite(admin, NewInvitation{}), s.invite(admin, NewInvitation{})
	s.expect(fault.NotFound, s.RevokeInvitation(s.ctx, ann, idOf(invitationPrefix, revoked)))
	s.expect("", s.RevokeInvitation(s.ctx, admin, idOf(invitationPrefix, revoked)))
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, revoked)))

	s.expect("", errOf(s.Offer(s.ctx, anns)))
	s.expect("", s.RemoveMember(s.ctx, admin, "acme", "ann"))
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, anns)))

	s.expect("", errOf(s.Offer(s.ctx, old)))
	s.time = s.time.Add(InvitationLife)
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, old)))
}

func TestPasswordLink(t *testing.T) {
	s := newSite(t)
	var mailed string
	s.mail = func(_ context.Context, to, _, body string) error { mailed = to + " " + body; return nil }
	ann := s.addUser("ann", access.Member, goodPassword)
	_, session := s.signIn("ann", goodPassword)
	s.expect(fault.Forbidden, errOf(s.CreatePasswordLink(s.ctx, ann, "ann", "")))
	first, err := s.CreatePasswordLink(s.ctx, access.Local(), "ann", "")
	s.expect("", err)
	second, err := s.CreatePasswordLink(s.ctx, access.Local(), "ann", "Ann <ann@example.com>")
	if !second.Mailed || !strings.HasPrefix(mailed, "ann@example.com ") || !strings.Contains(mailed, second.URL) {
		t.Fatalf("got %+v (%v), and the mail %q", second, err, mailed)
	}
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, secretIn(first.URL))))
	s.expect("", errOf(s.Accept(s.ctx, secretIn(second.URL), "", "another good password", "")))
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, secretIn(second.URL))))
	s.expect(fault.Unauthorized, errOf(s.AuthenticateSession(s.ctx, session)))
	s.signIn("ann", "another good password")
}

func TestAServiceAccountsInvitationEndsWithItsRights(t *testing.T) {
	s, admin := newSite(t), access.Local()
	s.addWorkspace("acme")
	bot, helper := s.addToken(NewToken{Name: "bot"}), s.addToken(NewToken{Name: "helper", Role: access.Member})
	s.expect("", errOf(s.SetMember(s.ctx, admin, "acme", "helper", access.WorkspaceManager)))
	bots := s.invite(s.caller(bot.Secret), NewInvitation{Role: access.Admin})
	helpers := s.invite(s.caller(helper.Secret), NewInvitation{Workspace: "acme"})
	s.expect("", errOf(s.Offer(s.ctx, bots)))
	s.expect("", errOf(s.Offer(s.ctx, helpers)))

	s.expect("", errOf(s.RevokeToken(s.ctx, admin, bot.ID)))
	s.expect("", s.RemoveMember(s.ctx, admin, "acme", "helper"))
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, bots)))
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, helpers)))
}

func TestAnInvitationEndsWithTheTokenThatMadeIt(t *testing.T) {
	s := newSite(t)
	s.addWorkspace("acme")
	ann := s.caller(s.addMember("ann", access.Member, "acme", access.WorkspaceManager))
	invitation := s.invite(ann, NewInvitation{Workspace: "acme"})
	s.expect("", errOf(s.Offer(s.ctx, invitation)))
	s.expect("", errOf(s.RevokeToken(s.ctx, ann, ann.Credential)))
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, invitation)))
}

func TestALinkExpiresNoLaterThanTheTokenThatMadeIt(t *testing.T) {
	s := newSite(t)
	s.addUser("ann", access.Admin, "")
	inAnHour := s.now().Add(time.Hour)
	token := s.addToken(NewToken{Name: "brief", User: "ann", ExpiresAt: &inAnHour})
	link, err := s.CreatePasswordLink(s.ctx, s.caller(token.Secret), "ann", "")
	if err != nil || !link.ExpiresAt.Equal(*token.ExpiresAt) {
		t.Errorf("the link expires at %v, and its token at %v: %v", link.ExpiresAt, token.ExpiresAt, err)
	}
}

func TestAnInviteeCannotTakeARemovedName(t *testing.T) {
	s := newSite(t)
	s.addUser("ann", access.Member, "")
	s.expect("", s.RemoveUser(s.ctx, access.Local(), "ann"))
	secret := s.invite(access.Local(), NewInvitation{})
	s.expect(fault.Conflict, errOf(s.Accept(s.ctx, secret, "Ann", goodPassword, "")))
	s.expect("", errOf(s.Accept(s.ctx, secret, "anne", goodPassword, "")))
}

func TestMailNamesWhoInvites(t *testing.T) {
	s := newSite(t)
	var body string
	s.mail = func(_ context.Context, _, _, text string) error {
		body = text
		return nil
	}
	s.addWorkspace("acme")
	gus := s.caller(s.addMember("gus", access.Guest, "acme", access.WorkspaceManager))
	for want, by := range map[string]access.Caller{"gus invites you": gus, "An admin invites you": access.Local()} {
		s.expect("", errOf(s.Invite(s.ctx, by, NewInvitation{Workspace: "acme", Email: "ada@example.com"})))
		if !strings.HasPrefix(body, want) {
			t.Errorf("the mail is %q, want it to start with %q", body, want)
		}
	}
}

func TestManagersCanMailOnlySoManyInvitations(t *testing.T) {
	s := newSite(t)
	s.mail = func(context.Context, string, string, string) error { return nil }
	s.addWorkspace("acme")
	gus := s.caller(s.addMember("gus", access.Guest, "acme", access.WorkspaceManager))
	for range maxMails - 1 {
		s.mails.take("acme", s.time)
	}
	expectMailed := func(by access.Caller, want bool) {
		t.Helper()
		created, err := s.Invite(s.ctx, by, NewInvitation{Workspace: "acme", Email: "ada@example.com"})
		if err != nil || created.Mailed != want || (created.MailError == "") != want {
			t.Fatalf("got %+v (%v), want mailed to be %t", created, err, want)
		}
	}
	expectMailed(gus, true)
	expectMailed(gus, false)
	expectMailed(access.Local(), true)
	s.time = s.time.Add(mailPeriod)
	expectMailed(gus, true)
}
