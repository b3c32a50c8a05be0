package pgstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hop/store"
)

// arguments collects the values of a statement that is put together in pieces.
type arguments []any

// add returns the placeholder of a new value.
func (a *arguments) add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}

// search is a query with what its SQL depends on. The SQL finds every link that
// matches. It also finds some that it cannot judge, which confirm then tests.
type search struct {
	store.Query
	// unfilled is set while some links may lack their filterValues.
	unfilled bool
	// suspectHosts holds the terms of the hosts that the blocklist may block, or is nil if they are not known.
	suspectHosts [][]byte
	// onlyUndecided narrows the search to the links that SQL cannot judge.
	onlyUndecided bool
	// maxIDs is how many candidates of the search index are worth trying.
	maxIDs int
}

func (s *Store) newSearch(q store.Query) *search {
	return &search{Query: q, unfilled: !s.filled.Load(), maxIDs: s.maxIDs}
}

// from returns the links to look through, as l. "offset 0" keeps the planner
// from walking some index in order, in the hope of meeting the ids soon.
func (q *search) from(args *arguments) string {
	if q.IDs == nil {
		return "hop.links l"
	}
	return "(select * from hop.links where id = any (" + args.add(bigints(q.IDs)) + "::bigint[]) offset 0) l"
}

// filter returns the condition on the links of from that the query's filters make.
func (q *search) filter(args *arguments) string {
	var statuses []string
	for _, status := range q.WantedStatuses() {
		statuses = append(statuses, string(status))
	}
	where := "l.status = any (" + args.add(statuses) + ")"
	if q.Owner != "" {
		where += " and l.owner = " + args.add(bytea(q.Owner))
	}
	if q.URL != "" {
		where += " and l.url_hash = " + args.add(urlHash(q.URL))
	}
	if q.Domain != nil {
		where += " and l.domain = " + args.add(bytea(*q.Domain))
	}
	if q.Scope != nil {
		where += " and (" + scopeFilter(q.Scope, args) + ")"
	}
	if q.Tag != "" {
		where += " and l.id in (select link from hop.tags where tag = " + args.add(bytea(q.Tag)) + ")"
	}
	for _, part := range q.Substrings() {
		where += " and position(" + args.add(bytea(part)) + "::bytea in l.search_text) > 0"
	}
	if conditions := strings.Join(q.valueFilters(args), " and "); conditions != "" && q.unfilled {
		where += " and (l.created_at is null or " + conditions + ")"
	} else if conditions != "" {
		where += " and " + conditions
	}
	if !q.NotClickedSince.IsZero() {
		where += " and " + q.notClicked(args)
	}
	if q.onlyUndecided {
		where += " and " + q.undecided(args)
	}
	return where
}

// valueFilters returns the conditions that need a link's filterValues.
func (q *search) valueFilters(args *arguments) (conditions []string) {
	if terms := q.Terms(); len(terms) > 0 {
		conditions = append(conditions, "l.terms @> "+args.add(byteas(terms))+"::bytea[]")
	}
	compare := func(comparison string, t time.Time) {
		if !t.IsZero() {
			roundedUp := t.Add(time.Second - 1).Unix() // the columns hold whole seconds
			conditions = append(conditions, comparison+args.add(roundedUp))
		}
	}
	compare("l.created_at >= ", q.CreatedAfter)
	compare("l.created_at < ", q.CreatedBefore)
	compare("l.updated_at < ", q.UpdatedBefore)
	compare("l.expires_at < ", q.ExpiresBefore)
	return append(conditions, q.availabilityFilters(args)...)
}

// availabilityFilters follows store.Link.Availability. It leaves the blocklist to confirm.
func (q *search) availabilityFilters(args *arguments) []string {
	const spent = "exists (select from hop.tallies u where u.link = l.id and u.spent >= l.max_clicks"
	const notUsedUp = "(l.max_clicks is null or not " + spent + "))"
	now := func() string { return args.add(q.Now.Unix()) }
	notExpired := func() string { return "(l.expires_at is null or l.expires_at > " + now() + ")" }
	switch q.Availability {
	case store.AvailabilityBlocked:
		return []string{q.mayBeBlocked(args)}
	case store.AvailabilityUsedUp:
		return []string{"l.max_clicks is not null", spent + ")"}
	case store.AvailabilityExpired:
		return []string{notUsedUp, "l.expires_at <= " + now()}
	case store.AvailabilityScheduled:
		return []string{notUsedUp, notExpired(), "l.starts_at > " + now()}
	case store.AvailabilityWorking:
		return []string{notUsedUp, notExpired(), "(l.starts_at is null or l.starts_at <= " + now() + ")"}
	default:
		return nil // the status decides
	}
}

func (q *search) needsBlocklist() bool {
	return q.Blocklist != nil && q.Availability != "" && slices.Contains(q.WantedStatuses(), store.StatusActive)
}

func (q *search) mayBeBlocked(args *arguments) string {
	switch {
	case !q.needsBlocklist():
		return "false"
	case q.suspectHosts == nil:
		return "true"
	}
	return "l.terms && " + args.add(q.suspectHosts) + "::bytea[]"
}

func (q *search) notClicked(args *arguments) string {
	return "not " + q.recentRollup("r.last_click >= "+args.add(int64(q.FirstRecentQuarter())), args)
}

// recentRollup tests whether the link has a Day rollup r, from the day of NotClickedSince on, that meets a condition.
func (q *search) recentRollup(condition string, args *arguments) string {
	return fmt.Sprintf("exists (select from hop.rollups r where r.link = l.id and r.tier = %d and r.slot >= %s and %s)",
		store.Day, args.add(int64(store.Day.Slot(q.NotClickedSince))), condition)
}

// lacksLastClick tests whether the link has a recent rollup that format 1 wrote. For
// many links, one pass over the rollups is quicker than a look-up for each.
func (q *search) lacksLastClick(args *arguments) string {
	if q.IDs != nil {
		return q.recentRollup("r.last_click is null", args)
	}
	return fmt.Sprintf("l.id in (select link from hop.rollups where tier = %d and slot >= %s and last_click is null)",
		store.Day, args.add(int64(store.Day.Slot(q.NotClickedSince))))
}

// undecided returns the condition under which filter may have found a link that does not match.
func (q *search) undecided(args *arguments) string {
	conditions := []string{q.mayBeBlocked(args)}
	if q.unfilled {
		conditions = append(conditions, "l.created_at is null")
	}
	if !q.NotClickedSince.IsZero() {
		conditions = append(conditions, q.lacksLastClick(args))
	}
	return "(" + strings.Join(conditions, " or ") + ")"
}

func bigints(ids []store.LinkID) []int64 {
	values := make([]int64, len(ids))
	for i, id := range ids {
		values[i] = int64(id)
	}
	return values
}

func scopeFilter(scope *store.Scope, args *arguments) string {
	conditions := []string{"false"}
	if scope.Owner != "" {
		conditions = append(conditions, "l.workspace = '' and l.owner = "+args.add(bytea(scope.Owner)))
	}
	// "<> ''" lets the planner use the index, which leaves out personal links.
	// Only "=" lets it read that index in order of id.
	switch names := scope.Workspaces; len(names) {
	case 0:
	case 1:
		conditions = append(conditions, "l.workspace <> '' and l.workspace = "+args.add(bytea(names[0])))
	default:
		conditions = append(conditions, "l.workspace <> '' and l.workspace = any ("+args.add(byteas(names))+"::bytea[])")
	}
	return strings.Join(conditions, " or ")
}
