package identify

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify/pem"
)

// Thrust grows with the first to the second power of a command: that is its elasticity.
var (
	elasticityPrior  = pem.Prior{Centre: 1.55, Deviation: 0.25, Log: true}
	elasticityErrors = errorModel{model: 0.1, identified: 0.2, rough: 0.4}
	hoverErrors      = errorModel{model: 0.02, identified: 0.15, rough: 1}
)

// loads returns the thrust over the weight in each row. Without an
// accelerometer it is as if the vehicle held its height.
func (v *vehicle) loads() []float64 {
	m, accel, attitude := v.motion, &v.log[flight.SignalAccel], &v.log[flight.SignalAttitude]
	loads := slices.Repeat([]float64{1}, m.len())
	switch {
	case accel.len() > 0:
		floats.ScaleTo(loads, -1/flight.Gravity, accel.at(2, m.times))
	case attitude.len() > 0:
		for k, time := range m.times {
			loads[k] = 1 / max(0.1, attitude.rotation(attitude.latest(time)).Down().Z)
		}
	}
	return loads
}

// findHover sets the rotor speed that would hold the weight, from each second spent near that.
func (v *vehicle) findHover() pem.Normal {
	const (
		near        = 0.25 // of the weight
		independent = 6    // wind and battery change slowly, so more seconds than this tell no more
	)
	loads, thrusts := v.loads(), make([]float64, v.motion.len())
	blend(thrusts, v.response.thrusts, v.evenly(), 1)
	var all, hovering []float64
	for _, b := range v.motion.blocks(1) {
		load := stat.Mean(loads[b.From:b.To], nil)
		speed := flight.InverseThrustCurve(v.motors.curve, stat.Mean(thrusts[b.From:b.To], nil)/max(load, near))
		all = append(all, speed)
		if math.Abs(load-1) < near {
			hovering = append(hovering, speed)
		}
	}
	if len(hovering) < 3 {
		hovering = all
	}
	// A second on the ground or in a tumble is no hover, whatever the accelerometer says.
	usual, spread := median(hovering), quantile(hovering, 0.75)-quantile(hovering, 0.25)
	hovering = slices.DeleteFunc(hovering, func(speed float64) bool { return math.Abs(speed-usual) > max(3*spread, near/4*usual) })
	hover := pem.Normal{Mean: usual, Deviation: usual * near / 2}
	if len(hovering) > 1 {
		hover = meanOf(hovering, independent)
	}
	v.hoverSpeed = flight.Clamp(hover.Mean, 0.01, 1)
	return pem.Normal{Mean: v.hoverSpeed, Deviation: hover.Deviation}
}

// peakLoad returns the most thrust over weight that the rotors gave together.
func (v *vehicle) peakLoad() float64 {
	thrusts := make([]float64, v.motion.len())
	blend(thrusts, v.response.thrusts, v.evenly(), 1/flight.ThrustCurve(v.motors.curve, v.hoverSpeed))
	return max(1, quantile(v.motion.within(thrusts), 0.995))
}

// curveOf returns the thrust curve that has an elasticity at a speed, or comes nearest.
func curveOf(elasticity, speed float64) float64 {
	excess := flight.Clamp(elasticity-1, 0, 1)
	return excess / (speed + excess*(1-speed))
}

// fitElasticity finds how the accelerometer answers the collective. It returns false if the log cannot show that.
func (v *vehicle) fitElasticity() (pem.Normal, bool) {
	m, accel := v.motion, &v.log[flight.SignalAccel]
	if accel.len() < m.len()/2 {
		return pem.Normal{}, false
	}
	// Rows are taken as they are, and not as means, so the accelerometer has a delay of its own.
	rotation, loads := v.motors, v.loads()
	defer func() { v.motors = rotation; v.respond() }()
	climb := m.integral(loads, 0.5)
	c := pem.Channel{
		Measured: loads,
		Fixed:    table(2, m.len()),
		Priors: []pem.Prior{
			elasticityPrior, {Deviation: 10}, {Deviation: 10},
			{Centre: -0.3, Deviation: 0.5}, {Deviation: 0.01},
		},
	}
	for k := 1; k < m.len(); k++ {
		// The air's drag on a climb, and what an IMU above the centre of mass feels of turning.
		c.Fixed[0][k], c.Fixed[1][k] = climb[k-1], m.parts[0][k-1]*m.parts[0][k-1]+m.parts[1][k-1]*m.parts[1][k-1]
	}
	columns := table(3, m.len())
	p := m.problem([]pem.Param{
		{Prior: pem.Prior{Centre: rotation.lag, Deviation: 0.2, Log: true}, Low: instantLag, High: longestLag, MaxStep: 0.02},
		{Prior: pem.Prior{Centre: rotation.delay, Deviation: 0.008}, Low: min(0, rotation.delay), High: 0.2, MaxStep: 0.008},
	})
	p.Channels = []pem.Channel{c}
	p.Shaped = func(shape []float64) [][][]float64 {
		v.motors.lag, v.motors.delay = shape[0], shape[1]
		v.respond()
		// An IMU beside the centre of mass feels the roll and pitch torques too.
		for i, shares := range []*flight.Motors{v.evenly(), &v.unmix[0], &v.unmix[1]} {
			blend(columns[i], v.response.thrusts, shares, 1/(v.hoverSpeed*slope(v.motors.curve, v.hoverSpeed)))
		}
		return [][][]float64{columns}
	}
	fit := p.Solve(p.Centre(), nil, coarseSteps)
	if fit == nil {
		return pem.Normal{}, false
	}
	return fit.Weight(0, 0), true
}
