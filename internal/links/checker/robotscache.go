package checker

import (
	"context"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"hop/internal/platform/duration"
)

const (
	// robotsRetry is how long a robots.txt that could not be fetched is not asked for again.
	robotsLifetime, robotsRetry = duration.Day, 5 * time.Minute
	maxRobotsRedirects          = 5
	robotsCacheBytes            = 8 << 20
)

// robotsEntry is what is known of one origin's robots.txt.
type robotsEntry struct {
	rules robots
	// problem is set if there is no file to go by, which forbids everything.
	problem *finding
	expires time.Time
}

// robotsCache is an LRU of origins, bounded in bytes.
type robotsCache struct {
	mu    sync.Mutex
	lru   *simplelru.LRU[string, robotsEntry]
	bytes int
}

func entrySize(origin string, e robotsEntry) int { return 256 + len(origin) + e.rules.size() }

func newRobotsCache() *robotsCache {
	c := new(robotsCache)
	c.lru, _ = simplelru.NewLRU(math.MaxInt, func(origin string, e robotsEntry) { c.bytes -= entrySize(origin, e) }) // the size is positive
	return c
}

func (c *robotsCache) get(origin string) (robotsEntry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lru.Get(origin)
}

func (c *robotsCache) put(origin string, e robotsEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lru.Remove(origin)
	c.lru.Add(origin, e)
	c.bytes += entrySize(origin, e)
	for c.bytes > robotsCacheBytes {
		c.lru.RemoveOldest()
	}
}

// consultRobots returns nil if a page may be fetched, and otherwise the finding that says why not.
func (f *fetcher) consultRobots(ctx context.Context, page address, urgent bool) (*finding, error) {
	h, done := f.hosts.use(page.host)
	defer done()
	if err := h.robots.acquire(ctx); err != nil {
		return nil, err
	}
	defer h.robots.release()

	e, cached := f.robots.get(page.origin())
	// Whoever asks for a check may have just corrected robots.txt, so a refusal is not taken from the cache.
	if !f.cfg.Now().Before(e.expires) || urgent && e.refusal(page) != nil {
		fresh, err := f.fetchRobots(ctx, page, urgent)
		if err != nil {
			return nil, err
		}
		fresh.expires = f.cfg.Now().Add(robotsLifetime)
		if fresh.problem != nil {
			fresh.expires = f.cfg.Now().Add(robotsRetry)
			if cached && e.problem == nil {
				// RFC 9309 lets an old copy stand in while the file is unreachable.
				fresh.rules, fresh.problem = e.rules, nil
			}
		}
		e = fresh
		f.robots.put(page.origin(), e)
	}
	return e.refusal(page), nil
}

func (e *robotsEntry) refusal(page address) *finding {
	if e.problem == nil && !e.rules.allows(page.path) {
		return &finding{outcome: refused, reason: "robots.txt keeps hop's checker out"}
	}
	return e.problem
}

// fetchRobots returns no rules where RFC 9309 calls the file unavailable, and
// a problem where it calls it unreachable. That problem counts against the page
// only if its server gave no answer at all.
func (f *fetcher) fetchRobots(ctx context.Context, at address, urgent bool) (robotsEntry, error) {
	at.path = robotsPath
	for redirects := range maxRobotsRedirects + 1 {
		var e robotsEntry
		a, err := f.get(ctx, at, urgent, http.Header{}, func(r *http.Response) {
			text, err := io.ReadAll(io.LimitReader(r.Body, maxRobotsBytes+1))
			if err != nil {
				e.problem = &finding{outcome: inconclusive, reason: "robots.txt broke off"}
				return
			}
			whole := string(text)
			if len(text) > maxRobotsBytes {
				// Half a line could allow more than the whole one.
				whole = whole[:strings.LastIndexAny(whole, "\r\n")+1]
			}
			e.rules = parseRobots(whole)
		})
		if err != nil {
			return e, err
		}
		if a.failure != nil || a.status/100 == 5 || a.status == http.StatusTooManyRequests {
			e.problem = new(a.problem())
			if a.status != 0 || redirects > 0 {
				// The page's own server was reached, so this failure says nothing about the page.
				e.problem.reason += " for robots.txt"
				if e.problem.outcome == failing {
					e.problem.outcome = inconclusive
				}
			}
		}
		next, web := at.resolve(a.location())
		if _, stop := f.offLimits(next); a.location() == "" || !web || stop {
			return e, nil
		}
		at = next
	}
	return robotsEntry{}, nil
}
