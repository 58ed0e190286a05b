package flightlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/flightctl/flightctl/internal/plain"
	"github.com/flightctl/flightctl/internal/schema"
)

// ExportOptions say what [Export] writes.
type ExportOptions struct {
	// Every lists the signals whose samples each make a row. Empty means the
	// attitude and the body rate. With Gyro, the gyro columns hold it and not Rate.
	Every []Signal
	// Messages adds a last column with the vehicle's text since the row before.
	Messages bool
}

// Export writes the rest of a log as CSV in flightctl's columns. A row holds the
// newest value of each signal at its time, or an empty cell for one that is not
// valid or is [Stale]. The columns must be known first, so Export also takes the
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
			if due = false; e.writeRow(last) != nil {
				return e.out.Flush()
			}
		}
		if errors.Is(err, io.EOF) {
			return e.out.Flush()
		} else if err != nil {
			return err
		}
		e.latest.Update(s)
		last, due = s, due || slices.Contains(e.every, s.Signal)
	}
}

type exporter struct {
	ExportOptions
	out      *bufio.Writer
	every    []Signal
	rate     Signal // that fills the gyro columns
	columns  []schema.Column
	messages []Message // not written yet
	latest   Latest
	line     []byte
}

func newExporter(w io.Writer, info *Info, options ExportOptions) (*exporter, error) {
	has := func(s Signal) bool { return s < signalCount && info.Signals[s].Count > 0 }
	e := &exporter{ExportOptions: options, out: bufio.NewWriterSize(w, 64<<10), every: options.Every, rate: Rate}
	if !has(Rate) || slices.Contains(e.every, Gyro) {
		e.rate = Gyro
	}
	if len(e.every) == 0 {
		if e.every = []Signal{Attitude}; has(e.rate) {
			e.every = append(e.every, e.rate)
		}
	}
	for _, signal := range e.every {
		if !has(signal) {
			return nil, fmt.Errorf("the log has no %s samples to make rows from", signal)
		}
	}
	e.columns = schema.Time.Span(int(schema.Accel))
	for signal := Accel; signal < signalCount; signal++ {
		if has(signal) {
			e.columns = append(e.columns, signalColumns[signal]...)
		}
	}
	if len(info.Segments) > 1 {
		e.columns = append(e.columns, schema.Segment)
	}
	slices.Sort(e.columns)
	header := schema.Join(e.columns, ",")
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
	var row schema.Row
	row.Clear()
	row[schema.Time], row[schema.Segment] = exactSeconds(last.Time), float64(last.Segment)
	row[schema.Resets] = 0
	for signal, columns := range signalColumns {
		if Signal(signal) == Gyro {
			signal = int(e.rate)
		}
		if s, known := e.latest.Get(Signal(signal)); known {
			for i, c := range columns {
				row[c] = s.Value[i]
			}
		}
	}
	e.line = row.AppendLine(e.line[:0], e.columns)
	if e.Messages {
		e.line = fmt.Appendf(e.line[:len(e.line)-1], ",%s\n", e.messageCell(last))
	}
	_, err := e.out.Write(e.line)
	return err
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
