package adaptive

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/ann/lsq"
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

const parameterCount = 7

// parameters are the logarithms of a [law.AxisGains], in the order of its fields.
type parameters [parameterCount]float64

func parametersOf(g *law.AxisGains) (x parameters) {
	const least = 0.01 // a gain that is zero could never grow
	for i, value := range [...]float64{g.Integral, g.Attitude, g.Rate, g.Accel, g.Cutoff, g.Damping, g.Rolloff} {
		x[i] = math.Log(max(value, least))
	}
	return x
}

func (x *parameters) gains() law.AxisGains {
	var e [parameterCount]float64
	for i, value := range x {
		e[i] = math.Exp(value)
	}
	return law.AxisGains{Integral: e[0], Attitude: e[1], Rate: e[2], Accel: e[3], Cutoff: e[4], Damping: e[5], Rolloff: e[6]}
}

// bounded keeps the filters within what the ticks can carry, and too well damped to hide a peak between two points.
func (l *loop) bounded(x parameters) parameters {
	fastest := 2 / l.period
	lowest := parametersOf(&law.AxisGains{Integral: 0.3, Attitude: 1, Rate: 0.1, Accel: 0.02, Cutoff: 15, Damping: 0.2, Rolloff: 3})
	highest := parametersOf(&law.AxisGains{Integral: 1e6, Attitude: 1e5, Rate: 2000, Accel: 20, Cutoff: max(20, fastest), Damping: 2, Rolloff: fastest})
	for i := range x {
		x[i] = flight.Clamp(x[i], lowest[i], highest[i])
	}
	// A heavy vehicle's rate loop hardly damps yaw, and then no gains as weak as the first ones are stable.
	const leastDamping = 3 // 1/s
	if l.innerRate > 0 && l.innerRate < leastDamping {
		x[2] = max(x[2], math.Log(leastDamping-l.innerRate))
	}
	// Under an autopilot's rate loop there is a poor optimum with a stiff rate and next to no attitude loop.
	const slowestAttitude = 1.5 // rad/s
	x[1] = max(x[1], math.Log(slowestAttitude*(math.Exp(x[2])+l.innerRate)))
	// The spectrum cannot show a trim that creeps, and on a logarithmic scale a small integral would never grow again.
	x[0] = max(x[0], 2*x[1]+math.Log(l.leastCorner/(math.Exp(x[2])+l.innerRate)))
	return x
}

// respond returns the feedback over the attitude error at a point, just as the
// baseline's filters give it, and if asked its slope along each parameter.
func respond(g *law.AxisGains, p *point, period float64, sloped bool, slopes *[parameterCount]complex128) complex128 {
	s, w := p.warped, g.Cutoff
	held := complex(1, s*period/2) // each filter takes the newest input for the whole step
	second, first := complex(w*w-s*s, 2*g.Damping*w*s), complex(1, s/g.Rolloff)
	gyro := estimate.Over(complex(0, p.frequency*w*w)*held*held, second*first)
	integral := complex(0, -g.Integral/p.frequency)
	rate, accel := gyro*complex(g.Rate, 0), gyro*complex(0, g.Accel*s)
	if sloped {
		perSecond := estimate.Over(rate+accel, second)
		damping := complex(0, imag(second))
		*slopes = [...]complex128{
			integral, complex(g.Attitude, 0), rate, accel,
			perSecond * (damping - complex(2*s*s, 0)), -perSecond * damping, (rate + accel) * estimate.Over(first-1, first),
		}
	}
	return integral + complex(g.Attitude, 0) + rate + accel
}

// term is a sum of squares, with the slope of its logarithm's half.
type term struct {
	sum      float64
	weighted parameters
}

func (t *term) add(weight float64, slopes *parameters) {
	for i, slope := range slopes {
		t.weighted[i] += weight * slope
	}
}

func (t *term) slope() (slopes parameters) {
	for i, weighted := range t.weighted {
		slopes[i] = weighted / t.sum
	}
	return slopes
}

// normalEquations hold a cost's slope, and the upper triangle of its curvature.
type normalEquations struct {
	slope     parameters
	curvature [parameterCount * parameterCount]float64
}

func (n *normalEquations) addSlope(weight float64, slopes *parameters) {
	for i, slope := range slopes {
		n.slope[i] += weight * slope
	}
}

// addSquare adds weight times the square of a value that has these slopes.
func (n *normalEquations) addSquare(weight, value float64, slopes *parameters) {
	n.addSlope(2*weight*value, slopes)
	for i, a := range slopes {
		for j := i; j < parameterCount; j++ {
			n.curvature[i*parameterCount+j] += 2 * weight * a * slopes[j]
		}
	}
}

// solve returns where a damped step from x leads. It spoils n.
func (n *normalEquations) solve(x *parameters, damping float64) parameters {
	const longest = 0.25 // no gain moves by more than a quarter at once
	for i := range parameterCount {
		n.curvature[i*(parameterCount+1)] += damping
	}
	next := *x
	if lsq.Normal(n.curvature[:]).Solve(n.slope[:]) {
		scale := min(1, longest/floats.Norm(n.slope[:], math.Inf(1)))
		for i, step := range n.slope {
			next[i] -= scale * step
		}
	}
	return next
}
