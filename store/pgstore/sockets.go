package pgstore

import (
	"context"
	"net"

	"github.com/jackc/pgx/v5/pgxpool"
)

// closeSocketsWith returns a configuration whose sockets are closed when lifetime ends.
// Otherwise pgx waits 15 seconds when it closes a connection to a server that hangs.
func closeSocketsWith(lifetime context.Context, host *pgxpool.Config) *pgxpool.Config {
	host = host.Copy()
	dial := host.ConnConfig.DialFunc
	host.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := endingWithEither(ctx, lifetime)
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &boundConn{Conn: conn, stop: context.AfterFunc(lifetime, func() { _ = conn.Close() })}, nil
	}
	return host
}

type boundConn struct {
	net.Conn
	stop func() bool
}

func (c *boundConn) Close() error {
	c.stop()
	return c.Conn.Close()
}

// endingWithEither returns a context that ends with ctx or with lifetime.
func endingWithEither(ctx, lifetime context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(lifetime, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
