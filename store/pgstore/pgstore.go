// Package pgstore keeps a store in PostgreSQL 13 or later, where any number of
// nodes can share it. It uses no session state, so it works through a pooler
// in transaction mode.
package pgstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"hop/store"
	"hop/store/internal/segment"
)

// Options configure Open.
type Options struct {
	// Create makes the schema "hop" if the database lacks it. Without it, Open
	// gives store.ErrNoStore.
	Create bool
	// ReplicaURL optionally names a read replica for RedirectLink.
	ReplicaURL string
	// Log records outages and recoveries. It may be nil.
	Log *slog.Logger

	// Tests set these. With a segmentSize, they also update the search index themselves.
	segmentSize, maxIDs int
}

// Store is a store.Store in PostgreSQL.
type Store struct {
	log      *slog.Logger
	primary  *database
	replica  *replica // nil without a ReplicaURL
	watchers store.Watchers
	// createQueue takes the changes that may share a commit.
	createQueue chan queuedCreate

	// origin marks this node's entries in the change log, which it need not read.
	origin atomic.Int64
	// format is the schema's version as last seen. Another node may raise it.
	format atomic.Int64
	// refused is set when a write fails for lack of space or service, until one succeeds.
	refused atomic.Bool
	// filled is set once every link is known to have its filterValues.
	filled  atomic.Bool
	indexer indexer
	maxIDs  int

	stop       context.CancelFunc
	background sync.WaitGroup
}

var _ store.Store = (*Store)(nil)

// Open connects to the database at a postgres:// URL and brings its schema up
// to date. If the URL lists several hosts, the store uses whichever is the
// primary. The parameter pool_max_conns, 16 by default, bounds the pool.
func Open(ctx context.Context, url string, opts Options) (*Store, error) {
	s := &Store{log: opts.Log, createQueue: make(chan queuedCreate)}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	s.origin.Store(rand.Int64())
	s.indexer = indexer{store: s, size: cmp.Or(opts.segmentSize, segment.Size)}
	s.maxIDs = cmp.Or(opts.maxIDs, defaultMaxIDs)
	var err error
	if s.primary, err = newDatabase("database", url, s.log); err != nil {
		return nil, err
	}
	if opts.ReplicaURL != "" {
		if s.replica, err = newReplica(opts.ReplicaURL, s.log); err != nil {
			return nil, err
		}
	}
	if err := prepare(ctx, s.primary, opts.Create); err != nil {
		return nil, err
	}

	lifetime, stop := context.WithCancel(context.Background())
	s.stop = stop
	reader := &logReader{store: s}
	started := make(chan error, 1)
	s.background.Go(func() { s.primary.monitor(lifetime, reader.poll, started) })
	select {
	case err = <-started:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	s.background.Go(func() { s.pruneLoop(lifetime) })
	s.background.Go(func() { s.backfillLoop(lifetime) })
	s.background.Go(func() { s.groupCommitLoop(lifetime) })
	if opts.segmentSize == 0 {
		s.background.Go(func() { s.indexer.run(lifetime) })
	}
	if s.replica != nil {
		s.background.Go(func() { s.replica.monitor(lifetime, pollReplica, make(chan error, 1)) })
		s.background.Go(func() { s.markLoop(lifetime) })
	}
	return s, nil
}

// Watch implements store.Store. A commit whose outcome is unknown is reported
// too, perhaps twice.
func (s *Store) Watch(fn func(store.Notice)) (stop func()) { return s.watchers.Watch(fn) }

// Shared implements store.Store.
func (s *Store) Shared() bool { return true }

// Close implements store.Store.
func (s *Store) Close() error {
	s.stop()
	s.background.Wait()
	return nil
}

// Ready implements store.Store. After a refused write it tries one of its own,
// because a node that is not ready may be sent no other.
func (s *Store) Ready(ctx context.Context) error {
	if s.refused.Load() {
		var b pgx.Batch
		b.Queue(`insert into hop.probe values (convert_to(repeat('x', 100000), 'UTF8'))`)
		b.Queue(`delete from hop.probe where ctid = any (array(select ctid from hop.probe for update skip locked))`)
		return s.writeBatch(ctx, &b)
	}
	if err := s.checkFormat(); err != nil {
		return err
	}
	return s.primary.call(ctx, pointReads, readTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		var readOnly bool
		if err := conn.QueryRow(ctx, `select current_setting('transaction_read_only')::bool`).Scan(&readOnly); err != nil {
			return err
		}
		if readOnly {
			return fmt.Errorf("%w: the database is read-only", store.ErrUnavailable)
		}
		return nil
	})
}

func (s *Store) checkFormat() error { return checkFormat(int(s.format.Load())) }

// ReserveIDs implements store.Store.
func (s *Store) ReserveIDs(ctx context.Context, n uint64) (uint64, error) {
	if n > math.MaxInt64 {
		return 0, errors.New("the counter does not have that many numbers")
	}
	var first uint64
	var b pgx.Batch
	b.Queue(`update hop.counter set next = next + $1 returning next - $1`, n).
		QueryRow(func(row pgx.Row) error { return row.Scan(&first) })
	if err := s.writeBatch(ctx, &b); err != nil {
		return 0, err
	}
	return first, nil
}
