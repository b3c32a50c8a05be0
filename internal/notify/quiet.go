package notify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"hop/internal/platform/zone"
)

// quietHours is a stretch of the wall clock, in minutes after midnight. It may
// pass midnight, and is empty if its ends are equal.
type quietHours struct{ from, to int }

func parseQuiet(text string) (quietHours, error) {
	if strings.TrimSpace(text) == "" {
		return quietHours{}, nil
	}
	first, last, _ := strings.Cut(text, "-")
	from, errFrom := time.Parse("15:04", strings.TrimSpace(first))
	to, errTo := time.Parse("15:04", strings.TrimSpace(last))
	if errFrom != nil || errTo != nil || from.Equal(to) {
		return quietHours{}, invalid("quiet", "%.40q is not a stretch of the day; write two different times like 22:00-07:00", text)
	}
	return quietHours{minuteOf(from), minuteOf(to)}, nil
}

func minuteOf(t time.Time) int { return 60*t.Hour() + t.Minute() }

func (q quietHours) String() string {
	if q.from == q.to {
		return ""
	}
	return fmt.Sprintf("%02d:%02d-%02d:%02d", q.from/60, q.from%60, q.to/60, q.to%60)
}

func (q quietHours) contains(t time.Time) bool {
	m := minuteOf(t)
	if q.from <= q.to {
		return q.from <= m && m < q.to
	}
	return m >= q.from || m < q.to
}

// after returns the first moment from t on that is not quiet in t's zone. It steps
// by minutes, because daylight saving may skip or repeat the end of the quiet hours.
func (q quietHours) after(t time.Time) time.Time {
	for q.contains(t) {
		t = t.Truncate(time.Minute).Add(time.Minute)
	}
	return t
}

// zone returns the channel's time zone, or UTC if this machine does not know it.
func (c *channel) zone() *time.Location { return cmp.Or(zone.Parse(c.TZ), time.UTC) }

// afterQuietHours returns the first moment from t on that is outside the channel's quiet hours.
func (c *channel) afterQuietHours(t time.Time) time.Time {
	if c.Quiet == "" {
		return t
	}
	hours, _ := parseQuiet(c.Quiet) // checked when it was stored
	return hours.after(t.In(c.zone())).UTC()
}
