package yourls_test

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/links"
	"hop/internal/server/servertest"
	"hop/web/internal/compat"
	"hop/web/yourls"
)

const (
	base = "https://go.example.com/s"
	form = "Content-Type: application/x-www-form-urlencoded"
)

// client is a YOURLS client with a key, or with none.
type client struct {
	servertest.Client
	key string
}

func start(t testing.TB, on servertest.Store, flags ...string) (*servertest.Hop, client) {
	hop := on.Start(t, append(flags, "--base-url", base)...)
	return hop, newClient(t, hop, "blog", access.Admin)
}

func newClient(t testing.TB, hop *servertest.Hop, name string, role access.Role) client {
	token, err := hop.Accounts.CreateToken(t.Context(), access.Local(), accounts.NewToken{Name: name, Role: role, Kind: accounts.YOURLSKey})
	if err != nil {
		t.Fatal(err)
	}
	return client{hop.With(""), token.Secret}
}

func (c client) get(query string) servertest.Response {
	return c.Do("GET", yourls.Path+"?signature="+c.key+"&"+query, "")
}

func TestShareX(t *testing.T) {
	t.Parallel()
	hop, c := start(t, servertest.Pebble)
	shorten := func(fields ...string) servertest.Response {
		var body strings.Builder
		w := multipart.NewWriter(&body)
		fields = append(fields, "action", "shorturl", "format", "simple", "url", "https://example.com/shot.png?a=1&b=%20")
		for i := 0; i < len(fields); i += 2 {
			_ = w.WriteField(fields[i], fields[i+1])
		}
		_ = w.Close()
		return c.Do("POST", yourls.Path, body.String(), "Content-Type: "+w.FormDataContentType())
	}
	short := shorten("signature", c.key).Want(200).Body
	if got := hop.Visit(strings.TrimPrefix(short, base)).Want(302).Header.Get("Location"); got != "https://example.com/shot.png?a=1&b=%20" {
		t.Errorf("%s leads to %s", short, got)
	}
	if again := shorten("signature", c.key).Want(200).Body; again != short {
		t.Errorf("the same URL gave %s and then %s", short, again)
	}
	if got := shorten("username", "blog", "password", "secret").Want(403).Body; !strings.Contains(got, "signature") {
		t.Errorf("a password gave %q, which does not say what to send", got)
	}
	shorten("signature", c.key, "title", strings.Repeat("x", 1<<20)).Want(413)
}

// The plugin signs the blog's local time, asks for "JSON", and takes any plain
// reply that looks like a URL for the link.
func TestWordPressPlugin(t *testing.T) {
	t.Parallel()
	hop, c := start(t, servertest.Pebble)
	publish := func(zone time.Duration, post, keyword, title string) servertest.Response {
		timestamp := fmt.Sprint(hop.Now().Add(zone).Unix())
		return c.Do("POST", yourls.Path, url.Values{
			"timestamp": {timestamp}, "signature": {fmt.Sprintf("%x", md5.Sum([]byte(timestamp+c.key)))},
			"action": {"shorturl"}, "format": {"JSON"}, "url": {"https://blog.example.com/?p=" + post}, "keyword": {keyword}, "title": {title},
		}.Encode(), form+"; charset=UTF-8")
	}
	for _, row := range []struct {
		zone                 time.Duration
		post, keyword, title string
		status               int
		body                 string
	}{
		{9 * time.Hour, "1", "hello", "Hello & welcome", 200, base + "/hello"},
		{-8 * time.Hour, "1", "", "A new title", 200, base + "/hello"},
		{0, "2", "hello", "Taken", 400, ""},
		{13 * time.Hour, "3", "", "", 403, "the timestamp must be in Unix seconds and within 12 hours of now"},
	} {
		if got := publish(row.zone, row.post, row.keyword, row.title); got.Status != row.status || got.Body != row.body {
			t.Errorf("%+v: got %d %q", row, got.Status, got.Body)
		}
	}
	if link := servertest.JSON[links.Link](hop.API("GET", "/links/hello", "")); link.Title != "Hello & welcome" || link.Owner != "blog" {
		t.Errorf("got %+v", link)
	}
}

