package api_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/server/servertest"
	"hop/store"
	"hop/web/api"
)

type step = servertest.Step

func TestLinkLifecycle(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, "--base-url", "https://example.com/go")
		h.Run([]step{
			{Do: "POST /links", Body: `{"url":"https://example.org/my%20file?a=1&b","alias":"a/b","title":" T ","tags":["x","x"],"metadata":{"k":1.50,"j":[null]},"expiresAt":"2099-01-01T01:00:00.9+01:00"}`,
				Status: 201, To: "https://example.com/go/api/v1/links/a%2Fb",
				Has: `"shortUrl":"https://example.com/go/a/b","url":"https://example.org/my%20file?a=1&b","title":"T","tags":["x"],"metadata":{"j":[null],"k":1.50},"startsAt":null,"expiresAt":"2099-01-01T00:00:00Z"`},
			{Do: "POST /links", Body: `{"url":"https://example.org/other","alias":"other"}`, Status: 201},

			// A parameter that cannot be read must not pass for one that was left out.
			{Do: "DELETE /links/other?domain=b.example.com;purge=true", Status: 400, Has: "%3B"},
			{Do: "GET /links?q=100%", Status: 400, Has: "%25"},

			// Saving what is there changes nothing.
			{Do: "PATCH /links/a%2Fb", Body: `{"url":"https://example.org/my%20file?a=1&b","title":"T"}`, Status: 200, Has: `Etag: "1"`},
			{Do: "PATCH /links/a%2Fb", Body: `{"metadata":{"j":null,"n":[{"z":null}]},"expiresAt":null,"tags":null}`, Headers: []string{`If-Match: "1"`, "Content-Type: application/merge-patch+json"},
				Status: 200, Has: `"title":"T","tags":[],"metadata":{"k":1.50,"n":[{"z":null}]},"startsAt":null,"expiresAt":null`},
			{Do: "PATCH /links/a%2Fb", Body: `{"title":"late"}`, Headers: []string{`If-Match: "1"`}, Status: 412},
			{Do: "DELETE /links/a%2Fb", Headers: []string{`If-Match: "1"`}, Status: 412},

			{Do: "PATCH /links/a%2Fb", Body: `{"alias":"other","title":"lost"}`, Status: 409, Has: `"code":"alias_taken"`},
			{Do: "PATCH /links/a%2Fb", Body: `{"alias":"OTHER"}`, Status: 409, Has: "only by case"},
			{Do: "GET /links/other", Status: 200, Has: `"url":"https://example.org/other"`},
			{Do: "/a/b", Status: 302},
			{Do: "PATCH /links/a%2Fb", Body: `{"alias":"new"}`, Status: 200, Has: `"code":"new","codes":["new","a/b"]`, Lacks: "lost"},
			{Do: "/a/b", Status: 302, To: "https://example.org/my%20file?a=1&b"},
			{Do: "/new", Status: 302},
			{Do: "GET /links/a%2Fb", Status: 200, Has: `"clicks":3`},
			{Do: "GET /links/new/stats", Status: 200, Has: `{"clicks":3,"visitors":1`},
			{Do: "GET /links/new/history?limit=1", Status: 200, Has: `"by":"admin-token","changes":[{"field":"code","from":"a/b","to":"new"}]}],"next":"2"`},
			{Do: "GET /links/new/history?cursor=1", Status: 200, Has: `"field":"url"`, Lacks: "next"},

			{Do: "DELETE /links/new", Status: 204},
			{Do: "/a/b", Status: 410},
			{Do: "POST /links", Body: `{"url":"https://example.org/","alias":"a/b"}`, Status: 409, Has: "deleted link"},
			{Do: "GET /links?status=deleted", Status: 200, Has: `"code":"new"`, Lacks: `"code":"other"`},
			{Do: "POST /links/new/revert", Body: `{"version":1}`, Status: 200, Has: `"code":"a/b","codes":["a/b","new"]`},
			{Do: "POST /links/new/revert", Body: `{"version":99}`, Status: 404},
			{Do: "/new", Status: 302},
			{Do: "PUT /links/new", Status: 405, Has: "Allow: GET, PATCH, DELETE"},
			{Do: "GET /links/a/b", Status: 404, Has: "%2F"},
		})
	})
}

