package dashboard

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"hop/internal/links"
	"hop/store"
)

const (
	// maxEarlierPages bounds how many pages one can go back, and so the length of a URL.
	maxEarlierPages = 50
	// maxCountedAtOnce is the most links that a user can have for the list to
	// come with its total. Counting may read every link, so with more of them
	// it is left to a second request.
	maxCountedAtOnce = links.MaxPage
)

// pager is the list's page number and total, and the ways to its other pages.
//
// A cursor leads only forward. So a page's query holds, besides its own
// "cursor" and its number as "page", the cursors before it as "earlier".
type pager struct {
	Number int
	// First, Previous and Next are URLs. Each is empty if there is no such page.
	First, Previous, Next string
	// Total is nil if the links were not counted. Count is then the URL of this page with the total.
	Total *uint64
	Count string
}

// newPager makes the pager of the page that a query names. next is the next page's cursor, if any.
func (d *Dashboard) newPager(query url.Values, next string) pager {
	pageAt := func(number int, cursors []string) string {
		pairs := []string{"created", "", "count", "", "page", "", "cursor", "", "earlier", ""}
		if last := len(cursors) - 1; last >= 0 {
			earlier := strings.Join(cursors[max(last-maxEarlierPages, 0):last], ".")
			pairs = append(pairs, "page", strconv.Itoa(number), "cursor", cursors[last], "earlier", earlier)
		}
		return d.base + amended("/-/links", query, pairs...)
	}
	p := pager{Number: 1, Count: d.base + amended("/-/links", query, "created", "", "count", "on")}
	var cursors []string
	if cursor := query.Get("cursor"); cursor != "" {
		earlier := strings.FieldsFunc(query.Get("earlier"), func(r rune) bool { return r == '.' })
		number, _ := strconv.Atoi(query.Get("page")) // without one, it follows from the cursors
		p.Number = max(number, len(earlier)+2)
		if len(earlier) > 0 || p.Number == 2 {
			p.Previous = pageAt(p.Number-1, earlier)
		}
		if p.Number > 2 {
			p.First = pageAt(1, nil)
		}
		cursors = slices.Concat(earlier, []string{cursor})
	}
	if next != "" {
		p.Next = pageAt(p.Number+1, append(cursors, next))
	}
	return p
}

// total returns how many links a filter finds, given its present page. It
// returns nil if that could take long, unless always is set.
func (d *Dashboard) total(r *request, filter links.Filter, page links.Page, always bool) (*uint64, error) {
	if filter.Cursor == "" && page.Next == "" {
		return new(uint64(len(page.Links))), nil
	}
	if !always {
		many, err := d.seesManyLinks(r, filter)
		if many || err != nil {
			return nil, err
		}
	}
	selection, err := d.cfg.Links.Select(r.Context(), r.caller, filter.Selection)
	if err != nil {
		return nil, err
	}
	n, err := selection.Count(r.Context())
	return &n, err
}

// seesManyLinks heeds only the filter's choice of workspace.
func (d *Dashboard) seesManyLinks(r *request, filter links.Filter) (bool, error) {
	all, err := d.cfg.Links.Select(r.Context(), r.caller, links.Selection{Status: "all", Workspace: filter.Workspace, Personal: filter.Personal})
	if err != nil {
		return false, err
	}
	_, next, err := all.IDs(r.Context(), store.Cursor{}, maxCountedAtOnce)
	return next != store.Cursor{}, err
}
