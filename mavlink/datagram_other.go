//go:build !unix

package mavlink

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

// socket needs nothing beyond package net here.
type socket struct{}

func (socket) open(*net.UDPConn) error { return nil }

func (d *datagrams) run(r receiver) {
	buffer := make([]byte, maxDatagram)
	for {
		n, from, err := d.conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue // Windows reports an unreachable peer here
		}
		read := time.Now()
		d.decoder.scan(buffer[:n], n, func(p packet) { r.receive(p, from) })
		r.caughtUp(read)
	}
}

func (*datagrams) readHere(receiver, time.Duration) bool { return false }

func (d *datagrams) writerTo(peer netip.AddrPort) func([]byte) error {
	return func(b []byte) error {
		_, err := d.conn.WriteToUDPAddrPort(b, peer)
		return err
	}
}