func TestBadInputIsRefusedByName(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t)
	h.Create(`{"url":"https://example.com/","alias":"x"}`)
	many := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	rule := `{"if":{"countries":["DE"]},"url":"https://example.com/"}`
	for fields, cause := range map[string]string{
		`"expires":null`:          `"field":"expires"`,
		`"Title":"x"`:             `"field":"Title"`,
		`"title":5`:               "title must be a string",
		`"title":"a","title":"b"`: "duplicate",
		"\"title\":\"\xff\"":      "UTF-8",
		`"title":"a\u0000"`:       "NUL",
		`"title":"` + strings.Repeat("é", 501) + `"`: "limit is 500",
		`"tags":` + many(`"a"`, 51):                  "limit is 50",
		`"tags":[""]`:                                "tags[0]",
		`"metadata":{"a":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + `}`: "nested",
		`"rules":[{"if":{"countries":` + many(`""`, 301) + `}}]`:                       "rules[0].if.countries has too many entries: the limit is 300",
		`"metadata":[1]`: "JSON object",
		`"metadata":{"a":"` + strings.Repeat("a", 4089) + `"}`:                 "4 KiB",
		`"expiresAt":"2027-01-31"`:                                             "expiresAt must be a time in RFC 3339",
		`"maxClicks":0`:                                                        "maxClicks must be from 1",
		`"maxClicks":-1`:                                                       "maxClicks must be a whole number",
		`"redirectStatus":303`:                                                 "301, 302, 307 or 308",
		`"fallbackUrl":"javascript:1"`:                                         `"field":"fallbackUrl"`,
		`"rules":` + many(rule, 101):                                           "limit is 100",
		`"rules":[{"if":{},"url":"https://example.com/"}]`:                     "at least one condition",
		`"rules":[{"if":{"country":["DE"]}}]`:                                  `"field":"rules[0].if.country"`,
		`"rules":[{"if":{"devices":["phone"]}}]`:                               "mobile",
		`"variants":[{"name":"a","url":"https://example.com/"}]`:               "weight above 0",
		`"alias":"a#b"`:                                                        `"code":"invalid_alias"`,
		`"startsAt":"2030-01-01T00:00:00Z","expiresAt":"2029-01-01T00:00:00Z"`: "before it starts",
	} {
		body := `{"url":"https://example.com/",` + fields + `}`
		h.Run([]step{{Do: "POST /links", Body: body, Status: 400, Has: cause}, {Do: "PATCH /links/x", Body: body, Status: 400, Has: cause}})
	}
	long := "https://example.com/" + strings.Repeat("a", 16<<10-20)
	h.Run([]step{
		{Do: "POST /links", Body: `{"url":"` + long + `","alias":"long"}`, Status: 201},
		{Do: "/long", Status: 302, To: long},
		{Do: "POST /links", Body: `{"url":"` + long + `a"}`, Status: 400, Has: "16 KiB"},
		{Do: "POST /links", Body: `{}`, Status: 400, Has: "Content-Type: application/problem+json"},
		{Do: "POST /links", Body: `url=https://example.com/`, Status: 400, Has: "JSON object"},
		{Do: "POST /links", Body: `{"url":"https://example.com/","codeLength":33}`, Status: 400, Has: "codeLength"},
		{Do: "POST /links", Body: `{"url":"https://example.com/"}` + strings.Repeat(" ", 1<<20), Status: 413, Has: "1 MiB"},
		{Do: "POST /batch", Body: `{"links":[]}` + strings.Repeat(" ", 16<<20), Status: 413, Has: "16 MiB"},
		{Do: "POST /batch", Body: `{"links":` + many("{}", 1001) + `}`, Status: 400, Has: "limit is 1000"},
		{Do: "GET /links?limit=1001", Status: 400},
		{Do: "GET /links?cursor=x", Status: 400},
		{Do: "GET /links?q=%00", Status: 400},
		{Do: "GET /stats?interval=hour&from=2020-01-01&to=2022-01-01", Status: 400},
		{Do: "GET /links", Headers: []string{"X-Pad: " + strings.Repeat("a", 31<<10)}, Status: 200},
		{Do: "GET /links", Headers: []string{"X-Pad: " + strings.Repeat("a", 32<<10)}, Status: 431, Has: "32 KiB"},
		{Do: "GET /links/x", Status: 200, Has: `"version":1`},
	})
}

