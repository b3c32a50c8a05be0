package pgstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"hop/store"
)

// These timeouts bound one stuck call on a live server, its wait for a
// connection included. The monitor ends all calls sooner on one that is gone.
const (
	readTimeout  = 3 * time.Second
	writeTimeout = 5 * time.Second
	// timePerItem is added to writeTimeout for each part of a change.
	timePerItem = 2 * time.Millisecond
	scanTimeout = 10 * time.Minute
)

// callClass decides how many connections a call competes for. Writes may take
// half of the pool and scans a quarter, so that a redirect's read never queues
// behind them.
type callClass int

const (
	pointReads callClass = iota
	writes
	scans
	// snapshots have connections outside the pool, up to a quarter of its size.
	snapshots
	callClasses
)

// database is the connections to a primary or to a replica.
type database struct {
	name    string
	log     *slog.Logger
	hosts   []*pgxpool.Config
	slots   [callClasses]chan struct{}
	session atomic.Pointer[session]
}

// session is a period during which one server answers without a break.
type session struct {
	// lifetime ends with the session. Its cause is an ErrUnavailable that says why.
	lifetime context.Context
	end      context.CancelCauseFunc
	host     *pgxpool.Config
	pool     *pgxpool.Pool
}

func newDatabase(name, url string, log *slog.Logger) (*database, error) {
	hosts, err := parseAddress(name, url)
	if err != nil {
		return nil, err
	}
	d := &database{name: name, log: log, hosts: hosts}
	size := hosts[0].MaxConns
	quarter := max(size/4, 1)
	for class, share := range [callClasses]int32{pointReads: size, writes: size / 2, scans: quarter, snapshots: quarter} {
		d.slots[class] = make(chan struct{}, share)
	}
	d.endSession(errors.New("not connected yet"))
	return d, nil
}

// endSession fails the calls in progress, and later ones until a new session starts.
func (d *database) endSession(cause error) {
	cause = unavailable(cause)
	ended := &session{}
	ended.lifetime, ended.end = context.WithCancelCause(context.Background())
	ended.end(cause)
	if old := d.session.Swap(ended); old != nil {
		old.end(cause)
	}
}

// connFunc is work that needs a connection.
type connFunc func(context.Context, *pgx.Conn) error

// call runs fn on a pooled connection, and translates its error.
func (d *database) call(caller context.Context, class callClass, timeout time.Duration, fn connFunc) error {
	s := d.session.Load()
	if s.lifetime.Err() != nil {
		return context.Cause(s.lifetime)
	}
	ctx, cancel := context.WithTimeout(caller, timeout)
	defer cancel()
	defer context.AfterFunc(s.lifetime, cancel)()

	select {
	case d.slots[class] <- struct{}{}:
		defer func() { <-d.slots[class] }()
	case <-ctx.Done():
		return s.translateError(caller, ctx.Err())
	}
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return s.translateError(caller, err)
	}
	defer conn.Release()
	return s.translateError(caller, fn(ctx, conn.Conn()))
}

// view runs fn in a snapshot of the database. It has a connection of its own
// and no time limit, since fn may be as slow as its caller likes.
func (d *database) view(caller context.Context, fn connFunc) error {
	s := d.session.Load()
	if s.lifetime.Err() != nil {
		return context.Cause(s.lifetime)
	}
	ctx, cancel := endingWithEither(caller, s.lifetime)
	defer cancel()
	// The sockets must outlast ctx: when it ends, pgx opens one to cancel the query.
	conn, err := pgx.ConnectConfig(ctx, closeSocketsWith(s.lifetime, s.host).ConnConfig)
	if err != nil {
		return s.translateError(caller, err)
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `begin isolation level repeatable read, read only;
		set local statement_timeout = 0; set local idle_in_transaction_session_timeout = 0`)
	if err == nil {
		err = fn(ctx, conn)
	}
	if err == nil {
		// A pooler would otherwise discard its connection to the server.
		_, _ = conn.Exec(ctx, `rollback`)
	}
	return s.translateError(caller, err)
}

// callerError carries an error from the caller's function, which must come
// back as it is even if it looks like one of the network's.
type callerError struct{ error }

func fromCaller(err error) error {
	if err == nil {
		return nil
	}
	return callerError{err}
}

func (s *session) translateError(caller context.Context, err error) error {
	if err == nil || store.IsConflict(err) || errors.Is(err, store.ErrNotFound) {
		return err
	}
	if own, ok := errors.AsType[callerError](err); ok {
		return own.error
	}
	switch {
	case caller.Err() != nil:
		return fmt.Errorf("%w: %w", store.ErrUnavailable, caller.Err())
	case s.lifetime.Err() != nil:
		return context.Cause(s.lifetime)
	}
	return classify(err)
}

var errTooSlow = errors.New(
	"PostgreSQL did not finish in time; it is overloaded, or waits for a lock or a synchronous standby")

// classify wraps an error of pgx in the store's error that it stands for, if any.
func classify(err error) error {
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch code := reply.Code; {
		case code == "53100":
			return fmt.Errorf("%w: PostgreSQL has no room left; free some space on its server (%s)",
				store.ErrDiskFull, reply.Message)
		case code == "XX001", code == "XX002":
			return fmt.Errorf("%w: %w", store.ErrCorrupt, err)
		// A failed connection, a read-only or idle transaction, a forced rollback,
		// a lack of resources, a lock timeout, a shutdown, an I/O error.
		case hasPrefix(code, "08", "25006", "25P03", "40", "53", "55P03", "57", "58"):
			return unavailable(err)
		}
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case !connecting && errors.Is(err, context.DeadlineExceeded):
		return unavailable(errTooSlow)
	case connecting, network, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, pgconn.ErrConnClosed):
		return unavailable(err)
	}
	return err
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", store.ErrUnavailable, err) }

func hasPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
