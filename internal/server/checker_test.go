package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/health"
	"hop/internal/server/servertest"
	"hop/internal/testutil/pgtest"
)

var checkLoopback = []string{"--check-destinations", "--fetch-allow", "127.0.0.1"}

// checkedSite is a site on loopback that fails the test if it is asked too often.
type checkedSite struct {
	*httptest.Server
	dead  atomic.Bool
	pages atomic.Int64
	agent atomic.Value
}

func newCheckedSite(t *testing.T) *checkedSite {
	site := new(checkedSite)
	var mu sync.Mutex
	var last time.Time
	site.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if gap := time.Since(last); gap < time.Second {
			t.Errorf("%s was asked for %v after the request before", r.URL, gap)
		}
		last = time.Now()
		site.agent.Store(r.UserAgent())
		if r.URL.Path == "/robots.txt" || site.dead.Load() {
			http.NotFound(w, r)
			return
		}
		site.pages.Add(1)
		_, _ = io.WriteString(w, "<title>A &amp; B</title>")
	}))
	t.Cleanup(site.Close)
	return site
}

func awaitHealth(t *testing.T, hop *servertest.Hop, code string, status health.Status) links.Link {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		link := servertest.JSON[links.Link](hop.API("GET", "/links/"+code, "").Want(200))
		if link.Health != nil && link.Health.Status == status {
			return link
		}
		if time.Now().After(deadline) {
			t.Fatalf("the health is %+v, want %s", link.Health, status)
		}
	}
}

func TestALinkFallsBackWhileItsDestinationIsBroken(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		site, hop := newCheckedSite(t), store.Start(t, checkLoopback...)
		site.dead.Store(true)
		hop.Create(fmt.Sprintf(`{"url":%q,"alias":"a","fallbackUrl":"https://example.com/fallback","fallbackWhenBroken":true,"redirectStatus":301,
			"rules":[{"if":{"languages":["de"]},"url":"https://example.com/de"}]}`, site.URL))
		wantVisit := func(status int, to string, headers ...string) {
			t.Helper()
			if got := hop.Visit("/a", headers...).Want(status).Header.Get("Location"); got != to {
				t.Errorf("the link leads to %s, want %s", got, to)
			}
		}
		awaitHealth(t, hop, "a", health.Unknown)
		hop.API("POST", "/links/a/check", "").Want(200)
		wantVisit(301, site.URL)

		hop.Advance(2 * time.Hour)
		awaitHealth(t, hop, "a", health.Broken)
		// A commit can be read a moment before the redirects' cache hears of it.
		for deadline := time.Now().Add(10 * time.Second); hop.Visit("/a").Status == 301 && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		wantVisit(302, "https://example.com/fallback")
		wantVisit(301, "https://example.com/de", "Accept-Language: de")
		hop.API("PATCH", "/links/a", `{"tags":["t"]}`, `If-Match: "1"`).Want(200)
		wantVisit(302, "https://example.com/fallback")
		for health, want := range map[string]int{"broken": 1, "ok": 0} {
			if page := servertest.JSON[links.Page](hop.API("GET", "/links?health="+health, "").Want(200)); len(page.Links) != want {
				t.Errorf("%d links are %s", len(page.Links), health)
			}
		}
		if page := servertest.JSON[links.Page](hop.As("other", access.Member).API("GET", "/links?health=broken", "").Want(200)); len(page.Links) != 0 {
			t.Error("a member sees another's broken link")
		}

		site.dead.Store(false)
		if link := servertest.JSON[links.Link](hop.API("POST", "/links/a/check", "").Want(200)); link.Title != "A & B" || link.Health.Status != health.OK {
			t.Errorf("got %q and %+v", link.Title, link.Health)
		}
		wantVisit(301, site.URL)
		if agent := site.agent.Load().(string); !hop.Clicks.Describe(&analytics.Visit{UserAgent: []byte(agent)}).Bot {
			t.Errorf("another hop would count %q as a person", agent)
		}
	})
}

func TestOneNodeChecksForAll(t *testing.T) {
	t.Parallel()
	site := newCheckedSite(t)
	flags := append([]string{"--database", pgtest.URL(t)}, checkLoopback...)
	first := servertest.Start(t, flags...)
	awaitHealth(t, first, first.Create(fmt.Sprintf(`{"url":"%s/1"}`, site.URL)).Code, health.OK)

	second := servertest.Start(t, flags...)
	link := second.Create(fmt.Sprintf(`{"url":"%s/2"}`, site.URL))
	awaitHealth(t, second, link.Code, health.OK)
	second.API("POST", "/links/"+link.Code+"/check", "").Want(200)

	first.Shutdown()
	awaitHealth(t, second, second.Create(fmt.Sprintf(`{"url":"%s/3"}`, site.URL)).Code, health.OK)
	if n := site.pages.Load(); n != 4 {
		t.Errorf("%d pages were fetched for three links and one check on request", n)
	}
}

func TestTheCheckerRefuses(t *testing.T) {
	t.Parallel()
	site, hop := newCheckedSite(t), servertest.Start(t, "--public")
	hop.Create(fmt.Sprintf(`{"url":%q,"alias":"a"}`, site.URL))
	for _, c := range []struct {
		client                   servertest.Client
		method, path, body, want string
		status                   int
	}{
		{hop.Client, "POST", "/links/a/check", "", "--check-destinations", 409},
		{hop.As("viewer", access.Viewer), "POST", "/links/a/check", "", "viewer", 403},
		{hop.As("other", access.Member), "POST", "/links/a/check", "", "no link", 404},
		{hop.With(""), "POST", "/links/a/check", "", "token", 401},
		{hop.With(""), "POST", "/links", `{"url":"https://example.com","check":false}`, "leave out check", 403},
		{hop.Client, "GET", "/links?health=fine", "", "health must be", 400},
		{hop.Client, "PATCH", "/links/a", `{"fallbackWhenBroken":true}`, "needs a fallbackUrl", 400},
		{hop.Client, "PATCH", "/links/a", `{"check":"no"}`, "true or false", 400},
	} {
		if r := c.client.API(c.method, c.path, c.body); r.Status != c.status || !strings.Contains(r.Body, c.want) {
			t.Errorf("%s %s: got %d %s", c.method, c.path, r.Status, r.Body)
		}
	}

	hop.Restart("--check-destinations")
	if link := awaitHealth(t, hop, "a", health.Unknown); !strings.Contains(link.Health.Reason, "is private") || site.agent.Load() != nil {
		t.Errorf("a site on loopback got the health %+v", link.Health)
	}
}
