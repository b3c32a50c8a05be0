package compatibility

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"hop/internal/server/servertest"
	"hop/internal/testutil/released"
)

// request stands for a route that the OpenAPI document does not describe. The
// Shlink and YOURLS APIs refuse a parameter that they do not know, so a lost
// parameter changes the status.
type request struct{ name, method, path, body string }

const (
	shlinkFields = `"longUrl":"https://example.com/a","title":"A","tags":["t"],"validSince":"2020-01-01T00:00:00Z",
		"validUntil":"2099-01-01T00:00:00Z","maxVisits":9,"forwardQuery":true,"crawlable":false,"validateUrl":false,"deviceLongUrls":{}`
	shlinkFilters = "page=1&itemsPerPage=5&searchTerm=example&domain=DEFAULT&tags[]=t&tagsMode=all&excludeTags[]=u&excludeTagsMode=any" +
		"&startDate=2020-01-01T00:00:00Z&endDate=2099-01-01T00:00:00Z&excludeMaxVisitsReached=true&excludePastValidUntil=true"
	// YOURLS_KEY and TOKEN are replaced in every path.
	yourls = "/yourls-api.php?signature=YOURLS_KEY&format=json&action="
)

// requests run in order, on one server.
func requests() []request {
	all := []request{
		{"health", "GET", "/-/health", ""},
		{"ready", "GET", "/-/ready", ""},
		{"robots", "GET", "/robots.txt", ""},

		{"shlink health", "GET", "/rest/health", ""},
		{"shlink create", "POST", "/rest/v3/short-urls", `{"customSlug":"one","domain":"go.example.com","findIfExists":true,` + shlinkFields + "}"},
		{"shlink create with a length", "POST", "/rest/v3/short-urls", `{"longUrl":"https://example.com/b","shortCodeLength":8}`},
		{"shlink mistake", "POST", "/rest/v3/short-urls", `{"longUrl":7}`},
		{"shlink shorten", "GET", "/rest/v3/short-urls/shorten?apiKey=TOKEN&longUrl=https://example.com/c&domain=go.example.com&format=json", ""},
		{"shlink shorten as text", "GET", "/rest/v3/short-urls/shorten?longUrl=https://example.com/c&format=txt", ""},
		{"shlink get", "GET", "/rest/v3/short-urls/one?domain=go.example.com", ""},
		{"shlink edit", "PATCH", "/rest/v3/short-urls/one", "{" + shlinkFields + "}"},
		{"shlink list", "GET", "/rest/v3/short-urls?" + shlinkFilters, ""},
		{"shlink tags", "GET", "/rest/v3/tags?page=1&itemsPerPage=5&searchTerm=t&orderBy=tag-ASC", ""},
		{"shlink tag statistics", "GET", "/rest/v3/tags/stats?page=1&itemsPerPage=5&searchTerm=t", ""},
		{"shlink domains", "GET", "/rest/v3/domains", ""},
		{"shlink visits", "GET", "/rest/v3/visits", ""},
		{"shlink version 1", "GET", "/rest/v1/visits", ""},
		{"shlink version 2", "GET", "/rest/v2/visits", ""},

		{"yourls shorturl", "GET", yourls + "shorturl&url=https://example.com/d&keyword=two&title=Two", ""},
		{"yourls mistake", "GET", yourls + "shorturl&url=https://example.com/e&keyword=two", ""},
		{"yourls expand", "POST", yourls + "expand&shorturl=two", ""},
		{"yourls url-stats", "GET", yourls + "url-stats&shorturl=two", ""},
		{"yourls stats", "GET", yourls + "stats&limit=1&start=1", ""},
		{"yourls db-stats", "GET", yourls + "db-stats", ""},
		{"yourls version", "GET", yourls + "version&username=u&hash=sha256&_=1", ""},
		{"yourls as XML", "GET", yourls + "url-stats&shorturl=two&format=xml", ""},
		{"yourls as JSONP", "GET", yourls + "version&format=jsonp&callback=f&jsonp=f", ""},
		{"yourls as text", "GET", yourls + "version&format=simple", ""},
	}
	for _, order := range []string{"dateCreated", "shortCode", "longUrl", "title", "visits", "nonBotVisits"} {
		all = append(all, request{"shlink list by " + order, "GET", "/rest/v3/short-urls?orderBy=" + order + "-DESC", ""})
	}
	for _, order := range []string{"tag", "shortUrlsCount", "visits", "nonBotVisits"} {
		all = append(all, request{"shlink tags by " + order, "GET", "/rest/v3/tags/stats?orderBy=" + order + "-DESC", ""})
	}
	for _, filter := range []string{"top", "bottom", "last", "rand", "random"} {
		all = append(all, request{"yourls stats of " + filter, "GET", yourls + "stats&filter=" + filter, ""})
	}
	return append(all, request{"shlink delete", "DELETE", "/rest/v3/short-urls/one", ""})
}

func TestReleasedRequests(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t, "--base-url", "https://go.example.com")
	key := servertest.JSON[struct{ Token string }](hop.API("POST", "/tokens", `{"name":"old","kind":"yourls"}`))
	secrets := strings.NewReplacer("YOURLS_KEY", key.Token, "TOKEN", hop.Token)
	var names []string
	for _, r := range requests() {
		response := hop.Do(r.method, secrets.Replace(r.path), r.body, "X-Api-Key: "+hop.Token)
		if failed := response.Status >= http.StatusBadRequest; failed != strings.HasSuffix(r.name, "mistake") {
			t.Errorf("%s: status %d: %.200s", r.name, response.Status, response.Body)
		}
		media, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
		names = append(names, strings.TrimSpace(fmt.Sprint(r.name, " answers ", response.Status, " ", media)))
		var body any
		if json.Unmarshal([]byte(response.Body), &body) == nil {
			names = append(names, jsonFields(r.name+" has ", body)...)
		}
		for _, element := range xmlElement.FindAllString(response.Body, -1) {
			names = append(names, r.name+" has "+element)
		}
	}
	hop.Visit("/two")
	for _, match := range metric.FindAllStringSubmatch(hop.Do("GET", "/-/metrics", "").Body, -1) {
		names = append(names, "metric "+match[1])
	}
	released.Check(t, "../testdata/released/requests.txt", names)
}

var (
	xmlElement = regexp.MustCompile(`<[\w-]+>`)
	metric     = regexp.MustCompile(`(?m)^# TYPE (hop_.*)$`)
)

// jsonFields lists the path and type of each value in a decoded JSON document.
func jsonFields(path string, value any) (fields []string) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			fields = append(fields, jsonFields(path+"."+name, field)...)
		}
	case []any:
		for _, item := range value {
			fields = append(fields, jsonFields(path+"[]", item)...)
		}
	case nil:
		return []string{path}
	default:
		return []string{path, fmt.Sprintf("%s: %T", path, value)}
	}
	return fields
}
