package reports_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/reports"
	"hop/internal/server/servertest"
	"hop/web/api"
)

type step = servertest.Step

func clicks(path string, n int) step {
	return step{Do: "GET " + path, Status: 200, Has: fmt.Sprintf(`{"clicks":%d,"visitors"`, n)}
}

// startCampaign gives four links 1, 2, 4 and 8 clicks, so that a total says which were counted.
// The clicks of "flyer" are not flushed, and "idle" has none.
func startCampaign(t *testing.T, on servertest.Store) (hop *servertest.Hop, ada servertest.Client) {
	hop = on.Start(t, servertest.Config(t, servertest.NoBurstLimit), "--flush-interval", "1h")
	ada = hop.As("ada", access.Member)
	hop.API("POST", "/domains", `{"host":"brand.example.org"}`).Want(201)
	hop.API("POST", "/workspaces", `{"name":"acme"}`).Want(201)
	ada.Create(`{"alias":"poster","url":"https://shop.example.com/?utm_campaign=may","tags":["print","spring"]}`)
	ada.Create(`{"alias":"flyer","url":"https://shop.example.com/flyer","tags":["print"]}`)
	ada.Create(`{"alias":"idle","url":"https://shop.example.com/idle","tags":["unused"]}`)
	hop.Create(`{"alias":"ad","url":"https://example.net/?utm_campaign=may","tags":["spring"],"workspace":"acme"}`)
	hop.Create(`{"alias":"home","url":"https://example.net/","domain":"brand.example.org"}`)
	visit := func(n int, path string, headers ...string) {
		for range n {
			hop.Visit(path, headers...).Want(302)
		}
	}
	visit(1, "/poster", "Referer: https://news.example.org/")
	visit(4, "/ad")
	visit(8, "/home", "Host: brand.example.org")
	must(t, hop.Clicks.Flush(t.Context()))
	visit(2, "/flyer")
	return hop, ada
}

func TestASelectionHasTheClicksOfTheLinksThatMatchNow(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop, ada := startCampaign(t, on)
		hop.Run([]step{
			clicks("/stats", 15), clicks("/stats?tag=", 15), clicks("/stats?tag=print", 3), clicks("/stats?tag=unused", 0),
			clicks("/stats?campaign=may", 5), clicks("/stats?owner=ada", 3), clicks("/stats?workspace=acme", 4),
			clicks("/stats?domain=brand.example.org", 8), clicks("/stats?domain=", 7), clicks("/stats?host=example.net", 12),
			clicks("/stats?q=fly", 2), clicks("/stats?words="+url.QueryEscape(hop.URL+"/ad"), 4),
			clicks("/stats?tag=spring&owner=ada", 1), clicks("/stats?tag=print&referrer=direct", 2),
			clicks("/stats?availability=working", 15), clicks("/stats?health=broken", 0),
			{Do: "GET /stats/links?tag=spring&limit=1", Status: 200, Has: `"code":"ad"`, Lacks: "poster"},
			{Do: "GET /stats?status=gone", Status: 400, Has: `"field":"status"`},
			{Do: "GET /stats?code=ad", Status: 400, Has: "/links/CODE/stats"},
			{Do: "GET /stats?compare=last", Status: 400, Has: `"field":"compare"`},
			{Do: "GET /links/ad/stats?compare=previous", Status: 200, Has: `"previous":{"from":`},
			{Do: "GET /stats?tag=print&compare=previous", Status: 200, Has: `"previous":{"from":`},
		})
		ada.Run([]step{clicks("/stats", 3), clicks("/stats?tag=spring", 1), {Do: "GET /stats?workspace=acme", Status: 404}})

		hop.Run([]step{
			{Do: "PATCH /links/poster", Body: `{"workspace":"acme","tags":["spring"]}`, Status: 200},
			clicks("/stats?workspace=acme", 5), clicks("/stats?tag=print", 2),
			{Do: "DELETE /links/ad", Status: 204},
			clicks("/stats?workspace=acme", 5), clicks("/stats?tag=spring", 1), clicks("/stats?tag=spring&status=all", 5),
			{Do: "DELETE /links/poster?purge=true", Status: 204},
			{Do: "DELETE /links/flyer?purge=true", Status: 204},
			clicks("/stats?workspace=acme", 4), clicks("/stats?status=all", 12), clicks("/stats", 15),
		})
		ada.Run([]step{clicks("/stats", 0)})
	})
}

