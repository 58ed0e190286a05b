// Package pipe puts the control loop at the end of the text protocol that
// docs/pipe.md describes: a header, then one answer to each line.
package pipe

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/schema"
)

const (
	holdLimit  = 100 * time.Millisecond // of bad lines, through which the last good command is held
	badReports = 20                     // bad lines that are reported one by one
)

var replyHeader = schema.Join(schema.Reply(), ",") + "\n"

// transport carries lines to and from the peer.
type transport interface {
	// receive returns the next line that is not empty. A live transport waits
	// until the deadline at most, and then returns os.ErrDeadlineExceeded.
	receive(deadline time.Time) (line, error)
	// send does not keep reply.
	send(reply []byte) error
	// close delivers what has been sent.
	close() error
}

// Peer is a simulator or rig whose header has been read.
type Peer struct {
	transport transport
	live      bool // it does not wait for our answers
	decoder   *decoder
	say       func(string)

	sample  sample // the last good one
	arrived time.Time
	pending bool           // sample has not been answered yet
	command flight.Command // the answer while there is no new one
	badRun  int
	reply   []byte
	summary Summary
}

// Config says how to fly a [Peer].
type Config struct {
	Controller *controller.Controller
	Period     time.Duration      // a faster stream is thinned to this, and the lines between get the last command
	Observe    func(*flight.Tick) // optional, as in [loop.Config]
	Say        func(string)       // reports bad lines; it must not block
}

// Summary is the account of a conversation.
type Summary struct {
	Good, Bad int
	Outrun    int // lines on a serial port that a newer one overtook
	Loop      loop.Summary
}

// Fly answers the header and then every line, until the input ends or ctx is
// cancelled. It closes p.
func (p *Peer) Fly(ctx context.Context, cfg Config) (Summary, error) {
	p.say, p.decoder.timeline.assumed = cfg.Say, cfg.Period
	wiring := loop.Config{
		Source: p, Sink: p, Controller: cfg.Controller, Period: cfg.Period, Observe: cfg.Observe,
		Guide: func(flight.State, flight.Status) loop.Guidance {
			return loop.Guidance{Setpoint: p.sample.setpoint, Scored: true}
		},
	}
	if p.live {
		wiring.Source, wiring.RealTime, wiring.Patience = livePeer{p}, true, silenceLimit
	}
	err := p.transport.send([]byte(replyHeader))
	if err == nil {
		p.summary.Loop, err = loop.Run(ctx, wiring)
	}
	if p.live || p.pending {
		_ = p.stop() // if the transport has failed, err says so
	}
	if closing := p.Close(); err == nil {
		err = closing
	}
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case err == nil && p.summary.Good == 0 && p.summary.Bad > 0:
		err = errors.New("no line was good, so nothing was flown")
	}
	return p.summary, err
}

// Close releases a peer that will not be flown.
func (p *Peer) Close() error { return p.transport.close() }

// Next is the loop's source. It answers bad lines itself, so that no law sees them.
func (p *Peer) Next(patience time.Duration) (flight.State, error) {
	if p.pending { // the loop found that line not due
		if err := p.Send(p.command); err != nil {
			return flight.State{}, err
		}
	}
	var deadline time.Time
	if p.live {
		deadline = time.Now().Add(patience)
	}
	for {
		l, err := p.transport.receive(deadline)
		if err != nil {
			return flight.State{}, err
		}
		p.summary.Outrun += l.outran
		s, fault := p.decoder.decode(&l)
		if fault == nil {
			p.sample, p.arrived, p.pending, p.badRun = s, l.arrived, true, 0
			p.summary.Good++
			return s.state, nil
		}
		if err := p.refuse(&l, s.seconds, fault); err != nil {
			return flight.State{}, err
		}
	}
}

func (p *Peer) refuse(l *line, seconds float64, fault error) error {
	p.summary.Bad++
	p.badRun++
	switch {
	case p.summary.Bad <= badReports:
		p.say(fmt.Sprintf("line %d: %v", l.number, fault))
	case p.summary.Bad == badReports+1:
		p.say("further bad lines are only counted")
	}
	if p.command != (flight.Command{}) && time.Duration(p.badRun)*p.decoder.timeline.interval() > holdLimit {
		p.command = flight.Command{}
		p.say(fmt.Sprintf("line %d: motors off after %v of bad lines (%v)", l.number, holdLimit, fault))
	}
	return p.answer(seconds)
}

// Send is the loop's sink. With no line to answer, the tick is one on a deadline.
func (p *Peer) Send(command flight.Command) error {
	switch {
	case p.pending:
		p.command, p.pending = command, false
		return p.answer(p.sample.seconds)
	case p.command != flight.Command{}:
		p.say(fmt.Sprintf("motors off after %v without a line", silenceLimit))
		return p.stop()
	}
	return nil
}

func (p *Peer) stop() error {
	p.command = flight.Command{}
	return p.answer(p.sample.seconds)
}

func (p *Peer) answer(seconds float64) error {
	digits := -1 // as many as read back exactly
	if p.live {
		digits = serialDigits
	}
	c := &p.command
	p.reply = strconv.AppendFloat(p.reply[:0], seconds, 'f', -1, 64)
	for _, value := range [...]float64{c.Motors[0], c.Motors[1], c.Motors[2], c.Motors[3], c.Thrust, c.Torque.X, c.Torque.Y, c.Torque.Z} {
		p.reply = strconv.AppendFloat(append(p.reply, ','), value, 'g', digits, 64)
	}
	p.reply = append(p.reply, '\n')
	return p.transport.send(p.reply)
}

// livePeer lets the loop keep deadlines and measure latency.
type livePeer struct{ *Peer }

func (p livePeer) Arrived() time.Time { return p.arrived }
