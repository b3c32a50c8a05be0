package pgstore

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// The monitor counts ticks rather than time, so that a pause of this process
// is not taken for an outage of the database.
const (
	tick = 100 * time.Millisecond
	// An unanswered poll is repeated on a new connection every repeatTicks.
	// The old one may stay silent long after the network is back.
	repeatTicks = 5
	outageTicks = 20
)

// A poll asks a server what has changed, and writes nothing, since several may run at
// once and only the first answer is used. If fresh is set, contact was lost
// and what happened meanwhile is of no interest.
type poll func(ctx context.Context, conn *pgx.Conn, fresh bool) (pollResult, error)

type pollResult struct {
	// started tells one run of a server from another, even behind a proxy.
	started time.Time
	// deliver reports the changes. With reset, some may have been missed.
	deliver func(reset bool)
}

// monitorConn is the monitor's own connection.
type monitorConn struct {
	host  int
	conn  *pgx.Conn
	close context.CancelFunc
}

// monitor polls a database and so decides whether it is up and at which host.
// Calls then fail at once during an outage, without waiting for a timeout.
type monitor struct {
	*database
	poll    poll
	ticker  *time.Ticker
	running sync.WaitGroup
	// first receives the outcome of the first poll, and is nil after that.
	first chan<- error

	up      bool
	host    int
	started time.Time
}

// monitor keeps the database's session until lifetime ends.
func (d *database) monitor(lifetime context.Context, p poll, first chan<- error) {
	m := &monitor{database: d, poll: p, ticker: time.NewTicker(tick), first: first}
	defer m.running.Wait()
	defer m.ticker.Stop()
	defer d.endSession(errors.New("it is closed"))
	var open *monitorConn
	for {
		if got, ok := m.pollUntilAnswered(lifetime, open); ok {
			open = got.conn
			m.handleSuccess(got)
		} else {
			open = nil
		}
		select {
		case <-lifetime.Done():
			return
		case <-m.ticker.C:
		}
	}
}

type attemptResult struct {
	pollResult
	conn *monitorConn
	err  error
}

// pollUntilAnswered returns the first answer to a poll, or false once every attempt has failed.
func (m *monitor) pollUntilAnswered(lifetime context.Context, open *monitorConn) (attemptResult, bool) {
	ctx, cancel := context.WithCancel(lifetime)
	var attempts sync.WaitGroup
	defer attempts.Wait()
	defer cancel()
	results := make(chan attemptResult)
	pending := 0
	start := func(open *monitorConn) {
		pending++
		host, fresh := m.host, !m.up
		attempts.Go(func() {
			got := m.attempt(ctx, lifetime, open, host, fresh)
			select {
			case results <- got:
			case <-ctx.Done():
				if got.conn != nil {
					got.conn.close()
				}
			}
		})
	}
	start(open)
	for ticks := 0; ; {
		select {
		case <-lifetime.Done():
			return attemptResult{}, false
		case got := <-results:
			if got.err == nil {
				return got, true
			}
			pending--
			if pending == 0 && lifetime.Err() == nil {
				m.handleFailure(got.err)
				return attemptResult{}, false
			}
		case <-m.ticker.C:
			ticks++
			if ticks == outageTicks && m.up {
				m.handleFailure(errors.New("PostgreSQL does not answer"))
			}
			if ticks%repeatTicks == 0 {
				start(nil)
			}
			// Opening must end, although each host may take its time to fail.
			if m.first != nil && time.Duration(ticks)*tick > time.Duration(len(m.hosts))*m.hostTimeout() {
				m.handleFailure(errors.New("PostgreSQL does not answer"))
			}
		}
	}
}

// hostTimeout is how long one host has to connect and answer.
func (d *database) hostTimeout() time.Duration {
	return d.hosts[0].ConnConfig.ConnectTimeout + readTimeout
}

// attempt polls on the open connection, or else at each host in turn from the one given.
func (m *monitor) attempt(ctx, lifetime context.Context, open *monitorConn, host int, fresh bool) attemptResult {
	if open != nil {
		return m.attemptOn(ctx, open, nil, fresh)
	}
	var errs []error
	for i := range m.hosts {
		mc := &monitorConn{host: (host + i) % len(m.hosts)}
		var connLifetime context.Context
		connLifetime, mc.close = context.WithCancel(lifetime)
		got := m.attemptOn(ctx, mc, closeSocketsWith(connLifetime, m.hosts[mc.host]), fresh)
		if got.err == nil {
			return got
		}
		errs = append(errs, got.err)
	}
	return attemptResult{err: errors.Join(errs...)}
}

// attemptOn first connects if it is given a host.
func (m *monitor) attemptOn(ctx context.Context, mc *monitorConn, host *pgxpool.Config, fresh bool) attemptResult {
	ctx, cancel := context.WithTimeout(ctx, m.hostTimeout())
	defer cancel()
	got := attemptResult{conn: mc}
	if host != nil {
		mc.conn, got.err = pgx.ConnectConfig(ctx, host.ConnConfig)
	}
	if got.err == nil {
		got.pollResult, got.err = m.poll(ctx, mc.conn, fresh)
	}
	if got.err != nil {
		mc.close()
	}
	return got
}

func (m *monitor) handleSuccess(got attemptResult) {
	if m.up && got.conn.host == m.host && got.started.Equal(m.started) {
		got.deliver(false)
		return
	}
	m.endSession(errors.New("PostgreSQL has restarted or failed over"))
	s := &session{host: m.hosts[got.conn.host]}
	s.lifetime, s.end = context.WithCancelCause(context.Background())
	var err error
	if s.pool, err = pgxpool.NewWithConfig(s.lifetime, closeSocketsWith(s.lifetime, s.host)); err != nil {
		m.handleFailure(err)
		return
	}
	m.running.Go(func() {
		<-s.lifetime.Done()
		s.pool.Close()
	})
	// Watchers reload when they are reset, so calls must work by then.
	m.session.Store(s)
	m.up = true
	m.host, m.started = got.conn.host, got.started
	got.deliver(true)
	if !m.reportFirst(nil) {
		m.log.Info("the "+m.name+" is back", "host", s.host.ConnConfig.Host, "port", s.host.ConnConfig.Port)
	}
}

func (m *monitor) handleFailure(cause error) {
	if m.up || m.first != nil {
		m.log.Warn("the "+m.name+" is unavailable", "error", cause)
	}
	m.up = false
	m.endSession(cause)
	m.reportFirst(unavailable(cause))
}

// reportFirst sends the outcome of the first poll, and returns false for any later one.
func (m *monitor) reportFirst(err error) bool {
	if m.first == nil {
		return false
	}
	m.first <- err
	m.first = nil
	return true
}
