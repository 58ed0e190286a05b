package mavlink

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// lane says how an outgoing message waits for a busy link.
type lane uint8

// Each lane before queuedLane holds only its newest message, and they leave in this order.
const (
	setpointLane lane = iota
	sensorLane
	fixLane
	queuedLane        // a short queue
	urgentForwardLane // queues of another program's frames
	bulkForwardLane
)

// transport carries frames.
type transport interface {
	// run reads until close, and tells r what it finds.
	run(r receiver)
	// readHere does run's work once on the caller's thread, waiting for at most
	// timeout. It reports whether it can.
	readHere(r receiver, timeout time.Duration) bool
	// send never waits for the peer. It fails only if the link has stalled.
	send(lane, message.Message) error
	// answer makes peer the only address that is written to.
	answer(peer netip.AddrPort)
	close() error
}

// receiver is called by a transport, from one goroutine at a time.
type receiver interface {
	receive(p packet, from netip.AddrPort)
	// caughtUp follows the last frame of each read, and is given its time.
	caughtUp(read time.Time)
}

// codec is what the transports share.
type codec struct {
	decoder decoder
	encoder *encoder
	tally   *tally
}

func newCodec(key *Key) *codec {
	t := &tally{}
	return &codec{decoder: decoder{key: key, tally: t, oldest: signatureTime(time.Now().Add(-signatureSlack))}, encoder: newEncoder(key, defaultComponent), tally: t}
}

// ErrStalled says that the other end has stopped reading.
var ErrStalled = errors.New("the other end of the link has stopped reading")

// openTransport returns the transport for a, and a with the port that it got.
func openTransport(a address, c *codec) (transport, address, error) {
	switch a.scheme {
	case "udp":
		d, err := listen(a.place, c)
		if err != nil {
			return nil, a, err
		}
		a.place = d.conn.LocalAddr().String()
		return d, a, nil
	case "tcp":
		s, err := openStream(func() (io.ReadWriteCloser, error) { return dialTCP(a.place) }, 0, c)
		return s, a, err
	default:
		s, err := openStream(func() (io.ReadWriteCloser, error) { return openSerial(a) }, a.baud, c)
		return s, a, err
	}
}

func dialTCP(place string) (io.ReadWriteCloser, error) {
	conn, err := net.DialTimeout("tcp", place, 3*time.Second)
	if err != nil {
		return nil, fmt.Errorf("cannot reach an autopilot: %w: start it or its router first, and check the address", err)
	}
	// The kernel would otherwise queue minutes of commands for a peer that has stalled.
	if err := conn.(*net.TCPConn).SetWriteBuffer(4096); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
