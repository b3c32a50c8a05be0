package checker

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"time"

	"hop/internal/links/health"
	"hop/internal/platform/duration"
	"hop/store"
)

// A destination is broken after this many failures in a row, over this long.
const brokenFailures, brokenAfter = 3, time.Hour

// The time between checks.
const (
	// A page's rest doubles each time it is found the same, and halves each time it has changed.
	shortestRest, firstRest, longestRest = 6 * time.Hour, duration.Day, 16 * duration.Day
	// After trouble, the wait is as long as the trouble has lasted, within these bounds.
	shortestRetry, longestRetry = 15 * time.Minute, duration.Day
	// A link with busyClicks a day is checked every busyRest, and one with any every clickedRest.
	busyClicks            = 100
	busyRest, clickedRest = 2 * time.Hour, duration.Day
)

// sign is what one check says of a destination.
type sign uint8

const (
	working sign = iota
	// failing is what a visitor would meet too.
	failing
	// passing kept the checker out this time, and closed is likely to next time too.
	passing
	closed
)

// finding is the outcome of one check.
type finding struct {
	sign   sign
	reason string
	// blocked is the blocklisted host that a redirect led to.
	blocked string
	// The rest is set only for a working destination.
	movedTo    string
	page       store.Preview
	validators health.Validators
}

// after returns the checkup that follows a finding, but for its schedule.
func (f *finding) after(c health.Checkup, now time.Time) health.Checkup {
	old := *cmp.Or(c.Health, &health.Health{})
	verdict := health.Health{Status: health.Unknown, Reason: f.reason, CheckedAt: now, Since: old.Since, Page: old.Page}
	rest := cmp.Or(time.Duration(c.RestHours)*time.Hour, firstRest)
	switch f.sign {
	case working:
		if verdict.Status, verdict.MovedTo, verdict.Page = health.OK, f.movedTo, f.page; f.movedTo != "" {
			verdict.Status, verdict.Reason = health.Moved, "it redirects permanently to another address"
		}
		if verdict.Status == old.Status && verdict.MovedTo == old.MovedTo && verdict.Page == old.Page && f.validators == c.Validators {
			rest *= 2
		} else if c.Health != nil {
			rest /= 2
		}
		c.Validators, c.Failures, c.FailingSince, c.Alerted, c.Blocked = f.validators, 0, time.Time{}, false, ""
	case failing:
		c.Failures, c.FailingSince = c.Failures+1, cmp.Or(c.FailingSince, now)
		if c.Failures >= brokenFailures && now.Sub(c.FailingSince) >= brokenAfter {
			verdict.Status, c.Alerted = health.Broken, true
		} else {
			verdict.Reason = fmt.Sprintf("%s; it is too soon to call it broken", f.reason)
		}
	default:
		if !c.Alerted {
			c.Failures, c.FailingSince = 0, time.Time{}
		}
		if f.sign == closed && verdict.Reason == old.Reason {
			rest *= 2
		}
		c.Blocked = cmp.Or(f.blocked, c.Blocked)
	}
	if verdict.Status != old.Status {
		verdict.Since = now
	}
	c.Health, c.RestHours = &verdict, int(min(max(rest, shortestRest), longestRest)/time.Hour)

	wait := time.Duration(c.RestHours) * time.Hour
	if f.sign != working && f.sign != closed {
		wait = min(max(now.Sub(cmp.Or(c.FailingSince, verdict.Since)), shortestRetry), longestRetry)
	}
	c.Due = now.Add(wait)
	return c
}

// hasten brings a link's next check forward by its clicks since the last, and
// then adds up to a tenth, so that links that came together drift apart.
// Links that share a destination drift together.
func hasten(next *health.Checkup, last *health.Checkup, l *store.Link) {
	since := l.CreatedAt
	if last.Health != nil {
		since = last.Health.CheckedAt
	}
	now := next.Health.CheckedAt
	wait := next.Due.Sub(now)
	days := max(now.Sub(since), busyRest).Hours() / 24
	switch daily := float64(next.Clicks-min(last.Clicks, next.Clicks)) / days; {
	case daily >= busyClicks:
		wait = min(wait, busyRest)
	case daily >= 1:
		wait = min(wait, clickedRest)
	}
	wait += wait / 1000 * time.Duration(crc32.ChecksumIEEE([]byte(l.URL))%100)
	next.Due = now.Add(wait).Truncate(time.Second)
}
