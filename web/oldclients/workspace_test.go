package oldclients_test

import (
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/server/servertest"
)

func TestAConfinedKeySeesAndFillsOnlyItsWorkspace(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t, servertest.Config(t, servertest.NoBurstLimit))
		hop.API("POST", "/workspaces", `{"name":"acme"}`).Want(201)
		hop.API("POST", "/workspaces", `{"name":"rival"}`).Want(201)
		hop.API("POST", "/domains", `{"host":"go.rival.example","workspace":"rival"}`).Want(201)
		hop.Create(`{"url":"https://example.com/rival","alias":"theirs","workspace":"rival","tags":["rival"]}`)
		hop.Create(`{"url":"https://example.com/colleague","alias":"ours","workspace":"acme","tags":["acme"]}`)
		for _, path := range []string{"/theirs", "/theirs", "/ours"} {
			hop.Visit(path).Want(302)
		}
		key := func(name string, kind accounts.TokenKind, scope access.TokenScope) string {
			token, err := hop.Accounts.CreateToken(t.Context(), access.Local(), accounts.NewToken{Name: name, Kind: kind, Workspace: "acme", Scope: scope})
			if err != nil {
				t.Fatal(err)
			}
			return token.Secret
		}
		yourls := "/yourls-api.php?format=json&signature=" + key("blog", accounts.YOURLSKey, "") + "&action="
		creator := "/yourls-api.php?format=json&signature=" + key("form", accounts.YOURLSKey, access.ScopeCreate) + "&action="
		shlink := "X-Api-Key: " + key("phone", accounts.APIToken, "")

		for _, row := range []struct {
			method, path, body string
			status             int
			has                string
		}{
			{"GET", yourls + "shorturl&keyword=blog&url=https://example.com/blog", "", 200, "added"},
			{"GET", creator + "shorturl&keyword=form&url=https://example.com/form", "", 200, "added"},
			{"GET", creator + "db-stats", "", 403, "the scope create"},
			{"POST", "/rest/v3/short-urls", `{"longUrl":"https://example.com/phone","customSlug":"phone"}`, 200, "phone"},
			{"GET", yourls + "db-stats", "", 200, `"total_links":4,"total_clicks":1`},
			{"GET", yourls + "stats&limit=10", "", 200, "colleague"},
			{"GET", yourls + "expand&shorturl=theirs", "", 404, ""},
			{"GET", "/rest/v3/short-urls", "", 200, `"totalItems":4`},
			{"GET", "/rest/v3/short-urls?searchTerm=example", "", 200, `"totalItems":4`},
			{"GET", "/rest/v3/short-urls/theirs", "", 404, ""},
			{"PATCH", "/rest/v3/short-urls/ours", `{"title":"Edited"}`, 200, "Edited"},
			{"GET", "/rest/v3/visits", "", 200, `"nonOrphanVisits":{"total":1,`},
			{"GET", "/rest/v3/tags", "", 200, `["acme"]`},
			{"GET", "/rest/v3/tags/stats", "", 200, `"acme"`},
			{"GET", "/rest/v3/domains", "", 200, `"isDefault":true`},
		} {
			r := hop.With("").Do(row.method, row.path, row.body, shlink)
			if r.Status != row.status || !strings.Contains(r.Body, row.has) || strings.Contains(r.Body, "rival") {
				t.Errorf("%s %s gave %d %s, want %d with %q", row.method, row.path, r.Status, r.Body, row.status, row.has)
			}
		}
		for _, code := range []string{"blog", "form", "phone", "ours"} {
			hop.Run([]servertest.Step{{Do: "GET /links/" + code, Status: 200, Has: `"workspace":"acme"`}})
		}
	})
}
