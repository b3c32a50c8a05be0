package ratelimit

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"hop/store"
)

// storeTimeout is how long the limiter waits for the store before it does without.
const storeTimeout = 2 * time.Second

// attempts is the stored record of one rule, subject and address. Its key is a
// keyed hash of the three.
type attempts struct {
	// Failures are Unix milliseconds, in order.
	Failures []int64 `json:"failures"`
}

var attemptTable = store.Table[attempts]{Kind: "attempt"}

// failureCount is one rule's count of the failures that an attempt would add to.
type failureCount struct {
	*limit
	name string
}

// The keys, in Limiter.failures, of all of this node's failures and of those
// that it could not store.
func (c failureCount) localKey() uint64   { return hashText(0, c.name) }
func (c failureCount) unsavedKey() uint64 { return hashText(1, c.name) }

// Attempt calls try, which checks a password, unless too many attempts on the
// subject have failed: then it returns fault.RateLimited. Otherwise it returns
// what try did, and counts a false.
//
// The subject is an account's name as it was typed, or a text that no name can
// equal, such as "link:" and a link's id.
//
// The attempt is stored as a failure before try runs and withdrawn if it
// succeeds, so neither parallel requests, other nodes nor a crash can add a
// guess. While the store fails, each node counts for itself.
//
// An address has one attempt under way at a time, so however many it sends, it
// delays the password check of another address by one check at most.
func (l *Limiter) Attempt(ctx context.Context, addr netip.Addr, subjectName string, try func() bool) (bool, error) {
	return l.attempt(ctx, OnLogin, addr, subjectName, try)
}

// AttemptSignIn is Attempt for a name that anyone may type, so it also applies
// the rules on sign-in. Attempts on links do not queue behind it.
func (l *Limiter) AttemptSignIn(ctx context.Context, addr netip.Addr, name string, try func() bool) (bool, error) {
	return l.attempt(ctx, OnSignIn, addr, name, try)
}

// failureCounts returns the counts that a failure would add to.
func (l *Limiter) failureCounts(on Action, s *subject) []failureCount {
	rules := l.rules.Load()
	groups := rules.login
	if on == OnSignIn {
		groups = slices.Concat(groups, rules.signIn)
	}
	var counts []failureCount
	for _, group := range groups {
		rule := group.pick(s)
		if rule == nil {
			continue
		}
		name := rule.Name + "\x00"
		if rule.Per == PerAddress {
			name += network(s.addr).String()
		}
		if rule.On == OnLogin {
			name += "\x00" + s.user
		}
		counts = append(counts, failureCount{rule, name})
	}
	return counts
}

func (l *Limiter) attempt(ctx context.Context, on Action, addr netip.Addr, name string, try func() bool) (bool, error) {
	unlockAddress, err := l.addressLocks.Lock(ctx, string(on)+" "+network(addr).String())
	if err != nil {
		return false, err
	}
	defer unlockAddress()

	s := subject{user: store.Fold(norm.NFC.String(strings.TrimSpace(name))), addr: bareAddr(addr)}
	counts := l.failureCounts(on, &s)
	if len(counts) == 0 {
		return try(), nil
	}
	// Without this lock, right passwords that arrive together would be mistaken for as many failures.
	unlockSubject, err := l.subjectLocks.Lock(ctx, s.user)
	if err != nil {
		return false, err
	}
	defer unlockSubject()

	now := l.now()
	stored, err := l.reserve(ctx, counts, now)
	if err != nil {
		return false, err
	}
	if try() {
		if stored {
			l.withdraw(ctx, counts, now)
		}
		return true, nil
	}
	l.failures.mu.Lock()
	defer l.failures.mu.Unlock()
	for _, c := range counts {
		l.failures.spend(c.localKey(), now.UnixNano(), 1, c.window)
		if !stored {
			l.failures.spend(c.unsavedKey(), now.UnixNano(), 1, c.window)
		}
	}
	return false, nil
}

