// Package zone reads time zones as people name them.
package zone

import (
	"time"
	_ "time/tzdata" // containers and Windows have no zone files
)

// Parse returns the zone of a name such as Europe/Berlin or an offset such as
// +05:30, or nil if it is neither. No name at all is UTC. An offset must be
// whole quarter hours, as statistics are.
func Parse(name string) *time.Location {
	if at, err := time.Parse("-07:00", name); err == nil {
		if _, offset := at.Zone(); offset%(15*60) == 0 && max(offset, -offset) <= 14*3600 {
			return time.FixedZone(name, offset)
		}
	}
	// "Local" would be the server's zone, which the caller cannot know.
	if zone, err := time.LoadLocation(name); err == nil && name != "Local" {
		return zone
	}
	return nil
}
