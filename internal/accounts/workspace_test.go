package accounts

import (
	"maps"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts/audit"
	"hop/internal/platform/fault"
	"hop/store"
)

func (s *site) addWorkspace(name string) {
	s.t.Helper()
	s.expect("", errOf(s.AddWorkspace(s.ctx, access.Local(), NewWorkspace{Name: name})))
}

// addMember adds a user to a workspace, and returns the secret of a token of theirs.
func (s *site) addMember(name string, role access.Role, in store.Workspace, as access.WorkspaceRole) string {
	s.t.Helper()
	s.addUser(name, role, "")
	s.expect("", errOf(s.SetMember(s.ctx, access.Local(), in, name, as)))
	return s.addToken(NewToken{Name: "own", User: name}).Secret
}

// caller returns who a token is now, on the other node.
func (s *site) caller(secret string) access.Caller {
	s.t.Helper()
	c, err := s.other.Authenticate(s.ctx, secret)
	s.expect("", err)
	return c
}

func (s *site) expectWorkspaces(secret string, want access.Memberships) {
	s.t.Helper()
	if got := s.caller(secret).Workspaces; !maps.Equal(got, want) {
		s.t.Fatalf("got the workspaces %v, want %v", got, want)
	}
}

func TestAccessFollowsMembership(t *testing.T) {
	s, admin := newSite(t), access.Local()
	s.addWorkspace("acme")
	s.addWorkspace("wiki")
	ann := s.addMember("ann", access.Member, "acme", access.WorkspaceManager)
	guest := s.addMember("gus", access.Guest, "acme", access.WorkspaceViewer)
	s.expectWorkspaces(ann, access.Memberships{"acme": access.WorkspaceManager})

	s.expect("", errOf(s.EditWorkspace(s.ctx, admin, "wiki", func(w *WorkspaceSettings) error { w.Open = true; return nil })))
	s.expectWorkspaces(ann, access.Memberships{"acme": access.WorkspaceManager, "wiki": access.WorkspaceEditor})
	s.expectWorkspaces(guest, access.Memberships{"acme": access.WorkspaceViewer})
	s.expect(fault.NotFound, errOf(s.Members(s.ctx, s.caller(guest), "wiki")))
	s.expect(fault.Forbidden, s.RemoveMember(s.ctx, s.caller(guest), "acme", "ann"))

	s.expect("", s.RemoveMember(s.ctx, s.caller(ann), "acme", "gus"))
	s.expectWorkspaces(guest, nil)
	if left, err := s.Workspaces(s.ctx, s.caller(guest)); len(left) != 0 || err != nil {
		t.Errorf("after leaving, the guest lists %v: %v", left, err)
	}
}

func TestANewWorkspaceInheritsNothingFromARemovedOne(t *testing.T) {
	s, admin := newSite(t), access.Local()
	s.addWorkspace("acme")
	ann := s.addMember("ann", access.Member, "acme", access.WorkspaceManager)
	bot := s.addToken(NewToken{Name: "bot", Workspace: "acme"})
	invitation := s.invite(admin, NewInvitation{Workspace: "acme"})
	s.expect(fault.Forbidden, s.RemoveWorkspace(s.ctx, s.caller(ann), "acme"))
	s.expect("", s.RemoveWorkspace(s.ctx, admin, "acme"))
	s.expectEntries(admin, audit.Filter{Action: "token.revoked"}, "token.revoked "+bot.ID)
	s.expectEntries(admin, audit.Filter{Action: "member.removed"}, "member.removed ann")
	s.addWorkspace("acme")
	s.expectWorkspaces(ann, nil)
	s.expect(fault.Unauthorized, errOf(s.Authenticate(s.ctx, bot.Secret)))
	s.expect(fault.NotFound, errOf(s.Offer(s.ctx, invitation)))
}

