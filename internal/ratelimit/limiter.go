// Package ratelimit applies sliding-window limits to API calls, new links,
// sign-in attempts and visits to unknown codes.
package ratelimit

import (
	"log/slog"
	"net/netip"
	"sync/atomic"
	"time"

	"hop/internal/platform/keylock"
	"hop/store"
)

// Config is what a Limiter needs. Only Store is required.
type Config struct {
	Store store.Store
	// Rules add to the defaults, and replace those of the same name.
	Rules []Rule
	// Proxies are the trusted proxies, to whose addresses the miss limit does not apply.
	Proxies []netip.Prefix
	Now     func() time.Time
	Log     *slog.Logger
}

// The tables of a Limiter. Misses have several, because visits run on all cores.
const (
	apiTable = iota
	createTable
	firstMissTable

	missTables = 16
	// countersPerAction takes about 7 MB, once a rule on the action is first met.
	countersPerAction = 1 << 15
)

// Limiter is safe for concurrent use.
type Limiter struct {
	store   store.Store
	proxies []netip.Prefix
	now     func() time.Time
	log     *slog.Logger

	rules  atomic.Pointer[ruleSet]
	tables [firstMissTable + missTables]table

	secret                     atomic.Pointer[[32]byte]
	addressLocks, subjectLocks keylock.Locks
	failures                   table // of attempts, for when the store fails
}

// New returns a Limiter, or what is wrong with the rules. It neither reads nor
// writes the store.
func New(cfg Config) (*Limiter, error) {
	l := &Limiter{store: cfg.Store, proxies: cfg.Proxies, now: cfg.Now, log: cfg.Log}
	if l.now == nil {
		l.now = time.Now
	}
	if l.log == nil {
		l.log = slog.New(slog.DiscardHandler)
	}
	l.failures.init(countersPerAction)
	for i := range l.tables {
		if i < firstMissTable {
			l.tables[i].init(countersPerAction)
		} else {
			l.tables[i].init(countersPerAction / missTables)
		}
	}
	if err := l.SetRules(cfg.Rules); err != nil {
		return nil, err
	}
	return l, nil
}

// SetRules replaces Config.Rules. A rule that keeps its name and
// scope keeps its counts. After an error the old rules still hold.
func (l *Limiter) SetRules(rules []Rule) error {
	set, err := compile(rules)
	if err == nil {
		l.rules.Store(set)
	}
	return err
}
