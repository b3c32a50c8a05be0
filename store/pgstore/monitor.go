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

// A poll asks a server for news and changes nothing, since several may run at
// once and only the first answer is used. If fresh is set, contact was lost
// and what happened meanwhile is of no interest.
type poll func(ctx context.Context, conn *pgx.Conn, fresh bool) (answer, error)

type answer struct {
	// started tells one run of a server from another, even behind a proxy.
	started time.Time
	// deliver acts on the news. With reset, some may have been missed.
	deliver func(reset bool)
}

// line is the monitor's own connection.
type line struct {
	host   int
	conn   *pgx.Conn
	hangUp context.CancelFunc
}

// monitor polls a database and so decides whether it is up and at which host.
// Calls never find that out by waiting.
type monitor struct {
	*database
	poll    poll
	ticker  *time.Ticker
	running sync.WaitGroup
	// first hears how the first poll went, and is nil after that.
	first chan<- error

	up      bool
	host    int
	started time.Time
}

// monitor keeps the database's session until life ends.
func (d *database) monitor(life context.Context, p poll, first chan<- error) {
	m := &monitor{database: d, poll: p, ticker: time.NewTicker(tick), first: first}
	defer m.running.Wait()
	defer m.ticker.Stop()
	defer d.endSession(errors.New("it is closed"))
	var open *line
	for {
		if got, ok := m.ask(life, open); ok {
			open = got.line
			m.hear(got)
		} else {
			open = nil
		}
		select {
		case <-life.Done():
			return
		case <-m.ticker.C:
		}
	}
}

type outcome struct {
	answer
	line *line
	err  error
}

// ask returns the first answer to a poll, or false once every attempt has failed.
func (m *monitor) ask(life context.Context, open *line) (outcome, bool) {
	ctx, cancel := context.WithCancel(life)
	var attempts sync.WaitGroup
	defer attempts.Wait()
	defer cancel()
	outcomes := make(chan outcome)
	pending := 0
	start := func(open *line) {
		pending++
		host, fresh := m.host, !m.up
		attempts.Go(func() {
			got := m.attempt(ctx, life, open, host, fresh)
			select {
			case outcomes <- got:
			case <-ctx.Done():
				if got.line != nil {
					got.line.hangUp()
				}
			}
		})
	}
	start(open)
	for ticks := 0; ; {
		select {
		case <-life.Done():
			return outcome{}, false
		case got := <-outcomes:
			if got.err == nil {
				return got, true
			}
			if pending--; pending == 0 && life.Err() == nil {
				m.lose(got.err)
				return outcome{}, false
			}
		case <-m.ticker.C:
			ticks++
			if ticks == outageTicks && m.up {
				m.lose(errors.New("PostgreSQL does not answer"))
			}
			if ticks%repeatTicks == 0 {
				start(nil)
			}
			// Opening must end, although each host may take its time to fail.
			if m.first != nil && time.Duration(ticks)*tick > time.Duration(len(m.hosts))*m.patience() {
				m.lose(errors.New("PostgreSQL does not answer"))
			}
		}
	}
}

// patience is how long one host has to connect and answer.
func (d *database) patience() time.Duration {
	return d.hosts[0].ConnConfig.ConnectTimeout + readTimeout
}

// attempt polls on the open line, or else at each host in turn from the one given.
func (m *monitor) attempt(ctx, life context.Context, open *line, host int, fresh bool) outcome {
	if open != nil {
		return m.attemptOn(ctx, open, nil, fresh)
	}
	var errs []error
	for i := range m.hosts {
		l := &line{host: (host + i) % len(m.hosts)}
		var lineLife context.Context
		lineLife, l.hangUp = context.WithCancel(life)
		got := m.attemptOn(ctx, l, tether(lineLife, m.hosts[l.host]), fresh)
		if got.err == nil {
			return got
		}
		errs = append(errs, got.err)
	}
	return outcome{err: errors.Join(errs...)}
}

// attemptOn first connects the line if it is given a host.
func (m *monitor) attemptOn(ctx context.Context, l *line, host *pgxpool.Config, fresh bool) outcome {
	ctx, cancel := context.WithTimeout(ctx, m.patience())
	defer cancel()
	got := outcome{line: l}
	if host != nil {
		l.conn, got.err = pgx.ConnectConfig(ctx, host.ConnConfig)
	}
	if got.err == nil {
		got.answer, got.err = m.poll(ctx, l.conn, fresh)
	}
	if got.err != nil {
		l.hangUp()
	}
	return got
}

func (m *monitor) hear(got outcome) {
	if m.up && got.line.host == m.host && got.started.Equal(m.started) {
		got.deliver(false)
		return
	}
	m.endSession(errors.New("PostgreSQL has restarted or failed over"))
	s := &session{host: m.hosts[got.line.host]}
	s.life, s.end = context.WithCancelCause(context.Background())
	var err error
	if s.pool, err = pgxpool.NewWithConfig(s.life, tether(s.life, s.host)); err != nil {
		m.lose(err)
		return
	}
	m.running.Go(func() {
		<-s.life.Done()
		s.pool.Close()
	})
	// Watchers reload when they are reset, so calls must work by then.
	m.session.Store(s)
	m.up, m.host, m.started = true, got.line.host, got.started
	got.deliver(true)
	if !m.report(nil) {
		m.log.Info("the "+m.name+" is back", "host", s.host.ConnConfig.Host, "port", s.host.ConnConfig.Port)
	}
}

func (m *monitor) lose(cause error) {
	if m.up || m.first != nil {
		m.log.Warn("the "+m.name+" is unavailable", "error", cause)
	}
	m.up = false
	m.endSession(cause)
	m.report(unavailable(cause))
}

// report tells of the first poll, and returns false for any later one.
func (m *monitor) report(err error) bool {
	if m.first == nil {
		return false
	}
	m.first <- err
	m.first = nil
	return true
}
