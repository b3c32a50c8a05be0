package checker

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/health"
	"hop/internal/notify/events"
	"hop/internal/platform/fault"
	"hop/store"
)

const tooSoon = "too soon to call it broken"

func TestFirstVerdicts(t *testing.T) {
	type pages map[string]http.HandlerFunc
	const ok, moved, unknown = health.OK, health.Moved, health.Unknown
	for _, c := range []struct {
		name, url       string
		pages           pages
		status          health.Status
		reason, movedTo string
		// fails is whether the trouble, if it lasts, makes the link broken.
		fails bool
	}{
		{name: "a page", pages: pages{"a": titled("A")}, status: ok, reason: "200 OK"},
		{name: "moved", pages: pages{"a": redirect(301, "b/x"), "b/x": redirect(308, "b/y"), "b/y": redirect(302, "b/z"), "b/z": titled("Z")}, status: moved, movedTo: at("b/y")},
		{name: "a passing redirect", pages: pages{"a": redirect(302, "b/x"), "b/x": redirect(301, "b/y"), "b/y": titled("Y")}, status: ok},
		{name: "a relative redirect", pages: pages{"a/": status(301, "Location", "neu ä"), "a/neu ä": titled("N")}, status: moved, movedTo: at("a/neu%20%C3%A4")},
		{name: "moved to nothing", pages: pages{"a": redirect(301, "b/x")}, status: unknown, reason: "404", fails: true},
		{name: "410", pages: pages{"a": status(410)}, status: unknown, reason: "410 Gone", fails: true},
		{name: "500", pages: pages{"a": status(500)}, status: unknown, reason: "500", fails: true},
		{name: "401", pages: pages{"a": status(401)}, status: unknown, reason: "401"},
		{name: "403", pages: pages{"a": status(403)}, status: unknown, reason: "403"},
		{name: "429", pages: pages{"a": status(429)}, status: unknown, reason: "429"},
		{name: "a made-up status", pages: pages{"a": status(999)}, status: unknown, reason: "999"},
		{name: "hanging", pages: pages{"a": hang}, status: unknown, reason: "in time", fails: true},
		{name: "hanging throughout", pages: pages{"a/robots.txt": hang}, status: unknown, reason: "in time", fails: true},
		{name: "hanging up", pages: pages{"a": hangUp}, status: unknown, reason: "closed the connection", fails: true},
		{name: "a loop", pages: pages{"a": redirect(302, "b/"), "b": redirect(302, "a/")}, status: unknown, reason: "more than 10 times", fails: true},
		{name: "a loop for cookies", pages: pages{"a": status(302, "Location", "/", "Set-Cookie", "a=b")}, status: unknown, reason: "cookies"},
		{name: "to an app", pages: pages{"a": redirect(302, "app://open")}, status: unknown, reason: "not a web page"},
		{name: "to hop", pages: pages{"a": redirect(302, "https://hop.example.com/x")}, status: unknown, reason: "hop itself"},
		{name: "no such host", url: "nowhere/", status: unknown, reason: "does not exist", fails: true},
		{name: "no resolver", url: "unsure/", status: unknown, reason: "looked up"},

		{name: "a private host", url: "private/", status: unknown, reason: "is private"},
		{name: "an allowed host", url: "allowed/", pages: pages{"allowed": titled("A")}, status: ok},
		{name: "private at the third hop", pages: pages{"a": redirect(302, "allowed/"), "allowed": redirect(302, "private/")}, status: unknown, reason: "is private"},
		{name: "on to loopback", pages: pages{"a": redirect(302, "http://0x7f.1/")}, status: unknown, reason: "is private"},
		{name: "on to link-local", pages: pages{"a": redirect(302, "http://[fe80::1]/")}, status: unknown, reason: "is private"},
		{name: "robots.txt on to a private host", pages: pages{"a/robots.txt": redirect(302, "private/")}, status: unknown, reason: "is private"},

		{name: "robots.txt refuses", pages: pages{"a/robots.txt": text("User-agent: *\nDisallow: /")}, status: unknown, reason: "robots.txt"},
		{name: "robots.txt refuses a later hop", pages: pages{"a": redirect(302, "b/x"), "b/robots.txt": text("User-agent: *\nDisallow: /x")}, status: unknown, reason: "robots.txt"},
		{name: "robots.txt is elsewhere", pages: pages{"a/robots.txt": redirect(301, "b/r"), "b/r": text("User-agent: *\nDisallow: /")}, status: unknown, reason: "robots.txt"},
		{name: "robots.txt loops", pages: pages{"a/robots.txt": redirect(301, "a/robots.txt"), "a": titled("A")}, status: ok},
		{name: "robots.txt leads to hop", pages: pages{"a/robots.txt": redirect(301, "https://hop.example.com/x"), "a": titled("A")}, status: ok},
		{name: "robots.txt is forbidden", pages: pages{"a/robots.txt": status(403), "a": titled("A")}, status: ok},
		{name: "robots.txt alone fails", pages: pages{"a/robots.txt": status(500), "a": titled("A")}, status: unknown, reason: "for robots.txt"},
		{name: "robots.txt fails where it has moved", pages: pages{"a/robots.txt": redirect(301, "b/r"), "b/r": status(500)}, status: unknown, reason: "for robots.txt"},
		{name: "robots.txt has moved to no host", pages: pages{"a/robots.txt": redirect(301, "nowhere/r")}, status: unknown, reason: "for robots.txt"},
		{name: "only the proxy is left", pages: pages{"a/robots.txt": status(502), "a": titled("A")}, status: unknown, reason: "for robots.txt"},
	} {
		t.Run(c.name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				for place, handler := range c.pages {
					w.handle(place, handler)
				}
				if c.url == "" {
					c.url = "a/"
				}
				link := w.create(c.url)
				time.Sleep(30 * time.Second)
				if h := w.wantHealth(link, c.status, c.reason).Health; h.MovedTo != c.movedTo || strings.Contains(h.Reason, tooSoon) != c.fails {
					t.Fatalf("got %+v", h)
				}
				if strings.Contains(c.reason, "robots.txt") && c.pages["a/robots.txt"] != nil {
					w.wantAsked("a", "/", 0)
				}
				for range 3 {
					w.skip(time.Hour)
					time.Sleep(20 * time.Second)
				}
				if c.fails {
					c.status = health.Broken
				}
				w.wantHealth(link, c.status, "")
			})
		})
	}
}