// The add-on matches whole replies against patterns in which a dot is no line break.
func TestFirefoxAddOn(t *testing.T) {
	t.Parallel()
	_, c := start(t, servertest.Pebble)
	for body, pattern := range map[string]string{
		"action=version": `^.*<version>\d+\.\d+</version>.*$`,
		"action=shorturl&format=simple&url=https%3A%2F%2Fexample.com%2Fa&keyword=":     `^` + base + `/\w{7}$`,
		"action=shorturl&format=simple&url=https%3A%2F%2Fexample.com%2Fb&keyword=mine": `^` + base + `/mine$`,
	} {
		if got := c.Do("POST", yourls.Path, body+"&signature="+c.key, form).Want(200).Body; !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s: %q does not match %s", body, got, pattern)
		}
	}
	c.Do("POST", yourls.Path, "action=version&signature=mistyped", form).Want(403)
}

func TestReplies(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop, c := start(t, on)
		hop.Create(`{"url":"https://example.com/a","alias":"a","title":"A"}`)
		hop.Create(`{"url":"https://example.com/b","alias":"b/é"}`)
		hop.Create(`{"url":"https://example.com/gone","alias":"gone"}`)
		hop.API("DELETE", "/links/gone", "").Want(204)
		hop.Visit("/a").Want(302)
		const (
			a      = `{"shorturl":"~/a","url":"https://example.com/a","title":"A","timestamp":"TIME","ip":"","clicks":1}`
			b      = `{"shorturl":"~/b/%C3%A9","url":"https://example.com/b","title":"","timestamp":"TIME","ip":"","clicks":0}`
			ok     = `{"message":"success","statusCode":"200",`
			totals = `{"total_links":2,"total_clicks":1}`
			head   = `<?xml version="1.0" encoding="UTF-8"?><root>`
		)
		times := regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`)
		for _, row := range []struct{ query, want string }{
			{"action=expand&shorturl=a&format=simple", "https://example.com/a"},
			{"action=expand&format=simple&shorturl=" + url.QueryEscape(base+"/b/%C3%A9"), "https://example.com/b"},
			{"action=expand&shorturl=gone&format=simple", "not found"},
			{"action=expand&shorturl=a&format=json", ok + `"keyword":"a","title":"A","shorturl":"~/a","longurl":"https://example.com/a"}`},
			{"action=url-stats&shorturl=a&format=json", ok + `"link":` + a + `}`},
			{"action=db-stats&format=json", ok + `"db-stats":` + totals + `}`},
			{"action=stats&format=json", ok + `"stats":` + totals + `}`},
			{"action=stats&format=json&limit=1000000", ok + `"links":{"link_1":` + a + `,"link_2":` + b + `},"stats":` + totals + `}`},
			{"action=stats&format=json&limit=1&filter=bottom", ok + `"links":{"link_1":` + b + `},"stats":` + totals + `}`},
			{"action=stats&format=json&limit=5&filter=last&start=1", ok + `"links":{"link_1":` + a + `},"stats":` + totals + `}`},
			{"action=stats&limit=1&filter=last&start=1", head + `<message>success</message><statusCode>200</statusCode><links><link_1><shorturl>~/a</shorturl>` +
				`<url>https://example.com/a</url><title>A</title><timestamp>TIME</timestamp><ip></ip><clicks>1</clicks></link_1></links>` +
				`<stats><total_links>2</total_links><total_clicks>1</total_clicks></stats></root>`},
			{"action=version&format=jsonp&callback=jQuery1_2.done&_=1700000000", `jQuery1_2.done({"version":"1.10"})`},
			{"action=version&format=json&db=1", `{"version":"1.10","db_version":"507"}`},
			{"action=version&format=json&db=0", `{"version":"1.10"}`},
			{"action=version&format=jsonp", `yourls_callback({"version":"1.10"})`},
			{"action=shorturl&format=json&keyword=c&url=https://example.com/c;d", `{"status":"success","message":"https://example.com/c;d added to database","statusCode":"200",` +
				`"url":{"keyword":"c","url":"https://example.com/c;d","title":"","date":"TIME","ip":""},"title":"","shorturl":"~/c"}`},
		} {
			got := times.ReplaceAllString(strings.ReplaceAll(c.get(row.query).Body, base, "~"), "TIME")
			if diff := cmp.Diff(row.want, got); diff != "" {
				t.Errorf("%s:\n%s", row.query, diff)
			}
		}
	})
}

