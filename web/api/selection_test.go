package api_test

import (
	"encoding/csv"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/internal/links"
	"hop/internal/server/servertest"
	"hop/store"
)

// listed returns the sorted codes that the list has for a query, read two at a time.
func listed(c servertest.Client, query string) string {
	var codes []string
	for cursor := ""; ; {
		page := servertest.JSON[links.Page](c.API("GET", "/links?limit=2&"+query+"&cursor="+cursor, "").Want(200))
		for _, l := range page.Links {
			codes = append(codes, l.Code)
		}
		if page.Next == "" {
			slices.Sort(codes)
			return strings.Join(codes, " ")
		}
		cursor = page.Next
	}
}

// exported is listed for an export.
func exported(t *testing.T, c servertest.Client, query string) string {
	t.Helper()
	file := c.API("GET", "/export?format=csv&"+query, "").Want(200).Body
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(file, "\ufeff"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var codes []string
	for _, row := range rows[1:] {
		codes = append(codes, row[0])
	}
	slices.Sort(codes)
	return strings.Join(codes, " ")
}

func TestListAndExportPickTheSameLinks(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := startTwoClients(t, on)
		in := func(d time.Duration) string { return hop.Now().Add(d).UTC().Format(time.RFC3339) }
		start := in(-time.Hour)
		hop.Create(`{"alias":"report","url":"https://old.example.com/a?utm_campaign=spring%20sale","title":"Quarterly zebra report",
			"tags":["print"],"metadata":{"order":1042,"ref":"a:b"}}`)
		hop.Create(`{"alias":"ruled","url":"https://example.com/","rules":[{"if":{"countries":["DE"]},"url":"https://OLD.example.com/de"}]}`)
		hop.Create(`{"alias":"soon","url":"https://www.old.example.com/","expiresAt":"` + in(time.Hour) + `"}`)
		hop.Create(`{"alias":"gone","url":"https://old.example.com/gone","tags":["print"]}`)
		hop.API("DELETE", "/links/gone", "").Want(204)
		hop.Advance(48 * time.Hour)
		hop.manager.Create(`{"alias":"shop","domain":"go.acme.example","url":"https://bücher.example/","tags":["print"]}`)
		hop.Visit("/report").Want(302)
		if err := hop.Clicks.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}

		for _, c := range []struct{ query, want string }{
			{"q=zebra+report", "report"},
			{"q=quarterly+report", ""},
			{"words=REPORT+quarterly", "report"},
			{"words=quarterly+print+old.example", "report"},
			{"words=quarterly+giraffe", ""},
			{"tag=print", "report shop"},
			{"tag=print&status=all", "gone report shop"},
			{"owner=mia", "shop"},
			{"workspace=acme&tag=print", "shop"},
			{"workspace=&tag=print", "report"},
			{"domain=go.acme.example", "shop"},
			{"domain=", "report ruled soon"},
			{"health=broken", ""},
			{"host=Old.Example.com", "report ruled"},
			{"host=b%C3%BCcher.example", "shop"},
			{"campaign=spring+sale", "report"},
			{"campaign=spring", ""},
			{"meta=order:1042", "report"},
			{"meta=ref:a:b", "report"},
			{"meta=order:104", ""},
			{"availability=expired", "soon"},
			{"availability=deleted", "gone"},
			{"availability=deleted&status=active", ""},
			{"createdBefore=" + in(-24*time.Hour), "report ruled soon"},
			{"createdAfter=" + in(-24*time.Hour), "shop"},
			{"expiresBefore=2999-01-01", "soon"},
			{"notClickedSince=" + start, "ruled shop soon"},
			{"host=old.example.com&notClickedSince=" + start, "ruled"},
		} {
			if got := listed(hop.Client, c.query); got != c.want {
				t.Errorf("the list of %s is %q, want %q", c.query, got, c.want)
			}
			if got := exported(t, hop.Client, c.query); got != c.want {
				t.Errorf("the export of %s is %q, want %q", c.query, got, c.want)
			}
		}

		hop.Run([]step{
			{Do: "GET /links?host=https://old.example.com/", Status: 400, Has: `"field":"host"`},
			{Do: "GET /links?meta=order", Status: 400, Has: "KEY:VALUE"},
			{Do: "GET /links?availability=gone", Status: 400, Has: "used_up"},
			{Do: "GET /links?createdBefore=yesterday", Status: 400, Has: `"field":"createdBefore"`},
			{Do: "GET /links?words=%00", Status: 400},
			{Do: "GET /links?host=&tag=", Status: 200, Has: `"code":"ruled"`},
			{Do: "GET /export?host=", Status: 400, Has: "host is empty"},
			{Do: "GET /export?tag=a&tag=b", Status: 400, Has: "only once"},
			{Do: "GET /export?tag=print", Status: 200, Has: `"partial":true,"filter":{"tag":"print"}`, Lacks: `"type":"site"`},
			{Do: "GET /export?tag=print", Status: 200, Has: "hop-partial-"},
			{Do: "GET /export?workspace=acme", Status: 200, Lacks: "partial"},
			{Do: "GET /export?hots=old.example.com", Status: 200, Has: "Hop-Ignored: hots"},
			{Do: "GET /audit?action=links.exported", Status: 200, Has: "as jsonl, selected by tag", Lacks: "print"},
		})
		hop.manager.Run([]step{
			{Do: "GET /export?tag=print&workspace=acme", Status: 200, Has: "shop", Lacks: "zebra"},
			{Do: "GET /export?tag=print&workspace=", Status: 403},
			{Do: "GET /export?tag=print&workspace=globex", Status: 404},
		})
	})
}

