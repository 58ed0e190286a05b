package reference

import (
	"cmp"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// usualDrag is a multirotor's deceleration over its speed, 1/s, until its own has been learned.
const usualDrag = 0.3

// Vehicle is what the ideal vehicle shares with the real one.
type Vehicle struct {
	gains    px4loop.Gains // with thrust over the weight in place of throttle, and no integral
	integral flight.Axes   // 1/s²: PX4's gain
	drag     float64       // 1/s
	rateLoop flight.Axes   // rad/s, body: the bandwidth of PX4's rate loop
	yawAccel float64       // rad/s², at most
}

// Measured is what is known of a vehicle so far.
type Measured struct {
	Authority flight.Axes // rad/s², body, of a torque of 1 as PX4 normalises it
	Hover     float64     // throttle; zero if not known
	Drag      float64     // 1/s, in a hover; likewise
}

// Describe returns the ideal vehicle for a real one under PX4's gains.
func Describe(gains px4loop.Gains, a *flight.Airframe, m Measured) Vehicle {
	const (
		// A rate loop any slower than this, over the attitude gain, would ring. Our law does not.
		slowest = 2.2
		// One any faster, rad/s, only passes on more of a setpoint's steps.
		fastest = 25
		// The link and our law add about this lag, s, which a program's own loop must not feel.
		ourLag = 0.02
		// PX4 gives up this much throttle to make room for yaw.
		yawMargin = 0.15
		// A vehicle that hovers has some thrust to spare, whatever its estimate says.
		weakest = 1.1
		// This is the default of MPC_THR_HOVER.
		defaultHover = 0.5
	)
	v, px4 := Vehicle{gains: gains, integral: gains.Integral, drag: cmp.Or(m.Drag, usualDrag)}, &a.Autopilot
	for axis, unit := range m.Authority {
		k := unit * px4.RateK[axis]
		least := slowest * max(1, gains.Attitude[axis])
		lag := (1+k*px4.RateD[axis])/(k*px4.RateP[axis]) - ourLag
		v.rateLoop[axis] = max(least, 1/max(lag, 1.0/fastest))
	}
	hover := cmp.Or(m.Hover, px4.HoverThrottle, defaultHover)
	v.yawAccel = max(1, m.Authority[2]*min(hover, 1-hover+yawMargin))

	// Our law flies the thrust that is asked for.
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
