package accounts

import (
	"fmt"
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

func TestNames(t *testing.T) {
	s := newSite(t)
	s.addUser("Zo\u00eb", access.Member, "")
	s.addToken(NewToken{Name: "ci"})
	for name, want := range map[string]fault.Code{
		"o'neil+go@example.com": "", "Ann Lee": "", "민수": "", strings.Repeat("a", 254): "",
		"ZOE\u0308": fault.Conflict, " CI ": fault.Conflict,
		"": fault.Invalid, "Local": fault.Invalid, "ANONYMOUS": fault.Invalid, "-rf": fault.Invalid, "=1+1": fault.Invalid, "..": fault.Invalid,
		"a/b": fault.Invalid, "link:1": fault.Invalid, "a\x00b": fault.Invalid, "a\u202eb": fault.Invalid, "a\xff": fault.Invalid, strings.Repeat("b", 3000): fault.Invalid,
	} {
		if err := errOf(s.AddUser(s.ctx, access.Local(), NewUser{Name: name})); codeOf(err) != want {
			t.Errorf("%.20q: got %v, want %q", name, err, want)
		}
	}
	s.expect(fault.Conflict, errOf(s.CreateToken(s.ctx, access.Local(), NewToken{Name: "zo\u00eb"})))
	s.expect(fault.Invalid, errOf(s.AddUser(s.ctx, access.Local(), NewUser{Name: "eve", Role: access.Anonymous})))
	s.expect(fault.Invalid, errOf(s.AddUser(s.ctx, access.Local(), NewUser{Name: "eve", Password: "short"})))

	for name, want := range map[string]store.Owner{"zo\u00eb": "Zo\u00eb", "CI": "ci", "local": access.LocalOwner, "eve": "", "a\x00b": ""} {
		if got, ok, err := s.Owner(s.ctx, name); got != want || ok != (want != "") || err != nil {
			t.Errorf("Owner(%q) = %q, %v, %v", name, got, ok, err)
		}
	}
	if users, err := s.Users(s.ctx, access.Local()); len(users) != 5 || err != nil {
		t.Errorf("users: %v, %v", users, err)
	}
}

func TestRemovedUserLeavesNothingToInherit(t *testing.T) {
	s := newSite(t)
	s.addUser("Ann", access.Member, goodPassword)
	token := s.addToken(NewToken{Name: "t", User: "ann"})
	_, session := s.signIn("ann", goodPassword)
	s.addLink("Ann")
	s.expect("", s.other.RemoveUser(s.ctx, access.Local(), "ann"))
	s.expect(fault.NotFound, s.RemoveUser(s.ctx, access.Local(), "ann"))
	s.expect(fault.Unauthorized, errOf(s.SignIn(s.ctx, "ann", goodPassword, "")))

	s.expect(fault.Conflict, errOf(s.AddUser(s.ctx, access.Local(), NewUser{Name: "ann"})))
	s.expect(fault.Conflict, errOf(s.CreateToken(s.ctx, access.Local(), NewToken{Name: "ann"})))
	if u, err := s.AddUser(s.ctx, access.Local(), NewUser{Name: "ann", AdoptLinks: true}); u.Name != "Ann" || u.HasPassword {
		t.Errorf("adopting gave %+v, %v", u, err)
	}
	s.expect(fault.Unauthorized, errOf(s.Authenticate(s.ctx, token.Secret)))
	s.expect(fault.Unauthorized, errOf(s.AuthenticateSession(s.ctx, session)))
	if tokens, err := s.Tokens(s.ctx, access.Local()); len(tokens) != 0 || err != nil {
		t.Errorf("tokens: %v, %v", tokens, err)
	}

	s.addUser("bob", access.Member, "")
	s.expect("", s.RemoveUser(s.ctx, access.Local(), "bob"))
	s.addUser("bob", access.Member, "") // he had no links

	// A deleted link can be read and brought back.
	deleted := store.Link{ID: 99, Version: 1, Owner: "bob", State: store.Deleted, Codes: []store.Code{{Text: "gone"}}, URL: "https://example.com/"}
	s.expect("", s.db.Commit(s.ctx, store.Change{Creates: []store.Link{deleted}}))
	s.expect("", s.RemoveUser(s.ctx, access.Local(), "bob"))
	s.expect(fault.Conflict, errOf(s.AddUser(s.ctx, access.Local(), NewUser{Name: "bob"})))
}

func TestOneAdminRemains(t *testing.T) {
	s := newSite(t)
	var admins []access.Caller
	for i := range 8 {
		admins = append(admins, s.addUser(fmt.Sprint("admin", i), access.Admin, ""))
	}
	gone := s.race(len(admins), func(node *Service, i int) error {
		if i%4 < 2 {
			return node.RemoveUser(s.ctx, admins[i], string(admins[i].Name))
		}
		return errOf(node.SetRole(s.ctx, admins[i], string(admins[i].Name), access.Viewer))
	})
	if gone != len(admins)-1 {
		t.Fatalf("%d of %d admins stepped down", gone, len(admins))
	}
	users, _ := s.Users(s.ctx, access.Local())
	for _, u := range users {
		s.expect("", s.RemoveUser(s.ctx, access.Local(), string(u.Name)))
	}
}

func TestSetup(t *testing.T) {
	s := newSite(t)
	s.expect(fault.Forbidden, errOf(s.Setup(s.ctx, "", "eve", goodPassword, "")))
	s.addToken(NewToken{Name: "ci"}) // an admin, but not a user
	token, err := s.SetupToken(s.ctx)
	if again, _ := s.other.SetupToken(s.ctx); err != nil || token == "" || again != token {
		t.Fatalf("the nodes have the tokens %q and %q: %v", token, again, err)
	}
	s.expect(fault.Forbidden, errOf(s.Setup(s.ctx, token+"x", "eve", goodPassword, "")))
	s.expect(fault.Invalid, errOf(s.Setup(s.ctx, token, "ann", "short", "")))

	var first SignedIn
	if won := s.race(6, func(node *Service, i int) error {
		in, err := node.Setup(s.ctx, token, fmt.Sprint("admin", i), goodPassword, "")
		if err == nil {
			first = in
		}
		return err
	}); won != 1 {
		t.Fatalf("the token was spent %d times", won)
	}
	if c, err := s.AuthenticateSession(s.ctx, first.Secret); c.Role != access.Admin {
		t.Errorf("signed in as %+v: %v", c, err)
	}
	if token, err := s.SetupToken(s.ctx); token != "" || err != nil {
		t.Errorf("after set-up: %q, %v", token, err)
	}

	s.expect("", s.RemoveUser(s.ctx, access.Local(), string(first.User)))
	next, _ := s.SetupToken(s.ctx)
	s.expect(fault.Forbidden, s.CheckSetupToken(s.ctx, token))
	s.addUser("bob", access.Member, "")
	s.expect("", s.CheckSetupToken(s.ctx, next))
	s.expect("", errOf(s.SetRole(s.ctx, access.Local(), "bob", access.Admin)))
	s.expect(fault.Forbidden, s.CheckSetupToken(s.ctx, next))
}
