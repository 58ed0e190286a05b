package flight

// Reason says why the supervisor left [Active]. Recordings store its number, so
// new reasons go at the end.
type Reason uint8

// Reasons to fade the correction, then reasons to give the vehicle up.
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
)

func (r Reason) String() string {
	return nameOf(int(r), "none", "oscillation", "lasting saturation", "prediction worse than none",
		"stale data", "bad sensor data", "invalid position estimate", "tilt limit", "distance limit",
		"oscillation without the correction", "the pilot or the autopilot took over", "too far from the setpoint")
}
