package accounts

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

func TestServiceTokens(t *testing.T) {
	s := newSite(t)
	if won := s.race(8, func(node *Service, _ int) error {
		return errOf(node.CreateToken(s.ctx, access.Local(), NewToken{Name: "bot"}))
	}); won != 8 {
		t.Errorf("%d of 8 first tokens were created", won)
	}
	first := s.addToken(NewToken{Name: "CI"})
	second := s.addToken(NewToken{Name: "ci", Role: access.Member})
	for secret, want := range map[string]access.Caller{
		first.Secret:  {Name: "CI", Role: access.Admin, Credential: first.ID},
		second.Secret: {Name: "CI", Role: access.Member, Credential: second.ID},
	} {
		if got, err := s.Authenticate(s.ctx, secret); got.Name != want.Name || got.Role != want.Role || got.Credential != want.Credential {
			t.Errorf("got %+v (%v), want %+v", got, err, want)
		}
	}
	for _, secret := range []string{"", "hop_", first.ID, "hop_" + first.ID, first.Secret + "a", "hop_" + first.ID + second.Secret[16:], "hop_\x00\xff" + first.Secret} {
		s.expect(fault.Unauthorized, errOf(s.Authenticate(s.ctx, secret)))
	}
	record, err := s.db.Record(s.ctx, tokenKind, first.ID)
	if err != nil || bytes.Contains(record.Value, []byte(first.Secret[16:])) {
		t.Errorf("stored %s: %v", record.Value, err)
	}

	s.expect(fault.Conflict, errOf(s.RevokeToken(s.ctx, access.Local(), "ci")))
	s.expect("", errOf(s.other.RevokeToken(s.ctx, access.Local(), first.ID)))
	s.expect(fault.Unauthorized, errOf(s.Authenticate(s.ctx, first.Secret)))
	s.expect("", errOf(s.RevokeToken(s.ctx, access.Local(), "ci")))
	s.expect(fault.NotFound, errOf(s.RevokeToken(s.ctx, access.Local(), "ci")))
	s.addLink("CI")
	if third := s.addToken(NewToken{Name: "Ci"}); third.Owner != "CI" || third.User != "" {
		t.Errorf("a new token is %+v", third.Token)
	}
}

func TestTokenRoles(t *testing.T) {
	s := newSite(t)
	for _, role := range []access.Role{access.Admin, access.Member, access.Viewer} {
		s.addUser(string(role), role, "")
	}
	for _, c := range []struct{ user, caller, asked, want access.Role }{
		{access.Admin, access.Admin, "", access.Admin}, {access.Admin, access.Admin, access.Viewer, access.Viewer}, {access.Member, access.Admin, "", access.Member}, {access.Viewer, access.Viewer, "", access.Viewer},
		{access.Admin, access.Member, "", access.Member}, {access.Admin, access.Member, access.Admin, ""}, {access.Admin, access.Member, access.Viewer, ""}, {access.Admin, access.Viewer, access.Member, ""},
		{access.Member, access.Admin, access.Admin, ""}, {access.Member, access.Member, access.Viewer, ""}, {access.Viewer, access.Viewer, access.Member, ""},
	} {
		token, err := s.CreateToken(s.ctx, access.Caller{Name: store.Owner(c.user), Role: c.caller}, NewToken{Name: "t", User: string(c.user), Role: c.asked})
		if token.Role != c.want || c.want == "" && codeOf(err) != fault.Forbidden {
			t.Errorf("%+v: got %q, %v", c, token.Role, err)
		}
	}
	for _, c := range []struct{ token, demotedTo, want access.Role }{
		{access.Admin, access.Member, access.Member}, {access.Admin, access.Viewer, access.Viewer}, {access.Member, access.Viewer, access.Viewer}, {access.Viewer, access.Viewer, access.Viewer}, {access.Viewer, access.Member, ""},
	} {
		s.expect("", errOf(s.SetRole(s.ctx, access.Local(), "admin", access.Admin)))
		token := s.addToken(NewToken{Name: "t", User: "admin", Role: c.token})
		s.expect("", errOf(s.Authenticate(s.ctx, token.Secret)))
		s.expect("", errOf(s.other.SetRole(s.ctx, access.Local(), "admin", c.demotedTo)))
		if got, err := s.Authenticate(s.ctx, token.Secret); got.Role != c.want {
			t.Errorf("%+v: got %q, %v", c, got.Role, err)
		}
	}
}

func TestWeakTokenCannotLockItsUserOut(t *testing.T) {
	s := newSite(t)
	s.addUser("root", access.Admin, goodPassword)
	browser, _ := s.signIn("root", goodPassword)
	weak := access.Caller{Name: "root", Role: access.Viewer}
	s.expect(fault.Forbidden, errOf(s.RevokeToken(s.ctx, weak, s.addToken(NewToken{Name: "t", User: "root"}).ID)))
	s.expect(fault.Forbidden, s.RevokeSession(s.ctx, weak, browser.Credential))
}

