// Package pipe puts the control loop at the end of the text protocol that
// docs/pipe.md describes: a header, then one answer to each line.
package pipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
)

const (
	holdLimit  = 100 * time.Millisecond // for which the last good command or setpoint stands in for a missing one
	badReports = 20                     // faults that are reported one by one
)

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
	cfg       Config
	fallback  fallback

	sample  sample // the last that was flown
	arrived time.Time
	pending bool           // sample has not been answered yet
	command flight.Command // the answer while there is no new one
	lostRun int            // lines since the last with attitude and gyro
	reports int
	stopped error // why the motors were first stopped unasked
	reply   []byte
	overrun overrun
	summary Summary
}

// Config says how to fly a [Peer].
type Config struct {
	Controller *controller.Controller
	Airframe   *flight.Airframe   // the controller's
	Untold     bool               // Airframe is only a guess, so newtons are neither read nor written
	Period     time.Duration      // a faster stream is thinned to this, and the lines between get the last command
	Observe    func(*flight.Tick) // optional, as in [loop.Config]
	Say        func(string)       // reports faults; it must not block
}

// Summary is the account of a flight.
type Summary struct {
	Good       int // lines that were flown
	Degraded   int // those of them that were flown without something that they should have held
	Bad        int // lines that got the command before
	Superseded int // lines on a serial port that a newer one overtook
	Loop       loop.Summary
}

// Fly answers the header and then every line, until the input ends or ctx is
// cancelled. It closes p. To have stopped the motors unasked is an error, even if
// the flight went on.
func (p *Peer) Fly(ctx context.Context, cfg Config) (Summary, error) {
	if cfg.Untold {
		if err := p.decoder.header.require(columnNames(flight.SignalPositionSetpoint)); err != nil {
			return p.summary, errors.Join(fmt.Errorf("%w: %w, so give an airframe or a position setpoint", err, errNewtons), p.Close())
		}
	}
	p.cfg, p.decoder.clock.assumed, p.decoder.untold = cfg, cfg.Period, cfg.Untold
	p.fallback.hover = cfg.Airframe.Weight()
	wiring := loop.Config{
		Source: p, Sink: p, Controller: cfg.Controller, Period: cfg.Period, Observe: p.observe,
		Guide: func(flight.State, flight.Status) loop.Guidance {
			return loop.Guidance{Setpoint: p.sample.setpoint, Scored: true}
		},
	}
	if p.live {
		wiring.Source, wiring.RealTime, wiring.Timeout = livePeer{p}, true, silenceLimit
	}
	err := p.transport.send([]byte(answerHeader(p.rotors())))
	if err == nil {
		p.summary.Loop, err = loop.Run(ctx, wiring)
	}
	if p.live || p.pending {
		_ = p.stop() // if the transport has failed, err says so
	}
	err = cmp.Or(err, p.Close())
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case err == nil && p.summary.Good == 0 && p.summary.Bad > 0:
		err = errors.New("no line was good, so nothing was flown")
	case err == nil:
		err = p.decoder.clock.check()
	}
	return p.summary, errors.Join(p.stopped, err)
}

func (p *Peer) rotors() int { return p.cfg.Airframe.Rotors.Count }

func (p *Peer) observe(tick *flight.Tick) {
	if !tick.Status.Rejected {
		p.fallback.observe(tick, p.cfg.Controller.HoverThrust())
	}
	if p.cfg.Observe != nil {
		p.cfg.Observe(tick)
	}
}

// Close releases a peer that will not be flown.
func (p *Peer) Close() error { return p.transport.close() }

// Next is the loop's source. It answers bad lines itself, so that no law sees them.
func (p *Peer) Next(timeout time.Duration) (flight.State, error) {
	if p.pending { // the loop found that line not due
		if err := p.Send(p.command); err != nil {
			return flight.State{}, err
		}
	}
	var deadline time.Time
	if p.live {
		deadline = time.Now().Add(timeout)
	}
	for {
		l, err := p.transport.receive(deadline)
		if err != nil {
			return flight.State{}, err
		}
		p.summary.Superseded += l.superseded
		s, flown := p.take(&l)
		if flown {
			p.sample, p.arrived, p.pending = s, l.arrived, true
			p.summary.Good++
			p.armOverrun()
			return s.state, nil
		}
		p.summary.Bad++
		if err := p.answer(s.seconds); err != nil {
			return flight.State{}, err
		}
	}
}

