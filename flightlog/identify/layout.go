package identify

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify/pem"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// Origin says where the rotors' positions and spins come from.
type Origin string

// From the most to the least trustworthy.
const (
	FromParameters Origin = "parameters" // PX4's, in the log
	FromMotion     Origin = "motion"     // how the motors' commands go with the body's turning
	FromAirframe   Origin = "airframe"   // the base's, or a recording's own
)

// findLayout sets the rotors' layout.
func (v *vehicle) findLayout(t *trace.Trace) (Origin, error) {
	count, told := len(v.speeds.parts), px4.Rotors(v.parameters)
	fits := func(r *flight.Rotors) bool {
		if r.Count < flight.MinRotors || v.perRotor() && r.Count != count {
			return false
		}
		_, err := r.Mixer()
		return err == nil
	}
	switch {
	case t.Header != nil && fits(&t.Header.Config.Airframe.Rotors):
		v.setLayout(t.Header.Config.Airframe.Rotors)
		return FromAirframe, nil
	case fits(&told):
		v.setLayout(told)
		return FromParameters, nil
	case !v.perRotor():
		if t.Info.Rotors >= flight.MinRotors && t.Info.Rotors != v.base.Rotors.Count {
			v.warn("the log has %d rotors but not their layout, so the airframe has the %d of %s: name another with --airframe",
				t.Info.Rotors, v.base.Rotors.Count, v.base.Name)
		}
		v.setLayout(v.base.Rotors)
		return FromAirframe, nil
	}

	// Nothing says in which order a table has its motors.
	origin := FromAirframe
	seen, regular := v.seenLayout()
	switch {
	case fits(&v.base.Rotors) && (!regular || !fits(&seen) || alike(&seen, &v.base.Rotors)):
		v.setLayout(v.base.Rotors)
	case fits(&seen):
		v.setLayout(seen)
		origin = FromMotion
	default:
		return "", fmt.Errorf("the log has %d rotors, and does not show where they are: name an airframe with their layout, with --airframe", count)
	}
	if !v.sparse && v.turnRightWayRound(origin) {
		origin = FromMotion
	}
	if origin == FromMotion && v.base.Rotors.Count == count {
		v.warn("the motors are not in the order or the layout of %s, so their layout is taken from the motion; check it, and the body frame of the column map", v.base.Name)
	}
	return origin, nil
}

// alike reports whether two layouts share each rotor's part in roll and in pitch, but for the signs.
func alike(a, b *flight.Rotors) bool {
	const least = 0.9 // cosine; a plus and an X have 0.71
	for axis := range 2 {
		var ab, aa, bb float64
		for i := range a.Count {
			x, y := a.Positions[i][axis], b.Positions[i][axis]
			ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
		}
		if ab*ab < least*least*aa*bb {
			return false
		}
	}
	return true
}

// seenLayout reads the layout off the commands. Whether they cause a turn or
// answer it, those that go with one axis are a multiple of the mixer's column for it.
// It reports whether the rotors are at the corners of a regular polygon.
func (v *vehicle) seenLayout() (rotors flight.Rotors, regular bool) {
	rotors = v.base.Rotors
	rotors.Count, rotors.Positions, rotors.Spins = len(v.speeds.parts), [flight.MaxRotors]flight.Axes{}, flight.Motors{}
	columns, bearings := v.mixerColumns(), make([]float64, rotors.Count)
	for i := range bearings {
		bearings[i] = math.Atan2(-columns[0][i], columns[1][i])
	}
	regular = snap(bearings)
	for i, bearing := range bearings {
		sin, cos := math.Sincos(bearing)
		rotors.Positions[i] = flight.Axes{cos * v.base.Rotors.Arm(), sin * v.base.Rotors.Arm(), v.base.Rotors.Positions[0][2]}
		rotors.Spins[i] = math.Copysign(1, columns[2][i])
	}
	return rotors, regular
}

