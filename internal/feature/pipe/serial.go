package pipe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	silenceLimit  = time.Second            // without a good line, before the motors are stopped unasked
	closeTimeout  = 500 * time.Millisecond // for the last answer to leave

	serialDigits = 5  // of each number in an answer
	cellBytes    = 8  // of a usual number, with its comma
	slowestRate  = 50 // Hz
)

// OpenSerial waits for the header of a peer that runs on its own clock. Only
// the newest line is answered, and only the newest answer is sent. The peer
// owns port from here on, and closes it on an error too.
func OpenSerial(ctx context.Context, port io.ReadWriteCloser, baud int) (*Peer, error) {
	s := &serial{
		ctx: ctx, port: port, timer: time.NewTimer(headerTimeout),
		newest: make(chan line, 1), failed: make(chan error, 2),
		replies: make(chan reply, 1), written: make(chan struct{}),
	}
	headers := make(chan headerAttempt)
	opening, opened := context.WithCancel(ctx)
	defer opened()
	go s.read(opening, headers)

	d, err := s.awaitHeader(headers)
	if err == nil {
		err = checkBaud(baud, len(d.cells))
	}
	if err != nil {
		port.Close()
		return nil, err
	}
	return &Peer{transport: s, live: true, decoder: d}, nil
}

func checkBaud(baud, columns int) error {
	const bitsPerByte = 10
	if need := columns * cellBytes * slowestRate; baud/bitsPerByte < need {
		return fmt.Errorf("%d baud is too slow to control on: it carries %d bytes a second, and %d columns of about %d bytes at %d Hz need %d: use at least %d baud",
			baud, baud/bitsPerByte, columns, cellBytes, slowestRate, need, need*bitsPerByte)
	}
	return nil
}

// serial keeps a port's blocking reads and writes off the control thread.
type serial struct {
	ctx   context.Context
	port  io.ReadWriteCloser
	timer *time.Timer

	newest  chan line
	failed  chan error
	replies chan reply
	writing bool
	written chan struct{}
}

// reply is passed by value, so that sending allocates nothing.
type reply struct {
	text   [512]byte // room for any float64 as a time
	length int
}

type headerAttempt struct {
	decoder *decoder
	err     error
}

// awaitHeader passes over whatever a board prints as it starts.
func (s *serial) awaitHeader(attempts <-chan headerAttempt) (*decoder, error) {
	last := errors.New("nothing came: check the baud rate, and have the board repeat its header until it is answered")
	for {
		select {
		case attempt := <-attempts:
			last = attempt.err
			if last == nil {
				return attempt.decoder, nil
			}
		case <-s.timer.C:
			return nil, fmt.Errorf("no header in %v: %w", headerTimeout, last)
		case err := <-s.failed:
			return nil, err
		case <-s.ctx.Done():
			return nil, s.ctx.Err()
		}
	}
}

func (s *serial) read(opening context.Context, headers chan<- headerAttempt) {
	lines, header, superseded := newLineReader(s.port), "", 0
	for {
		l, err := lines.read()
		switch {
		case err != nil:
			s.lose(err)
			return
		case header == "":
			d, err := newDecoder(&l)
			if err == nil {
				header = l.text
			}
			select {
			case headers <- headerAttempt{d, err}:
			case <-opening.Done():
				return
			}
		case l.text == header: // repeated while our answer was on its way
		case lines.another():
			superseded++
		default:
			select {
			case old := <-s.newest:
				superseded += 1 + old.superseded
			default:
			}
			l.arrived, l.superseded, superseded = time.Now(), superseded, 0
			s.newest <- l
		}
	}
}

// lose does not wrap err, since to the loop io.EOF is a proper end.
func (s *serial) lose(err error) {
	s.failed <- errors.New("the serial port was lost: " + err.Error())
}

func (s *serial) receive(deadline time.Time) (line, error) {
	s.timer.Reset(time.Until(deadline))
	select {
	case l := <-s.newest:
		return l, nil
	case <-s.timer.C:
		return line{}, os.ErrDeadlineExceeded
	case err := <-s.failed:
		return line{}, err
	case <-s.ctx.Done():
		return line{}, s.ctx.Err()
	}
}

func (s *serial) send(text []byte) error {
	var r reply
	r.length = copy(r.text[:], text)
	if !s.writing { // the header, which no newer line may replace
		s.writing = true
		go s.write(r)
		return nil
	}
	select {
	case <-s.replies:
	default:
	}
	s.replies <- r
	return nil
}

func (s *serial) write(r reply) {
	defer close(s.written)
	for open := true; open; r, open = <-s.replies {
		_, err := s.port.Write(r.text[:r.length])
		// Answers must wait here, where a newer one replaces them, and not in the driver.
		if port, ok := s.port.(interface{ Drain() error }); ok && err == nil {
			_ = port.Drain() // a signal may cut it short; a lost port fails the next write
		}
		if err != nil {
			s.lose(err)
			return
		}
	}
}

func (s *serial) close() error {
	close(s.replies)
	if s.writing {
		select {
		case <-s.written:
		case <-time.After(closeTimeout):
		}
	}
	return s.port.Close()
}
