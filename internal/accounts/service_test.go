package accounts

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

const goodPassword = "correct horse"

// hooked is a real store whose use can be watched and upset.
type hooked struct {
	store.Store
	full      atomic.Bool
	reads     atomic.Int64
	afterRead func(store.Kind)
}

func (h *hooked) Commit(ctx context.Context, c store.Change) error {
	if h.full.Load() {
		return store.ErrDiskFull
	}
	return h.Store.Commit(ctx, c)
}

func (h *hooked) Record(ctx context.Context, kind store.Kind, key string) (store.Record, error) {
	h.reads.Add(1)
	record, err := h.Store.Record(ctx, kind, key)
	if h.afterRead != nil {
		h.afterRead(kind)
	}
	return record, err
}

// site is a Service with a second node on the same store.
type site struct {
	*Service
	other *Service
	t     testing.TB
	ctx   context.Context
	db    *hooked
	time  time.Time
}

func newSite(t testing.TB) *site {
	s := &site{t: t, ctx: t.Context(), db: &hooked{Store: pebbletest.New(t)}, time: time.Unix(1_800_000_000, 5)}
	now := func() time.Time { return s.time }
	s.Service, s.other = New(Config{Store: s.db, Now: now}), New(Config{Store: s.db.Store, Now: now})
	return s
}

// expect takes "" for success.
func (s *site) expect(code fault.Code, err error) {
	s.t.Helper()
	if got := codeOf(err); got != code {
		s.t.Fatalf("got %q (%v), want %q", got, err, code)
	}
}

func codeOf(err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}

func errOf[T any](_ T, err error) error { return err }

func (s *site) addUser(name string, role access.Role, password string) access.Caller {
	s.t.Helper()
	u, err := s.AddUser(s.ctx, access.Local(), NewUser{Name: name, Role: role, Password: password})
	s.expect("", err)
	return access.Caller{Name: u.Name, Role: u.Role}
}

func (s *site) addToken(in NewToken) CreatedToken {
	s.t.Helper()
	token, err := s.CreateToken(s.ctx, access.Local(), in)
	s.expect("", err)
	return token
}

func (s *site) signIn(name, password string) (access.Caller, string) {
	s.t.Helper()
	in, err := s.SignIn(s.ctx, name, password, "Firefox on Linux")
	s.expect("", err)
	c, err := s.AuthenticateSession(s.ctx, in.Secret)
	s.expect("", err)
	return c, in.Secret
}

func (s *site) addLink(owner store.Owner) {
	s.t.Helper()
	at := s.stamp()
	link := store.Link{ID: store.NewLinkID(at, 1), Version: 1, Codes: []store.Code{{Text: "abc"}}, Owner: owner, URL: "https://example.com/", CreatedAt: at, UpdatedAt: at}
	s.expect("", s.db.Commit(s.ctx, store.Change{Creates: []store.Link{link}}))
}

// race runs n calls at once on both nodes and counts those that succeed.
func (s *site) race(n int, call func(node *Service, i int) error) int {
	var won atomic.Int32
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if call([]*Service{s.Service, s.other}[i%2], i) == nil {
				won.Add(1)
			}
		})
	}
	wg.Wait()
	return int(won.Load())
}

func TestPermissions(t *testing.T) {
	const ok, no, hidden, who = fault.Code(""), fault.Forbidden, fault.NotFound, fault.Unauthorized
	s := newSite(t)
	callers := []access.Caller{{Name: access.AnonymousOwner, Role: access.Anonymous}, s.addUser("vic", access.Viewer, ""), s.addUser("bob", access.Member, ""),
		s.addUser("ann", access.Member, goodPassword), s.addUser("root", access.Admin, "")}
	ctx, n := s.ctx, 0
	fresh := func() string { n++; return fmt.Sprint("name", n) }
	create := func(in NewToken) func(access.Caller) error {
		return func(c access.Caller) error { return errOf(s.CreateToken(ctx, c, in)) }
	}
	for _, row := range []struct {
		name string
		call func(access.Caller) error
		want [5]fault.Code // nobody, a viewer, another member, ann, an admin
	}{
		{"add a user", func(c access.Caller) error { return errOf(s.AddUser(ctx, c, NewUser{Name: fresh()})) }, [5]fault.Code{who, no, no, no, ok}},
		{"list users", func(c access.Caller) error { return errOf(s.Users(ctx, c)) }, [5]fault.Code{who, no, no, no, ok}},
		{"see ann", func(c access.Caller) error { return errOf(s.User(ctx, c, "ANN")) }, [5]fault.Code{who, no, no, ok, ok}},
		{"set her role", func(c access.Caller) error { return errOf(s.SetRole(ctx, c, "ann", access.Member)) }, [5]fault.Code{who, no, no, no, ok}},
		{"reset her password", func(c access.Caller) error { return s.SetPassword(ctx, c, "ann", goodPassword) }, [5]fault.Code{who, no, no, no, ok}},
		{"list her sessions", func(c access.Caller) error { return errOf(s.Sessions(ctx, c, "ann")) }, [5]fault.Code{who, no, no, ok, ok}},
		{"end her session", func(c access.Caller) error {
			ann, _ := s.signIn("ann", goodPassword)
			return s.RevokeSession(ctx, c, ann.Credential)
		}, [5]fault.Code{who, hidden, hidden, ok, ok}},
		{"create her token", create(NewToken{Name: "t", User: "ann"}), [5]fault.Code{who, no, no, ok, ok}},
		{"create a service token", create(NewToken{Name: "ci"}), [5]fault.Code{who, no, no, no, ok}},
		{"register a signature", create(NewToken{Name: "t", User: "ann", Signature: "0123456789"}), [5]fault.Code{who, no, no, no, ok}},
		{"revoke her token", func(c access.Caller) error {
			return errOf(s.RevokeToken(ctx, c, s.addToken(NewToken{Name: "t", User: "ann"}).ID))
		}, [5]fault.Code{who, hidden, hidden, ok, ok}},
		{"remove her", func(c access.Caller) error { return s.RemoveUser(ctx, c, "ann") }, [5]fault.Code{who, no, no, no, ok}},
	} {
		for i, c := range callers {
			if err := row.call(c); codeOf(err) != row.want[i] {
				t.Errorf("%s as %s: got %v, want %q", row.name, c.Name, err, row.want[i])
			}
		}
	}
}