func TestOnlyAnEmptyWorkspaceIsRemoved(t *testing.T) {
	s := newSite(t)
	s.addWorkspace("acme")
	at := s.stamp()
	link := store.Link{
		ID: store.NewLinkID(at, 1), Version: 1, Codes: []store.Code{{Text: "abc"}}, Owner: "ann", Workspace: "acme",
		URL: "https://example.com/", State: store.Deleted, CreatedAt: at, UpdatedAt: at,
	}
	s.expect("", s.db.Commit(s.ctx, store.Change{Creates: []store.Link{link}}))
	s.expect(fault.Conflict, s.RemoveWorkspace(s.ctx, access.Local(), "acme"))
}

func TestConfinedTokens(t *testing.T) {
	s, admin := newSite(t), access.Local()
	s.addWorkspace("acme")
	s.addWorkspace("other")
	ann := s.caller(s.addMember("ann", access.Member, "acme", access.WorkspaceEditor))
	s.expect(fault.NotFound, errOf(s.CreateToken(s.ctx, ann, NewToken{Name: "t", User: "ann", Workspace: "other"})))
	tomorrow := s.time.Add(24 * time.Hour)
	token, err := s.CreateToken(s.ctx, ann, NewToken{Name: "t", User: "ann", Workspace: "acme", ExpiresAt: &tomorrow})
	s.expect("", err)
	s.expectWorkspaces(token.Secret, access.Memberships{"acme": access.WorkspaceEditor})
	s.expect(fault.Forbidden, errOf(s.CreateToken(s.ctx, s.caller(token.Secret), NewToken{Name: "wider", User: "ann"})))

	expectState := func(want TokenState) {
		t.Helper()
		tokens, err := s.tokensWhere(s.ctx, func(c credential) bool { return c.Name == "t" })
		if err != nil || tokens[0].State != want || tokens[0].CreatedBy != "ann" {
			t.Fatalf("got %+v (%v), want the state %s", tokens, err, want)
		}
	}
	expectState(TokenWorking)
	s.expect("", s.RemoveMember(s.ctx, admin, "acme", "ann"))
	s.expectWorkspaces(token.Secret, nil)
	expectState(TokenNoAccess)
	s.time = tomorrow
	s.expect(fault.Unauthorized, errOf(s.Authenticate(s.ctx, token.Secret)))
	expectState(TokenExpired)
}

func TestAnAdminsViewerTokenStaysReadOnlyAfterADemotion(t *testing.T) {
	s := newSite(t)
	s.addWorkspace("acme")
	s.addUser("root", access.Admin, "")
	s.addMember("ann", access.Admin, "acme", access.WorkspaceManager)
	reader := s.addToken(NewToken{Name: "reader", User: "ann", Role: access.Viewer}).Secret
	s.expect("", errOf(s.SetRole(s.ctx, access.Local(), "ann", access.Viewer)))
	derived, err := s.CreateToken(s.ctx, s.caller(reader), NewToken{Name: "derived", User: "ann"})
	s.expect("", err)
	for _, secret := range []string{reader, derived.Secret} {
		s.expectWorkspaces(secret, access.Memberships{"acme": access.WorkspaceViewer})
	}
	s.expectWorkspaces(s.addToken(NewToken{Name: "later", User: "ann"}).Secret, access.Memberships{"acme": access.WorkspaceManager})
}

func TestServiceTokensOfARemovedPerson(t *testing.T) {
	s, admin := newSite(t), access.Local()
	s.addUser("root", access.Admin, "")
	made := map[string]CreatedToken{}
	for _, name := range []string{"ann", "bob"} {
		token, err := s.CreateToken(s.ctx, s.addUser(name, access.Admin, ""), NewToken{Name: name + "-bot"})
		s.expect("", err)
		made[name] = token
	}
	if listed, err := s.ServiceTokensBy(s.ctx, admin, "ann"); len(listed) != 1 || listed[0].ID != made["ann"].ID {
		t.Fatalf("ann made %+v: %v", listed, err)
	}
	s.expect("", s.RemoveUserAndServiceTokens(s.ctx, admin, "ann"))
	s.expect("", s.RemoveUser(s.ctx, admin, "bob"))
	if left, err := s.Tokens(s.ctx, admin); len(left) != 1 || left[0].ID != made["bob"].ID || !left[0].MakerRemoved {
		t.Errorf("the tokens left are %+v: %v", left, err)
	}

	// Bob goes on to make tokens with the one that he made.
	last := made["bob"]
	for _, name := range []string{"second", "third"} {
		var err error
		last, err = s.CreateToken(s.ctx, s.caller(last.Secret), NewToken{Name: name})
		s.expect("", err)
	}
	s.expect("", s.RemoveUserAndServiceTokens(s.ctx, admin, "bob"))
	if left, err := s.Tokens(s.ctx, admin); len(left) != 0 || err != nil {
		t.Errorf("the tokens left are %+v: %v", left, err)
	}
}

