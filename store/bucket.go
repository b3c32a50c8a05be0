package store

import "time"

// Site stands in for a link id in the tally and the rollups of all links together.
const Site LinkID = 0

// Tally is a link's all-time totals.
type Tally struct {
	Link LinkID
	// Clicks counts people, and includes totals imported without any history.
	Clicks uint64
	Bots   uint64
	// Spent counts the clicks used against the link's MaxClicks.
	Spent uint64
}

// Tier is the width of a bucket of time. The numbers are stored.
type Tier uint8

// Every click is counted in both tiers. Quarter hours make days exact in any
// time zone, and UTC days keep long ranges fast.
const (
	Quarter Tier = iota
	Day
)

// Width returns the length of the tier's buckets.
func (t Tier) Width() time.Duration {
	if t == Day {
		return 24 * time.Hour
	}
	return 15 * time.Minute
}

// Slot numbers a tier's buckets from the Unix epoch.
type Slot uint32

// Slot returns the bucket that holds a time. Times before 1970 give the first.
func (t Tier) Slot(at time.Time) Slot {
	return Slot(min(max(at.Unix(), 0)/int64(t.Width()/time.Second), 1<<31-1))
}

// Start returns the time at which a bucket begins, in UTC.
func (t Tier) Start(s Slot) time.Time {
	return time.Unix(int64(s)*int64(t.Width()/time.Second), 0).UTC()
}

// PackedRollup is the clicks of one bucket in their stored form. A back end
// treats it as opaque, and combines two with MergeRollups.
type PackedRollup []byte

// Bucket is the rollup of one link, or of the site, for one stretch of time.
type Bucket struct {
	Link   LinkID
	Tier   Tier
	Slot   Slot
	Rollup PackedRollup
}

// LastClick returns the last Quarter slot of a Day bucket in which a person clicked.
// It is 0 if there is none, and for a Quarter bucket.
func (b *Bucket) LastClick() (Slot, error) {
	view, err := b.Rollup.View()
	if err != nil || b.Tier != Day {
		return 0, err
	}
	var last Slot
	err = view.Quarters(func(quarter int, _ uint64) { last = max(last, b.Slot*QuartersPerDay+Slot(quarter)) })
	return last, err
}

// RollupRange selects the buckets from From up to, but without, To.
type RollupRange struct {
	Link     LinkID
	Tier     Tier
	From, To Slot
}
