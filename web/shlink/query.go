package shlink

import (
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"hop/internal/platform/fault"
)

// query hands out a request's parameters, each once, and keeps the first error.
type query struct {
	url.Values
	err error
}

func (q *query) refuse(name, format string, args ...any) {
	if q.err == nil {
		q.err = fault.New(fault.Invalid, format, args...).In(name)
	}
}

// done returns the first error, or refuses a parameter that nothing has read.
func (q *query) done() error {
	for _, name := range slices.Sorted(maps.Keys(q.Values)) {
		if q.Get(name) != "" {
			q.refuse(name, "hop does not support the parameter %.40q here", name)
		}
	}
	return q.err
}

func (q *query) text(name string) string {
	defer q.Del(name)
	return q.Get(name)
}

// list reads name[]=a&name[]=b, or name[0]=a&name[1]=b as PHP's clients write it.
func (q *query) list(name string) []string {
	var all []string
	for key, values := range q.Values {
		if key == name || strings.HasPrefix(key, name+"[") {
			all = append(all, values...)
			q.Del(key)
		}
	}
	return slices.DeleteFunc(all, func(value string) bool { return value == "" })
}

// choice returns one of the options, of which the first is the default.
func (q *query) choice(name string, options ...string) string {
	text := q.text(name)
	if slices.Contains(options, text) {
		return text
	}
	if text != "" {
		q.refuse(name, "%s must be one of %s, not %.40q", name, strings.Join(options, ", "), text)
	}
	return options[0]
}

func (q *query) flag(name string) bool { return q.choice(name, "false", "true") == "true" }

// time returns the zero time for a parameter that was left out.
func (q *query) time(name string) time.Time {
	// An offset's plus arrives as a space unless it was encoded.
	text := strings.ReplaceAll(q.text(name), " ", "+")
	t, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		q.refuse(name, "%s must be a time such as 2027-01-31T09:00:00+01:00, not %.40q", name, text)
	}
	return t
}

// order reads orderBy=FIELD-ASC or FIELD-DESC. The field is empty if it was left out.
func (q *query) order(fields ...string) (field string, ascending bool) {
	text := q.text("orderBy")
	field, direction, _ := strings.Cut(text, "-")
	if text != "" && (!slices.Contains(fields, field) || direction != "" && direction != "ASC" && direction != "DESC") {
		q.refuse("orderBy", "orderBy must be one of %s, followed by -ASC or -DESC, not %.40q", strings.Join(fields, ", "), text)
	}
	return field, direction != "DESC"
}

// everything is the itemsPerPage that asks for one page of all items.
const everything = -1

// pagination describes one page of a list.
type pagination struct {
	CurrentPage        int `json:"currentPage"`
	PagesCount         int `json:"pagesCount"`
	ItemsPerPage       int `json:"itemsPerPage"`
	ItemsInCurrentPage int `json:"itemsInCurrentPage"`
	TotalItems         int `json:"totalItems"`
}

func (q *query) pagination(usualSize int) pagination {
	number := func(name string, usual int) int {
		text := q.text(name)
		n, err := strconv.ParseInt(text, 10, 32)
		if err == nil && (n > 0 || n == everything && name == "itemsPerPage") {
			return int(n)
		}
		if text != "" {
			q.refuse(name, "%s must be a whole number from 1 up, not %.40q", name, text)
		}
		return usual
	}
	return pagination{CurrentPage: number("page", 1), ItemsPerPage: number("itemsPerPage", usualSize)}
}

// span returns where the page starts and the most items that it holds.
func (p pagination) span() (offset, size int) {
	size = p.ItemsPerPage
	if size == everything {
		size = math.MaxInt32
	}
	return int(min(int64(p.CurrentPage-1)*int64(size), math.MaxInt32)), size
}

type page[T any] struct {
	Data       []T        `json:"data"`
	Pagination pagination `json:"pagination"`
}

// pageOf wraps the items that p selected from a list of total.
func pageOf[T any](p pagination, items []T, total int) page[T] {
	if p.ItemsPerPage == everything {
		p.ItemsPerPage = max(total, 1)
	}
	// An empty list still has one page.
	p.PagesCount, p.ItemsInCurrentPage, p.TotalItems = max(total-1, 0)/p.ItemsPerPage+1, len(items), total
	return page[T]{Data: append([]T{}, items...), Pagination: p}
}

// cut returns the page that p selects from a whole list.
func cut[T any](p pagination, all []T) page[T] {
	offset, size := p.span()
	rest := all[min(offset, len(all)):]
	return pageOf(p, rest[:min(size, len(rest))], len(all))
}
