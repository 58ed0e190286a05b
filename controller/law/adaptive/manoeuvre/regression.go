package manoeuvre

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/ann/lsq"
	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// coefficients map the inputs to an angular acceleration, by axis.
type coefficients [3]input

func (c *coefficients) at(x *input) (y r3.Vec) {
	for i, v := range x {
		y.X, y.Y, y.Z = y.X+c[0][i]*v, y.Y+c[1][i]*v, y.Z+c[2][i]*v
	}
	return y
}

// regression is least squares with a ridge and a fading memory.
type regression struct {
	normal, factor [inputCount * inputCount]float64 // upper triangles
	right          coefficients
	solution       input // kept here, since a local would be allocated
	fitted         coefficients
	eased          coefficients // what flies: fitted, without its steps
	turn           int          // the axis that is solved next
}

func (r *regression) predict(dt float64, x *input) r3.Vec {
	share := filter.Approach(dt, easingLag)
	for axis := range r.eased {
		for i, w := range &r.fitted[axis] {
			r.eased[axis][i] += share * (w - r.eased[axis][i])
		}
	}
	return r.eased.at(x)
}

// learn takes a change of the inputs and of the wanted correction, and the RMS of what a fit leaves of that.
func (r *regression) learn(dt float64, moved *input, change, noise flight.Axes) {
	keep := 1 - dt/regressionMemory
	for i, a := range moved {
		for j := i; j < inputCount; j++ {
			r.normal[i*inputCount+j] = keep*r.normal[i*inputCount+j] + dt*a*moved[j]
		}
		for axis, y := range change {
			r.right[axis][i] = keep*r.right[axis][i] + dt*a*y
		}
	}
	r.solve(r.turn, math.Pow(noise[r.turn]/usualNoise[r.turn], ridgePower))
	r.turn = (r.turn + 1) % len(r.fitted)
}

func (r *regression) solve(axis int, ridgeScale float64) {
	const least = 1e-3 // s: keeps the matrix regular on data without noise
	r.factor = r.normal
	for i := range inputCount {
		ridge := crossRidge
		if belongs(i, axis) {
			ridge = ownRidge
		}
		r.factor[i*(inputCount+1)] += least + ridgeScale*ridge
	}
	r.solution = r.right[axis]
	if lsq.Normal(r.factor[:]).Solve(r.solution[:]) {
		r.fitted[axis] = r.solution
	}
}
