package dashboard_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/reports/conversions"
	"hop/internal/reports/shares"
	"hop/internal/server/servertest"
	"hop/store"
)

// startShop runs the shop of docs/guides/conversions.md on another origin than hop's, and returns its URL.
func startShop(t *testing.T, hop *servertest.Hop) string {
	token := must(hop.Accounts.CreateToken(t.Context(), access.Local(), accounts.NewToken{Name: "shop", Role: access.Admin, Scope: access.ScopeConversions}))
	mux := http.NewServeMux()
	page := func(path, attributes, body string) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<!doctype html><script src="%s/-/hop.js" %s></script>%s`, hop.Domains.Base, attributes, body)
		})
	}
	const checkout = `<form id="own" method="post" action="/order"><button>Buy</button></form><form id="foreign" action="https://example.org/"></form>`
	page("/sale", "", `<a href="/newsletter">Newsletter</a>`)
	page("/newsletter", `data-goal="signup"`, `<a href="/checkout">Checkout</a>`)
	page("/checkout", "", checkout)
	page("/ask", `data-consent data-goal="agreed"`, checkout)
	mux.HandleFunc("POST /order", func(w http.ResponseWriter, r *http.Request) {
		sale := fmt.Sprintf(`{"clickId": %q, "name": "purchase", "externalId": "order-1042", "amount": 4900, "currency": "EUR"}`, r.FormValue("hop_id"))
		fmt.Fprintf(w, "<!doctype html><p id=status>%d", hop.With(token.Secret).API(http.MethodPost, "/conversions", sale).Status)
	})
	shop := httptest.NewServer(mux)
	t.Cleanup(shop.Close)
	return strings.Replace(shop.URL, "127.0.0.1", "hop.test", 1)
}

// awaitGoal waits for a browser's report.
func awaitGoal(t *testing.T, hop *servertest.Hop, name string) {
	for deadline := time.Now().Add(time.Minute); !strings.Contains(hop.API(http.MethodGet, "/conversions", "").Body, name); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the goal %s was never reported", name)
		}
	}
}

func fromClickToSale(browser context.Context, t *testing.T) {
	hop := startBehindProxy(t)
	if size := len(hop.Do(http.MethodGet, "/-/hop.js", "").Want(http.StatusOK).Body); size >= 2000 {
		t.Errorf("the script has %d bytes", size)
	}
	shop, ada := startShop(t, hop), signIn(t, hop, "ada", access.Admin)
	tracked := func(alias string) links.Link {
		d := draft(alias, shop+"/"+alias)
		d.TrackConversions = true
		return ada.shorten(d)
	}
	sale := tracked("sale")
	b := newTab(browser, t, hop)
	b.open("/sale?utm_source=poster")
	b.leave(click("a"))
	awaitGoal(t, hop, "signup")
	b.leave(chromedp.Evaluate[chromedp.Void]("location.reload()"))
	b.leave(click("a"))
	b.await("own.hop_id.value === hop.id() && !foreign.hop_id && document.cookie === ''")
	b.leave(click("button"))
	b.shows("#status", "201")
	report := ada.get(pageOf(sale)).says("49.00 EUR", "signup", "purchase")
	if got := report.id("conversion-count"); got != "2" || !strings.Contains(report.id("by-utmSource"), "2 conversions · 100% · 49.00 EUR") {
		t.Errorf("the page has %s conversions, and by source %s", got, report.id("by-utmSource"))
	}

	tracked("ask")
	b = newTab(browser, t, hop)
	b.open("/ask")
	b.await("localStorage.length === 0 && hop.id() === null && !own.hop_id")
	hop.Run([]servertest.Step{{Do: "GET /conversions", Status: http.StatusOK, Lacks: "agreed"}})
	b.await("(hop.consent(), localStorage.length === 1 && own.hop_id.value.length > 100)")
	awaitGoal(t, hop, "agreed")
	b.await("(hop.consent(false), localStorage.length === 0 && own.hop_id.value === '')")
}

// runTest makes a link whose variant "video" sells more, and returns it.
func (p *person) runTest(alias string) links.Link {
	d := draft(alias, "https://shop.example.com/")
	d.TrackConversions = true
	d.Variants = []store.Variant{{Name: "classic", URL: d.URL, Weight: 1}, {Name: "video", URL: "https://shop.example.com/film", Weight: 1}}
	link := p.shorten(d)
	for person, sales := 0, 0; sales < 40; person++ {
		visit := p.hop.Visit("/"+alias+"?utm_source="+[]string{"poster", "flyer"}[person%2], fmt.Sprint("User-Agent: ", servertest.Firefox, person))
		to := must(url.Parse(visit.Header.Get("Location")))
		if to.Path != "/film" && person >= 4 || person%3 == 2 {
			continue
		}
		sales++
		goal := conversions.Goal{ClickID: to.Query().Get("hop_id"), Name: "purchase"}
		sale := conversions.Draft{Goal: goal, ExternalID: fmt.Sprint("order-", person), Amount: new(conversions.Amount(4900)), Currency: "EUR"}
		_, _, err := p.hop.Conversions.Report(p.t.Context(), p.caller, sale)
		must(0, err)
	}
	return link
}

func TestOneButtonSendsEveryoneToTheWinner(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	mia := signIn(t, hop, "mia", access.Member)
	plain := mia.shorten(draft("plain", "https://example.com/"))
	mia.get(pageOf(plain)).omits("onversion", "A/B")
	report := mia.get(pageOf(mia.runTest("test"))).says("A/B test: video wins", "1,960.00 EUR")
	mia.get("/-/analytics").says("40 conversions").click("CSV").says("rate,revenueEUR", ",1960.00")

	list := report.click("List the conversions").says("variant video", "49.00 EUR")
	list.click("CSV").says(",4900,49.00,EUR,")
	list.press("Remove").follow().says("The conversion is removed.")
	report.press("Send everyone to video").follow().says("The test has ended", "1,911.00 EUR").omits("A/B test")
	if got := stored(t, hop, "test"); got.URL != "https://shop.example.com/film" || len(got.Variants) > 0 {
		t.Errorf("the link leads to %s, and has the variants %v", got.URL, got.Variants)
	}
}

func TestASharedReportShowsRevenueOnlyByChoice(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	mia := signIn(t, hop, "mia", access.Member)
	mia.runTest("test")
	for _, in := range []shares.NewShare{{Link: "test"}, {Filter: &shares.Filter{All: true}}} {
		open := func() page {
			return stranger(t, hop).get(sharedPath(must(hop.Shares.Create(t.Context(), mia.caller, in)).URL))
		}
		open().says("40 conversions", "purchase").omits("EUR", "1,960", "order-", "conversion=", "/-/conversions")
		in.ShowRevenue = true
		open().says("1,960.00 EUR")
	}
}
