// Package missed finds the unknown codes that visitors ask for most, in a
// fixed amount of memory however many different ones are tried.
package missed

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

const (
	slots = 4096
	// maxPath is the longest path, percent-encoded, that is counted.
	maxPath = 200
	// maxStored is how many codes are stored, whatever their domain.
	maxStored = 200
	// minPerDomain is how many codes each domain keeps even past that, so that a busy domain cannot empty another's list.
	minPerDomain = 20
	// retention is how long a code is stored after its last visit.
	retention = 30 * 24 * time.Hour
)

// Code is a code that was asked for and leads nowhere.
type Code struct {
	Domain   string    `json:"domain"`
	Code     string    `json:"code"`
	Visits   uint64    `json:"visits" doc:"May fall short while many different codes are being tried"`
	LastSeen time.Time `json:"lastSeen"`
}

var table = store.Table[[]Code]{Kind: "missed"}

const tableKey = "codes"

// Config is what a Tracker needs.
type Config struct {
	Store    store.Store
	Links    *links.Service
	Domains  *domains.Service
	Accounts *accounts.Service
	Now      func() time.Time
}

// Tracker counts misses in memory, and adds them to one stored list.
type Tracker struct {
	cfg  Config
	seed maphash.Seed

	mu    sync.Mutex
	slots []slot
}

// slot counts one path. Another path that hashes to the slot lowers the count
// by one, with a chance that halves as the count grows, and takes the slot at zero.
// So a flood of single misses cannot push out a path that keeps coming.
type slot struct {
	hash   uint64
	visits uint64
	domain string
	path   []byte
}

// New returns a Tracker.
func New(c Config) *Tracker {
	return &Tracker{cfg: c, seed: maphash.MakeSeed(), slots: make([]slot, slots)}
}

// Record counts a miss. It copies the path, which is still percent-encoded.
func (t *Tracker) Record(domain, path string) {
	if len(path) > maxPath {
		return
	}
	hash := maphash.Comparable(t.seed, store.Key{Domain: domain, Code: path})
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.slots[hash%slots]
	if s.hash != hash && s.visits > 0 {
		if s.visits < 64 && rand.Uint64()&(1<<(s.visits-1)-1) == 0 {
			s.visits--
		}
		if s.visits > 0 {
			return
		}
	}
	if s.hash != hash {
		s.hash, s.domain, s.path = hash, domain, append(s.path[:0], path...)
	}
	s.visits++
}

// pending returns the counts that are not stored yet, and with reset forgets them.
func (t *Tracker) pending(reset bool) []Code {
	now := t.cfg.Now().UTC().Truncate(time.Second)
	t.mu.Lock()
	defer t.mu.Unlock()
	var codes []Code
	for i := range t.slots {
		s := &t.slots[i]
		if s.visits == 0 {
			continue
		}
		if code := links.DecodePath(string(s.path)); utf8.ValidString(code) && !strings.ContainsFunc(code, unicode.IsControl) {
			codes = append(codes, Code{Domain: s.domain, Code: code, Visits: s.visits, LastSeen: now})
		}
		if reset {
			s.visits = 0
		}
	}
	return codes
}

// merge adds fresh counts to stored ones, and keeps the most visited.
func (t *Tracker) merge(stored, fresh []Code) []Code {
	oldest := t.cfg.Now().Add(-retention)
	indexOf := map[store.Key]int{}
	merged := []Code{}
	for _, c := range slices.Concat(stored, fresh) {
		key := store.Key{Domain: c.Domain, Code: c.Code}
		if at, ok := indexOf[key]; ok {
			merged[at].Visits += c.Visits
			merged[at].LastSeen = c.LastSeen
		} else if c.LastSeen.After(oldest) {
			indexOf[key] = len(merged)
			merged = append(merged, c)
		}
	}
	slices.SortFunc(merged, func(a, b Code) int {
		return cmp.Or(cmp.Compare(b.Visits, a.Visits), b.LastSeen.Compare(a.LastSeen), cmp.Compare(a.Code, b.Code))
	})
	kept, perDomain := merged[:0], map[string]int{}
	for _, c := range merged {
		if len(kept) < maxStored || perDomain[c.Domain] < minPerDomain {
			kept = append(kept, c)
			perDomain[c.Domain]++
		}
	}
	return kept
}

// Flush stores the counts so far. They are only a hint, so a failure drops them.
func (t *Tracker) Flush(ctx context.Context) error {
	fresh := t.pending(true)
	if len(fresh) == 0 {
		return nil
	}
	return t.save(ctx, fresh, func(Code) bool { return false })
}

// save adds fresh counts to the stored list, and leaves out the codes that are to be dropped.
func (t *Tracker) save(ctx context.Context, fresh []Code, drop func(Code) bool) error {
	_, err := table.Update(ctx, t.cfg.Store, tableKey, func(row *store.Row[[]Code]) error {
		row.Value = slices.DeleteFunc(t.merge(row.Value, fresh), drop)
		return nil
	})
	if err != nil {
		return fmt.Errorf("storing the missed codes: %w", err)
	}
	return nil
}

// List returns the most visited codes that still lead nowhere, on the domains whose
// misses the caller may see. Within.Personal picks the domains that belong to no workspace.
func (t *Tracker) List(ctx context.Context, caller access.Caller, within links.Within) ([]Code, error) {
	err := caller.CheckSomewhere(access.ReadMissed)
	if within.Workspace != "" {
		err = t.cfg.Accounts.CheckWorkspace(ctx, caller, access.ReadMissed, within.Workspace)
	}
	if err != nil {
		return nil, err
	}
	narrowed := within != links.Within{}
	row, err := table.Get(ctx, t.cfg.Store, tableKey)
	if err != nil {
		return nil, fmt.Errorf("reading the missed codes: %w", err)
	}
	codes := []Code{}
	for _, c := range t.merge(row.Value, t.pending(false)) {
		domain := t.cfg.Domains.ForHost([]byte(c.Domain))
		if !caller.CanOn(access.ReadMissed, access.In(domain.Workspace)) || narrowed && domain.Workspace != within.Workspace {
			continue
		}
		match, err := t.cfg.Links.Find(ctx, domain, domains.EscapeCode(c.Code))
		if err != nil {
			return nil, err
		}
		if match.Link == nil {
			codes = append(codes, c)
		}
	}
	return codes, nil
}

// Dismiss takes a code off the list until it is missed again.
func (t *Tracker) Dismiss(ctx context.Context, caller access.Caller, ref links.Ref) error {
	if err := t.checkDismiss(ctx, caller, ref.Domain); err != nil {
		return err
	}
	return t.save(ctx, t.pending(true), func(c Code) bool { return c.Domain == ref.Domain && c.Code == ref.Code })
}

func (t *Tracker) checkDismiss(ctx context.Context, caller access.Caller, host string) error {
	if caller.CanOnAll(access.DismissMissed) || !caller.CanSomewhere(access.DismissMissed) {
		return caller.Check(access.DismissMissed)
	}
	domain, err := t.cfg.Domains.Resolve(ctx, caller, host)
	if err != nil {
		return err
	}
	if domain.Workspace == "" {
		return fault.New(fault.Forbidden, "only an admin may dismiss the missed codes of a domain that belongs to no workspace")
	}
	return caller.CheckOn(access.DismissMissed, access.In(domain.Workspace))
}