func TestBatchAnswersEachLinkInOrder(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, "--base-url", "https://go.example.com")
		body := `{"links":[{"url":"https://example.com/1","alias":"a"},{"nope":1},{"url":"https://example.com/2","alias":"A"},{"url":""},
			{"url":"https://example.com/3","reuse":true},{"url":"https://example.com/3","reuse":true},
			{"url":"https://go.example.com/q","alias":"p"},{"url":"https://go.example.com/p","alias":"q"}]}`
		first := h.API("POST", "/batch", body, "Idempotency-Key: k").Want(200)
		results := servertest.JSON[api.BatchResults](first).Results
		var got []string
		for _, r := range results {
			if r.Error != nil {
				got = append(got, string(r.Error.Code))
			} else {
				got = append(got, r.Link.URL[len(r.Link.URL)-1:])
			}
		}
		if want := []string{"1", "invalid_request", "alias_taken", "invalid_url", "3", "3", "q", "loop"}; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if results[4].Link.ID != results[5].Link.ID {
			t.Error("reuse within the batch made two links")
		}
		if again := h.API("POST", "/batch", body, "Idempotency-Key: k"); again.Body != first.Body {
			t.Errorf("the replay is %s, want %s", again.Body, first.Body)
		}
	})
}

func TestParallelCreates(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		const n = 50
		for _, c := range []struct {
			body, key string
			statuses  map[int]int
			codes     int
		}{
			{`{"url":"https://example.com/1","alias":"one"}`, "", map[int]int{201: 1, 409: n - 1}, 1},
			{`{"url":"https://example.com/2"}`, "", map[int]int{201: n}, n},
			{`{"url":"https://example.com/3","reuse":true}`, "", map[int]int{201: 1, 200: n - 1}, 1},
			{`{"url":"https://example.com/4"}`, "k", map[int]int{201: n}, 1},
			{`{"url":"https://example.com/5","alias":"five"}`, "l", map[int]int{201: n}, 1},
		} {
			type outcome struct {
				status int
				code   string
			}
			statuses, codes := map[int]int{}, map[string]bool{}
			for o, count := range servertest.Parallel(n, func(int) outcome {
				r := h.API("POST", "/links", c.body, "Idempotency-Key: "+c.key)
				if r.Status >= 400 {
					return outcome{status: r.Status}
				}
				return outcome{r.Status, servertest.JSON[links.Link](r).Code}
			}) {
				statuses[o.status] += count
				if o.code != "" {
					codes[o.code] = true
				}
			}
			if !maps.Equal(statuses, c.statuses) || len(codes) != c.codes {
				t.Errorf("%s: got %v and %d codes, want %v and %d", c.body, statuses, len(codes), c.statuses, c.codes)
			}
		}
	})
}

func TestReuseNeedsTheSameOptions(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t)
	create := func(options string, status int) step {
		return step{Do: "POST /links", Body: `{"url":"https://example.com/","reuse":true` + options + `}`, Status: status}
	}
	h.Run([]step{
		create(`,"alias":"a"`, 201), create(``, 200), create(`,"alias":"a"`, 200), create(`,"redirectStatus":302,"tags":[]`, 200),
		create(`,"alias":"b"`, 201), create(`,"codeLength":12`, 201), create(`,"codeLength":12`, 200),
		create(`,"tags":["x","y"]`, 201), create(`,"tags":["y","x"]`, 200),
		create(`,"password":"one"`, 201), create(`,"password":"two"`, 201), create(`,"password":"one"`, 200),
		{Do: "POST /links", Body: `{"url":"https://example.com/","maxClicks":1,"alias":"once"}`, Status: 201},
		create(`,"maxClicks":1`, 200), {Do: "/once", Status: 302}, create(`,"maxClicks":1`, 201),
		{Do: "POST /links", Body: `{"url":"https://example.com/","confirm":true,"alias":"off"}`, Status: 201},
		{Do: "PATCH /links/off", Body: `{"status":"disabled"}`, Status: 200}, create(`,"confirm":true`, 201),
	})
}

