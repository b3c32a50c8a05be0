package dashboard_test

import (
	"net/http"
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/server/servertest"
	"hop/store"
)

func TestRevertShowsFirstWhatWillChange(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	ada := signIn(t, hop, "ada", access.Admin)
	link := pageOf(ada.shorten(draft("sale", "https://example.com/first")))
	save := func(typed ...string) { ada.get(link+"/edit").press("Save changes", typed...).follow().says("Saved") }
	preview := func(version string) page { return ada.get(link + "/history").click("Revert to version " + version) }
	save("url", "example.com/second", "password", "one")
	save("password", "two")

	preview("2").says("the password that the link had then")
	shown := preview("1").says("The password will be removed", "From https://example.com/second", "To https://example.com/first")
	if got := stored(t, hop, "sale"); !got.HasPassword || got.Version != 3 {
		t.Fatalf("the preview has changed the link to %+v", got)
	}

	ada.get(link + "/edit").press("Delete").follow()
	shown.press("Revert").follow().says("Someone changed this link in the meantime")
	if got := stored(t, hop, "sale").Status; got != store.StatusDeleted {
		t.Fatalf("a preview from before the deletion has made the link %s", got)
	}
	preview("1").says("The link is deleted now, and will work again.").press("Revert").follow().says("Reverted to version 1.")
	hop.Visit("/sale").Want(http.StatusFound)

	preview("4").says("The link will be deleted.")
	preview("1").follow().says("Nothing has changed", "already has the settings of version 1")
	ada.post(link+"/revert", values("version", "5", "to", "1")).follow().says("Nothing has changed")
	if got := ada.get(link + "/revert?to=9").follow().text(); !strings.Contains(got, "Version 9 cannot come back") {
		t.Errorf("a version that does not exist gives %.300q", got)
	}
}
