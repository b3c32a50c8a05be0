package conversions_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/notify"
	"hop/internal/reports/conversions"
	"hop/internal/server/servertest"
	"hop/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const shop = `"url": "https://shop.example/sale?a=%7e#top", "trackConversions": true`

// click visits a link as a person, and returns the click id.
func click(t testing.TB, hop *servertest.Hop, path string, headers ...string) string {
	t.Helper()
	to := must(url.Parse(hop.Visit(path, headers...).Want(http.StatusFound).Header.Get("Location")))
	return to.Query().Get("hop_id")
}

func body(id, more string) string { return fmt.Sprintf(`{"clickId": %q, %s}`, id, more) }

func report(as servertest.Client, id, more string) servertest.Response {
	return as.API(http.MethodPost, "/conversions", body(id, more))
}

func stats(as servertest.Client, path string) analytics.Report {
	return servertest.JSON[analytics.Report](as.API(http.MethodGet, path, "").Want(http.StatusOK))
}

func list(as servertest.Client, query string) []conversions.Conversion {
	return servertest.JSON[conversions.Page](as.API(http.MethodGet, "/conversions?"+query, "").Want(http.StatusOK)).Conversions
}

func text[T any](value T) string { return string(must(json.Marshal(value))) }

// records counts all that is stored about conversions and A/B tests.
func records(t *testing.T, hop *servertest.Hop) (n int) {
	for _, kind := range []store.Kind{"conversion", "conversion-by-link", "conversion-claim", "conversion-purge", "experiment"} {
		n += len(must(hop.Store.Records(t.Context(), store.RecordRange{Kind: kind})))
	}
	return n
}

func TestOnlyAPersonsRedirectGetsAnID(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	hop.Create(`{"alias": "sale", "forwardQuery": true, "redirectStatus": 301, ` + shop + `}`)
	hop.Create(`{"alias": "plain", "forwardQuery": true, "url": "https://shop.example/"}`)
	hop.Create(`{"alias": "over", "expiresAt": "2020-01-01T00:00:00Z", "fallbackUrl": "https://shop.example/next", ` + shop + `}`)
	const untracked = "https://shop.example/sale?a=%7e&b=2#top"
	hop.Run([]servertest.Step{
		{Do: "/sale?hop_id=theirs&b=2", Status: 301, Has: "Location: https://shop.example/sale?a=%7e&b=2&hop_id=1", Lacks: "theirs"},
		{Do: "/sale", Status: 301, Has: "Cache-Control: no-store", Lacks: "Set-Cookie"},
		{Do: "/sale?hop_id=theirs&b=2", Headers: []string{"User-Agent: curl/8"}, Status: 301, To: untracked, Has: "no-store"},
		{Do: "/sale?b=2", Headers: []string{"Sec-Purpose: prefetch"}, Status: 301, To: untracked},
		{Do: "visit HEAD /sale?b=2", Status: 301, To: untracked},
		{Do: "/plain?hop_id=theirs", Status: 302, To: "https://shop.example/?hop_id=theirs"},
		{Do: "/over", Status: 302, Has: "Location: https://shop.example/next?hop_id=1"},
	})
}

