package store

import (
	"slices"
	"time"
)

// Availability says what a visitor of a link gets at some time.
type Availability string

// The availabilities. The last three are the statuses of the same names, and the
// others divide the active links.
const (
	AvailabilityWorking     Availability = "working"
	AvailabilityScheduled   Availability = "scheduled"
	AvailabilityExpired     Availability = "expired"
	AvailabilityUsedUp      Availability = "used_up"
	AvailabilityBlocked     Availability = "blocked"
	AvailabilityDisabled    Availability = Availability(StatusDisabled)
	AvailabilityQuarantined Availability = Availability(StatusQuarantined)
	AvailabilityDeleted     Availability = Availability(StatusDeleted)
)

// Availabilities returns every availability of a link that is not purged.
func Availabilities() []Availability {
	return []Availability{
		AvailabilityWorking, AvailabilityScheduled, AvailabilityExpired, AvailabilityUsedUp,
		AvailabilityBlocked, AvailabilityDisabled, AvailabilityQuarantined, AvailabilityDeleted,
	}
}

// status returns the status of the links that have the availability.
func (a Availability) status() Status {
	switch a {
	case AvailabilityWorking, AvailabilityScheduled, AvailabilityExpired, AvailabilityUsedUp, AvailabilityBlocked:
		return StatusActive
	default:
		return Status(a)
	}
}

// Blocklist names the destinations to which no visitor is sent.
type Blocklist interface {
	// Blocks reports whether a URL is listed.
	Blocks(url string) bool
	// MayBlockHost is false only if Blocks is false for every URL with this HostOf.
	// A search uses it to pass over links without reading them.
	MayBlockHost(host string) bool
}

// Availability returns the link's availability at a time, given the Spent of its
// tally. The first case that fits decides. The blocklist may be nil.
func (l *Link) Availability(now time.Time, spent uint64, blocklist Blocklist) Availability {
	switch {
	case l.Status() != StatusActive:
		return Availability(l.Status())
	case blocklist != nil && slices.ContainsFunc(l.Destinations(), blocklist.Blocks):
		return AvailabilityBlocked
	case l.MaxClicks > 0 && spent >= l.MaxClicks:
		return AvailabilityUsedUp
	case !l.ExpiresAt.IsZero() && !now.Before(l.ExpiresAt):
		return AvailabilityExpired
	case now.Before(l.StartsAt):
		return AvailabilityScheduled
	}
	return AvailabilityWorking
}
