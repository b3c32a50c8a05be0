package dashboard

import (
	"net/url"
	"path"
	"strings"
)

// ownPage returns the dashboard page that a form or a query names, or the list
// of links if it names anything else. A path such as /-/../CODE would let a
// stranger's short link take over after a sign-in.
func ownPage(named string) string {
	u, err := url.Parse(named)
	if err != nil || !strings.HasPrefix(named, "/-/") || u.Path != path.Clean(u.Path) || strings.Contains(u.Path, `\`) {
		return "/-/links"
	}
	return u.RequestURI()
}

// address adds a query to a path, from names and values in turn. It leaves out
// empty values.
func address(path string, pairs ...string) string {
	return amended(path, nil, pairs...)
}

// amended is address on top of an existing query.
func amended(path string, query url.Values, pairs ...string) string {
	q := url.Values{}
	for name := range query {
		q.Set(name, query.Get(name))
	}
	for i := 0; i < len(pairs); i += 2 {
		q.Set(pairs[i], pairs[i+1])
	}
	for name := range q {
		if q.Get(name) == "" {
			q.Del(name)
		}
	}
	if len(q) == 0 {
		return path
	}
	return path + "?" + q.Encode()
}
