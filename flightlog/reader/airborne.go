package reader

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
)

// PX4 calls a vehicle airborne from when its motors spool up until well after
// touchdown, so the time when the legs may touch is told from the thrust.
const (
	liftingThrottle = 0.1             // no multicopter hovers on less
	idleShare       = 0.25            // of the way from a log's least thrust to its most, below which the motors idle
	carryingShare   = 0.9             // of a flight's usual thrust: the legs bear next to nothing
	takeOff         = time.Second     // from there until clear of the ground
	bounce          = 2 * time.Second // before the thrust is cut, in which the legs may have touched
)

// snapshotInterval is the time between the snapshots that are kept, which take 3 MB an hour.
const snapshotInterval = 100 * time.Millisecond

// liftSignals say how hard the rotors push, the best first.
var liftSignals = []flight.Signal{flight.SignalThrottle, flight.SignalThrust, flight.SignalMotors, flight.SignalRotorSpeeds, flight.SignalOutputs}

// snapshot is what is kept of a log, to judge its flights by.
type snapshot struct {
	at      time.Duration
	segment int32
	by      flight.Signal // that gives lift
	lift    float64       // the mean of that signal's parts, in its own units
	motion  smoothedMotion
}

// flightFinder is the one judge of when a log's vehicle flew. It goes by the
// airborne flag or, without one, by the thrust, and checks both against the motion.
type flightFinder struct {
	flagged, powered periods
	disarmed         bool
	filter           motionFilter
	snapshots        []snapshot
}

// judgesFlight reports whether a signal bears on a log's flights.
func judgesFlight(s flight.Signal) bool {
	return s <= flight.SignalAirborne || s == flight.SignalArmed || s == flight.SignalTorque || slices.Contains(liftSignals, s)
}

// bestLift returns the best of the lift signals that the log has shown so far.
func bestLift(info *Info) (flight.Signal, bool) {
	if info.Signals[flight.SignalTorque].Count > 0 && info.Signals[flight.SignalThrust].Count > 0 {
		return flight.SignalThrust, true // a controller's own, in newtons
	}
	for _, s := range liftSignals {
		if info.Signals[s].Count > 0 {
			return s, true
		}
	}
	return 0, false
}

func (f *flightFinder) add(s *Sample, info *Info) {
	switch s.Signal {
	case flight.SignalArmed:
		f.disarmed = !s.On()
	case flight.SignalAirborne:
		f.flagged.set(s.On(), s.Segment, s.Time)
	case flight.SignalThrottle:
		f.powered.set(!f.disarmed && s.Value[0] > liftingThrottle, s.Segment, s.Time)
	case flight.SignalThrust:
		if info.Signals[flight.SignalThrottle].Count == 0 {
			f.powered.set(!f.disarmed && s.Value[0] > 0, s.Segment, s.Time)
		}
	}
	if s.Signal < flight.SignalAirborne {
		f.filter.add(s, info)
		return
	}
	if n := len(f.snapshots); n > 0 && (s.Time-f.snapshots[n-1].at).Abs() < snapshotInterval {
		return
	}
	if best, known := bestLift(info); known && s.Signal == best {
		f.snapshots = append(f.snapshots, snapshot{at: s.Time, segment: int32(s.Segment), by: best, lift: meanOfParts(s), motion: f.filter.smoothedMotion})
	}
}

func meanOfParts(s *Sample) float64 {
	var sum, parts float64
	for _, v := range s.Value[:len(s.Signal.Spec().Columns)] {
		if !math.IsNaN(v) {
			sum, parts = sum+v, parts+1
		}
	}
	return sum / max(1, parts)
}

func (f *flightFinder) endSegment(span Span) {
	f.flagged.end(span)
	f.powered.end(span)
	f.disarmed, f.filter = false, motionFilter{}
}

// report fills in the log's flights, and returns the time that only looked like flight.
func (f *flightFinder) report(info *Info) (held time.Duration) {
	best, _ := bestLift(info)
	f.snapshots = slices.DeleteFunc(f.snapshots, func(m snapshot) bool { return m.by != best })
	claimed := &f.flagged
	switch {
	case f.flagged.known:
		info.AirborneBy = info.Signals[flight.SignalAirborne].Source
	case f.powered.known:
		claimed, info.AirborneBy = &f.powered, "thrust"
	case len(f.snapshots) > 0:
		claimed, info.AirborneBy = f.aboveIdle(info.Segments), best.String()
	}
	for _, span := range claimed.spans {
		free := freeFlight(span, f.during(span))
		// A recording's controller has judged for itself, and its simulator can be as still as a bench.
		if info.System != record.System && isOnBench(f.during(span), f.during(free), info) {
			held += span.End - span.Start
			continue
		}
		info.Flights = append(info.Flights, span)
		if free.Start < free.End {
			info.Free = append(info.Free, free)
		}
	}
	info.Airborne = claimed.total - held
	return held
}

// aboveIdle returns one flight for each segment of a log that has only its motors to go by.
func (f *flightFinder) aboveIdle(segments []Span) *periods {
	least, most := quantile(f.snapshots, 0, liftOf), quantile(f.snapshots, 0.95, liftOf)
	flights := &periods{}
	for _, segment := range segments {
		if running := trimBelow(f.during(segment), least+idleShare*(most-least)); len(running) > 0 {
			flights.set(true, segment.Segment, running[0].at)
			flights.set(false, segment.Segment, running[len(running)-1].at)
		}
	}
	return flights
}

func liftOf(m snapshot) float64 { return m.lift }

func (f *flightFinder) during(span Span) []snapshot {
	firstFrom := func(at time.Duration) int {
		return sort.Search(len(f.snapshots), func(i int) bool {
			return cmp.Or(cmp.Compare(int(f.snapshots[i].segment), span.Segment), cmp.Compare(f.snapshots[i].at, at)) >= 0
		})
	}
	from := firstFrom(span.Start)
	return f.snapshots[from:max(from, firstFrom(span.End+1))]
}

// trimBelow drops the snapshots at either end that have less than a lift.
func trimBelow(snapshots []snapshot, least float64) []snapshot {
	for len(snapshots) > 0 && snapshots[0].lift < least {
		snapshots = snapshots[1:]
	}
	for len(snapshots) > 0 && snapshots[len(snapshots)-1].lift < least {
		snapshots = snapshots[:len(snapshots)-1]
	}
	return snapshots
}

// freeFlight returns a flight without its take-off and landing, which may leave nothing.
func freeFlight(span Span, snapshots []snapshot) Span {
	carried := trimBelow(snapshots, carryingShare*quantile(snapshots, 0.5, liftOf))
	if len(carried) == 0 {
		return Span{Segment: span.Segment}
	}
	return Span{Segment: span.Segment, Start: carried[0].at + takeOff, End: carried[len(carried)-1].at - bounce}
}
