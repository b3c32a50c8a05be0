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
	// generation is odd during a cut. A connection carries bytes only in the generation in
	// which it was made.
	generation atomic.Int64
	roundTrips atomic.Int64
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
			running.Go(func() { r.forward(ctx, client) })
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
func (r *Relay) Cut() { r.generation.Or(1) }

// Mend ends a cut for new connections. The older ones stay silent.
func (r *Relay) Mend() { r.generation.Add(r.generation.Load() & 1) }

// RoundTrips returns how often the database has answered a client's bytes.
func (r *Relay) RoundTrips() int { return int(r.roundTrips.Load()) }

func (r *Relay) forward(ctx context.Context, client net.Conn) {
	defer client.Close()
	generation := r.generation.Load()
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _, _ = client.Close(), server.Close() })()

	var asked atomic.Bool
	open := func() bool { return generation&1 == 0 && r.generation.Load() == generation }
	go func() {
		_, _ = io.Copy(gatedWriter{client, open, func() {
			if asked.Swap(false) {
				r.roundTrips.Add(1)
			}
		}}, server)
		if open() {
			_ = client.Close()
		}
	}()
	_, _ = io.Copy(gatedWriter{server, open, func() { asked.Store(true) }}, client)
}

// gatedWriter drops what is written unless it is open.
type gatedWriter struct {
	to          io.Writer
	open        func() bool
	beforeWrite func()
}

func (v gatedWriter) Write(p []byte) (int, error) {
	if !v.open() {
		return len(p), nil
	}
	v.beforeWrite()
	return v.to.Write(p)
}
