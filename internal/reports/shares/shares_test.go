package shares_test

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/reports/shares"
	"hop/internal/server/servertest"
	"hop/web/api"
)

type step = servertest.Step

// agency has the workspaces acme and globex. Ada is an editor in both.
type agency struct {
	*servertest.Hop
	ada servertest.Client
}

// startAgency gives links 1, 2, 4 and 8 clicks, so that a total says which were counted.
func startAgency(t testing.TB, on servertest.Store, flags ...string) agency {
	hop := on.Start(t, append([]string{servertest.Config(t, servertest.NoBurstLimit)}, flags...)...)
	a := agency{Hop: hop, ada: hop.As("ada", access.Member)}
	for _, name := range []string{"acme", "globex"} {
		hop.API("POST", "/workspaces", `{"name":"`+name+`"}`).Want(201)
		a.join("ada", name, "editor")
	}
	a.ada.Create(`{"alias":"own","url":"https://example.com/","tags":["print"]}`)
	a.ada.Create(`{"alias":"poster","url":"https://example.com/","tags":["print"],"workspace":"acme","title":"The poster"}`)
	a.ada.Create(`{"alias":"rival","url":"https://example.com/","tags":["print"],"workspace":"globex"}`)
	hop.Create(`{"alias":"admins","url":"https://example.com/","tags":["print"]}`)
	for i, code := range []string{"own", "poster", "rival", "admins"} {
		for range 1 << i {
			hop.Visit("/" + code).Want(302)
		}
	}
	return a
}

func (a agency) join(name, workspace, role string) {
	a.API("PUT", "/workspaces/"+workspace+"/members/"+name, `{"role":"`+role+`"}`).Want(200)
}

// share returns a new share's id, and the path of its page.
func share(as servertest.Client, body string) (id, path string) {
	created := servertest.JSON[shares.Share](as.API("POST", "/shares", body).Want(201))
	_, key, _ := strings.Cut(created.URL, shares.Path)
	return created.ID, shares.Path + key
}

func shows(path string, clicks int) step {
	return step{Do: path, Status: 200, Has: fmt.Sprintf(`<dd id="clicks">%d</dd>`, clicks)}
}

func gone(path string) step { return step{Do: path, Status: 404, Has: "no such report"} }

func titles(as servertest.Client) string {
	var all []string
	for _, s := range servertest.JSON[api.Shares](as.API("GET", "/shares", "").Want(200)).Shares {
		all = append(all, s.Title)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestAShareShowsItsLinksAndNoParameterChangesThat(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		a := startAgency(t, on)
		_, link := share(a.ada, `{"link":"poster","title":"<b>Spring</b>","tz":"Asia/Tokyo"}`)
		_, acme := share(a.ada, `{"filter":{"workspace":"acme"}}`)
		_, tag := share(a.ada, `{"filter":{"tag":"print"}}`)
		_, personal := share(a.ada, `{"filter":{"workspace":""}}`)
		id, all := share(a.Client, `{"filter":{"all":true}}`)
		a.Restart()
		a.Run([]step{
			shows(link, 2), shows(acme, 2), shows(tag, 7), shows(personal, 1), shows(all, 15), shows(acme+"?period=all", 2),
			{Do: link, Status: 200, Has: "&lt;b&gt;Spring", Lacks: "<b>Spring"},
			{Do: link + "?period=today", Status: 200, Has: "Times are in Asia/Tokyo"},
			{Do: acme, Status: 200, Has: "The poster", Lacks: "rival"},
			{Do: acme, Status: 200, Has: "X-Robots-Tag: noindex", Lacks: "Set-Cookie"},
			{Do: acme, Status: 200, Has: "Referrer-Policy: strict-origin"},
			gone(all + "a"), gone(all[:len(all)-1]), gone(shares.Path + id), gone(shares.Path + "%00"),
		})
		want := a.Visit(acme).Body
		for _, query := range []string{
			"workspace=globex", "workspace=", "in=_all", "tag=other", "link=rival", "owner=ada", "meta=a:b", "host=example.com", "q=a",
			"by=owner", "country=DE", "from=2001-01-01&to=2001-01-02", "period=never",
		} {
			if a.Visit(acme+"?"+query).Body != want {
				t.Errorf("%s changes the page", query)
			}
		}
		if a.Do("GET", acme, "", "Cookie: hop_zone=Asia/Tokyo; hop_notice=Hello").Body != want {
			t.Error("an admin's token or a cookie changes the page")
		}
	})
}

