package telemetry_test

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"hop/internal/server/servertest"
)

// Everything that hop tells other systems is switched on, at its most talkative.
func TestNothingToldHoldsASecretOrAVisitor(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		const (
			address  = "8.8.4.4"
			password = "correct-horse-battery"
			guess    = "a-wrong-guess-of-it"
			private  = "private-detail"
			form     = "Content-Type: application/x-www-form-urlencoded"
			from     = "X-Forwarded-For: " + address
		)
		c, clicks := newCollector(t), filepath.Join(t.TempDir(), "clicks.jsonl")
		hop := store.Start(t, "--log-level", "debug", "--log-format", "json", "--click-log", clicks, "--otlp-endpoint", c.URL, "--trace-sample", "1")
		nobody := hop.With("")
		link := hop.Create(`{"url":"https://example.com/docs","alias":"docs","forwardPath":true,"forwardQuery":true}`)
		hop.Create(`{"url":"https://example.com/safe","alias":"safe","password":"` + password + `"}`)
		hop.API(http.MethodPost, "/users", `{"name":"ada","role":"admin","password":"`+password+`"}`, from).Want(http.StatusCreated)

		hop.Visit("/docs/"+private+"?mail="+private, from, "Referer: https://example.org/"+private).Want(http.StatusFound)
		hop.Visit("/nothing", from).Want(http.StatusNotFound)
		nobody.Do(http.MethodPost, "/safe", "password="+guess, form, from).Want(http.StatusUnauthorized)
		nobody.Do(http.MethodPost, "/safe", "password="+password, form, from).Want(http.StatusSeeOther)
		nobody.Do(http.MethodPost, "/-/login", "name=ada&password="+guess, form, from).Want(http.StatusUnauthorized)
		cookie := nobody.Do(http.MethodPost, "/-/login", "name=ada&password="+password, form, from).Want(http.StatusSeeOther).Header.Get("Set-Cookie")
		session, err := http.ParseSetCookie(cookie)
		if err != nil {
			t.Fatal(err)
		}
		nobody.Do(http.MethodGet, "/-/links", "", "Cookie: "+session.Name+"="+session.Value, from).Want(http.StatusOK)
		hop.With(guess).API(http.MethodGet, "/links", "", from).Want(http.StatusUnauthorized)
		hop.API(http.MethodPost, "/links", `{"password":"`+password, from).Want(http.StatusBadRequest)

		// The HTTP library's own complaints name the peer and quote the request.
		conn, err := net.Dial("tcp", hop.Addr.String())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(conn, "GET /docs HTTP/1.1\r\nAuthorization: Bearer "+hop.Token+"\r\nContent-Length: "+private+"\r\n\r\n")
		if answer, _ := io.ReadAll(conn); !strings.HasPrefix(string(answer), "HTTP/1.1 400") {
			t.Errorf("a malformed request got %q", answer)
		}
		conn.Close()

		secrets := []string{address, conn.LocalAddr().String(), "Gecko", password, guess, private, hop.Token, session.Value}
		if hop.Settings.Database != "" {
			secrets = append(secrets, hop.Settings.Database)
		}
		metrics := hop.Do(http.MethodGet, "/-/metrics", "").Want(http.StatusOK).Body
		if len(c.after(hop)) == 0 {
			t.Error("nothing was traced")
		}
		logged := read(t, clicks)
		for name, told := range map[string]string{"the log": hop.Logged(), "the click log": logged, "the metrics": metrics, "the traces": c.raw} {
			for _, secret := range secrets {
				if strings.Contains(told, secret) {
					t.Errorf("%q is in %s", secret, name)
				}
			}
		}

		want := `"link":"` + link.ID.String() + `","domain":"","code":"docs","variant":"","referrer":"example.org",` +
			`"country":"US","device":"desktop","browser":"Firefox","system":"Linux","bot":false}`
		if !strings.Contains(logged, want) || strings.Count(logged, "\n") != 2 {
			t.Errorf("two visits were redirected, and the click log has:\n%s", logged)
		}
	})
}
