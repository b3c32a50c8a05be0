package redirect_test

import (
	"fmt"
	"html"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/server/servertest"
)

type step = servertest.Step

func create(alias, options string) step {
	return step{Do: "POST /links", Body: `{"alias":"` + alias + `","url":"https://example.com/DEST"` + options + `}`, Status: 201}
}

func patch(alias, body string) step {
	return step{Do: "PATCH /links/" + alias, Body: body, Status: 200}
}

func with(headers ...string) []string { return headers }

const (
	dest    = "https://example.com/DEST"
	slack   = "User-Agent: Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)"
	iPhone  = "User-Agent: Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
	visitor = "X-Forwarded-For: 203.0.113.9"
)

func TestChangesShowOnTheNextVisit(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		soon := h.Now().Add(time.Hour).Format(time.RFC3339)
		h.Run([]step{
			{Do: "/Promo", Status: 404, Has: "No such link"}, {Do: "/promo", Status: 404},
			create("Promo", `,"expiresAt":"`+soon+`"`),
			{Do: "/Promo", Status: 302, To: dest, Has: "Cache-Control: no-store"},
			{Do: "/promo?fbclid=abc&u=http://x/y", Status: 302, To: dest},
			patch("Promo", `{"url":"https://example.com/c%2B%2B/a%2Fb?k=x%2fy%3D&print#x"}`),
			{Do: "/Promo", Status: 302, To: "https://example.com/c%2B%2B/a%2Fb?k=x%2fy%3D&print#x"},
			{Do: "/promo).", Status: 302, To: "https://example.com/c%2B%2B/a%2Fb?k=x%2fy%3D&print#x"},
			{Do: "//Promo", Status: 404}, {Do: "/x/../Promo", Status: 404},
			patch("Promo", `{"status":"disabled"}`), {Do: "/Promo", Status: 410}, {Do: "/promo", Status: 410},
			patch("Promo", `{"status":"active"}`), {Do: "/Promo", Status: 302},
			create("🎉", ""), {Do: "/%F0%9F%8E%89", Status: 302},
			create("later", `,"startsAt":"`+soon+`"`), {Do: "/later", Status: 404}, {Do: "/later+", Status: 404},
			create("old", `,"expiresAt":"`+soon+`","fallbackUrl":"https://example.com/over","redirectStatus":301`), {Do: "/old", Status: 301},
		})
		h.Advance(time.Hour)
		h.Run([]step{
			{Do: "/Promo", Status: 410, Has: "expired"},
			patch("Promo", `{"expiresAt":null}`), {Do: "/Promo", Status: 302},
			{Do: "/later", Status: 302},
			{Do: "/old", Status: 302, To: "https://example.com/over"},
		})
	})
}

func TestReadersNeverCacheAnEditedLink(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		h.Run([]step{create("x", "")})
		done := make(chan struct{})
		servertest.Parallel(5, func(worker int) bool {
			for i := 0; worker == 0 && i < 100; i++ {
				url := fmt.Sprint("https://example.com/", i)
				h.Run([]step{patch("x", `{"url":"`+url+`"}`), {Do: "/x", Status: 302, To: url}})
			}
			if worker == 0 {
				close(done)
			}
			for {
				select {
				case <-done:
					return true
				default:
					h.Visit("/x")
				}
			}
		})
	})
}

func TestWhatCounts(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, "--trusted-proxies", "loopback,10.0.0.0/8", "--country-header", "cf-ipcountry")
		h.Run([]step{
			create("x", ""),
			{Do: "visit HEAD /x", Status: 302, To: dest},
			{Do: "/x", Headers: with("User-Agent: "), Status: 302},
			{Do: "/x", Headers: with("Sec-Purpose: prefetch;prerender"), Status: 302},
			{Do: "/x", Headers: with(slack), Status: 302},
			{Do: "visit DELETE /x", Status: 405},
			{Do: "/x+", Status: 200},
			{Do: "GET /links/x/stats", Status: 200, Has: `{"clicks":0,"visitors":0,"bots":3,`},
			{Do: "/x", Headers: with("X-Forwarded-For: 1.1.1.1, 8.8.8.8, 10.0.0.1"), Status: 302},
			{Do: "/x", Headers: with(visitor, "CF-IPCountry: DE"), Status: 302},
			{Do: "GET /links/x/stats", Status: 200, Has: `"countries":[{"name":"DE","clicks":1},{"name":"US","clicks":1}]`},
		})
		servertest.Parallel(100, func(int) bool {
			for range 100 {
				h.Visit("/x")
			}
			return true
		})
		h.Restart()
		h.Run([]step{{Do: "GET /links/x", Status: 200, Has: `"clicks":10002,"bots":3`}, {Do: "GET /stats", Status: 200, Has: `{"clicks":10002,"visitors":3,`}})
	})
}

