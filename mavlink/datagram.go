package mavlink

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

const (
	maxDatagram = 1 << 16
	maxBatch    = 512 // datagrams, so that a flood cannot hold the samples back
)

// datagrams is a UDP socket. It writes on the caller's goroutine, which saves
// each command a hop.
type datagrams struct {
	*codec
	conn *net.UDPConn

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
	return &datagrams{codec: c, conn: conn.(*net.UDPConn)}, nil
}

func (d *datagrams) run(r receiver) {
	buffer := make([]byte, maxDatagram)
	pending := pendingOn(d.conn)
	var began time.Time
	for batch := 0; ; {
		n, from, err := d.conn.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue // Windows reports an unreachable peer here
		}
		if batch++; batch == 1 {
			began = time.Now()
		}
		d.decoder.scan(buffer[:n], n, func(p packet) { r.receive(p, from) })
		// After a stall the socket holds old samples, which must not be flown on the way to the newest.
		if batch == maxBatch || !pending() {
			r.caughtUp(began)
			batch = 0
		}
	}
}

func (d *datagrams) answer(peer netip.AddrPort) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.write = writerTo(d.conn, peer)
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