func TestOutcomesAddUpInEveryReport(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		hop.Create(`{"alias": "sale", "tags": ["print"], ` + shop + `}`)
		hop.Create(`{"alias": "other", ` + shop + `}`)
		poster, mail := click(t, hop, "/sale?utm_source=poster"), click(t, hop, "/sale", "Referer: https://mail.google.com/")
		click(t, hop, "/sale?utm_source=poster")
		click(t, hop, "/other")
		clicked := hop.Now().UTC().Format(time.DateOnly)
		hop.Advance(3 * 24 * time.Hour)
		for _, c := range []struct{ id, more string }{
			{poster, `"name": "signup"`},
			{poster, `"name": "purchase", "externalId": "1", "amount": 4900, "currency": "eur"`},
			{poster, `"name": "purchase", "externalId": "2", "amount": 500, "currency": "JPY"`},
			{mail, `"name": "signup"`},
			{poster, `"name": "purchase", "externalId": "refund-1", "amount": -900, "currency": "EUR"`},
		} {
			report(hop.Client, c.id, c.more).Want(http.StatusCreated)
		}
		const revenue = `"revenue":[{"currency":"EUR","amount":4000},{"currency":"JPY","amount":500}]`
		for range 2 {
			hop.Run([]servertest.Step{
				{Do: "GET /stats", Status: 200, Has: `"conversions":{"count":4,"clicks":2,"rate":0.5,` + revenue + `,"goals":[{"name":"signup","count":2,"clicks":2,`},
				{Do: "GET /links/sale/stats?conversion=purchase&utmSource=poster", Status: 200, Has: `"conversions":{"count":2,"clicks":1,"rate":0.5,` + revenue + `,"goals"`},
				{Do: "GET /links/sale/stats", Status: 200, Has: `{"name":"Gmail","clicks":1,"conversions":{"count":1,"clicks":1,"rate":1,"revenue":[]}}`},
				{Do: "GET /links/other/stats", Status: 200, Has: `"conversions":{"count":0,"clicks":0,"rate":0,"revenue":[]}`, Lacks: `"clicks":1,"conversions"`},
				{Do: "GET /stats?to=" + clicked, Status: 200, Has: `"count":4`},
				{Do: "GET /stats?from=" + hop.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly), Status: 200, Has: `"count":0`},
				{Do: "GET /stats/links", Status: 200, Has: `"clicks":3,"conversions":{"count":4,"clicks":2,`},
				{Do: "GET /stats/groups?by=tag", Status: 200, Has: `"conversions":{"count":4,"clicks":2,"rate":0.6666666666666666,` + revenue},
				{Do: "GET /conversions.csv?tag=print", Status: 200, Has: ",purchase,refund-1,-900,-9.00,EUR,server,"},
			})
			whole := stats(hop.Client, "/stats")
			for _, d := range analytics.Dimensions() {
				var sum analytics.Outcomes
				for _, row := range d.Rows(&whole) {
					sum.Add(row.Conversions)
				}
				if sum.Count != 4 || sum.Clicks != 2 || !reflect.DeepEqual(sum.Revenue, whole.Conversions.Revenue) {
					t.Errorf("the rows of %s add up to %+v", d.Filter, sum)
				}
			}
			hop.Restart()
		}
	})
}

func TestARepeatCountsOnce(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		hop.API(http.MethodPost, "/workspaces", `{"name": "acme"}`).Want(http.StatusCreated)
		hop.Create(`{"alias": "a", ` + shop + `}`)
		hop.Create(`{"alias": "b", ` + shop + `}`)
		ids := []string{click(t, hop, "/a"), click(t, hop, "/b")}
		const order = `"name": "purchase", "externalId": "order-1", "amount": 100, "currency": "EUR"`
		for _, each := range []func(i int) int{
			func(i int) int { return report(hop.Client, ids[i%2], order).Status },
			func(int) int { return report(hop.Client, ids[0], `"name": "signup"`).Status },
		} {
			if got := servertest.Parallel(16, each); got[http.StatusCreated] != 1 || got[http.StatusOK] != 15 {
				t.Errorf("the statuses are %v", got)
			}
		}
		first := list(hop.Client, "conversion=purchase")[0]
		own, other := ids[0], ids[1]
		if first.Code == "b" {
			own, other = other, own
		}
		// After a move the link still has the order, but its old owner does not.
		hop.API(http.MethodPatch, "/links/"+first.Code, `{"workspace": "acme"}`).Want(http.StatusOK)
		report(hop.Client, own, order).Want(http.StatusOK)
		report(hop.Client, other, order).Want(http.StatusCreated)
		hop.API(http.MethodDelete, "/conversions/"+string(first.ID), "").Want(http.StatusNoContent)
		report(hop.Client, other, order).Want(http.StatusOK)
		report(hop.Client, own, order).Want(http.StatusCreated)

		hop.Advance(conversions.DefaultWindow + time.Hour)
		hop.Run([]servertest.Step{
			{Do: "POST /conversions", Body: body(own, order), Status: http.StatusOK},
			{Do: "POST /conversions", Body: body(own, `"name": "late"`), Status: http.StatusBadRequest, Has: "invalid_click"},
			{Do: "GET /check", Status: http.StatusOK, Has: `"problems":[]`},
		})
	})
}

