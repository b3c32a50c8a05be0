package links

import (
	"fmt"
	"slices"
	"strings"

	"hop/internal/accounts/audit"
	"hop/store"
)

// Trail is what one piece of work has put in the audit log: for each workspace, one entry
// for all its purges and one for each direction of its moves. Each batch of the work stores
// the entries again with the new counts. The JSON names are part of the stored format.
type Trail struct {
	// Cause ends the detail of each entry, as in "by retention". It may be empty.
	Cause   string       `json:"cause,omitempty"`
	Entries []TrailEntry `json:"entries,omitempty"`
}

// TrailEntry is an entry of the audit log, and the number of links that it covers.
type TrailEntry struct {
	audit.Running
	Links uint64 `json:"links"`
}

func (t Trail) writes() []store.RecordWrite {
	var writes []store.RecordWrite
	for _, e := range t.Entries {
		if e.Links > 1 {
			e.Entry.Target = fmt.Sprintf("%d links", e.Links)
		}
		writes = append(writes, e.Writes(strings.TrimSpace(e.Entry.Detail+" "+t.Cause))...)
	}
	return writes
}

// audit counts a link in the entry for its workspace.
func (b *Batch) audit(action audit.Action, l *store.Link, detail string) {
	at := slices.IndexFunc(b.trail.Entries, func(e TrailEntry) bool {
		return e.Entry.Action == action && e.Entry.Workspace == l.Workspace && e.Entry.Detail == detail
	})
	if at >= 0 {
		b.trail.Entries[at].Links++
		return
	}
	entry := audit.Entry{
		Time: b.clock(), Actor: b.caller.Name, Action: action, Target: b.domains.ShortURL(l.Key()), Workspace: l.Workspace, Detail: detail,
	}
	b.trail.Entries = append(b.trail.Entries, TrailEntry{Running: entry.Begin(), Links: 1})
}

// auditMove records a link's move, if it has moved. Each workspace gets an entry, and neither entry names the other workspace.
func (b *Batch) auditMove(before, after *store.Link) {
	if before.Workspace == after.Workspace {
		return
	}
	if before.Workspace != "" {
		b.audit(audit.LinkMoved, before, "out of this workspace")
	}
	if after.Workspace != "" {
		b.audit(audit.LinkMoved, after, "into this workspace")
	}
}
