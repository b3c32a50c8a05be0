package listener

import (
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rawSocket returns the quickest way to read and write a connection: recvfrom and
// sendto, which skip the kernel's layer for files. The socket never blocks, so
// the scheduler need not be told of the calls either. This gives about 3% more
// redirects a second.
func rawSocket(conn net.Conn) io.ReadWriter {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return conn
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return conn
	}
	d := &rawConn{
		raw: raw,
		in:  socketCall{number: unix.SYS_RECVFROM},
		out: socketCall{number: unix.SYS_SENDTO, flags: unix.MSG_NOSIGNAL},
	}
	d.in.try, d.out.try = d.in.attempt, d.out.attempt
	return d
}

// rawConn takes one reader and one writer at a time.
type rawConn struct {
	raw     syscall.RawConn
	in, out socketCall
}

type socketCall struct {
	number, flags uintptr
	// try is attempt, bound once so that a call allocates nothing.
	try    func(fd uintptr) (done bool)
	buffer []byte
	n      int
	errno  syscall.Errno
}

func (c *socketCall) attempt(fd uintptr) bool {
	for {
		n, _, errno := syscall.RawSyscall6(c.number, fd,
			uintptr(unsafe.Pointer(unsafe.SliceData(c.buffer))), uintptr(len(c.buffer)), c.flags, 0, 0)
		c.n, c.errno = int(n), errno
		if errno != syscall.EINTR {
			return errno != syscall.EAGAIN
		}
	}
}

// finish returns the outcome of a call, given the error of the wait for it.
func (c *socketCall) finish(err error) (int, error) {
	c.buffer = nil
	switch {
	case err != nil:
		return 0, err
	case c.errno != 0:
		return 0, c.errno
	}
	return c.n, nil
}

func (d *rawConn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	d.in.buffer = p
	n, err := d.in.finish(d.raw.Read(d.in.try))
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (d *rawConn) Write(p []byte) (written int, err error) {
	for written < len(p) {
		d.out.buffer = p[written:]
		n, err := d.out.finish(d.raw.Write(d.out.try))
		if err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}
