package reader

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

// The columns of a log that are no signal's.
const (
	timeColumn    = "time"    // s
	segmentColumn = "segment" // changes when the vehicle reboots
)

// csvLayout says where a file keeps what.
type csvLayout struct {
	time     int
	seconds  float64 // in one unit of time
	segment  int     // −1 if there is no such column
	channels []csvChannel
}

// csvChannel is the cells of one signal.
type csvChannel struct {
	signal  flight.Signal
	cells   []int // −1 for a part that the file lacks
	convert func(*Value)
	origin  string
}

// ownLayout binds a header in flightctl's own columns.
func ownLayout(header []string) (layout csvLayout, known int, err error) {
	folded := make([]string, len(header))
	for i, cell := range header {
		folded[i] = csvtable.Fold(cell)
	}
	var missing []string
	locate := func(name string) int {
		cell := slices.Index(folded, name)
		if cell < 0 {
			return cell
		}
		known++
		if again := slices.Index(folded[cell+1:], name); again >= 0 {
			err = fmt.Errorf("the header names %s twice, in columns %d and %d", name, cell+1, cell+again+2)
		}
		return cell
	}
	layout = csvLayout{time: locate(timeColumn), seconds: 1, segment: locate(segmentColumn)}
	if layout.time < 0 {
		missing = append(missing, timeColumn)
	}
	for signal := range flight.SignalCount {
		if signal == flight.SignalRate { // which shares the gyro's columns
			continue
		}
		spec, channel := signal.Spec(), csvChannel{signal: signal}
		for _, name := range spec.Columns {
			channel.cells = append(channel.cells, locate(name))
		}
		if slices.Max(channel.cells) >= 0 {
			layout.channels = append(layout.channels, channel)
		} else if signal != flight.SignalAttitude && signal != flight.SignalGyro {
			continue
		}
		for part, cell := range channel.cells {
			// A height needs no horizontal position, so only x and y must come together.
			paired := spec.Frame == flight.WorldFrame && part < 2 && channel.cells[1-part] >= 0
			if cell < 0 && (!spec.Partial || paired) {
				missing = append(missing, spec.Columns[part])
			}
		}
	}
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("the header lacks %s", strings.Join(missing, ", "))
	}
	// With no other thrust, the one that was asked for stands in.
	if asked := slices.Index(folded, "sp_thrust"); asked >= 0 && !slices.Contains(folded, "thrust") {
		layout.channels = append(layout.channels, csvChannel{signal: flight.SignalThrust, cells: []int{asked}})
	}
	return layout, known, err
}

// csvSource turns rows into samples.
type csvSource struct {
	csvLayout
	table   *csvtable.Table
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
	bind, most := ownLayout, 0
	if columns != nil {
		bind = columns.layout
	}
	var err error
	c.table, err = csvtable.Open(stream, func(cells []string) (known int, err error) {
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
				names = append(names, clipped(csvtable.Fold(c.table.Header[cell])))
			}
		}
		c.channels[i].origin = strings.Join(names, " ")
	}
	c.samples = make([]Sample, len(c.channels))
	return c, nil
}

func (c *csvSource) advance() error {
	cells, err := c.table.Next()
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
	case !c.table.Terminated && (err != nil && c.good > 0 || err == nil && c.endsEarly(cells)):
		c.cut = true
	case err != nil:
		if c.bad++; c.firstBad == nil {
			c.firstBad = fmt.Errorf("line %d: %w", c.table.Line, err)
		}
	default:
		c.good, c.shortest = c.good+1, min(c.shortest, len(cells[len(c.table.Header)-1]))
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
	last := len(c.table.Header) - 1
	used := last == c.time || slices.ContainsFunc(c.channels, func(ch csvChannel) bool { return slices.Contains(ch.cells, last) })
	return used && c.good >= enoughRows && len(cells[last]) < c.shortest
}

// parse fills c.samples from a row, and returns what its segment column holds.
func (c *csvSource) parse(cells []string) (float64, error) {
	if err := c.table.CheckWidth(cells); err != nil {
		return 0, err
	}
	at, err := c.stamp(cells)
	if err != nil {
		return 0, err
	}
	for i, channel := range c.channels {
		c.samples[i] = Sample{Time: at, Signal: channel.signal}
		for part, cell := range channel.cells {
			if c.samples[i].Value[part], err = c.table.Number(cells, cell); err != nil {
				return 0, err
			}
		}
	}
	return c.table.Number(cells, c.segment)
}

func (c *csvSource) stamp(cells []string) (time.Duration, error) {
	value, err := c.table.Number(cells, c.time)
	if err != nil {
		return 0, err
	}
	switch value *= c.seconds; {
	case math.IsNaN(value):
		return 0, errors.New("time is empty")
	case math.Abs(value) > maxStamp/1e6:
		return 0, fmt.Errorf("time is %g, which is too large to be in seconds", value)
	}
	whole, fraction := math.Modf(value)
	return time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e9)), nil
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
	if rate := c.out.info.Signals[flight.SignalAttitude].Rate; rate > 0 && rate < 1 {
		faults = append(faults, fmt.Sprintf("rows are %.3g s apart: if time is not in seconds, give its unit in a column map", 1/rate))
	}
	return faults
}
