package zone

import (
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	summer := time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)
	for name, want := range map[string]string{
		"": "12:00", "UTC": "12:00", "Europe/Berlin": "14:00", "+05:45": "17:45", "-03:30": "08:30",
		"Local": "", "Berlin": "", "+05:20": "", "+15:00": "",
	} {
		got := ""
		if zone := Parse(name); zone != nil {
			got = summer.In(zone).Format("15:04")
		}
		if got != want {
			t.Errorf("noon in UTC is %q in %q, want %q", got, name, want)
		}
	}
}