// reserve refuses an attempt or admits it, and reports whether it is stored.
func (l *Limiter) reserve(ctx context.Context, counts []failureCount, now time.Time) (stored bool, _ error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	// Otherwise a client could hang up to keep its guess out of the store.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	var refusal error
	err := store.Retry(ctx, func() error {
		rows, err := l.readAttempts(ctx, counts)
		refusal = l.refusalFor(counts, rows, now)
		if refusal != nil || err != nil {
			return err
		}
		var change store.Change
		for i, row := range rows {
			failures := append(counts[i].recent(row.Value.Failures, now), now.UnixMilli())
			slices.Sort(failures)
			row.Value.Failures = failures
			row.Expires = time.UnixMilli(slices.Max(failures)).Add(counts[i].window)
			change.Records = append(change.Records, attemptTable.Put(row))
		}
		return l.store.Commit(ctx, change)
	})
	if refusal != nil {
		return false, refusal
	}
	if err != nil {
		l.log.Warn("counting a sign-in attempt in memory only", "error", err)
	}
	return err == nil, nil
}

func (c failureCount) recent(failures []int64, now time.Time) []int64 {
	first, _ := slices.BinarySearch(failures, now.Add(-c.window).UnixMilli()+1)
	return failures[first:]
}

// refusalFor returns the refusal with the longest wait, if any. Rows is nil if the
// store could not be read.
func (l *Limiter) refusalFor(counts []failureCount, rows []store.Row[attempts], now time.Time) (refusal error) {
	l.failures.mu.Lock()
	defer l.failures.mu.Unlock()
	var longest time.Duration
	for i, c := range counts {
		var stored []int64
		memory := l.failures.find(c.localKey())
		if rows != nil {
			stored = c.recent(rows[i].Value.Failures, now)
			memory = l.failures.find(c.unsavedKey())
		}
		excess := int64(len(stored)) + memory.used(now.UnixNano(), c.window) + 1 - c.quota
		if excess <= 0 {
			continue
		}
		var wait time.Duration
		if fromStore := min(excess, int64(len(stored))); fromStore > 0 {
			wait = time.UnixMilli(stored[fromStore-1]).Add(c.window).Sub(now)
			excess -= fromStore
		}
		wait = max(wait, memory.wait(now.UnixNano(), excess, c.window))
		if wait > longest {
			longest, refusal = wait, c.refusal("", wait)
		}
	}
	return refusal
}

// withdraw takes back the failure that reserve stored. If it cannot, one
// success counts as a failure until the window has passed.
func (l *Limiter) withdraw(ctx context.Context, counts []failureCount, at time.Time) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	err := store.Retry(ctx, func() error {
		rows, err := l.readAttempts(ctx, counts)
		if err != nil {
			return err
		}
		var change store.Change
		for _, row := range rows {
			switch i := slices.Index(row.Value.Failures, at.UnixMilli()); {
			case i < 0:
			case len(row.Value.Failures) == 1:
				change.Records = append(change.Records, attemptTable.Delete(row))
			default:
				row.Value.Failures = slices.Delete(row.Value.Failures, i, i+1)
				change.Records = append(change.Records, attemptTable.Put(row))
			}
		}
		if len(change.Records) == 0 {
			return nil
		}
		return l.store.Commit(ctx, change)
	})
	if err != nil {
		l.log.Warn("a successful sign-in stays counted as a failure", "error", err)
	}
}

func (l *Limiter) readAttempts(ctx context.Context, counts []failureCount) ([]store.Row[attempts], error) {
	rows := make([]store.Row[attempts], len(counts))
	for i, c := range counts {
		key, err := l.derive(ctx, c.name)
		if err != nil {
			return nil, err
		}
		rows[i], err = attemptTable.Get(ctx, l.store, hex.EncodeToString(key[:16]))
		if err != nil {
			return nil, fmt.Errorf("reading the failed attempts: %w", err)
		}
	}
	return rows, nil
}

// derive returns a hash of the text under a key that all nodes share.
func (l *Limiter) derive(ctx context.Context, text string) ([]byte, error) {
	secret := l.secret.Load()
	if secret == nil {
		loaded, err := store.Secret(ctx, l.store, "limits")
		if err != nil {
			return nil, fmt.Errorf("loading the key of the limits: %w", err)
		}
		secret = &loaded
		l.secret.Store(secret)
	}
	mac := hmac.New(sha256.New, secret[:])
	mac.Write([]byte(text))
	return mac.Sum(nil), nil
}
