package doctor_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/ops/doctor"
	"hop/internal/server/servertest"
	"hop/internal/testutil/testenv"
)

func examine(hop *servertest.Hop) doctor.Report {
	return servertest.JSON[doctor.Report](hop.API(http.MethodGet, "/doctor", "").Want(http.StatusOK))
}

// expect looks for a finding by a part of "STATUS CHECK: DETAIL MEND" before, and one after, "…".
func expect(t *testing.T, report doctor.Report, want string) {
	t.Helper()
	start, rest, _ := strings.Cut(want, "…")
	var all []string
	found := false
	for _, f := range report.Findings {
		line := string(f.Status) + " " + f.Check + ": " + f.Detail + " " + f.Advice
		all, found = append(all, line), found || strings.HasPrefix(line, start) && strings.Contains(line, rest)
		if bad := f.Status == doctor.Warning || f.Status == doctor.Problem; bad != (f.Advice != "") {
			t.Errorf("only and all troubles say how to mend them, but: %s", line)
		}
	}
	if !found {
		t.Errorf("want %q among:\n%s", want, strings.Join(all, "\n"))
	}
}

func TestTheWayFromTheBaseURL(t *testing.T) {
	t.Parallel()
	proxy := func(rewrite func(*httputil.ProxyRequest)) func(*url.URL) http.Handler {
		return func(hop *url.URL) http.Handler {
			return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(hop)
				r.SetXForwarded()
				r.Out.Host = r.In.Host
				rewrite(r)
			}}
		}
	}
	answer := func(status int, location string) func(*url.URL) http.Handler {
		return func(*url.URL) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", location)
				w.WriteHeader(status)
			})
		}
	}
	sound := proxy(func(*httputil.ProxyRequest) {})
	behindCDN := proxy(func(r *httputil.ProxyRequest) { r.Out.Header.Set("X-Forwarded-For", "198.51.100.1, 203.0.113.7") })
	other := servertest.Start(t, "--base-url", "http://localhost/go")
	for name, row := range map[string]struct {
		front func(hop *url.URL) http.Handler
		tls   bool
		flags []string
		want  string
	}{
		"a sound proxy":           {front: sound, want: "ok proxy: …is trusted"},
		"a local base URL":        {front: sound, want: "warning base-url: …only on this machine"},
		"an untrusted proxy":      {front: sound, flags: []string{"--trusted-proxies", "none"}, want: "problem proxy: …Add 127.0.0.1, or its network, to --trusted-proxies"},
		"another header":          {front: sound, flags: []string{"--client-ip-header", "X-Real-IP"}, want: "problem proxy: …It sends X-Forwarded-For"},
		"a changed Host":          {front: proxy(func(r *httputil.ProxyRequest) { r.Out.Host = "upstream" }), want: "warning proxy: …Host"},
		"a Host without its port": {front: proxy(func(r *httputil.ProxyRequest) { r.Out.Host = "127.0.0.1" }), want: "ok proxy: "},
		"an untrusted CDN":        {front: behindCDN, want: "problem proxy: …Add 203.0.113.7 to --trusted-proxies"},
		"a trusted CDN":           {front: behindCDN, flags: []string{"--trusted-proxies", "loopback,203.0.113.0/24"}, want: "ok proxy: "},
		"a sign-in page":          {front: answer(http.StatusFound, "/login"), want: "problem base-url: …past any sign-in"},
		"a stripped sub-path":     {front: proxy(func(r *httputil.ProxyRequest) { r.Out.URL.Path = doctor.EchoPath }), want: "problem base-url: …sub-path"},
		"another hop":             {front: proxy(func(r *httputil.ProxyRequest) { r.Out.URL.Host = other.Addr.String() }), want: "problem base-url: …another hop"},
		"another site":            {front: answer(http.StatusOK, ""), want: "problem base-url: …status 200"},
		"a bad gateway":           {front: answer(http.StatusBadGateway, ""), want: "problem base-url: …on which hop listens"},
		"a redirect":              {front: answer(http.StatusFound, "/elsewhere/-/doctor"), want: "problem base-url: …redirects to /elsewhere."},
		"a bad certificate":       {front: sound, tls: true, want: "problem base-url: …valid certificate"},
		"no answer": {want: "problem base-url: …does not answer", front: func(*url.URL) http.Handler {
			return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var upstream atomic.Pointer[url.URL]
			var requests atomic.Int32
			front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				row.front(upstream.Load()).ServeHTTP(w, r)
			}))
			if row.tls {
				front.StartTLS()
			} else {
				front.Start()
			}
			defer front.Close()
			hop := servertest.Start(t, append(row.flags, "--base-url", front.URL+"/go")...)
			upstream.Store(&url.URL{Scheme: "http", Host: hop.Addr.String()})
			expect(t, examine(hop), row.want)
			if requests.Load() > 1 {
				t.Errorf("the doctor sent %d requests", requests.Load())
			}
		})
	}
}