func TestIdempotencyKeys(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, "--base-url", "https://go.example.com")
		key := []string{"Idempotency-Key: k"}
		first := h.API("POST", "/links", `{"url":"https://example.com/1","title":"t"}`, key...).Want(201)
		code := servertest.JSON[links.Link](first).Code
		h.Run([]step{{Do: "/" + code, Status: 302}, {Do: "PATCH /links/" + code, Body: `{"url":"https://example.com/2","alias":"renamed"}`, Status: 200}})
		h.Restart()
		h.Run([]step{
			{Do: "POST /links", Body: `{ "title":"t", "url":"https://example.com/1" }`, Headers: key, Status: 201, Has: first.Body},
			{Do: "POST /links", Body: `{"url":"https://example.com/3"}`, Headers: key, Status: 422},
		})
		h.As("other", access.Member).Run([]step{{Do: "POST /links", Body: `{"url":"https://example.com/3"}`, Headers: key, Status: 201}})
		h.Advance(24*time.Hour + 2*time.Second)
		h.Run([]step{{Do: "POST /links", Body: `{"url":"https://example.com/3"}`, Headers: key, Status: 201, Lacks: code}})
	})
}

func TestPurgeLeavesOnlyTheCodes(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, kind servertest.Store) {
		h := kind.Start(t)
		create := step{Do: "POST /links", Body: `{"url":"https://example.com/SECRET1","alias":"a","title":"SECRET"}`, Headers: []string{"Idempotency-Key: k"}, Status: 201}
		h.Run([]step{create, {Do: "/a", Status: 302}, {Do: "PATCH /links/a", Body: `{"url":"https://example.com/SECRET2","alias":"b"}`, Status: 200}})
		id := servertest.JSON[links.Link](h.API("GET", "/links/a", "")).ID
		h.Restart()
		create.Status, create.Lacks = 404, "SECRET"
		h.Run([]step{
			{Do: "/a", Status: 302},
			{Do: "DELETE /links/a?purge=true", Status: 204},
			create,
			{Do: "/a", Status: 410}, {Do: "/b", Status: 410},
			{Do: "PATCH /links/b", Body: `{"status":"active"}`, Status: 404},
			{Do: "POST /links", Body: `{"url":"https://example.com/","alias":"a"}`, Status: 409},
			{Do: "GET /links?status=all", Status: 200, Has: `{"links":[]}`},
		})
		h.Restart()
		_, err := h.Store.Dump(t.Context(), func(c store.Change) error {
			text := fmt.Sprint(c.Creates)
			for _, r := range c.Records {
				text += string(r.Value)
			}
			if strings.Contains(text, "SECRET") || slices.ContainsFunc(c.Buckets, func(b store.Bucket) bool { return b.Link == id }) {
				t.Errorf("the store still holds the link's destination or clicks: %s", text)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestPagesCoverEachLinkOnce(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		var codes []string
		for i := range 6 {
			codes = append(codes, h.Create(fmt.Sprintf(`{"url":"https://example.com/%d"}`, i)).Code)
		}
		h.Visit("/" + codes[2])
		h.Restart()
		for sort, order := range map[string][]int{"": {5, 4, 3, 2, 1, 0}, "oldest": {0, 1, 2, 3, 4, 5}, "clicks": {2, 5, 4, 3, 1, 0}} {
			var got []int
			for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
				page := servertest.JSON[links.Page](h.API("GET", "/links?limit=2&sort="+sort+"&cursor="+cursor, "").Want(200))
				cursor = page.Next
				if len(page.Links) != 2 {
					t.Fatalf("a page has %d links", len(page.Links))
				}
				got = append(got, slices.Index(codes, page.Links[0].Code), slices.Index(codes, page.Links[1].Code))
			}
			if !slices.Equal(got, order) {
				t.Errorf("sort=%s gave %v, want %v", sort, got, order)
			}
		}
	})
}

func TestChains(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, "--base-url", "https://example.com/go")
		create := func(alias, url string, status int) step {
			s := step{Do: "POST /links", Body: `{"alias":"` + alias + `","url":"` + url + `"}`, Status: status}
			if status == 400 {
				s.Has = `"code":"loop"`
			}
			return s
		}
		h.Run([]step{
			create("self", "http://EXAMPLE.com/go/SELF.?x", 400),
			create("outside", "https://example.com/outside", 201),
			create("c", "https://example.org/", 201), create("b", "https://example.com/go/c", 201), create("a", "https://example.com/go/b", 201),
			create("fourth", "https://example.com/go/a", 400),
			{Do: "PATCH /links/c", Body: `{"url":"https://example.com/go/outside"}`, Status: 400, Has: "more than 3"},
			{Do: "PATCH /links/b", Body: `{"fallbackUrl":"https://example.com/go/a"}`, Status: 400, Has: "in a loop"},
			create("d1", "https://example.com/go/d2", 201), create("d2", "https://example.com/go/d3", 201), create("d3", "https://example.com/go/d4", 201),
			create("d4", "https://example.org/", 400),
			{Do: "POST /links", Body: `{"alias":"gh","url":"https://example.com/go/docs","forwardPath":true}`, Status: 201},
			create("docs/x", "https://example.com/go/gh/x", 400),
			create("dangling", "https://example.com/go/later", 201),
			{Do: "PATCH /links/dangling", Body: `{"alias":"later"}`, Status: 400, Has: "in a loop"},

			// However the earlier links spell their destinations.
			create("e1", "https://example.com/go/e2?x", 201), create("e2", "http://example.com/go/E3.", 201),
			{Do: "POST /links", Body: `{"alias":"e3","url":"https://example.org/","fallbackUrl":"https://example.com/go/%654#x"}`, Status: 201},
			create("e4", "https://example.org/", 400),
			{Do: "PATCH /links/outside", Body: `{"alias":"e4"}`, Status: 400, Has: "more than 3"},
			// A deleted link starts no chain until it comes back.
			{Do: "DELETE /links/e1", Status: 204}, create("e4", "https://example.org/", 201),
			{Do: "PATCH /links/e1", Body: `{"status":"active"}`, Status: 400, Has: "more than 3"},
			// The link that forwards is the last one made, or the last to start forwarding.
			create("wiki/x", "https://example.com/go/w/x", 201),
			{Do: "POST /links", Body: `{"alias":"w","url":"https://example.com/go/wiki","forwardPath":true}`, Status: 400, Has: "in a loop"},
			{Do: "POST /links", Body: `{"alias":"w","url":"https://example.com/go/wiki"}`, Status: 201},
			{Do: "PATCH /links/w", Body: `{"forwardPath":true}`, Status: 400, Has: "in a loop"},
			create("round", "https://example.com/go/top/go/round", 201),
			{Do: "POST /links", Body: `{"alias":"top","url":"https://example.com","forwardPath":true}`, Status: 400, Has: "in a loop"},
			{Do: "POST /batch", Body: `{"links":[{"alias":"f1","url":"https://example.com/go/f2"},{"alias":"f2","url":"https://example.com/go/f3"},
				{"alias":"f3","url":"https://example.com/go/f4"},{"alias":"f4","url":"https://example.org/"}]}`, Status: 200, Has: `"code":"loop"`},
		})
		for round := range 5 {
			got := servertest.Parallel(2, func(i int) int {
				return h.API("POST", "/links", fmt.Sprintf(`{"alias":"r%d-%d","url":"https://example.com/go/r%d-%d"}`, round, i, round, 1-i)).Status
			})
			if got[201] != 1 || got[400] != 1 {
				t.Errorf("two halves of a loop at once gave %v", got)
			}
		}
	})
}
