package server

import (
	"context"
	"net"
	"net/http"
	"time"

	"hop/internal/fault"
)

// CheckHealth asks for /-/health at the address on which a server with these settings listens.
func CheckHealth(ctx context.Context, s *Settings) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	transport := clientOver(func(ctx context.Context) (net.Conn, error) {
		if path, ok := unixPath(s.Listen); ok {
			return dialSocket(ctx, path)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", s.Listen) // without a host, it dials this machine
	}).Transport
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.base.Host+s.base.Path+"/-/health", nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fault.New(fault.Unavailable, "no answer on %s: %v", s.Listen, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fault.New(fault.Unavailable, "%s answered with status %d; give this command the server's --listen and --base-url", s.Listen, response.StatusCode)
	}
	return nil
}
