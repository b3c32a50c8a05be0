package api_test

import (
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/links/abuse"
	"hop/internal/server/servertest"
)

func TestReportRoutes(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		owner := hop.As("owner", access.Member)
		entry := "/reports/" + owner.Create(`{"url":"https://example.com/secret","alias":"a","password":"open sesame"}`).ID.String()
		callers := [...]servertest.Client{hop.With(""), hop.As("viewer", access.Viewer), owner, hop.Client}
		for _, row := range []struct {
			method, path, body string
			// For nobody, a viewer, the link's owner and an admin.
			want [len(callers)]int
		}{
			{"POST", "/reports", `{"link":"a","reason":"spam","text":"<b>"}`, [...]int{204, 204, 204, 204}},
			{"POST", "/reports", `{"link":"b","reason":"spam"}`, [...]int{404, 404, 404, 404}},
			{"POST", "/reports", `{"link":"a"}`, [...]int{400, 400, 400, 400}},
			{"POST", "/reports", `{"link":"a","reason":"spam","email":"me@example.com"}`, [...]int{400, 400, 400, 400}},
			{"GET", "/reports", "", [...]int{401, 200, 403, 200}},
			{"GET", "/reports?limit=1001", "", [...]int{401, 400, 403, 400}},
			{"GET", "/reports?cursor=%00", "", [...]int{401, 400, 403, 400}},
			{"GET", entry, "", [...]int{401, 200, 403, 200}},
			{"GET", "/reports/nonsense", "", [...]int{401, 404, 404, 404}},
			{"POST", entry + "/resolve", `{"action":"burn"}`, [...]int{401, 403, 403, 400}},
			{"POST", entry + "/resolve", `{"action":"quarantine"}`, [...]int{401, 403, 403, 200}},
			{"GET", entry, "", [...]int{401, 404, 403, 404}},
		} {
			for i, caller := range callers {
				got := caller.API(row.method, row.path, row.body)
				if got.Status != row.want[i] || got.Status != 200 && strings.Contains(got.Body, "secret") {
					t.Errorf("%s %s %s as caller %d: got %d %s, want %d", row.method, row.path, row.body, i, got.Status, got.Body, row.want[i])
				}
			}
		}
	})
}

func TestReportsAreLimitedByTheClientsAddress(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	hop.Create(`{"url":"https://example.com","alias":"a"}`)
	report := func(addr string) servertest.Response {
		return hop.With("").API("POST", "/reports", `{"link":"a","reason":"malware"}`, "X-Forwarded-For: "+addr)
	}
	for range 10 {
		report("198.51.100.1").Want(204)
	}
	if got := report("198.51.100.1").Want(429); got.Header.Get("Retry-After") == "" {
		t.Errorf("no Retry-After in %v", got.Header)
	}
	report("198.51.100.2").Want(204)
	if page := servertest.JSON[abuse.Page](hop.API("GET", "/reports", "")); len(page.Reports) != 1 || page.Reports[0].Count != 11 {
		t.Errorf("got %+v, want one link with 11 reports", page)
	}
}
