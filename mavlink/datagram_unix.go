//go:build unix

package mavlink

import (
	"net"
	"net/netip"
	"syscall"
)

// writerTo returns a function that sends a datagram to peer, or fails at once.
// Package net would wait when the interface has stalled and its queue is full.
func writerTo(conn *net.UDPConn, peer netip.AddrPort) func([]byte) error {
	var to syscall.Sockaddr
	if ip, port := peer.Addr(), int(peer.Port()); ip.Is4() {
		to = &syscall.SockaddrInet4{Addr: ip.As4(), Port: port}
	} else {
		zone := 0
		if ip.Zone() != "" {
			if via, err := net.InterfaceByName(ip.Zone()); err == nil {
				zone = via.Index
			}
		}
		to = &syscall.SockaddrInet6{Addr: ip.As16(), Port: port, ZoneId: uint32(zone)}
	}
	raw, closed := conn.SyscallConn()
	return func(b []byte) (err error) {
		if closed != nil {
			return closed
		}
		if closed := raw.Control(func(fd uintptr) { err = syscall.Sendto(int(fd), b, 0, to) }); closed != nil {
			return closed
		}
		return err
	}
}

// pendingOn returns a function that reports whether a datagram is waiting to be read.
func pendingOn(conn *net.UDPConn) func() bool {
	var peeked [1]byte
	var empty error
	peek := func(fd uintptr) { _, _, empty = syscall.Recvfrom(int(fd), peeked[:], syscall.MSG_PEEK) }
	raw, closed := conn.SyscallConn()
	return func() bool { return closed == nil && raw.Control(peek) == nil && empty == nil }
}
