// Package px4loop is a model of PX4's position and attitude control, down to the
// body rates and throttle that its rate loop takes. The simulator's stock PX4,
// the stand-in and the reference under live setpoints all fly it.
//
// It reads no clock and allocates nothing.
package px4loop

import (
	"maps"
	"slices"

	"github.com/flightctl/flightctl/flight"
)

// Gains are PX4's parameters for those loops. The position loop's lists are north, east and down.
type Gains struct {
	Position       flight.Axes // 1/s
	Velocity       flight.Axes // 1/s
	Integral       flight.Axes // 1/s²
	Derivative     flight.Axes // on the measured acceleration
	VelocityCutoff float64     // Hz; no filter if zero
	AccelCutoff    float64     // Hz; likewise

	Speed          float64 // m/s, horizontal
	SpeedUp        float64 // m/s
	SpeedDown      float64 // m/s
	Tilt           float64 // rad
	MinThrottle    float64
	MaxThrottle    float64
	ThrottleMargin float64 // kept for the horizontal while a climb saturates
	Decoupled      bool    // the tilt takes no account of a vertical acceleration

	Attitude  flight.Axes // 1/s, body
	YawWeight float64     // of the heading against the tilt, 0 to 1
	RateLimit flight.Axes // rad/s, body
}

// Default returns PX4's defaults.
func Default() Gains {
	inner := flight.DefaultAutopilot()
	return Gains{
		Position: flight.Axes{0.95, 0.95, 1}, Velocity: flight.Axes{1.8, 1.8, 4},
		Integral: flight.Axes{0.4, 0.4, 2}, Derivative: flight.Axes{0.2, 0.2, 0}, AccelCutoff: 5,
		Speed: 12, SpeedUp: 3, SpeedDown: 1.5, Tilt: 45 * flight.Degree,
		MinThrottle: inner.MinThrottle, MaxThrottle: inner.MaxThrottle, ThrottleMargin: 0.3, Decoupled: true,
		Attitude: inner.AttitudeP, YawWeight: 0.4, RateLimit: inner.RateLimit,
	}
}

// Raised returns the parameters of an owner who wants to hold a position in wind.
// They were found by trial, on the x500.
func Raised() map[string]float64 {
	return map[string]float64{
		"MPC_XY_P": 1.8, "MPC_XY_VEL_P_ACC": 4, "MPC_XY_VEL_I_ACC": 3,
		"MPC_Z_P": 1.5, "MPC_Z_VEL_P_ACC": 8, "MPC_Z_VEL_I_ACC": 3,
		"MC_ROLL_P": 6.5, "MC_PITCH_P": 6.5,
	}
}

const decoupledParameter = "MPC_ACC_DECOUPLE"

// parameter ties one of PX4's parameters to a field, which is unit times its value.
type parameter struct {
	name  string
	field *float64
	unit  float64
}

func (g *Gains) parameters() []parameter {
	table := []parameter{
		{"MPC_VEL_LP", &g.VelocityCutoff, 1}, {"MPC_VELD_LP", &g.AccelCutoff, 1},
		{"MPC_XY_VEL_MAX", &g.Speed, 1}, {"MPC_Z_VEL_MAX_UP", &g.SpeedUp, 1}, {"MPC_Z_VEL_MAX_DN", &g.SpeedDown, 1},
		{"MPC_TILTMAX_AIR", &g.Tilt, flight.Degree}, {"MC_YAW_WEIGHT", &g.YawWeight, 1},
		{"MPC_THR_MIN", &g.MinThrottle, 1}, {"MPC_THR_MAX", &g.MaxThrottle, 1}, {"MPC_THR_XY_MARG", &g.ThrottleMargin, 1},
	}
	for i, axis := range []string{"MPC_XY", "MPC_XY", "MPC_Z"} {
		table = append(table,
			parameter{axis + "_P", &g.Position[i], 1}, parameter{axis + "_VEL_P_ACC", &g.Velocity[i], 1},
			parameter{axis + "_VEL_I_ACC", &g.Integral[i], 1}, parameter{axis + "_VEL_D_ACC", &g.Derivative[i], 1})
	}
	for i, axis := range []string{"MC_ROLL", "MC_PITCH", "MC_YAW"} {
		table = append(table, parameter{axis + "_P", &g.Attitude[i], 1}, parameter{axis + "RATE_MAX", &g.RateLimit[i], flight.Degree})
	}
	return table
}

// From reads PX4's parameters. One that is missing keeps its default.
func From(values map[string]float64) Gains {
	g := Default()
	for _, p := range g.parameters() {
		if value, ok := values[p.name]; ok {
			*p.field = value * p.unit
		}
	}
	if value, ok := values[decoupledParameter]; ok {
		g.Decoupled = value != 0
	}
	return g
}

// Parameters returns g as PX4's parameters.
func (g Gains) Parameters() map[string]float64 {
	values := map[string]float64{decoupledParameter: 0}
	if g.Decoupled {
		values[decoupledParameter] = 1
	}
	for _, p := range g.parameters() {
		values[p.name] = *p.field / p.unit
	}
	return values
}

// Parameters names those that [From] reads.
func Parameters() []string { return slices.Sorted(maps.Keys(Gains{}.Parameters())) }
