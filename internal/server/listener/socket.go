package listener

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// maxSocketPath is below the limit of every system.
const maxSocketPath = 100

func unixPath(address string) (string, bool) { return strings.CutPrefix(address, "unix:") }

// Listen listens on a TCP address, or on unix:PATH.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	if path, ok := unixPath(address); ok {
		// Like a port on loopback, it is open to every local user, and so to the proxy's.
		return ListenSocket(ctx, path, 0o666)
	}
	// Idle connections time out anyway, and keep-alive probes cost four system calls each.
	return (&net.ListenConfig{KeepAlive: -1}).Listen(ctx, "tcp", address)
}

// Dial connects to an address that Listen takes. One without a host means this machine.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	if path, ok := unixPath(address); ok {
		return DialSocket(ctx, path)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// withShortPath calls use with a path to the socket that the kernel accepts,
// which for a long one leads through a symbolic link to its directory.
func withShortPath[T any](path string, use func(short string) (T, error)) (result T, err error) {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return result, err
	}
	for _, parent := range []string{os.TempDir(), "/tmp"} {
		link := filepath.Join(parent, "hop"+rand.Text()[:10])
		short := filepath.Join(link, filepath.Base(path))
		if len(short) <= maxSocketPath && os.Symlink(dir, link) == nil {
			defer os.Remove(link)
			return use(short)
		}
	}
	return result, fmt.Errorf("the path %s is too long for a socket", path)
}

// DialSocket connects to a Unix socket, however long its path.
func DialSocket(ctx context.Context, path string) (net.Conn, error) {
	return withShortPath(path, func(short string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", short)
	})
}

// ListenSocket replaces a socket that a dead process left behind, but neither
// a live one nor any other file.
func ListenSocket(ctx context.Context, path string, mode fs.FileMode) (net.Listener, error) {
	if conn, err := DialSocket(ctx, path); err == nil {
		return nil, errors.Join(fmt.Errorf("another process is listening on %s", path), conn.Close())
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if err := os.Remove(path); err != nil {
			return nil, fmt.Errorf("removing a stale socket: %w", err)
		}
	}
	listener, err := withShortPath(path, func(short string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	socket := socketListener{listener, path}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// socketListener removes its file by the real path.
type socketListener struct {
	net.Listener
	path string
}

func (l socketListener) Close() error {
	err := l.Listener.Close()
	if err == nil {
		_ = os.Remove(l.path) // a file left behind is replaced at the next start
	}
	return err
}
