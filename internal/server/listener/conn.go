package listener

import (
	"context"
	"io"
	"net"
	"net/netip"
	"runtime"
	"sync/atomic"
	"time"

	"hop/internal/platform/clientaddr"
)

// peerListener works out once, for each connection, whether its peer is a trusted proxy.
type peerListener struct {
	net.Listener
	proxies clientaddr.Ranges
}

func (l peerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	// A peer on a Unix socket is as local as one on loopback.
	addr := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	tcp, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	if isTCP {
		addr = tcp.AddrPort().Addr().Unmap().WithZone("")
	}
	peer := Peer{Addr: addr, Trusted: !isTCP || l.proxies.Contains(addr)}
	return &peerConn{Conn: conn, socket: direct(conn), peer: peer}, nil
}

type peerConn struct {
	net.Conn
	socket io.ReadWriter
	peer   Peer
	// linger is set when the answer was sent before the whole request was read.
	linger atomic.Bool

	reading, writing deadline
	// answered is set between a write and the next read, and turns counts such reads.
	answered atomic.Bool
	turns    uint
}

// deadline is set only when a read or a write is about to need it, and only if
// it has moved by over a second. fasthttp asks for three on every request,
// which would cost 4% of a redirect.
type deadline struct{ wanted, set time.Time }

func (d *deadline) apply(set func(time.Time) error) error {
	if d.wanted.Sub(d.set).Abs() <= time.Second {
		return nil
	}
	d.set = d.wanted
	return set(d.set)
}

// SetReadDeadline holds from the next Read, and must be called by the reader.
func (c *peerConn) SetReadDeadline(t time.Time) error {
	c.reading.wanted = t
	return nil
}

// SetWriteDeadline holds from the next Write, and must be called by the writer.
func (c *peerConn) SetWriteDeadline(t time.Time) error {
	c.writing.wanted = t
	return nil
}

// maxTurns is how many requests in a row a connection may get without waiting
// for the poller. The scheduler polls only once nothing is ready to run, so this
// bounds how long busy connections keep it from noticing the others.
const maxTurns = 16

// Read after an answer lets the other connections go first. The next request
// cannot be there yet, and on a busy server it will be by then, which saves a
// vain read and the way through the poller: a tenth of a redirect.
func (c *peerConn) Read(p []byte) (int, error) {
	if c.answered.Swap(false) {
		if c.turns++; c.turns%maxTurns != 0 {
			runtime.Gosched()
		}
	}
	if err := c.reading.apply(c.Conn.SetReadDeadline); err != nil {
		return 0, err
	}
	return c.socket.Read(p)
}

func (c *peerConn) Write(p []byte) (int, error) {
	if err := c.writing.apply(c.Conn.SetWriteDeadline); err != nil {
		return 0, err
	}
	c.answered.Store(true)
	return c.socket.Write(p)
}

// lingerTimeout is how long a client gets to notice an early answer.
const lingerTimeout = 3 * time.Second

// Close drains a client that is still sending. Closing with data unread would
// reset the connection, and the client could lose the answer that says why.
func (c *peerConn) Close() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.linger.Swap(false) {
		if half.CloseWrite() == nil && c.Conn.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
			_, _ = io.Copy(io.Discard, c.Conn) // it ends when the client closes or the time is up
		}
	}
	return c.Conn.Close()
}

// Peer is the other end of a connection: a proxy, or else the client itself.
type Peer struct {
	Addr netip.Addr
	// Trusted is set for a proxy whose forwarding headers count.
	Trusted bool
}

type peerKey struct{}

// peerContext is the root context of a request from a public connection.
func peerContext(conn *peerConn) context.Context {
	return context.WithValue(context.Background(), peerKey{}, &conn.peer)
}

// PeerFrom returns the peer of a request, if it came through a Public server.
func PeerFrom(ctx context.Context) (*Peer, bool) {
	peer, ok := ctx.Value(peerKey{}).(*Peer)
	return peer, ok
}
