//go:build !linux

package listener

import (
	"io"
	"net"
)

func direct(conn net.Conn) io.ReadWriter { return conn }
