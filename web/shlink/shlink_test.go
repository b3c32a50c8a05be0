package shlink_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/server/servertest"
	"hop/internal/testutil/testenv"
	"hop/web/internal/compat"
	"hop/web/shlink"
)

func start(t testing.TB, on servertest.Store, flags ...string) *servertest.Hop {
	hop := on.Start(t, append(flags, "--base-url", "https://go.example.com/s")...)
	hop.API("POST", "/domains", `{"host":"brand.example.com","rootUrl":"https://example.com/home"}`).Want(201)
	return hop
}

// rest calls Shlink's API with the client's token as its key.
func rest(c servertest.Client, method, path, body string, headers ...string) servertest.Response {
	return c.With("").Do(method, "/rest/v3"+path, body, append(headers, "X-Api-Key: "+c.Token)...)
}

func TestJavaScriptSDK(t *testing.T) {
	node := testenv.Program(t, "node")
	prefix := os.Getenv("HOP_SHLINK_SDK")
	if _, err := os.Stat(filepath.Join(prefix, "node_modules/@shlinkio/shlink-js-sdk")); prefix == "" || err != nil {
		testenv.Lacks(t, "@shlinkio/shlink-js-sdk under the npm prefix named by HOP_SHLINK_SDK")
	}
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := start(t, on, "--keep-visits", "30d", "--country-header", "X-Country", "--city-header", "X-City")
		script := exec.CommandContext(t.Context(), node, "testdata/sdk.mjs")
		script.Env = append(os.Environ(), "HOP_URL="+hop.URL, "HOP_TOKEN="+hop.Token)
		if out, err := script.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "done\n") {
			t.Errorf("%v\n%s", err, out)
		}
	})
}

func TestWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	hop := start(t, servertest.Pebble, "--public")
	hop.As("owner", access.Member).Create(`{"url":"https://example.com/private","alias":"a","tags":["private"]}`)
	hop.Visit("/a").Want(302)
	callers := [...]servertest.Client{hop.With(""), hop.As("viewer", access.Viewer), hop.As("other", access.Member), hop.Client}
	for _, row := range []struct {
		method, path, body string
		// For nobody, a viewer, another member and an admin.
		want [len(callers)]int
		// private is what only a viewer or an admin who gets 200 is shown.
		private string
	}{
		{"GET", "/health", "", [...]int{200, 200, 200, 200}, ""},
		{"OPTIONS", "/short-urls", "", [...]int{204, 204, 204, 204}, ""},
		{"GET", "/short-urls", "", [...]int{401, 200, 200, 200}, "private"},
		{"GET", "/short-urls?orderBy=title-ASC", "", [...]int{401, 200, 200, 200}, `"totalItems":1`},
		{"GET", "/short-urls/a", "", [...]int{401, 200, 404, 200}, "private"},
		{"GET", "/tags", "", [...]int{401, 200, 200, 200}, "private"},
		{"GET", "/tags/stats", "", [...]int{401, 200, 200, 200}, "private"},
		{"GET", "/visits", "", [...]int{401, 200, 200, 200}, `"total":1`},
		{"GET", "/domains", "", [...]int{401, 200, 200, 200}, ""},
		{"GET", "/short-urls/a/visits", "", [...]int{401, 501, 501, 501}, ""},
		{"GET", "/short-urls/a/redirect-rules", "", [...]int{401, 200, 404, 200}, "private"},
		{"POST", "/short-urls/a/redirect-rules", `{"redirectRules":[]}`, [...]int{401, 403, 404, 200}, "private"},
		{"PUT", "/tags", "{}", [...]int{401, 501, 501, 501}, ""},
		{"PATCH", "/domains/redirects", "{}", [...]int{401, 501, 501, 501}, ""},
		{"GET", "/mercure-info", "", [...]int{401, 501, 501, 501}, ""},
		{"POST", "/short-urls", `{"longUrl":"example.com"}`, [...]int{401, 403, 200, 200}, ""},
		{"GET", "/short-urls/shorten?longUrl=example.com", "", [...]int{401, 403, 200, 200}, ""},
		{"PATCH", "/short-urls/a", `{"title":"Mine"}`, [...]int{401, 403, 404, 200}, "private"},
		{"DELETE", "/short-urls/a", "", [...]int{401, 403, 404, 204}, ""},
	} {
		for i, caller := range callers {
			got := rest(caller, row.method, row.path, row.body)
			shown := i%2 == 1 && got.Status == 200
			if got.Status != row.want[i] || row.private != "" && strings.Contains(got.Body, row.private) != shown || got.Header.Get("Access-Control-Allow-Origin") != "*" {
				t.Errorf("%s %s as caller %d: got %d %v %s", row.method, row.path, i, got.Status, got.Header, got.Body)
			}
		}
	}
	// Any origin may call, so nothing that a browser adds by itself may count.
	hop.Do("GET", "/rest/v3/tags", "").Want(401)
}