func TestAnUntrustedPeerIsTheVisitor(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t, "--trusted-proxies", "10.0.0.0/8", "--country-header", "CF-IPCountry")
	forged := step{Do: "/x", Headers: with("X-Forwarded-For: 8.8.8.8", "CF-IPCountry: DE"), Status: 302}
	h.Run([]step{create("x", ""), forged, forged, {Do: "GET /stats", Status: 200, Has: `"countries":[{"name":"unknown","clicks":2}]`}})
	if n := strings.Count(h.Logged(), "--trusted-proxies"); n != 1 || strings.Contains(h.Logged(), "8.8.8.8") {
		t.Errorf("the log names the flag %d times:\n%s", n, h.Logged())
	}
}

func TestCacheControl(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t, "--redirect-max-age", "3600")
	soon := h.Now().Add(90 * time.Second).Format(time.RFC3339)
	h.Run([]step{
		create("plain", ""), {Do: "/plain", Status: 302, Has: "Cache-Control: private, max-age=3600\r"},
		create("limited", `,"maxClicks":5`), {Do: "/limited", Status: 302, Has: "no-store"},
		create("expiring", `,"expiresAt":"`+soon+`"`),
		create("timed", `,"rules":[{"if":{"after":"`+soon+`"},"url":"https://example.com/"}]`),
	})
	for _, path := range []string{"/expiring", "/expiring", "/timed"} {
		var age int
		if _, err := fmt.Sscanf(h.Visit(path).Header.Get("Cache-Control"), "private, max-age=%d", &age); err != nil || age >= 90 {
			t.Errorf("%s may be kept for %d s, %v", path, age, err)
		}
	}
}

func TestGuardedLinks(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, servertest.Config(t, "[[limits]]\nname = 'login'\nlimit = 2\n"))
		h.Run([]step{
			create("locked", `,"password":"p&ss wörd","title":"DEST","forwardQuery":true,"redirectStatus":307`),
			{Do: "/locked", Status: 200, Has: `name="password"`, Lacks: "DEST"},
			{Do: "/locked+", Status: 200, Has: "protected", Lacks: "DEST"},
			{Do: "visit POST /locked?a=1", Body: "password=p%26ss+w%C3%B6rd&referrer=https://example.org", Status: 303, To: dest + "?a=1"},
			{Do: "visit POST /locked", Body: "password=wrong", Headers: with(visitor), Status: 401, Lacks: "DEST"},
			{Do: "visit POST /locked", Headers: with(visitor), Status: 401},
			{Do: "visit POST /locked", Body: "password=p%26ss+w%C3%B6rd", Headers: with(visitor), Status: 429, Has: "Retry-After"},
			{Do: "visit PUT /locked", Status: 405},
			{Do: "GET /links/locked/stats", Status: 200, Has: `"referrers":[{"name":"example.org","clicks":1}]`},
			{Do: "GET /links/locked/history", Status: 200, Has: `{"field":"password","from":false,"to":true}`, Lacks: "argon"},
			patch("locked", `{"title":"x"}`), {Do: "/locked", Status: 200},
			patch("locked", `{"password":null}`), {Do: "/locked", Status: 307},

			create("sure", `,"confirm":true`), {Do: "/sure", Status: 200, Lacks: "DEST"}, {Do: "visit POST /sure", Status: 303, To: dest},

			create("once", `,"maxClicks":1,"preview":{"title":"An <invitation>"}`),
			{Do: "/once", Headers: with(slack), Status: 200, Has: `og:title" content="An &lt;invitation&gt;"`, Lacks: "DEST"},
			{Do: "/once", Headers: with("User-Agent: WhatsApp/2.23.20.0 A"), Status: 200, Lacks: "DEST"},
			{Do: "/once", Headers: with("Sec-Purpose: prefetch"), Status: 200},
			{Do: "visit HEAD /once", Status: 200},
			{Do: "/once", Status: 302, To: dest},
			{Do: "/once", Status: 410}, {Do: "visit POST /once", Status: 410}, {Do: "/once+", Status: 410},
			patch("once", `{"maxClicks":2,"status":"quarantined"}`), {Do: "/once", Status: 200, Has: "unsafe", Lacks: "DEST"},
			patch("once", `{"status":"active"}`), {Do: "visit POST /once", Headers: with(slack), Status: 303}, {Do: "/once", Status: 410},

			create("five", `,"maxClicks":5,"fallbackUrl":"https://example.com/late"`),
		})
		got := servertest.Parallel(200, func(int) string { return h.Visit("/five").Header.Get("Location") })
		if got[dest] != 5 || got["https://example.com/late"] != 195 {
			t.Errorf("200 visitors went to %v", got)
		}
	})
}

