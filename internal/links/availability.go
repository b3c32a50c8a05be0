package links

import (
	"slices"
	"time"

	"hop/store"
)

// Availability says what a visitor of a link gets now.
type Availability string

// The availabilities. An expired or used-up link leads to its fallback URL, if it has one.
const (
	Working     Availability = "working"
	Scheduled   Availability = "scheduled"
	Expired     Availability = "expired"
	UsedUp      Availability = "used_up"
	Blocked     Availability = "blocked"
	Disabled    Availability = "disabled"
	Quarantined Availability = "quarantined"
	Deleted     Availability = "deleted"
)

// Availabilities returns every Availability.
func Availabilities() []Availability {
	return []Availability{Working, Scheduled, Expired, UsedUp, Blocked, Disabled, Quarantined, Deleted}
}

// availability decides in the order of the table of outcomes in package redirect, whose tests compare the two.
func (s *Service) availability(l *store.Link, tally store.Tally, now time.Time) Availability {
	var ended Availability
	switch {
	case !l.ExpiresAt.IsZero() && !now.Before(l.ExpiresAt):
		ended = Expired
	case l.MaxClicks > 0 && tally.Spent >= l.MaxClicks:
		ended = UsedUp
	}
	switch {
	case l.State == store.Deleted || l.State == store.Purged:
		return Deleted
	case l.State == store.Disabled:
		return Disabled
	case s.blocklist != nil && slices.ContainsFunc(l.Destinations(), s.blocklist.Blocks):
		return Blocked
	case now.Before(l.StartsAt):
		return Scheduled
	case ended != "" && (l.FallbackURL == "" || !l.Quarantined):
		return ended
	case l.Quarantined:
		return Quarantined
	}
	return Working
}

// statuses returns the statuses that a link of this availability can have.
func (a Availability) statuses() []store.Status {
	switch a {
	case Working:
		return []store.Status{store.StatusActive}
	case Disabled:
		return []store.Status{store.StatusDisabled}
	case Quarantined:
		return []store.Status{store.StatusQuarantined}
	case Deleted:
		return []store.Status{store.StatusDeleted}
	}
	return []store.Status{store.StatusActive, store.StatusQuarantined}
}
