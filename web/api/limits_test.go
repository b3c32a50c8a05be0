package api_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/server/servertest"
)

func TestPublicCreates(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, "--public", servertest.Config(t, "[[limits]]\nname = 'anonymous'\nlimit = 8\n"))
		from := func(addr, body string, status int, has string) step {
			return step{Do: "POST /links", Body: body, Headers: []string{"X-Forwarded-For: " + addr}, Status: status, Has: has}
		}
		const plain, addr = `{"url":"https://example.com/"}`, "2001:db8::1"
		h.With("").Run([]step{
			from(addr, plain, 201, `"owner":"anonymous"`),
			from(addr, `{"url":"http://192.0.2.1/"}`, 400, "IP address"),
			from(addr, `{"url":"http://nas.local/"}`, 400, "local name"),
			from(addr, `{"url":"https://bank.example@example.com/"}`, 400, "user name"),
			from(addr, `{"url":"https://example.com/","password":"x"}`, 403, "leave out password"),
			from(addr, `{"url":"https://example.com/","forwardPath":true}`, 403, "leave out forwardPath"),
			from(addr, plain, 201, "Ratelimit-Policy"),
			from(addr, plain, 201, "r=0"),
			from("2001:db8::2", plain, 429, "Retry-After"),
			from("2001:db8:1::1", plain, 201, ""),
			{Do: "POST /batch", Body: `{"links":[]}`, Status: 401},
			{Do: "GET /links", Status: 401},
		})
		h.With("wrong").Run([]step{from("203.0.113.1", plain, 401, "")})
	})
}

func TestLimitsFollowTheFile(t *testing.T) {
	t.Parallel()
	daily := func(limit string) string {
		return servertest.NoBurstLimit + "[[limits]]\nname = 'daily'\nlimit = " + limit + "\n"
	}
	h := servertest.Start(t, servertest.Config(t, daily("2")))
	member := h.As("member", access.Member)
	batch := func(n, status int, has string) step {
		return step{Do: "POST /batch", Body: `{"links":[` + strings.Repeat(`,{"url":"https://example.com/"}`, n)[1:] + `]}`, Status: status, Has: has}
	}
	rewrite := func(text, logged string) {
		if err := os.WriteFile(h.Settings.Config, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); !strings.Contains(h.Logged(), logged); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("hop never logged %q", logged)
			}
		}
	}
	member.Run([]step{batch(3, 429, "never"), batch(2, 200, "Ratelimit"), batch(1, 429, "Retry-After")})
	h.Run([]step{batch(3, 200, "")})
	rewrite(daily("'many'"), "the old rate limits stay")
	member.Run([]step{batch(1, 429, `"code":"rate_limited"`)})
	rewrite(daily("3"), "rate limits reloaded")
	member.Run([]step{batch(1, 200, ""), batch(1, 429, "")})
}
