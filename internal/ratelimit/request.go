package ratelimit

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"hop/internal/access"
	"hop/internal/platform/duration"
	"hop/internal/platform/fault"
	"hop/store"
)

// Result is the decision on a request.
type Result struct {
	// Err is nil if the request may go ahead, and otherwise a fault.RateLimited.
	// Its RetryAfter is zero if waiting would not help.
	Err error

	allowances []allowance
	wait       time.Duration
}

// allowance is what a caller has left under one rule.
type allowance struct {
	*limit
	remaining int64
	// reset is the wait until more is allowed. After a refusal, it is the wait until the request fits.
	reset time.Duration
}

// charge is what a request asks of one counter.
type charge struct {
	*limit
	key  uint64
	cost int64
	host string
}

// API spends one request from each rule on api that applies, or from none.
func (l *Limiter) API(c access.Caller) Result {
	return l.take(&l.tables[apiTable], charges(l.rules.Load().api, c, 1, nil))
}

// Goal spends one report of a goal, or returns a fault.RateLimited. Its counters are among the API's.
func (l *Limiter) Goal(c access.Caller) error {
	return l.take(&l.tables[apiTable], charges(l.rules.Load().goal, c, 1, nil)).Err
}

// Create spends a number of links from each rule on create that applies, or
// from none. Hosts has the destination's host, in ASCII, once for each link.
func (l *Limiter) Create(c access.Caller, links int, hosts []string) Result {
	return l.take(&l.tables[createTable], charges(l.rules.Load().create, c, int64(links), hosts))
}

func charges(groups []ruleGroup, c access.Caller, cost int64, hosts []string) []charge {
	s := subject{role: c.RoleForLimits(), token: c.Credential, user: store.Fold(string(c.Name)), addr: bareAddr(c.Addr)}
	var all []charge
	for _, group := range groups {
		if group[0].Per != PerHost {
			if rule := group.pick(&s); rule != nil && cost > 0 {
				all = append(all, charge{limit: rule, key: rule.key(&s), cost: cost})
			}
			continue
		}
		index := map[string]int{}
		for _, host := range hosts {
			s.host = cleanHost(host)
			if i, ok := index[s.host]; ok {
				all[i].cost++
			} else if rule := group.pick(&s); rule != nil && s.host != "" {
				index[s.host] = len(all)
				all = append(all, charge{rule, rule.key(&s), 1, s.host})
			}
		}
	}
	return all
}

func (l *Limiter) take(t *table, charges []charge) Result {
	var r Result
	if len(charges) == 0 {
		return r
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := l.now().UnixNano()

	var longest, oversized *charge
	for i := range charges {
		ch := &charges[i]
		c := t.find(ch.key)
		if ch.cost > ch.quota {
			oversized = ch
		} else if wait := c.wait(now, c.used(now, ch.window)+ch.cost-ch.quota, ch.window); wait > r.wait {
			longest, r.wait = ch, wait
		}
	}
	switch {
	case oversized != nil:
		r.wait = 0
		r.Err = fault.New(fault.RateLimited, "a batch of %d links%s can never fit the limit %s; send smaller batches",
			oversized.cost, oversized.destination(), oversized.limit)
	case longest != nil:
		r.Err = longest.refusal(longest.destination(), r.wait)
	default:
		for _, ch := range charges {
			t.spend(ch.key, now, ch.cost, ch.window)
		}
	}

	for _, ch := range charges {
		c := t.find(ch.key)
		used, wanted := c.used(now, ch.window), int64(1)
		if r.wait > 0 {
			wanted = ch.cost
		}
		r.note(allowance{ch.limit, max(ch.quota-used, 0), c.wait(now, max(used+wanted-ch.quota, 1), ch.window)})
	}
	return r
}

// note keeps one allowance for each rule: that of the host with the least room.
func (r *Result) note(a allowance) {
	i := slices.IndexFunc(r.allowances, func(other allowance) bool { return other.Name == a.Name })
	if i < 0 {
		r.allowances = append(r.allowances, a)
	} else if a.remaining < r.allowances[i].remaining {
		r.allowances[i] = a
	}
}

// WriteHeaders adds to the RateLimit and RateLimit-Policy fields of
// draft-ietf-httpapi-ratelimit-headers, and sets Retry-After if waiting would
// help. It writes nothing if no rule applied.
//
// Draft 12 renamed the parameters r and t to a and w. Both pairs are sent,
// since clients ignore the ones that they do not know.
func (r Result) WriteHeaders(h http.Header) {
	add := func(field, item string) {
		if before := h.Get(field); before != "" {
			item = before + ", " + item
		}
		h.Set(field, item)
	}
	for _, a := range r.allowances {
		add("RateLimit-Policy", fmt.Sprintf("%q;q=%d;w=%d", a.Name, a.quota, seconds(a.window)))
		add("RateLimit", fmt.Sprintf("%q;r=%[2]d;t=%[3]d;a=%[2]d;w=%[3]d", a.Name, a.remaining, seconds(a.reset)))
	}
	if r.wait > 0 {
		h.Set("Retry-After", RetryAfter(r.wait))
	}
}

func (ch charge) destination() string {
	if ch.host == "" {
		return ""
	}
	return fmt.Sprintf(" to %.253q", ch.host)
}

func (l *limit) String() string {
	return fmt.Sprintf("%q (%s in %s)", l.Name, humanize.Comma(l.quota), l.Window)
}

func (l *limit) refusal(where string, wait time.Duration) error {
	what := map[Action]string{
		OnAPI: "requests", OnCreate: "new links", OnLogin: "failed attempts", OnSignIn: "failed sign-ins", OnGoal: "goals",
	}[l.On]
	wait = roundUp(wait)
	err := fault.New(fault.RateLimited, "too many %s%s for the limit %s; try again in %s", what, where, l, duration.Wait(wait))
	err.RetryAfter = wait
	return err
}

// RetryAfter returns the value of the Retry-After field for a wait.
func RetryAfter(wait time.Duration) string { return strconv.FormatInt(seconds(wait), 10) }

// roundUp gives whole seconds, so that a client who waits as told is let in.
func roundUp(d time.Duration) time.Duration { return time.Duration(seconds(d)) * time.Second }

func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

func cleanHost(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }
