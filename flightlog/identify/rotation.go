package identify

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify/pem"
)

// The parameters that the three axes share.
const (
	lagParam = iota
	delayParam
	skewParam
	lastParam // with rate commands, how late they are; otherwise the slew limit, if that is sought
)

// The columns of an axis. The first three depend on the parameters.
const (
	torqueColumn     = iota // its weight is the effectiveness
	couplingColumn          // in roll and pitch, the yaw torque; in yaw, the rotors' change of speed
	collectiveColumn        // acts on a centre of mass that is off centre
	trimColumn
	gyroscopicColumn
	dampingColumn
	flappingColumn // this and the next are for roll and pitch only
	angleColumn
)

const (
	shortestLag = 0.006 // s: under any motor's
	longestLag  = 0.4   // s: over any motor's
	driverDelay = 0.001 // s: about what a motor's driver, or a wait for the rate loop's next step, adds
	instantLag  = 0.001 // s: stands for none
	coarseSteps = 6     // of a first search
	mostSteps   = 20    // of the last
	tiedCost    = 20.0  // within which two answers tie, since no real log follows the model exactly
)

// What multirotors are like, before any log is read.
var (
	lagPrior   = pem.Prior{Centre: 0.04, Deviation: 0.6, Log: true} // s
	delayPrior = pem.Prior{Centre: 0.012, Deviation: 0.015}         // s
	skewPrior  = pem.Prior{Centre: 0.1, Deviation: 0.15}            // most motors brake less well than they pull
	slewPrior  = pem.Prior{Centre: 0.2, Deviation: 1, Log: true}    // s
)

// effectivenessPrior is in rad/s² per unit of normalised torque.
func (v *vehicle) effectivenessPrior(axis int) pem.Prior {
	if !v.underPX4 {
		return pem.Prior{Centre: [3]float64{300, 300, 30}[axis], Deviation: 1.2, Log: true}
	}
	// A vehicle that flies has a rate loop of about this gain, 1/s: less is sluggish, and more oscillates.
	loopGain := [3]float64{32, 32, 4}[axis]
	return pem.Prior{Centre: loopGain / (v.px4.RateK[axis] * v.px4.RateP[axis]), Deviation: [3]float64{0.65, 0.65, 0.9}[axis], Log: true}
}

// prepare sets the motors to those of a usual vehicle.
func (v *vehicle) prepare() {
	const usualCurve = 0.8
	v.motors, v.late = motors{lag: lagPrior.Centre, delay: delayPrior.Centre, curve: usualCurve}, 0
	if v.input == RotorSpeed {
		v.motors = motors{lag: instantLag, curve: 1}
	}
	v.allocate()
	v.respond()
	v.findHover()
}

func (v *vehicle) params() []pem.Param {
	params := []pem.Param{
		lagParam:   {Prior: lagPrior, Low: shortestLag, High: longestLag, MaxStep: 0.02},
		delayParam: {Prior: delayPrior, High: 0.15, MaxStep: 0.008},
		skewParam:  {Prior: skewPrior, Low: -0.5, High: 0.7, MaxStep: 0.2},
	}
	switch v.input {
	case RateCommand:
		// Slow motion shows only the sum of the commands' lateness and the loop's time constant, so a measured round trip matters.
		late := delayPrior
		if v.roundTrip > 0 {
			late = pem.Prior{Centre: 1.25*v.roundTrip + driverDelay, Deviation: 0.3*v.roundTrip + 2*driverDelay}
		}
		params[delayParam].Prior = pem.Prior{Centre: driverDelay, Deviation: 2 * driverDelay}
		params = append(params, pem.Param{Prior: late, High: 0.2, MaxStep: 0.01})
	case RotorSpeed:
		// Speeds act at once, but may be reported later than the turn that they cause.
		params[lagParam] = pem.Param{Prior: pem.Prior{Centre: instantLag, Deviation: instantLag / 100}, Low: instantLag, High: instantLag, MaxStep: instantLag}
		params[delayParam].Prior.Centre, params[delayParam].Low = 0, -0.05
	}
	return params
}

// filterDelay returns the delay, s, of PX4's second-order gyro filter, well below its cut-off in Hz.
func filterDelay(cutoff float64) float64 {
	if cutoff == 0 {
		return 0
	}
	return math.Sqrt2 / (2 * math.Pi * cutoff)
}

// delayOf returns the delay, s, from a logged command to the logged rate, less a filter that the log names.
func (v *vehicle) delayOf(shape []float64) float64 {
	if v.input == RateCommand {
		return shape[delayParam] + shape[lastParam]
	}
	return shape[delayParam]
}

