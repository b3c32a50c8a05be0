package deploy

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"hop/internal/server/servertest"
	"hop/internal/testutil/testenv"
)

// supervisor plays systemd's part: it holds the socket, and hears notifications.
type supervisor struct {
	t       *testing.T
	program string
	env     []string
	address string
	socket  *os.File
	notices net.PacketConn
}

func newSupervisor(t *testing.T) *supervisor {
	dir := t.TempDir()
	s := &supervisor{t: t, program: filepath.Join(dir, "hop")}
	s.must(testenv.InstallHop(s.program))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer listener.Close()
	s.address = listener.Addr().String()
	s.socket, err = listener.(*net.TCPListener).File()
	s.must(err)
	s.notices, err = net.ListenPacket("unixgram", filepath.Join(dir, "notify"))
	s.must(err)
	t.Cleanup(func() { _, _ = s.socket.Close(), s.notices.Close() })
	// The address is taken, so a hop that ignored the socket would not start.
	s.env = []string{"HOP_CONFIG=" + os.DevNull, "HOP_DATA=" + dir, "HOP_LISTEN=" + s.address}
	return s
}

func (s *supervisor) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *supervisor) command(args ...string) string {
	s.t.Helper()
	cmd := exec.Command(s.program, args...)
	cmd.Env, cmd.Stderr = s.env, s.t.Output()
	out, err := cmd.Output()
	s.must(err)
	return string(out)
}

func (s *supervisor) await(state string) {
	s.t.Helper()
	s.must(s.notices.SetReadDeadline(time.Now().Add(time.Minute)))
	notice := make([]byte, 256)
	n, _, err := s.notices.ReadFrom(notice)
	s.must(err)
	if string(notice[:n]) != state {
		s.t.Fatalf("hop said %q, want %q", notice[:n], state)
	}
}

func (s *supervisor) serveCommand(sockets ...*os.File) *exec.Cmd {
	// Only the new process knows its own id in time.
	cmd := exec.CommandContext(s.t.Context(), "/bin/sh", "-c", `LISTEN_PID=$$ exec "$0" serve`, s.program)
	cmd.Env = slices.Concat(s.env, []string{fmt.Sprint("LISTEN_FDS=", len(sockets)), "NOTIFY_SOCKET=" + s.notices.LocalAddr().String()})
	cmd.ExtraFiles = sockets
	return cmd
}

func (s *supervisor) start() (stop func()) {
	cmd := s.serveCommand(s.socket)
	s.must(cmd.Start())
	s.await("READY=1")
	return func() {
		s.must(cmd.Process.Signal(syscall.SIGTERM))
		s.await("STOPPING=1")
		s.must(cmd.Wait())
	}
}

// load sends visits until ctx ends. Unlike net/http's client, it never tries one again.
func load(ctx context.Context, address, connection string, pause time.Duration, served *atomic.Int64) error {
	for ctx.Err() == nil {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		for answers, open := bufio.NewReader(conn), true; open && ctx.Err() == nil; time.Sleep(pause) {
			_ = conn.SetDeadline(time.Now().Add(time.Minute))
			fmt.Fprintf(conn, "GET /docs HTTP/1.1\r\nHost: localhost\r\nUser-Agent: %s\r\nConnection: %s\r\n\r\n", servertest.Firefox, connection)
			response, err := http.ReadResponse(answers, nil)
			if err != nil {
				return err
			}
			response.Body.Close()
			if response.StatusCode != http.StatusFound {
				return fmt.Errorf("got %s", response.Status)
			}
			served.Add(1)
			open = !response.Close
		}
		conn.Close()
	}
	return nil
}

func TestRestartUnderLoadDropsNoRequest(t *testing.T) {
	t.Parallel()
	s := newSupervisor(t)
	if out, err := s.serveCommand(s.socket, s.socket).CombinedOutput(); err == nil || !strings.Contains(string(out), "ListenStream=") {
		t.Errorf("with two sockets: %v, %s", err, out)
	}
	s.command("create", "https://example.com/docs", "--alias", "docs")
	stop := s.start()
	s.command("health")

	ctx, enough := context.WithCancel(t.Context())
	var served atomic.Int64
	var clients sync.WaitGroup
	defer clients.Wait()
	defer enough()
	for range 4 {
		for _, client := range []struct {
			connection string
			pause      time.Duration
		}{{"keep-alive", 0}, {"keep-alive", 20 * time.Millisecond}, {"close", time.Millisecond}} {
			clients.Go(func() {
				if err := load(ctx, s.address, client.connection, client.pause, &served); err != nil {
					t.Errorf("a request of the client %v was dropped: %v", client, err)
					enough()
				}
			})
		}
	}
	serveMore := func() {
		for goal := served.Load() + 2000; served.Load() < goal && ctx.Err() == nil; {
			time.Sleep(time.Millisecond)
		}
	}
	for range 5 {
		serveMore()
		stop()
		stop = s.start()
	}
	serveMore()
	enough()
	clients.Wait()
	stop()

	if link := s.command("show", "docs", "--json"); !strings.Contains(link, fmt.Sprintf(`"clicks":%d`, served.Load())) {
		t.Errorf("%d visits were served, and the link is %s", served.Load(), link)
	}
}