func TestHangingEndlessAndLoopingSitesAreCutOff(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		var sent atomic.Int64
		endless := func(start string, gap time.Duration, size int) http.HandlerFunc {
			return func(rw http.ResponseWriter, _ *http.Request) {
				n, err := io.WriteString(rw, start)
				for filler := bytes.Repeat([]byte("x"), size); err == nil; time.Sleep(gap) {
					sent.Add(int64(n))
					if n, err = rw.Write(filler); err == nil {
						err = http.NewResponseController(rw).Flush()
					}
				}
			}
		}
		var member bytes.Buffer
		packer := gzip.NewWriter(&member)
		must(packer.Write(make([]byte, 4<<20)))
		packer.Close()
		w.handle("fast", endless("<title>Fast</title>", 0, 32<<10))
		w.handle("title", endless("<title>", 0, 32<<10))
		w.handle("drip", endless("<title>Drip</title>"+strings.Repeat(" ", 2000), time.Second, 1))
		w.handle("robots/robots.txt", endless("User-agent: *\nDisallow: /\nAllow: /", 0, 32<<10))
		w.handle("bomb", func(rw http.ResponseWriter, _ *http.Request) {
			rw.Header().Set("Content-Encoding", "gzip")
			rw.Header().Set("Content-Type", "text/html")
			for n, err := 0, error(nil); err == nil; n, err = rw.Write(member.Bytes()) {
				sent.Add(int64(n) * 50) // far less than it unpacks to
			}
		})
		titles := map[string]string{"fast/": "Fast", "title/": "", "drip/": "Drip", "bomb/": ""}
		made := map[string]links.Link{}
		for place := range titles {
			made[place] = w.create(place)
		}
		w.handle("hang", hang)
		w.handle("loop", redirect(302, "loop/"))
		refused, hanging, looping := w.create("robots/xxx"), w.create("hang/"), w.create("loop/")
		time.Sleep(20 * time.Second)
		for place, title := range titles {
			if got := w.wantHealth(made[place], health.OK, "").Title; got != title {
				t.Errorf("%s has the title %.40q, want %q", place, got, title)
			}
		}
		w.wantHealth(refused, health.Unknown, "robots.txt")
		w.wantHealth(hanging, health.Unknown, "in time")
		w.wantHealth(looping, health.Unknown, "more than 10 times")
		if sent.Load() > 4*maxPageBytes {
			t.Errorf("the sites got to send %d bytes", sent.Load())
		}
	})
}