func TestAColleaguesServiceTokensOutlastWhoeverMadeHerToken(t *testing.T) {
	s := newSite(t)
	s.addUser("ada", access.Admin, "")
	laptop, err := s.CreateToken(s.ctx, s.addUser("bob", access.Admin, ""), NewToken{Name: "laptop", User: "ada"})
	s.expect("", err)
	shop, err := s.CreateToken(s.ctx, s.caller(laptop.Secret), NewToken{Name: "shop"})
	s.expect("", err)
	s.expect("", s.RemoveUserAndServiceTokens(s.ctx, access.Local(), "bob"))
	s.expect("", errOf(s.Authenticate(s.ctx, shop.Secret)))
}

func TestAViewerTokenOfFormatOneStaysReadOnly(t *testing.T) {
	s := newSite(t)
	s.addWorkspace("acme")
	s.addUser("root", access.Admin, "")
	s.addMember("ann", access.Admin, "acme", access.WorkspaceManager)
	reader := s.addToken(NewToken{Name: "reader", User: "ann", Role: access.Viewer})
	s.expect("", s.commit(s.ctx, func() ([]store.RecordWrite, error) {
		row, err := getByID(s.ctx, s.store, tokenTable, reader.ID)
		row.Value.ReadOnly, row.Value.maker = false, maker{} // format 1 stored neither
		return []store.RecordWrite{tokenTable.Put(row)}, err
	}))
	s.expect("", errOf(s.SetRole(s.ctx, access.Local(), "ann", access.Viewer)))
	s.expectWorkspaces(reader.Secret, access.Memberships{"acme": access.WorkspaceViewer})
}

func TestChangedGroupsTakeEffectWithoutASignIn(t *testing.T) {
	s := newSite(t)
	s.addWorkspace("acme")
	setGroups := func(grants ...GroupGrant) {
		t.Helper()
		s.expect("", errOf(s.EditWorkspace(s.ctx, access.Local(), "acme", func(w *WorkspaceSettings) error {
			w.Groups = grants
			return nil
		})))
	}
	sales, leads := GroupGrant{"sales", access.WorkspaceViewer}, GroupGrant{"leads", access.WorkspaceManager}
	setGroups(sales, leads)
	ann := Identity{Subject: "1", Name: "ann", Role: access.Member, Groups: []string{"sales", "leads"}}
	s.expect("", errOf(s.SignInIdentity(s.ctx, ann, "")))
	token := s.addToken(NewToken{Name: "own", User: "ann"}).Secret
	s.expectWorkspaces(token, access.Memberships{"acme": access.WorkspaceManager})
	s.expect(fault.Forbidden, errOf(s.SetMember(s.ctx, s.caller(token), "acme", "ann", access.WorkspaceManager)))
	own := s.invite(s.caller(token), NewInvitation{Workspace: "acme", WorkspaceRole: access.WorkspaceManager})
	s.expect(fault.Forbidden, errOf(s.AcceptAsCaller(s.ctx, s.caller(token), own)))
	s.expect("", errOf(s.Offer(s.ctx, own)))
	setGroups(sales)
	s.expectWorkspaces(token, access.Memberships{"acme": access.WorkspaceViewer})
	setGroups()
	s.expectWorkspaces(token, nil)
}
