//go:build !linux

package listener

import (
	"io"
	"net"
)

func rawSocket(conn net.Conn) io.ReadWriter { return conn }
