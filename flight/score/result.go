// Package score judges a flight from its ticks. Simulated flights, flights of an
// autopilot and recordings of either all come to the same [Result].
package score

import (
	"encoding/json"
	"math"

	"github.com/flightctl/flightctl/flight"
)

// A flight has crashed when its error passes one of these, or it touches the ground.
const (
	CrashAngleDeg = 70 // thrust then holds up only a third of what it was meant to
	CrashDistance = 10 // m, the height at which simulated flights start
)

// FailedSwingDeg is the RMS swing at which a load could not be set down.
const FailedSwingDeg = 15

// Quantity is what a flight is judged on.
type Quantity string

// What a flight can be judged on.
const (
	Attitude Quantity = "attitude"
	Position Quantity = "position"
	Flip     Quantity = "flip"
)

// View says which state the errors of a [Result] are of.
type View string

// The simulator's flights are scored on the truth, and an autopilot's on its estimate.
const (
	Truth    View = "truth"
	Estimate View = "estimate"
)

// Figure is a measured value. It is NaN, and null in JSON, if there was nothing to measure.
type Figure float64

// Unknown returns the figure of what was not measured.
func Unknown() Figure { return Figure(math.NaN()) }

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
	Scenario string         `json:"scenario"`
	Law      string         `json:"law"`
	Airframe string         `json:"airframe"`
	Outcome  flight.Outcome `json:"outcome"`
	Crashed  bool           `json:"crashed"`

	Seed uint64 `json:"seed"`
	Wind Figure `json:"wind_m_s,omitzero"` // mean, where it is simulated
	// PositionSource is what told the vehicle where it was, such as "motion capture", if that is known.
	PositionSource string `json:"position_source,omitempty"`

	ScoredSeconds float64 `json:"scored_s"`

	// Errors of the true state, wherever a simulator knows it.
	TruePosition Figure `json:"true_position_rms_m,omitzero"`
	TrueTiltDeg  Figure `json:"true_tilt_rms_deg,omitzero"`

	// Errors of the state that View names.
	View         View   `json:"errors_of,omitempty"`
	AttitudeDeg  Figure `json:"attitude_rms_deg"`
	TiltDeg      Figure `json:"tilt_rms_deg"`
	YawDeg       Figure `json:"yaw_rms_deg"`
	PeakDeg      Figure `json:"attitude_peak_deg"`
	Position     Figure `json:"position_rms_m,omitzero"`  // where a position is commanded
	PeakPosition Figure `json:"position_peak_m,omitzero"` // of the height alone, where no more is commanded

	// How smooth the flight was: truly if that is known, and otherwise by the estimate.
	MaxTiltDeg  Figure `json:"max_tilt_deg,omitzero"`        // from level
	BodyRateDeg Figure `json:"body_rate_rms_deg_s,omitzero"` // per second, about all three axes
	Activity    Figure `json:"motor_activity,omitzero"`      // RMS change of commanded rotor speed per tick, rad/s

	// What only our simulator knows.
	Heat         Figure `json:"motor_heat,omitzero"`           // mean square of the motors' torque, over a still hover's with no load
	SwingDeg     Figure `json:"swing_rms_deg,omitzero"`        // of a load about its mean, over the last 10 s
	KickSwingDeg Figure `json:"kicked_swing_rms_deg,omitzero"` // likewise, 5 to 10 s after its kick
	Contact      Figure `json:"contact_mean_n,omitzero"`       // on walls and tethers, from the first touch to the last
	PeakContact  Figure `json:"contact_peak_n,omitzero"`

	RotationDeg Figure `json:"rotation_deg,omitzero"`           // of a flip, from hover to hover
	HeightLost  Figure `json:"height_lost_m,omitzero"`          // below the hover
	FinalError  Figure `json:"final_position_error_m,omitzero"` // from the hover, 5 s after the turn

	// Interventions counts the times that the supervisor faded the correction out.
	Interventions int `json:"interventions"`
	// Yields counts the times that the law began to yield to a load, a contact or a resonance.
	Yields int `json:"yields"`
}

// End gives r the outcome that whoever ran the flight saw. What the ticks showed
// stands if it is a crash, or if the flight was otherwise completed.
func (r *Result) End(outcome flight.Outcome) {
	if !r.Crashed && !outcome.Completed() {
		r.Outcome, r.Crashed = outcome, outcome.Ending == flight.Crashed
	}
}

// Failed reports whether the flight was not completed, or ended with its load swinging by more than [FailedSwingDeg].
func (r *Result) Failed() bool { return !r.Outcome.Completed() || r.SwingDeg > FailedSwingDeg }

// ErrorOn returns the RMS error of attitude, degrees, or of position, m. A crash
// counts as the error that defines a crash, so that it weighs on every mean.
func (r *Result) ErrorOn(q Quantity) float64 {
	switch {
	case q == Attitude && r.Crashed:
		return CrashAngleDeg
	case q == Attitude:
		return float64(r.AttitudeDeg)
	case r.Crashed:
		return CrashDistance
	}
	return float64(r.Position)
}
