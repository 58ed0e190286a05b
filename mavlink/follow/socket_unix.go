//go:build unix

package follow

import (
	"errors"
	"io"
	"net"
	"syscall"
)

// socket goes round package net, which would wait to write when the interface has stalled.
type socket struct {
	*net.UDPConn
	raw syscall.RawConn

	// Of the write in progress, kept here so that none allocates.
	frame []byte
	err   error
	send  func(fd uintptr)
}

func newSocket(conn *net.UDPConn) (io.ReadWriteCloser, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s := &socket{UDPConn: conn, raw: raw}
	s.send = func(fd uintptr) { _, s.err = syscall.Write(int(fd), s.frame) }
	return s, nil
}

// Write is for one goroutine at a time.
func (s *socket) Write(frame []byte) (int, error) {
	s.frame = frame
	if err := s.raw.Control(s.send); err != nil || s.err != nil {
		return 0, errors.Join(err, s.err)
	}
	return len(frame), nil
}
