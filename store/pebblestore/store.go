// Package pebblestore keeps hop's data in Pebble, an embedded key-value store,
// in a directory that one process has open at a time.
//
// keys.go has the layout, commit.go and group.go the way of a write, and
// disk.go what happens when space runs out.
package pebblestore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"hop/store"
)

// Store implements store.Store.
type Store struct {
	dir     string
	log     logger
	cache   int64
	disk    *disk
	dirLock io.Closer

	mu      sync.RWMutex
	current *handle // nil once closed
	// opening is closed after the first try at opening for writing.
	opening chan error
	// failure is why the database could not be opened for writing.
	failure atomic.Pointer[error]

	locks     keyLocks
	gathering gathering
	unsynced  unsynced
	watchers  store.Watchers

	closeOnce  sync.Once
	closing    chan struct{}
	supervised chan struct{} // closed when supervise has returned
}

var _ store.Store = (*Store)(nil)

// handle is one opening of the database. It is closed only once it has no users.
type handle struct {
	db       *pebble.DB
	writable bool
	users    sync.WaitGroup
}

var errClosed = fmt.Errorf("%w: it is closed", store.ErrUnavailable)

// acquire returns the open database. The caller must call users.Done.
func (s *Store) acquire(ctx context.Context) (*handle, error) {
	if err := s.interrupted(ctx); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.current == nil {
		return nil, errClosed
	}
	s.current.users.Add(1)
	return s.current, nil
}

// acquireToWrite is acquire, once the first try at opening for writing has ended.
func (s *Store) acquireToWrite(ctx context.Context) (*handle, error) {
	select {
	case <-s.opening:
	default:
		if err := s.disk.await(s.opening); err != nil {
			return nil, cmp.Or(s.disk.admit(0), err)
		}
	}
	return s.acquire(ctx)
}

// swap makes next the open database, and closes the one before it when its
// users have left.
func (s *Store) swap(next *handle) error {
	s.mu.Lock()
	old := s.current
	s.current = next
	s.mu.Unlock()
	if old == nil {
		return nil
	}
	old.users.Wait()
	if old.writable && s.disk.admit(0) == nil {
		s.emptyLog(old.db)
	}
	return old.db.Close()
}

// emptyLog makes the next start quick, whatever was written. It may give up,
// because the log still has everything.
func (s *Store) emptyLog(db *pebble.DB) {
	flushed, err := db.AsyncFlush()
	if err != nil {
		s.log.Errorf("flush: %v", err)
		return
	}
	select {
	case <-flushed:
	case <-time.After(2 * s.disk.poll):
	}
}

func (s *Store) interrupted(ctx context.Context) error {
	select {
	case <-s.closing:
		return errClosed
	default:
		return ctx.Err()
	}
}

// Close implements store.Store. If a write is waiting for disk space, it
// returns an error and leaves the closing to finish when there is some.
func (s *Store) Close() (err error) {
	s.closeOnce.Do(func() {
		close(s.closing)
		done := make(chan error, 1)
		go func() {
			<-s.supervised
			done <- errors.Join(s.swap(nil), s.dirLock.Close())
		}()
		err = s.disk.await(done)
	})
	return err
}

// Ready implements store.Store.
func (s *Store) Ready(ctx context.Context) error {
	h, err := s.acquireToWrite(ctx)
	if err != nil {
		return err
	}
	defer h.users.Done()
	return s.admit(h, 0)
}

// admit returns why a write of this many bytes must be refused, or nil.
func (s *Store) admit(h *handle, size int) error {
	if err := s.disk.admit(size); err != nil {
		return err
	}
	if failure := s.failure.Load(); failure != nil {
		return fmt.Errorf("%w for writing; check the disk and restart hop: %w", store.ErrUnavailable, *failure)
	}
	if !h.writable {
		return fmt.Errorf("%w: there is space again, and hop is reopening its store for writing; try again shortly", store.ErrDiskFull)
	}
	return nil
}

// Watch implements store.Store.
func (s *Store) Watch(fn func(store.Notice)) (stop func()) { return s.watchers.Watch(fn) }

// Shared implements store.Store.
func (s *Store) Shared() bool { return false }

// view is the store at one moment. It may hold commits that are not yet durable.
type view struct {
	pebble.Reader
	// interrupted returns why a long read should stop, or nil.
	interrupted func() error
}

func (s *Store) view(ctx context.Context, fn func(view) error) error {
	h, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer h.users.Done()
	snapshot := h.db.NewSnapshot()
	defer snapshot.Close()
	return fn(view{snapshot, func() error { return s.interrupted(ctx) }})
}

// span is the keys from lower up to, but without, upper.
type span struct {
	lower, upper []byte
	reverse      bool
}

func prefixed(prefix ...byte) span { return span{lower: prefix, upper: prefixEnd(prefix)} }

// errStop ends a scan without an error.
var errStop = errors.New("stop")

// scan calls fn for each entry of the span. The bytes are valid only during the call.
func (v view) scan(sp span, fn func(key, value []byte) error) error {
	if bytes.Compare(sp.lower, sp.upper) >= 0 {
		return nil
	}
	it, err := v.NewIter(&pebble.IterOptions{LowerBound: sp.lower, UpperBound: sp.upper})
	if err != nil {
		return readError(err)
	}
	defer it.Close()
	first, next := it.First, it.Next
	if sp.reverse {
		first, next = it.Last, it.Prev
	}
	for n, ok := 1, first(); ok; n, ok = n+1, next() {
		if n%256 == 0 {
			if err := v.interrupted(); err != nil {
				return err
			}
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return readError(err)
		}
		if err := fn(it.Key(), value); errors.Is(err, errStop) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return readError(it.Error())
}

// get returns a copy of a key's value, or nil if there is none.
func get(r pebble.Reader, key []byte) ([]byte, error) {
	value, closer, err := r.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, readError(err)
	}
	defer closer.Close()
	return append([]byte{}, value...), nil
}

// readError gives one of Pebble's errors its meaning in the store package.
func readError(err error) error {
	switch {
	case err == nil, errors.Is(err, store.ErrCorrupt):
		return err
	case pebble.IsCorruptionError(err):
		return fmt.Errorf("%w: %w", store.ErrCorrupt, err)
	}
	return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
}

// logger adapts slog to Pebble.
type logger struct {
	*slog.Logger
	exit func(status int)
}

func (l logger) Infof(format string, args ...any) {
	if l.Enabled(context.Background(), slog.LevelDebug) {
		l.Debug("pebble", "detail", fmt.Sprintf(format, args...))
	}
}

func (l logger) Errorf(format string, args ...any) {
	l.Error("the store reported an error", "error", fmt.Sprintf(format, args...))
}

// Fatalf must not return: Pebble would report a failed write as a success.
func (l logger) Fatalf(format string, args ...any) {
	l.Error("the store cannot go on, so hop is stopping; check the disk and start it again", "error", fmt.Sprintf(format, args...))
	l.exit(1)
}