func TestPreviewsAndWarnings(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t)
	h.Run([]step{
		create("first", `,"title":"private note","preview":{"title":"\"><script>","image":"https://example.com/a.png"}`),
		{Do: "/first", Headers: with(slack), Status: 200, Has: `og:image" content="https://example.com/a.png"`, Lacks: "<script>"},
		{Do: "/first", Headers: with("User-Agent: curl/8.5.0"), Status: 302},
		patch("first", `{"alias":"second"}`),
		{Do: "/first+", Status: 200, Has: dest, Lacks: "second"},
		{Do: "/first+", Status: 200, Has: "/-/report?link=", Lacks: "private note"},
		patch("first", `{"status":"quarantined"}`),
		{Do: "/first", Status: 200, Has: dest, Lacks: "Location"},
	})
}

func TestRules(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		to := func(name string, headers ...string) step {
			return step{Do: "/x", Headers: headers, Status: 302, To: "https://example.com/" + name}
		}
		h.Run([]step{
			create("x", `,"rules":[
				{"if":{"countries":["us"],"devices":["mobile"],"systems":["ios"]},"url":"https://example.com/us-ios"},
				{"if":{"languages":["de","pt-BR"]},"url":"https://example.com/language"},
				{"if":{"referrers":["www.example.org"]},"url":"https://example.com/referrer"},
				{"if":{"query":{"ref":"a b"}},"url":"https://example.com/query"},
				{"if":{"after":"`+h.Now().Add(time.Hour).Format(time.RFC3339)+`"},"url":"https://example.com/time"}]`),
			to("us-ios", iPhone, "X-Forwarded-For: 8.8.8.8", "Accept-Language: de"),
			to("DEST", iPhone), to("DEST", "X-Forwarded-For: 8.8.8.8"),
			to("language", "Accept-Language: de-AT,en;q=0.8"), to("language", "Accept-Language: en;q=0.5, pt-br;q=0.9"),
			to("DEST", "Accept-Language: en,de;q=0.9"), to("DEST", "Accept-Language: pt"), to("DEST", "Accept-Language: den"),
			to("referrer", "Referer: https://news.example.org/a"), to("DEST", "Referer: https://notexample.org/"),
			{Do: "/x?ref=c&ref=a+b", Status: 302, To: "https://example.com/query"},
			{Do: "GET /links/x/landing?language=de", Status: 200, Has: `"url":"https://example.com/language","rule":2`},
		})
		h.Advance(time.Hour)
		h.Run([]step{to("time")})
	})
}

