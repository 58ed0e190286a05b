package pipe

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/schema"
)

// sample is what one line says.
type sample struct {
	seconds  float64 // the time to answer with: the line's own, or the last good one if it has none
	state    flight.State
	setpoint flight.Setpoint
}

// decoder tells good lines from bad ones.
type decoder struct {
	header   *schema.Header
	cells    []string
	seconds  float64 // of the last good line
	timeline timeline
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
	// Columns that only answers and logs have are unknown here, and may hold anything.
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

// decode fills in the sample's seconds even when the line is bad.
func (d *decoder) decode(l *line) (s sample, err error) {
	var row schema.Row
	row.Clear()
	if err = d.split(l); err == nil {
		err = d.header.Parse(d.cells, &row)
	}
	s.seconds = d.seconds
	if _, missing := row.Time(); missing == nil {
		s.seconds = row[schema.Time]
	}
	if err == nil {
		s.state, err = row.State()
	}
	if err == nil {
		s.setpoint, err = row.Setpoint()
	}
	if err == nil && s.setpoint.Hold == flight.HoldPosition && !s.state.Valid.Has(flight.HasPosition|flight.HasHeight) {
		err = errNoPosition
	}
	if d.timeline.lines += 1 + l.outran; err == nil {
		err = d.timeline.advance(s.state.Time)
	}
	if err == nil {
		d.seconds = s.seconds
	}
	return s, err
}

// longestLeap is the step in time, beyond what bad lines explain, that is believed
// without a second line. One garbled time would make every true one seem old.
const longestLeap = time.Second

// timeline follows the time column.
type timeline struct {
	started bool
	now     time.Duration // of the last good line
	lines   int           // since that one
	leap    time.Duration // a later time that was not believed

	assumed time.Duration    // the interval until one is seen
	gaps    [5]time.Duration // the latest intervals between lines, newest first
	seen    int
}

func (t *timeline) advance(to time.Duration) error {
	step := to - t.now
	switch confirms := t.leap > t.now && to > t.leap && to-t.leap <= longestLeap; {
	case !t.started:
		t.started = true
	case step <= 0:
		return fmt.Errorf("time is %v s, which is not after %v s", to.Seconds(), t.now.Seconds())
	case !confirms && step-time.Duration(t.lines-1)*t.interval() > longestLeap:
		t.leap = to
		return fmt.Errorf("time leaps from %v s to %v s: it must be in seconds, and the next line must confirm a gap of over %v",
			t.now.Seconds(), to.Seconds(), longestLeap)
	default:
		copy(t.gaps[1:], t.gaps[:])
		t.gaps[0], t.seen = step/time.Duration(t.lines), min(len(t.gaps), t.seen+1)
	}
	t.now, t.leap, t.lines = to, to, 0
	return nil
}

// interval returns the usual time between lines.
func (t *timeline) interval() time.Duration {
	if t.seen == 0 {
		return t.assumed
	}
	gaps := t.gaps
	slices.Sort(gaps[:t.seen])
	return gaps[(t.seen-1)/2]
}