// mixerColumns returns the direction, among the rotors, of the commands that go with each axis.
func (v *vehicle) mixerColumns() (columns [3][]float64) {
	const slow = 0.15 // s: what changes more slowly is the trim, and couples the axes
	lags := []float64{0, 0.02, 0.06}
	m, count := v.motion, len(v.speeds.parts)
	quick := func(values []float64) []float64 { return m.within(m.highPass(values, slow)) }
	var rates [][]float64
	for _, part := range m.parts {
		for _, lag := range lags {
			rates = append(rates, quick(m.lowPass(part, lag)))
		}
	}
	commands, collective, weights := v.speeds.held(m.times, m.step), make([]float64, m.len()), make([][]float64, count)
	blend(collective, commands.parts, v.evenly(), 1)
	for i, part := range commands.parts {
		floats.Sub(part, collective)
		weights[i] = pem.Regress(rates, quick(part))
	}
	for axis := range columns {
		explained := mat.NewDense(count, len(rates[0]), nil)
		for i := range count {
			for j := axis * len(lags); j < (axis+1)*len(lags); j++ {
				floats.AddScaled(explained.RawRowView(i), weights[i][j], rates[j])
			}
		}
		var scatter mat.SymDense
		var eigen mat.EigenSym
		var vectors mat.Dense
		scatter.SymOuterK(1, explained)
		columns[axis] = make([]float64, count)
		if !eigen.Factorize(&scatter, true) {
			continue
		}
		eigen.VectorsTo(&vectors)
		mat.Col(columns[axis], count-1, &vectors)
		// Feedback opposes the rate, and a command that leads the turn's acceleration does too.
		var along float64
		for i, share := range columns[axis] {
			along += share * floats.Dot(explained.RawRowView(i), rates[axis*len(lags)])
		}
		floats.Scale(-math.Copysign(1, along), columns[axis])
	}
	return columns
}

// snap moves bearings, rad, to the corners of the simplest regular polygon that they are near, if there is one.
func snap(bearings []float64) bool {
	const near = 0.6 // the mean cosine of the misses, on a scale where corners are a turn apart
	for _, corners := range []float64{3, 4, 6, 8} {
		var match float64
		for _, bearing := range bearings {
			match += math.Cos(corners*bearing) / float64(len(bearings))
		}
		if math.Abs(match) < near {
			continue
		}
		spacing, offset := 2*math.Pi/corners, 0.0
		if match < 0 {
			offset = 0.5 // no arm points forward
		}
		snapped, balance := make([]float64, len(bearings)), complex(0, 0)
		for i, bearing := range bearings {
			snapped[i] = (math.Round(bearing/spacing-offset) + offset) * spacing
			balance += cmplx.Rect(1, snapped[i])
		}
		if len(bearings)%int(corners) == 0 && cmplx.Abs(balance) < 1e-6 {
			copy(bearings, snapped)
			return true
		}
	}
	return false
}

// turnRightWayRound mirrors the layout about each axis on which the vehicle
// clearly turns against its commands, and reports whether there was one.
func (v *vehicle) turnRightWayRound(origin Origin) (mirrored bool) {
	clearly := 3.0 // deviations
	if origin == FromMotion {
		clearly = 1.5 // its signs are only a guess, which feed-forward misleads
	}
	v.prepare()
	p := v.rotationProblem()
	for axis := range p.Channels {
		priors := p.Channels[axis].Priors
		priors[torqueColumn] = pem.Prior{Deviation: 10 * priors[torqueColumn].Centre}
		priors[couplingColumn].Centre = 0
	}
	fit := p.Solve(p.Centre(), nil, coarseSteps)
	if fit == nil {
		return false
	}
	against := func(axis, column int) bool {
		w := fit.Weight(axis, column)
		return w.Mean < -clearly*w.Deviation
	}
	rotors := v.rotors
	flips := []bool{against(1, torqueColumn), against(0, torqueColumn), cmp.Or(against(2, couplingColumn), against(2, torqueColumn) && fit.Weights[2][couplingColumn] < 0)}
	for i := range rotors.Count {
		for axis, value := range []*float64{&rotors.Positions[i][0], &rotors.Positions[i][1], &rotors.Spins[i]} {
			if flips[axis] {
				*value = -*value
			}
		}
	}
	v.setLayout(rotors)
	return slices.Contains(flips, true)
}

// setLayout takes rotors that have a mixer.
func (v *vehicle) setLayout(rotors flight.Rotors) {
	v.rotors = rotors
	v.mixer, _ = rotors.Mixer()
	v.mix = v.autopilot(v.motion.step).Mix()
	for i := range rotors.Count {
		var one flight.Motors
		one[i] = 1
		_, torque := rotors.Wrench(one)
		for axis, lever := range flight.AxesOf(torque) {
			v.unmix[axis][i] = lever
		}
	}
	for axis := range v.unmix {
		floats.Scale(1/floats.Dot(v.unmix[axis][:], v.mix[axis][:]), v.unmix[axis][:])
	}
}