func TestLists(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := start(t, on)
		hop.Create(`{"url":"https://example.com/3","alias":"a","title":"Zebra","tags":["x"],"maxClicks":1}`)
		hop.Create(`{"url":"https://example.com/1","alias":"C","title":"apple","tags":["x","y"],"expiresAt":"2001-01-01T00:00:00Z"}`)
		between := url.QueryEscape(hop.Now().Add(time.Hour).Format(time.RFC3339))
		hop.Advance(2 * time.Hour)
		hop.Create(`{"url":"https://example.com/2","alias":"b","title":"Mango","tags":["y"],"domain":"brand.example.com"}`)
		hop.Visit("/a").Want(302)
		for query, want := range map[string]string{
			"":                      "b C a",
			"itemsPerPage=-1":       "b C a",
			"itemsPerPage=2&page=2": "a",
			"page=2147483647&itemsPerPage=2147483647":             "",
			"orderBy=dateCreated-ASC":                             "a C b",
			"orderBy=shortCode-ASC":                               "a b C",
			"orderBy=longUrl-DESC":                                "a b C",
			"orderBy=title":                                       "C b a",
			"orderBy=nonBotVisits-DESC":                           "a b C",
			"searchTerm=mango":                                    "b",
			"searchTerm=BRAND.":                                   "b",
			"searchTerm=go.example":                               "C a",
			"searchTerm=go":                                       "b C a",
			"searchTerm=&tags[]=&tagsMode=":                       "b C a",
			"tags[]=x":                                            "C a",
			"tags[]=x&tags[]=y":                                   "b C a",
			"tags[0]=x&tags[1]=y&tagsMode=all":                    "C",
			"excludeTags[]=x&excludeTags[]=z":                     "b",
			"excludeTags[]=x&excludeTags[]=y&excludeTagsMode=all": "b a",
			"domain=DEFAULT":                                      "C a",
			"domain=brand.example.com":                            "b",
			"startDate=" + between:                                "b",
			"endDate=" + between:                                  "C a",
			"excludeMaxVisitsReached=true":                        "b C",
			"excludePastValidUntil=true":                          "b a",
		} {
			var codes []string
			type list struct {
				ShortURLs struct{ Data []struct{ ShortCode string } }
			}
			for _, link := range servertest.JSON[list](rest(hop.Client, "GET", "/short-urls?"+query, "").Want(200)).ShortURLs.Data {
				codes = append(codes, link.ShortCode)
			}
			if got := strings.Join(codes, " "); got != want {
				t.Errorf("%s: got %q, want %q", query, got, want)
			}
		}
		for path, want := range map[string]string{
			"/tags?orderBy=tag-DESC&itemsPerPage=1":           `{"tags":{"data":["y"],"pagination":{"currentPage":1,"pagesCount":2,"itemsPerPage":1,"itemsInCurrentPage":1,"totalItems":2}}}`,
			"/tags?searchTerm=none":                           `{"tags":{"data":[],"pagination":{"currentPage":1,"pagesCount":1,"itemsPerPage":1,"itemsInCurrentPage":0,"totalItems":0}}}`,
			"/tags/stats?orderBy=visits-ASC&itemsPerPage=1":   `{"tags":{"data":[{"tag":"y","shortUrlsCount":2,`,
			"/tags/stats?searchTerm=X&orderBy=shortUrlsCount": `{"tags":{"data":[{"tag":"x","shortUrlsCount":2,"visitsSummary":{"total":1,"nonBots":1,"bots":0}}],`,
		} {
			if got := rest(hop.Client, "GET", path, "").Body; !strings.HasPrefix(got, want) {
				t.Errorf("%s: got %s, want %s", path, got, want)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	hop := start(t, servertest.Pebble)
	hop.Create(`{"url":"https://example.com","alias":"a"}`)
	create := func(fields string) string { return `{"longUrl":"https://example.com",` + fields + `}` }
	rule := func(conditions string) string {
		return `{"redirectRules":[{"longUrl":"https://example.com/b","conditions":[` + conditions + `]}]}`
	}
	for _, row := range []struct {
		method, path, body string
		status             int
		kind, field        string
	}{
		{"POST", "/short-urls", `{}`, 400, "invalid-data", "longUrl"},
		{"POST", "/short-urls", `longUrl=example.com`, 400, "invalid-data", ""},
		{"POST", "/short-urls", create("\"title\":\"\xe9\""), 400, "invalid-data", ""},
		{"POST", "/short-urls", create(`"crawlable":true`), 400, "invalid-data", "crawlable"},
		{"POST", "/short-urls", create(`"validateUrl":true`), 400, "invalid-data", "validateUrl"},
		{"POST", "/short-urls", create(`"pathPrefix":"p-"`), 400, "invalid-data", "pathPrefix"},
		{"POST", "/short-urls", create(`"deviceLongUrls":{"ios":"https://example.com/ios"}`), 400, "invalid-data", "deviceLongUrls"},
		{"POST", "/short-urls", create(`"shortCodeLength":5`), 400, "invalid-data", "shortCodeLength"},
		{"POST", "/short-urls", create(`"customSlug":"rest/x"`), 400, "invalid-data", "customSlug"},
		{"POST", "/short-urls", create(`"customSlug":"A"`), 400, "non-unique-slug", ""},
		{"POST", "/short-urls", create(`"domain":"new.example.com"`), 400, "invalid-data", "domain"},
		{"POST", "/short-urls", create(`"validUntil":"tomorrow"`), 400, "invalid-data", "validUntil"},
		{"POST", "/short-urls", create(`"maxVisits":0`), 400, "invalid-data", "maxVisits"},
		{"POST", "/short-urls", create(`"tags":"x"`), 400, "invalid-data", "tags"},
		{"POST", "/short-urls", create(`"title":"` + strings.Repeat("x", 1<<20) + `"`), 413, "too-large", ""},
		{"PATCH", "/short-urls/a", `{"longUrl":"https://go.example.com/s/a"}`, 400, "invalid-data", "longUrl"},
		{"PATCH", "/short-urls/a", `{"title":"T","customSlug":"b"}`, 400, "invalid-data", "customSlug"},
		{"PATCH", "/short-urls/a", `{"domain":"brand.example.com"}`, 400, "invalid-data", "domain"},
		{"POST", "/short-urls/a/redirect-rules", `{}`, 400, "invalid-data", "redirectRules"},
		{"POST", "/short-urls/a/redirect-rules", rule(``), 400, "invalid-data", "redirectRules"},
		{"POST", "/short-urls/a/redirect-rules", rule(`{"type":"ip-address","matchValue":"192.0.2.1"}`), 400, "invalid-data", "redirectRules"},
		{"POST", "/short-urls/a/redirect-rules", rule(`{"type":"device","matchValue":"toaster"}`), 400, "invalid-data", "redirectRules"},
		{"POST", "/short-urls/a/redirect-rules", rule(`{"type":"after-date","matchValue":"noon"}`), 400, "invalid-data", "redirectRules"},
		{"POST", "/short-urls/a/redirect-rules", rule(`{"type":"language","matchValue":"de"},{"type":"language","matchValue":"fr"}`), 400, "invalid-data", "redirectRules"},
		{"DELETE", "/short-urls/a?domian=brand.example.com", "", 400, "invalid-data", "domian"},
		{"GET", "/short-urls?apiKeyName=ci", "", 400, "invalid-data", "apiKeyName"},
		{"GET", "/short-urls?page=0", "", 400, "invalid-data", "page"},
		{"GET", "/short-urls?orderBy=title-UP", "", 400, "invalid-data", "orderBy"},
		{"GET", "/short-urls?startDate=monday", "", 400, "invalid-data", "startDate"},
		{"GET", "/short-urls?searchTerm=%00", "", 400, "invalid-data", "searchTerm"},
		{"GET", "/short-urls/shorten?longUrl=https://example.com/?a=1&b=2", "", 400, "invalid-data", "b"},
		{"PUT", "/short-urls/a", "{}", 405, "method-not-allowed", ""},
		{"GET", "/nothing", "", 404, "not-found", ""},
	} {
		response := rest(hop.Client, row.method, row.path, row.body)
		got := servertest.JSON[struct {
			Type, Detail    string
			Status          int
			InvalidElements []string
		}](response)
		if response.Status != row.status || got.Status != row.status || got.Type != "https://shlink.io/api/error/"+row.kind ||
			strings.Join(got.InvalidElements, ",") != row.field || got.Detail == "" {
			t.Errorf("%s %s %.80s: got %d %s", row.method, row.path, row.body, response.Status, response.Body)
		}
	}
	if all := servertest.JSON[links.Page](hop.API("GET", "/links", "")).Links; len(all) != 1 || all[0].Version != 1 {
		t.Errorf("refused requests left %+v", all)
	}
}

func TestAnEditKeepsWhatShlinkDoesNotKnow(t *testing.T) {
	t.Parallel()
	hop := start(t, servertest.Pebble)
	hop.Create(`{"url":"https://example.com","alias":"a/visits","domain":"brand.example.com","password":"open sesame",
		"rules":[{"if":{"countries":["DE"]},"url":"https://example.com/de"}]}`)
	const path = "/a%2Fvisits?domain=brand.example.com"
	hop.API("PATCH", "/links"+path, `{"status":"quarantined"}`).Want(200)
	// The web client sends back its whole form.
	rest(hop.Client, "PATCH", "/short-urls"+path, `{"longUrl":"https://example.com/new","tags":[],"domain":"brand.example.com","validUntil":"",
		"crawlable":false,"forwardQuery":true,"validateUrl":false,"deviceLongUrls":{"ios":null}}`, "Content-Type: text/plain").Want(200)
	got := servertest.JSON[links.Link](hop.API("GET", "/links"+path, ""))
	if got.URL != "https://example.com/new" || !got.HasPassword || len(got.Rules) != 1 || got.Status != "quarantined" {
		t.Errorf("got %+v", got)
	}
}

func TestFindIfExistsComparesWhatIsSent(t *testing.T) {
	t.Parallel()
	hop := start(t, servertest.Pebble)
	hop.Create(`{"url":"https://example.com","alias":"locked","password":"open sesame"}`)
	hop.Create(`{"url":"https://example.com","alias":"my-slug","title":"First","tags":["x","y"],"maxClicks":5,"expiresAt":"2999-01-01T00:00:00Z"}`)
	for fields, found := range map[string]bool{
		`"title":"Second"`:                         true,
		`"title":"Second","tags":["y","x"]`:        true,
		`"customSlug":"/my slug/","maxVisits":5`:   true,
		`"validUntil":"2999-01-01T01:00:00+01:00"`: true,
		`"tags":["x"]`:                             false,
		`"maxVisits":6`:                            false,
		`"validSince":"2020-01-01T00:00:00Z"`:      false,
		`"validUntil":"2998-01-01T00:00:00Z"`:      false,
		`"customSlug":"other"`:                     false,
	} {
		got := rest(hop.Client, "POST", "/short-urls", `{"longUrl":"https://example.com","findIfExists":true,`+fields+`}`).Want(200)
		if strings.Contains(got.Body, `"shortCode":"my-slug"`) != found || strings.Contains(got.Body, "locked") {
			t.Errorf("%s: got %s", fields, got.Body)
		}
	}
}

func TestSavingRulesKeepsWhatShlinkCannotExpress(t *testing.T) {
	t.Parallel()
	hop := start(t, servertest.Pebble)
	many := `["a.example","b.example","c.example","d.example","e.example","f.example"]`
	for i, row := range []struct{ rules, shown, saved string }{
		{rules: `[{"if":{"devices":["mobile"]},"url":"https://example.com/1"},{"if":{"devices":["mobile","tablet"]},"url":"https://example.com/2"}]`,
			shown: `"priority":2,"conditions":[{"type":"device","matchKey":null,"matchValue":"mobile"}]`},
		{rules: `[{"if":{"referrers":["example.org"],"query":{"a":"","b":"1"},"after":"2020-01-01T00:00:00Z"},"url":"https://example.com/1"}]`,
			shown: `{"type":"valueless-query-param","matchKey":"a","matchValue":null}`},
		{rules: `[{"if":{"systems":["iOS","Android"]},"url":"https://example.com/1"}]`, shown: `"matchValue":"android"`,
			saved: `[{"if":{"systems":["iOS"]},"url":"https://example.com/1"},{"if":{"systems":["Android"]},"url":"https://example.com/1"}]`},
		{rules: `[{"if":{"countries":["DE","AT","CH","LI","LU"],"languages":["de","fr","it","rm"],"referrers":` + many + `},"url":"https://example.com/1"}]`,
			shown: `"matchValue":"DE, AT, CH, LI, LU"`},
	} {
		code := fmt.Sprint("rules", i)
		hop.Create(`{"url":"https://example.com","alias":"` + code + `","rules":` + row.rules + `}`)
		path := "/short-urls/" + code + "/redirect-rules"
		shown := rest(hop.Client, "GET", path, "").Want(200).Body
		rest(hop.Client, "POST", path, shown).Want(200)
		saved := servertest.JSON[struct{ Rules json.RawMessage }](hop.API("GET", "/links/"+code, "")).Rules
		if !strings.Contains(shown, row.shown) || string(saved) != cmp.Or(row.saved, row.rules) {
			t.Errorf("%s\nwas shown as %s\nand saved as %s", row.rules, shown, saved)
		}
	}
}

// Shlink's web client exports 20 links a request, and a member may make 20 requests a second.
func TestAMembersExportIsSlowedAndNotRefused(t *testing.T) {
	t.Parallel()
	member := start(t, servertest.Pebble).As("member", access.Member)
	for page := 1; page <= 25; page++ {
		rest(member, "GET", fmt.Sprint("/short-urls?itemsPerPage=20&page=", page), "").Want(200)
	}
}

func TestShortenInOneStep(t *testing.T) {
	t.Parallel()
	hop := start(t, servertest.Pebble)
	nobody, query := hop.With(""), "/short-urls/shorten?longUrl=example.com/a;b&apiKey="+hop.Token
	short := nobody.Do("GET", "/rest/v1"+query+"&format=txt", "").Want(200).Body
	if got := hop.Visit(strings.TrimPrefix(short, "https://go.example.com/s")).Header.Get("Location"); got != "https://example.com/a;b" {
		t.Errorf("%s leads to %q", short, got)
	}
	if got := nobody.Do("GET", "/rest/v2"+query, "", "Accept: text/plain").Body; len(got) != len(short) || got == short {
		t.Errorf("got %s, want a second link like %s", got, short)
	}
	if got := servertest.JSON[struct{ LongURL string }](nobody.Do("GET", "/rest/v3"+query, "")); got.LongURL != "https://example.com/a;b" {
		t.Errorf("got %+v", got)
	}
	nobody.Do("GET", "/rest/v3/tags?apiKey="+hop.Token, "").Want(401)
	nobody.Do("GET", "/rest/health", "").Want(200)
}

func TestLimitsAreSharedWithHopsOwnAPI(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "hop.toml")
	rules := "[[limits]]\nname='burst'\nlimit=3\nwindow='1h'\n[[limits]]\nname='daily'\nlimit=1\n"
	if err := os.WriteFile(config, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	member := start(t, servertest.Pebble, "--config", config).As("member", access.Member)
	refusedBy := func(rule string, got servertest.Response) {
		t.Helper()
		got.Want(429)
		if !strings.Contains(got.Body, rule) || got.Header.Get("Retry-After") == "" {
			t.Errorf("got %v %s, want a refusal by %s", got.Header, got.Body, rule)
		}
	}
	member.Create(`{"url":"https://example.com"}`)
	refusedBy("daily", rest(member, "POST", "/short-urls", `{"longUrl":"https://example.com"}`))
	rest(member, "GET", "/tags", "").Want(200)
	refusedBy("burst", rest(member, "GET", "/tags", ""))
	refusedBy("burst", rest(member, "GET", "/short-urls?page=2", ""))
}

// FuzzRequests wants a JSON answer, and never a fault of hop's own, for any query and body.
func FuzzRequests(f *testing.F) {
	f.Add("page=2&itemsPerPage=-1&tags[]=a&orderBy=visits-ASC", `{"longUrl":"example.com","maxVisits":"3","tags":["a"]}`)
	f.Add("startDate=2020-01-01T00:00:00+01:00&domain=%ff", `{"shortCodeLength":"null","validSince":"0000-01-01T00:00:00Z"}`)
	f.Add("%", `null`)
	f.Add("searchTerm=go", `{"redirectRules":[{"longUrl":"example.com","conditions":[{"type":"device","matchValue":"ios"}]}]}`)
	hop := start(f, servertest.Pebble)
	hop.Create(`{"url":"https://example.com","alias":"a"}`)
	handler := shlink.New(compat.New(hop.OldClientsConfig()))
	f.Fuzz(func(t *testing.T, query, body string) {
		for _, call := range []string{"GET /short-urls", "GET /tags/stats", "POST /short-urls", "PATCH /short-urls/a", "POST /short-urls/a/redirect-rules"} {
			method, path, _ := strings.Cut(call, " ")
			r, w := httptest.NewRequest(method, "/rest/v3"+path, strings.NewReader(body)), httptest.NewRecorder()
			r.Header.Set("X-Api-Key", hop.Token)
			if method == "GET" {
				r.URL.RawQuery = query
			}
			handler.ServeHTTP(w, r)
			if !slices.Contains([]int{200, 400}, w.Code) || !json.Valid(w.Body.Bytes()) {
				t.Errorf("%s: %d %s", call, w.Code, w.Body)
			}
		}
	})
}
