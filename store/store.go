// Package store defines what hop keeps and the interface that keeps it.
// Each back end lives in a subpackage and passes the suite in storetest.
package store

import (
	"context"
	"time"
)

// Store holds links, their click statistics and small records. Each call is
// one atomic step and is safe for concurrent use.
// A read stops soon after its context ends, and returns that context's error.
//
// The point reads Link, LinkByID and Record never return a write that a crash
// could still undo, so an answer such as "alias taken" can rely on them.
type Store interface {
	// Link returns the link that has exactly this code, or ErrNotFound.
	Link(ctx context.Context, key Key) (Link, error)
	// LinkByID returns the link with this id, or ErrNotFound.
	LinkByID(ctx context.Context, id LinkID) (Link, error)
	// Aliases returns the aliases of key's domain that equal key's code under
	// Fold, in byte order. Generated codes are not among them.
	Aliases(ctx context.Context, key Key) ([]string, error)
	// Links returns one page of the links that match the query.
	Links(ctx context.Context, q Query) (Page, error)
	// CountLinks returns how many links match the query, whatever its order,
	// cursor and limit. It may read every link.
	CountLinks(ctx context.Context, q Query) (uint64, error)
	// Tags returns the tags of one owner's personal links, or of all links when
	// owner is empty, in byte order. Deleted links are left out.
	Tags(ctx context.Context, owner Owner) ([]TagCount, error)
	// EachCode calls fn for every code that was committed before the call,
	// tombstones included, until fn returns an error.
	EachCode(ctx context.Context, fn func(domain string, code Code) error) error

	// Commit applies all of the change or none of it, and returns once it is
	// durable and this process's watchers have been called. A failed condition
	// gives a *ConflictError. After ErrUnavailable the outcome is unknown.
	Commit(ctx context.Context, change Change) error
	// ReserveIDs durably takes n numbers from the counter, which starts at 1,
	// and returns the first. No number is ever returned twice.
	ReserveIDs(ctx context.Context, n uint64) (uint64, error)
	// Spend durably uses one click of a link, unless limit are already spent.
	// If that is the last click, the same commit stores the records, whose keys
	// must be new.
	Spend(ctx context.Context, id LinkID, limit uint64, ifLast ...Record) (bool, error)

	// Tallies returns one tally for each id, in order. It is zero for a link
	// that was never clicked.
	Tallies(ctx context.Context, ids []LinkID) ([]Tally, error)
	// Rollups calls fn for each stored bucket of the range, in order of time,
	// until fn returns an error. The packed bytes are valid only during the
	// call, and fn must not call the store.
	Rollups(ctx context.Context, r RollupRange, fn func(Bucket) error) error

	// Record returns one record, or ErrNotFound. A record past its expiry is
	// still returned until Sweep removes it.
	Record(ctx context.Context, kind Kind, key string) (Record, error)
	// Records returns the records of a range.
	Records(ctx context.Context, r RecordRange) ([]Record, error)
	// Sweep removes the records that expired at or before now.
	Sweep(ctx context.Context, now time.Time) error

	// Watch calls fn after each commit that changes links or records, until
	// stop is called. This process's commits are reported before Commit
	// returns, and another node's within a second. Calls may be concurrent;
	// fn must be quick and must not call the store.
	Watch(fn func(Notice)) (stop func())
	// Shared reports whether other processes write to the same store, in which
	// case a watcher's knowledge can lag.
	Shared() bool

	// Dump passes fn one consistent view of everything stored, as a series of
	// changes of bounded size that rebuild it when committed to an empty store
	// in order. It returns the counter's next number in that view. It works on
	// a full disk and does not hold up other calls.
	Dump(ctx context.Context, fn func(Change) error) (nextID uint64, err error)
	// Check reads everything and verifies it against the indexes.
	Check(ctx context.Context) (CheckReport, error)
	// Ready returns nil when writes are being accepted, and otherwise why not.
	Ready(ctx context.Context) error
	// Close releases the store. Later calls fail with ErrUnavailable.
	Close() error
}

// Notice tells a watcher what a commit touched.
type Notice struct {
	// Links names each link that was created or updated.
	Links []LinkNotice
	// Kinds lists the kinds of the records that were written, once each.
	Kinds []Kind
	// Reset means that changes may have been missed: forget everything cached.
	Reset bool
}

// LinkNotice names a changed link by all of its codes.
type LinkNotice struct {
	ID     LinkID
	Domain string
	Codes  []Code
}

// CheckReport is the outcome of Store.Check.
type CheckReport struct {
	Links   uint64 `json:"links"`
	Codes   uint64 `json:"codes"`
	Rollups uint64 `json:"rollups"`
	Records uint64 `json:"records"`
	// Problems describes the first MaxProblems faults. A healthy store has none.
	Problems []string `json:"problems"`
}

// MaxProblems bounds CheckReport.Problems.
const MaxProblems = 100

// As returns the store that s is or wraps as an Ability, such as Snapshotter, if it has it.
// A wrapper gives the store inside it with the method Unwrap() Store.
func As[Ability any](s Store) (ability Ability, ok bool) {
	if ability, ok = s.(Ability); ok {
		return ability, true
	}
	if wrapper, ok := s.(interface{ Unwrap() Store }); ok {
		return As[Ability](wrapper.Unwrap())
	}
	return ability, false
}
