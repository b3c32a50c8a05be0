package pgtest

import (
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// sandbox is a server's directory, with the account that it runs as and a
// cleaner process. The cleaner waits for its input to end, which happens
// however the test binary does, then stops the server and removes the directory.
type sandbox struct {
	dir          string
	account      account
	cleaner      *exec.Cmd
	cleanerInput io.Closer
}

// newSandbox takes the shell command that stops the server. It is run in the
// directory, and sees args as $1 and onwards.
func newSandbox(t testing.TB, stop string, args ...string) *sandbox {
	t.Helper()
	s := &sandbox{account: serverAccount(t)}
	var err error
	// The parent of t.TempDir is closed to other accounts.
	s.dir, err = os.MkdirTemp("", "hop-pgtest-")
	must(t, err)
	must(t, s.account.own(s.dir))
	script := "read _; " + stop + `; cd /; rm -rf "$0"`
	s.cleaner = s.command("/bin/sh", append([]string{"-c", script, s.dir}, args...)...)
	s.cleanerInput, err = s.cleaner.StdinPipe()
	must(t, err)
	must(t, s.cleaner.Start())
	return s
}

func (s *sandbox) remove() {
	_ = s.cleanerInput.Close()
	_ = s.cleaner.Wait()
}

func (s *sandbox) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	// The developer's PG* variables must not steer these programs.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = s.account.attributes()
	return cmd
}

func (s *sandbox) run(t testing.TB, program string, args ...string) {
	t.Helper()
	if out, err := s.command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func (s *sandbox) write(t testing.TB, name, text string) {
	t.Helper()
	path := filepath.Join(s.dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	must(t, s.account.own(path))
}

// server is a running program.
type server struct {
	process *os.Process
	exited  chan struct{}
}

// serve starts a program and waits until it answers queries at url.
func (s *sandbox) serve(t testing.TB, url, program string, args ...string) *server {
	t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	must(t, err)
	defer log.Close()
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	running := &server{process: cmd.Process, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(running.exited)
	}()
	if err := await(url, "select true", running.exited); err != nil {
		out, _ := os.ReadFile(log.Name())
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return running
}

func (s *server) stop(signal syscall.Signal) {
	_ = s.process.Signal(signal) // fails only if it has exited
	<-s.exited
}

// freePort picks from below the range of outgoing connections, one of which
// could otherwise take the port while its server is stopped.
func freePort(t testing.TB) string {
	t.Helper()
	var err error
	for range 100 {
		port := strconv.Itoa(10000 + rand.IntN(22000))
		var l net.Listener
		if l, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			must(t, l.Close())
			return port
		}
	}
	t.Fatal(err)
	return ""
}
