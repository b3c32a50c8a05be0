//go:build !nogeo

package analytics

import (
	"path"
	"time"

	"github.com/phuslu/iploc"
)

// embeddedDate reads the day from a version such as v1.0.20260915.
func embeddedDate() time.Time {
	date, _ := time.Parse(".20060102", path.Ext(iploc.Version)) // the doctor's tests would notice another form
	return date
}
