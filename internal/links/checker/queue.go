package checker

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"hop/store"
)

// The bounds on the work that is held in memory. All the rest waits in the store.
const (
	maxJobs, maxHostJobs = 2048, 16
	maxUrgentJobs        = 32
	maxJobLinks          = 500
	maxPostponedHosts    = 4096
)

// job is one check of a destination.
type job struct {
	jobKey
	to address
	// request is the stored request, if someone asked for this check.
	request store.Row[struct{}]
	// links are those that wait for it. They are guarded by queue.mu.
	links []store.LinkID
}

type jobKey struct {
	url string
	// requested is the link that someone asked to have checked, if any. Such a check
	// never joins another job, which may have fetched the page before they asked.
	requested store.LinkID
}

// queue holds the jobs that have begun. No host gets more than a few of its
// places, so a million links to one host leave room for all the others.
type queue struct {
	mu     sync.Mutex
	jobs   map[jobKey]*job
	atHost map[string]int
	urgent int
	// postponedTo holds the last time to which each crowded host's links were put off.
	postponedTo *simplelru.LRU[string, time.Time]
}

func newQueue() *queue {
	postponedTo, _ := simplelru.NewLRU[string, time.Time](maxPostponedHosts, nil) // the size is positive
	return &queue{jobs: map[jobKey]*job{}, atHost: map[string]int{}, postponedTo: postponedTo}
}

// admit finds a place for a link that is due, and returns its job if that is
// new. If its host has no place left, later is when it should have one. If the
// whole queue has none, later is now.
func (q *queue) admit(l *store.Link, now time.Time) (started *job, later time.Time) {
	to, _ := parseAddress(l.URL)
	q.mu.Lock()
	defer q.mu.Unlock()
	j := q.jobs[jobKey{url: l.URL}]
	switch {
	case j != nil && slices.Contains(j.links, l.ID):
		return nil, time.Time{}
	case j != nil && len(j.links) < maxJobLinks:
		j.links = append(j.links, l.ID)
		return nil, time.Time{}
	case j != nil:
		return nil, now.Add(rewindInterval) // by then that job will have stored its result for this link too
	case q.atHost[to.host] >= maxHostJobs:
		// A little slower than the host is served, so that its new links find a place at once.
		later, _ = q.postponedTo.Get(to.host)
		if soonest := now.Add(maxHostJobs / 2 * hostGap); later.Before(soonest) {
			later = soonest
		}
		later = later.Add(hostGap * 5 / 4)
		q.postponedTo.Add(to.host, later)
		return nil, later.Truncate(time.Second)
	case len(q.jobs) >= maxJobs:
		return nil, now
	}
	return q.add(&job{jobKey: jobKey{url: l.URL}, to: to, links: []store.LinkID{l.ID}}), time.Time{}
}

// admitRequested returns nil if the link is being checked already, or must wait.
func (q *queue) admitRequested(l *store.Link) *job {
	to, _ := parseAddress(l.URL)
	key := jobKey{url: l.URL, requested: l.ID}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.jobs[key] != nil || q.urgent >= maxUrgentJobs || q.atHost[to.host] >= maxHostJobs+maxUrgentJobs/8 {
		return nil
	}
	q.urgent++
	return q.add(&job{jobKey: key, to: to, links: []store.LinkID{l.ID}})
}

func (q *queue) add(j *job) *job {
	q.jobs[j.jobKey] = j
	q.atHost[j.to.host]++
	return j
}

// waiting returns the links that wait for a job so far.
func (q *queue) waiting(j *job) []store.LinkID {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(j.links)
}

func (q *queue) remove(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.jobs, j.jobKey)
	q.atHost[j.to.host]--
	if q.atHost[j.to.host] == 0 {
		delete(q.atHost, j.to.host)
	}
	if j.requested != 0 {
		q.urgent--
	}
}

// room is how many more jobs fit.
func (q *queue) room() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return maxJobs - len(q.jobs)
}
