package retention_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"hop/internal/links/retention"
	"hop/internal/platform/duration"
	"hop/internal/server/servertest"
	"hop/store"
)

const day = duration.Day

type step = servertest.Step

func config(hop *servertest.Hop, policy retention.Policy) retention.Config {
	return retention.Config{
		Policy: policy, Store: hop.Store, Links: hop.Links, StoreClicks: hop.Clicks.Flush, Now: hop.Now, Log: slog.New(slog.DiscardHandler),
	}
}

func apply(t testing.TB, c retention.Config) retention.Result {
	t.Helper()
	result, err := retention.New(c).Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func flush(t testing.TB, hop *servertest.Hop) {
	t.Helper()
	if err := hop.Clicks.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func expiresIn(hop *servertest.Hop, d time.Duration) string {
	return `"expiresAt":"` + hop.Now().Add(d).UTC().Format(time.RFC3339) + `"`
}

// create makes a link with some more members of its JSON.
func create(hop *servertest.Hop, code string, members ...string) {
	hop.Create(`{` + strings.Join(append(members, `"url":"https://example.com/`+code+`","alias":"`+code+`"`), ",") + `}`)
}

// wantPurged fails unless exactly these links are purged. It takes their codes, oldest first.
func wantPurged(t *testing.T, hop *servertest.Hop, want string) {
	t.Helper()
	page, err := hop.Store.Links(t.Context(), store.Query{Statuses: []store.Status{store.StatusPurged}, Order: store.Oldest, Limit: 100})
	if err != nil {
		t.Fatal(err)
	}
	var codes []string
	for _, l := range page.Links {
		codes = append(codes, l.Key().Code)
	}
	if got := strings.Join(codes, " "); got != want {
		t.Errorf("purged %q, want %q", got, want)
	}
}

func TestPurgesOnlyWhatHasEndedLongEnoughAgo(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		soon := expiresIn(hop, time.Hour)
		create(hop, "expired", soon)
		create(hop, "used", `"maxClicks":1`)
		create(hop, "deleted", `"fallbackUrl":"https://example.com/"`)
		create(hop, "expires-later", expiresIn(hop, 6*day))
		create(hop, "used-later", `"maxClicks":1`)
		create(hop, "deleted-later")
		create(hop, "edited-later", soon)
		create(hop, "used-by-a-bot", `"maxClicks":1`, `"confirm":true`)
		create(hop, "working")
		create(hop, "unused", `"maxClicks":1`)
		create(hop, "fallback", soon, `"fallbackUrl":"https://example.com/"`)
		for _, code := range []string{"disabled", "quarantined", "reported"} {
			create(hop, code, soon)
		}
		hop.Run([]step{
			{Do: "/used", Status: 302},
			{Do: "DELETE /links/deleted", Status: 204},
			{Do: "PATCH /links/disabled", Body: `{"status":"disabled"}`, Status: 200},
			{Do: "PATCH /links/quarantined", Body: `{"status":"quarantined"}`, Status: 200},
			{Do: "DELETE /links/quarantined", Status: 204},
			{Do: "POST /reports", Body: `{"link":"reported","reason":"spam"}`, Status: 204},
		})
		flush(t, hop)
		hop.Advance(8 * day)
		hop.Run([]step{
			// This click is spent, but is not yet in the stored statistics.
			{Do: "/used-later", Status: 302},
			{Do: "visit POST /used-by-a-bot", Headers: []string{"User-Agent: curl/8"}, Status: 303},
			{Do: "DELETE /links/deleted-later", Status: 204},
			{Do: "PATCH /links/edited-later", Body: `{"title":"Still wanted"}`, Status: 200},
		})

		apply(t, config(hop, retention.Policy{}))
		wantPurged(t, hop, "")
		apply(t, config(hop, retention.Policy{Expired: 7 * day}))
		wantPurged(t, hop, "expired used")
		both := retention.Policy{Expired: 7 * day, Deleted: 7 * day}
		apply(t, config(hop, both))
		wantPurged(t, hop, "expired used deleted")
		hop.Advance(8 * day)
		apply(t, config(hop, both))
		wantPurged(t, hop, "expired used deleted expires-later used-later deleted-later edited-later used-by-a-bot")

		hop.Restart()
		hop.Run([]step{
			{Do: "/used", Status: 410},
			{Do: "POST /links", Body: `{"url":"https://example.com/","alias":"used"}`, Status: 409},
			{Do: "GET /export", Status: 200, Has: "example.com/unused", Lacks: "example.com/used"},
			{Do: "GET /audit?action=link.purged", Status: 200, Has: `"target":"5 links"`},
			{Do: "GET /audit?action=link.purged", Status: 200, Has: "by the retention settings"},
			{Do: "GET /check", Status: 200, Has: `"problems":[]`},
		})
	})
}

