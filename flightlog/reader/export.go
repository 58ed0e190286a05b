package reader

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/plain"
)

// ExportOptions say what [Export] writes.
type ExportOptions struct {
	// Every lists the signals whose samples each make a row. Empty means the
	// attitude, the body rate and a faster gyro, which then has columns of its own.
	// With the gyro listed, the gyro columns hold it and not the filtered rate.
	Every []flight.Signal
	// Messages adds a last column with the vehicle's text since the row before.
	Messages bool
}

// Export writes the rest of a log as CSV in flightctl's columns. A row holds the
// newest value of each signal at its time, or an empty cell for one that is not
// valid or is [Stale]. Further columns give each value's age, so that the file reads
// back with every sample at its own time. The columns must be known first, so Export also takes the
// log's finished Info, from [Describe].
func Export(w io.Writer, r *Reader, info *Info, options ExportOptions) error {
	e, err := newExporter(w, info, options)
	if err != nil {
		return err
	}
	var last Sample
	for due := false; ; {
		s, err := r.Next()
		if due && (err != nil || s.Time != last.Time || s.Segment != last.Segment) {
			due = false
			if e.writeRow(last) != nil {
				return e.out.Flush()
			}
		}
		if errors.Is(err, io.EOF) {
			return e.out.Flush()
		} else if err != nil {
			return err
		}
		e.latest.Update(s)
		last, due = s, due || slices.Contains(e.every, s.Signal) || e.raw && s.Signal == flight.SignalGyro
	}
}

type exporter struct {
	ExportOptions
	out      *bufio.Writer
	every    []flight.Signal
	rate     flight.Signal   // that fills the gyro columns
	signals  []flight.Signal // in the order of their columns
	raw      bool            // the gyro is written beside the rate, and makes rows too
	aged     []flight.Signal // those of them that get a column for their age
	rotors   int
	segments bool      // there is a column for the segment
	messages []Message // not written yet
	latest   Latest
	line     []byte
}

func newExporter(w io.Writer, info *Info, options ExportOptions) (*exporter, error) {
	has := func(s flight.Signal) bool { return s < flight.SignalCount && info.Signals[s].Count > 0 }
	e := &exporter{ExportOptions: options, out: bufio.NewWriterSize(w, 64<<10), every: options.Every, rate: flight.SignalRate}
	if !has(flight.SignalRate) || slices.Contains(e.every, flight.SignalGyro) {
		e.rate = flight.SignalGyro
	}
	if len(e.every) == 0 {
		e.every = slices.DeleteFunc([]flight.Signal{flight.SignalAttitude, e.rate}, func(s flight.Signal) bool { return !has(s) })
		// Without it, the commands that a logger skipped could not be restored from the export.
		e.raw = e.rate == flight.SignalRate && info.Signals[flight.SignalGyro].Rate > faster*info.Signals[flight.SignalRate].Rate
	}
	if len(e.every) == 0 {
		return nil, errors.New("the log has no attitude or body rate samples to make rows from")
	}
	for _, signal := range e.every {
		if !has(signal) {
			return nil, fmt.Errorf("the log has no %s samples to make rows from", signal)
		}
	}
	e.rotors, e.segments = max(flight.MinRotors, info.Rotors), len(info.Segments) > 1
	header := timeColumn
	for signal := range flight.SignalCount {
		if signal == e.rate || signal != flight.SignalRate && signal != flight.SignalGyro && has(signal) {
			e.signals, header = append(e.signals, signal), header+","+strings.Join(e.columns(signal), ",")
		}
	}
	if e.raw {
		e.signals, header = append(e.signals, flight.SignalGyro), header+","+strings.Join(rawGyroColumns, ",")
	}
	for _, signal := range e.signals {
		// A recording's signals share their stamps, as do those of a table that repeats nothing.
		if s := &info.Signals[signal]; !lasting(signal) && info.System != record.System && (info.Format != CSV || s.Count < s.Stored) {
			e.aged, header = append(e.aged, signal), header+","+ageColumn(signal, e.raw)
		}
	}
	if e.segments {
		header += "," + segmentColumn
	}
	if e.Messages {
		header, e.messages = header+",message", info.Messages
	}
	_, err := e.out.WriteString(header + "\n")
	return e, err
}

func (e *exporter) writeRow(last Sample) error {
	for _, signal := range e.every {
		if _, known := e.latest.Get(signal); !known {
			return nil
		}
	}
	line := strconv.AppendFloat(e.line[:0], exactSeconds(last.Time), 'f', -1, 64)
	for _, signal := range e.signals {
		s, known := e.latest.Get(signal)
		for _, v := range s.Value[:len(e.columns(signal))] {
			line = append(line, ',')
			if (known || signal == flight.SignalResets) && !math.IsNaN(v) {
				line = strconv.AppendFloat(line, v, 'g', -1, 64)
			}
		}
	}
	for _, signal := range e.aged {
		line = append(line, ',')
		if s, known := e.latest.Get(signal); known {
			line = strconv.AppendFloat(line, exactSeconds(last.Time-s.Time+s.Age), 'f', -1, 64)
		}
	}
	if e.segments {
		line = fmt.Appendf(line, ",%d", last.Segment)
	}
	if e.Messages {
		line = fmt.Appendf(line, ",%s", e.messageCell(last))
	}
	line = append(line, '\n')
	e.line = line
	_, err := e.out.Write(e.line)
	return err
}

func (e *exporter) columns(signal flight.Signal) []string {
	spec := signal.Spec()
	if spec.Frame == flight.EachRotor {
		return spec.Columns[:e.rotors]
	}
	return spec.Columns
}

// exactSeconds keeps a stamp in µs from growing stray digits, even on a Unix clock.
func exactSeconds(t time.Duration) float64 {
	if t%time.Microsecond == 0 {
		return float64(t.Microseconds()) / 1e6
	}
	return t.Seconds()
}

func (e *exporter) messageCell(upTo Sample) string {
	var texts []string
	for ; len(e.messages) > 0; e.messages = e.messages[1:] {
		m := e.messages[0]
		if m.Segment > upTo.Segment || m.Segment == upTo.Segment && m.Time > upTo.Time {
			break
		}
		texts = append(texts, strings.ReplaceAll(plain.Cell(m.Text), `"`, `""`))
	}
	if len(texts) == 0 {
		return ""
	}
	return `"` + strings.Join(texts, " | ") + `"`
}
