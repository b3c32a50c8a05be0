package analytics

import (
	"testing"

	"hop/store"
)

func TestMacAgentsWithAMarkOfIOS(t *testing.T) {
	const mac = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) "
	for rest, want := range map[string]string{
		"Mobile/15E148 [LinkedInApp]":                    "iOS tablet",
		"Mobile/15E148":                                  "iOS tablet",
		"CriOS/131 Version/11.1.1 Safari/605.1.15":       "iOS tablet",
		"FxiOS/133.0 Safari/605.1.15":                    "iOS tablet",
		"EdgiOS/131 Version/16.0 Safari/605.1.15":        "iOS tablet",
		"Version/17.0 Safari/605.1.15 OPT/4.3.1":         "iOS tablet",
		"GSA/343.0 Safari/604.1":                         "iOS tablet",
		"[FBAN/FBIOS;FBAV/490.0]":                        "iOS tablet",
		"Mobile/15E148 Instagram 350.0 (iPhone14,5; en)": "iOS mobile",
		"Version/18.1 Safari/605.1.15":                   "macOS desktop",
		"Version/18.1 Safari/605.1.15 Ddg/18.1":          "macOS desktop",
		"Chrome/131.0.0.0 Safari/537.36 OPR/116.0":       "macOS desktop",
	} {
		traits := classify([]byte(mac + rest)).traits()
		if got := store.SystemTrait.Of(traits) + " " + store.DeviceTrait.Of(traits); got != want {
			t.Errorf("%s: got %s, want %s", rest, got, want)
		}
	}
}
