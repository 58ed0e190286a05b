package scenario

import (
	"encoding/json"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Completed is the outcome of a flight that did all that was asked.
const Completed = "completed"

// A flight has crashed when its error passes one of these, or it touches the ground.
const (
	crashAngle    = 70 // degrees
	crashDistance = 10 // m
)

// Figure is a measured value. It is NaN, and null in JSON, if there was nothing to measure.
type Figure float64

// Known reports whether f was measured.
func (f Figure) Known() bool { return !math.IsNaN(float64(f)) && !math.IsInf(float64(f), 0) }

// IsZero makes the omitzero option of encoding/json leave out what was not measured.
func (f Figure) IsZero() bool { return !f.Known() }

// MarshalJSON implements [json.Marshaler].
func (f Figure) MarshalJSON() ([]byte, error) {
	if !f.Known() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(f))
}

// Result is the account of one flight. Its figures cover the scored ticks.
type Result struct {
	Scenario string `json:"scenario"`
	Law      string `json:"law"`
	Airframe string `json:"airframe"`
	Outcome  string `json:"outcome"` // [Completed], or why not
	Crashed  bool   `json:"crashed"`

	Seed uint64 `json:"seed"`
	Wind Figure `json:"wind_m_s,omitzero"` // mean, where it is simulated

	ScoredSeconds float64 `json:"scored_s"`
	AttitudeDeg   Figure  `json:"attitude_rms_deg"`
	TiltDeg       Figure  `json:"tilt_rms_deg"`
	YawDeg        Figure  `json:"yaw_rms_deg"`
	PeakDeg       Figure  `json:"attitude_peak_deg"`
	TrueTiltDeg   Figure  `json:"true_tilt_rms_deg,omitzero"` // beside a scored estimate
	Position      Figure  `json:"position_rms_m,omitzero"`    // where a position is commanded
	Activity      Figure  `json:"motor_activity,omitzero"`    // RMS change of commanded rotor speed per tick, rad/s

	RotationDeg Figure `json:"rotation_deg,omitzero"`           // of a flip, from hover to hover
	HeightLost  Figure `json:"height_lost_m,omitzero"`          // below the hover
	FinalError  Figure `json:"final_position_error_m,omitzero"` // from the hover, 5 s after the turn

	// Interventions counts the times that the supervisor faded the correction out.
	Interventions int `json:"interventions"`
}

// ErrorOn returns the RMS error of attitude, degrees, or of position, m. A crash
// counts as the error that defines a crash, so that it weighs on every mean.
func (r *Result) ErrorOn(q Quantity) float64 {
	switch {
	case q == Attitude && r.Crashed:
		return crashAngle
	case q == Attitude:
		return float64(r.AttitudeDeg)
	case r.Crashed:
		return crashDistance
	}
	return float64(r.Position)
}

// View says which state a [Score] judges.
type View uint8

// The simulator's flights are scored on the truth, and an autopilot's on its estimate.
const (
	Truth View = iota
	Estimate
)

// Score accumulates the ticks of a flight. Attitude is judged against
// [flight.Status.Target], and position against the setpoint.
type Score struct {
	view     View
	maxSpeed float64 // of a rotor, rad/s
	flip     *flipScore

	attitude, tilt, yaw, trueTilt, position, activity meanSquare

	peak          float64 // rad
	first, last   time.Duration
	motors        flight.Motors
	supervision   flight.Supervision
	interventions int
	crash         string
}

// NewScore returns an empty score for a flight that is judged on q.
func NewScore(q Quantity, view View, airframe *flight.Airframe) *Score {
	s := &Score{view: view, maxSpeed: airframe.Rotors.MaxSpeed}
	if q == Flip {
		s.flip = &flipScore{}
	}
	return s
}

