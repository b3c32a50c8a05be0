package pgstore

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"hop/store"
)

const (
	// markInterval is also how far a replica may lag and still be used.
	markInterval   = 10 * time.Second
	replicaTimeout = 500 * time.Millisecond
)

type replica struct {
	*database
	fence fence
}

func newReplica(url string, log *slog.Logger) (*replica, error) {
	d, err := newDatabase("replica", url, log)
	return &replica{database: d, fence: fence{closed: make(chan struct{}, 1)}}, err
}

func pollReplica(ctx context.Context, conn *pgx.Conn, _ bool) (pollResult, error) {
	got := pollResult{deliver: func(bool) {}}
	err := conn.QueryRow(ctx, `select pg_postmaster_start_time() from hop.meta`).Scan(&got.started)
	return got, err
}

// RedirectLink is Link for a redirect's cache miss. It asks the replica, if
// there is one, and the primary whenever the replica is down, lacks the code or
// may be behind. It never returns a version older than one that this node's
// watchers had been told of when it was called.
func (s *Store) RedirectLink(ctx context.Context, key store.Key) (store.Link, error) {
	if s.replica != nil {
		if m := s.replica.fence.mark(); m != (mark{}) {
			const sql = linkByCode + ` and exists (select from hop.changes where xid = $3 and origin = $4)`
			l, err := s.replica.link(ctx, replicaTimeout, sql, bytea(key.Domain), bytea(key.Code), m.xid, m.origin)
			if err == nil && s.replica.fence.accepts(m, &l) {
				return l, nil
			}
		}
	}
	return s.Link(ctx, key)
}

// mark is an empty entry of the change log, with a random origin. A replica
// that shows it has all that was committed before it. Unlike a position in the
// write-ahead log, it also proves that the replica follows this very primary.
type mark struct{ xid, origin int64 }

// fence knows which of a replica's answers are recent enough: those that come
// with the required mark, and are not below a version reported to the watchers since then.
type fence struct {
	// closed asks for a new mark at once.
	closed chan struct{}

	mu sync.RWMutex
	// epochs holds the required mark and up to two later ones. It is empty while
	// the fence is closed.
	epochs []*epoch
}

// epoch is a mark and the updates that were reported from just before it was
// written until the next epoch began.
type epoch struct {
	mark     mark // zero until it is written
	versions map[store.LinkID]uint64
}

// mark returns the required mark, or zero if the replica must not be used.
func (f *fence) mark() mark {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if len(f.epochs) == 0 {
		return mark{}
	}
	return f.epochs[0].mark
}

func (f *fence) accepts(m mark, l *store.Link) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, s := range f.epochs {
		if l.Version < s.versions[l.ID] {
			return false
		}
	}
	return len(f.epochs) > 0 && f.epochs[0].mark == m
}

func (f *fence) noteUpdates(links []entryLink) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.epochs) == 0 {
		return
	}
	versions := f.epochs[len(f.epochs)-1].versions
	for _, l := range links {
		if l.Updated > versions[l.ID] {
			versions[l.ID] = l.Updated
		}
	}
}

// close makes the fence refuse every answer until a mark has been written after this call.
func (f *fence) close() {
	f.mu.Lock()
	f.epochs = nil
	f.mu.Unlock()
	select {
	case f.closed <- struct{}{}:
	default:
	}
}

// advance begins an epoch and has write store its mark. If that fails, the epoch
// stays open for the next call, and the marks before it stay valid.
func (f *fence) advance(write func() (mark, error)) error {
	f.mu.Lock()
	if len(f.epochs) == 0 || f.epochs[len(f.epochs)-1].mark != (mark{}) {
		f.epochs = append(f.epochs, &epoch{versions: map[store.LinkID]uint64{}})
	}
	next := f.epochs[len(f.epochs)-1]
	f.mu.Unlock()

	m, err := write()
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	next.mark = m
	if len(f.epochs) > 2 {
		f.epochs = f.epochs[1:]
	}
	return nil
}

func (s *Store) markLoop(lifetime context.Context) {
	for {
		select {
		case <-lifetime.Done():
			return
		case <-s.replica.fence.closed:
		case <-time.After(markInterval):
		}
		if err := s.writeMark(lifetime); err != nil && lifetime.Err() == nil {
			s.log.Debug("no mark was written for the replica", "error", err)
		}
	}
}

func (s *Store) writeMark(ctx context.Context) error {
	return s.replica.fence.advance(func() (mark, error) {
		m := mark{origin: rand.Int64()}
		b := begin(writeTimeout)
		b.Queue(`insert into hop.changes (origin, entry) values ($1, '{}') returning xid`, m.origin).
			QueryRow(func(row pgx.Row) error { return row.Scan(&m.xid) })
		b.Queue(`commit`)
		err := s.primary.call(ctx, writes, writeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
			return conn.SendBatch(ctx, b).Close()
		})
		return m, err
	})
}
