package pgtest

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Relay stands for the network between one client and a database.
type Relay struct {
	// URL is the address that leads through the relay.
	URL string

	target string
	// era is odd during a cut. A connection carries bytes only in the era in
	// which it was made.
	era   atomic.Int64
	turns atomic.Int64
}

// NewRelay starts a relay to the database at url.
func NewRelay(t testing.TB, url string) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	u := parse(t, url)
	r := &Relay{target: u.Host}
	u.Host = listener.Addr().String()
	r.URL = u.String()

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.carry(ctx, client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		cancel()
		running.Wait()
	})
	return r
}

// Cut silently drops all traffic from now on, so that both ends hang.
func (r *Relay) Cut() { r.era.Or(1) }

// Mend ends a cut for new connections. The older ones stay silent.
func (r *Relay) Mend() { r.era.Add(r.era.Load() & 1) }

// RoundTrips returns how often the database has answered a client's bytes.
func (r *Relay) RoundTrips() int { return int(r.turns.Load()) }

func (r *Relay) carry(ctx context.Context, client net.Conn) {
	defer client.Close()
	era := r.era.Load()
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _, _ = client.Close(), server.Close() })()

	var asked atomic.Bool
	open := func() bool { return era&1 == 0 && r.era.Load() == era }
	go func() {
		_, _ = io.Copy(valve{client, open, func() {
			if asked.Swap(false) {
				r.turns.Add(1)
			}
		}}, server)
		if open() {
			_ = client.Close()
		}
	}()
	_, _ = io.Copy(valve{server, open, func() { asked.Store(true) }}, client)
}

// valve drops what is written unless it is open.
type valve struct {
	to      io.Writer
	open    func() bool
	passing func()
}

func (v valve) Write(p []byte) (int, error) {
	if !v.open() {
		return len(p), nil
	}
	v.passing()
	return v.to.Write(p)
}
