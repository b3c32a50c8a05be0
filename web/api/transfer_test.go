package api_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"hop/analytics"
	"hop/internal/access"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/internal/server/servertest"
	"hop/internal/transfer"
	"hop/web/api"
)

func transferFixture(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func importFile(c servertest.Client, query, file string) transfer.ImportReport {
	return servertest.JSON[transfer.ImportReport](c.API("POST", "/import"+query, file).Want(200))
}

func verifyFile(c servertest.Client, file string) transfer.VerifyReport {
	return servertest.JSON[transfer.VerifyReport](c.API("POST", "/verify", file).Want(200))
}

// A CSV keeps a link's version, but not the versions before it.
func TestHistoryEndsWhereAnImportBeganIt(t *testing.T) {
	t.Parallel()
	from, to := servertest.Start(t), servertest.Start(t)
	from.Create(`{"url":"https://example.com/","alias":"a"}`)
	from.API("PATCH", "/links/a", `{"title":"Edited"}`).Want(200)
	importFile(to.Client, "", from.API("GET", "/export?format=csv", "").Want(200).Body)
	to.Run([]step{
		{Do: "GET /links/a/history", Status: 200, Has: `"version":2`, Lacks: `"next"`},
		{Do: "PATCH /links/a", Body: `{"title":"Again"}`, Status: 200},
		{Do: "GET /links/a/history?limit=1", Status: 200, Has: `"next":"2"`},
		{Do: "GET /links/a/history?limit=1&cursor=2", Status: 200, Has: `"version":2`, Lacks: `"next"`},
	})
}

func TestImportedLinksRedirect(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		if r := importFile(h.Client, "?dryRun=true", transferFixture(t, "import/yourls.csv")); r.Created != 4 || !r.DryRun {
			t.Errorf("the dry run gave %+v", r)
		}
		h.Visit("/aB3").Want(404)
		for _, file := range []string{"yourls.csv", "bitly.csv", "shlink.csv", "shlink.json", "kutt.json", "golink.jsonl", "yourls-mysqldump.sql"} {
			importFile(h.Client, "", transferFixture(t, "import/"+file))
		}
		importFile(h.Client, "", "alias,url\napi,https://example.com/api\n")
		for path, want := range map[string]string{
			"/aB3": "https://example.com/lower", "/Ab3": "https://example.com/upper", "/admin": "https://example.com/admin", "/api": "https://example.com/api",
			"/spring": "https://example.com/spring?red+green&q=a+b", "/3xKq9Zp": "https://example.com/spring?red+green&q=a+b",
			"/c++": "https://example.com/cpp", "/caf%C3%A9?x=1": "https://example.com/cafe?x=1", "/docs/v2": "https://example.com/docs/v2",
			"/cal/june?week=2": "https://calendar.example.com/team/june?week=2",
		} {
			if got := h.Visit(path).Header.Get("Location"); got != want {
				t.Errorf("%s leads to %q, want %s", path, got, want)
			}
		}
		for _, closed := range []string{"/secret", "/spam", "/ticket", "/2mN5pQr"} {
			h.Visit(closed).Want(410)
		}
		if stats := servertest.JSON[analytics.Report](h.API("GET", "/stats?from=2024-03-01&to=2024-03-02", "").Want(200)); stats.Clicks != 3 {
			t.Errorf("the site has %d clicks from the log", stats.Clicks)
		}
	})
}

