package api

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"hop/internal/platform/fault"
	"hop/internal/platform/text"
)

// IgnoredHeader names the query parameters that a route did not know, and went on without.
const IgnoredHeader = "Hop-Ignored"

// maxIgnored is how many names IgnoredHeader holds.
const maxIgnored = 20

// lenientRoutes holds the ids of the routes that were released before unknown
// query parameters were refused. Programs may rely on that, so these ignore one.
// The list never grows.
var lenientRoutes = []string{
	"addChannel", "addCode", "addDomain", "addUser", "checkLink", "checkStore", "createLink", "createLinks",
	"createToken", "deleteLink", "dismissMissed", "editChannel", "editDomain", "editLink", "editUser", "examine",
	"exportLinks", "getBackup", "getChannel", "getDelivery", "getDomain", "getHistory", "getLanding", "getLink",
	"getLinkStats", "getOpenAPI", "getQRPNG", "getQRSVG", "getReports", "getStats", "getTopLinks", "getUser",
	"importLinks", "listChannels", "listDeliveries", "listDomains", "listInbox", "listLinks", "listMissed",
	"listReports", "listSessions", "listTags", "listTokens", "listUsers", "markRead", "removeChannel",
	"removeDomain", "removeUser", "replayChannel", "replayDelivery", "reportLink", "resolveReports", "revertLink",
	"revokeSession", "revokeToken", "testChannel", "verifyLinks",
}

func (r *route) lenient() bool { return slices.Contains(lenientRoutes, r.id) }

// queryNames returns the names of the query parameters that the route declares.
func (r *route) queryNames() (names []string) {
	for _, p := range r.params {
		if p.in == "query" {
			names = append(names, p.name)
		}
	}
	return names
}

// queryValues is a request's query. Reading a parameter that the route does not
// declare panics, even if the request lacks it, so any test of the route finds the mistake.
type queryValues struct {
	declared []string
	// all also holds the parameters that are not declared.
	all url.Values
}

// Get returns a parameter's first value, or "".
func (q queryValues) Get(name string) string {
	if !q.Has(name) {
		return ""
	}
	return q.all.Get(name)
}

// Has reports whether the parameter was given, even if empty.
func (q queryValues) Has(name string) bool {
	if !slices.Contains(q.declared, name) {
		panic(fmt.Sprintf("a route reads the query parameter %q, which is not among its params", name))
	}
	return q.all.Has(name)
}

// parseQuery refuses what URL.Query would drop silently, which could be
// the domain of a link to delete, or dryRun.
func (c *call) parseQuery(r *route) error {
	all, err := url.ParseQuery(c.r.URL.RawQuery)
	if err != nil {
		return fault.New(fault.Invalid,
			"the query cannot be read (%.100v); write %% as %%25 and ; as %%3B, with & between parameters", err)
	}
	c.params = queryValues{declared: r.queryNames(), all: all}
	if !r.lenient() {
		return c.params.check()
	}
	if ignored := c.params.ignored(); ignored != "" {
		c.w.Header().Set(IgnoredHeader, ignored)
	}
	return nil
}

// check refuses a parameter that is not declared, or is given twice.
func (q queryValues) check() error {
	for _, name := range slices.Sorted(maps.Keys(q.all)) {
		field := text.Truncate(name, 100)
		switch {
		case len(q.declared) == 0:
			return fault.New(fault.Invalid, "%q is not a parameter of this route, which takes none", field).In(field)
		case !slices.Contains(q.declared, name):
			return fault.New(fault.Invalid, "%q is not a parameter of this route, which takes %s",
				field, strings.Join(q.declared, ", ")).In(field)
		case len(q.all[name]) > 1:
			return fault.New(fault.Invalid, "%s can be given only once", name).In(name)
		}
	}
	return nil
}

// ignored returns the value of IgnoredHeader: the names that are not declared, sorted and percent-encoded.
func (q queryValues) ignored() string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(q.all)) {
		if name != "" && !slices.Contains(q.declared, name) && len(names) < maxIgnored {
			// QueryEscape writes a space as "+", and a plus as "%2B".
			names = append(names, strings.ReplaceAll(url.QueryEscape(text.Truncate(name, 40)), "+", "%20"))
		}
	}
	return strings.Join(names, ", ")
}

func (c *call) query(name string) string { return c.params.Get(name) }

// number returns a query parameter that must be a whole number above 0, or 0 if it is absent.
func (c *call) number(name string) (int, error) {
	value := c.query(name)
	n, err := strconv.ParseUint(value, 10, 31)
	if value != "" && (err != nil || n == 0) {
		return 0, fault.New(fault.Invalid, "%s must be a whole number above 0, not %.40q", name, value).In(name)
	}
	return int(n), nil
}

// flag returns a query parameter that must be true or false, or false if it is absent.
func (c *call) flag(name string) (bool, error) {
	value := c.query(name)
	on, err := strconv.ParseBool(value)
	if c.params.Has(name) && err != nil {
		return false, fault.New(fault.Invalid, "%s must be true or false, not %.40q", name, value).In(name)
	}
	return on, nil
}

// moment returns a query parameter that must be a time or a date, or the zero time
// if it is absent. A date means the midnight in UTC that many days after its start.
func (c *call) moment(name string, days int) (time.Time, error) {
	value := c.query(name)
	if value == "" {
		return time.Time{}, nil
	}
	if date, err := time.Parse(time.DateOnly, value); err == nil {
		return date.AddDate(0, 0, days), nil
	}
	t, err := time.Parse(time.RFC3339, value)
	if err != nil {
		return t, fault.New(fault.Invalid,
			"%s must be a date such as 2027-01-31 or a time such as 2027-01-31T18:00:00Z, with a + written %%2B, not %.40q",
			name, value).In(name)
	}
	return t, nil
}
