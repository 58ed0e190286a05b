package gains

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// A stage is a PID loop on a speed, inside a proportional loop on its integral:
// rate and attitude, or velocity and position. PX4 has five.
type stage int

const (
	roll stage = iota
	pitch
	yaw
	horizontal
	vertical
	stages
)

var stageNames = [stages]string{"roll", "pitch", "yaw", "horizontal", "vertical"}

// The gains of a stage. A rate loop's have been multiplied by its MC_*RATE_K.
const (
	proportional = iota
	integral
	derivative
	outer
	gainCount
)

type (
	gains [gainCount]float64
	tune  [stages]gains
)

// parameter is one of PX4's, with the range that it documents.
type parameter struct {
	name      string
	low, high float64
}

// Where PX4 documents no upper limit, that of a sibling or a generous one stands in.
var (
	gainParameters = [stages][gainCount]parameter{
		roll:       {{"MC_ROLLRATE_P", 0.01, 0.5}, {"MC_ROLLRATE_I", 0, 5}, {"MC_ROLLRATE_D", 0, 0.01}, {"MC_ROLL_P", 0, 12}},
		pitch:      {{"MC_PITCHRATE_P", 0.01, 0.6}, {"MC_PITCHRATE_I", 0, 5}, {"MC_PITCHRATE_D", 0, 0.01}, {"MC_PITCH_P", 0, 12}},
		yaw:        {{"MC_YAWRATE_P", 0, 0.6}, {"MC_YAWRATE_I", 0, 5}, {"MC_YAWRATE_D", 0, 0.01}, {"MC_YAW_P", 0, 5}},
		horizontal: {{"MPC_XY_VEL_P_ACC", 1.2, 5}, {"MPC_XY_VEL_I_ACC", 0, 60}, {"MPC_XY_VEL_D_ACC", 0.1, 2}, {"MPC_XY_P", 0, 2}},
		vertical:   {{"MPC_Z_VEL_P_ACC", 2, 15}, {"MPC_Z_VEL_I_ACC", 0.2, 3}, {"MPC_Z_VEL_D_ACC", 0, 2}, {"MPC_Z_P", 0.1, 1.5}},
	}
	scaleParameters = [3]parameter{{"MC_ROLLRATE_K", 0.01, 5}, {"MC_PITCHRATE_K", 0.01, 5}, {"MC_YAWRATE_K", 0.01, 5}}
	hoverParameter  = parameter{"MPC_THR_HOVER", 0.1, 0.8}
)

// Ranges returns the parameters that a proposal may change, each with its least and greatest value.
func Ranges() map[string][2]float64 {
	all := append(scaleParameters[:], hoverParameter)
	for _, of := range gainParameters {
		all = append(all, of[:]...)
	}
	ranges := map[string][2]float64{}
	for _, p := range all {
		ranges[p.name] = [2]float64{p.low, p.high}
	}
	return ranges
}

func (s stage) turns() bool { return s <= yaw }

// tuneOf reads parameters as the simulator's PX4 does.
func tuneOf(values map[string]float64) (t tune) {
	inner, outer := flight.AutopilotFrom(values), px4loop.From(values)
	for axis, k := range inner.RateK {
		t[axis] = gains{k * inner.RateP[axis], k * inner.RateI[axis], k * inner.RateD[axis], outer.Attitude[axis]}
	}
	for s, axis := range map[stage]int{horizontal: 0, vertical: 2} {
		t[s] = gains{outer.Velocity[axis], outer.Integral[axis], outer.Derivative[axis], outer.Position[axis]}
	}
	return t
}

// span returns the range of a stage's gains that PX4's parameters can state.
func (s stage) span() (low, high gains) {
	for i, p := range gainParameters[s] {
		low[i], high[i] = p.low, p.high
		if s.turns() && i != outer {
			low[i], high[i] = p.low*scaleParameters[s].low, p.high*scaleParameters[s].high
		}
	}
	return low, high
}

// parameters returns a stage's gains as PX4's. MC_*RATE_K keeps its present value unless another would then leave its range.
func (s stage) parameters(g gains, present map[string]float64) map[string]float64 {
	values, of := map[string]float64{}, gainParameters[s]
	if s.turns() {
		scale := scaleParameters[s]
		needed := max(g[proportional]/of[proportional].high, g[derivative]/of[derivative].high, g[integral]/of[integral].high)
		k := present[scale.name]
		if k < needed || g[proportional] < k*of[proportional].low {
			k = flight.Clamp(math.Ceil(100*needed)/100, scale.low, scale.high)
		}
		values[scale.name] = k
		g[proportional], g[integral], g[derivative] = g[proportional]/k, g[integral]/k, g[derivative]/k
	}
	for i, p := range of {
		values[p.name] = flight.Clamp(significant(g[i]), p.low, p.high)
	}
	return values
}

// significant keeps three digits, which is more than a log can tell.
func significant(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return x
}

// overlaid returns the union of some parameters, in which the later hold.
func overlaid(layers ...map[string]float64) map[string]float64 {
	all := map[string]float64{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

func sortedNames(values map[string]float64) []string { return slices.Sorted(maps.Keys(values)) }