func TestBadReportsAreExplained(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	hop.Create(`{"alias": "sale", ` + shop + `}`)
	id := click(t, hop, "/sale")
	steps := []servertest.Step{{Do: "POST /conversions", Body: body(id[:len(id)-4], `"name": "x"`), Status: 400, Has: "invalid_click"}}
	for more, has := range map[string]string{
		`"name": " "`:    "which goal",
		`"name": "a\nb"`: "one line",
		`"name": "x", "amount": 49.00, "currency": "EUR"`:         "4900 is 49.00 EUR",
		`"name": "x", "amount": "4900", "currency": "EUR"`:        "without quotes",
		`"name": "x", "amount": 1000000000000, "currency": "EUR"`: "12 digits",
		`"name": "x", "amount": 1`:                                "needs a currency",
		`"name": "x", "currency": "EUR"`:                          "needs an amount",
		`"name": "x", "amount": 1, "currency": "€"`:               "ISO 4217",
		`"name": "x", "amount": 1, "currency": "ABC"`:             "ISO 4217",
		`"name": "x", "value": 1`:                                 "value",
	} {
		steps = append(steps, servertest.Step{Do: "POST /conversions", Body: body(id, more), Status: 400, Has: has})
	}
	hop.Run(steps)
	if n := records(t, hop); n != 0 {
		t.Errorf("%d records were stored", n)
	}
}

func TestRevenueIsWrittenInItsCurrencysDecimals(t *testing.T) {
	t.Parallel()
	for want, m := range map[string]analytics.Money{
		"12,345,678.90 EUR": {Currency: "EUR", Amount: 1234567890}, "-0.05 USD": {Currency: "USD", Amount: -5},
		"4,900 JPY": {Currency: "JPY", Amount: 4900}, "4.900 KWD": {Currency: "KWD", Amount: 4900},
		"-1,000.001 IQD": {Currency: "IQD", Amount: -1000001}, "0.00 IDR": {Currency: "IDR"},
	} {
		if got := conversions.FormatRevenue(m); got != want {
			t.Errorf("%+v gives %s, want %s", m, got, want)
		}
	}
}

func TestAShopsTokenReportsOnlyOnItsOwnClicks(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	for _, name := range []string{"acme", "beta"} {
		hop.API(http.MethodPost, "/workspaces", `{"name": "`+name+`"}`).Want(http.StatusCreated)
		hop.Create(`{"alias": "` + name + `", "workspace": "` + name + `", ` + shop + `}`)
	}
	acme, beta := click(t, hop, "/acme"), click(t, hop, "/beta")
	const order = `"name": "purchase", "externalId": "1"`
	report(hop.Client, beta, order).Want(http.StatusCreated)
	signup := hop.Convert("acme", `"name": "signup"`)
	token := accounts.NewToken{Name: "shop", Workspace: "acme", Scope: access.ScopeConversions}
	hop.With(must(hop.Accounts.CreateToken(t.Context(), access.Local(), token)).Secret).Run([]servertest.Step{
		{Do: "POST /conversions", Body: body(acme, order), Status: http.StatusCreated},
		{Do: "POST /conversions", Body: body(beta, order), Status: http.StatusBadRequest, Has: "invalid_click", Lacks: "beta"},
		{Do: "GET /conversions", Status: http.StatusForbidden},
		{Do: "DELETE /conversions/" + string(signup.ID), Status: http.StatusForbidden},
		{Do: "GET /links/acme/experiment", Status: http.StatusForbidden},
		{Do: "GET /stats", Status: http.StatusForbidden},
	})
}

