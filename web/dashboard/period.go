package dashboard

import (
	"cmp"
	"time"

	"hop/analytics"
)

// period is a range of dates that has a button.
type period struct {
	name, label string
	// from is nil for all time.
	from func(today time.Time) time.Time
}

const defaultPeriod = "30d"

func periods() []period {
	days := func(n int) func(time.Time) time.Time {
		return func(today time.Time) time.Time { return today.AddDate(0, 0, 1-n) }
	}
	year := func(today time.Time) time.Time { return today.AddDate(0, 0, 1-today.Day()).AddDate(0, -11, 0) }
	return []period{
		{"today", "Today", days(1)}, {"7d", "7 days", days(7)}, {defaultPeriod, "30 days", days(30)},
		{"90d", "90 days", days(90)}, {"12m", "12 months", year}, {"all", "All", nil},
	}
}

// period returns the name of the chosen period, or "" for dates of the user's own.
func (r *request) period() string {
	if r.form.Uses("from", "to") {
		return ""
	}
	return cmp.Or(r.form.Get("period"), defaultPeriod)
}

// statsParams reads a query. start tells when the period "All" begins, or gives the zero time for today.
func (r *request) statsParams(start func() (time.Time, error)) (analytics.Params, error) {
	q := r.form
	p := analytics.Params{From: q.Get("from"), To: q.Get("to"), TZ: r.now.Location().String(), Conversion: q.Get(goalField)}
	p.SetFilters(q.Get)
	// Date arithmetic is done in UTC, because daylight saving skips midnight in some zones.
	date := func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) }
	today := date(r.now)
	p.To = cmp.Or(p.To, today.Format(time.DateOnly))
	for _, preset := range periods() {
		if preset.name != r.period() {
			continue
		}
		var from time.Time
		if preset.from != nil {
			from = preset.from(today)
		} else {
			since, err := start()
			if err != nil {
				return p, err
			}
			from = date(cmp.Or(since, r.now).In(r.now.Location()))
		}
		p.From = min(max(from.Format(time.DateOnly), "1970-01-01"), p.To)
	}
	if r.period() != "all" {
		p.Compare = analytics.ComparePrevious
	}
	p.Interval = cmp.Or(intervalFor(p.From, p.To), p.Interval)
	return p, nil
}

// intervalFor returns the interval that suits the period between two dates, or "" for the usual one.
// A bad date is left for the report to refuse.
func intervalFor(first, last string) string {
	from, errFrom := time.Parse(time.DateOnly, first)
	to, errTo := time.Parse(time.DateOnly, last)
	switch days := to.Sub(from).Hours()/24 + 1; {
	case errFrom != nil || errTo != nil:
	case days <= 2:
		return "hour"
	case days > 300:
		return "month"
	case days > 120:
		return "week"
	}
	return ""
}
