package flightlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
)

const (
	maxTraceSamples = 20_000_000 // about 1 GB: two hours of every signal at 250 Hz
	minCommandRate  = 40         // Hz, below which the motors' response is lost between samples
	longestStep     = 2.5        // usual steps: more is a gap in the log
	rebootGap       = 2 * Stale  // put between the segments of a trace
)

// profileAdvice says how to get a log that can be used.
const profileAdvice = `on PX4, set SDLOG_PROFILE to 17 (the default set and "High rate") and reboot`

// ErrNoFlight marks a log in which the vehicle never leaves the ground.
var ErrNoFlight = errors.New("the log holds no flight")

// autopilotLaw is the law in the header of a flight on PX4's own loops.
const autopilotLaw = "px4"

var errAutopilotFlew = errors.New("PX4's own loops flew, and their commands are not in the recording: use PX4's own ULog of the flight")

// Trace is a whole log in memory, for what needs more than one pass over it.
// Its clock starts at zero with the log, and runs on through reboots.
type Trace struct {
	Info    *Info
	Flights []Span  // when the vehicle was airborne, on the trace's clock
	Header  *Header // nil unless flightctl recorded the log

	samples []Sample
}

// LoadTrace reads any log that [Open] does. It opens a recording a second time
// for its header, so path must not be a pipe.
func LoadTrace(path string, opts Options) (*Trace, error) {
	r, err := Open(path, opts)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	t := &Trace{}
	for {
		s, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(t.samples) == maxTraceSamples {
			return nil, fmt.Errorf("%s has over %d million samples: cut out the flight that matters", path, maxTraceSamples/1_000_000)
		}
		t.samples = append(t.samples, s)
	}
	t.Info = r.Info()
	t.joinSegments()
	if t.Info.System == recorderName {
		// Without its header, a recording is still a log like any other.
		if recording, err := OpenRecording(path); err == nil {
			t.Header = &recording.Header
			recording.Close()
		}
	}
	return t, nil
}

func (t *Trace) joinSegments() {
	shifts := t.Info.Shifts()
	for i := range t.samples {
		t.samples[i].Time += shifts[t.samples[i].Segment]
	}
	for _, f := range t.Info.Flights {
		t.Flights = append(t.Flights, Span{f.Segment, f.Start + shifts[f.Segment], f.End + shifts[f.Segment]})
	}
}

// Samples returns one signal's samples, in order.
func (t *Trace) Samples(signal Signal) []Sample {
	var found []Sample
	for _, s := range t.samples {
		if s.Signal == signal {
			found = append(found, s)
		}
	}
	return found
}

func (t *Trace) has(signal Signal) bool { return t.Info.Signals[signal].Count > 1 }

func (t *Trace) rate(signal Signal) float64 { return t.Info.Signals[signal].Rate }

func covers(spans []Span, at time.Duration) bool {
	return slices.ContainsFunc(spans, func(s Span) bool { return at >= s.Start && at <= s.End })
}

// freeFlights trims from each flight the time when the legs may touch. PX4 calls
// a vehicle airborne from when its motors spool up until well after touchdown.
func (t *Trace) freeFlights(thrust Signal) (free []Span) {
	const (
		carrying        = 0.9 // of the flight's usual thrust
		takeOff, bounce = time.Second, 2 * time.Second
	)
	all := t.Samples(thrust)
	for _, f := range t.Flights {
		from, _ := slices.BinarySearchFunc(all, f.Start, byTime)
		to, _ := slices.BinarySearchFunc(all, f.End, byTime)
		samples := all[from:max(from, to)]
		least := carrying * median(waveformOf(samples, 0, 0).values)
		samples = slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool { return s.Value[0] < least })
		if len(samples) > 0 {
			free = append(free, Span{f.Segment, samples[0].Time + takeOff, samples[len(samples)-1].Time - bounce})
		}
	}
	return free
}

func byTime(s Sample, at time.Duration) int { return cmp.Compare(s.Time, at) }

// Drive says what a log's commands are.
type Drive string

