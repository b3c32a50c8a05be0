package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/reports/shares"
	"hop/internal/server/servertest"
)

func sharedPath(url string) string {
	_, key, _ := strings.Cut(url, shares.Path)
	return shares.Path + key
}

func TestSharingAReport(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t, "--base-url", "http://hop.example/go")
	addWorkspaces(t, hop, "acme", "zenith")
	poster := hop.Create(`{"url":"https://example.com/","alias":"poster","tags":["print"],"workspace":"acme"}`)
	rival := hop.Create(`{"url":"https://example.com/","alias":"rival","tags":["print"],"workspace":"zenith"}`)
	hop.Visit("/poster").Want(http.StatusFound)
	hop.Visit("/rival").Want(http.StatusFound)
	eve := signIn(t, hop, "eve", access.Member).join("acme", access.WorkspaceEditor).join("zenith", access.WorkspaceViewer)

	eve.get(pageOf(rival)).omits("/-/shares/new")
	eve.get("/-/analytics?in=zenith").omits("/-/shares/new")
	eve.get("/-/analytics?in=_all").click("Share").says("all the links that you can edit", "covers several workspaces")
	form := eve.get("/-/analytics?in=acme&tag=print&period=7d").click("Share").says("Tag: print", "Workspace: acme").omits("several")
	refused := form.press("Create the report", "title", strings.Repeat("x", 201), "password", "sesame").want(http.StatusBadRequest)
	refused.says("Title can have at most 200", "Tag: print")
	list := refused.press("Create the report", "title", "Spring", "days", "7").follow().says("also need the password", "expires")

	reader, path := stranger(t, hop), sharedPath(list.id("secret"))
	asked := reader.get(path).want(http.StatusUnauthorized).press("Open the report", "password", "wrong").says("not the report's password")
	report := asked.press("Open the report", "password", "sesame").follow().says("Spring", "/poster").omits("rival", "acme")
	checkSelfContained(t, report)
	if got := report.click("7 days").id("clicks"); got != "1" {
		t.Errorf("the report has %s clicks", got)
	}
	list.press("Revoke").follow().says("The report is revoked", "There are none here")
	reader.get(path).want(http.StatusNotFound)

	list = eve.get(pageOf(poster)).click("Share").says("For hop.example/go/poster").press("Create the report").follow()
	reader.get(sharedPath(list.id("secret"))).says("Link report", "hop.example/go/poster").omits("Top links")

	// A form that has lost its subject, or has a mistyped one, does not share every link.
	eve.post("/-/shares", values("title", "x")).want(http.StatusNotFound)
	eve.post("/-/shares", values("selection", "tga=print")).want(http.StatusBadRequest)
}