// take reports whether a line can be flown, with what is wrong in it left out.
func (p *Peer) take(l *line) (s sample, flown bool) {
	s, lost := p.decoder.decode(l)
	if lost != nil {
		p.lose(l, lost)
		return s, false
	}
	p.lostRun = 0
	levelled, descending := p.fallback.active, p.fallback.descending()
	if !p.decoder.stamp(&s, p.running()) || !p.fallback.guide(&s, p.running()) {
		p.report(l, s.fault.Error())
		return s, false
	}
	if s.fault != nil {
		p.summary.Degraded++
		if p.sample.fault == nil {
			p.report(l, s.fault.Error()+"; flying on without it")
		}
	}
	switch {
	case p.fallback.active && !levelled:
		p.cfg.Say(fmt.Sprintf("line %d: holding level, and descending in %v (%v)", l.number, levelTime, s.fault))
	case p.fallback.descending() && !descending:
		p.cfg.Say(fmt.Sprintf("line %d: descending", l.number))
	case !p.fallback.active && levelled:
		p.cfg.Say(fmt.Sprintf("line %d: following the setpoint again", l.number))
	}
	return s, true
}

// lose takes a line without attitude or gyro, the one fault that stops the motors.
func (p *Peer) lose(l *line, fault error) {
	p.lostRun++
	p.report(l, fault.Error())
	if p.running() && time.Duration(p.lostRun)*p.decoder.clock.interval() > holdLimit {
		p.cutMotors(fmt.Errorf("line %d: motors off after %v without attitude and gyro (%w)", l.number, holdLimit, fault))
	}
}

func (p *Peer) cutMotors(why error) {
	p.command, p.stopped = flight.Command{}, cmp.Or(p.stopped, why)
	p.cfg.Say(why.Error())
}

func (p *Peer) running() bool { return p.command.Motors != flight.Motors{} }

func (p *Peer) report(l *line, fault string) {
	p.reports++
	switch {
	case p.reports <= badReports:
		p.cfg.Say(fmt.Sprintf("line %d: %s", l.number, fault))
	case p.reports == badReports+1:
		p.cfg.Say("further faults are only counted")
	}
}

// Send is the loop's sink. With no line to answer, the tick is one on a deadline.
func (p *Peer) Send(command flight.Command) error {
	switch {
	case p.pending:
		p.command, p.pending = command, false
		return p.answer(p.sample.seconds)
	case p.running():
		p.cutMotors(fmt.Errorf("motors off after %v without a line", silenceLimit))
		return p.answer(p.sample.seconds)
	}
	return nil
}

func (p *Peer) stop() error {
	p.command = flight.Command{}
	return p.answer(p.sample.seconds)
}

func (p *Peer) answer(seconds float64) error {
	if p.overrun.disarm() {
		p.stopped = cmp.Or(p.stopped, errOverrun)
	}
	return p.send(seconds, &p.command)
}

func (p *Peer) send(seconds float64, c *flight.Command) error {
	digits := -1 // as many as read back exactly
	if p.live {
		digits = serialDigits
	}
	p.reply = strconv.AppendFloat(p.reply[:0], seconds, 'f', -1, 64)
	for _, speed := range c.Motors[:p.rotors()] {
		p.reply = strconv.AppendFloat(append(p.reply, ','), speed, 'g', digits, 64)
	}
	for _, newtons := range [...]float64{c.Thrust, c.Torque.X, c.Torque.Y, c.Torque.Z} {
		p.reply = append(p.reply, ',')
		if !p.cfg.Untold {
			p.reply = strconv.AppendFloat(p.reply, newtons, 'g', digits, 64)
		}
	}
	p.reply = append(p.reply, '\n')
	return p.transport.send(p.reply)
}

// livePeer lets the loop keep deadlines and measure latency.
type livePeer struct{ *Peer }

func (p livePeer) Arrived() time.Time { return p.arrived }
