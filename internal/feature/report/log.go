package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog/reader"
)

// The severities of a vehicle's messages, as in syslog.
const (
	warningSeverity = 4
	debugSeverity   = 7
)

// An autopilot whose attitude setpoints stop, as in a rate mode, is taken to follow none.
const (
	missedSetpoints     = 3
	leastSetpointMaxAge = 0.7 // s, which outlasts a logger's dropouts and the holds in a table
)

// logSummary is what stands in for an outcome in somebody else's log.
type logSummary struct {
	airborne     float64 // s
	judged       bool    // the log tells when the vehicle was airborne
	tiltDeg      float64 // the largest
	warningCount int     // messages that are warnings or worse
}

// logGatherer turns a log's samples into a Flight.
type logGatherer struct {
	*Flight
	info    *reader.Info
	outline *reader.Info // finished, unlike info
	latest  reader.Latest
	score   *score.Score
	shifts  map[int]time.Duration
	instant []reader.Sample
	tick    flight.Tick // for the score

	setpointAt, setpointStep float64 // s: of the last attitude setpoint, and from the one before
}

// ReadLog gathers the rest of anyone's log, from the file of that name. It takes
// the finished Info of the log's outline too, since only the time in the air is scored.
func ReadLog(name string, r *reader.Reader, outline *reader.Info) (*Flight, error) {
	g := &logGatherer{info: r.Info(), shifts: outline.Shifts(), outline: outline, score: score.New(score.Config{On: score.Attitude, View: score.Estimate})}
	g.Flight = &Flight{
		name: name, scoredOn: score.Attitude, errorSpectrum: newSpectrum(outline.Signals[flight.SignalAttitude].Rate),
		log: &logSummary{airborne: outline.Airborne.Seconds(), judged: outline.AirborneBy != ""},
	}

	if err := cmp.Or(r.Each(g.take), g.info.Mismatch); err != nil {
		return nil, err
	}
	g.endInstant()
	return g.finish(), nil
}

// take keeps a sample until its instant is over, so that a measurement meets the setpoint of its own row.
func (g *logGatherer) take(s *reader.Sample) {
	if s.Held {
		return
	}
	if len(g.instant) > 0 && (s.Time != g.instant[0].Time || s.Segment != g.instant[0].Segment || len(g.instant) == int(flight.SignalCount)) {
		g.endInstant()
	}
	g.instant = append(g.instant, *s)
}

func (g *logGatherer) endInstant() {
	if len(g.instant) == 0 {
		return
	}
	first := &g.instant[0]
	g.duration = max(g.duration, (first.Time + g.shifts[first.Segment]).Seconds())
	before, hadAttitude := g.latest.Get(flight.SignalAttitude)
	for i := range g.instant {
		g.latest.Update(g.instant[i])
		if g.instant[i].Signal == flight.SignalAttitudeSetpoint {
			g.setpointAt, g.setpointStep = g.duration, g.duration-g.setpointAt
		}
	}
	if now, _ := g.latest.Get(flight.SignalAttitude); hadAttitude && now.Time > before.Time && now.Segment == before.Segment {
		g.interval.add(g.duration, milliseconds(now.Time-before.Time))
	}
	for i := range g.instant {
		g.add(g.duration, &g.instant[i])
	}
	g.instant = g.instant[:0]
}

func (g *logGatherer) add(t float64, s *reader.Sample) {
	switch s.Signal {
	case flight.SignalAttitude:
		g.addLoggedAttitude(t, s)
	case flight.SignalAccel:
		if g.live(s) {
			g.detectIncident(t, flight.Level(), nil, s.Vec())
		}
	case flight.SignalPosition:
		wanted := unknownVector()
		if sp, ok := g.latest.Get(flight.SignalPositionSetpoint); ok && g.outline.AirborneAt(s) {
			wanted = sp.Vec()
		}
		g.addPosition(t, s.Vec(), wanted)
	case flight.SignalRate, flight.SignalGyro:
		if s.Signal == flight.SignalRate || g.outline.Signals[flight.SignalRate].Count == 0 {
			addVector(&g.rate, t, degrees(s.Vec()))
		}
	case flight.SignalRateSetpoint:
		if g.outline.AirborneAt(s) {
			addVector(&g.rateTarget, t, degrees(s.Vec()))
		}
	case flight.SignalThrottle:
		g.throttle.add(t, s.Value[0])
	case flight.SignalMotors:
		addMotors(&g.motors, t, s.Value[:])
		g.saturated.addFlag(t, g.outline.AirborneAt(s) && slices.ContainsFunc(s.Value[:], func(v float64) bool { return v <= 0 || v >= 1 }))
	case flight.SignalOutputs:
		addMotors(&g.outputs, t, s.Value[:])
	case flight.SignalRotorSpeeds:
		addMotors(&g.speeds, t, s.Value[:])
	}
}

func (g *logGatherer) addLoggedAttitude(t float64, s *reader.Sample) {
	attitude, aloft := s.Rotation().Unit(), g.outline.AirborneAt(s)
	g.unscored.addFlag(t, !aloft)
	if aloft {
		g.log.tiltDeg = max(g.log.tiltDeg, attitude.Tilt()/flight.Degree)
	}
	// On the ground an autopilot's setpoint is whatever it was last, and nothing follows it.
	var target *flight.Rotation
	if sp, ok := g.latest.Get(flight.SignalAttitudeSetpoint); ok && aloft && t-g.setpointAt < max(leastSetpointMaxAge, missedSetpoints*g.setpointStep) {
		g.tick.State.Time, g.tick.State.Attitude, g.tick.Scored = time.Duration(t*float64(time.Second)), attitude, true
		if rate, ok := g.latest.BodyRate(); ok {
			g.tick.State.Rate = rate.Vec()
		}
		g.tick.Status.Target = sp.Rotation().Unit()
		target = &g.tick.Status.Target
		g.score.Add(&g.tick)
	}
	if g.live(s) {
		g.detectIncident(t, attitude, target, r3.Vec{})
	}
	g.addAttitude(t, attitude, target, target != nil)
}

// live reports whether the motors may be turning. A vehicle that flips on take-off is never called airborne.
func (g *logGatherer) live(s *reader.Sample) bool {
	armed, known := g.latest.Get(flight.SignalArmed)
	return g.outline.AirborneAt(s) || known && armed.On()
}

func (g *logGatherer) finish() *Flight {
	info := g.info
	g.Result = g.score.Result()
	g.Result.Outcome, g.Result.Crashed = flight.Outcome{}, false // the simulator's idea of a crash says nothing of a real flight
	if info.Signals[flight.SignalRate].Count+info.Signals[flight.SignalGyro].Count == 0 {
		g.Result.BodyRateDeg = score.Unknown()
	}
	if info.Signals[flight.SignalMotors].Count > 0 {
		clear(g.outputs[:])
	}
	g.warnings = info.Warnings
	if !info.Vehicle.Multicopter() && info.Vehicle != 0 {
		g.warnings = append(slices.Clip(g.warnings), fmt.Sprintf("the vehicle (%v) is not a multicopter, and its motors and errors are read as one's", info.Vehicle))
	}
	for _, m := range info.Messages {
		if m.Severity <= warningSeverity {
			g.log.warningCount++
		}
		if m.Severity < debugSeverity {
			g.addEvent(event{max(0, (m.Time + g.shifts[m.Segment]).Seconds()), strings.TrimSpace(m.Text), m.Severity <= warningSeverity})
		}
	}

	slices.SortStableFunc(g.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })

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
