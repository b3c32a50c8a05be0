package redirect_test

import (
	"os"
	"path/filepath"
	"testing"

	"hop/internal/server/servertest"
)

func TestPlaceAndSourceAreCounted(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, store servertest.Store) {
		h := store.Start(t, "--country-header", "cf-ipcountry", "--region-header", "cf-region-code", "--city-header", "cf-ipcity")
		placed := with("CF-IPCountry: GB", "CF-Region-Code: ENG", "CF-IPCity: London", "Referer: https://l.facebook.com/")
		h.Run([]step{
			create("x", ""),
			{Do: "/x?utm_source=Poster", Headers: placed, Status: 302, To: dest},
			{Do: "/x", Status: 302},
		})
		h.Restart("--trusted-proxies", "none")
		h.Run([]step{
			{Do: "/x?utm_source=poster", Headers: placed, Status: 302},
			{Do: "GET /links/x/stats?utmSource=poster&site=Facebook", Status: 200, Has: `"sites":[{"name":"Facebook","clicks":2}],` +
				`"regions":[{"name":"GB-ENG","clicks":1},{"name":"unknown","clicks":1}],` +
				`"cities":[{"name":"London, GB","clicks":1},{"name":"unknown","clicks":1}],"utmSources":[{"name":"poster","clicks":2}]`},
			{Do: "GET /stats?city=London,+GB&region=GB-ENG", Status: 200, Has: `{"clicks":1,`},
			{Do: "GET /stats?city=London", Status: 400, Has: `London, GB`},
		})
	})
}

func TestABotNetworkSpendsNothing(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "scanners.txt")
	if err := os.WriteFile(path, []byte("192.0.2.0/24\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	scanner := with("X-Forwarded-For: 192.0.2.9")
	servertest.Start(t, "--bot-networks", path).Run([]step{
		create("plain", ""),
		create("once", `,"maxClicks":1`),
		{Do: "/plain", Headers: scanner, Status: 302},
		{Do: "GET /links/plain", Status: 200, Has: `"clicks":0,"bots":1`},
		{Do: "/once", Headers: scanner, Status: 200, Lacks: dest},
		{Do: "/once", Status: 302, To: dest},
		{Do: "/once", Status: 410},
	})
}