func TestRunningServer(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		hop := store.Start(t, "--trusted-proxies", "none")
		report := examine(hop)
		expect(t, report, "ok proxy: …without a proxy")
		expect(t, report, "ok store: ")
		expect(t, report, "warning backups: …--backup-dir")

		// A proxy that real visitors come through need not be on the doctor's own way.
		hop.Visit("/docs", "X-Forwarded-For: 203.0.113.9")
		expect(t, examine(hop), "problem proxy: …not trusted")

		hop.As("viewer", access.Viewer).API(http.MethodGet, "/doctor", "").Want(http.StatusForbidden)
		hop.Visit(doctor.EchoPath).Want(http.StatusForbidden)
	})
}

func TestAgeOfCountryData(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	made := hop.Geo.Date()
	if made.Year() < 2026 {
		t.Fatalf("the embedded data is said to be from %v", made)
	}
	hop.Advance(made.AddDate(0, 11, 0).Sub(hop.Now()))
	expect(t, examine(hop), "ok countries: …"+made.Format(time.DateOnly))
	hop.Advance(62 * 24 * time.Hour)
	expect(t, examine(hop), "warning countries: …Upgrade hop")
	hop.Restart("--country-header", "CF-IPCountry")
	expect(t, examine(hop), "ok countries: …Cf-Ipcountry")
}

func TestFiles(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		testenv.Lacks(t, "Unix permissions")
	}
	now := time.Now()
	must := func(err error) {
		if err != nil {
			t.Error(err)
		}
	}
	disk := func(free, total uint64) func(*doctor.Files) {
		return func(f *doctor.Files) { f.Disk = func() (uint64, uint64, error) { return free, total, nil } }
	}
	// The file itself is new, as after a copy: its name says when the backup was made.
	backup := func(age time.Duration, suffix string) func(*doctor.Files) {
		name := now.Add(-age).UTC().Format("hop-auto-20060102T150405Z.backup") + suffix
		return func(f *doctor.Files) { must(os.WriteFile(filepath.Join(f.BackupDir, name), nil, 0o600)) }
	}
	config := func(text string, mode os.FileMode) func(*doctor.Files) {
		return func(f *doctor.Files) {
			must(os.WriteFile(f.Config, []byte(text), mode))
			must(os.Chmod(f.Config, mode))
		}
	}
	for name, row := range map[string]struct {
		arrange func(*doctor.Files)
		want    string
	}{
		"a large disk":           {disk(2<<30, 1<<40), "ok disk: 2.0 GiB"},
		"a small disk":           {disk(300<<20, 1<<30), "ok disk: "},
		"a low disk":             {disk(900<<20, 1<<40), "warning disk: …Free some space"},
		"a nearly full disk":     {disk(100<<20, 1<<40), "problem disk: "},
		"a recent backup":        {backup(25*time.Hour, ""), "ok backups: "},
		"a missed backup":        {backup(73*time.Hour, ""), "problem backups: …3 days ago"},
		"an unfinished backup":   {backup(0, ".partial-1"), "problem backups: …no backup"},
		"a secret for everyone":  {config("\ufeffdatabase = 'postgres://'", 0o644), "warning permissions: …chmod o-r"},
		"a secret for a group":   {config("database = 'postgres://'", 0o640), "ok permissions: "},
		"no secret":              {config("# database = 'postgres://'", 0o644), "ok permissions: "},
		"an open data directory": {func(f *doctor.Files) { must(os.Chmod(f.Data, 0o755)) }, `warning permissions: …/ada'\''s data'`},
		"a read-only file":       {func(f *doctor.Files) { must(os.WriteFile(f.Data+"/table", nil, 0o400)) }, "problem permissions: …chmod -R u+rwX"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			files := doctor.Files{
				Data: filepath.Join(dir, "ada's data"), Config: filepath.Join(dir, "hop.toml"), Secrets: []string{"database"},
				BackupDir: dir, BackupInterval: 24 * time.Hour, Now: func() time.Time { return now },
			}
			must(os.Mkdir(files.Data, 0o700))
			row.arrange(&files)
			expect(t, doctor.Unopened(files, os.ErrClosed), row.want)
		})
	}
}