// rotationProblem models each axis's angular acceleration.
func (v *vehicle) rotationProblem() *pem.Problem {
	m := v.motion
	p, spans := m.problem(v.params()), m.column(func(int) float64 { return 1 })
	for axis := range 3 {
		p.Channels = append(p.Channels, v.axisChannel(axis, spans))
	}
	torques, collective, spinUp := table(3, m.len()), make([]float64, m.len()), make([]float64, m.len())
	p.Shaped = func(shape []float64) [][][]float64 {
		v.setShape(shape)
		perCommand := 1 / v.thrustSlope()
		for axis, torque := range torques {
			blend(torque, v.response.thrusts, &v.unmix[axis], perCommand)
			floats.Mul(torque, spans)
			m.filter(torque, v.gyroCutoff)
		}
		blend(collective, v.response.thrusts, v.evenly(), perCommand)
		floats.Mul(collective, spans)
		blend(spinUp, v.response.changes, &v.unmix[2], slope(v.throttleCurve, v.hoverSpeed)/m.step)
		m.filter(spinUp, v.gyroCutoff)
		return [][][]float64{{torques[0], torques[2], collective}, {torques[1], torques[2], collective}, {torques[2], spinUp, collective}}
	}
	return p
}

// axisChannel has, beside the rotors' torque, the other torques that go with the
// motion, which would pass for a change in effectiveness or lag. The sideways
// accelerometer would show the air's better, but it also feels the turning itself
// unless it is at the centre of mass.
func (v *vehicle) axisChannel(axis int, spans []float64) pem.Channel {
	const (
		drag        = 0.3  // 1/s: by which a tilt's speed is forgotten
		coupling    = 0.1  // of the effectiveness, for a frame that is not quite as its mixer believes
		inertiaZero = 0.15 // s: the time constant of the zero that rotor inertia adds to the yaw response
	)
	m, gain := v.motion, v.effectivenessPrior(axis)
	rates, next, last := m.parts[axis], m.parts[(axis+1)%3], m.parts[(axis+2)%3]
	c := pem.Channel{Measured: m.accelerations(axis), Priors: []pem.Prior{gain, {Deviation: coupling * gain.Centre}, {Deviation: coupling * gain.Centre}}}
	add := func(prior pem.Prior, column []float64) {
		c.Fixed, c.Priors = append(c.Fixed, column), append(c.Priors, prior)
	}
	rows := func(samples []float64) []float64 { return m.column(func(k int) float64 { return samples[k] }) }
	add(pem.Prior{Deviation: gain.Centre}, spans)
	add(pem.Prior{Centre: [3]float64{-0.8, 0.8, 0}[axis], Deviation: 0.4}, m.column(func(k int) float64 { return next[k] * last[k] })) // a flat body has ∓1
	add(pem.Prior{Centre: -0.5, Deviation: 0.8}, rows(rates))                                                                          // 1/s
	if axis == 2 {
		c.Priors[couplingColumn] = pem.Prior{Centre: inertiaZero * gain.Centre, Deviation: 4 * inertiaZero * gain.Centre}
	} else {
		// A tilt builds up speed, and the air then tilts the vehicle back: by 300 rad/s³ on a Crazyflie.
		angle := m.integral(rates, drag)
		add(pem.Prior{Centre: -20, Deviation: 150}, rows(m.integral(angle, drag)))
		add(pem.Prior{Deviation: 2}, rows(angle)) // 1/s², until the flapping is known
	}
	if v.sampled {
		// What a logger happened to catch of faster commands never acted for a whole row. Only
		// the part that was foreseeable is trusted: the rest gets a response of its own.
		commandInnovation := v.commandInnovation(axis)
		for _, lag := range []float64{0, 0.02, 0.06} {
			add(pem.Prior{Deviation: 3 * gain.Centre}, rows(m.lowPass(commandInnovation, lag)))
		}
	}
	return c
}

// commandInnovation returns, at each sample, the part of the torque command that neither the
// body rates so far nor earlier commands foretold.
func (v *vehicle) commandInnovation(axis int) []float64 {
	const taps = 6
	m, torques := v.motion, v.speeds.blank(1)
	blend(torques.parts[0], v.speeds.parts, &v.unmix[axis], 1)
	commands, rows := torques.held(m.times, m.step).parts[0], m.len()-taps
	past := [][]float64{slices.Repeat([]float64{1}, rows)}
	for lag := range taps {
		past = append(past, commands[lag:][:rows], m.parts[axis][lag+1:][:rows])
	}
	commandInnovation := slices.Clone(commands)
	clear(commandInnovation[:taps])
	for j, weight := range pem.Regress(past, commands[taps:]) {
		floats.AddScaled(commandInnovation[taps:], -weight, past[j])
	}
	return commandInnovation
}

// setShape sets the model of the motors, and runs it.
func (v *vehicle) setShape(shape []float64) {
	v.motors.lag, v.motors.delay, v.motors.skew, v.motors.slew = shape[lagParam], shape[delayParam], shape[skewParam], 0
	switch {
	case len(shape) <= lastParam:
	case v.input != RateCommand:
		v.motors.slew = shape[lastParam]
	case v.late != shape[lastParam]:
		v.late = shape[lastParam]
		v.allocate()
	}
	v.respond()
}