func TestVerifyFindsEachWayToMiss(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t)
		const header = "short url,url,status,starts,max clicks\n"
		const good = "ok,example.com/ok,,,\nonce,https://example.com/once,,,1\nsoon,https://example.com/soon,,2099-01-01,\noff,https://example.com/off,banned,,\n,https://example.com/new,,,\n"
		importFile(h.Client, "", header+good+"moved,https://example.com/now,,,\nshut,https://example.com/shut,disabled,,\n")
		h.API("POST", "/domains", `{"host":"go.example.com"}`).Want(201)
		report := verifyFile(h.Client, header+good+`moved,https://example.com/then,,,
shut,https://example.com/shut,,,
lost,https://example.com/lost,,,
https://go.example.com/ok,https://example.com/ok,,,
ok,https://example.com/ok,banned,,
soon,https://example.com/other,,2099-01-01,
bad,,,,
`)
		want := []string{`leads to "https://example.com/now"`, "disabled", "no link", "no link", "is open here", "not started", "no destination"}
		if report.Reached != 3 || report.Closed != 1 || report.Skipped != 1 || report.Failed != len(want) {
			t.Fatalf("got %+v", report)
		}
		for i, p := range report.Failures {
			if p.Line != i+7 || !strings.Contains(p.Reason, want[i]) {
				t.Errorf("got %+v, want %q", p, want[i])
			}
		}
		if l := servertest.JSON[links.Link](h.API("GET", "/links/once", "").Want(200)); l.Clicks+l.Bots > 0 || *l.ClicksLeft != 1 {
			t.Errorf("verifying counted or spent a click: %+v", l)
		}
	})
}

func TestVerifyVisitsTheOldShortURL(t *testing.T) {
	t.Parallel()
	const (
		webCSV = "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n,go.example.com,s/a,https://go.example.com/s/a,https://example.com/a,,,1\n"
		below  = `[{"shortCode":"b","shortUrl":"https://go.example.com/s/b","longUrl":"https://example.com/b"}]`
		atRoot = `[{"shortCode":"c","shortUrl":"https://go.example.com/c","longUrl":"https://example.com/c"}]`
	)
	old := servertest.Start(t, "--base-url", "https://go.example.com/s")
	old.Create(`{"url":"https://example.com/d","alias":"d"}`)
	lines, sheet := old.API("GET", "/export", "").Body, old.API("GET", "/export?format=csv", "").Body
	// For each sub-path and file, the failure that is expected, if any.
	for subPath, files := range map[string]map[string]string{
		"":   {webCSV: "", below: `"/s/b" does not reach`, atRoot: "", lines: `"/s/d"`, sheet: `"/s/d"`},
		"/s": {webCSV: "", below: "", atRoot: "outside the base URL", lines: "", sheet: ""},
	} {
		h := servertest.Start(t, "--base-url", "https://go.example.com"+subPath)
		for file, want := range files {
			warned := strings.Contains(strings.Join(importFile(h.Client, "", file).Notes, ""), "--base-url")
			r := verifyFile(h.Client, file)
			if fails := want != ""; warned != fails || r.Checked != 1 || (r.Failed == 1) != fails || fails && !strings.Contains(r.Failures[0].Reason, want) {
				t.Errorf("under %q, %s\ngave %+v, and the import warned: %t", subPath, file, r, warned)
			}
		}
		h.Visit("/s/a"[len(subPath):]).Want(302)
	}
}

func TestVerifyFailsWithNothingToCheckOrASecretOpen(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t)
	const polr = "short_url,long_url,secret_key\npriv,https://example.com/priv,k3y\n"
	importFile(h.Client, "", polr)
	if r := verifyFile(h.Client, polr); r.Reached != 1 || r.Failed > 0 {
		t.Errorf("got %+v", r)
	}
	h.Create(`{"url":"https://example.com/priv","alias":"priv"}`)
	for file, want := range map[string]string{polr: "without its secret key", "https://example.com/priv\n": "nothing was checked"} {
		if r := verifyFile(h.Client, file); r.Failed != 1 || !strings.Contains(r.Failures[0].Reason, want) {
			t.Errorf("%s: got %+v, want %q", file, r, want)
		}
	}
}

// An import changes no link, so a fuller file adds no guard to those of an earlier one.
func TestVerifyFindsGuardsThatAreMissing(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t)
	importFile(h.Client, "", "alias,url\nx,https://example.com/x\n")
	for cells, want := range map[string]string{"2001-01-01,,,": "as expired", ",3,3,": "as used up", ",3,1,": "open to anyone", ",,,yes": "open to anyone"} {
		r := verifyFile(h.Client, "alias,url,expires,max clicks,clicks,password\nx,https://example.com/x,"+cells)
		if r.Failed != 1 || !strings.Contains(r.Failures[0].Reason, want) {
			t.Errorf("%s: got %+v, want %q", cells, r, want)
		}
	}
}

