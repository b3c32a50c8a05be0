package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"hop/internal/links"
)

// statsAddress is the address of a page of statistics. Unlike amended, it keeps
// "domain=" and "workspace=", which pick the default domain and personal links.
type statsAddress struct {
	path  string
	query url.Values
}

func (r *request) statsAddress() statsAddress {
	query := url.Values{}
	for name := range r.form.Values {
		if value := r.form.Get(name); value != "" || name == "domain" || name == "workspace" {
			query.Set(name, value)
		}
	}
	return statsAddress{r.d.base + r.URL.Path, query}
}

func (a statsAddress) at(path string) statsAddress { return statsAddress{path, a.query} }

func (a statsAddress) with(name, value string) statsAddress {
	a.query = maps.Clone(a.query)
	a.query.Set(name, value)
	return a
}

func (a statsAddress) without(names ...string) statsAddress {
	a.query = maps.Clone(a.query)
	for _, name := range names {
		a.query.Del(name)
	}
	return a
}

// ofLink returns a link's page with the same period and filters.
func (a statsAddress) ofLink(path string) statsAddress {
	return a.at(path).without(links.ConditionNames()...).without(groupField)
}

// fields returns the query as hidden fields, with each name as a Label.
func (a statsAddress) fields() (fields []option) {
	for _, name := range slices.Sorted(maps.Keys(a.query)) {
		fields = append(fields, option{Value: a.query.Get(name), Label: name})
	}
	return fields
}

func (a statsAddress) String() string { return strings.TrimSuffix(a.path+"?"+a.query.Encode(), "?") }
