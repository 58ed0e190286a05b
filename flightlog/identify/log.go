package identify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/trace"
)

const (
	minCommandRate = 40  // Hz, below which the motors' response is lost between samples
	longestStep    = 2.5 // usual steps: more is a gap in the log
)

// log is a whole trace in memory.
type log struct {
	*trace.Trace
	samples []reader.Sample
}

func load(t *trace.Trace) (*log, error) {
	l := &log{Trace: t}
	return l, t.Walk(func(s *reader.Sample) { l.samples = append(l.samples, *s) })
}

// Samples returns one signal's samples, in order.
func (t *log) Samples(signal flight.Signal) []reader.Sample {
	var found []reader.Sample
	for _, s := range t.samples {
		if s.Signal == signal {
			found = append(found, s)
		}
	}
	return found
}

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
	command, thrust, rate flight.Signal

	restored bool          // there is a command for every body rate, logged or not
	closest  time.Duration // that two instants may be
}

// channels refuses a log that is not of a multicopter's flight, or names all that it lacks.
func (t *log) channels() (channels, error) {
	if err := t.RequireFlight(); err != nil {
		return channels{}, err
	}
	c := channels{drive: NormalisedTorque, command: flight.SignalTorqueCommand, thrust: flight.SignalThrottle, rate: flight.SignalRate, closest: 800 * time.Microsecond}
	switch {
	case t.Has(flight.SignalTorque):
		c.drive, c.command, c.thrust = PhysicalTorque, flight.SignalTorque, flight.SignalThrust
	case t.Info.System == record.System && t.Has(flight.SignalRateSetpoint):
		c.drive, c.command = RateCommand, flight.SignalRateSetpoint
	}
	if t.Rate(flight.SignalRate) < 0.9*max(minCommandRate, t.Rate(c.command)) && t.Rate(flight.SignalGyro) > t.Rate(flight.SignalRate) {
		c.rate = flight.SignalGyro
	}
	var lacks []string
	for _, need := range []struct {
		signal flight.Signal
		name   string
		rate   float64
	}{
		{c.command, "torque commands", minCommandRate}, {c.rate, "body rates", minCommandRate},
		{c.thrust, "thrust commands", 0}, {flight.SignalAttitude, "attitudes", 0},
	} {
		// A logger's jitter takes a little off its nominal rate.
		if rate := t.Rate(need.signal); !t.Has(need.signal) {
			lacks = append(lacks, "no "+need.name)
		} else if rate < 0.98*need.rate {
			lacks = append(lacks, fmt.Sprintf("%s at only %.1f Hz, where %g Hz is needed", need.name, rate, need.rate))
		}
	}
	switch {
	case len(lacks) > 0:
		return c, fmt.Errorf("the log has %s: %s", strings.Join(lacks, ", and "), t.Advice())
	case len(t.Flights) == 0:
		return c, trace.ErrNoFlight
	}
	return c, nil
}

// instants calls visit at each command that has a new body rate, whose time is
// then that of its measurement. It returns the mean and the median time
// between the calls, s.
func (t *log) instants(c channels, visit func(rate reader.Sample, known *reader.Latest)) (mean, usual float64) {
	pace := c.command
	if c.restored {
		pace = c.rate
	}
	var known reader.Latest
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
