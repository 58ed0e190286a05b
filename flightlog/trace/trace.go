// Package trace serves analyses that need several passes over a log. Each pass
// reads the file again, so a log of any length fits in memory.
package trace

import (
	"errors"
	"fmt"
	"sort"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
)

// ErrNoFlight marks a log in which the vehicle never leaves the ground.
var ErrNoFlight = errors.New("the log holds no flight")

// ProfileAdvice says how to get a PX4 log that can be used.
const ProfileAdvice = `on PX4, set SDLOG_PROFILE to 17 (the default set and "High rate") and reboot`

// Trace is a log on one clock, which starts at zero with the log and runs on through reboots.
type Trace struct {
	Info   *reader.Info   // with the vehicle's parameters, its rotor count and each signal's rate
	Header *record.Header // nil unless flightctl recorded the log

	Free []reader.Span // when the vehicle was airborne, without take-off and landing

	path    string
	options reader.Options
	shifts  map[int]time.Duration // by segment, from the log's clock to the trace's
}

// Load reads a log once, to describe it. It refuses one whose signals contradict
// their units or frames. Path must not be a pipe.
func Load(path string, options reader.Options) (*Trace, error) {
	info, err := reader.Describe(path, options)
	if err != nil {
		return nil, err
	}
	if info.Mismatch != nil {
		return nil, fmt.Errorf("%s: %w", path, info.Mismatch)
	}
	t := &Trace{Info: info, path: path, options: options, shifts: info.Shifts()}
	for _, span := range t.Info.Free {
		shift := t.shifts[span.Segment]
		t.Free = append(t.Free, reader.Span{Segment: span.Segment, Start: span.Start + shift, End: span.End + shift})
	}
	if t.Info.System == record.System {
		// Without its header, a recording is still a log like any other.
		if recording, err := record.Open(path); err == nil {
			t.Header = &recording.Header
			recording.Close()
		}
	}
	return t, nil
}

// FliesFreely reports whether a moment is in one of [Trace.Free].
func (t *Trace) FliesFreely(at time.Duration) bool {
	i := sort.Search(len(t.Free), func(i int) bool { return t.Free[i].End >= at })
	return i < len(t.Free) && t.Free[i].Start <= at
}

// Has reports whether the log holds a signal.
func (t *Trace) Has(signal flight.Signal) bool { return t.Info.Signals[signal].Count > 1 }

// Rate returns how often a signal has a new sample, Hz.
func (t *Trace) Rate(signal flight.Signal) float64 { return t.Info.Signals[signal].Rate }

// RequireFlight refuses a log that is not of a multicopter's flight, or a recording without its commands.
func (t *Trace) RequireFlight() error {
	switch v := t.Info.Vehicle; {
	case v != 0 && !v.Multicopter():
		return fmt.Errorf("the log is of a %s (MAV_TYPE %d), not a multicopter", v, v)
	case len(t.Info.Flights) == 0 && t.Info.Held > 0:
		return fmt.Errorf("%w: %s", ErrNoFlight, reader.HeldReason)
	case len(t.Info.Flights) == 0 && t.Info.AirborneBy != "":
		return ErrNoFlight
	case t.Header != nil && t.Header.Config.Law == record.AutopilotLaw:
		return record.ErrAutopilotFlew
	}
	return nil
}

// Advice says how to get a log with more in it, from the source of this one.
func (t *Trace) Advice() string {
	switch {
	case t.Info.System == "ArduPilot":
		return "telemetry is too sparse: " + reader.ArduPilotAdvice
	case t.Info.Format == reader.Tlog:
		return "telemetry is too sparse, so use the autopilot's own ULog; " + ProfileAdvice
	case t.Info.Format == reader.CSV:
		return "a CSV needs the gyro, and either motor commands or torque and thrust commands; a column map (--columns) can name them"
	case t.Info.System == record.System:
		return "record at a higher --rate with one of flightctl's laws, or use the autopilot's own ULog; " + ProfileAdvice
	}
	return ProfileAdvice
}

// Walk hands visit every new sample, in order and on the trace's clock. Values
// that a table only repeats are left out. A sample is valid only during its call.
func (t *Trace) Walk(visit func(*reader.Sample)) error {
	r, err := reader.Open(t.path, t.options)
	if err != nil {
		return err
	}
	defer r.Close()
	segment, shift := 0, t.shifts[0]
	return r.Each(func(s *reader.Sample) {
		if s.Segment != segment {
			segment, shift = s.Segment, t.shifts[s.Segment]
		}
		if !s.Held {
			s.Time += shift
			visit(s)
		}
	})
}

// Frame is what was known at one instant, and nothing later.
type Frame struct {
	reader.Latest
	Time  time.Duration
	Fresh [flight.SignalCount]bool // the signal has had a new sample since the frame before
	Free  bool                     // the vehicle is in free flight

	// MeanAccel, m/s², body, is that of the accelerometer's samples since the frame
	// before, or else of the last that had any. One sample alone would alias vibration.
	MeanAccel r3.Vec
}

// Frames calls visit at each new sample of trigger, once every sample of that instant
// is in. The frame is valid only during its call.
func (t *Trace) Frames(trigger flight.Signal, visit func(*Frame)) error {
	var f Frame
	var accels float64
	flush := func() {
		if f.Fresh[trigger] {
			f.Free = t.FliesFreely(f.Time)
			visit(&f)
			clear(f.Fresh[:])
			accels = 0
		}
	}
	err := t.Walk(func(s *reader.Sample) {
		if s.Time != f.Time {
			flush()
		}
		if s.Signal == flight.SignalAccel {
			accels++
			f.MeanAccel = flight.Toward(f.MeanAccel, s.Vec(), 1/accels)
		}
		f.Update(*s)
		f.Time, f.Fresh[s.Signal] = s.Time, true
	})
	if err == nil {
		flush()
	}
	return err
}
