package px4loop

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// leastThrottle leaves the thrust a direction.
const leastThrottle = 1e-3

// Position is the state of the position loop. The zero value is that of a loop that has just been switched on.
type Position struct {
	integral r3.Vec  // m/s², world
	velocity r3.Vec  // m/s, world, low-passed
	accel    r3.Vec  // m/s², world: its derivative, low-passed
	hover    float64 // throttle, as last given; zero before the first step
}

// Step returns the thrust that flies a goal, in the world frame, with the throttle as its
// length. NaN leaves a value of the goal free. It takes the position, m, the velocity,
// m/s, and the throttle of a hover, whose changes the integral absorbs.
func (p *Position) Step(g *Gains, dt float64, goal *flight.Target, position, velocity r3.Vec, hover float64) r3.Vec {
	p.measure(g, dt, velocity, hover)
	velocityError := r3.Sub(g.velocityGoal(goal, position), p.velocity)
	if math.IsNaN(velocityError.X) {
		p.integral.X, p.integral.Y = 0, 0
	}
	feedback := r3.Sub(r3.Add(g.Velocity.Times(velocityError), p.integral), g.Derivative.Times(p.accel))
	accel := r3.Add(Stated(goal.Accel), Stated(feedback))
	wanted := g.thrust(accel, hover)
	thrust := g.saturate(wanted)

	// Anti-windup: the height's integral stops, and the others track what the thrust gives (Rundqwist, 1990).
	if wanted.Z >= -g.MinThrottle && velocityError.Z >= 0 || wanted.Z <= -g.MaxThrottle && velocityError.Z <= 0 {
		velocityError.Z = 0
	}
	asked, given := flight.Horizontal(accel), r3.Scale(flight.Gravity/hover, flight.Horizontal(thrust))
	if r3.Norm2(asked) > r3.Norm2(given) && g.Velocity[0] > 0 {
		velocityError = flight.AddScaled(velocityError, -2/g.Velocity[0], r3.Sub(asked, given))
	}
	p.integral = flight.AddScaled(p.integral, dt, g.Integral.Times(Stated(velocityError)))
	p.integral.Z = flight.Clamp(p.integral.Z, -flight.Gravity, flight.Gravity)
	return thrust
}

func (p *Position) measure(g *Gains, dt float64, velocity r3.Vec, hover float64) {
	if p.hover == 0 {
		p.velocity, p.hover = velocity, hover
	}
	p.integral.Z = flight.Gravity + (p.integral.Z-flight.Gravity)*p.hover/hover
	p.hover = hover
	if dt > 0 {
		before := p.velocity
		p.velocity = flight.Toward(before, velocity, lowPass(dt, g.VelocityCutoff))
		p.accel = flight.Toward(p.accel, r3.Scale(1/dt, r3.Sub(p.velocity, before)), lowPass(dt, g.AccelCutoff))
	}
}

// lowPass returns the share of the way that PX4's first-order filter covers in dt.
func lowPass(dt, cutoff float64) float64 {
	if cutoff <= 0 {
		return 1
	}
	return dt / (dt + 1/(2*math.Pi*cutoff))
}

// velocityGoal is NaN on an axis that has neither a position nor a velocity.
func (g *Gains) velocityGoal(goal *flight.Target, position r3.Vec) r3.Vec {
	closing, forward := Stated(g.Position.Times(r3.Sub(goal.Position, position))), Stated(goal.Velocity)
	v := addWithin(flight.Horizontal(closing), flight.Horizontal(forward), g.Speed)
	v.Z = flight.Clamp(closing.Z+forward.Z, -g.SpeedUp, g.SpeedDown)
	if math.IsNaN(goal.Position.X) && math.IsNaN(goal.Velocity.X) {
		v.X, v.Y = math.NaN(), math.NaN()
	}
	if math.IsNaN(goal.Position.Z) && math.IsNaN(goal.Velocity.Z) {
		v.Z = math.NaN()
	}
	return v
}

// addWithin adds to first as much of second as keeps the sum within a length.
func addWithin(first, second r3.Vec, limit float64) r3.Vec {
	sum, room := r3.Add(first, second), limit*limit-r3.Norm2(first)
	switch {
	case r3.Norm2(sum) <= limit*limit:
		return sum
	case room <= 0:
		return flight.Shorten(first, limit)
	}
	way := r3.Unit(second)
	along := r3.Dot(first, way)
	return flight.AddScaled(first, math.Sqrt(along*along+room)-along, way)
}

// thrust turns an acceleration, m/s², into a thrust within the tilt limit. PX4 takes thrust to be proportional to the throttle.
func (g *Gains) thrust(accel r3.Vec, hover float64) r3.Vec {
	const leastLift = 1e-3 // m/s², so that a fall keeps the thrust upright
	lift := flight.Gravity - accel.Z
	against := max(leastLift, lift)
	if g.Decoupled {
		against = flight.Gravity
	}
	slope := flight.Shorten(r3.Scale(1/against, flight.Horizontal(accel)), math.Tan(g.Tilt))
	way := r3.Vec{X: slope.X, Y: slope.Y, Z: -1}
	return r3.Scale(max(lift*hover/flight.Gravity, max(leastThrottle, g.MinThrottle)/flight.Length(way)), way)
}

// saturate gives the height its thrust first, but for a margin.
func (g *Gains) saturate(thrust r3.Vec) r3.Vec {
	left := func(used float64) float64 { return math.Sqrt(max(0, g.MaxThrottle*g.MaxThrottle-used*used)) }
	across := flight.Horizontal(thrust)
	up := min(-thrust.Z, max(leastThrottle, left(min(flight.Length(across), g.ThrottleMargin))))
	across = flight.Shorten(across, left(up))
	return r3.Vec{X: across.X, Y: across.Y, Z: -up}
}

// Stated returns v with zero for each value that is free.
func Stated(v r3.Vec) r3.Vec { return r3.Vec{X: Or(v.X, 0), Y: Or(v.Y, 0), Z: Or(v.Z, 0)} }

// Or returns value, or another if that is free.
func Or(value, another float64) float64 {
	if math.IsNaN(value) {
		return another
	}
	return value
}

// Free returns the position goal that leaves everything free.
func Free() flight.Target {
	free := math.NaN()
	all := r3.Vec{X: free, Y: free, Z: free}
	return flight.Target{Hold: flight.HoldPosition, Position: all, Velocity: all, Accel: all, Yaw: free, YawRate: free}
}
