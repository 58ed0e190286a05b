package flight

import (
	"fmt"
	"maps"
	"slices"
)

// Autopilot is what PX4's parameters say about the loops under ours. Its torques
// and throttles are normalised, as PX4's are. Lists are by body axis.
type Autopilot struct {
	RateK         Axes `toml:"rate_k" comment:"MC_*RATE_K, which multiplies P, I and D."`
	RateP         Axes `toml:"rate_p" comment:"MC_*RATE_P"`
	RateI         Axes `toml:"rate_i" comment:"MC_*RATE_I"`
	RateD         Axes `toml:"rate_d" comment:"MC_*RATE_D"`
	RateFF        Axes `toml:"rate_ff" comment:"MC_*RATE_FF"`
	IntegralLimit Axes `toml:"integral_limit" comment:"MC_*R_INT_LIM"`
	RateLimit     Axes `toml:"rate_limit_rad_s" comment:"MC_*RATE_MAX"`
	AttitudeP     Axes `toml:"attitude_p_per_s" comment:"MC_ROLL_P, MC_PITCH_P and MC_YAW_P"`

	GyroCutoff       float64 `toml:"gyro_cutoff_hz" comment:"IMU_GYRO_CUTOFF. A cut-off of 0 is no filter."`
	DerivativeCutoff float64 `toml:"derivative_cutoff_hz" comment:"IMU_DGYRO_CUTOFF"`
	YawCutoff        float64 `toml:"yaw_cutoff_hz" comment:"MC_YAW_TQ_CUTOFF"`

	Slew          float64 `toml:"slew_s" comment:"The longest CA_R*_SLEW: the least time in which a motor's command crosses its range."`
	ThrustCurve   float64 `toml:"thrust_curve" comment:"THR_MDL_FAC"`
	HoverThrottle float64 `toml:"hover_throttle" comment:"MPC_THR_HOVER, which is only a first guess; 0 if not known."`
	MinThrottle   float64 `toml:"min_throttle" comment:"MPC_THR_MIN"`
	MaxThrottle   float64 `toml:"max_throttle" comment:"MPC_THR_MAX"`
	Airmode       float64 `toml:"airmode" comment:"MC_AIRMODE: 1 raises the throttle to make room for roll and pitch, and 2 for yaw too."`
}

// DefaultAutopilot returns PX4's defaults, but no hover throttle.
func DefaultAutopilot() Autopilot {
	return Autopilot{
		RateK: Axes{1, 1, 1}, RateP: Axes{0.15, 0.15, 0.2}, RateI: Axes{0.2, 0.2, 0.1}, RateD: Axes{0.003, 0.003, 0},
		IntegralLimit: Axes{0.3, 0.3, 0.3}, RateLimit: Axes{220 * Degree, 220 * Degree, 200 * Degree}, AttitudeP: Axes{4, 4, 2.8},
		GyroCutoff: 40, DerivativeCutoff: 20, YawCutoff: 2,
		MinThrottle: 0.12, MaxThrottle: 1,
	}
}

// OrDefault returns a, or PX4's defaults if a is the zero value.
func (a Autopilot) OrDefault() Autopilot {
	if a == (Autopilot{}) {
		return DefaultAutopilot()
	}
	return a
}

// GainScale returns the rate loop's proportional gains over PX4's defaults.
func (a *Autopilot) GainScale() Axes {
	return AxesOf(DefaultAutopilot().RateP.Divide(a.RateK.Times(a.RateP.Vec())))
}

const yawCutoffParameter = "MC_YAW_TQ_CUTOFF"

// parameter ties one of PX4's parameters to a field, which is unit times its value.
type parameter struct {
	field *float64
	unit  float64
}