func TestVariantsAreStickyAndCounted(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		h.Run([]step{create("x", `,"variants":[{"name":"a","url":"https://example.com/a","weight":1},{"name":"b","url":"https://example.com/b","weight":1}]`)})
		arm := func(i int) string {
			return strings.TrimPrefix(h.Visit("/x", fmt.Sprint("X-Forwarded-For: 203.0.113.", i)).Header.Get("Location"), "https://example.com/")
		}
		var first []string
		clicks := map[string]uint64{}
		for i := range 60 {
			first = append(first, arm(i))
			clicks[first[i]] += 2
		}
		h.Restart()
		for i, want := range first {
			if got := arm(i); got != want {
				t.Errorf("visitor %d went to %s, and then to %s", i, want, got)
			}
		}
		rows := servertest.JSON[analytics.Report](h.API("GET", "/links/x/stats", "")).Variants
		if len(rows) != 2 || rows[0].Clicks != clicks[rows[0].Name] || rows[1].Clicks != clicks[rows[1].Name] {
			t.Errorf("the variants are %v, want %v", rows, clicks)
		}
	})
}

func TestForwarding(t *testing.T) {
	t.Parallel()
	servertest.Start(t).Run([]step{
		{Do: "POST /links", Body: `{"alias":"map","url":"https://example.com/?id=7#!/map?z=3","forwardQuery":true}`, Status: 201},
		{Do: "/map?ref=x&a=%2f+b&print", Status: 302, To: "https://example.com/?id=7&ref=x&a=%2f+b&print#!/map?z=3"},
		{Do: "/map/x", Status: 404},
		{Do: "POST /links", Body: `{"alias":"gh","url":"https://example.com/org/?tab=1","forwardPath":true}`, Status: 201},
		{Do: "/gh?dropped", Status: 302, To: "https://example.com/org/?tab=1"},
		{Do: "/gh/a%2Fb/c", Status: 302, To: "https://example.com/org/a%2Fb/c?tab=1"},
		{Do: "/gh/%2e%2E/admin", Status: 404},
	})
}

func TestDomains(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, "--base-url", "https://example.com/go", "--root-url", "https://example.com/home")
		brand := with("Host: Brand.example.org:8443")
		h.Run([]step{
			{Do: "POST /domains", Body: `{"host":"brand.example.org"}`, Status: 201},
			create("x", ""), create("only-default", ""),
			{Do: "POST /links", Body: `{"alias":"x","url":"https://example.org/brand","domain":"brand.example.org"}`, Status: 201, Has: `"shortUrl":"https://brand.example.org/go/x"`},
			{Do: "/x", Headers: brand, Status: 302, To: "https://example.org/brand"},
			{Do: "/x", Headers: with("Host: unknown.example.org"), Status: 302, To: dest},
			{Do: "/only-default", Headers: brand, Status: 404},
			{Do: "/", Headers: brand, Status: 404},
			{Do: "/", Status: 302, To: "https://example.com/home"},
			{Do: "PATCH /domains/brand.example.org", Body: `{"fallback":true,"rootUrl":"example.org","notFoundUrl":"https://example.org/404"}`, Status: 200},
			{Do: "/only-default", Headers: brand, Status: 302, To: dest},
			{Do: "/nothing", Headers: brand, Status: 302, To: "https://example.org/404"},
			{Do: "/", Headers: brand, Status: 302, To: "https://example.org"},
		})
		h.As("member", access.Member).Run([]step{
			{Do: "POST /links", Body: `{"alias":"Only-Default","url":"https://example.org/","domain":"brand.example.org"}`, Status: 409},
		})
		h.Run([]step{
			// A removed domain's printed codes must not start to lead to other links.
			{Do: "DELETE /links/x?domain=brand.example.org", Status: 204},
			{Do: "DELETE /domains/brand.example.org", Status: 204},
			{Do: "/x", Headers: brand, Status: 410},
			{Do: "/x", Status: 302},
		})
		outside := h.Client
		outside.URL = strings.TrimSuffix(h.URL, "/go")
		outside.Run([]step{{Do: "/x", Status: 404}, {Do: "/gox", Status: 404}, {Do: "/go", Status: 302}})
	})
}