func TestAShareKeepsSecrets(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		maker := hop.As("secret-owner", access.Member)
		const common = `"url":"https://secret.example/","metadata":{"secret":"x"},"tags":["secret-tag"]`
		maker.Create(`{"alias":"plain","title":"A plain title",` + common + `}`)
		maker.Create(`{"alias":"locked","password":"open sesame","title":"secret",` + common + `}`)
		maker.Create(`{"alias":"secret-limited","maxClicks":5,"title":"secret",` + common + `}`)
		maker.Create(`{"alias":"secret-confirmed","confirm":true,"title":"secret",` + common + `}`)
		hop.Run([]step{
			{Do: "/plain", Status: 302}, {Do: "/secret-limited", Status: 302},
			{Do: "visit POST /locked", Body: "password=open+sesame", Status: 303}, {Do: "visit POST /secret-confirmed", Status: 303},
		})
		_, selection := share(maker, `{"filter":{"meta":"secret:x","owner":"secret-owner","host":"secret.example"}}`)
		hop.Run([]step{
			shows(selection, 4),
			{Do: selection, Status: 200, Has: "A plain title", Lacks: "secret"},
			{Do: selection, Status: 200, Has: "/locked"},
			{Do: selection, Status: 200, Has: "A protected link"},
		})
		for _, code := range []string{"plain", "locked", "secret-limited", "secret-confirmed"} {
			_, path := share(maker, `{"link":"`+code+`"}`)
			hop.Run([]step{shows(path, 1), {Do: path, Status: 200, Lacks: "secret"}})
		}

		// The page of a link is drawn again as soon as the link gets a guard.
		_, path := share(maker, `{"link":"plain"}`)
		hop.Run([]step{
			{Do: path, Status: 200, Has: "/plain"},
			{Do: "PATCH /links/plain", Body: `{"maxClicks":9}`, Status: 200},
			{Do: path, Status: 200, Lacks: "plain"},
		})
	})
}

func TestAShareFollowsItsMakersRightsAtOnce(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		a := startAgency(t, on)
		_, tag := share(a.ada, `{"filter":{"tag":"print"}}`)
		_, globex := share(a.ada, `{"filter":{"workspace":"globex"}}`)
		_, poster := share(a.ada, `{"link":"poster"}`)
		_, own := share(a.ada, `{"link":"own"}`)
		_, expiring := share(a.Client, `{"link":"admins","expiresAt":"`+a.Now().Add(time.Hour).Format(time.RFC3339)+`"}`)
		id, revoked := share(a.Client, `{"link":"admins"}`)
		a.Run([]step{
			shows(tag, 7), shows(globex, 4), shows(poster, 2), shows(own, 1), shows(expiring, 8), shows(revoked, 8),
			{Do: "DELETE /shares/" + id, Status: 204}, gone(revoked), {Do: "DELETE /shares/" + id, Status: 404},
			{Do: "GET /audit?action=share.revoked", Status: 200, Has: id, Lacks: strings.TrimPrefix(revoked, shares.Path)},

			{Do: "PUT /workspaces/globex/members/ada", Body: `{"role":"viewer"}`, Status: 200}, shows(tag, 3), gone(globex),
			{Do: "GET /shares", Status: 200, Has: `"state":"no_access"`},
			{Do: "PUT /workspaces/globex/members/ada", Body: `{"role":"editor"}`, Status: 200}, shows(globex, 4),
			{Do: "PATCH /links/poster", Body: `{"workspace":"globex"}`, Status: 200}, gone(poster),
			{Do: "DELETE /links/own?purge=true", Status: 204}, gone(own),
			{Do: "DELETE /tokens/ada", Status: 204}, gone(tag), gone(globex),
		})
		a.Advance(time.Hour)
		a.Run([]step{gone(expiring), {Do: "GET /shares", Status: 200, Lacks: expiring}})
	})
}

