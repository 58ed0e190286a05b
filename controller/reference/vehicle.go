package reference

import (
	"cmp"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// usualDrag is a multirotor's deceleration over its speed, 1/s. PX4's default
// integral is made for about this, and the two then cancel in its velocity loop.
const usualDrag = 0.3

// Vehicle is what the ideal vehicle shares with the real one.
type Vehicle struct {
	gains    px4loop.Gains // with thrust over the weight in place of throttle, and no integral
	rateLoop flight.Axes   // rad/s, body: the bandwidth of PX4's rate loop
	yawAccel float64       // rad/s², at most
}

// Describe takes PX4's gains, the airframe, and what the controller has measured of it so far.
func Describe(gains px4loop.Gains, a *flight.Airframe, authority flight.Axes, hover float64) Vehicle {
	const (
		// A rate loop any slower than this, over the attitude gain, would ring. Our law does not.
		slowest = 2.2
		// One any faster, rad/s, only passes on more of a setpoint's steps.
		fastest = 25
		// A vehicle that hovers has some thrust to spare, whatever its estimate says.
		weakest = 1.1
	)
	v, px4 := Vehicle{gains: gains}, &a.Autopilot
	for axis, unit := range authority {
		k := unit * px4.RateK[axis]
		least := slowest * max(1, gains.Attitude[axis])
		v.rateLoop[axis] = flight.Clamp(k*px4.RateP[axis]/(1+k*px4.RateD[axis]), least, max(least, fastest))
	}
	hover = cmp.Or(hover, px4.HoverThrottle, 0.5)
	v.yawAccel = max(1, authority[2]*min(hover, 1-hover))

	// Our law removes what the integral would, and flies the thrust that is asked for.
	g := &v.gains
	g.Integral, g.Decoupled = flight.Axes{}, true
	g.MinThrottle, g.MaxThrottle = Load(a, gains.MinThrottle, hover), max(weakest, Load(a, gains.MaxThrottle, hover))
	g.ThrottleMargin = g.MaxThrottle * gains.ThrottleMargin / cmp.Or(gains.MaxThrottle, 1)
	return v
}

// Load returns the thrust over the weight at a throttle. It is not in proportion, since the thrust curve bends.
func Load(a *flight.Airframe, throttle, hover float64) float64 {
	share := func(throttle float64) float64 {
		return flight.ThrustCurve(a.Rotors.Curve, flight.InverseThrustCurve(a.Autopilot.ThrustCurve, throttle))
	}
	return share(throttle) / share(hover)
}

// lag is a linear system with no zeros. Its state is its output and that output's derivatives.
type lag [4]float64

// follow advances by dt. The input is the output plus each derivative in turn times its coefficient.
func (l *lag) follow(dt, input float64, coefficients ...float64) {
	order := len(coefficients)
	change := input - l[0]
	for i := 1; i < order; i++ {
		change -= coefficients[i-1] * l[i]
	}
	change /= coefficients[order-1]
	for i := order - 1; i >= 0; i-- {
		l[i] += dt * change
		change = l[i]
	}
}

// delay is follow through a fourth-order Bessel filter with a delay, s.
func (l *lag) delay(dt, input, by float64) {
	l.follow(dt, input, by, 3.0/7*by*by, 2.0/21*by*by*by, by*by*by*by/105)
}

// lags are those of three axes.
type lags [3]lag

func resting(at r3.Vec) lags { return lags{{at.X}, {at.Y}, {at.Z}} }

func (l *lags) derivative(n int) r3.Vec { return r3.Vec{X: l[0][n], Y: l[1][n], Z: l[2][n]} }