func TestBlocklistReachesExistingLinks(t *testing.T) {
	t.Parallel()
	list := filepath.Join(t.TempDir(), "hosts")
	write := func(text string) {
		if err := os.WriteFile(list, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("0.0.0.0 bad.example.org\n")
	h := servertest.Start(t, "--blocklist", list)
	h.Run([]step{
		{Do: "POST /links", Body: `{"url":"https://www.BAD.example.org./"}`, Status: 400, Has: `"code":"blocked"`},
		create("ruled", `,"rules":[{"if":{"countries":["DE"]},"url":"https://later.example.org/"}]`),
		{Do: "PATCH /links/ruled", Body: `{"fallbackUrl":"https://bad.example.org/"}`, Status: 400, Has: `"code":"blocked"`},
		{Do: "POST /links", Body: `{"alias":"plain","url":"https://later.example.org/"}`, Status: 201},
		{Do: "/plain", Status: 302}, {Do: "/plain", Status: 302}, {Do: "/ruled", Status: 302},
	})
	write("later.example.org\n")
	for deadline := time.Now().Add(time.Minute); h.Visit("/plain").Status != http.StatusGone; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the cached link was never blocked")
		}
	}
	h.Run([]step{
		{Do: "/ruled", Status: 410}, {Do: "/PLAIN", Status: 410},
		patch("plain", `{"title":"can still be edited"}`), patch("ruled", `{"rules":null}`), {Do: "/ruled", Status: 302},
	})
}

func TestMissLimit(t *testing.T) {
	t.Parallel()
	for block, realLink := range map[bool]int{false: 302, true: 429} {
		h := servertest.Start(t, servertest.Config(t, fmt.Sprintf("[[limits]]\nname = 'misses'\nlimit = 2\nblock = %t\n", block)))
		miss := func(header string, status int) step { return step{Do: "/typo", Headers: with(header), Status: status} }
		const private = "X-Forwarded-For: 192.168.1.5"
		h.Run([]step{
			create("x", ""),
			miss(visitor, 404), miss(visitor, 404), miss(visitor, 429),
			{Do: "/x", Headers: with(visitor), Status: realLink},
			miss(private, 404), miss(private, 404), miss(private, 404),
			{Do: "GET /missed", Status: 200, Has: `"code":"typo","visits":5`},
			{Do: "POST /links/x/codes", Body: `{"alias":"typo"}`, Status: 200, Has: `"codes":["x","typo"]`},
			{Do: "GET /missed", Status: 200, Has: `{"missed":[]}`},
		})
	}
}

func TestSiteFilesAreNotSentToTheNotFoundURL(t *testing.T) {
	t.Parallel()
	const notFound = "https://example.com/404"
	h := servertest.Start(t, "--base-url", "https://example.com/go", "--not-found-url", notFound)
	outside := h.Client
	outside.URL = strings.TrimSuffix(h.URL, "/go")
	for _, client := range []servertest.Client{h.Client, outside} {
		client.Run([]step{
			{Do: "/.well-known/assetlinks.json", Status: 404}, {Do: "/%2Ewell-known/security.txt", Status: 404},
			{Do: "/.well-known", Status: 404}, {Do: "/apple-app-site-association", Status: 404},
			{Do: "/apple-touch-icon-120x120.png", Status: 404}, {Do: "/sitemap.xml", Status: 404},
			{Do: "/well-known", Status: 302, To: notFound},
		})
	}
	outside.Run([]step{{Do: "/robots.txt", Status: 404}, {Do: "/favicon.ico", Status: 404}})
}

func TestAnotherNameOfTheServerMakesNoLoop(t *testing.T) {
	t.Parallel()
	const root, notFound = "https://www.example.org", "https://www.example.org/404?from=hop"
	h := servertest.Start(t, "--base-url", "https://example.org", "--root-url", root, "--not-found-url", notFound)
	bare, www := with("Host: example.org"), with("Host: www.example.org")
	h.Run([]step{
		{Do: "/", Headers: bare, Status: 302, To: root},
		{Do: "/404", Headers: bare, Status: 302, To: notFound},
		{Do: "/typo", Headers: www, Status: 302, To: notFound},
		{Do: "/", Headers: www, Status: 404},
		{Do: "/404?from=hop", Headers: www, Status: 404},
	})
}

