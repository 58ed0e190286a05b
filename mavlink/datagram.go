package mavlink

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

const maxDatagram = 1 << 16

// datagrams is a UDP socket. It writes on the caller's goroutine, which saves
// each command a hop.
type datagrams struct {
	*codec
	conn   *net.UDPConn
	socket socket

	mu    sync.Mutex         // keeps frames in the order of their signatures
	write func([]byte) error // nil until there is a peer
	out   []byte
}

func listen(place string, c *codec) (*datagrams, error) {
	conn, err := net.ListenPacket("udp", place)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for an autopilot: %w: close the program that has the port "+
			"(another flightctl, MAVSDK or MAVROS), or name a free port on an address of this computer", err)
	}
	d := &datagrams{codec: c, conn: conn.(*net.UDPConn)}
	if err := d.socket.open(d.conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return d, nil
}

func (d *datagrams) answer(peer netip.AddrPort) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.write = d.writerTo(peer)
}

func (d *datagrams) send(_ lane, msg message.Message) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.write == nil {
		return nil
	}
	d.out = d.encoder.append(d.out[:0], msg)
	if err := d.write(d.out); err != nil {
		d.tally.add(&d.tally.Unsent)
	}
	return nil
}

func (d *datagrams) close() error { return d.conn.Close() }
