package dashboard_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/server/servertest"
)

// BenchmarkSignInFlood sends 200 sign-ins with new names from one address at once. Meanwhile it
// signs in and opens a link with a password from another address, and reports the longest waits.
func BenchmarkSignInFlood(b *testing.B) {
	for _, kind := range []servertest.Store{servertest.Pebble, servertest.Postgres} {
		b.Run(string(kind), func(b *testing.B) {
			hop := kind.Start(b, "--trusted-proxies", "127.0.0.1")
			must(hop.Accounts.AddUser(b.Context(), access.Local(), accounts.NewUser{Name: "max", Password: "long enough"}))
			hop.Create(`{"alias":"locked","url":"https://example.com/","password":"secret"}`)
			post := func(from, path string, pairs ...string) servertest.Response {
				return hop.With("").Do(http.MethodPost, path, values(append(pairs, "_page", rand.Text())...).Encode(),
					"Content-Type: application/x-www-form-urlencoded", "X-Forwarded-For: "+from, "User-Agent: "+servertest.Firefox)
			}
			waitFor := func(path string, pairs ...string) time.Duration {
				start := time.Now()
				post("198.51.100.1", path, pairs...).Want(http.StatusSeeOther)
				return time.Since(start)
			}

			var signIn, unlock time.Duration
			var floods, refused int
			for b.Loop() {
				floods++
				flooder := fmt.Sprintf("2001:db8:%x::1", floods)
				over := make(chan struct{})
				var wg sync.WaitGroup
				wg.Go(func() {
					defer close(over)
					refused += servertest.Parallel(200, func(int) int {
						return post(flooder, "/-/login", "name", rand.Text(), "password", "guess").Status
					})[http.StatusTooManyRequests]
				})
				repeatUntil(over, &wg, func() { signIn = max(signIn, waitFor("/-/login", "name", "max", "password", "long enough")) })
				repeatUntil(over, &wg, func() { unlock = max(unlock, waitFor("/locked", "password", "secret")) })
				wg.Wait()
			}
			b.ReportMetric(float64(signIn.Milliseconds()), "sign-in-max-ms")
			b.ReportMetric(float64(unlock.Milliseconds()), "link-password-max-ms")
			b.ReportMetric(float64(refused)/float64(floods), "429s/flood")
		})
	}
}

func repeatUntil(over <-chan struct{}, wg *sync.WaitGroup, fn func()) {
	wg.Go(func() {
		for {
			select {
			case <-over:
				return
			default:
				fn()
			}
		}
	})
}
