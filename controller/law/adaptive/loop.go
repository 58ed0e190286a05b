package adaptive

import (
	"math"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
)

// loop is one attitude axis in the frequency domain.
type loop struct {
	goal
	period float64 // s
	points [36]point

	innerRate   float64 // 1/s: the gain of an autopilot's rate loop
	leastCorner float64 // of the integral, over the attitude loop's bandwidth

	// Mean squares of the feedback's rate of change, (rad/s³)².
	free, most  float64
	activity    float64 // as last predicted
	miss        float64 // rad: the RMS error, as last predicted
	calibration float64 // measured over predicted
}

// point is the loop at one frequency.
type point struct {
	frequency float64 // rad/s
	warped    float64 // rad/s: the frequency as the trapezoid rule's filters take it
	width     float64 // rad/s, of the band that it stands for
	change    float64 // (1/s)²: the gain of a difference from one tick to the next

	plant       complex128 // attitude over feedback
	inner       complex128 // one plus an autopilot's loop
	uncertainty float64    // the plant's relative error

	drift float64 // rad²: what the band's disturbance would do with no feedback of ours
	noise float64 // the same of all that the gyro reports
}

func newLoop(g goal, period float64) loop {
	const (
		lowest    = 0.4  // rad/s: below every loop's integral
		ofNyquist = 0.92 // at which the trapezoid rule's warping is still finite
	)
	l := loop{goal: g, period: period}
	highest := ofNyquist * math.Pi / period
	// The points are closer at the top, where the delay turns the phase fastest.
	at := func(i float64) float64 {
		const crowding = 0.35
		x := i / float64(len(l.points)-1)
		return lowest * math.Pow(highest/lowest, x+crowding*math.Sin(math.Pi*x)*(1-x)/2)
	}
	for i := range l.points {
		frequency := at(float64(i))
		chord := 2 * math.Sin(frequency*period/2) / period
		l.points[i] = point{
			frequency: frequency, warped: 2 * math.Tan(frequency*period/2) / period,
			width: at(float64(i)+0.5) - at(float64(i)-0.5), change: chord * chord,
		}
	}
	return l
}

func (l *loop) setPlant(estimates *estimate.Estimates, axis int) {
	const (
		flappingSlip  = 0.3   // of the air's part, which is hard to measure
		corner        = 0.12  // the least of the integral, over the loop's bandwidth
		cornerOverPX4 = 0.03  // the same where the autopilot has an integral of its own
		gainSlip      = 0.05  // the gain changes with the thrust
		jitter        = 0.001 // s
		unseen        = 0.25  // of a tick: an autopilot's loop acts between our samples, which biases the delay that is found
		mostUncertain = 0.8   // beyond this the only safe loop has next to no gain there
	)
	l.innerRate, l.leastCorner = estimates.Plant.RateLoop.P[axis], corner
	lateness := jitter
	if estimates.Plant.Inner {
		lateness += unseen * l.period
		l.leastCorner = cornerOverPX4
	}
	for i := range l.points {
		p := &l.points[i]
		r := estimates.Respond(axis, p.frequency)
		p.plant, p.inner = r.Rate*complex(0, -1/p.frequency), r.Inner
		p.uncertainty = math.Sqrt(max(0, r.Variance)) + gainSlip + lateness*p.frequency
		if p.frequency < estimates.Plant.TiltBandwidth(&estimates.Model)/2 {
			p.uncertainty = min(p.uncertainty, mostUncertain-1/l.peak)
		}
		p.uncertainty += flappingSlip * math.Sqrt(norm2(r.Air))
	}
}

func (l *loop) setDisturbance(estimates *estimate.Estimates, axis int, calibration float64) {
	const (
		slewShare        = 0.2  // of a slew limit, RMS: the other axes and the thrust need theirs, and peaks are three times that
		mostHeat         = 0.05 // of a hover's, for each axis
		usualNoise       = 40   // rad/s, where most of the activity lies
		leastCalibration = 0.5  // of the predicted activity
		mostCalibration  = 10   // likewise: the model misses whole paths of noise
		noiseBands       = 4
		largeError       = 2 * flight.Degree // RMS, at which the budget is doubled
		mostNeed         = 2
	)
	l.calibration = 1
	if calibration > 0 {
		l.calibration = flight.Clamp(calibration, leastCalibration, mostCalibration)
	}
	reach := estimates.Plant.Reach[axis]
	// No motor is worth sparing while the error is large.
	need := 1 + min(mostNeed, l.miss/largeError)
	free, most := need*l.goal.free*reach, need*slewShare*estimates.SlewRate()*reach
	// Speeding a heavy rotor up and down heats its motor. The motor's own lag takes the edge off that.
	m := &estimates.Model
	most = min(most, need*math.Sqrt(mostHeat)*estimates.Plant.Hover[axis]/m.YawLead*math.Hypot(1, m.Lag*usualNoise))
	l.free, l.most = free*free, most*most

	// White noise on the gyro looks like a disturbance that grows with frequency, but moves nothing.
	spectrum, floor := &estimates.Moment, math.Inf(1)
	for band, frequency := range spectrum.Frequency[:noiseBands] {
		floor = min(floor, spectrum.Density[band][axis]/(frequency*frequency))
	}
	for i := range l.points {
		p := &l.points[i]
		square := p.frequency * p.frequency
		density, scale := spectrum.At(axis, p.frequency)+1e-6, p.width/(square*square*norm2(p.inner))
		p.noise, p.drift = scale*density, scale*max(density-floor*square, density/10)
	}
}

