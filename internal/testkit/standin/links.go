package standin

import (
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// DialUDP returns a socket that sends to addr and takes answers from anyone,
// as PX4's does. Nothing need be listening yet.
func DialUDP(tb testing.TB, addr string) io.ReadWriteCloser {
	tb.Helper()
	peer, err := net.ResolveUDPAddr("udp", addr)
	if err != nil {
		tb.Fatal(err)
	}
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		tb.Fatal(err)
	}
	return udpLink{conn, peer}
}

type udpLink struct {
	*net.UDPConn
	peer *net.UDPAddr
}

func (l udpLink) Write(b []byte) (int, error) { return l.WriteToUDP(b, l.peer) }

// FreeAddress returns a loopback address on which nothing listens now. The
// network is "udp" or "tcp".
func FreeAddress(tb testing.TB, network string) string {
	tb.Helper()
	if network == "udp" {
		conn, err := net.ListenPacket(network, "127.0.0.1:0")
		if err != nil {
			tb.Fatal(err)
		}
		defer conn.Close()
		return conn.LocalAddr().String()
	}
	listener, err := net.Listen(network, "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// Pipe returns the ends of an in-memory link.
func Pipe() (autopilot, controller io.ReadWriteCloser) {
	cable := NewCable()
	controller, _ = cable.Dial() // a new cable is plugged in
	return cable, controller
}

// Cable is the autopilot's end of an in-memory link that can be unplugged. Each
// write is one read at the other end, and a writer blocks once 64 are unread.
type Cable struct {
	up, down chan []byte // to and from the autopilot
	closed   chan struct{}
	once     sync.Once
	rest     []byte

	mu        sync.Mutex
	unplugged bool
	plug      *plug
}

// NewCable returns a cable that is plugged in, with no controller on it yet.
func NewCable() *Cable {
	return &Cable{up: make(chan []byte, 64), down: make(chan []byte, 64), closed: make(chan struct{})}
}

// Dial opens the controller's end.
func (c *Cable) Dial() (io.ReadWriteCloser, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unplugged {
		return nil, io.ErrClosedPipe
	}
	for len(c.down) > 0 {
		<-c.down
	}
	c.plug = &plug{cable: c, closed: make(chan struct{})}
	return c.plug, nil
}

// SetPlugged plugs the cable in or pulls it out. Pulling it out breaks the
// controller's end for good, so that it must dial again.
func (c *Cable) SetPlugged(plugged bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unplugged = !plugged
	if c.unplugged && c.plug != nil {
		_ = c.plug.Close()
	}
}

func (c *Cable) Read(b []byte) (int, error) { return receive(c.up, c.closed, &c.rest, b) }

// Write drops what a controller does not take in time, as a port does.
func (c *Cable) Write(b []byte) (int, error) {
	select {
	case c.down <- append([]byte(nil), b...):
	default:
	}
	return len(b), nil
}

// Close ends the autopilot's side. The controller's falls silent.
func (c *Cable) Close() error {
	c.once.Do(func() { close(c.closed) })
	return nil
}

type plug struct {
	cable  *Cable
	closed chan struct{}
	once   sync.Once
	rest   []byte
}

func (p *plug) Read(b []byte) (int, error) { return receive(p.cable.down, p.closed, &p.rest, b) }

func (p *plug) Write(b []byte) (int, error) {
	if isClosed(p.closed) {
		return 0, io.ErrClosedPipe
	}
	select {
	case p.cable.up <- append([]byte(nil), b...):
	case <-p.cable.closed:
	case <-p.closed:
		return 0, io.ErrClosedPipe
	}
	return len(b), nil
}

func (p *plug) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func receive(from <-chan []byte, closed <-chan struct{}, rest *[]byte, b []byte) (int, error) {
	if isClosed(closed) {
		return 0, io.EOF
	}
	if len(*rest) == 0 {
		select {
		case *rest = <-from:
		case <-closed:
			return 0, io.EOF
		}
	}
	n := copy(b, *rest)
	*rest = (*rest)[n:]
	return n, nil
}

// Throttled slows each direction of conn to a baud rate, at ten bits a byte. A
// pseudo-terminal by itself ignores the rate.
func Throttled(conn io.ReadWriteCloser, baud int) io.ReadWriteCloser {
	return &throttled{ReadWriteCloser: conn, perByte: 10 * time.Second / time.Duration(baud)}
}

type throttled struct {
	io.ReadWriteCloser
	perByte             time.Duration
	readFree, writeFree time.Time // when each direction has carried all that it was given
}

func (p *throttled) Read(b []byte) (int, error) {
	n, err := p.ReadWriteCloser.Read(b[:min(len(b), 256)])
	p.transfer(&p.readFree, n)
	return n, err
}

func (p *throttled) Write(b []byte) (int, error) {
	p.transfer(&p.writeFree, len(b))
	return p.ReadWriteCloser.Write(b)
}

// transfer waits for n bytes to cross. A sleep is a millisecond late as a rule, so
// shorter waits are owed until they add up.
func (p *throttled) transfer(free *time.Time, n int) {
	if idle := time.Now().Add(-time.Millisecond); free.Before(idle) {
		*free = idle
	}
	*free = free.Add(time.Duration(n) * p.perByte)
	if wait := time.Until(*free); wait > time.Millisecond {
		time.Sleep(wait - time.Millisecond)
	}
}
