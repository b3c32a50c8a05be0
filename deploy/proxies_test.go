//go:build unix

// Package deploy holds no code. Its tests run the files that are shipped here.
package deploy

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"hop/internal/links"
	"hop/internal/server/servertest"
	"hop/internal/testutil/testenv"
)

// site is hop behind a proxy.
type site struct {
	*proxy
	hop    *servertest.Hop
	base   string
	client http.RoundTripper
}

func TestBehindRealProxies(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*proxy, string){"nginx": (*proxy).startNginx, "caddy": (*proxy).startCaddy} {
		for _, subPath := range []string{"", "/go"} {
			t.Run(name+subPath, func(t *testing.T) {
				t.Parallel()
				s := site{base: "https://" + host + subPath}
				// The rest of loopback stands for the internet.
				s.hop = servertest.Start(t, "--base-url", s.base, "--trusted-proxies", "127.0.0.1")
				s.proxy = newProxy(t, s.hop.Addr)
				start(s.proxy, subPath)
				s.client = s.visitor("127.0.0.1")

				t.Run("links", s.testLinks)
				t.Run("visitors", s.testVisitors)
				t.Run("keep-alive", s.testKeepAlive)
				t.Run("upload", s.testUpload)
				t.Run("sign-in", s.testSignIn)
				if name == "nginx" {
					// Caddy's own redirect comes with its automatic HTTPS, which is off here.
					header, _ := ask(t, s.client, http.StatusMovedPermanently, "GET http://"+host+subPath+"/a?b", "")
					same(t, "plain HTTP leads to", header.Get("Location"), s.base+"/a?b")
				}
			})
		}
	}
}

// ask sends "METHOD URL" as a browser, with headers given as "Name: value", and follows no redirect.
func ask(t *testing.T, client http.RoundTripper, status int, line, body string, headers ...string) (http.Header, string) {
	t.Helper()
	method, url, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("User-Agent", servertest.Firefox)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := client.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		t.Fatalf("%.100s: got %s, want %d (%v): %.300s", line, response.Status, status, err, text)
	}
	return response.Header, string(text)
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s %.200q, want %.200q", what, got, want)
	}
}

func (s site) create(t *testing.T, draft string) (link links.Link) {
	t.Helper()
	_, body := ask(t, s.client, http.StatusCreated, "POST "+s.base+"/api/v1/links", draft, "Authorization: Bearer "+s.hop.Token)
	if err := json.Unmarshal([]byte(body), &link); err != nil {
		t.Fatal(err)
	}
	return link
}

func (s site) testLinks(t *testing.T) {
	longest := "https://example.com/" + strings.Repeat("x", 16<<10-len("https://example.com/"))
	for _, row := range []struct{ alias, options, url, visit, location string }{
		{alias: "plain", url: "https://example.com/a%2fb?c=%zz#d"},
		{alias: "longest", url: longest},
		{alias: "upstream", url: "http://hop/named/like/the/upstream"},
		{alias: "a/b", url: "https://example.com/p", options: `,"forwardPath":true,"forwardQuery":true`, visit: "/x%2Fy?q=%26+1", location: "/x%2Fy?q=%26+1"},
	} {
		link := s.create(t, fmt.Sprintf(`{"alias":%q,"url":%q%s}`, row.alias, row.url, row.options))
		same(t, "the short URL is", link.ShortURL, s.base+"/"+row.alias)
		header, _ := ask(t, s.client, http.StatusFound, "GET "+link.ShortURL+row.visit, "")
		same(t, row.alias+" leads to", header.Get("Location"), row.url+row.location)
	}
	ask(t, s.client, http.StatusOK, "GET "+s.base+"/api/v1/links/a%2Fb", "", "Authorization: Bearer "+s.hop.Token)
}

func (s site) testVisitors(t *testing.T) {
	if listener, err := net.Listen("tcp", "127.0.0.2:0"); err != nil {
		testenv.Lacks(t, "more loopback addresses than one")
	} else {
		listener.Close()
	}
	link := s.create(t, `{"url":"https://example.com/","alias":"counted"}`)
	// A trusted tunnel names a visitor in the United States, and two strangers claim to be the same one.
	for _, from := range []string{"127.0.0.1", "127.0.0.2", "127.0.0.3", "127.0.0.3"} {
		ask(t, s.visitor(from), http.StatusFound, "GET "+link.ShortURL, "", "X-Forwarded-For: 8.8.4.4")
	}
	stats := servertest.JSON[struct {
		Clicks, Visitors int
		Countries        []struct {
			Name   string
			Clicks int
		}
	}](s.hop.API(http.MethodGet, "/links/counted/stats", ""))
	same(t, "the clicks, visitors and countries are", fmt.Sprint(stats), "{4 3 [{unknown 3} {US 1}]}")
}

func (s site) testKeepAlive(t *testing.T) {
	link, before := s.create(t, `{"url":"https://example.com/"}`), s.dialled.Load()
	for range 50 {
		ask(t, s.client, http.StatusFound, "GET "+link.ShortURL, "")
	}
	if opened := s.dialled.Load() - before; opened > 5 {
		t.Errorf("50 visits in turn took %d connections to hop", opened)
	}
}

func (s site) testUpload(t *testing.T) {
	// nginx's own limit is 1 MiB.
	file := []byte("code,url,unused\n")
	for i := range 500 {
		file = fmt.Appendf(file, "row%d,https://example.com/%[1]d,%s\n", i, strings.Repeat("x", 8<<10))
	}
	ask(t, s.client, http.StatusOK, "POST "+s.base+"/api/v1/import", string(file), "Authorization: Bearer "+s.hop.Token)
	header, _ := ask(t, s.client, http.StatusFound, "GET "+s.base+"/row499", "")
	same(t, "the last row leads to", header.Get("Location"), "https://example.com/499")
}

func (s site) testSignIn(t *testing.T) {
	const credentials, form = "name=ada&password=correct-horse-battery", "Content-Type: application/x-www-form-urlencoded"
	s.hop.API(http.MethodPost, "/users", `{"name":"ada","role":"admin","password":"correct-horse-battery"}`).Want(http.StatusCreated)
	ask(t, s.client, http.StatusSeeOther, "GET "+s.base+"/-/links", "")
	ask(t, s.client, http.StatusForbidden, "POST "+s.base+"/-/login", credentials, form, "Origin: https://example.org")

	header, _ := ask(t, s.client, http.StatusSeeOther, "POST "+s.base+"/-/login", credentials, form, "Origin: https://"+host)
	login, _ := url.Parse(s.base + "/-/login")
	next, err := login.Parse(header.Get("Location"))
	cookie, cookieErr := http.ParseSetCookie(header.Get("Set-Cookie"))
	if err != nil || cookieErr != nil || header.Get("Location") == "" || len(header.Values("Set-Cookie")) != 1 {
		t.Fatalf("signing in gave the headers %v", header)
	}
	if !cookie.Secure || !strings.HasPrefix(next.Path, cookie.Path) {
		t.Errorf("the cookie is %s", cookie)
	}
	same(t, "signing in leads to", next.String(), s.base+"/-/links")
	ask(t, s.client, http.StatusOK, "GET "+next.String(), "", "Cookie: "+cookie.Name+"="+cookie.Value)
}
