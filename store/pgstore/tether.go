package pgstore

import (
	"context"
	"net"

	"github.com/jackc/pgx/v5/pgxpool"
)

// tether returns a configuration whose sockets are closed when life ends. Left
// to itself, pgx spends 15 seconds taking leave of a server that hangs.
func tether(life context.Context, host *pgxpool.Config) *pgxpool.Config {
	host = host.Copy()
	dial := host.ConnConfig.DialFunc
	host.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := within(ctx, life)
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &tetheredConn{Conn: conn, untie: context.AfterFunc(life, func() { _ = conn.Close() })}, nil
	}
	return host
}

type tetheredConn struct {
	net.Conn
	untie func() bool
}

func (c *tetheredConn) Close() error {
	c.untie()
	return c.Conn.Close()
}

// within returns a context that ends with ctx or with life.
func within(ctx, life context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	untie := context.AfterFunc(life, cancel)
	return ctx, func() {
		untie()
		cancel()
	}
}