func TestWhoManagesAShare(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		a := startAgency(t, on)
		token := func(fields string) servertest.Client {
			return a.With(servertest.JSON[accounts.CreatedToken](a.API("POST", "/tokens", `{`+fields+`}`).Want(201)).Secret)
		}
		a.API("POST", "/users", `{"name":"root","role":"admin"}`).Want(201)
		root, lesser := token(`"name":"a","user":"root"`), token(`"name":"b","user":"root","role":"member"`)
		confined := token(`"name":"c","workspace":"acme"`)
		bob, val := a.As("bob", access.Member), a.As("val", access.Member)
		a.join("bob", "acme", "editor")
		a.join("val", "acme", "viewer")

		wide, _ := share(a.ada, `{"title":"wide","filter":{"tag":"print"}}`)
		acme, _ := share(a.ada, `{"title":"acme","filter":{"workspace":"acme"}}`)
		share(a.ada, `{"title":"rival","link":"rival"}`)
		share(root, `{"title":"site","filter":{"all":true}}`)
		_, path := share(confined, `{"title":"confined","filter":{"all":true}}`)
		for name, c := range map[string]struct {
			as   servertest.Client
			want string
		}{
			"an admin":                {root, "acme confined rival site wide"},
			"the maker":               {a.ada, "acme confined rival wide"},
			"an editor":               {bob, "acme confined"},
			"a confined token":        {confined, "acme confined"},
			"an admin's lesser token": {lesser, ""},
			"a workspace's viewer":    {val, ""},
		} {
			if got := titles(c.as); got != c.want {
				t.Errorf("%s lists %q, want %q", name, got, c.want)
			}
		}
		val.Run([]step{
			{Do: "POST /shares", Body: `{"link":"poster"}`, Status: 403},
			{Do: "POST /shares", Body: `{"filter":{"workspace":"acme"}}`, Status: 403},
			{Do: "DELETE /shares/" + acme, Status: 404},
		})
		token(`"name":"d","scope":"read"`).Run([]step{{Do: "GET /shares", Status: 403}})
		bob.Run([]step{shows(path, 2), {Do: "DELETE /shares/" + wide, Status: 404}, {Do: "DELETE /shares/" + acme, Status: 204}})

		// Neither a later workspace nor a later account of the same name inherits a share.
		a.API("POST", "/workspaces", `{"name":"empty"}`).Want(201)
		share(root, `{"title":"empty","filter":{"workspace":"empty"}}`)
		a.Run([]step{
			{Do: "DELETE /workspaces/empty", Status: 409, Has: "the shared report"},
			{Do: "DELETE /users/ada", Status: 204},
			{Do: "POST /users", Body: `{"name":"ada","adoptLinks":true}`, Status: 201},
		})
		if got := titles(token(`"name":"e","user":"ada"`)); got != "" {
			t.Errorf("a new account of the maker's name lists %q", got)
		}
	})
}