// coarseRotation returns a first fit, or nil if the log holds nothing to fit, and
// the fits from other starts that the log does not rule out.
func (v *vehicle) coarseRotation() (best *pem.Fit, rivals []*pem.Fit) {
	// In yaw the rotors' inertia can stand in for a shorter lag, and on any axis a delay
	// for some of the lag. So there may be several answers, and the search starts near each.
	starts := []struct{ lag, later float64 }{{0.03, 0}, {0.09, 0}, {0.025, 0.01}} // s; later than the usual delay
	tied := tiedCost
	if v.input == RateCommand || v.input == RotorSpeed {
		starts, tied = starts[:2], 0 // the delay is the link's, or there is no lag
	}
	p := v.rotationProblem()
	for _, start := range starts {
		shape := p.Centre()
		shape[lagParam] = flight.Clamp(start.lag, p.Params[lagParam].Low, p.Params[lagParam].High)
		shape[delayParam] += start.later
		if fit := p.Solve(shape, nil, coarseSteps); fit != nil {
			rivals = append(rivals, fit)
		}
	}
	if rivals == nil {
		return nil, nil
	}
	best = slices.MinFunc(rivals, func(a, b *pem.Fit) int { return cmp.Compare(a.Cost, b.Cost) })
	rivals = slices.DeleteFunc(rivals, func(fit *pem.Fit) bool { return fit.Cost > best.Cost+tied })
	// Where some logs of one vehicle have such a tie, the others all give the shorter delay.
	for _, fit := range rivals {
		if isLater(best, fit) {
			best = fit
		}
	}
	return best, slices.DeleteFunc(rivals, func(fit *pem.Fit) bool { return !isLater(fit, best) })
}

// isLater reports whether a fit is another answer than other, and one with more delay.
func isLater(fit, other *pem.Fit) bool {
	a, b := fit.Param(delayParam), other.Param(delayParam)
	return a.Mean-b.Mean > deviations*min(a.Deviation, b.Deviation)
}

// refineRotation leaves the motors at the fit that it returns, unless that is nil.
func (v *vehicle) refineRotation(coarse *pem.Fit) *pem.Fit {
	const (
		airspeedPerTilt = 0.15 // s: the airspeed that a radian of tilt changes, 1.5 m/s, over g
		leastAngle      = 0.3  // 1/s²
		slewEvidence    = 10   // of the cost: less is found in real logs that have no limit
	)
	p := v.rotationProblem()
	// A vehicle that tilts into a wind meets more or less of it as it tilts.
	flapping := max(math.Abs(coarse.Weights[0][flappingColumn]), math.Abs(coarse.Weights[1][flappingColumn]))
	for axis := range 2 {
		p.Channels[axis].Priors[angleColumn].Deviation = leastAngle + airspeedPerTilt*flapping
	}
	fit := p.Solve(coarse.Shape, coarse.Weights, mostSteps)
	if fit == nil {
		return nil
	}
	if v.input == RateCommand {
		fit = searchNeighbours(p, fit)
	}
	if slew := v.likelySlew(); slew > 0 {
		p.Params = append(p.Params, pem.Param{Prior: slewPrior, Low: 0.02, High: 2, MaxStep: 0.1})
		limited := p.Solve(append(slices.Clone(fit.Shape), slew), fit.Weights, mostSteps)
		if limited != nil && limited.Cost < fit.Cost-slewEvidence {
			fit = limited
		}
	}
	v.setShape(fit.Shape)
	return fit
}

// searchNeighbours tries rate commands that come a step earlier, and a step later. A higher gain makes
// up for their lateness, and their noise gives that ridge a dip at each step of the rate loop.
func searchNeighbours(p *pem.Problem, fit *pem.Fit) *pem.Fit {
	free := p.Params[lastParam]
	for _, stride := range []float64{-p.Step, p.Step} {
		shape := slices.Clone(fit.Shape)
		late := flight.Clamp(shape[lastParam]+stride/float64(rateLoopSteps(p.Step)), free.Low, free.High)
		shape[lastParam], p.Params[lastParam].Low, p.Params[lastParam].High = late, late, late
		held := p.Solve(shape, fit.Weights, coarseSteps)
		p.Params[lastParam] = free
		if held == nil {
			continue
		}
		// Its rows were weighted before it had settled, so only a second search gives a cost to compare.
		if next := p.Solve(held.Shape, held.Weights, coarseSteps); next != nil && next.Cost < fit.Cost {
			return next
		}
	}
	return fit
}

// likelySlew returns a slew limit, s, that would bite on one command in fifty. It
// returns zero if no usual limit would, or if the commands have been through PX4's.
func (v *vehicle) likelySlew() float64 {
	if v.underPX4 || v.input == RotorSpeed {
		return 0
	}
	if slew := 1 / quantile(v.commandRates(), 0.98); slew < 1 {
		return max(slew, 0.1)
	}
	return 0
}
