package score

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Config says how a flight is judged.
type Config struct {
	On     Quantity
	View   View
	Rotors flight.Rotors // for the motors' activity; optional
	// HeadingFree leaves the yaw error out of what makes a crash, as after a lost rotor.
	HeadingFree bool
}

// Score accumulates the ticks of a flight. Attitude is judged against
// [flight.Status.Target], and position against the setpoint, so a tick's true
// position must be in the setpoint's frame.
type Score struct {
	onTruth, headingFree bool
	maxSpeed             float64 // of a rotor, rad/s
	rotors               int
	flip                 *flipScore

	attitude, tilt, yaw, trueTilt    Squares // rad²
	position, truePosition, distance Squares // m²
	fromLevel                        Squares // of the sine of half the tilt from level
	rate                             Squares // (rad/s)²
	activity                         Squares // of the change of all rotors' commands
	loadMetrics                      loadMetrics

	first, last   time.Duration
	motors        flight.Motors
	supervision   flight.Supervision
	interventions int
	yield         flight.Yield
	yields        int
	failure       flight.Reason
	crash         string
}

// New returns an empty score.
func New(cfg Config) *Score {
	s := &Score{onTruth: cfg.View == Truth, headingFree: cfg.HeadingFree, maxSpeed: cfg.Rotors.MaxSpeed}
	if cfg.On == Flip {
		s.flip = &flipScore{}
	}
	return s
}

// Crashed reports whether the ticks so far show a crash.
func (s *Score) Crashed() bool { return s.crash != "" }

// Add takes every tick of a flight, scored or not. On the truth, a crash counts
// at any tick; an autopilot's flight begins and ends on the ground, so on its
// estimate a crash counts only at scored ticks. Add does not allocate.
func (s *Score) Add(tick *flight.Tick) {
	if tick.Status.Supervision == flight.Fading && s.supervision != flight.Fading {
		s.interventions++
	}
	if tick.Status.Yield != flight.NotYielding && s.yield == flight.NotYielding {
		s.yields++
	}
	s.supervision, s.yield, s.failure = tick.Status.Supervision, tick.Status.Yield, cmp.Or(s.failure, tick.Status.Failure)

	attitude, position, seen := tick.State.Attitude, tick.State.Position, tick.Scored && !tick.Status.Rejected
	if s.onTruth {
		attitude, position, seen = tick.Truth.Attitude, tick.Truth.Position, tick.Truth.Known
	}
	s.addMotors(tick, seen && tick.Scored)
	if !seen {
		return
	}
	off, distance := splitRotation(attitude.To(tick.Status.Target)), squaredDistance(&tick.Setpoint, position)
	s.watchForCrash(tick, off, distance)
	if !tick.Scored {
		return
	}
	if s.attitude.count == 0 {
		s.first = tick.State.Time
	}
	s.last = tick.State.Time

	s.attitude.Add(off.squaredAngle())
	s.tilt.Add(off.squaredTilt())
	s.yaw.Add(off.squaredTwist())
	if tick.Setpoint.Hold >= flight.HoldHeight {
		s.distance.Add(distance)
	}
	if tick.Setpoint.Hold == flight.HoldPosition {
		s.position.Add(distance)
	}
	if !s.onTruth && tick.Truth.Known {
		s.addTruth(tick)
	}
	s.addMotion(tick)
	if tick.Truth.Known {
		s.loadMetrics.add(tick.State.Time, &tick.Truth)
	}
	if s.flip != nil {
		s.flip.add(tick, attitude, position)
	}
}

// addTruth keeps the true errors beside those of an estimate.
func (s *Score) addTruth(tick *flight.Tick) {
	s.trueTilt.Add(splitRotation(tick.Truth.Attitude.To(tick.Status.Target)).squaredTilt())
	if tick.Setpoint.Hold == flight.HoldPosition {
		s.truePosition.Add(squaredDistance(&tick.Setpoint, tick.Truth.Position))
	}
}

func (s *Score) addMotion(tick *flight.Tick) {
	attitude, rate := &tick.State.Attitude, &tick.State.Rate
	if tick.Truth.Known {
		attitude, rate = &tick.Truth.Attitude, &tick.Truth.Rate
	}
	s.fromLevel.Add(splitRotation(*attitude).xy)
	s.rate.Add(r3.Norm2(*rate))
}