func TestAQuarantineDoesNotReopenALink(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		expires := `,"expiresAt":"` + h.Now().Add(time.Hour).Format(time.RFC3339) + `"`
		const quarantine = `{"status":"quarantined"}`
		h.Run([]step{
			create("old", expires), patch("old", quarantine),
			create("moved", expires+`,"fallbackUrl":"https://example.com/over"`), patch("moved", quarantine),
			create("once", `,"maxClicks":1`), {Do: "/once", Status: 302}, patch("once", quarantine),
			{Do: "/once", Status: 410, Has: "used up", Lacks: "expired"},
		})
		h.Advance(time.Hour)
		h.Run([]step{
			{Do: "/old", Status: 410, Has: "expired", Lacks: "DEST"}, {Do: "/old+", Status: 410, Lacks: "DEST"},
			{Do: "GET /links/old/landing", Status: 200, Has: `"outcome":"expired"`},
			{Do: "/moved", Status: 200, Has: `href="https://example.com/over"`, Lacks: "DEST"},
		})
	})
}

var leadsOn = regexp.MustCompile(`href="([^"]*)"[^>]*>(Continue|I understand)`)

func TestPagesLeadWhereThePlainVisitWould(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t, "--allow-schemes", "https,myapp")
	h.Run([]step{create("fw", `,"forwardQuery":true,"forwardPath":true,"rules":[
		{"if":{"query":{"ref":"poster"}},"url":"https://example.com/poster"},
		{"if":{"referrers":["example.org"]},"url":"https://example.com/referred"},
		{"if":{"systems":["ios"]},"url":"myapp://open"}],
		"variants":[{"name":"a","url":"https://example.com/a","weight":1},{"name":"b","url":"https://example.com/b","weight":1}]`)})
	type visit struct{ path, query, header string }
	visits := []visit{
		{"", "?ref=poster&a=%2F+b", visitor}, {"", "?x=1", "Referer: https://example.org/"}, {"", "", iPhone},
		{"/deep/er", "?x=1", visitor},
	}
	for i := range 10 {
		visits = append(visits, visit{header: fmt.Sprint("X-Forwarded-For: 203.0.113.", i)})
	}
	// follow takes a page's link as a browser would, but asks only hop.
	follow := func(path, header string) string {
		link := leadsOn.FindStringSubmatch(h.Visit(path, header).Want(200).Body)
		if link == nil {
			t.Fatalf("%s leads nowhere", path)
		}
		next, short := strings.CutPrefix(html.UnescapeString(link[1]), h.URL)
		if !short {
			return next
		}
		if strings.HasPrefix(header, "Referer") {
			header = "Referer: "
		}
		return h.Visit(next, header).Header.Get("Location")
	}
	want := map[visit]string{}
	for _, v := range visits {
		want[v] = h.Visit("/fw"+v.path+v.query, v.header).Want(302).Header.Get("Location")
		if v.path != "" {
			continue // a plus after a forwarded path is part of that path
		}
		if got := follow("/fw+"+v.query, v.header); got != want[v] {
			t.Errorf("%v: Continue leads to %s, want %s", v, got, want[v])
		}
	}
	h.Run([]step{patch("fw", `{"status":"quarantined"}`), {Do: "/fw", Status: 200, Lacks: "quarantine"}})
	for _, v := range visits {
		if got := follow("/fw"+v.path+v.query, v.header); got != want[v] {
			t.Errorf("%v: the warning leads to %s, want %s", v, got, want[v])
		}
	}
}

func TestALongURLIsShownShortenedAndWhole(t *testing.T) {
	t.Parallel()
	long := "https://example.com/" + strings.Repeat("a", 3000) + "END"
	servertest.Start(t).Run([]step{
		{Do: "POST /links", Body: `{"alias":"long","url":"` + long + `"}`, Status: 201},
		{Do: "/long+", Status: 200, Has: "a…</code><details>"}, {Do: "/long+", Status: 200, Has: long},
		create("short", ""), {Do: "/short+", Status: 200, Has: dest, Lacks: "<details>"},
	})
}
