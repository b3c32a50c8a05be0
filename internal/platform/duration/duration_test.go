package duration

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	const bad = -1
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "7d": 7 * Day, "1d12h": 36 * time.Hour, "2w": 14 * Day, "1y": 365 * Day,
		"": bad, "7": bad, "d": bad, "-1h": bad, "1d-1h": bad, "1.5d": bad, "300y": bad, "292y9999h": bad,
	} {
		if got, err := Parse(text); (err != nil) != (want == bad) || err == nil && got != want {
			t.Errorf("Parse(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestWait(t *testing.T) {
	for d, want := range map[time.Duration]string{
		time.Millisecond: "1s", time.Minute: "60s", 61 * time.Second: "2m", Day - time.Second: "24h", Day - 9*time.Minute: "23h51m",
	} {
		if got := Wait(d); got != want {
			t.Errorf("%v is written %s, want %s", d, got, want)
		}
	}
}

func FuzzFlag(f *testing.F) {
	for _, seed := range []string{"3600", "1d1ns", "15m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second Flag
		if first.Set(text) != nil {
			return
		}
		if err := second.Set(first.String()); err != nil || first != second || first < 0 {
			t.Fatalf("%q is %d, shown as %s, which is %d, %v", text, first, &first, second, err)
		}
	})
}
