package pgstore

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

// The change log, hop.changes, has a row for each commit that watchers must
// be told of, under the id of its transaction. Ids are not issued in the order of
// commits, so a reader remembers which transactions were still running when it
// last looked, and asks for those again.

const (
	pruneInterval = time.Minute
	// maxBacklog is how many entries a reader takes at once.
	// A reader that is further behind tells its watchers to reset.
	maxBacklog = 20000
)

// entry is a row of the log. Nodes of different releases share its JSON.
type entry struct {
	Links []entryLink  `json:"links,omitempty"`
	Kinds []store.Kind `json:"kinds,omitempty"`
}

type entryLink struct {
	ID     store.LinkID `json:"id"`
	Domain string       `json:"domain,omitempty"`
	Codes  []store.Code `json:"codes"`
	// Updated is the version that an update stored, and 0 for a create.
	Updated uint64 `json:"updated,omitempty"`
}

func entryOf(change *store.Change) (entry, bool) {
	notice, ok := change.Notice()
	e := entry{Kinds: notice.Kinds}
	for i, l := range linksOf(change) {
		e.Links = append(e.Links, entryLink{ID: l.ID, Domain: l.Domain, Codes: l.Codes})
		if i >= len(change.Creates) {
			e.Links[i].Updated = l.Version
		}
	}
	return e, ok
}

func queueEntry(b *pgx.Batch, origin int64, e entry) {
	encoded, _ := json.Marshal(e) // holds nothing that can fail
	b.Queue(`insert into hop.changes (origin, entry) values ($1, $2)`, origin, encoded)
}

// notifyWatchers reports an entry to the watchers. It first tells the fence, so
// that a watcher who reads the link again cannot get the old one from the replica.
func (s *Store) notifyWatchers(e entry) {
	if len(e.Links)+len(e.Kinds) == 0 {
		return
	}
	if s.replica != nil {
		s.replica.fence.noteUpdates(e.Links)
	}
	notice := store.Notice{Kinds: e.Kinds}
	for _, l := range e.Links {
		notice.Links = append(notice.Links, store.LinkNotice{ID: l.ID, Domain: l.Domain, Codes: l.Codes})
	}
	s.watchers.Notify(notice)
}

func (s *Store) notifyReset() {
	if s.replica != nil {
		s.replica.fence.close()
	}
	s.watchers.Notify(store.Notice{Reset: true})
}

// position is how far a reader has come. Each entry that it has not seen is
// above top or among running.
type position struct {
	// top is the highest id seen in the log. A snapshot's own upper bound would
	// not do: after a crash, ids that wrote nothing durable are issued again.
	top     int64
	running []int64
	round   int64
}

type logReader struct {
	store *Store
	at    atomic.Pointer[position]
}

// readLog returns the state of the log on each row, and at least one row.
// Entries from beyond the snapshot came with pg_dump from another cluster.
// A reader that is too far behind gets no entries. It would not use them, and
// receiving them can take so long that the monitor reports an outage.
const readLog = `
	with state as materialized (
		select format, prune_round, pg_snapshot_xmax(pg_current_snapshot())::text::bigint as horizon,
			array(select pg_snapshot_xip(pg_current_snapshot())::text::bigint) as running
		from hop.meta
	), unseen as materialized (
		(select * from hop.changes where xid > $1 and xid < (select horizon from state) order by xid limit $3)
		union all select * from hop.changes where xid = any ($2)
	), backlog as (
		select count(*) >= $3 as behind from unseen
	)
	select pg_is_in_recovery(), pg_postmaster_start_time(), format, prune_round, running,
		(select coalesce(max(xid), 0) from hop.changes where xid < (select horizon from state)), behind, origin, entry
	from state cross join backlog left join unseen on not behind order by xid`

func (r *logReader) poll(ctx context.Context, conn *pgx.Conn, fresh bool) (pollResult, error) {
	from, limit := r.at.Load(), maxBacklog
	if fresh {
		from, limit = &position{}, 0
	}
	type row struct {
		origin *int64
		entry  []byte
	}
	var (
		got     pollResult
		to      position
		standby bool
		behind  bool
		format  int64
		next    row
		unseen  []row
	)
	err := each(ctx, conn, readLog, []any{from.top, from.running, limit},
		[]any{&standby, &got.started, &format, &to.round, &to.running, &to.top, &behind, &next.origin, &next.entry}, func() error {
			if next.origin != nil {
				unseen = append(unseen, next)
			}
			return nil
		})
	switch {
	case err != nil:
		return pollResult{}, err
	case standby:
		return pollResult{}, errStandby
	}
	got.deliver = func(reset bool) {
		s := r.store
		r.at.Store(&to)
		s.format.Store(format)
		if reset || behind || to.round != from.round && to.round != from.round+1 {
			s.notifyReset()
			return
		}
		for _, row := range unseen {
			if *row.origin == s.origin.Load() {
				continue
			}
			var e entry
			if json.Unmarshal(row.entry, &e) != nil {
				s.notifyReset()
				return
			}
			s.notifyWatchers(e)
		}
	}
	return got, nil
}

func (s *Store) pruneLoop(lifetime context.Context) {
	for {
		if err := s.prune(lifetime, pruneInterval); err != nil && lifetime.Err() == nil {
			s.log.Debug("the change log was not pruned", "error", err)
		}
		select {
		case <-lifetime.Done():
			return
		case <-time.After(pruneInterval / 2):
		}
	}
}

// prune starts a new round unless some node did within the interval. A round
// removes the entries that were visible when the one before began. So a reader
// has missed nothing unless two rounds passed between its polls.
func (s *Store) prune(ctx context.Context, interval time.Duration) error {
	b := begin(writeTimeout)
	b.Queue(`with due as (
			select prune_horizon as horizon, pg_snapshot_xmax(pg_current_snapshot()) as latest from hop.meta
			where pruned_at not between now() - $1::interval and clock_timestamp() for update skip locked
		), round as (
			-- A horizon from the future came from another cluster, and proves nothing.
			update hop.meta set prune_round = prune_round + case when pg_snapshot_xmax(horizon) > latest then 2 else 1 end,
				prune_horizon = pg_current_snapshot(), pruned_at = now() from due
		)
		delete from hop.changes using due where pg_visible_in_snapshot(xid::text::xid8, horizon) or xid::text::xid8 >= latest`, interval)
	b.Queue(`commit`)
	return s.primary.call(ctx, scans, pruneInterval, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.SendBatch(ctx, b).Close()
	})
}