func TestGoalsComeOnlyFromTheLinksSites(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	hop.Create(`{"alias": "sale", "fallbackUrl": "https://Other.example:443/%zz", ` + shop + `}`)
	id := click(t, hop, "/sale")
	goal := func(origin, more string, status int) servertest.Step {
		return servertest.Step{Do: "POST /goals", Body: body(id, more), Headers: []string{"Origin: " + origin}, Status: status}
	}
	const signup = `"name": "signup"`
	steps := []servertest.Step{
		goal("https://shop.example", signup, 204), goal("https://other.example", signup, 204),
		goal("http://shop.example", signup, 403), goal("https://shop.example.org", signup, 403), goal("null", signup, 403), goal("", signup, 403),
		goal("https://shop.example", signup+`, "amount": 1, "currency": "EUR"`, 400),
	}
	for i := range 19 {
		steps = append(steps, goal("https://shop.example", fmt.Sprintf(`"name": "%d"`, i), 204))
	}
	hop.With("").Run(append(steps, goal("https://shop.example", `"name": "one more"`, 409), goal("https://shop.example", signup, 204)))
	if got := list(hop.Client, "conversion=signup"); len(got) != 1 || got[0].Source != conversions.Browser {
		t.Errorf("the sign-ups are %+v", got)
	}
}

func TestTheListIsPagedForFewLinksAndForMany(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		var drafts []string
		for i := range 60 {
			drafts = append(drafts, fmt.Sprintf(`{"alias": "n%d", "tags": ["%t"], %s}`, i, i < 3, shop))
		}
		hop.API(http.MethodPost, "/batch", `{"links": [`+strings.Join(drafts, ",")+`]}`).Want(http.StatusOK)
		for i := range 8 {
			hop.Advance(time.Second)
			report(hop.Client, click(t, hop, fmt.Sprint("/n", i%5)), fmt.Sprintf(`"name": "%d"`, i)).Want(http.StatusCreated)
		}
		for query, want := range map[string]string{"": "76543210", "tag=true": "765210", "tag=false": "43", "link=n1": "61"} {
			var got string
			for cursor, more := "", true; more; more = cursor != "" {
				page := servertest.JSON[conversions.Page](hop.API(http.MethodGet, "/conversions?limit=3&cursor="+cursor+"&"+query, ""))
				for _, c := range page.Conversions {
					got += c.Name
				}
				cursor = page.Next
			}
			if got != want {
				t.Errorf("%q lists %s, want %s", query, got, want)
			}
		}
		if got := stats(hop.Client, "/stats?tag=false").Conversions.Count; got != 2 {
			t.Errorf("the report of many links has %d conversions", got)
		}
	})
}

func TestAPurgeErasesConversions(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		hop := backEnd.Start(t)
		hop.Create(`{"alias": "sale", "variants": [{"name": "a", "weight": 1, "url": "https://shop.example/"}], ` + shop + `}`)
		id := click(t, hop, "/sale")
		report(hop.Client, id, `"name": "purchase", "externalId": "1"`).Want(http.StatusCreated)
		must(0, hop.Conversions.Flush(t.Context()))
		click(t, hop, "/sale")
		hop.API(http.MethodDelete, "/links/sale?purge=true", "").Want(http.StatusNoContent)
		report(hop.Client, id, `"name": "signup"`).Want(http.StatusBadRequest)
		must(0, hop.Conversions.Flush(t.Context()))
		if n := records(t, hop); n != 0 {
			t.Errorf("%d records are left", n)
		}
	})
}

func TestCheckFindsALostCopy(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	hop.Create(`{"alias": "sale", ` + shop + `}`)
	report(hop.Client, click(t, hop, "/sale"), `"name": "signup"`).Want(http.StatusCreated)
	copies := must(hop.Store.Records(t.Context(), store.RecordRange{Kind: "conversion-by-link"}))
	must(0, hop.Store.Commit(t.Context(), store.Change{Records: []store.RecordWrite{{Record: copies[0], Expect: store.AnyVersion, Delete: true}}}))
	hop.Run([]servertest.Step{{Do: "GET /check", Status: http.StatusOK, Has: "is missing from its link's list"}})
}

