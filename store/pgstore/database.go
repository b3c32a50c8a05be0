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

// lane is a class of calls. Writes may take half of the pool and scans a
// quarter, so that a redirect's read never queues behind them.
type lane int

const (
	quick lane = iota
	writes
	scans
	lanes
)

// database is the way to a primary or to a replica.
type database struct {
	name    string
	log     *slog.Logger
	hosts   []*pgxpool.Config
	slots   [lanes]chan struct{}
	session atomic.Pointer[session]
}

// session is an unbroken spell of contact with one server.
type session struct {
	// life ends with the spell. Its cause is an ErrUnavailable that says why.
	life context.Context
	end  context.CancelCauseFunc
	host *pgxpool.Config
	pool *pgxpool.Pool
}

func newDatabase(name, url string, log *slog.Logger) (*database, error) {
	hosts, err := parseAddress(name, url)
	if err != nil {
		return nil, err
	}
	d := &database{name: name, log: log, hosts: hosts}
	size := hosts[0].MaxConns
	for lane, share := range [lanes]int32{quick: size, writes: size / 2, scans: max(size/4, 1)} {
		d.slots[lane] = make(chan struct{}, share)
	}
	d.endSession(errors.New("not connected yet"))
	return d, nil
}

// endSession fails the calls in progress, and later ones until a new session starts.
func (d *database) endSession(cause error) {
	cause = unavailable(cause)
	ended := &session{}
	ended.life, ended.end = context.WithCancelCause(context.Background())
	ended.end(cause)
	if old := d.session.Swap(ended); old != nil {
		old.end(cause)
	}
}

// call runs fn on a pooled connection, and explains its error.
func (d *database) call(caller context.Context, lane lane, timeout time.Duration, fn func(context.Context, *pgx.Conn) error) error {
	s := d.session.Load()
	if s.life.Err() != nil {
		return context.Cause(s.life)
	}
	ctx, cancel := context.WithTimeout(caller, timeout)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	select {
	case d.slots[lane] <- struct{}{}:
		defer func() { <-d.slots[lane] }()
	case <-ctx.Done():
		return s.explain(caller, ctx.Err())
	}
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return s.explain(caller, err)
	}
	defer conn.Release()
	return s.explain(caller, fn(ctx, conn.Conn()))
}

// view runs fn in a snapshot of the database. It has a connection of its own
// and no time limit, since the caller sets the pace.
func (d *database) view(caller context.Context, fn func(context.Context, *pgx.Conn) error) error {
	s := d.session.Load()
	if s.life.Err() != nil {
		return context.Cause(s.life)
	}
	ctx, cancel := within(caller, s.life)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, tether(ctx, s.host).ConnConfig)
	if err != nil {
		return s.explain(caller, err)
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
	return s.explain(caller, err)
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

func (s *session) explain(caller context.Context, err error) error {
	if err == nil || store.IsConflict(err) || errors.Is(err, store.ErrNotFound) {
		return err
	}
	if own, ok := errors.AsType[callerError](err); ok {
		return own.error
	}
	switch {
	case caller.Err() != nil:
		return fmt.Errorf("%w: %w", store.ErrUnavailable, caller.Err())
	case s.life.Err() != nil:
		return context.Cause(s.life)
	}
	return classify(err)
}

// classify wraps an error of pgx in the store's error that it stands for, if any.
func classify(err error) error {
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch code := reply.Code; {
		case code == "53100":
			return fmt.Errorf("%w: PostgreSQL has no room left; free some space on its server (%s)", store.ErrDiskFull, reply.Message)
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
		return unavailable(errors.New("PostgreSQL did not finish in time; it is overloaded, or waits for a lock or a synchronous standby"))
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