func TestRevocationOvertakesACacheFill(t *testing.T) {
	s := newSite(t)
	token := s.addToken(NewToken{Name: "ci"})
	s.db.afterRead = func(store.Kind) {
		s.db.afterRead = nil
		s.expect("", errOf(s.other.RevokeToken(s.ctx, access.Local(), token.ID)))
	}
	s.expect("", errOf(s.Authenticate(s.ctx, token.Secret))) // began before the revocation
	s.expect(fault.Unauthorized, errOf(s.Authenticate(s.ctx, token.Secret)))
}

func TestLastUse(t *testing.T) {
	s := newSite(t)
	token, doomed := s.addToken(NewToken{Name: "ci"}), s.addToken(NewToken{Name: "doomed"})
	s.expect("", errOf(s.Authenticate(s.ctx, doomed.Secret)))
	s.expect("", errOf(s.RevokeToken(s.ctx, access.Local(), doomed.ID)))
	lastUse := func(node *Service) *time.Time {
		tokens, err := node.Tokens(s.ctx, access.Local())
		if len(tokens) != 1 {
			t.Fatalf("tokens: %v, %v", tokens, err)
		}
		return tokens[0].LastUsedAt
	}
	stopped, stop := context.WithCancel(s.ctx)
	stop()

	s.db.full.Store(true)
	s.expect("", errOf(s.Authenticate(s.ctx, token.Secret)))
	reads := s.db.reads.Load()
	s.time = s.time.Add(time.Minute)
	s.expect("", errOf(s.Authenticate(s.ctx, token.Secret)))
	if s.db.reads.Load() != reads {
		t.Error("a known token was read again")
	}
	s.Run(stopped)
	if lastUse(s.other) != nil || !lastUse(s.Service).Equal(s.stamp()) {
		t.Errorf("on a full disk the nodes show %v and %v", lastUse(s.Service), lastUse(s.other))
	}
	s.db.full.Store(false)
	s.Run(stopped)
	if lastUse(s.other) == nil || !lastUse(s.other).Equal(s.stamp()) || len(s.uses.last) > 0 {
		t.Errorf("saved %v, and kept %v", lastUse(s.other), s.uses.last)
	}
}

func TestYOURLSKeys(t *testing.T) {
	s := newSite(t)
	const key = "1002a612b4"
	old, made, api := s.addToken(NewToken{Name: "blog", Signature: key}), s.addToken(NewToken{Name: "app", Kind: YOURLSKey}), s.addToken(NewToken{Name: "ci"})
	s.expect(fault.Conflict, errOf(s.CreateToken(s.ctx, access.Local(), NewToken{Name: "again", Signature: key})))
	s.expect(fault.Invalid, errOf(s.CreateToken(s.ctx, access.Local(), NewToken{Name: "weak", Signature: "1234"})))
	s.expect(fault.Unauthorized, errOf(s.Authenticate(s.ctx, made.Secret)))
	s.expect(fault.Unauthorized, errOf(s.Authenticate(s.ctx, "hop_"+made.ID+made.Secret)))

	md5At := func(timestamp string) YOURLSProof {
		return YOURLSProof{Signature: fmt.Sprintf("%x", md5.Sum([]byte(timestamp+key))), Timestamp: timestamp}
	}
	const now = "1800000000"
	sha2 := fmt.Sprintf("%x", sha256.Sum256([]byte(now+key)))
	for proof, want := range map[YOURLSProof]store.Owner{
		{Signature: key}: "blog", {Signature: made.Secret}: "app", {Signature: api.Secret}: "", {}: "",
		md5At(now): "blog", md5At("1799956801"): "blog", md5At("1800043199.5"): "blog", md5At("1799956800"): "", md5At("1800043200"): "", md5At("NaN"): "",
		{sha2, now, ""}: "blog", {strings.ToUpper(sha2), now, "sha256"}: "blog", {sha2, now, "md5"}: "", {sha2, now, "crc32"}: "",
		{sha2, "1800000001", ""}: "", {sha2, "", ""}: "", {key, now, ""}: "",
		{fmt.Sprintf("%x", sha512.Sum512([]byte(now+key))), now, "sha512"}: "blog",
		{fmt.Sprintf("%x", md5.Sum([]byte(now))), now, ""}:                 "", // the empty key of an API token
	} {
		if c, err := s.AuthenticateYOURLS(s.ctx, proof); c.Name != want || want == "" && codeOf(err) != fault.Unauthorized {
			t.Errorf("%+v: got %q, %v", proof, c.Name, err)
		}
	}
	s.expect("", errOf(s.other.RevokeToken(s.ctx, access.Local(), old.ID)))
	s.expect(fault.Unauthorized, errOf(s.AuthenticateYOURLS(s.ctx, YOURLSProof{Signature: key})))
}

func BenchmarkAuthenticate(b *testing.B) {
	s := newSite(b)
	token := s.addToken(NewToken{Name: "ci"})
	for b.Loop() {
		if _, err := s.Authenticate(s.ctx, token.Secret); err != nil {
			b.Fatal(err)
		}
	}
}