func (s *Score) addMotors(tick *flight.Tick, scored bool) {
	motors := &tick.Command.Motors
	if stopped(motors) {
		motors = &tick.Truth.Motors // an autopilot's, if our simulator sees them
	}
	if scored && !stopped(motors) && !stopped(&s.motors) {
		var sum float64
		for i, speed := range motors {
			change := speed - s.motors[i]
			sum += change * change
			if i >= s.rotors && speed != 0 {
				s.rotors = i + 1
			}
		}
		s.activity.Add(sum)
	}
	s.motors = *motors
}

func stopped(motors *flight.Motors) bool {
	for _, speed := range motors {
		if speed != 0 {
			return false
		}
	}
	return true
}

// squaredDistance is the error, m², in as much of the position as the setpoint holds.
func squaredDistance(setpoint *flight.Setpoint, position r3.Vec) float64 {
	switch distance := r3.Sub(position, setpoint.Position); setpoint.Hold {
	case flight.HoldPosition:
		return r3.Norm2(distance)
	case flight.HoldHeight, flight.HoldStation:
		return distance.Z * distance.Z
	}
	return 0
}

var (
	// crashSlope is tan² of half the angle, which needs no unit quaternion.
	crashSlope = math.Pow(math.Tan(CrashAngleDeg*flight.Degree/2), 2)

	causeAttitude = fmt.Sprintf("attitude error over %d°", CrashAngleDeg)
	causePosition = fmt.Sprintf("position error over %d m", CrashDistance)
)

// watchForCrash notes the first crash. Its comparisons treat NaN as one.
func (s *Score) watchForCrash(tick *flight.Tick, off rotationSquares, squaredDistance float64) {
	upright, near := off.xy+off.z <= crashSlope*off.w, squaredDistance <= CrashDistance*CrashDistance
	if s.headingFree {
		upright = off.xy <= crashSlope*(off.w+off.z)
	}
	switch {
	case s.crash != "":
	case tick.Truth.Grounded:
		s.crash = "ground contact"
	case !upright:
		s.crash = causeAttitude
	case !near:
		s.crash = causePosition
	}
}

// Result returns the figures so far. The flight is completed unless the ticks
// show a crash, a failed flip or a failure of the law's. The caller names the scenario, law, airframe,
// seed, wind and source of position, and gives any other outcome to [Result.End].
func (s *Score) Result() Result {
	const degrees = 1 / flight.Degree
	r := Result{
		Outcome: flight.Outcome{Ending: flight.Completed}, Wind: Unknown(), ScoredSeconds: (s.last - s.first).Seconds(),
		View: Estimate, TruePosition: s.truePosition.RMS(), TrueTiltDeg: degrees * s.trueTilt.RMS(),
		AttitudeDeg: degrees * s.attitude.RMS(), TiltDeg: degrees * s.tilt.RMS(), YawDeg: degrees * s.yaw.RMS(),
		PeakDeg: degrees * s.attitude.peak(), Position: s.position.RMS(), PeakPosition: s.distance.peak(),
		MaxTiltDeg:  Figure(degrees * 2 * math.Asin(min(1, float64(s.fromLevel.peak())))),
		BodyRateDeg: degrees * s.rate.RMS(),
		Activity:    s.activity.RMS() * Figure(s.maxSpeed/math.Sqrt(float64(s.rotors))),
		RotationDeg: Unknown(), HeightLost: Unknown(), FinalError: Unknown(),
		Interventions: s.interventions, Yields: s.yields,
	}
	s.loadMetrics.judge(&r)
	if s.onTruth {
		r.View, r.TruePosition, r.TrueTiltDeg = Truth, r.Position, r.TiltDeg
	}
	if s.flip != nil {
		s.flip.judge(&r)
	}
	if s.failure != flight.NoReason {
		r.End(flight.Missed.Because(s.failure.String()))
	}
	if s.Crashed() {
		r.End(flight.Crashed.Because(s.crash))
	}
	return r
}
