package api

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"hop/internal/platform/fault"
)

const maxPage = 1000

// Paged is the part of a list that leads to its next page.
type Paged struct {
	Next string `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// NextCursor returns the cursor of the next page, or "" on the last.
func (p Paged) NextCursor() string { return p.Next }

// pageParams returns a route's own parameters, and those that pageOf reads.
func pageParams(own ...param) []param {
	return append(own, query("limit", "From 1 to 1,000, which is the default"), query("cursor", "The next of the page before"))
}

// pageLimit returns 0 if the query has no limit.
func (c *call) pageLimit() (int, error) {
	limit, err := c.number("limit")
	if err == nil && limit > maxPage {
		err = fault.New(fault.Invalid, "limit must be from 1 to %d, not %d", maxPage, limit).In("limit")
	}
	return limit, err
}

// pageOf sorts a whole list by key, and returns the page that the query asks for.
// The cursor is a key, so a page stays right when earlier items come or go.
func pageOf[T any](c *call, all []T, key func(T) string) ([]T, Paged, error) {
	limit, err := c.pageLimit()
	if err != nil {
		return nil, Paged{}, err
	}
	limit = cmp.Or(limit, maxPage)
	after, err := base64.RawURLEncoding.DecodeString(c.query("cursor"))
	if err != nil {
		return nil, Paged{}, fault.BadCursor()
	}
	rest := slices.DeleteFunc(all, func(item T) bool { return key(item) <= string(after) })
	slices.SortFunc(rest, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	if len(rest) <= limit {
		return rest, Paged{}, nil
	}
	return rest[:limit], Paged{Next: base64.RawURLEncoding.EncodeToString([]byte(key(rest[limit-1])))}, nil
}

// newestFirst returns a key for pageOf that sorts later times before earlier ones.
func newestFirst(t time.Time, id string) string {
	return fmt.Sprintf("%016x%s", math.MaxInt64-t.Unix(), id)
}
