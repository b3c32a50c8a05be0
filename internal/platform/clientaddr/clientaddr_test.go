package clientaddr

import (
	"net/netip"
	"testing"
)

var proxy = netip.MustParseAddr("10.0.0.2")

func TestWalk(t *testing.T) {
	trusted, err := ParseRanges([]string{"10.0.0.0/8", "loopback"})
	if err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"203.0.113.9, 10.0.0.1":                       "203.0.113.9",
		"198.51.100.1, 203.0.113.9":                   "203.0.113.9",
		"forged, 203.0.113.9:4711":                    "203.0.113.9",
		"203.0.113.9, unknown, 10.0.0.1":              "10.0.0.1",
		"10.0.0.7,127.0.0.1":                          "10.0.0.7",
		"::ffff:203.0.113.9":                          "203.0.113.9",
		"[2001:db8::1]:443":                           "2001:db8::1",
		`for="[2001:db8::1]:80";proto=https, For=::1`: "2001:db8::1",
		"": "10.0.0.2",
	} {
		if got, _ := trusted.Walk(proxy, line); got.String() != want {
			t.Errorf("Walk(%q) = %v, want %s", line, got, want)
		}
	}
}

// Whatever a visitor writes, the entry that the proxy adds decides.
func FuzzWalk(f *testing.F) {
	f.Add(`for="[::1`)
	f.Add("10.0.0.1, 1.2.3.4")
	trusted, _ := ParseRanges([]string{"private"})
	f.Fuzz(func(t *testing.T, forged string) {
		if got, _ := trusted.Walk(proxy, forged); !got.IsValid() {
			t.Fatalf("Walk(%q) gave no address", forged)
		}
		if got, allTrusted := trusted.Walk(proxy, forged+", 203.0.113.9"); got.String() != "203.0.113.9" || allTrusted {
			t.Fatalf("after %q, got %v, %v", forged, got, allTrusted)
		}
	})
}