func TestConversionsSurviveAnExport(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, backEnd servertest.Store) {
		from, to := servertest.Start(t), backEnd.Start(t)
		from.Create(`{"alias": "sale", ` + shop + `}`)
		id := click(t, from, "/sale?utm_source=poster")
		const order = `"name": "purchase", "externalId": "1", "amount": 4900, "currency": "KWD"`
		report(from.Client, id, order).Want(http.StatusCreated)
		report(from.Client, id, `"name": "signup"`).Want(http.StatusCreated)
		export := from.API(http.MethodGet, "/export", "").Want(http.StatusOK).Body
		for range 2 {
			to.API(http.MethodPost, "/import", export).Want(http.StatusOK)
		}
		if got, want := text(list(to.Client, "")), text(list(from.Client, "")); got != want {
			t.Errorf("imported: %s\nexported: %s", got, want)
		}
		if got, want := text(stats(to.Client, "/stats").Conversions), text(stats(from.Client, "/stats").Conversions); got != want {
			t.Errorf("imported: %s\nexported: %s", got, want)
		}
		report(to.Client, click(t, to, "/sale"), order).Want(http.StatusOK)
		to.Run([]servertest.Step{{Do: "GET /check", Status: http.StatusOK, Has: `"problems":[]`}})
	})
}

func TestAWebhookHearsOfAConversion(t *testing.T) {
	t.Parallel()
	messages := make(chan notify.Message, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var m struct{ Data notify.Message }
		must(0, json.NewDecoder(r.Body).Decode(&m))
		messages <- m.Data
	}))
	t.Cleanup(receiver.Close)
	hop := servertest.Start(t)
	hop.API(http.MethodPost, "/channels", `{"kind": "webhook", "target": "`+receiver.URL+`", "events": ["conversion.created"]}`).Want(http.StatusCreated)
	hop.Create(`{"alias": "sale", ` + shop + `}`)
	hop.Advance(-time.Hour) // so that the event is due once the clock is back
	report(hop.Client, click(t, hop, "/sale"), `"name": "purchase", "amount": 4900, "currency": "EUR"`).Want(http.StatusCreated)
	hop.Advance(time.Hour)
	m := <-messages
	if len(m.Conversions) != 1 || *m.Conversions[0].Amount != 4900 || !strings.Contains(m.Text, "purchase, 49.00 EUR") {
		t.Errorf("the message is %s", text(m))
	}
}

func TestAnEditorsCopyOfAnUntrackedLinkHasItsOwnConversions(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	hop.API(http.MethodPost, "/workspaces", `{"name": "acme"}`).Want(http.StatusCreated)
	editor := hop.As("eve", access.Member)
	hop.API(http.MethodPut, "/workspaces/acme/members/eve", `{"role": "manager"}`)
	hop.Create(`{"alias": "first", "workspace": "acme", ` + shop + `}`)
	report(hop.Client, click(t, hop, "/first"), `"name": "signup"`).Want(http.StatusCreated)
	hop.API(http.MethodPatch, "/links/first", `{"trackConversions": false}`).Want(http.StatusOK)
	before := records(t, hop)
	file := editor.API(http.MethodGet, "/export?workspace=acme", "").Want(http.StatusOK).Body
	editor.API(http.MethodPost, "/import?workspace=acme", strings.ReplaceAll(file, `"first"`, `"second"`)).Want(http.StatusOK)

	first, second := list(editor, "link=first"), list(editor, "link=second")
	if len(first) != 1 || len(second) != 1 || first[0].ID == second[0].ID {
		t.Fatalf("the links have %+v and %+v", first, second)
	}
	if got := stats(editor, "/stats").Conversions.Clicks; got != 2 {
		t.Errorf("%d clicks converted, want 2", got)
	}
	editor.API(http.MethodDelete, "/links/second?purge=true", "").Want(http.StatusNoContent)
	if got := records(t, hop); got != before {
		t.Errorf("%d records are left after the purge, want %d", got, before)
	}
}
