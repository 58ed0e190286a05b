package aero

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// The states of the force's filter.
const (
	windState        = 0 // north and east
	gustState        = 2 // north, east and down
	biasState        = 5 // x and y
	scaleState       = 7
	firstForceWeight = 8
)

// forceFilter estimates the wind together with the force's weights.
type forceFilter struct {
	kalman
	mean, gust    r3.Vec       // m/s, world
	before, after [3][]float64 // the force's slopes, either side of an update
}

func newForceFilter() forceFilter {
	k := forceFilter{kalman: newKalman([]float64{
		windStdDev, windStdDev, leastGust, leastGust, leastGust, biasStdDev, biasStdDev, scaleStdDev,
		dragStdDev, axialStdDev, liftStdDev, skewStdDev, curveStdDev,
	}, firstForceWeight)}
	for axis := range 3 {
		k.before[axis], k.after[axis] = make([]float64, k.Size()), make([]float64, k.Size())
	}
	return k
}

func (k *forceFilter) wind() r3.Vec { return r3.Add(k.mean, k.gust) }

// advance lets dt pass, and returns the part of the gust that died away.
func (k *forceFilter) advance(dt float64, missed *[6]innovation, noVelocity bool) (faded r3.Vec) {
	k.begin(dt)
	strength := leastGust + turbulence*flight.Length(k.mean)
	if noVelocity {
		strength = velocityDrift
	}
	lives, strengths := flight.Axes{gustLife, gustLife, verticalLife}, flight.Axes{strength, strength, verticalGust * strength}
	for axis, life := range lives {
		keep := 1 - dt/life
		k.Decay(gustState+axis, keep)
		k.Row(gustState + axis)[gustState+axis] += (1 - keep*keep) * strengths[axis] * strengths[axis]
	}
	faded = lives.Divide(r3.Scale(dt, k.gust))
	k.gust = r3.Sub(k.gust, faded)

	sideways := shiftGain * (missed[0].shift() + missed[1].shift()) / (ordinaryDrag * ordinaryDrag)
	k.Drift(windState, dt*(windDrift+sideways))
	k.Drift(windState+1, dt*(windDrift+sideways))
	k.Drift(scaleState, dt*(scaleDrift+shiftGain*missed[2].shift()/(flight.Gravity*flight.Gravity)))
	return faded
}

// update corrects the wind and the model by their miss in condition c. The weights take a share of their step.
func (k *forceFilter) update(m *model, c *Condition, miss, noise *outputs, share float64) {
	k.linearise(&k.before, m, c)
	for axis, slopes := range k.before {
		k.measure(slopes, miss[axis], forceColour*noise[axis], share)
	}
	k.apply(m)
	// Air never pushes a vehicle on, and a model that said so would turn the wind's estimate round.
	m.force[drag] = max(m.force[drag], leastDrag+math.Abs(m.force[dragSkew]))
	k.linearise(&k.after, m, c)
	k.realign()
}

// linearise writes the slope of each axis of the force with respect to every state.
func (k *forceFilter) linearise(slopes *[3][]float64, m *model, c *Condition) {
	const nudge = 0.05 // m/s
	f := c.flow(k.wind())
	force := m.forceAt(&f)
	for _, row := range slopes {
		clear(row)
	}
	x, y, z := slopes[0], slopes[1], slopes[2]
	x[biasState], x[firstForceWeight+dragSkew] = 1, -f.dragging.X
	y[biasState+1], y[firstForceWeight+dragSkew] = 1, f.dragging.Y
	z[scaleState], z[firstForceWeight+thrustCurve] = -f.thrust, -f.load()*f.thrust
	x[firstForceWeight+drag], y[firstForceWeight+drag] = -f.dragging.X, -f.dragging.Y
	z[firstForceWeight+axialDrag], z[firstForceWeight+lift] = -f.dragging.Z, -f.lifting
	for axis := range 3 {
		wind := flight.AxesOf(k.wind())
		wind[axis] += nudge
		f = c.flow(wind.Vec())
		change := r3.Scale(1/nudge, r3.Sub(m.forceAt(&f), force))
		x[gustState+axis], y[gustState+axis], z[gustState+axis] = change.X, change.Y, change.Z
	}
	for _, row := range slopes {
		copy(row[windState:gustState], row[gustState:])
	}
}

// realign keeps the uncertainty of the force as it was before the estimate moved.
//
// More wind with less drag gives the same force, so along that direction a
// sample says nothing. The direction turns whenever the estimate moves, and a
// plain extended filter takes the turn for news: in gusts its drag then runs
// away. So the gust's error is redefined to take up the change of the slopes,
// as in the observability-constrained filters of Huang, Mourikis and Roumeliotis.
func (k *forceFilter) realign() {
	// The rows of J'(JJ' + leastSlope²)⁻¹ solve J·gust = force, where J may be singular.
	var byGust, gram [3]r3.Vec
	for axis, row := range k.after {
		byGust[axis] = flight.Axes(row[gustState:]).Vec()
		floats.Sub(k.before[axis], row)
	}
	for axis, row := range byGust {
		products := flight.Axes{r3.Dot(row, byGust[0]), r3.Dot(row, byGust[1]), r3.Dot(row, byGust[2])}
		products[axis] += leastSlope * leastSlope
		gram[axis] = products.Vec()
	}
	for _, row := range k.after {
		clear(row)
	}
	determinant := r3.Dot(gram[0], r3.Cross(gram[1], gram[2]))
	for axis, change := range k.before {
		inverse := r3.Scale(1/determinant, r3.Cross(gram[(axis+1)%3], gram[(axis+2)%3]))
		gust := flight.AddScaled(flight.AddScaled(r3.Scale(inverse.X, byGust[0]), inverse.Y, byGust[1]), inverse.Z, byGust[2])
		for i, share := range flight.AxesOf(gust) {
			floats.AddScaled(k.after[i], share, change)
		}
	}
	for axis, row := range k.after {
		k.Mix(gustState+axis, row)
	}
}

func (k *forceFilter) apply(m *model) {
	step := k.step
	k.mean = flight.Shorten(r3.Add(k.mean, r3.Vec{X: step[windState], Y: step[windState+1]}), maxWind)
	k.gust = flight.Shorten(r3.Add(k.gust, flight.Axes(step[gustState:]).Vec()), maxWind/2)
	floats.Add(m.bias[:], step[biasState:scaleState])
	m.thrustScale += step[scaleState]
	floats.Add(m.force[:], step[firstForceWeight:])
	m.force[thrustCurve] = flight.Clamp(m.force[thrustCurve], -maxCurve, maxCurve)
}
