//go:build !linux

package server

import (
	"io"
	"net"
)

func direct(conn net.Conn) io.ReadWriter { return conn }