// What can be identified, and its unit.
const (
	NormalisedTorque Drive = "normalised torque" // an autopilot's, −1 to 1
	PhysicalTorque   Drive = "torque"            // N·m, as the controller believed
	RateCommand      Drive = "rate error"        // rad/s, given to an autopilot's rate loop
)

// channels names the signals that tie commands to motion.
type channels struct {
	drive                 Drive
	command, thrust, rate Signal

	restored bool          // there is a command for every body rate, logged or not
	closest  time.Duration // that two instants may be
}

// channels refuses a log that is not of a multicopter's flight, or names all that it lacks.
func (t *Trace) channels() (channels, error) {
	if v := t.Info.Vehicle; v != 0 && !v.Multicopter() {
		return channels{}, fmt.Errorf("the log is of a %s (MAV_TYPE %d), not a multicopter", v, v)
	}
	if len(t.Flights) == 0 && t.Info.AirborneBy != "" {
		return channels{}, ErrNoFlight
	}
	if t.Header != nil && t.Header.Config.Law == autopilotLaw {
		return channels{}, errAutopilotFlew
	}
	c := channels{drive: NormalisedTorque, command: TorqueCommand, thrust: Throttle, rate: Rate, closest: 800 * time.Microsecond}
	switch {
	case t.has(Torque):
		c.drive, c.command, c.thrust = PhysicalTorque, Torque, Thrust
	case t.Info.System == recorderName && t.has(RateSetpoint):
		c.drive, c.command = RateCommand, RateSetpoint
	}
	if t.rate(Rate) < 0.9*max(minCommandRate, t.rate(c.command)) && t.rate(Gyro) > t.rate(Rate) {
		c.rate = Gyro
	}
	var lacks []string
	for _, need := range []struct {
		signal Signal
		name   string
		rate   float64
	}{
		{c.command, "torque commands", minCommandRate}, {c.rate, "body rates", minCommandRate},
		{c.thrust, "thrust commands", 0}, {Attitude, "attitudes", 0},
	} {
		// A logger's jitter takes a little off its nominal rate.
		if rate := t.rate(need.signal); !t.has(need.signal) {
			lacks = append(lacks, "no "+need.name)
		} else if rate < 0.98*need.rate {
			lacks = append(lacks, fmt.Sprintf("%s at only %.1f Hz, where %g Hz is needed", need.name, rate, need.rate))
		}
	}
	switch {
	case len(lacks) > 0:
		return c, fmt.Errorf("the log has %s: %s", strings.Join(lacks, ", and "), t.advice())
	case len(t.Flights) == 0:
		return c, ErrNoFlight
	}
	return c, nil
}

func (t *Trace) advice() string {
	switch {
	case t.Info.Format == Tlog:
		return "telemetry is too sparse, so use the autopilot's own ULog; " + profileAdvice
	case t.Info.Format == CSV:
		return "a CSV needs the columns torque_x, torque_y, torque_z and thrust, or use the autopilot's own ULog; " + profileAdvice
	case t.Info.System == recorderName:
		return "record at a higher --rate with one of flightctl's laws, or use the autopilot's own ULog; " + profileAdvice
	}
	return profileAdvice
}

// instants calls visit at each command that has a new body rate, whose time is
// then that of its measurement. It returns the mean and the median time
// between the calls, s.
func (t *Trace) instants(c channels, visit func(rate Sample, known *Latest)) (mean, usual float64) {
	pace := c.command
	if c.restored {
		pace = c.rate
	}
	var known Latest
	var steps []float64
	last, pending := -time.Hour, false
	for i, s := range t.samples {
		known.Update(s)
		pending = pending || s.Signal == pace
		if !pending || i+1 < len(t.samples) && t.samples[i+1].Time == s.Time {
			continue
		}
		pending = false
		rate, ok := known.Get(c.rate)
		if rate.Time -= rate.Age; ok && rate.Time-last >= c.closest {
			steps, last = append(steps, (rate.Time-last).Seconds()), rate.Time
			visit(rate, &known)
		}
	}
	usual = median(steps)
	return stat.Mean(slices.DeleteFunc(steps, func(step float64) bool { return step > longestStep*usual }), nil), usual
}