func TestFailures(t *testing.T) {
	t.Parallel()
	hop, c := start(t, servertest.Pebble)
	hop.Create(`{"url":"https://example.com","alias":"taken"}`)
	const shorten = "action=shorturl&url=https://example.com/new"
	now := fmt.Sprint(hop.Now().Unix())
	for _, row := range []struct {
		query      string
		status     int
		code, says string
	}{
		{"action=shorturl", 400, "error:nourl", ""},
		{"action=shorturl&url=javascript:alert(1)", 400, "error:nourl", "javascript"},
		{"action=shorturl&keyword=self&url=" + base + "/self", 400, "error:noloop", ""},
		{shorten + "&keyword=TAKEN", 400, "error:keyword", "taken"},
		{shorten + "&keyword=admin", 400, "error:keyword", "reserved"},
		{shorten + "?a=1&b=2", 400, "error:invalid_request", "percent-encode"},
		{shorten + "&expiry=clock", 400, "error:invalid_request", "expiry"},
		{shorten + "&password=guard-it", 400, "error:invalid_request", "password"},
		{shorten + "%zz", 400, "error:invalid_request", "cannot be read"},
		{"action=delete&shorturl=taken", 400, "", "action must be"},
		{"action=expand&shorturl=https://example.org/taken", 404, "", "example.org"},
		{"action=url-stats&shorturl=%00", 404, "", "no link"},
		{"action=stats&filter=best", 400, "", "filter must be"},
		{"action=stats&limit=-1", 400, "", "limit must be"},
		{"action=version&format=jsonp&callback=alert(1)//", 400, "", "callback must be"},
		{"action=version&signature=" + hop.Token, 403, "", "no YOURLS key"},
		{fmt.Sprintf("action=version&timestamp=%s1&signature=%x", now, sha256.Sum256([]byte(now+c.key))), 403, "", "timestamp"},
	} {
		response := c.get("format=json&" + row.query)
		got := servertest.JSON[map[string]string](response)
		if response.Status != row.status || got["errorCode"] != fmt.Sprint(row.status) || got["code"] != row.code ||
			(got["status"] == "fail") != (row.code != "") || !strings.Contains(got["message"], row.says) {
			t.Errorf("%+v: got %d %s", row, response.Status, response.Body)
		}
	}
	c.get(fmt.Sprintf("action=version&timestamp=%s&signature=%x", now, sha256.Sum256([]byte(now+c.key)))).Want(200)
	c.get(fmt.Sprintf("action=version&timestamp=%s&signature=%x", now, sha256.Sum256([]byte(c.key+now)))).Want(200)
	c.Do("PUT", yourls.Path, "").Want(405)
	c.Do("POST", yourls.Path, `{"action":"version"}`, "Content-Type: application/json").Want(415)
	c.Do("POST", yourls.Path, strings.Repeat("x", 1<<20+1), form).Want(413)
	if page := servertest.JSON[links.Page](hop.API("GET", "/links", "")); len(page.Links) != 1 {
		t.Errorf("failed requests left %d links", len(page.Links)-1)
	}
}

func TestWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	hop, admin := start(t, servertest.Pebble)
	hop.As("owner", access.Member).Create(`{"url":"https://example.com/private","alias":"a"}`)
	hop.Visit("/a").Want(302)
	// Nobody has an admin's bearer token, which counts for nothing here.
	callers := [...]client{{Client: hop.Client}, newClient(t, hop, "viewer", access.Viewer), newClient(t, hop, "other", access.Member), admin}
	for _, row := range []struct {
		query string
		// For nobody, a viewer, another member and an admin.
		want [len(callers)]int
		// private is what only the viewer and the admin are shown.
		private string
	}{
		{"action=version", [...]int{403, 200, 200, 200}, ""},
		{"action=expand&shorturl=a", [...]int{403, 200, 404, 200}, "/private"},
		{"action=url-stats&shorturl=a", [...]int{403, 200, 404, 200}, "/private"},
		{"action=stats&limit=9", [...]int{403, 200, 200, 200}, "/private"},
		{"action=stats&limit=9&filter=rand", [...]int{403, 200, 200, 200}, "/private"},
		{"action=db-stats", [...]int{403, 200, 200, 200}, `"total_links":1`},
		{"action=db-stats", [...]int{403, 200, 200, 200}, `"total_clicks":1`},
		{"action=shorturl&url=https://example.com/new", [...]int{403, 403, 200, 200}, ""},
	} {
		for i, caller := range callers {
			got := caller.get("format=json&" + row.query)
			if got.Status != row.want[i] || row.private != "" && strings.Contains(got.Body, row.private) != (i%2 == 1) {
				t.Errorf("%s as caller %d: got %d %s", row.query, i, got.Status, got.Body)
			}
		}
	}
	if got := callers[2].get("format=simple&action=shorturl&url=https://example.com/private").Want(200).Body; got == base+"/a" {
		t.Error("a member was given another's link")
	}
}

