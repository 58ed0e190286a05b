//go:build !unix

package mavlink

import (
	"net"
	"net/netip"
)

// writerTo returns a function that sends a datagram to peer.
func writerTo(conn *net.UDPConn, peer netip.AddrPort) func([]byte) error {
	return func(b []byte) error {
		_, err := conn.WriteToUDPAddrPort(b, peer)
		return err
	}
}

// pendingOn cannot look ahead here, so each datagram counts as the newest.
func pendingOn(*net.UDPConn) func() bool { return func() bool { return false } }
