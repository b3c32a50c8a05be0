package api_test

import (
	"os"
	"path/filepath"
	"testing"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/server/servertest"
)

const acmeHost = "Host: go.acme.example"

// twoClients is an installation with the workspaces acme, which has a domain, and globex.
type twoClients struct {
	*servertest.Hop
	// manager and viewer are in acme, and outsider is an editor in globex. All are members.
	manager, viewer, outsider servertest.Client
}

func startTwoClients(t *testing.T, on servertest.Store, flags ...string) twoClients {
	hop := on.Start(t, append(flags, servertest.Config(t, servertest.NoBurstLimit))...)
	hop.API("POST", "/workspaces", `{"name":"acme"}`).Want(201)
	hop.API("POST", "/workspaces", `{"name":"globex"}`).Want(201)
	hop.API("POST", "/domains", `{"host":"go.acme.example","workspace":"acme"}`).Want(201)
	join := func(name, workspace, role string) servertest.Client {
		client := hop.As(name, access.Member)
		if r := hop.API("PUT", "/workspaces/"+workspace+"/members/"+name, `{"role":"`+role+`"}`); r.Status >= 300 {
			t.Fatalf("adding %s gave %s", name, r.Body)
		}
		return client
	}
	return twoClients{hop, join("mia", "acme", "manager"), join("val", "acme", "viewer"), join("oli", "globex", "editor")}
}

func TestListsAndStatisticsOfAWorkspace(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := startTwoClients(t, on)
		hop.manager.Run([]servertest.Step{
			{Do: "POST /links", Body: `{"url":"https://example.com/","alias":"own","tags":["own"]}`, Status: 201, Has: `"workspace":null`},
			{
				Do: "POST /links", Body: `{"url":"https://example.com/","alias":"shop","domain":"go.acme.example","tags":["shop"]}`,
				Status: 201, Has: `"workspace":"acme"`,
			},
		})
		hop.outsider.Create(`{"url":"https://example.com/","alias":"rival","workspace":"globex","tags":["rival"]}`)
		for range 2 {
			hop.Visit("/shop", acmeHost).Want(302)
			hop.Visit("/rival").Want(302)
			hop.Visit("/rival").Want(302)
		}
		hop.Visit("/own").Want(302)
		hop.Visit("/acme-typo", acmeHost).Want(404)
		if err := hop.Missed.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		hop.Visit("/shared-typo").Want(404)

		hop.manager.Run([]servertest.Step{
			{Do: "GET /stats", Status: 200, Has: `{"clicks":3,"visitors"`},
			{Do: "GET /stats?workspace=acme", Status: 200, Has: `{"clicks":2,"visitors"`},
			{Do: "GET /stats?workspace=", Status: 200, Has: `{"clicks":1,"visitors"`},
			{Do: "GET /stats/links", Status: 200, Has: `"code":"own"`, Lacks: "rival"},
			{Do: "GET /stats/links?workspace=acme", Status: 200, Has: `"code":"shop"`, Lacks: `"own"`},
			{Do: "GET /links?workspace=", Status: 200, Has: `"code":"own"`, Lacks: "shop"},
			{Do: "GET /tags", Status: 200, Has: `[{"tag":"own","links":1},{"tag":"shop","links":1}]`},
			{Do: "GET /tags?workspace=acme", Status: 200, Has: `[{"tag":"shop","links":1}]`},
			{Do: "GET /missed", Status: 200, Has: "acme-typo", Lacks: "shared-typo"},
			{Do: "DELETE /missed/shared-typo", Status: 403},
		})
		hop.Run([]servertest.Step{
			{Do: "GET /stats", Status: 200, Has: `{"clicks":7,"visitors"`},
			{Do: "GET /stats?workspace=globex", Status: 200, Has: `{"clicks":4,"visitors"`},
			{Do: "GET /stats?workspace=initech", Status: 404},
			{Do: "GET /missed?workspace=acme", Status: 200, Has: "acme-typo", Lacks: "shared-typo"},
			{Do: "GET /missed?workspace=", Status: 200, Has: "shared-typo", Lacks: "acme-typo"},
		})
		for _, path := range []string{"/links", "/tags", "/stats", "/stats/links", "/missed"} {
			hop.outsider.Run([]servertest.Step{
				{Do: "GET " + path, Status: 200, Lacks: "acme"},
				{Do: "GET " + path + "?workspace=acme", Status: 404},
			})
		}
		const dismiss = "DELETE /missed/acme-typo?domain=go.acme.example"
		hop.outsider.Run([]servertest.Step{{Do: dismiss, Status: 400, Has: "not registered"}})
		hop.viewer.Run([]servertest.Step{{Do: dismiss, Status: 403}, {Do: "GET /missed", Status: 200, Has: "acme-typo"}})
		hop.manager.Run([]servertest.Step{
			{Do: dismiss, Status: 204},
			{Do: "GET /missed", Status: 200, Lacks: "acme-typo"},
			// A link takes its clicks along.
			{Do: "PATCH /links/own", Body: `{"workspace":"acme"}`, Status: 200, Has: `"workspace":"acme"`},
			{Do: "PATCH /links/own", Body: `{"title":"Stays"}`, Status: 200, Has: `"workspace":"acme"`},
			{Do: "GET /stats?workspace=acme", Status: 200, Has: `{"clicks":3,"visitors"`},
			{Do: "PATCH /links/own", Body: `{"workspace":null}`, Status: 200, Has: `"workspace":null`},
			{Do: "GET /stats?workspace=acme", Status: 200, Has: `{"clicks":2,"visitors"`},
		})
	})
}

