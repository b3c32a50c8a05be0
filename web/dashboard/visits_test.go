package dashboard_test

import (
	"strings"
	"testing"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/server/servertest"
)

func TestVisitsTab(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t, "--keep-visits", "30d")
	ada := signIn(t, hop, "ada", access.Admin)
	link := ada.shorten(draft("sale", "https://example.com/"))
	ada.get(pageOf(link)).click("Visits").says("No visits to show", "kept for 30 days")

	hop.Clicks.Record(&analytics.Visit{
		Link: link.ID, UserAgent: []byte(servertest.Firefox), Country: []byte("DE"), Referrer: []byte("t.co"), Query: []byte("utm_source=<b>x"),
	})
	for range 50 {
		hop.Clicks.Record(&analytics.Visit{Link: link.ID})
	}
	newest := ada.get(pageOf(link)).click("Visits")
	if strings.Contains(newest.Body, "Germany") {
		t.Error("the first page has the 51st visit")
	}
	newest.click("Older visits").says("Germany", "t.co", "Firefox", "<b>x").click("Newest visits")
	if file := newest.click("People").says("Germany").click("CSV"); strings.Count(file.Body, "\n") != 2 {
		t.Errorf("the CSV of people is:\n%s", file.Body)
	}
}

func TestNoVisitsTabByDefault(t *testing.T) {
	t.Parallel()
	ada := signIn(t, servertest.Start(t), "ada", access.Admin)
	path := pageOf(ada.shorten(draft("sale", "https://example.com/")))
	if strings.Contains(ada.get(path).Body, path+"/visits") || strings.Contains(ada.get("/-/channels/new?kind=webhook").Body, "link.clicked") {
		t.Error("the dashboard offers visits that are not kept")
	}
}
