package reader

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"
)

// fewRows may be out of order or share a stamp, in a file of any length.
const fewRows = 20

// csvSource turns rows into samples.
type csvSource struct {
	*csvLayout
	out     *Reader
	samples []Sample // of the row in hand, by channel
	holds   []hold   // by channel
	motion  motionRecord
	boot    float64 // the last value in the segment column

	good, bad int
	last      time.Duration // of the last good row
	reversals int           // rows that were earlier than the one before
	crowded   int           // new attitudes or rates at the time of the last
	firstBad  error
	shortest  int // length of the last cell, over the good rows
	cut       bool
	warning   string
}

// openLog reads the header of a log, which is in flightctl's own columns if there is no map.
func openLog(stream io.Reader, columns *ColumnMap) (*csvLayout, error) {
	if columns != nil {
		if _, timed := columns.quantities[timeColumn]; !timed || !slices.ContainsFunc(motionSignals, columns.has) {
			return nil, errors.New("the column map of a log must have time, and attitude or gyro")
		}
		return columns.open(stream)
	}
	l, known, err := openTable(stream, logLayout)
	switch {
	case l != nil:
		return l, err
	case known == 0:
		return nil, fmt.Errorf("unknown format: %s; if this is CSV with other column names, give a column map (--columns); %w", readable, err)
	}
	return nil, fmt.Errorf("%w (for other column names, give a column map with --columns)", err)
}

func newCSVSource(stream io.Reader, options Options, out *Reader) (*csvSource, error) {
	layout, err := openLog(stream, options.Columns)
	if err != nil {
		return nil, err
	}
	c := &csvSource{csvLayout: layout, out: out, shortest: math.MaxInt}
	if options.Outline {
		c.channels = slices.DeleteFunc(c.channels, func(ch csvChannel) bool { return !judgesFlight(ch.signal) })
	}
	c.samples, c.holds = make([]Sample, len(c.channels)), make([]hold, len(c.channels))
	return c, nil
}

func (c *csvSource) advance() error {
	cells, err := c.table.Next()
	switch {
	case errors.Is(err, io.EOF) && c.bad > c.good:
		return fmt.Errorf("%d of %s cannot be read; the first is %w", c.bad, count(c.bad+c.good, "row"), c.firstBad)
	case c.reversals > fewRows && c.reversals > c.good/4:
		return fmt.Errorf("time goes back on %d of the first %d rows: sort them by time", c.reversals, c.good)
	case c.crowded > fewRows && c.crowded > c.good/4:
		return fmt.Errorf("many of the first %d rows have the time of the row before: save time with more digits", c.good)
	case errors.Is(err, io.EOF):
		c.warning, c.out.info.Mismatch = c.motion.judge(c.csvLayout)
		return err
	case err != nil:
		return err
	}
	boot, err := c.parse(cells)
	switch {
	case !c.table.Terminated && (err != nil && c.good > 0 || err == nil && c.endsEarly(cells)):
		c.cut = true
	case err != nil:
		c.bad++
		if c.firstBad == nil {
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
	at, err := c.table.Time(cells, c.time, c.tick)
	if err != nil {
		return 0, err
	}
	for i := range c.channels {
		channel := &c.channels[i]
		c.samples[i] = Sample{Time: at, Signal: channel.signal}
		if err := channel.read(c.table, cells, &c.samples[i].Value); err != nil {
			return 0, err
		}
		c.holds[i].age, err = c.table.Number(cells, channel.age)
		if err != nil {
			return 0, err
		}
	}
	return c.table.Number(cells, c.segment)
}

func (c *csvSource) deliver() {
	for i := range c.channels {
		s, channel := &c.samples[i], &c.channels[i]
		if !slices.ContainsFunc(s.Value[:len(channel.cells)], func(v float64) bool { return !math.IsNaN(v) }) {
			continue
		}
		if h := &c.holds[i]; !lasting(s.Signal) {
			sameTime := h.seen && s.Time == h.sampled
			s.Held = h.repeats(s)
			if s.Held && h.dated() && i > 0 {
				continue // which spares most of the work on an export
			}
			if sameTime && !s.Held && slices.Contains(motionSignals, s.Signal) {
				c.crowded++
			}
		}
		channel.convert(&s.Value)
		if !s.Held {
			c.motion.add(s)
		}
		c.out.emit(s, channel.origin)
	}
}

func (c *csvSource) faults() (faults []string) {
	if c.bad > 0 {
		faults = append(faults, fmt.Sprintf("skipped %s that cannot be read, from %v", count(c.bad, "row"), c.firstBad))
	}
	if c.warning != "" {
		faults = append(faults, c.warning)
	}
	if c.cut {
		faults = append(faults, "the file is cut short in the middle of a row")
	}
	for _, channel := range c.channels {
		if info := c.out.info.Signals[channel.signal]; info.Stored > 0 && info.Count == 0 {
			faults = append(faults, fmt.Sprintf("no value of %s is possible: give its unit or scale in a column map", channel.signal))
		}
	}
	if rate := c.out.info.Signals[c.channels[0].signal].Rate; rate > 0 && rate <= 1 {
		faults = append(faults, fmt.Sprintf("rows are %.3g s apart: if time is not in seconds, give its unit in a column map", 1/rate))
	}
	return faults
}
