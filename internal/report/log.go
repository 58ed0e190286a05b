package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/sim/scenario"
)

// The severities of a vehicle's messages, as in syslog.
const (
	warningSeverity = 4
	debugSeverity   = 7
)

// logSummary is what stands in for an outcome in somebody else's log.
type logSummary struct {
	airborne  float64 // s
	judged    bool    // the log tells when the vehicle was airborne
	tiltDeg   float64 // the largest
	complaint int     // messages that are warnings or worse
}

// logGatherer turns a log's samples into a Flight.
type logGatherer struct {
	*Flight
	info    *reader.Info
	flights []reader.Span // those that have not ended yet
	latest  reader.Latest
	score   *score.Score
}

// ReadLog gathers the rest of anyone's log, from the file of that name. It takes
// the log's finished Info too, since only the time in the air is scored.
func ReadLog(name string, r *reader.Reader, info *reader.Info) (*Flight, error) {
	g := &logGatherer{info: info, flights: info.Flights, score: score.New(score.Config{On: score.Attitude, View: score.Estimate})}
	g.Flight = &Flight{
		name: name, scoredOn: scenario.Attitude, errorSpectrum: newSpectrum(info.Signals[flight.SignalAttitude].Rate),
		log: &logSummary{airborne: info.Airborne.Seconds(), judged: info.AirborneBy != ""},
	}
	shifts := info.Shifts()
	for {
		s, err := r.Next()
		if errors.Is(err, io.EOF) {
			return g.finish(shifts), nil
		} else if err != nil {
			return nil, err
		}
		g.duration = max(g.duration, (s.Time + shifts[s.Segment]).Seconds())
		g.add(g.duration, s)
	}
}

func (g *logGatherer) add(t float64, s reader.Sample) {
	if before, ok := g.latest.Get(flight.SignalAttitude); ok && s.Signal == flight.SignalAttitude && s.Segment == before.Segment {
		g.interval.add(t, milliseconds(s.Time-before.Time))
	}
	g.latest.Update(s)
	switch s.Signal {
	case flight.SignalAttitude:
		g.addLoggedAttitude(t, s)
	case flight.SignalPosition:
		wanted := unknownVector()
		if sp, ok := g.latest.Get(flight.SignalPositionSetpoint); ok && g.aloft(s) {
			wanted = sp.Vec()
		}
		g.addPosition(t, s.Vec(), wanted)
	case flight.SignalRate, flight.SignalGyro:
		if s.Signal == flight.SignalRate || g.info.Signals[flight.SignalRate].Count == 0 {
			addVector(&g.rate, t, degrees(s.Vec()))
		}
	case flight.SignalRateSetpoint:
		if g.aloft(s) {
			addVector(&g.rateTarget, t, degrees(s.Vec()))
		}
	case flight.SignalThrottle:
		g.throttle.add(t, s.Value[0])
	case flight.SignalMotors:
		addMotors(&g.motors, t, [4]float64(s.Value[:]))
		g.saturated.addFlag(t, g.aloft(s) && (slices.Min(s.Value[:4]) <= 0 || slices.Max(s.Value[:4]) >= 1))
	case flight.SignalOutputs:
		if g.info.Signals[flight.SignalMotors].Count == 0 {
			addMotors(&g.outputs, t, [4]float64(s.Value[:]))
		}
	}
}

func (g *logGatherer) addLoggedAttitude(t float64, s reader.Sample) {
	attitude, aloft := s.Rotation().Unit(), g.aloft(s)
	g.unscored.addFlag(t, !aloft)
	if tilt := attitude.Tilt() / flight.Degree; aloft && tilt > g.log.tiltDeg {
		g.log.tiltDeg = tilt
	}
	// On the ground an autopilot's setpoint is whatever it was last, and nothing follows it.
	sp, commanded := g.latest.Get(flight.SignalAttitudeSetpoint)
	if !commanded || !aloft {
		g.addAttitude(t, attitude, nil, false)
		return
	}
	tick := flight.Tick{State: flight.State{Time: s.Time, Attitude: attitude}, Scored: true}
	tick.Status.Target = sp.Rotation().Unit()
	g.score.Add(&tick)
	g.addAttitude(t, attitude, &tick.Status.Target, true)
}

// aloft takes samples in order. Where the log cannot tell, all of it counts.
func (g *logGatherer) aloft(s reader.Sample) bool {
	for len(g.flights) > 0 && cmp.Or(cmp.Compare(g.flights[0].Segment, s.Segment), cmp.Compare(g.flights[0].End, s.Time)) < 0 {
		g.flights = g.flights[1:]
	}
	return !g.log.judged || len(g.flights) > 0 && g.flights[0].Segment == s.Segment && g.flights[0].Start <= s.Time
}

func (g *logGatherer) finish(shifts map[int]time.Duration) *Flight {
	info := g.info
	g.Result = g.score.Result()
	g.Result.Outcome, g.Result.Crashed = flight.Outcome{}, false // the simulator's idea of a crash says nothing of a real flight
	g.warnings = info.Warnings
	if !info.Vehicle.Multicopter() && info.Vehicle != 0 {
		g.warnings = append(slices.Clip(g.warnings), fmt.Sprintf("the vehicle (%v) is not a multicopter, and its motors and errors are read as one's", info.Vehicle))
	}
	for _, m := range info.Messages {
		if m.Severity <= warningSeverity {
			g.log.complaint++
		}
		if m.Severity < debugSeverity {
			g.addEvent(event{max(0, (m.Time + shifts[m.Segment]).Seconds()), strings.TrimSpace(m.Text), m.Severity <= warningSeverity})
		}
	}

	length := fmt.Sprintf("%.1f s", info.Duration.Seconds())
	if g.log.judged {
		length += fmt.Sprintf(", of which %.1f s airborne", g.log.airborne)
	}
	g.facts = []fact{
		{"written by", strings.TrimSpace(info.System + " " + info.Firmware)},
		{"hardware", info.Hardware},
		{"length", length},
		{"airborne by", info.AirborneBy},
		{"attitude logged at", hertz(info.Signals[flight.SignalAttitude].Rate)},
		{"its setpoint at", hertz(info.Signals[flight.SignalAttitudeSetpoint].Rate)},
	}
	if len(info.Segments) > 0 && info.Segments[0].Start != 0 {
		g.facts = append(g.facts, fact{"time zero", fmt.Sprintf("%.2f s on the log's clock", info.Segments[0].Start.Seconds())})
	}
	if reboots := len(info.Segments) - 1; reboots > 0 {
		g.facts = append(g.facts, fact{"reboots", fmt.Sprintf("%d; time runs on through them", reboots)})
	}
	return g.Flight
}

func hertz(rate float64) string {
	if rate == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f Hz", rate)
}