func TestTheDomainOfAWorkspace(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		blocklist := filepath.Join(t.TempDir(), "blocklist")
		if err := os.WriteFile(blocklist, []byte("blocked.example\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		hop := startTwoClients(t, on, "--blocklist", blocklist)
		const domain, root = " /domains/go.acme.example", `{"rootUrl":"https://acme.example/"}`
		hop.outsider.Run([]servertest.Step{
			{Do: "GET /domains", Status: 200, Has: `{"domains":[]}`},
			{Do: "GET" + domain, Status: 404},
			{Do: "PATCH" + domain, Body: root, Status: 403, Lacks: "acme"},
			{Do: "PATCH /domains/unknown.example", Body: root, Status: 403},
		})
		hop.viewer.Run([]servertest.Step{
			{Do: "GET /domains", Status: 200, Has: `"workspace":"acme"`},
			{Do: "PATCH" + domain, Body: root, Status: 403},
		})
		hop.manager.Run([]servertest.Step{
			{Do: "PATCH" + domain, Body: root, Status: 200, Has: `"workspace":"acme"`},
			{Do: "/", Headers: []string{acmeHost}, Status: 302, To: "https://acme.example/"},
			{Do: "PATCH" + domain, Body: `{"notFoundUrl":"https://blocked.example/"}`, Status: 400, Has: "blocked here"},
			{Do: "PATCH" + domain, Body: `{"workspace":null}`, Status: 403},
			{Do: "DELETE" + domain, Status: 403},
			{Do: "GET /audit?action=domain.changed", Status: 200, Has: "root to https://acme.example/"},
		})
		hop.Run([]servertest.Step{
			{Do: "DELETE /workspaces/acme", Status: 409, Has: "the domain go.acme.example"},
			{Do: "PATCH" + domain, Body: `{"workspace":"initech"}`, Status: 404},
			{Do: "PATCH" + domain, Body: `{"workspace":"globex"}`, Status: 200},
			{Do: "GET /audit?action=domain&workspace=globex", Status: 200, Has: "given to this workspace"},
		})
		hop.manager.Run([]servertest.Step{
			{Do: "PATCH" + domain, Body: root, Status: 404},
			{Do: "GET /audit?action=domain", Status: 200, Has: "taken from this workspace", Lacks: "globex"},
		})
		hop.Run([]servertest.Step{{Do: "PATCH" + domain, Body: `{"workspace":null}`, Status: 200, Has: `"workspace":null`}})
		hop.manager.Run([]servertest.Step{{Do: "PATCH" + domain, Body: root, Status: 403, Has: "belongs to no workspace"}})
		hop.Run([]servertest.Step{
			{Do: "PATCH" + domain, Body: `{"workspace":"acme"}`, Status: 200},
			{Do: "DELETE" + domain, Status: 204},
			{Do: "GET /audit?action=domain.removed&workspace=acme", Status: 200, Has: "go.acme.example"},
			{Do: "DELETE /workspaces/acme", Status: 204},
		})
		hop.outsider.Run([]servertest.Step{{Do: "GET /links?domain=go.acme.example", Status: 400, Has: "not registered"}})
	})
}

func TestWhatEachScopeMayDoWithLinks(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	hop.Create(`{"url":"https://example.com/","alias":"a"}`)
	for i, scope := range []access.TokenScope{access.ScopeRead, access.ScopeCreate, access.ScopeConversions} {
		token, err := hop.Accounts.CreateToken(t.Context(), access.Local(), accounts.NewToken{Name: string(scope), Scope: scope})
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range []struct {
			do, body string
			// For the scopes read, create and conversions.
			status [3]int
		}{
			{"POST /links", `{"url":"https://example.com/","tags":["t"],"confirm":true,"reuse":true}`, [3]int{403, 201, 403}},
			{"GET /domains", "", [3]int{200, 200, 403}},
			{"GET /links", "", [3]int{200, 403, 403}},
			{"GET /links/a", "", [3]int{200, 403, 403}},
			{"GET /links/a/history", "", [3]int{200, 403, 403}},
			{"GET /links/a/landing", "", [3]int{200, 403, 403}},
			{"GET /tags", "", [3]int{200, 403, 403}},
			{"GET /stats", "", [3]int{200, 403, 403}},
			{"GET /missed", "", [3]int{200, 403, 403}},
			{"PATCH /links/a", `{"title":"x"}`, [3]int{403, 403, 403}},
			{"DELETE /links/a?purge=true", "", [3]int{403, 403, 403}},
		} {
			step := servertest.Step{Do: row.do, Body: row.body, Status: row.status[i]}
			if step.Status == 403 {
				step.Has = "the scope " + string(scope)
			}
			hop.With(token.Secret).Run([]servertest.Step{step})
		}
	}
}

func TestCreatesInOneWorkspaceAtOnce(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		hop.API("POST", "/workspaces", `{"name":"acme"}`).Want(201)
		statuses := servertest.Parallel(32, func(int) int {
			return hop.API("POST", "/links", `{"url":"https://example.com/","workspace":"acme"}`).Status
		})
		if statuses[201] != 32 {
			t.Errorf("the statuses are %v", statuses)
		}
	})
}
