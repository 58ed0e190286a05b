package flight

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"
)

// Supervision is the supervisor's state. Recordings store its number, so new
// states go at the end.
type Supervision uint8

// The supervisor's states.
const (
	Standby   Supervision = iota // the vehicle has not been ours yet
	Active                       // the law flies with its whole correction
	Fading                       // the correction did harm and is being taken out
	Baseline                     // the baseline flies alone
	Returning                    // the correction is being brought back
	HandBack                     // the autopilot must take the vehicle; final
	Released                     // someone else has the vehicle; final
)

func (s Supervision) String() string {
	return nameOf(int(s), "standby", "active", "fading", "baseline", "returning", "hand-back", "released")
}

// Final reports whether the supervisor has given the vehicle up for good.
func (s Supervision) Final() bool { return s == HandBack || s == Released }

func nameOf(i int, names ...string) string {
	if i >= len(names) {
		return "unknown"
	}
	return names[i]
}

// Yield says what a law yields to. Recordings store its number, so new causes go at the end.
type Yield uint8

// What a law can yield to.
const (
	NotYielding Yield = iota
	Load              // something that swings or sloshes
	Contact           // a wall, a tether or a hand
	Resonance         // the attitude loop has oscillated
)

func (y Yield) String() string {
	return nameOf(int(y), "not yielding", "yielding to a swinging load", "yielding to a contact", "yielding to a resonance")
}

// GainFactors are all that lowers the gains below the law's own, besides [Status.Share].
// Each is 1 while it does not act, and 0 while the loops are open.
type GainFactors struct {
	// Shares of the law's gains that are flown. The rest are the fallback's.
	Yield     float64 // under a load or in contact
	Resonance float64 // of the attitude loop's, once they have oscillated

	// Factors on a loop's bandwidth.
	Slew        float64 // the motors' commands are near a slew limit
	Saturation  float64 // an error would ask for more than the motors' range
	Oscillation float64 // the fallback itself oscillates
}

// Status is the controller's account of one tick.
type Status struct {
	Supervision Supervision
	Reason      Reason
	Share       float64 // how much of the correction is applied, 0 to 1
	Yield       Yield
	Gains       GainFactors
	// Failure, once set, stays. It says why the flight cannot count as completed, even if it is flown to its end.
	Failure Reason

	Airborne  bool // the controller's own judgement, which a flickering flag does not change
	Learning  bool
	Saturated bool // the actuators could not deliver all that was asked
	Rejected  bool // the sample or setpoint was bad or missing, and the last command was held

	Target Rotation // the attitude that the attitude law followed; errors are scored against it

	Disturbance     r3.Vec // rad/s², body: what the model of the actuators and the feed-forward leave unexplained, smoothed
	Prediction      r3.Vec // rad/s², body: the law's estimate of it, applied or not, smoothed alike
	Correction      r3.Vec // rad/s², body: what was added to the baseline
	ForceCorrection r3.Vec // m/s², world: what was added to the position loop

	LearnedForce r3.Vec  // m/s², world: what the law has learned to expect of the air here, less its steady part
	MapWeight    float64 // how much of the learned map's level force is flown, 0 to 1

	HiddenNorm float64 // Euclidean norm of the attitude network's hidden weights
	OutputNorm float64 // and of its output weights

	Wind         r3.Vec // m/s, world: where the law estimates that the air is going
	WindVariance Axes   // (m/s)²
	WindKnown    bool
	Drag         float64 // 1/s: the deceleration that the air gives, over the airspeed; 0 if not known

	Identified    bool          // the actuators are known well enough to design a loop on
	Delay         time.Duration // estimated, from a command to its first effect
	Response      Axes          // estimated actuator gain over the nominal, by body axis
	HoverThrottle float64       // estimated, 0 to 1; under an autopilot only
}

// Describe names the state and, unless the law flies on, the reason for it.
func (s Supervision) Describe(reason Reason) string {
	if reason == NoReason || s == Active || s == Returning {
		return s.String()
	}
	return s.String() + " (" + reason.String() + ")"
}
