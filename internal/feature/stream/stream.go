// Package stream sends a flight's ticks to PlotJuggler's UDP server, or to
// anything else that reads one JSON object from each datagram.
package stream

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/latest"
)

const (
	queueLength = 1024 // ticks: 4 s at the usual rate

	// A burst is sent at most once in burstPeriod. That is faster than any control
	// rate, and keeps a simulator's flight from overrunning the receiver's socket.
	burstLength = 10
	burstPeriod = 4 * time.Millisecond
)

// Address returns the host and port of a URL such as udp://127.0.0.1:9870.
func Address(rawURL string) (string, error) {
	u, err := url.Parse(rawURL)
	if err == nil && u.Scheme == "udp" && u.Hostname() != "" && u.User == nil && u.RequestURI() == "/" {
		if port, err := strconv.ParseUint(u.Port(), 10, 16); err == nil && port > 0 {
			return u.Host, nil
		}
	}
	return "", fmt.Errorf("%q is not udp://HOST:PORT, such as udp://127.0.0.1:9870", rawURL)
}

// Config describes a [Stream].
type Config struct {
	Address string // from [Address]
	Rotors  int    // that the commands set, or 0 if they are body rates
	Flight  string // if set, all but the time goes under this name, which tells flights apart
	// Wait makes Send wait for room, where it would drop a tick. It suits a
	// simulator, which has no deadline and outruns any receiver.
	Wait bool
}

// Stream encodes and sends on a goroutine of its own.
type Stream struct {
	cfg   Config
	conn  net.Conn
	ticks *latest.Queue[flight.Tick]
	done  chan struct{}

	failed  int // the sender's, until done
	failure error
}

// Open starts a stream. Nothing need listen yet.
func Open(cfg Config) (*Stream, error) {
	conn, err := net.Dial("udp", cfg.Address)
	if err != nil {
		return nil, err
	}
	s := &Stream{cfg: cfg, conn: conn, ticks: latest.NewQueue[flight.Tick](queueLength, cfg.Wait), done: make(chan struct{})}
	go s.run()
	return s, nil
}

// Send queues a copy of a tick. It does not allocate.
func (s *Stream) Send(tick *flight.Tick) { s.ticks.Put(*tick) }

func (s *Stream) run() {
	defer close(s.done)
	m := newMessage(s.cfg.Flight)
	sent, burstBegan := 0, time.Now()
	for tick := range s.ticks.Values {
		if _, err := s.conn.Write(m.encode(&tick, s.cfg.Rotors)); err != nil {
			s.failed, s.failure = s.failed+1, err
		}
		sent++
		if sent%burstLength == 0 {
			time.Sleep(burstPeriod - time.Since(burstBegan))
			burstBegan = time.Now()
		}
	}
}

// Close sends what is queued. Its error tells of ticks that did not get through,
// which is no fault of the flight's.
func (s *Stream) Close() error {
	close(s.ticks.Values)
	<-s.done
	err := s.conn.Close()
	if dropped := s.ticks.Dropped(); dropped > 0 {
		err = errors.Join(err, fmt.Errorf("%d ticks came too fast to send", dropped))
	}
	if s.failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d ticks or more were not received: %w", s.failed, s.failure))
	}
	return err
}