func TestBadSharesAreRefused(t *testing.T) {
	t.Parallel()
	a := startAgency(t, servertest.Pebble)
	refused := func(body, has string) step { return step{Do: "POST /shares", Body: body, Status: 400, Has: has} }
	a.ada.Run([]step{
		refused(`{}`, "either a link or a filter"),
		refused(`{"link":"own","filter":{"tag":"a"}}`, "either a link or a filter"),
		refused(`{"filter":{}}`, "no condition"),
		refused(`{"filter":{"status":"all"}}`, "no condition"),
		refused(`{"filter":{"tag":""}}`, "tag is empty"),
		refused(`{"filter":{"tga":"a"}}`, "not a condition"),
		refused(`{"filter":{"q":"`+strings.Repeat("a", 9000)+`"}}`, "longer than"),
		refused(`{"link":"own","title":"a\nb"}`, "one line"),
		refused(`{"link":"own","title":"`+strings.Repeat("ä", 201)+`"}`, "200 characters"),
		refused(`{"link":"own","password":"`+strings.Repeat("a", 1025)+`"}`, "1024 bytes"),
		refused(`{"link":"own","expiresAt":"2001-01-01T00:00:00Z"}`, "in the future"),
		refused(`{"link":"own","expiresAt":"9999-01-01T00:00:00Z"}`, "100 years"),
		refused(`{"link":"own","tz":"Berlin"}`, `"field":"tz"`),
		{Do: "POST /shares", Body: `{"link":"admins"}`, Status: 404},
		{Do: "GET /shares", Status: 200, Has: `{"shares":[]}`},
	})
}

func TestAPasswordGuardsAShare(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		a := startAgency(t, on, servertest.Config(t, "[[limits]]\nname = 'login'\nlimit = 2\n"))
		_, path := share(a.Client, `{"link":"poster","title":"Spring","password":"p&ss wörd"}`)
		_, other := share(a.Client, `{"link":"rival","password":"p&ss wörd"}`)
		form := []string{"Content-Type: application/x-www-form-urlencoded"}
		right := "password=" + url.QueryEscape("p&ss wörd")
		unlocked := a.With("").Do("POST", path+"?period=7d", right, form...).Want(303)
		cookie := unlocked.Header.Get("Set-Cookie")
		if !strings.Contains(cookie, "Path="+path+";") || unlocked.Header.Get("Location") != path+"?period=7d" {
			t.Errorf("the answer to the password has %v", unlocked.Header)
		}
		pass, _, _ := strings.Cut(cookie, ";")
		with := func(pass string) []string { return []string{"Cookie: " + pass} }
		a.Run([]step{
			{Do: path, Headers: with(pass), Status: 200, Has: "Spring"},
			{Do: path, Status: 401, Has: `name="password"`, Lacks: "Spring"},
			{Do: other, Headers: with(pass), Status: 401},
			{Do: path, Headers: with(regexp.MustCompile(`=\d`).ReplaceAllString(pass, "=9")), Status: 401},
			{Do: "visit POST " + path, Body: "password=wrong", Headers: form, Status: 401, Lacks: "Set-Cookie"},
			{Do: "visit POST " + path, Headers: form, Status: 401},
			{Do: "visit POST " + path, Body: right, Headers: form, Status: 429, Has: "Retry-After"},
			{Do: "GET /shares", Status: 200, Has: `"hasPassword":true`, Lacks: "argon2"},
		})
		a.Advance(shares.PassLife)
		a.Run([]step{{Do: path, Headers: with(pass), Status: 401}})
	})
}

func TestAPageIsCachedAndThenDrawnAgain(t *testing.T) {
	t.Parallel()
	a := startAgency(t, servertest.Pebble)
	_, path := share(a.ada, `{"filter":{"workspace":"acme"}}`)
	path += "?period=7d"
	a.Run([]step{shows(path, 2), {Do: "/poster", Status: 302}, shows(path, 2)})
	a.Advance(time.Hour)
	a.Run([]step{shows(path, 3)})
}

// BenchmarkReload loads a cached report, and the sign-in page for comparison.
func BenchmarkReload(b *testing.B) {
	for _, on := range []servertest.Store{servertest.Pebble, servertest.Postgres} {
		b.Run(string(on), func(b *testing.B) {
			a := startAgency(b, on)
			_, report := share(a.ada, `{"filter":{"tag":"print"}}`)
			for _, page := range [][2]string{{"report", report}, {"sign-in", "/-/login"}} {
				b.Run(page[0], func(b *testing.B) {
					for b.Loop() {
						a.Visit(page[1]).Want(200)
					}
				})
			}
		})
	}
}
