package flightlog

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/flightctl/flightctl/internal/schema"
)

// signalColumns says where each signal is in flightctl's columns. Rate shares those of Gyro.
var signalColumns = [signalCount][]schema.Column{
	Attitude: schema.Attitude.Span(4), Gyro: schema.Gyro.Span(3), Accel: schema.Accel.Span(3),
	Position: schema.Position.Span(3), Velocity: schema.Velocity.Span(3),
	AttitudeSetpoint: schema.SetAttitude.Span(4), RateSetpoint: schema.SetRate.Span(3),
	PositionSetpoint: append(schema.SetPosition.Span(3), schema.SetYaw), VelocitySetpoint: schema.SetVelocity.Span(3),
	TorqueCommand: schema.TorqueCommand.Span(3), Throttle: {schema.Throttle},
	Torque: schema.Torque.Span(3), Thrust: {schema.Thrust}, Motors: schema.Motor.Span(4), Outputs: schema.Output.Span(4),
	Armed: {schema.Armed}, Airborne: {schema.Airborne}, Resets: {schema.Resets},
}

// csvLayout says where a file keeps what.
type csvLayout struct {
	time     int
	seconds  float64 // in one unit of time
	segment  int     // −1 if there is no such column
	channels []csvChannel
}

// csvChannel is the cells of one signal.
type csvChannel struct {
	signal  Signal
	cells   []int // −1 for a part that the file lacks
	convert func(*[4]float64)
	origin  string
}

// schemaLayout binds a header in flightctl's own columns.
func schemaLayout(cells []string) (csvLayout, int, error) {
	h, known, err := bindSchema(cells, (*schema.Header).RequireState)
	if err != nil {
		return csvLayout{}, known, err
	}
	layout := csvLayout{time: h.Cell(schema.Time), seconds: 1, segment: h.Cell(schema.Segment)}
	for signal, columns := range signalColumns {
		if Signal(signal) == Thrust && !h.Has(schema.Thrust) {
			columns = []schema.Column{schema.SetThrust}
		}
		if !slices.ContainsFunc(columns, h.Has) {
			continue
		}
		if err := h.Require(columns...); err != nil && !signals[signal].gappy {
			return layout, known, err
		}
		channel := csvChannel{signal: Signal(signal)}
		for _, c := range columns {
			channel.cells = append(channel.cells, h.Cell(c))
		}
		layout.channels = append(layout.channels, channel)
	}
	return layout, known, nil
}

// csvSource turns rows into samples.
type csvSource struct {
	csvLayout
	table   *table
	out     *Reader
	samples []Sample // of the row in hand, by channel
	boot    float64  // the last value in the segment column

	good, bad int
	last      time.Duration // of the last good row
	reversals int           // rows that were earlier than the one before
	firstBad  error
	shortest  int // length of the last cell, over the good rows
	cut       bool
}

func newCSVSource(stream io.Reader, columns *ColumnMap, out *Reader) (*csvSource, error) {
	c := &csvSource{out: out, shortest: math.MaxInt}
	bind, most := schemaLayout, 0
	if columns != nil {
		bind = columns.layout
	}
	var err error
	c.table, err = openTable(stream, func(cells []string) (known int, err error) {
		c.csvLayout, known, err = bind(cells)
		most = max(most, known)
		return known, err
	})
	switch {
	case err != nil && columns == nil && most == 0:
		return nil, fmt.Errorf("unknown format: %s; if this is CSV with other column names, give a column map (--columns); %w", readable, err)
	case err != nil && columns == nil:
		return nil, fmt.Errorf("%w (for other column names, give a column map with --columns)", err)
	case err != nil:
		return nil, err
	}
	for i, channel := range c.channels {
		var names []string
		for _, cell := range channel.cells {
			if cell >= 0 {
				names = append(names, clipped(schema.Fold(c.table.header[cell])))
			}
		}
		c.channels[i].origin = strings.Join(names, " ")
	}
	c.samples = make([]Sample, len(c.channels))
	return c, nil
}

func (c *csvSource) advance() error {
	cells, err := c.table.next()
	const fewReversals = 20
	switch {
	case errors.Is(err, io.EOF) && c.bad > c.good:
		return fmt.Errorf("%d of %s cannot be read; the first is %w", c.bad, count(c.bad+c.good, "row"), c.firstBad)
	case c.reversals > fewReversals && c.reversals > c.good/4:
		return fmt.Errorf("time goes back on %d of the first %d rows: sort them by time", c.reversals, c.good)
	case err != nil:
		return err
	}
	boot, err := c.parse(cells)
	switch {
	case !c.table.terminated && (err != nil && c.good > 0 || err == nil && c.endsEarly(cells)):
		c.cut = true
	case err != nil:
		if c.bad++; c.firstBad == nil {
			c.firstBad = fmt.Errorf("line %d: %w", c.table.line, err)
		}
	default:
		c.good, c.shortest = c.good+1, min(c.shortest, len(cells[len(c.table.header)-1]))
		if boot != c.boot && !math.IsNaN(boot) {
			c.out.timeline.finish()
			c.boot = boot
		}
		at := c.samples[0].Time
		if at < c.last {
			c.reversals++
		}
		c.last = at
		c.deliver()
	}
	return nil
}

// endsEarly tells a last line that was cut inside its last number from one that
// only lacks its line ending: that number is shorter than any before it.
func (c *csvSource) endsEarly(cells []string) bool {
	const enoughRows = 20
	last := len(c.table.header) - 1
	used := last == c.time || slices.ContainsFunc(c.channels, func(ch csvChannel) bool { return slices.Contains(ch.cells, last) })
	return used && c.good >= enoughRows && len(cells[last]) < c.shortest
}

// parse fills c.samples from a row, and returns what its segment column holds.
func (c *csvSource) parse(cells []string) (float64, error) {
	if err := c.table.checkWidth(cells); err != nil {
		return 0, err
	}
	at, err := c.stamp(cells)
	if err != nil {
		return 0, err
	}
	for i, channel := range c.channels {
		c.samples[i] = Sample{Time: at, Signal: channel.signal}
		for part, cell := range channel.cells {
			if c.samples[i].Value[part], err = c.table.number(cells, cell); err != nil {
				return 0, err
			}
		}
	}
	return c.table.number(cells, c.segment)
}

func (c *csvSource) stamp(cells []string) (time.Duration, error) {
	var row schema.Row
	value, err := c.table.number(cells, c.time)
	if err != nil {
		return 0, err
	}
	row[schema.Time] = value * c.seconds
	return row.Time()
}

func (c *csvSource) deliver() {
	for i, channel := range c.channels {
		s := &c.samples[i]
		if !slices.ContainsFunc(s.Value[:len(channel.cells)], func(v float64) bool { return !math.IsNaN(v) }) {
			continue
		}
		if channel.convert != nil {
			channel.convert(&s.Value)
		}
		c.out.emit(s, channel.origin)
	}
}

func (c *csvSource) faults() (faults []string) {
	if c.bad > 0 {
		faults = append(faults, fmt.Sprintf("skipped %s that cannot be read, from %v", count(c.bad, "row"), c.firstBad))
	}
	if c.cut {
		faults = append(faults, "the file is cut short in the middle of a row")
	}
	if rate := c.out.info.Signals[Attitude].Rate; rate > 0 && rate < 1 {
		faults = append(faults, fmt.Sprintf("rows are %.3g s apart: if time is not in seconds, give its unit in a column map", 1/rate))
	}
	return faults
}
