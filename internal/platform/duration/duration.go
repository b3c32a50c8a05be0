// Package duration reads lengths of time as people write them.
package duration

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"
)

// Day is 24 hours, whatever the calendar says.
const Day = 24 * time.Hour

var (
	withDays = regexp.MustCompile(`^([0-9]+)([dwy])(.*)$`)
	units    = map[string]time.Duration{"d": Day, "w": 7 * Day, "y": 365 * Day}
)

// Parse is time.ParseDuration with days, weeks and years, as in 7d or 1d12h,
// and without negative lengths.
func Parse(text string) (time.Duration, error) {
	bad := fmt.Errorf("%q is not a length of time, such as 90s, 15m, 12h, 7d or 2w", text)
	var whole time.Duration
	if m := withDays.FindStringSubmatch(text); m != nil {
		n, err := strconv.ParseInt(m[1], 10, 64)
		if err != nil || n > int64(math.MaxInt64/units[m[2]]) {
			return 0, bad
		}
		whole = time.Duration(n) * units[m[2]]
		text = m[3]
		if text == "" {
			return whole, nil
		}
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 || whole+rest < 0 {
		return 0, bad
	}
	return whole + rest, nil
}

// Wait writes how withDays someone must wait, as in 45s, 15m or 23h51m. It rounds
// up, to seconds or past a minute to minutes.
func Wait(d time.Duration) string {
	if d <= time.Minute {
		return fmt.Sprintf("%ds", (d+time.Second-1)/time.Second)
	}
	minutes := (d + time.Minute - 1) / time.Minute
	switch {
	case minutes < 60:
		return fmt.Sprintf("%dm", minutes)
	case minutes%60 == 0:
		return fmt.Sprintf("%dh", minutes/60)
	default:
		return fmt.Sprintf("%dh%dm", minutes/60, minutes%60)
	}
}

// Flag is a length of time as the value of a flag, where a bare number means seconds.
type Flag time.Duration

// Set implements pflag.Value.
func (f *Flag) Set(text string) error {
	if _, err := strconv.ParseUint(text, 10, 32); err == nil {
		text += "s"
	}
	d, err := Parse(text)
	*f = Flag(d)
	return err
}

// String implements pflag.Value.
func (f *Flag) String() string {
	d := time.Duration(*f)
	switch {
	case d == 0:
		return "0"
	case d%Day == 0:
		return fmt.Sprintf("%dd", d/Day)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return d.String()
}

// Type implements pflag.Value.
func (*Flag) Type() string { return "duration" }

// Age is a Flag that needs its unit. It is for the age at which data is destroyed, where 30 must not mean 30 seconds.
type Age struct{ Flag }

// Set implements pflag.Value.
func (a *Age) Set(text string) error {
	d, err := Parse(text)
	a.Flag = Flag(d)
	return err
}

// Duration returns the age.
func (a Age) Duration() time.Duration { return time.Duration(a.Flag) }
