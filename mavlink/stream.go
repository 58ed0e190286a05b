package mavlink

import (
	"io"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// BitsPerByte is what a byte takes on a serial line, with its start and stop bits.
const BitsPerByte = 10

const (
	maxQueued    = 64
	redialEvery  = 100 * time.Millisecond
	frameTimeout = 50 * time.Millisecond  // the rest of a frame comes sooner, or never
	stallTimeout = 300 * time.Millisecond // of one write
	maxBacklog   = 2 * time.Millisecond   // of bytes left to a serial driver
	closeTimeout = 200 * time.Millisecond // for the last messages to leave
)

// stream is a TCP connection or a serial port. Their writes can block, so a
// goroutine makes them.
type stream struct {
	*codec
	dial         func() (io.ReadWriteCloser, error) // nil if the connection cannot be made again
	lockstepPeer bool                               // a write that blocks is no stall, since the peer's clock waits meanwhile
	baud         int                                // 0 if there is no such limit

	wake   chan struct{}
	closed chan struct{}

	mu        sync.Mutex
	conn      io.ReadWriteCloser // nil while disconnected
	newest    [queuedLane]message.Message
	queue     []message.Message
	forwarded [2]forwardQueue // urgent, then bulk
	writing   time.Time       // since when; zero between writes
}

func newStream(conn io.ReadWriteCloser, c *codec) *stream {
	return &stream{codec: c, conn: conn, wake: make(chan struct{}, 1), closed: make(chan struct{})}
}

func openStream(dial func() (io.ReadWriteCloser, error), baud int, c *codec) (*stream, error) {
	conn, err := dial()
	if err != nil {
		return nil, err
	}
	s := newStream(conn, c)
	s.dial, s.baud = dial, baud
	return s, nil
}

func (s *stream) run(r receiver) {
	s.mu.Lock()
	conn := s.conn
	s.mu.Unlock()
	for ; conn != nil; conn = s.redial() {
		lost := make(chan struct{})
		go s.write(conn, lost)
		s.read(conn, r)
		close(lost)
		_ = s.disconnect() // it has already failed
	}
}

func (s *stream) read(conn io.Reader, r receiver) {
	buffer := make([]byte, maxDatagram)
	deliver := func(p packet) { r.receive(p, netip.AddrPort{}) }
	for held, heard := 0, time.Now(); ; {
		n, err := conn.Read(buffer[held:])
		read, stale := time.Now(), 0
		if read.Sub(heard) > frameTimeout {
			stale = held
		}
		held, heard = copy(buffer, s.decoder.scan(buffer[:held+n], stale, deliver)), read
		r.caughtUp(read)
		if err != nil {
			return
		}
	}
}

func (s *stream) write(conn io.Writer, lost <-chan struct{}) {
	var batch []message.Message
	var out []byte
	var sent time.Time // when the last byte will have left a serial port
	for {
		select {
		case <-lost:
			return
		case <-s.wake:
		}
		batch, out = s.take(batch[:0]), out[:0]
		for _, msg := range batch {
			out = s.encoder.append(out, msg)
		}
		if len(out) > 0 {
			if _, err := conn.Write(out); err != nil {
				s.tally.add(&s.tally.Unsent)
			}
		}
		s.mu.Lock()
		s.writing = time.Time{}
		s.mu.Unlock()

		// Waiting here, not in the driver's buffer, lets a newer command replace an older.
		if s.baud > 0 {
			backlog := max(0, time.Until(sent)) + time.Duration(len(out))*BitsPerByte*time.Second/time.Duration(s.baud)
			sent = time.Now().Add(backlog)
			if backlog > maxBacklog {
				select {
				case <-lost:
				case <-time.After(backlog - maxBacklog):
				}
			}
		}
	}
}

// take empties the lanes into batch.
func (s *stream) take(batch []message.Message) []message.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch = append(append(batch, s.newest[:]...), s.queue...)
	s.newest, s.queue, s.writing = [queuedLane]message.Message{}, s.queue[:0], time.Now()
	// One at a time, so that a burst keeps a setpoint waiting for one frame at most.
	for i := range s.forwarded {
		if relayed := s.forwarded[i].pop(); relayed != nil {
			batch = append(batch, relayed)
			s.wakeWriter()
			break
		}
	}
	return slices.DeleteFunc(batch, func(msg message.Message) bool { return msg == nil })
}

func (s *stream) send(l lane, msg message.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	stalled := !s.lockstepPeer && !s.writing.IsZero() && time.Since(s.writing) > stallTimeout
	switch {
	case stalled:
		// What waits here would be obeyed, seconds late, if the peer read again.
		s.forget()
		s.tally.add(&s.tally.Unsent)
		return ErrStalled
	case s.conn == nil && s.dial == nil:
		return errClosed
	case s.conn == nil || l == queuedLane && len(s.queue) == maxQueued:
		s.tally.add(&s.tally.Unsent)
	case l == queuedLane:
		s.queue = append(s.queue, msg)
	case l > queuedLane:
		if !s.forwarded[l-urgentForwardLane].push(msg.(*forwardedFrame), s.room(l)) {
			s.tally.add(&s.tally.Unsent)
		}
	default:
		if s.newest[l] != nil {
			s.tally.add(&s.tally.Unsent)
		}
		s.newest[l] = msg
	}
	s.wakeWriter()
	return nil
}

// room returns how many bytes a queue of forwarded frames may hold.
func (s *stream) room(l lane) int {
	const (
		urgentWait = 0.02 // s of the line's time
		bulkWait   = 0.25 // s
		least      = 600  // two of the longest frames
	)
	switch perSecond := float64(s.baud) / BitsPerByte; {
	case s.baud == 0:
		return maxDatagram
	case l == urgentForwardLane:
		return max(least, int(urgentWait*perSecond))
	default:
		return max(least, int(bulkWait*perSecond))
	}
}

func (s *stream) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// forget drops all that is waiting.
func (s *stream) forget() {
	s.newest, s.queue, s.forwarded = [queuedLane]message.Message{}, s.queue[:0], [2]forwardQueue{}
}

func (*stream) readHere(receiver, time.Duration) bool { return false }

func (*stream) answer(netip.AddrPort) {}

// disconnect closes the connection and forgets what was waiting for it.
func (s *stream) disconnect() error {
	s.mu.Lock()
	conn := s.conn
	s.conn, s.writing = nil, time.Time{}
	s.forget()
	s.mu.Unlock()
	if conn == nil {
		return nil
	}
	return conn.Close()
}

// redial returns a new connection, or nil once there will be none.
func (s *stream) redial() io.ReadWriteCloser {
	for s.dial != nil {
		select {
		case <-s.closed:
			return nil
		case <-time.After(redialEvery):
		}
		if conn, err := s.dial(); err == nil {
			return s.adopt(conn)
		}
	}
	return nil
}

func (s *stream) adopt(conn io.ReadWriteCloser) io.ReadWriteCloser {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.closed:
		_ = conn.Close() // nothing was written to it
		return nil
	default:
		s.conn = conn
		s.tally.add(&s.tally.Reconnects)
		return conn
	}
}

func (s *stream) close() error {
	for start := time.Now(); s.busy() && time.Since(start) < closeTimeout; {
		time.Sleep(time.Millisecond)
	}
	close(s.closed)
	return s.disconnect()
}

func (s *stream) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue) > 0 || !s.writing.IsZero()
}
