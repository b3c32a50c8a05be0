package source

import (
	"testing"
	"time"
)

func TestDates(t *testing.T) {
	c := dateParser{zone: time.FixedZone("", 3600), order: DayFirst}
	for want, cells := range map[string][]string{
		"2024-01-31T13:05:00Z": {
			"2024-01-31T13:05:00Z", "2024-01-31T13:05:00.999Z", "2024-01-31 13:05:00Z", "2024-01-31T13:05:00+0000", "2024-01-31 18:35:00+05:30",
			"2024-01-31 08:05:00 -0500 EST", "2024-01-31 13:05:00+00", "2024-01-31 13:05 UTC", "2024-01-31 14:05:00", "2024-01-31T14:05", "31/01/2024 14:05",
			"31.1.24 14:05", "31-Jan-24 2:05 pm", "January 31st, 2024 at 2:05 P.M.", "Wed, 31 Jan 2024 13:05:00 GMT", "1706706300", "1706706300123", "45322.586805555555",
			"Wed Jan 31 2024 14:05:00 GMT+0100 (Central European Standard Time)", "Jan 31, 2024, 2:05\u202fPM",
		},
		"2024-01-30T23:00:00Z": {"2024-01-31", "2024/1/31", "20240131", "31 January 2024", "45322", "2024年1月31日", "31/1/2024 12:00 AM"},
		"0001-01-01T00:00:00Z": {"", "0", "NULL", "never", "0000-00-00 00:00:00", "0001-01-01T00:00:00Z"},
		"refused":              {"2024", "2024-02-30", "31/13/2024", "2024-01-31 25:00", "2024-01-31 13:00 PM", "7d", "1e999", "-5", "#REF!", "0024-01-31"},
	} {
		for _, cell := range cells {
			at, err := c.parse(cell, false)
			got := at.Format(time.RFC3339Nano)
			if err != nil {
				got = "refused"
			}
			if got != want {
				t.Errorf("%q is %s, want %s", cell, got, want)
			}
		}
	}
}

func TestCounts(t *testing.T) {
	for _, cell := range []string{"1234", "1,234", "1.234", "1 234", "1\u00a0234", "1'234", "1234.0", "1234,00", "1,234.00", "1.234E+03", "１２３４"} {
		if n, err := parseCount(cell); n != 1234 || err != nil {
			t.Errorf("%q is %d, %v", cell, n, err)
		}
	}
	for _, cell := range []string{"-1", "1.5", "12,34", "0.500", "about 5", "NaN", "inf", "1e99", "#DIV/0!", "1.2k", "0x10", "9007199254740993"} {
		if n, err := parseCount(cell); err == nil {
			t.Errorf("%q is %d", cell, n)
		}
	}
}
