package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"hop/internal/access"
	"hop/internal/platform/fault"
	"hop/store"
)

// The sizes of a page of entries.
const (
	DefaultPage = 100
	MaxPage     = 1000
)

// Config is what a Log needs.
type Config struct {
	Store store.Store
	// Since returns when a workspace was made, or an error if the caller knows
	// of none by that name. Earlier entries are those of a removed workspace.
	Since func(context.Context, access.Caller, store.Workspace) (time.Time, error)
}

// Log reads the entries, and removes old ones.
type Log struct{ cfg Config }

// New returns a Log.
func New(c Config) *Log { return &Log{cfg: c} }

// Filter selects a page of entries. Each field that is set must hold.
type Filter struct {
	Actor string
	// Action is an action, or its part before the dot.
	Action    string
	Workspace store.Workspace
	// From is the earliest time, and To the time before which the entries end.
	From, To time.Time
	// Limit is 0 for DefaultPage.
	Limit  int
	Cursor string
}

// Page is some entries, newest first.
type Page struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty" doc:"The cursor of the next page; absent on the last"`
}

// entryRange is a range of records that holds entries in order of time.
type entryRange struct {
	table  store.Table[Entry]
	prefix string
	from   time.Time
}

// List returns a page of the entries that the caller may read.
func (l *Log) List(ctx context.Context, caller access.Caller, f Filter) (Page, error) {
	ranges, err := l.ranges(ctx, caller, f)
	if err != nil {
		return Page{}, err
	}
	if err := f.check(); err != nil {
		return Page{}, err
	}
	var rows []store.Row[Entry]
	for _, s := range ranges {
		found, err := l.read(ctx, s, f)
		if err != nil {
			return Page{}, fmt.Errorf("reading the audit log: %w", err)
		}
		rows = append(rows, found...)
	}
	slices.SortFunc(rows, func(a, b store.Row[Entry]) int { return strings.Compare(b.Key, a.Key) })
	page := Page{Entries: []Entry{}}
	if len(rows) > f.Limit {
		rows = rows[:f.Limit]
		page.Next = rows[f.Limit-1].Key
	}
	for _, row := range rows {
		page.Entries = append(page.Entries, row.Value)
	}
	return page, nil
}

func (l *Log) ranges(ctx context.Context, caller access.Caller, f Filter) ([]entryRange, error) {
	if err := caller.CheckSomewhere(access.ReadAudit); err != nil {
		return nil, err
	}
	scope := caller.ScopeOf(access.ReadAudit)
	switch {
	case scope == nil && f.Workspace == "":
		return []entryRange{{table: entries, from: f.From}}, nil
	case scope == nil && storable(f.Workspace): // an admin also reads about removed workspaces
		return []entryRange{{workspaceEntries, workspacePrefix(f.Workspace), f.From}}, nil
	case f.Workspace != "":
		scope = &store.Scope{Workspaces: []store.Workspace{f.Workspace}}
	}
	var ranges []entryRange
	for _, name := range scope.Workspaces {
		since, err := l.cfg.Since(ctx, caller, name)
		if err != nil {
			return nil, err
		}
		if err := caller.CheckOn(access.ReadAudit, access.In(name)); err != nil {
			return nil, err
		}
		if since.Before(f.From) {
			since = f.From
		}
		ranges = append(ranges, entryRange{workspaceEntries, workspacePrefix(name), since})
	}
	return ranges, nil
}

// storable reports whether a name, which may be no workspace's, can be part of a key.
func storable(name store.Workspace) bool {
	return len(name) <= 100 && !strings.ContainsFunc(string(name), func(r rune) bool { return r <= ' ' || r > '~' })
}

// check refuses a bad filter, and fills in defaults.
func (f *Filter) check() error {
	if f.Limit == 0 {
		f.Limit = DefaultPage
	}
	switch {
	case f.Limit < 1 || f.Limit > MaxPage:
		return fault.New(fault.Invalid, "limit must be from 1 to %d, not %d", MaxPage, f.Limit).In("limit")
	case len(f.Cursor) > 64 || strings.Trim(f.Cursor, "0123456789abcdef") != "":
		return fault.BadCursor()
	case !slices.ContainsFunc(Actions(), f.wantsAction):
		return fault.New(fault.Invalid, "%s is not an action, such as %s, or a kind of target, such as token",
			fault.Quote(f.Action), TokenCreated).In("action")
	case !f.To.IsZero() && !f.From.Before(f.To):
		return fault.New(fault.Invalid, "the period must start before it ends").In("from")
	}
	return nil
}

func (f *Filter) wantsAction(a Action) bool {
	return f.Action == "" || string(a) == f.Action || strings.HasPrefix(string(a), f.Action+".")
}

func (f *Filter) wants(e *Entry) bool {
	return f.wantsAction(e.Action) && (f.Actor == "" || store.Fold(f.Actor) == store.Fold(string(e.Actor)))
}

// read returns up to f.Limit+1 matching entries of a range, so that List can tell
// whether another page follows. Their keys lack the range's prefix.
func (l *Log) read(ctx context.Context, s entryRange, f Filter) (found []store.Row[Entry], err error) {
	before := f.Cursor
	if end := timeKey(f.To); !f.To.IsZero() && (before == "" || end < before) {
		before = end
	}
	keys := store.RecordRange{Prefix: s.prefix, Reverse: true, Limit: f.Limit + 1}
	if before != "" {
		keys.After = s.prefix + before
	}
	for first := timeKey(s.from); ; keys.Limit = MaxPage {
		rows, err := s.table.List(ctx, l.cfg.Store, keys)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			keys.After = row.Key
			row.Key = row.Key[len(s.prefix):]
			if row.Key < first || len(found) > f.Limit {
				return found, nil
			}
			if f.wants(&row.Value) {
				found = append(found, row)
			}
		}
		if len(rows) < keys.Limit || len(found) > f.Limit {
			return found, nil
		}
	}
}

// Prune removes the entries from before a time.
func (l *Log) Prune(ctx context.Context, before time.Time) error {
	for {
		rows, err := entries.List(ctx, l.cfg.Store, store.RecordRange{Limit: MaxPage})
		if err != nil {
			return fmt.Errorf("reading the audit log: %w", err)
		}
		rows = slices.DeleteFunc(rows, func(row store.Row[Entry]) bool { return row.Key >= timeKey(before) })
		if len(rows) == 0 {
			return nil
		}
		var change store.Change
		for _, row := range rows {
			row.Version = store.AnyVersion
			change.Records = append(change.Records, entries.Delete(row))
			if row.Value.Workspace != "" {
				row.Key = workspacePrefix(row.Value.Workspace) + row.Key
				change.Records = append(change.Records, workspaceEntries.Delete(row))
			}
		}
		if err := l.cfg.Store.Commit(ctx, change); err != nil {
			return fmt.Errorf("removing old entries of the audit log: %w", err)
		}
	}
}