func TestALinkThatIsRevivedDuringARunStays(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		for _, code := range []string{"revived", "used"} {
			create(hop, code, `"maxClicks":1`)
			hop.Visit("/" + code).Want(302)
		}
		hop.Advance(2 * day)
		c := config(hop, retention.Policy{Expired: day})
		c.StoreClicks = func(ctx context.Context) error {
			hop.API("PATCH", "/links/revived", `{"maxClicks":2}`).Want(200)
			return hop.Clicks.Flush(ctx)
		}
		apply(t, c)
		wantPurged(t, hop, "used")
	})
}

func TestARunOfManyBatchesHasOneAuditEntry(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		const count = 250
		draft := `{"url":"https://example.com/",` + expiresIn(hop, time.Hour) + `}`
		hop.API("POST", "/batch", `{"links":[`+strings.Repeat(draft+",", count-1)+draft+`]}`).Want(200)
		hop.Advance(2 * day)
		if got := apply(t, config(hop, retention.Policy{Expired: day})).Links; got != count {
			t.Errorf("purged %d links, want %d", got, count)
		}
		log := hop.API("GET", "/audit?action=link.purged", "").Body
		if strings.Count(log, `"target"`) != 1 || !strings.Contains(log, fmt.Sprint(count, " links")) {
			t.Errorf("the audit log has %s", log)
		}
	})
}

func TestOldStatisticsGoAndTotalsStay(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		create(hop, "poster", `"maxClicks":10`)
		began := hop.Now().UTC().Format(time.DateOnly)
		hop.Visit("/poster").Want(302)
		flush(t, hop)
		hop.Advance(40 * day)
		hop.Visit("/poster").Want(302)
		flush(t, hop)
		hop.Run([]step{{Do: "GET /links/poster/stats?from=" + began, Status: 200, Has: `{"clicks":2,`}})

		apply(t, config(hop, retention.Policy{Stats: 30 * day}))
		hop.Run([]step{
			{Do: "GET /links/poster/stats?from=" + began, Status: 200, Has: `{"clicks":1,`, Lacks: `{"clicks":2,`},
			{Do: "GET /stats?from=" + began, Status: 200, Has: `{"clicks":1,`, Lacks: `{"clicks":2,`},
			{Do: "GET /stats?workspace=&from=" + began, Status: 200, Has: `{"clicks":1,`, Lacks: `{"clicks":2,`},
			{Do: "GET /links/poster", Status: 200, Has: `"clicks":2,"bots":0,"clicksLeft":8`},
			{Do: "GET /links?notClickedSince=" + began, Status: 400, Has: "older statistics are not kept"},
			{Do: "GET /check", Status: 200, Has: `"problems":[]`},
		})
	})
}

func TestTheServerAppliesItsSettings(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		create(hop, "expired", expiresIn(hop, time.Hour))
		create(hop, "deleted")
		hop.API("DELETE", "/links/deleted", "").Want(204)
		hop.Advance(3 * day)
		hop.Restart("--purge-expired-after", "2d", "--purge-deleted-after", "4d")
		for deadline := time.Now().Add(30 * time.Second); !strings.Contains(hop.Logged(), "applied the retention settings"); {
			if time.Now().After(deadline) {
				t.Fatal("the server did not apply the settings")
			}
			time.Sleep(5 * time.Millisecond)
		}
		wantPurged(t, hop, "expired")
	})
}