func TestAnExportMovesBetweenStores(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h, file := store.Start(t), transferFixture(t, "export/v1.jsonl")
		importFile(h.Client, "", file)
		export := h.API("GET", "/export", "").Want(200)
		_, got, _ := strings.Cut(export.Body, "\n")
		if _, want, _ := strings.Cut(file, "\n"); got != want || !strings.HasSuffix(export.Header.Get("Content-Disposition"), `.jsonl"`) {
			t.Errorf("got %v\n%s", export.Header, got)
		}
		h.Do("POST", "/secret", "password=correct+horse", "Content-Type: application/x-www-form-urlencoded").Want(303)
		sheet := h.API("GET", "/export?format=csv", "").Want(200)
		for _, file := range []string{file, sheet.Body} {
			if r := verifyFile(h.Client, file); r.Reached != 4 || r.Closed != 3 || r.Failed > 0 {
				t.Errorf("got %+v", r)
			}
		}
	})
}

func TestImportEvents(t *testing.T) {
	t.Parallel()
	h, file := servertest.Start(t), "url,date\n"+strings.Repeat("this is not the URL of anything, and the line is long,\n", 2500)
	if r := importFile(h.Client, "", file); r.Refused != 2500 || len(r.Refusals) != transfer.MaxListed {
		t.Errorf("%d rows are refused, and %d listed", r.Refused, len(r.Refusals))
	}
	follow := func(file string) (progress, problems int, last api.TransferEvent[transfer.ImportReport]) {
		for line := range strings.Lines(h.API("POST", "/import", file, "Accept: "+api.EventMedia).Want(200).Body) {
			last = api.TransferEvent[transfer.ImportReport]{}
			if err := json.Unmarshal([]byte(line), &last); err != nil {
				t.Fatal(err)
			}
			if last.Progress != nil {
				progress++
			} else if last.Problem != nil {
				problems++
			}
		}
		return progress, problems, last
	}
	if progress, problems, last := follow(file); progress == 0 || problems != 2500 || last.Report == nil || last.Report.Refused != 2500 {
		t.Errorf("%d progress lines, %d problems, and then %+v", progress, problems, last)
	}
	if _, _, last := follow(file + "https://example.com,01/02/2024\n"); last.Error == nil || last.Error.Field != "dates" {
		t.Errorf("an ambiguous file ended with %+v", last)
	}
}

func TestTransferRefusals(t *testing.T) {
	t.Parallel()
	h := servertest.Start(t)
	member := h.As("ann", access.Member)
	const file = "https://example.com/a"
	for _, c := range []struct {
		response servertest.Response
		want     fault.Code
	}{
		{member.API("POST", "/import", file), fault.Forbidden},
		{member.API("POST", "/verify", file), fault.Forbidden},
		{h.As("bo", access.Viewer).API("GET", "/export", ""), fault.Forbidden},
		{h.With("").API("GET", "/export", ""), fault.Unauthorized},
		{h.API("GET", "/export?format=xml", ""), fault.Invalid},
		{h.API("POST", "/import?dryRun=perhaps", file), fault.Invalid},
		{h.API("POST", "/import?tz=Mars", file), fault.Invalid},
		{h.API("POST", "/import", ""), fault.Invalid},
		{h.API("POST", "/import", file, "Content-Type: multipart/form-data; boundary=x"), fault.UnsupportedMedia},
	} {
		if p := servertest.JSON[api.Problem](c.response); p.Code != c.want || c.response.Header.Get("Content-Disposition") != "" {
			t.Errorf("got %+v, want %s", p, c.want)
		}
	}

	// An upload past the limit is refused by its length, before it is sent.
	conn, err := net.Dial("tcp", h.Addr.String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST /api/v1/import HTTP/1.1\r\nHost: hop\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", h.Token, transfer.MaxUpload+1, strings.Repeat("x", 64<<10))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("got %s", response.Status)
	}
}