func TestLeagueTables(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop, ada := startCampaign(t, on)
		want := func(as servertest.Client, query, want string) []reports.Group {
			t.Helper()
			groups := servertest.JSON[api.Groups](as.API("GET", "/stats/groups?"+query, "").Want(200)).Groups
			if got := strings.ReplaceAll(fmt.Sprint(groups), " <nil>", ""); got != want {
				t.Errorf("%s: got %s, want %s", query, got, want)
			}
			return groups
		}
		want(hop.Client, "by=tag", "[{spring 5 2} {print 3 2}]")
		want(hop.Client, "by=tag&limit=1", "[{spring 5 2}]")
		want(hop.Client, "by=tag&referrer=direct", "[{spring 4 1} {print 2 1}]")
		want(hop.Client, "by=tag&to=2020-01-01", "[]")
		want(hop.Client, "by=campaign", "[{may 5 2}]")
		want(hop.Client, "by=domain", "[{brand.example.org 8 1} { 7 3}]")
		want(hop.Client, "by=owner", "[{admin-token 12 2} {ada 3 2}]")
		want(hop.Client, "by=owner&tag=spring", "[{admin-token 4 1} {ada 1 1}]")
		want(hop.Client, "by=workspace", "[{ 11 3} {acme 4 1}]")
		want(ada, "by=tag", "[{print 3 2} {spring 1 1}]")
		want(ada, "by=workspace", "[{ 3 2}]")
		hop.Run([]step{
			{Do: "GET /stats/groups", Status: 400, Has: "by must be tag, campaign"},
			{Do: "GET /stats/groups?by=tag&tags=a", Status: 400, Has: "not a parameter"},
			{Do: "GET /stats/groups?by=tag&tag=unused", Status: 200, Has: `{"groups":[]}`},
			{Do: "DELETE /links/ad", Status: 204},
		})

		// A row agrees with the report on its group, also when a link is deleted.
		for by, rows := range map[string]string{"tag": "[{print 3 2} {spring 1 1}]", "workspace": "[{ 11 3} {acme 4 1}]"} {
			row := want(hop.Client, "by="+by, rows)[1]
			if got := servertest.JSON[analytics.Report](hop.API("GET", "/stats?"+by+"="+row.Name, "")).Clicks; got != row.Clicks {
				t.Errorf("the %s %s has %d clicks in the table, and %d in its report", by, row.Name, row.Clicks, got)
			}
		}
	})
}

// Each link's first click is on its way to the store while a report runs.
func TestAReportOnASelectionCountsEachClickOnceDuringAFlush(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		for n := 1; n <= 20; n++ {
			hop.Visit("/" + hop.Create(`{"url":"https://example.com/","tags":["print"]}`).Code).Want(302)
			flushed := make(chan error, 1)
			go func() { flushed <- hop.Clicks.Flush(t.Context()) }()
			for len(flushed) == 0 {
				hop.Run([]step{clicks("/stats?tag=print", n)})
			}
			must(t, <-flushed)
		}
	})
}

func TestChange(t *testing.T) {
	for _, c := range []struct {
		now, before uint64
		want        string
	}{
		{5, 0, ""}, {0, 0, ""}, {7, 7, "±0%"}, {112, 100, "+12%"}, {1, 3, "-67%"}, {0, 3, "-100%"},
		{1004, 1000, "+0.4%"}, {1, 100_000, "-99.9%"},
	} {
		if got := reports.Change(c.now, c.before); got != c.want {
			t.Errorf("from %d to %d is %q, want %q", c.before, c.now, got, c.want)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
