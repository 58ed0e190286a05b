//go:build !unix

package follow

import (
	"io"
	"net"
)

func newSocket(conn *net.UDPConn) (io.ReadWriteCloser, error) { return conn, nil }
