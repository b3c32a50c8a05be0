package reports

import (
	"fmt"
	"math"
)

// Change words how a figure differs from the previous period's, as in "+12%". It is
// empty if the previous one is 0, of which nothing is a percentage.
func Change(now, before uint64) string {
	percent := 100 * (float64(now) - float64(before)) / float64(before)
	switch {
	case before == 0:
		return ""
	case now == before:
		return "±0%"
	case math.Abs(percent) < 0.95, now > 0 && percent <= -99.5:
		// Whole numbers would say that nothing has changed, or that nothing is left.
		return fmt.Sprintf("%+.1f%%", max(percent, -99.9))
	}
	return fmt.Sprintf("%+.0f%%", percent)
}
