package server

import (
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"hop/internal/clientaddr"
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
	return &peerConn{Conn: conn, addr: addr, trusted: !isTCP || l.proxies.Contains(addr)}, nil
}

type peerConn struct {
	net.Conn
	addr    netip.Addr
	trusted bool
	// linger is set when the answer was sent before the whole request was read.
	linger atomic.Bool
}

// lingerTimeout is how long a client gets to notice an early answer.
const lingerTimeout = 3 * time.Second

// Close drains a client that is still sending. Closing with data unread would
// reset the connection, and the client could lose the answer that says why.
func (c *peerConn) Close() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok && c.linger.Swap(false) {
		if half.CloseWrite() == nil && c.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
			_, _ = io.Copy(io.Discard, c.Conn) // it ends when the client closes or the time is up
		}
	}
	return c.Conn.Close()
}
