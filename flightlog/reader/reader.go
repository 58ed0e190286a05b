// Package reader turns a PX4 ULog, a MAVLink telemetry log or a CSV file into one
// stream of samples, in the frames and units of package flight. Each signal comes
// at its own rate, in time order, and nothing is interpolated, so no value is
// known before it was in flight.
//
// Reading takes about 3 MB for each hour of a log. A cut or damaged file
// gives every sample that survived, and one warning in its [Info].
package reader

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// Limits on what is kept from a file. With maxListed, they bound an [Info].
const (
	maxText     = 500 // bytes of a message or a name
	maxSegments = 10000
	// maxStamp, in µs, keeps times and their differences inside a time.Duration.
	maxStamp = 4e15
)

// Options say how to read a log. The zero value reads every format that describes itself.
type Options struct {
	Columns *ColumnMap // for a CSV file that is not in flightctl's columns
	System  uint8      // the MAVLink system to read from a tlog; if zero, the vehicle that flies

	// Outline spares the reading of what a log's segments, flights and rates do not
	// rest on. A CSV file then gives no setpoints.
	Outline bool
}

// source decodes one format.
type source interface {
	// advance hands the reader whatever comes next in the file, or returns io.EOF.
	advance() error
	// faults describes the parts of the file that could not be read.
	faults() []string
}

// Reader gives the samples of one log.
type Reader struct {
	name     string // for errors; may be empty
	file     io.Closer
	source   source
	err      error // that ended the source
	timeline timeline
	tally    tally
	info     Info
	drivers  motorFinder
	current  map[string]float64 // parameters, with their changes

	impossible int // measurements left out
	unlisted   int // messages and parameters past maxListed
	finished   bool
}

// Open opens a log. It tells the format from the content, not from the name.
func Open(path string, options Options) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := NewReader(file, options)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.name, r.file = path, file
	return r, nil
}

// NewReader is [Open] for a stream.
func NewReader(stream io.Reader, options Options) (*Reader, error) {
	file := randomAccess(stream)
	in := bufio.NewReaderSize(stream, sniffSize)
	head, err := in.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r := &Reader{timeline: timeline{opened: never}, current: map[string]float64{}}
	r.info.Parameters = map[string]float64{}
	r.info.Format, err = Detect(head)
	if err != nil {
		return nil, err
	}
	switch {
	case options.System != 0 && r.info.Format != Tlog:
		err = fmt.Errorf("a system is chosen in a tlog, and this is a %s file", r.info.Format)
	case r.info.Format == CSV:
		r.source, err = newCSVSource(in, options, r)
	case options.Columns != nil:
		err = fmt.Errorf("a column map is for CSV, and this is a %s file", r.info.Format)
	case r.info.Format == ULog:
		r.source, err = newULogSource(in, file, r)
	default:
		r.source, err = newTlogSource(in, file, options.System, r)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// randomAccess returns stream if it is a whole file that can be read at any place, and otherwise nil.
func randomAccess(stream io.Reader) io.ReaderAt {
	if file, ok := stream.(interface {
		io.ReaderAt
		io.Seeker
	}); ok {
		if at, err := file.Seek(0, io.SeekCurrent); err == nil && at == 0 {
			return file
		}
	}
	return nil
}

// Describe reads a whole log for its [Info].
func Describe(path string, options Options) (*Info, error) {
	r, err := Open(path, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.Skip(); err != nil {
		return nil, err
	}
	return r.Info(), nil
}

// Skip reads the rest of the log, for its [Info] alone.
func (r *Reader) Skip() error { return r.Each(func(*Sample) {}) }

// Each hands visit the rest of the samples, as [Reader.Next] would give them. Each is valid only during its call.
func (r *Reader) Each(visit func(*Sample)) error {
	for s := r.next(); s != nil; s = r.next() {
		visit(s)
	}
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// Close closes the file that [Open] opened.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// Info describes the log. Its times, rates and warnings are filled in when
// [Reader.Next] reaches the end; the rest grows as the file is read.
func (r *Reader) Info() *Info { return &r.info }

// Next returns the next sample, or io.EOF after the last. Within a segment, time
// never goes back. At one instant, Armed, Airborne and Resets come first, and
// the other signals in the order of their constants.
func (r *Reader) Next() (Sample, error) {
	if s := r.next(); s != nil {
		return *s, nil
	}
	return Sample{}, r.err
}

func (r *Reader) next() *Sample {
	for {
		s := r.timeline.take()
		switch {
		case s == nil && r.err != nil:
			r.finish()
			return nil
		case s == nil:
			r.advance()
		case s.Signal == messageNote:
			m := &r.info.Messages[int(s.Value[0])]
			m.Segment, m.Time = s.Segment, s.Time
		case s.Signal == changeNote:
			c := &r.info.Changes[int(s.Value[0])]
			c.Segment, c.Time = s.Segment, s.Time
		default:
			for r.tally.segment < s.Segment {
				r.tally.endSegment(r.timeline.spans[r.tally.segment])
			}
			r.tally.add(s, &r.info)
			return s
		}
	}
}

func (r *Reader) advance() {
	err := r.source.advance()
	if len(r.timeline.spans) > maxSegments {
		err = fmt.Errorf("its clock starts again over %d times, which is past the limit", maxSegments)
	}
	if err == nil {
		return
	}
	r.timeline.finish()
	r.err = err
	if r.name != "" && !errors.Is(err, io.EOF) {
		r.err = fmt.Errorf("%s: %w", r.name, err)
	}
}

func (r *Reader) finish() {
	if r.finished {
		return
	}
	r.finished, r.info.Segments = true, r.timeline.spans
	for _, span := range r.info.Segments[r.tally.segment:] {
		r.tally.endSegment(span)
	}
	r.tally.report(&r.info)
	for i, span := range r.info.Segments {
		r.info.Duration += span.End - span.Start
		if i > 0 && r.info.Format == Tlog {
			// The ground station's clock runs on while the vehicle reboots.
			r.info.Duration += max(0, span.Start-r.info.Segments[i-1].End)
		}
	}
	r.warn()
}

// micros converts a stamp. One that is out of range stays so, and is found to be an outlier.
func micros(stamp uint64) time.Duration {
	return time.Duration(min(stamp, maxStamp)) * time.Microsecond
}

// emit takes a sample from the source, which names where in the file it is from.
func (r *Reader) emit(s *Sample, origin string) {
	info := &r.info.Signals[s.Signal]
	info.Source = origin
	info.Stored++
	switch {
	case s.Signal.Possible(s.Value[:]):
		r.timeline.add(s)
	case s.Signal <= flight.SignalVelocity:
		// Setpoints and commands are not counted: an autopilot leaves unused ones NaN or zero.
		r.impossible++
	}
}
