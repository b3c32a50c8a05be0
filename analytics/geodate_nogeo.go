//go:build nogeo

package analytics

import "time"

func embeddedDate() time.Time { return time.Time{} }