func (a *Autopilot) parameters() map[string]parameter {
	table := map[string]parameter{
		"IMU_GYRO_CUTOFF": {&a.GyroCutoff, 1}, "IMU_DGYRO_CUTOFF": {&a.DerivativeCutoff, 1}, yawCutoffParameter: {&a.YawCutoff, 1},
		"THR_MDL_FAC": {&a.ThrustCurve, 1}, "MPC_THR_HOVER": {&a.HoverThrottle, 1},
		"MPC_THR_MIN": {&a.MinThrottle, 1}, "MPC_THR_MAX": {&a.MaxThrottle, 1}, "MC_AIRMODE": {&a.Airmode, 1},
	}
	for i, axis := range []string{"ROLL", "PITCH", "YAW"} {
		for suffix, p := range map[string]parameter{
			"RATE_K": {&a.RateK[i], 1}, "RATE_P": {&a.RateP[i], 1}, "RATE_I": {&a.RateI[i], 1}, "RATE_D": {&a.RateD[i], 1},
			"RATE_FF": {&a.RateFF[i], 1}, "RATE_MAX": {&a.RateLimit[i], Degree}, "_P": {&a.AttitudeP[i], 1},
		} {
			table["MC_"+axis+suffix] = p
		}
		table["MC_"+axis[:1]+"R_INT_LIM"] = parameter{&a.IntegralLimit[i], 1}
	}
	return table
}

func slewParameter(rotor int) string { return fmt.Sprintf("CA_R%d_SLEW", rotor) }

// Parameters returns a as PX4's parameters, for a vehicle with that many rotors.
func (a Autopilot) Parameters(rotors int) map[string]float64 {
	values := map[string]float64{}
	for name, p := range a.parameters() {
		values[name] = *p.field / p.unit
	}
	for i := range rotors {
		values[slewParameter(i)] = a.Slew
	}
	return values
}

// AutopilotParameters names the parameters that [AutopilotFrom] reads.
func AutopilotParameters() []string {
	return slices.Sorted(maps.Keys(Autopilot{}.Parameters(MaxRotors)))
}

// AutopilotFrom reads PX4's parameters. One that is missing keeps its default,
// except the yaw torque's filter, which PX4 did not have before v1.16.
func AutopilotFrom(values map[string]float64) Autopilot {
	a := DefaultAutopilot()
	a.YawCutoff = 0
	for name, p := range a.parameters() {
		if value, ok := values[name]; ok {
			*p.field = value * p.unit
		}
	}
	for i := range MaxRotors {
		a.Slew = max(a.Slew, values[slewParameter(i)])
	}
	return a
}

// spans are somewhat wider than the ranges that PX4 itself accepts.
func (a *Autopilot) spans() []span {
	return []span{
		{"autopilot.rate_k", a.RateK[:], 1e-3, 100},
		{"autopilot.rate_p", a.RateP[:], 1e-4, 10},
		{"autopilot.rate_i", a.RateI[:], 0, 100},
		{"autopilot.rate_d", a.RateD[:], 0, 1},
		{"autopilot.rate_ff", a.RateFF[:], 0, 10},
		{"autopilot.integral_limit", a.IntegralLimit[:], 0, 10},
		{"autopilot.rate_limit_rad_s", a.RateLimit[:], 0.01, 50},
		{"autopilot.attitude_p_per_s", a.AttitudeP[:], 0, 100},
		{"autopilot.gyro_cutoff_hz", []float64{a.GyroCutoff}, 0, 4000},
		{"autopilot.derivative_cutoff_hz", []float64{a.DerivativeCutoff}, 0, 4000},
		{"autopilot.yaw_cutoff_hz", []float64{a.YawCutoff}, 0, 4000},
		{"autopilot.slew_s", []float64{a.Slew}, 0, 10},
		{"autopilot.thrust_curve", []float64{a.ThrustCurve}, 0, 1},
		{"autopilot.hover_throttle", []float64{a.HoverThrottle}, 0, 1},
		{"autopilot.min_throttle", []float64{a.MinThrottle}, 0, 1},
		{"autopilot.max_throttle", []float64{a.MaxThrottle}, 0.05, 1},
		{"autopilot.airmode", []float64{a.Airmode}, 0, 2},
	}
}