func TestWordsFindAPastedShortLink(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := startTwoClients(t, on, "--base-url", "https://sho.example/go")
		hop.Create(`{"alias":"spring","url":"https://example.com/1"}`)
		hop.API("PATCH", "/links/spring", `{"alias":"größe"}`).Want(200)
		hop.Create(`{"alias":"docs","url":"https://example.com/2","forwardPath":true}`)
		hop.Create(`{"alias":"mention","url":"https://example.com/3","title":"Replaces sho.example/go/docs"}`)
		hop.manager.Create(`{"alias":"shop","domain":"go.acme.example","url":"https://example.com/4"}`)
		generated := hop.Create(`{"url":"https://example.com/5"}`).Code

		for pasted, want := range map[string]string{
			"https://sho.example/go/spring":                "größe",
			"http://www.SHO.example/go/Spring/":            "größe",
			" <sho.example/go/spring+>":                    "größe",
			"(https://sho.example/go/spring).":             "größe",
			"sho.example/go/gr%C3%B6%C3%9Fe?utm_a=b#top":   "größe",
			"https%3A%2F%2Fsho.example%2Fgo%2Fspring":      "größe",
			"sho.example/spring":                           "größe",
			"sho.example/go/docs/install/linux":            "docs",
			"sho.example/go/docs":                          "docs mention",
			"go.acme.example/go/shop":                      "shop",
			"SHO.EXAMPLE/GO/" + strings.ToUpper(generated): generated,
			"sho.example/go/shop":                          "",
			"elsewhere.example/go/spring":                  "",
		} {
			if got := listed(hop.Client, "words="+url.QueryEscape(pasted)); got != want {
				t.Errorf("%q finds %q, want %q", pasted, got, want)
			}
		}
		if got := listed(hop.Client, "words=sho.example/go/spring&tag=other"); got != "" {
			t.Errorf("a pasted link that lacks the tag is found: %q", got)
		}
		for _, pasted := range []string{"go.acme.example/go/shop", "sho.example/go/spring"} {
			if got := listed(hop.outsider, "words="+pasted); got != "" {
				t.Errorf("an outsider who pastes %s finds %q", pasted, got)
			}
		}
	})
}

func TestAvailabilitySaysWhatAVisitorGets(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		in := func(d time.Duration) string { return `"` + hop.Now().Add(d).UTC().Format(time.RFC3339) + `"` }
		// Each link's code is its availability.
		cases := map[store.Availability]struct {
			patch  string
			status int
		}{
			store.AvailabilityWorking:     {`{"maxClicks":3}`, 302},
			store.AvailabilityScheduled:   {`{"startsAt":` + in(time.Hour) + `}`, 404},
			store.AvailabilityExpired:     {`{"expiresAt":` + in(-time.Hour) + `}`, 410},
			store.AvailabilityUsedUp:      {`{"maxClicks":1}`, 410},
			store.AvailabilityBlocked:     {`{"url":"https://bad.example/"}`, 410},
			store.AvailabilityDisabled:    {`{"status":"disabled"}`, 410},
			store.AvailabilityQuarantined: {`{"status":"quarantined"}`, 200},
			store.AvailabilityDeleted:     {`{"status":"deleted"}`, 410},
		}
		for _, a := range store.Availabilities() {
			hop.Create(`{"url":"https://example.com/","alias":"` + string(a) + `"}`)
			hop.API("PATCH", "/links/"+string(a), cases[a].patch).Want(200)
			hop.Visit("/" + string(a))
		}
		blocklist := filepath.Join(t.TempDir(), "blocklist")
		if err := os.WriteFile(blocklist, []byte("bad.example\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		hop.Restart("--blocklist", blocklist)
		for a, c := range cases {
			hop.Run([]step{
				{Do: "/" + string(a), Status: c.status},
				{Do: "GET /links/" + string(a), Status: 200, Has: `"availability":"` + string(a) + `"`},
			})
			if got := listed(hop.Client, "availability="+string(a)); got != string(a) {
				t.Errorf("the %s links are %q", a, got)
			}
		}
	})
}
