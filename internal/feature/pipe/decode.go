package pipe

import (
	"cmp"
	"encoding/csv"
	"errors"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/flight"
)

// sample is what one line says.
type sample struct {
	seconds     float64 // the time to answer with: the line's own, or the last readable one if it has none
	state       flight.State
	setpoint    flight.Setpoint
	hasSetpoint bool
	fault       error // the first thing in the line that could not be used
}

// decoder takes from each line what can be used.
type decoder struct {
	header  *layout
	cells   []string
	row     row      // of the line in hand
	garbled []column // likewise
	untold  bool     // there is no airframe to give newtons a meaning
	seconds float64  // of the last line that was flown
	yaw     float64  // rad, of the last good setpoint
	clock   clock
}

func newDecoder(first *line) (*decoder, error) {
	if strings.Contains(first.text, "\r") {
		return nil, errors.New("lines end in a carriage return alone: end them with a line feed")
	}
	d := &decoder{}
	err := d.split(first)
	if err != nil {
		return nil, err
	}
	d.header, err = bindHeader(d.cells)
	return d, err
}

func (d *decoder) split(l *line) (err error) {
	switch {
	case l.tooLong:
		err = errTooLong
	case strings.Contains(l.text, `"`):
		reader := csv.NewReader(strings.NewReader(l.text))
		reader.TrimLeadingSpace = true
		if d.cells, err = reader.Read(); err != nil {
			err = errors.New("the line has a stray quotation mark")
		}
	default:
		d.cells = slices.AppendSeq(d.cells[:0], strings.SplitSeq(l.text, ","))
	}
	return err
}

var errNoPosition = errors.New("a position setpoint needs pos_x, pos_y and pos_z")

// decode fails only for a line without attitude or gyro, and even then fills in
// the sample's seconds. The state's time is left to [decoder.stamp].
func (d *decoder) decode(l *line) (s sample, lost error) {
	d.clock.count(1 + l.superseded)
	s.seconds = d.seconds
	if err := d.split(l); err != nil {
		return s, err
	}
	d.garbled, lost = d.header.parse(d.cells, &d.row, d.garbled[:0])
	if lost != nil {
		return s, lost
	}
	if _, unreadable := d.row.time(); unreadable == nil {
		s.seconds = d.row.seconds()
	}
	for _, c := range d.garbled {
		if c.signal == flight.SignalAttitude || c.signal == flight.SignalGyro {
			return s, c.fault(d.cells)
		}
	}
	if len(d.garbled) > 0 {
		s.fault = d.garbled[0].fault(d.cells)
	}

	var droppedState, droppedSetpoint, noSetpoint error
	s.state, droppedState, lost = d.row.state()
	if lost != nil {
		return s, lost
	}
	s.setpoint, droppedSetpoint, noSetpoint = d.setpoint()
	s.hasSetpoint = noSetpoint == nil
	s.fault = cmp.Or(s.fault, noSetpoint, droppedState, droppedSetpoint)
	if s.fault == nil && s.setpoint.Hold == flight.HoldPosition && !s.state.Valid.Has(hasFix) {
		s.fault = errNoPosition
	}
	return s, nil
}

func (d *decoder) isGarbled(signals ...flight.Signal) bool {
	return slices.ContainsFunc(d.garbled, func(c column) bool { return slices.Contains(signals, c.signal) })
}

var (
	errHalfAttitude = errors.New("the attitude setpoint is not whole")
	errNewtons      = errors.New("sp_thrust is in newtons, which mean nothing without an airframe")
)

// setpoint returns the line's setpoint, without its derivatives if they cannot be true, and names what it dropped.
func (d *decoder) setpoint() (sp flight.Setpoint, dropped, lost error) {
	// An attitude setpoint that says "motors off" must not give way to a position beside it.
	attitude, thrust := flight.SignalAttitudeSetpoint, flight.SignalThrustSetpoint
	if d.isGarbled(attitude, thrust) && (d.row.hasAny(attitude) || d.row.hasAny(thrust)) {
		return sp, nil, errHalfAttitude
	}
	if d.isGarbled(flight.SignalYawSetpoint) {
		d.row[flight.SignalYawSetpoint][0] = d.yaw
	}
	sp, lost = d.row.setpoint()
	if lost != nil && sp.Hold != flight.Idle {
		sp = flight.Setpoint{Hold: sp.Hold, Attitude: sp.Attitude, Thrust: sp.Thrust, Position: sp.Position, Yaw: d.yaw}
		dropped, lost = lost, sp.Check()
	}
	if lost == nil && d.untold && sp.Thrust > 0 {
		lost = errNewtons
	}
	if lost == nil {
		d.yaw = sp.Yaw
	}
	return sp, dropped, lost
}

// stamp gives the sample its time, and reports whether it has one. A single line
// out of order may be an old one sent again, and is better left out. After that
// it is the clock that has failed, and a running vehicle flies on by the count of lines.
func (d *decoder) stamp(s *sample, running bool) bool {
	at, fault := d.clock.read(d.row.time())
	if fault != nil {
		if !d.isGarbled(signalTime) {
			s.fault = fault
		}
		if !running || d.clock.unusable == 1 {
			return false
		}
		at = d.clock.guess()
	}
	s.state.Time, d.seconds = at, s.seconds
	return true
}