func TestRequestsAreAsABrowserSendsThem(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.create("http://user:secret@A.example.com/a%2Fb/../c|d?q=100%&r=%41#part")
		time.Sleep(5 * time.Second)
		if r := w.asked("a", "/"); len(r) != 1 || r[0].uri != "/c|d?q=100%&r=%41" || r[0].header.Get("Authorization") != "" {
			t.Errorf("got %+v", r)
		}
	})
}

func TestRetryAfterPausesTheWholeHostAcrossARestart(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"seconds": status(429, "Retry-After", "7200"),
		"a date":  status(503, "Date", "Sun, 06 Nov 1994 08:00:00 GMT", "Retry-After", "Sun, 06 Nov 1994 10:00:00 GMT"),
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.handle("a", handler)
				for i := range 5 {
					w.create(fmt.Sprint("a/", i))
				}
				time.Sleep(10 * time.Second)
				w.handle("a", titled("A"))
				w.stop()
				w.start()
				late := w.create("a/late")
				if _, _, err := w.CheckNow(t.Context(), access.Local(), late.Ref()); !fault.Is(err, fault.RateLimited) {
					t.Errorf("check now gave %v", err)
				}
				w.skip(119 * time.Minute)
				w.wantAsked("a", "/", 1)
				w.skip(time.Minute)
				if n := w.count(health.OK); n != 6 {
					t.Errorf("%d links are ok after the pause", n)
				}
			})
		})
	}
}

func TestRobotsIsKeptForADayAndWhileItIsUnreachable(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		w.handle("a", titled("A"))
		w.handle("a/robots.txt", text("User-agent: hop-checker\nDisallow: /no"))
		yes, no := w.create("a/yes"), w.create("a/no")
		w.skip(0)
		w.wantAsked("a", robotsPath, 1)
		w.handle("a/robots.txt", status(503))
		w.skip(27 * time.Hour)
		w.wantAsked("a", robotsPath, 2)
		w.wantAsked("a", "/yes", 2)
		w.wantHealth(yes, health.OK, "")
		w.wantHealth(no, health.Unknown, "keeps")
		w.wantAsked("a", "/no", 0)
	})
}

func TestARedirectOntoTheBlocklistQuarantines(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.handle("a", redirect(302, "bad/"))
		link := w.create("a/")
		w.skip(0)
		second := w.create("a/")
		w.skip(0)
		for _, l := range []links.Link{link, second} {
			l = w.wantHealth(l, health.Unknown, "bad.example.com")
			if l.Status != store.StatusQuarantined {
				t.Fatalf("the link is %s", l.Status)
			}
		}
		w.wantEvents(events.LinkChanged, events.LinkChanged)
		if _, err := w.links.SetStatus(t.Context(), access.Local(), link.Ref(), link.Version, store.StatusActive); !fault.Is(err, fault.PreconditionFailed) {
			t.Errorf("an edit that had not seen the quarantine gave %v", err)
		}

		w.edit(link, func(e *links.Edit) { e.Status = store.StatusActive })
		w.skip(72 * time.Hour)
		w.wantAsked("a", "/", 2)
		if got := w.get(link).Status; got != store.StatusActive {
			t.Errorf("the admin was overruled, and the link is %s", got)
		}
	})
}
