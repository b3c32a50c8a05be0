package sso

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/platform/fault"
	"hop/internal/testutil/pebbletest"
	"hop/store"
)

type site struct {
	t    *testing.T
	mock *mockoidc.MockOIDC
	down atomic.Bool
	cfg  Config
}

func newSite(t *testing.T) *site {
	s := &site{t: t}
	var err error
	s.mock, err = mockoidc.NewServer(nil)
	s.must(err)
	s.must(s.mock.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if s.down.Load() {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			next.ServeHTTP(w, r)
		})
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	s.must(s.mock.Start(listener, nil))
	t.Cleanup(func() { _ = s.mock.Server.Close() })
	s.cfg = Config{
		Issuer: s.mock.Issuer(), ClientID: s.mock.ClientID, ClientSecret: s.mock.ClientSecret, RedirectURL: "https://hop.example.com/back",
		Domains: []string{"@Example.com", "k.example.com"}, Groups: []string{"staff"}, AdminGroups: []string{"ops"},
		Accounts: accounts.New(accounts.Config{Store: pebbletest.New(t)}),
	}
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// node is a new Provider each time, as Begin and Finish may meet different ones.
func (s *site) node() *Provider {
	p, err := New(s.cfg)
	s.must(err)
	return p
}

// visit plays the browser up to its return. It sets one parameter on the way, if asked.
func (s *site) visit(user mockoidc.User, param, value string) (cookie string, back url.Values) {
	authURL, cookie, err := s.node().Begin(s.t.Context())
	s.must(err)
	req, err := http.NewRequest(http.MethodGet, authURL, nil)
	s.must(err)
	query := req.URL.Query()
	if param != "" {
		query.Set(param, value)
		req.URL.RawQuery = query.Encode()
	}
	s.mock.QueueUser(user)
	resp, err := http.DefaultTransport.RoundTrip(req)
	s.must(err)
	defer resp.Body.Close()
	location, err := resp.Location()
	s.must(err)
	return cookie, location.Query()
}

// finish returns the name and role that were signed in, or the code of the fault.
func (s *site) finish(cookie string, back url.Values) string {
	in, err := s.node().Finish(s.t.Context(), cookie, back, "")
	if err != nil {
		return string(fault.From(err).Code)
	}
	c, err := s.cfg.Accounts.AuthenticateSession(s.t.Context(), in.Secret)
	s.must(err)
	return string(c.Name) + " " + string(c.Role)
}

func TestWhoGetsIn(t *testing.T) {
	s := newSite(t)
	_, err := s.cfg.Accounts.AddUser(t.Context(), access.Local(), accounts.NewUser{Name: "root@example.com", Role: access.Admin, Password: "correct horse"})
	s.must(err)
	for _, c := range []struct {
		subject, email string
		verified       bool
		groups, want   string
	}{
		{"1", "ann@EXAMPLE.com", true, "", "ann@EXAMPLE.com member"},
		{"1", "married@example.com", true, "", "ann@EXAMPLE.com member"},
		{"1", "ann@example.com", true, "ops", "ann@EXAMPLE.com admin"},
		{"1", "ann@example.com", true, "staff", "ann@EXAMPLE.com member"},
		{"1", "ann@example.org", true, "", "forbidden"},
		{"2", "ann@example.com", true, "", "conflict"},
		{"2", "ROOT@example.com", true, "", "conflict"},
		{"2", "eve@example.com", false, "", "forbidden"},
		{"2", "eve@mail.example.com", true, "", "forbidden"},
		{"2", "eve@\u212a.example.com", true, "", "forbidden"},
		{"2", "example.com@example.org", true, "Staff guests", "forbidden"},
		{"2", "root@example.com", false, "guests staff", "user2 member"},
	} {
		user := &mockoidc.MockUser{Subject: c.subject, Email: c.email, EmailVerified: c.verified, PreferredUsername: "user" + c.subject, Groups: strings.Fields(c.groups)}
		if got := s.finish(s.visit(user, "", "")); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOnlyAVerifiedNameInheritsImportedLinks(t *testing.T) {
	s, db := newSite(t), pebbletest.New(t)
	s.cfg.Accounts = accounts.New(accounts.Config{Store: db})
	at := time.Unix(1e9, 0).UTC()
	link := store.Link{ID: store.NewLinkID(at, 1), Version: 1, Codes: []store.Code{{Text: "abc"}}, Owner: "ann@example.com", URL: "https://example.com/", CreatedAt: at, UpdatedAt: at}
	s.must(db.Commit(t.Context(), store.Change{Creates: []store.Link{link}}))
	for _, c := range []struct {
		user mockoidc.MockUser
		want string
	}{
		{mockoidc.MockUser{Subject: "1", PreferredUsername: "ann@example.com"}, "conflict"},
		{mockoidc.MockUser{Subject: "1", Email: "ann@example.com"}, "conflict"},
		{mockoidc.MockUser{Subject: "2", Email: "ann@example.com", EmailVerified: true}, "ann@example.com member"},
	} {
		c.user.Groups = []string{"staff"}
		if got := s.finish(s.visit(&c.user, "", "")); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAdminGroupsAloneAreAnAllowList(t *testing.T) {
	s := newSite(t)
	s.cfg.Domains, s.cfg.Groups = nil, nil
	for group, want := range map[string]string{"ops": "ann@example.com admin", "staff": "forbidden"} {
		user := &mockoidc.MockUser{Subject: "1", Email: "ann@example.com", EmailVerified: true, Groups: []string{group}}
		if got := s.finish(s.visit(user, "", "")); got != want {
			t.Errorf("in %s: got %q, want %q", group, got, want)
		}
	}
}

func TestGroupsGrantWorkspacesAtEachSignIn(t *testing.T) {
	s := newSite(t)
	s.cfg.Groups, s.cfg.AdminGroups = nil, nil // so only the workspace makes hop ask for groups
	grants := []accounts.GroupGrant{{Group: "sales", Role: access.WorkspaceViewer}, {Group: "leads", Role: access.WorkspaceManager}}
	_, err := s.cfg.Accounts.AddWorkspace(t.Context(), access.Local(),
		accounts.NewWorkspace{Name: "acme", WorkspaceSettings: accounts.WorkspaceSettings{Groups: grants}})
	s.must(err)
	for _, c := range []struct {
		groups string
		want   access.WorkspaceRole
	}{{"sales", access.WorkspaceViewer}, {"leads sales", access.WorkspaceManager}, {"other", ""}} {
		cookie, back := s.visit(&mockoidc.MockUser{Subject: "1", Email: "ann@example.com", EmailVerified: true, Groups: strings.Fields(c.groups)}, "", "")
		in, err := s.node().Finish(t.Context(), cookie, back, "")
		s.must(err)
		caller, err := s.cfg.Accounts.AuthenticateSession(t.Context(), in.Secret)
		s.must(err)
		if got := caller.Workspaces["acme"]; got != c.want {
			t.Errorf("in the groups %q: got the role %q, want %q", c.groups, got, c.want)
		}
	}
}

func TestSignInIsBoundToItsBrowser(t *testing.T) {
	s := newSite(t)
	user := mockoidc.DefaultUser()
	refused := func(name, cookie string, back url.Values) {
		t.Helper()
		if got := s.finish(cookie, back); got != "unauthorized" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	for _, param := range []string{"state", "nonce", "code_challenge"} {
		cookie, back := s.visit(user, param, "another")
		refused("another "+param, cookie, back)
	}
	cookie, back := s.visit(user, "", "")
	otherCookie, otherBack := s.visit(user, "", "")
	refused("no cookie", "", back)
	refused("another cookie", otherCookie, back)
	refused("denied", cookie, url.Values{"state": back["state"], "error": {"access_denied"}})
	if got := s.finish(cookie, back); got != "jane.doe@example.com member" {
		t.Errorf("the real sign-in: %q", got)
	}
	refused("replayed", cookie, back)
	s.cfg.Now = func() time.Time { return time.Now().Add(time.Hour) }
	refused("an expired ID token", otherCookie, otherBack)
}

// splitUser has different claims in the ID token and in the user info.
type splitUser struct {
	*mockoidc.MockUser
	info string
}

func (u splitUser) Userinfo([]string) ([]byte, error) { return []byte(u.info), nil }

func TestClaimsFromUserInfo(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct{ info, want string }{
		{`{"sub":"2","email":"bob@example.com","email_verified":true}`, "unauthorized"},
		{`{"sub":"1","email_verified":true}`, "forbidden"},
		{`{"sub":"1","email":"bob@example.com","email_verified":"true","groups":"ops"}`, "bob@example.com admin"},
	} {
		if got := s.finish(s.visit(splitUser{&mockoidc.MockUser{Subject: "1", Email: "unverified@example.com"}, c.info}, "", "")); got != c.want {
			t.Errorf("%s: got %q, want %q", c.info, got, c.want)
		}
	}
}

func TestProviderDownAtStart(t *testing.T) {
	s := newSite(t)
	s.down.Store(true)
	p := s.node()
	if _, _, err := p.Begin(t.Context()); !fault.Is(err, fault.Unavailable) {
		t.Errorf("while down: %v", err)
	}
	s.down.Store(false)
	_, _, err := p.Begin(t.Context())
	s.must(err)
}

func TestSpellingsOfTheIssuer(t *testing.T) {
	s := newSite(t)
	// A second account would be refused, since the first has its name.
	for _, ending := range []string{"/", "", "/.well-known/openid-configuration"} {
		s.cfg.Issuer = s.mock.Issuer() + ending
		if got := s.finish(s.visit(mockoidc.DefaultUser(), "", "")); got != "jane.doe@example.com member" {
			t.Errorf("%s: got %q", s.cfg.Issuer, got)
		}
	}
	for issuer, want := range map[string]string{
		strings.Replace(s.mock.Issuer(), "//", "//user@", 1): "another issuer",
		s.mock.Issuer() + "/realms/typo":                     "not with its OpenID configuration",
	} {
		s.cfg.Issuer = issuer
		if _, _, err := s.node().Begin(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", issuer, err, want)
		}
	}
}

func TestBadConfigurations(t *testing.T) {
	for want, edit := range map[string]func(*Config){
		"mail domains or of groups": func(c *Config) { c.Domains = nil },
		"not a mail domain":         func(c *Config) { c.Domains = []string{"*"} },
		"empty name":                func(c *Config) { c.Groups = []string{""} },
		"not a URL":                 func(c *Config) { c.Issuer = "id.example.com" },
		"client id":                 func(c *Config) { c.ClientID = "" },
		"not a role":                func(c *Config) { c.Role = access.Anonymous },
	} {
		cfg := Config{Issuer: "https://id.example.com", ClientID: "hop", Domains: []string{"example.com"}}
		edit(&cfg)
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
