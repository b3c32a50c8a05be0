package checker

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/links/health"
	"hop/internal/notify/events"
	"hop/internal/platform/duration"
	"hop/internal/platform/fault"
	"hop/store"
)

func (w *world) createMany(n int, place func(i int) string) {
	drafts := make([]links.Draft, n)
	for i := range drafts {
		drafts[i].URL = at(place(i))
	}
	must(w.links.CreateAll(w.t.Context(), access.Local(), drafts, links.Idempotency{}))
}

func TestAThousandLinksOverTwentyHosts(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		for i := range 20 {
			w.handle(fmt.Sprint("h", i), titled("T"))
		}
		w.handle("slow", hang)
		w.createMany(100, func(i int) string { return fmt.Sprint("slow/", i) })
		w.createMany(1000, func(i int) string { return fmt.Sprintf("h%d/%d", i%20, i) })
		// Each host takes 51 seconds at the least, and the slow one 25 minutes.
		time.Sleep(65 * time.Second)
		if n := w.count(health.OK); n != 1000 {
			t.Errorf("%d links are ok", n)
		}
		for i := range 20 {
			w.wantAsked(fmt.Sprint("h", i), "/", 50)
			w.wantAsked(fmt.Sprint("h", i), robotsPath, 1)
		}
	})
}

func TestTheCheckerSlowsDownWhileTheServerIsBusy(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const hosts, seconds = 100, 6
		const visitsPerCore = 1250 // a second, which counts as busy
		visited := w.create("mailto:a@example.com")
		for i := range seconds * 10 {
			if i == 10 {
				w.createMany(hosts, func(i int) string { return fmt.Sprintf("http://nowhere.h%d.example.com/", i) })
			}
			for range visitsPerCore * runtime.GOMAXPROCS(0) / 10 {
				w.cfg.Clicks.Record(&analytics.Visit{Link: visited.ID})
			}
			time.Sleep(time.Second / 10)
		}
		if got := w.count(health.Unknown); got < 10 || got > 13 {
			t.Errorf("%d links were checked while the server was busy", got)
		}
		time.Sleep(seconds * time.Second)
		if got := w.count(health.Unknown); got != hosts {
			t.Errorf("%d links were checked after it", got)
		}
	})
}

func TestACrowdedHostWaitsInTheStore(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.handle("big", titled("T"))
		w.handle("small", titled("T"))
		w.createMany(2*maxJobs, func(i int) string { return fmt.Sprint("big/", i) })
		time.Sleep(2 * time.Second)
		other := w.create("small/")
		time.Sleep(3 * time.Second)
		w.wantHealth(other, health.OK, "")

		asked, began := w.create("big/asked"), time.Now()
		if link, done, err := w.CheckNow(t.Context(), access.Local(), asked.Ref()); err != nil || !done || link.Title != "T" || time.Since(began) > 4*time.Second {
			t.Errorf("check now gave %+v, %v, %v after %v", link.Health, done, err, time.Since(began))
		}
		time.Sleep(time.Minute)
		late := w.create("big/late")
		time.Sleep(maxHostJobs * time.Second)
		w.wantHealth(late, health.OK, "")
	})
}

func TestMoreHostsThanTheQueueHolds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const n = maxJobs + 300
		w.createMany(n, func(i int) string { return fmt.Sprintf("http://nowhere.h%d.example.com/", i) })
		time.Sleep(n*requestGap + 5*time.Second)
		if got := w.count(health.Unknown); got != n {
			t.Errorf("%d of %d links were checked", got, n)
		}
	})
}