func TestLimitsAndPublicSites(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "hop.toml")
	rules := "[[limits]]\nname='burst'\nlimit=2\nwindow='1h'\n[[limits]]\nname='anonymous'\nlimit=2\n"
	if err := os.WriteFile(config, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	hop, _ := start(t, servertest.Pebble, "--public", "--config", config)
	member := newClient(t, hop, "member", access.Member)
	member.get("action=version").Want(200)
	if got := member.get("action=shorturl&url=example.com").Want(200).Header.Values("RateLimit"); !strings.Contains(fmt.Sprint(got), "daily") {
		t.Errorf("a create's RateLimit is %q", got)
	}
	if got := member.get("action=version").Want(429); got.Header.Get("Retry-After") == "" {
		t.Errorf("no Retry-After in %v", got.Header)
	}

	stranger := func(addr, query string) servertest.Response {
		return hop.With("").Do("GET", yourls.Path+"?"+query, "", "X-Forwarded-For: "+addr)
	}
	stranger("198.51.100.1", "action=shorturl&url=example.com/1").Want(200)
	stranger("198.51.100.1", "action=shorturl&url=example.com/2").Want(200)
	stranger("198.51.100.1", "action=shorturl&url=example.com/3").Want(429)
	stranger("198.51.100.2", "action=shorturl&url=example.com/3").Want(200)
	stranger("198.51.100.2", "action=shorturl&url=http://192.0.2.1/").Want(400)
	stranger("198.51.100.3", "action=shorturl&url=example.com/4&signature=wrong").Want(403)
	stranger("198.51.100.3", "action=db-stats").Want(403)
}

// FuzzTextStaysText sends a title, a callback and any further parameters, and
// reads the reply back with a real parser of its format.
func FuzzTextStaysText(f *testing.F) {
	f.Add(`</title><script>alert("x")</script>]]>&amp;`, "done", "")
	f.Add("a\u2028b\nc\x01", "x);alert(1", "")
	f.Add("é", "a\n", "&limit=%&url=;")
	hop, c := start(f, servertest.Pebble)
	handler, n := yourls.New(compat.New(hop.OldClientsConfig())), 0
	plainCall := regexp.MustCompile(`^[\w$.]+\((.*)\)$`)
	f.Fuzz(func(t *testing.T, title, callback, more string) {
		for _, format := range []string{"xml", "json", "jsonp"} {
			n++
			query := url.Values{"signature": {c.key}, "action": {"shorturl"}, "url": {fmt.Sprint("example.com/", n)}, "title": {title}, "callback": {callback}}
			r, w := httptest.NewRequest(http.MethodPost, yourls.Path, strings.NewReader(query.Encode()+"&format="+format)), httptest.NewRecorder()
			r.URL.RawQuery = "format=" + format + "&" + strings.ReplaceAll(more, "format", "")
			r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
			handler.ServeHTTP(w, r)

			var got struct {
				Title string `xml:"title"`
			}
			body, want, decode := w.Body.String(), strings.TrimSpace(title), json.Unmarshal
			switch media, _, _ := strings.Cut(w.Header().Get("Content-Type"), ";"); media {
			case "text/plain":
				continue // more named another format
			case "application/xml":
				decode = xml.Unmarshal
				want = strings.Map(func(r rune) rune {
					if r < ' ' && !strings.ContainsRune("\t\n\r", r) || r == 0xfffe || r == 0xffff {
						return '\ufffd' // XML cannot hold these
					}
					return r
				}, want)
			case "application/javascript":
				body = plainCall.ReplaceAllString(body, "$1")
			}
			if err := decode([]byte(body), &got); err != nil || w.Code >= 500 || w.Code == 200 && got.Title != want || strings.Contains(body, "<script") {
				t.Errorf("as %s: %d %s: %v", format, w.Code, w.Body, err)
			}
		}
	})
}