// Add takes every tick of a flight, scored or not. It does not allocate.
func (s *Score) Add(tick *flight.Tick) {
	motors := tick.Command.Motors
	if motors == (flight.Motors{}) {
		motors = tick.Truth.Motors // an autopilot's, if our simulator sees them
	}
	before := s.motors
	s.motors = motors
	if tick.Status.Supervision == flight.Fading && s.supervision != flight.Fading {
		s.interventions++
	}
	s.supervision = tick.Status.Supervision

	attitude, position, seen := s.pose(tick)
	if !tick.Scored || !seen {
		return
	}
	if s.attitude.count == 0 {
		s.first = tick.State.Time
	}
	s.last = tick.State.Time

	off := attitude.To(tick.Status.Target)
	angle := off.Angle()
	s.peak = max(s.peak, angle)
	s.attitude.add(angle)
	s.tilt.add(off.Tilt())
	s.yaw.add(off.Twist())
	if s.view == Estimate && tick.Truth.Known {
		s.trueTilt.add(tick.Truth.Attitude.To(tick.Status.Target).Tilt())
	}
	if tick.Setpoint.Hold == flight.HoldPosition {
		s.position.add(distance(position, tick.Setpoint.Position))
	}
	if motors != (flight.Motors{}) && before != (flight.Motors{}) {
		for i := range motors {
			s.activity.add(s.maxSpeed * (motors[i] - before[i]))
		}
	}
	if s.flip != nil {
		s.flip.add(tick, attitude, position)
	}
	s.watchForCrash(tick)
}

// pose returns the attitude and position that are judged, unless the tick has none.
func (s *Score) pose(tick *flight.Tick) (attitude flight.Rotation, position r3.Vec, seen bool) {
	if s.view == Truth {
		return tick.Truth.Attitude, tick.Truth.Position, tick.Truth.Known
	}
	return tick.State.Attitude, tick.State.Position, !tick.Status.Rejected
}

// watchForCrash notes the first crash. Its comparisons treat NaN as one.
func (s *Score) watchForCrash(tick *flight.Tick) {
	attitude, position, seen := s.pose(tick)
	if s.crash != "" || !seen {
		return
	}
	off, miss := attitude.To(tick.Status.Target), 0.0
	switch tick.Setpoint.Hold {
	case flight.HoldPosition:
		miss = distance(position, tick.Setpoint.Position)
	case flight.HoldHeight, flight.HoldStation:
		miss = math.Abs(position.Z - tick.Setpoint.Position.Z)
	}
	upright, near := math.Abs(off.Real) >= cosHalfCrashAngle*off.Norm(), miss <= crashDistance
	switch {
	case tick.Truth.Grounded:
		s.crash = "crashed: ground contact"
	case !upright:
		s.crash = "crashed: attitude error over 70°"
	case !near:
		s.crash = "crashed: position error over 10 m"
	}
}

var cosHalfCrashAngle = math.Cos(crashAngle * flight.Degree / 2)

// Result returns the figures so far. The outcome is [Completed] unless the ticks
// show a crash or a failed flip. The caller names the scenario, law, airframe,
// seed and wind, and any other reason for failure.
func (s *Score) Result() Result {
	const degrees = 1 / flight.Degree
	unknown := Figure(math.NaN())
	r := Result{
		Outcome: Completed, Wind: unknown, ScoredSeconds: (s.last - s.first).Seconds(),
		AttitudeDeg: degrees * s.attitude.root(), TiltDeg: degrees * s.tilt.root(), YawDeg: degrees * s.yaw.root(),
		PeakDeg: unknown, TrueTiltDeg: degrees * s.trueTilt.root(),
		Position: s.position.root(), Activity: s.activity.root(),
		RotationDeg: unknown, HeightLost: unknown, FinalError: unknown,
		Interventions: s.interventions,
	}
	if s.attitude.count > 0 {
		r.PeakDeg = Figure(degrees * s.peak)
	}
	if s.flip != nil {
		s.flip.judge(&r)
	}
	if s.crash != "" {
		r.Outcome, r.Crashed = s.crash, true
	}
	return r
}

type meanSquare struct {
	sum   float64
	count int
}

func (m *meanSquare) add(x float64) { m.sum += x * x; m.count++ }

// root is NaN with nothing added.
func (m *meanSquare) root() Figure { return Figure(math.Sqrt(m.sum / float64(m.count))) }

func distance(a, b r3.Vec) float64 { return math.Sqrt(r3.Norm2(r3.Sub(a, b))) }
