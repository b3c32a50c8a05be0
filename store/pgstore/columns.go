package pgstore

import (
	"encoding/hex"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"hop/store"
)

// filterValues is one row's values in the columns of hop.links that format 2 added for filters.
type filterValues struct {
	created, updated, starts, expires, maxClicks pgtype.Int8
	terms                                        [][]byte
}

func filterValuesOf(l *store.Link) filterValues {
	seconds := func(t time.Time) pgtype.Int8 {
		if t.IsZero() {
			return pgtype.Int8{}
		}
		return pgtype.Int8{Int64: t.Unix(), Valid: true}
	}
	return filterValues{
		created:   pgtype.Int8{Int64: l.CreatedAt.Unix(), Valid: true},
		updated:   pgtype.Int8{Int64: l.UpdatedAt.Unix(), Valid: true},
		starts:    seconds(l.StartsAt),
		expires:   seconds(l.ExpiresAt),
		maxClicks: pgtype.Int8{Int64: clamp(l.MaxClicks), Valid: l.MaxClicks > 0},
		terms:     byteas(l.Terms()),
	}
}

func byteas[T ~string](texts []T) [][]byte {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i] = bytea(text)
	}
	return values
}

// filterColumns is the filterValues of many rows, as the arguments of unnest.
type filterColumns struct {
	created, updated, starts, expires, maxClicks []pgtype.Int8
	// terms holds each row's array as text, because unnest would flatten an array of arrays.
	terms []string
}

func (c *filterColumns) add(l *store.Link) {
	v := filterValuesOf(l)
	c.created = append(c.created, v.created)
	c.updated = append(c.updated, v.updated)
	c.starts = append(c.starts, v.starts)
	c.expires = append(c.expires, v.expires)
	c.maxClicks = append(c.maxClicks, v.maxClicks)
	array := []byte("{")
	for i, term := range v.terms {
		if i > 0 {
			array = append(array, ',')
		}
		array = hex.AppendEncode(append(array, `\\x`...), term)
	}
	c.terms = append(c.terms, string(array)+"}")
}

// unnestFilterColumns takes the first six arguments of a statement, which arguments returns.
const unnestFilterColumns = `$1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[], $6::text[]`

func (c *filterColumns) arguments(rest ...any) []any {
	return append([]any{c.created, c.updated, c.starts, c.expires, c.maxClicks, c.terms}, rest...)
}