func norm2(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

// evaluation is how good a loop is.
type evaluation struct {
	stable    bool
	cost      float64
	activity  float64 // (rad/s³)², before calibration
	bandwidth float64 // rad/s
	miss      float64 // rad, RMS
}

// evaluate returns the cost of some gains. If normal is set, it gathers the cost's slope and curvature there.
//
// The cost is the logarithm of the error's variance, plus the price of the activity,
// plus steep penalties on a margin that is too small and on an activity beyond the slew limit.
func (l *loop) evaluate(x *parameters, normal *normalEquations) evaluation {
	const (
		marginPenalty   = 60 // times the square of the logarithm of a margin's shortfall
		activityPenalty = 20 // likewise, of an activity's excess
	)
	const unknowable = 0.02 * flight.Degree // no estimate of the attitude is better, so less error is worth nothing
	g := x.gains()
	var v evaluation
	var activities term
	errors := term{sum: unknowable * unknowable}
	var penalty, crossings float64
	var before complex128
	for i := range l.points {
		p := &l.points[i]
		var slopes [parameterCount]complex128
		controller := respond(&g, p, l.period, normal != nil, &slopes)
		open := controller * p.plant
		closed, openSize := norm2(1+open), math.Sqrt(norm2(open))
		miss, activity := p.drift/closed, p.noise*p.change*norm2(controller)/closed
		errors.sum, activities.sum = errors.sum+miss, activities.sum+activity

		// Nyquist's criterion. The curve starts on its way round from −270°, and must come out at 0°.
		whole := (1 + open) * p.inner
		switch {
		case i == 0 && imag(whole) > 0:
			crossings = 1
		case i > 0 && (imag(before) > 0) != (imag(whole) > 0) && real(before)*math.Abs(imag(whole))+real(whole)*math.Abs(imag(before)) < 0:
			crossings += math.Copysign(1, imag(whole))
		}
		if i > 0 && v.bandwidth == 0 && norm2(whole) < 1 {
			above, below := math.Log(norm2(before)), math.Log(norm2(whole))
			v.bandwidth = p.frequency - (p.frequency-l.points[i-1].frequency)*flight.Clamp(below/(below-above), 0, 1)
		}
		before = whole

		// The curve must pass −1 at a distance, even if the plant is as wrong as it may be.
		gainPart := p.uncertainty * openSize
		needed := gainPart + 1/l.peak
		if openSize > 1 {
			gainPart += openSize / l.peak
			needed = gainPart
		}
		shortfall := 0.0
		if needed*needed > closed {
			shortfall = math.Log(needed*needed/closed) / 2
			penalty += marginPenalty * shortfall * shortfall
		}
		if normal == nil {
			continue
		}
		var ofClosed, ofController, ofActivity parameters // slopes of the logarithms of their sizes
		perClosed, perController := estimate.Over(p.plant, 1+open), estimate.Over(1, controller)
		for j, slope := range slopes {
			ofClosed[j], ofController[j] = real(slope*perClosed), real(slope*perController)
			ofActivity[j] = ofController[j] - ofClosed[j]
		}
		errors.add(-miss, &ofClosed)
		activities.add(activity, &ofActivity)
		const near = 0.9 // a margin that is nearly used up bends the step too
		if needed*needed > near*closed {
			var ofShortfall parameters
			for j := range ofShortfall {
				ofShortfall[j] = gainPart/needed*ofController[j] - ofClosed[j]
			}
			normal.addSquare(marginPenalty, shortfall, &ofShortfall)
		}
	}

	used := l.calibration * activities.sum
	excess := max(0, math.Log(used/l.most)/2)
	v.stable, v.activity, v.miss = crossings == 0, activities.sum, math.Sqrt(errors.sum)
	v.cost = math.Log(errors.sum) + l.price*math.Log1p(used/l.free) + penalty + activityPenalty*excess*excess
	if normal != nil {
		ofError, ofActivity := errors.slope(), activities.slope()
		normal.addSlope(2, &ofError)
		normal.addSlope(2*l.price*used/(l.free+used), &ofActivity)
		if excess > 0 {
			normal.addSquare(activityPenalty, excess, &ofActivity)
		}
	}
	return v
}
