package outbound

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"hop/internal/platform/clientaddr"
)

const public = "93.184.215.14"

// world resolves names from a table, and takes every connection to one loopback server.
type world struct {
	mu     sync.Mutex
	dialed []string
}

func (w *world) network(server string, names map[string]string) Network {
	return Network{
		Lookup: func(_ context.Context, host string) (addrs []netip.Addr, _ error) {
			for text := range strings.FieldsSeq(names[host]) {
				addrs = append(addrs, netip.MustParseAddr(text))
			}
			return addrs, nil
		},
		Dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			w.mu.Lock()
			w.dialed = append(w.dialed, to.Addr().String())
			w.mu.Unlock()
			return new(net.Dialer).DialContext(ctx, "tcp", server)
		},
	}
}

func TestPermits(t *testing.T) {
	office := clientaddr.Ranges{netip.MustParsePrefix("10.1.0.0/16")}
	for _, c := range []struct {
		addr            string
		public, allowed bool
	}{
		{public, true, true},
		{"2606:2800:21f::1", true, true},
		{"::ffff:" + public, true, true},
		{"64:ff9b::" + public, true, true},
		{"10.1.2.3", false, true},
		{"::ffff:10.1.2.3", false, true},
		{"10.2.0.1", false, false},
		{"127.0.0.1", false, false},
		{"0.0.0.0", false, false},
		{"169.254.1.1", false, false},
		{"100.64.0.1", false, false},
		{"192.168.1.1", false, false},
		{"224.0.0.1", false, false},
		{"::", false, false},
		{"::1", false, false},
		{"fe80::1%eth0", false, false},
		{"fd00::1", false, false},
		{"64:ff9b::127.0.0.1", false, false},
		{"2002:7f00:1::", false, false},
	} {
		addr := netip.MustParseAddr(c.addr)
		got := [3]bool{Guard{}.Permits(addr), Guard{Allow: office}.Permits(addr), Guard{Allow: Anywhere()}.Permits(addr)}
		if want := [3]bool{c.public, c.allowed, true}; got != want {
			t.Errorf("%s is permitted by default, with a range and anywhere: got %v, want %v", c.addr, got, want)
		}
	}
}

func TestEveryHopIsGuarded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
	}))
	defer server.Close()
	names := map[string]string{"example.com": public, "inside.example.com": "10.0.0.1 fd00::1", "mixed.example.com": "10.0.0.1 " + public}
	for _, c := range []struct {
		url     string
		dialed  []string
		refused bool
	}{
		{"http://example.com/", []string{public}, false},
		{"http://mixed.example.com/", []string{public}, false},
		{"http://inside.example.com/", nil, true},
		{"http://10.0.0.1/", nil, true},
		{"http://[::ffff:10.0.0.1]/", nil, true},
		{"http://example.com/?to=http://inside.example.com/", []string{public}, true},
	} {
		var w world
		client := http.Client{Transport: Guard{Network: w.network(server.Listener.Addr().String(), names)}.Transport()}
		resp, err := client.Get(c.url)
		if err == nil {
			resp.Body.Close()
		}
		client.CloseIdleConnections()
		if errors.Is(err, ErrPrivate) != c.refused || !c.refused && err != nil || !slices.Equal(w.dialed, c.dialed) {
			t.Errorf("%s: got %v after dialing %v", c.url, err, w.dialed)
		}
	}
}

func TestSilentAddressCostsOnlyItsHeadStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := new(world).network("", map[string]string{"example.com": "2606:2800:21f::1 " + public, "silent.example.com": "2606:2800:21f::1"})
		network.Dial = func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			if to.Addr().Is6() {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			conn, _ := net.Pipe()
			return conn, nil
		}
		start := time.Now()
		if _, err := (Guard{Network: network}).DialContext(t.Context(), "tcp", "example.com:80"); err != nil || time.Since(start) != fallbackDelay {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if _, err := (Guard{Network: network}).DialContext(t.Context(), "tcp", "silent.example.com:80"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a host that never answers: got %v", err)
		}
	})
}
