package flight

// Reason says why the supervisor left [Active]. Recordings store its number, so
// new reasons go at the end.
type Reason uint8

// Reasons to fade the correction, to give the vehicle up, or for a [Status.Failure].
const (
	NoReason Reason = iota
	Oscillation
	Saturation
	PoorPrediction
	StaleData
	BadSensors
	InvalidPosition
	TiltLimit
	DistanceLimit
	Unstable
	PilotTakeover
	Strayed
	NotFinite
	LastingOscillation
)

func (r Reason) String() string {
	return nameOf(int(r), "none", "oscillation", "lasting saturation", "prediction worse than none",
		"stale data", "bad sensor data", "invalid position estimate", "tilt limit", "distance limit",
		"oscillation without the correction", "the pilot or the autopilot took over", "too far from the setpoint",
		"the law returned a value that is not finite", "an oscillation that did not die away")
}
