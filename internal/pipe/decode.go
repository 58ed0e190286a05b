package pipe

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/schema"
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
	header  *schema.Header
	cells   []string
	garbled []schema.Column
	untold  bool    // there is no airframe to give newtons a meaning
	seconds float64 // of the last line that was flown
	yaw     float64 // rad, of the last good setpoint
	clock   clock
}

func newDecoder(header *line) (*decoder, error) {
	if strings.Contains(header.text, "\r") {
		return nil, errors.New("lines end in a carriage return alone: end them with a line feed")
	}
	d := &decoder{}
	err := d.split(header)
	if err != nil {
		return nil, err
	}
	// Columns that only answers have are unknown here, and may hold anything.
	for i, cell := range d.cells {
		if c, known := schema.Lookup(cell); known && c >= schema.Motor {
			d.cells[i] = ""
		}
	}
	if d.header, err = schema.Bind(d.cells); err != nil {
		return nil, err
	}
	if err := d.header.RequireState(); err != nil {
		return nil, fmt.Errorf("%w: the first line must name the columns, with commas between them", err)
	}
	if err := d.header.RequireSetpoint(); err != nil {
		return nil, err
	}
	if d.header.Require(schema.SetAttitude.Span(5)...) != nil {
		if err := d.header.Require(schema.Position.Span(3)...); err != nil {
			return nil, fmt.Errorf("%w, which a position setpoint needs", err)
		}
	}
	return d, nil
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
func (d *decoder) decode(l *line, row *schema.Row) (s sample, lost error) {
	d.clock.count(1 + l.outran)
	s.seconds = d.seconds
	if err := d.split(l); err != nil {
		return s, err
	}
	d.garbled, lost = d.header.Salvage(d.cells, row, d.garbled[:0])
	if lost != nil {
		return s, lost
	}
	if _, unreadable := row.Time(); unreadable == nil {
		s.seconds = row[schema.Time]
	}
	for _, c := range d.garbled {
		if c >= schema.Attitude && c < schema.Accel {
			return s, d.header.Fault(d.cells, c)
		}
	}
	if len(d.garbled) > 0 {
		s.fault = d.header.Fault(d.cells, d.garbled[0])
	}

	var droppedState, droppedSetpoint, noSetpoint error
	s.state, droppedState, lost = readState(row)
	if lost != nil {
		return s, lost
	}
	s.setpoint, droppedSetpoint, noSetpoint = d.readSetpoint(row, d.garbled)
	s.hasSetpoint = noSetpoint == nil
	s.fault = cmp.Or(s.fault, noSetpoint, droppedState, droppedSetpoint)
	if s.fault == nil && s.setpoint.Hold == flight.HoldPosition && !s.state.Valid.Has(hasFix) {
		s.fault = errNoPosition
	}
	return s, nil
}

// stamp gives the sample its time, and reports whether it has one. A single line
// out of order may be an old one sent again, and is better left out. After that
// it is the clock that has failed, and a running vehicle flies on by the count of lines.
func (d *decoder) stamp(s *sample, row *schema.Row, running bool) bool {
	at, doubt := d.clock.read(row.Time())
	if doubt != nil {
		if !slices.Contains(d.garbled, schema.Time) {
			s.fault = doubt
		}
		if !running || d.clock.doubts == 1 {
			return false
		}
		at = d.clock.guess()
	}
	s.state.Time, d.seconds = at, s.seconds
	return true
}