func TestASiteThatDiesGivesOneAlertAndItsRecoveryAnother(t *testing.T) {
	inEachWorld(t, func(t *testing.T, w *world) {
		w.handle("a", titled("A"))
		link := w.create("a/", func(d *links.Draft) { d.FallbackURL, d.FallbackWhenBroken = new(at("b/")), true })
		wantFallingBack := func(want bool) {
			t.Helper()
			if got := must(w.cfg.Store.LinkByID(t.Context(), link.ID)).FallingBack; got != want {
				t.Fatalf("falling back is %v", got)
			}
		}
		w.skip(0)
		w.handle("a", hangUp)
		w.handle("a/robots.txt", hangUp)
		// Failures in quick succession are one outage, however many.
		for range 5 {
			if _, _, err := w.CheckNow(t.Context(), access.Local(), link.Ref()); err != nil {
				t.Fatal(err)
			}
		}
		w.wantHealth(link, health.Unknown, tooSoon)
		w.wantEvents()
		wantFallingBack(false)

		w.skip(time.Hour)
		broke := w.wantHealth(link, health.Broken, "").Health.Since
		for range 5 {
			w.stop()
			w.start()
			w.skip(2 * duration.Day)
		}
		if h := w.wantHealth(link, health.Broken, "").Health; !h.Since.Equal(broke) || h.CheckedAt.Sub(broke) < 9*duration.Day {
			t.Errorf("got %+v", h)
		}
		wantFallingBack(true)

		// Being kept out for a while is neither a recovery nor a second death.
		w.handle("a/robots.txt", nil)
		w.handle("a", status(403))
		w.skip(2 * duration.Day)
		w.wantHealth(link, health.Unknown, "403")
		w.handle("a", status(404))
		w.skip(2 * duration.Day)
		w.wantHealth(link, health.Broken, "404")
		w.wantEvents(events.DestinationBroken)

		w.handle("a", titled("A"))
		for range 3 {
			w.skip(2 * duration.Day)
			w.wantHealth(link, health.OK, "")
		}
		w.wantEvents(events.DestinationBroken, events.DestinationRecovered)
		wantFallingBack(false)
	})
}

func TestASiteThatAnswers500ToEverything(t *testing.T) {
	inEachWorld(t, func(_ *testing.T, w *world) {
		w.handle("a", titled("A"))
		w.handle("a/robots.txt", text("User-agent: *\nDisallow: /no"))
		known, refused := w.create("a/known"), w.create("a/no")
		w.skip(0)
		w.stop() // which forgets robots.txt
		w.handle("a", status(500))
		w.handle("a/robots.txt", status(500))
		w.start()
		fresh := w.create("a/fresh")
		for range 5 {
			w.skip(duration.Day)
		}
		w.wantHealth(known, health.Broken, "500 Internal Server Error")
		w.wantHealth(refused, health.Unknown, "for robots.txt")
		w.wantHealth(fresh, health.Unknown, "for robots.txt")
		w.wantEvents(events.DestinationBroken)
		w.wantAsked("a", "/no", 0)
		w.wantAsked("a", "/fresh", 0)

		// The pages work again, and robots.txt alone fails.
		w.handle("a", titled("A"))
		w.skip(2 * duration.Day)
		w.wantHealth(known, health.OK, "")
		w.wantHealth(fresh, health.Unknown, "for robots.txt")
		w.wantEvents(events.DestinationBroken, events.DestinationRecovered)
	})
}

func TestTheSchedule(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		var edition atomic.Int64
		w.handle("changing", func(rw http.ResponseWriter, r *http.Request) { titled(fmt.Sprint(edition.Add(1)))(rw, r) })
		w.handle("popular", titled("P"))
		w.handle("quiet", func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("ETag", `"1"`)
			http.ServeContent(rw, r, "a.html", time.Unix(1e8, 0), bytes.NewReader([]byte("<title>Q</title>")))
		})
		w.create("changing/")
		popular, quiet := w.create("popular/"), w.create("quiet/")
		for step := range 8 * 8 {
			if err := w.cfg.Store.Commit(t.Context(), store.Change{Tallies: []store.Tally{{Link: popular.ID, Clicks: 50}}}); err != nil {
				t.Fatal(err)
			}
			if step%10 == 5 {
				w.stop()
				w.start()
			}
			w.skip(3 * time.Hour)
		}
		// In eight days: at once, and after rests of one, two and four days.
		w.wantAsked("quiet", "/", 4)
		w.wantAsked("popular", "/", 64)
		if n := len(w.asked("changing", "/")); n < 18 || n > 30 {
			t.Errorf("the changing page was fetched %d times", n)
		}
		for _, r := range w.asked("quiet", "/")[1:] {
			if r.header.Get("If-None-Match") != `"1"` || r.header.Get("If-Modified-Since") == "" {
				t.Errorf("a recheck had the headers %v", r.header)
			}
		}
		if h := w.wantHealth(quiet, health.OK, "not changed").Health; h.Page.Title != "Q" {
			t.Errorf("after a 304 the page is %+v", h.Page)
		}
	})
}

func TestLinksThatShareADestinationShareAFetch(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const n = maxJobLinks + 100
		w.handle("a", titled("A"))
		w.createMany(n, func(int) string { return "a/" })
		w.skip(0)
		w.skip(time.Hour)
		late := w.create("a/")
		w.skip(0)
		if got := w.count(health.OK); got != n+1 || w.get(late).Title != "A" {
			t.Errorf("%d links are ok, and the last is %+v", got, w.get(late))
		}
		w.wantAsked("a", "/", 1)
		w.handle("a", status(403))
		w.skip(27 * time.Hour)
		w.wantAsked("a", "/", 2)
		if got := w.count(health.Unknown); got != n+1 {
			t.Errorf("%d links have the second result", got)
		}
	})
}

func TestLinksThatAreLeftAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		disabled := w.create("a/disabled")
		w.edit(disabled, func(e *links.Edit) { e.Status = store.StatusDisabled })
		optedOut := w.create("a/opted-out", func(d *links.Draft) { d.Check = new(false) })
		exempt := []links.Link{
			disabled, optedOut, w.create(optedOut.ShortURL), w.create("mailto:a@example.com"),
			w.create("a/password", func(d *links.Draft) { d.Password = "secret" }),
			w.create("a/limited", func(d *links.Draft) { d.MaxClicks = new(uint64(1)) }),
			w.create("a/expired", func(d *links.Draft) { d.ExpiresAt = new(time.Now().Add(time.Second)) }),
		}
		time.Sleep(time.Second)
		w.start()
		w.skip(duration.Day)
		for _, l := range exempt {
			if _, _, err := w.CheckNow(t.Context(), access.Local(), l.Ref()); !fault.Is(err, fault.Conflict) || w.get(l).Health != nil {
				t.Errorf("%s: got %v and %+v", l.URL, err, w.get(l).Health)
			}
		}
		if len(w.dialled) > 0 {
			t.Fatalf("got the requests %+v", w.requests)
		}
		w.edit(optedOut, func(e *links.Edit) { e.Check = nil })
		w.skip(0)
		w.wantAsked("a", "/opted-out", 1)
	})
}

func TestLinksAreFoundHoweverTheyCame(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.handle("a", titled("A"))
		w.handle("a/new", titled("New"))
		importOld := func(place string) {
			must(w.links.Import(t.Context(), access.Local(), []links.Imported{{Link: store.Link{URL: at(place), CreatedAt: time.Unix(1e8, 0)}}}, false))
		}
		edited := w.create("a/old")
		w.skip(0)
		w.stop()
		w.create("a/unwatched")
		importOld("a/imported-unwatched")
		if l := w.edit(edited, func(e *links.Edit) { e.URL = at("a/new") }); l.Health != nil || l.Title != "" || w.count(health.OK) != 0 {
			t.Errorf("the link keeps what was found at its old URL: %+v", l)
		}
		w.start()
		w.skip(0)
		importOld("a/imported")
		w.skip(0)
		if n := w.count(health.OK); n != 4 || w.get(edited).Title != "New" {
			t.Errorf("%d links are ok, and the edited one is %+v", n, w.get(edited))
		}
		w.wantAsked("a", "/", 5)
	})
}

func TestAPurgeLeavesNothingOfTheDestination(t *testing.T) {
	for name, wait := range map[string]time.Duration{"during a check": 5 * time.Second, "after it": time.Minute} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				w.handle("secret/", redirect(301, "secret/secret"))
				w.handle("secret/secret", func(rw http.ResponseWriter, r *http.Request) {
					time.Sleep(10 * time.Second)
					titled("secret")(rw, r)
				})
				link := w.create("secret/")
				time.Sleep(wait)
				w.wantAsked("secret", "/secret", 1)
				if err := w.links.Purge(t.Context(), access.Local(), link.Ref(), links.AnyVersion); err != nil {
					t.Fatal(err)
				}
				wantNone := func(kinds ...store.Kind) {
					must(w.cfg.Store.Dump(t.Context(), func(c store.Change) error {
						for _, r := range c.Records {
							if bytes.Contains(append(r.Value, r.Key...), []byte("secret")) || slices.Contains(kinds, r.Kind) {
								t.Errorf("%s %s holds %s", r.Kind, r.Key, r.Value)
							}
						}
						return nil
					}))
				}
				wantNone("checkup", "checkup-status")
				w.skip(0)
				w.skip(2 * duration.Day)
				wantNone("checkup", "checkup-status", "checkup-due")
			})
		})
	}
}

func TestAFetchedTitleUpsetsNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.handle("a", titled("Fetched"))
		ctx, admin := t.Context(), access.Local()
		draft, key := links.Draft{Fields: links.Fields{URL: at("a/")}, Reuse: true}, links.Idempotency{Key: "k", Request: "r"}
		first, _, _ := w.links.Create(ctx, admin, draft, key)
		own := w.create("a/", func(d *links.Draft) { d.Title = "Mine" })
		ownOnly := w.create("a/other", func(d *links.Draft) { d.Title = "Fetched" })
		w.skip(0)
		if l := w.get(first); l.Title != "Fetched" || l.Preview != (store.Preview{}) || w.get(own).Title != "Mine" || w.get(own).Version != 1 {
			t.Fatalf("got %+v and %+v", l, w.get(own))
		}
		w.wantEvents()
		if found := must(w.links.List(ctx, admin, links.Filter{Selection: links.Selection{Text: "fetched"}})); len(found.Links) != 2 {
			t.Errorf("a search finds %d links", len(found.Links))
		}
		if again, _, err := w.links.Create(ctx, admin, draft, key); err != nil || again.Title != "" || again.Version != 1 || again.Health != nil {
			t.Errorf("the replay is %+v, %v", again, err)
		}
		if again, reused, err := w.links.Create(ctx, admin, draft, links.Idempotency{}); err != nil || !reused || again.ID != first.ID {
			t.Errorf("reuse gave %+v, %v", again, err)
		}
		draft.URL = ownOnly.URL
		if _, reused, err := w.links.Create(ctx, admin, draft, links.Idempotency{}); err != nil || reused {
			t.Errorf("reuse looked past a title that a person gave: %v", err)
		}

		tag := func(e *links.Edit) error { e.Tags = append(e.Tags, fmt.Sprint(len(e.Tags))); return nil }
		if _, err := w.links.Update(ctx, admin, first.Ref(), first.Version, tag); err != nil {
			t.Errorf("an edit of the version before the title gave %v", err)
		}
		if _, err := w.links.Update(ctx, admin, first.Ref(), first.Version, tag); !fault.Is(err, fault.PreconditionFailed) {
			t.Errorf("an edit of the version before another edit gave %v", err)
		}
	})
}

func TestCheckNowAfterAnEdit(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.handle("b", titled("B"))
		link := w.create("a/")
		w.skip(0)
		w.edit(link, func(e *links.Edit) { e.URL = at("b/") })
		if got, done, err := w.CheckNow(t.Context(), access.Local(), link.Ref()); err != nil || !done || got.Title != "B" {
			t.Errorf("got %+v, %v, %v", got, done, err)
		}
	})
}

func TestTheStoredFormat(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.handle("a", redirect(301, "b/"))
		w.handle("b", func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("ETag", `"1"`)
			rw.Header().Set("Last-Modified", "then")
			titled("B")(rw, r)
		})
		link := w.create("a/", func(d *links.Draft) { d.Title = "Mine" })
		w.skip(0)
		w.handle("b", status(503, "Retry-After", "60"))
		w.skip(27 * time.Hour)
		var got strings.Builder
		must(w.cfg.Store.Dump(t.Context(), func(c store.Change) error {
			for _, r := range c.Records {
				if strings.HasPrefix(string(r.Kind), "checkup") {
					fmt.Fprintf(&got, "%s %s %s\n", r.Kind, r.Key, r.Value)
				}
			}
			return nil
		}))
		text := strings.ReplaceAll(got.String(), link.ID.String(), "ID")
		// The seconds depend on which goroutine comes first.
		text = regexp.MustCompile(`:\d\d(\.\d+)?Z`).ReplaceAllString(text, ":SSZ")
		text = regexp.MustCompile(`[0-9a-f]{2}/ID`).ReplaceAllString(text, "SS/ID")
		if want := string(must(os.ReadFile("testdata/records.txt"))); text != want {
			t.Errorf("got\n%swant\n%s", text, want)
		}
	})
}

func TestCheckNowWithoutAServerChecksOnlyThatLink(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.stop()
		w.handle("a", titled("A"))
		w.handle("slow/robots.txt", func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Second) })
		w.handle("slow", hang)
		w.create("a/other")
		link, slow := w.create("a/"), w.create("slow/")
		for range 2 {
			if got, done, err := w.CheckNow(t.Context(), access.Local(), link.Ref()); err != nil || !done || got.Title != "A" {
				t.Errorf("got %+v, %v, %v", got, done, err)
			}
		}
		w.wantAsked("a", "/", 2)
		if got, done, err := w.CheckNow(t.Context(), access.Local(), slow.Ref()); err != nil || done || got.Health != nil {
			t.Errorf("got %+v, %v, %v", got, done, err)
		}
		w.start()
		time.Sleep(30 * time.Second)
		w.wantHealth(slow, health.Unknown, "in time")
	})
}
