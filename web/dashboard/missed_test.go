package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/server/servertest"
	"hop/store"
)

func TestMissedOffersOnlyCodesThatWork(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	ada := signIn(t, hop, "ada", access.Admin)
	ada.shorten(draft("sale", "https://example.com/"))
	for path, alias := range map[string]string{
		"/typo.": "typo", "/docs/": "docs", "/peek+": "peek", "/yo%E2%99%A5": "yo♥",
	} {
		hop.Visit(path).Want(http.StatusNotFound)
		missed := ada.get("/-/missed")
		if got := missed.click("Create this link").value("alias"); got != alias {
			t.Errorf("%s offers the code %q, want %q", path, got, alias)
		}
		missed.press("Add the code", "link", "/sale").follow().says("/"+alias+" is now a code of", "Nothing missed")
		if got := hop.Visit(path).Status; got == http.StatusNotFound {
			t.Errorf("%s is still missed", path)
		}
	}

	for _, path := range []string{"/spring%20sale", "/%20lead", "/admin", "/.env", "/a//b", "/" + strings.Repeat("x", 65)} {
		hop.Visit(path).Want(http.StatusNotFound)
		missed := ada.get("/-/missed").says(path, "No link can have this code")
		if strings.Contains(missed.text(), "Create this link") || strings.Contains(missed.text(), "Add the code") {
			t.Errorf("%s is offered as a code", path)
		}
		missed.press("Dismiss " + hop.Domains.Base.Host + path).follow().says("Nothing missed")
	}
}

func TestMissedCodeOfALinkThatIsOff(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	ada := signIn(t, hop, "ada", access.Admin)
	for _, status := range []store.Status{store.StatusDeleted, store.StatusDisabled} {
		l := ada.shorten(draft(string(status), "https://example.com/"))
		must(hop.Links.SetStatus(t.Context(), ada.caller, l.Ref(), links.AnyVersion, status))
	}
	hop.Visit("/typo")
	refused := ada.get("/-/missed").press("Add the code", "link", "deleted").want(http.StatusBadRequest)
	if got := refused.id("attach-problem"); !strings.Contains(got, "is deleted") || refused.value("link") != "deleted" {
		t.Errorf("the form says %q and holds %q", got, refused.value("link"))
	}
	hop.Visit("/typo").Want(http.StatusNotFound)
	refused.press("Add the code", "link", "disabled").follow().says("But that link is disabled.")
}
