package sim

import (
	"errors"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Load is a point mass that swings under the vehicle: a slung load, or the
// pendulum that stands for the first mode of a liquid. It starts at rest.
type Load struct {
	Mass    float64 // kg, on top of the airframe's
	Length  float64 // m, of the rope under that weight
	Hook    r3.Vec  // in arms, body, from the nominal centre of mass
	Damping float64 // of the swing, as a share of critical
	Liquid  bool    // it is in a tank, where neither the wind nor the ground reaches it

	// At KickAt the load is given the speed that would swing it by Kick under a fixed hook.
	Kick        float64 // rad
	KickBearing float64 // rad, clockwise from north
	KickAt      time.Duration
}

// UsualHook is where loads and tethers are tied, in arms, unless another place is named.
var UsualHook = r3.Vec{Z: 0.4}

// SloshLength returns the length, m, of the pendulum that swings at a liquid's frequency, Hz.
func SloshLength(frequency float64) float64 {
	rate := 2 * math.Pi * frequency
	return flight.Gravity / (rate * rate)
}

const (
	ropeBounce   = 2 * math.Pi * 8 // rad/s, of the load on its rope
	ropeDamping  = 0.15            // of that bounce, as a share of critical
	ropeStretch  = flight.Gravity / (ropeBounce * ropeBounce)
	shortestRope = 0.015 // m: several times the stretch
	loadDensity  = 500   // kg/m³, of the cube that the wind pushes
	cubeDrag     = 1.05  // its drag coefficient
)

func (l Load) validate() error {
	switch {
	case !nonNegative(l.Mass, l.Damping, l.Kick, l.KickAt.Seconds()) || l.Mass == 0:
		return errors.New("its mass must be positive, and its damping and kick finite and not negative")
	case !flight.Between(l.Length, shortestRope, math.MaxFloat64):
		return fmt.Errorf("its length is %g m: it must be at least %g", l.Length, shortestRope)
	case !flight.Finite(l.Hook) || !nonNegative(math.Abs(l.KickBearing)):
		return errors.New("its hook and the bearing of its kick must be finite")
	}
	return nil
}

// pendulum is a [Load] in flight. Its rope is a stiff spring that only pulls.
type pendulum struct {
	mass, slack float64 // kg, and the rope's length at no tension, m
	hook        r3.Vec  // m, body
	damping     float64 // 1/s, across the rope
	drag        float64 // 1/m
	liquid      bool
	up          r3.Vec  // world: the ground's normal
	floor       float64 // m along it, where a load lies: level with the hook of a parked vehicle

	kick   r3.Vec  // m/s, world
	kickAt float64 // s
	kicked bool

	position, velocity r3.Vec // m and m/s, world
	direction          r3.Vec // world, unit: from the hook to the load
}

func newPendulum(l Load, a *flight.Airframe, b *body, centre, up r3.Vec) *pendulum {
	p := &pendulum{
		mass: l.Mass, slack: l.Length - ropeStretch, hook: r3.Scale(a.Rotors.Arm(), l.Hook), liquid: l.Liquid, up: up,
		damping: 2 * l.Damping * math.Sqrt(flight.Gravity/l.Length), direction: r3.Vec{Z: 1},
		kick: r3.Scale(l.Kick*math.Sqrt(flight.Gravity*l.Length), Bearing(l.KickBearing)), kickAt: l.KickAt.Seconds(),
	}
	hook, _ := b.point(r3.Sub(p.hook, centre))
	p.position, p.floor = r3.Add(hook, r3.Vec{Z: l.Length}), -p.hook.Z
	if !l.Liquid {
		p.drag = airDensity / 2 * cubeDrag * math.Pow(l.Mass/loadDensity, 2.0/3) / l.Mass
		p.land()
	}
	return p
}

// Bearing returns the level unit vector at an angle clockwise from north, rad.
func Bearing(angle float64) r3.Vec {
	sin, cos := math.Sincos(angle)
	return r3.Vec{X: cos, Y: sin}
}

func (p *pendulum) advance(now *instant) (force, torque r3.Vec) {
	if !p.kicked && !now.held && now.elapsed >= p.kickAt && p.kick != (r3.Vec{}) {
		p.kicked, p.velocity = true, r3.Add(p.velocity, p.kick)
	}
	p.position = flight.AddScaled(p.position, now.length/2, p.velocity)
	hook, hookVelocity := now.at(p.hook)
	pull := p.pull(r3.Sub(p.position, hook), r3.Sub(p.velocity, hookVelocity))
	accel := r3.Sub(r3.Vec{Z: flight.Gravity}, pull)
	if !p.liquid {
		flow := r3.Sub(r3.Add(now.wind, now.air.at(p.position)), p.velocity)
		accel = flight.AddScaled(accel, p.drag*flight.Length(flow), flow)
	}
	p.velocity = flight.AddScaled(p.velocity, now.length, accel)
	p.position = flight.AddScaled(p.position, now.length/2, p.velocity)
	if !p.liquid {
		p.land()
	}
	return now.push(r3.Scale(p.mass, pull), p.hook)
}

// pull returns the rope's force on the hook over the load's mass, m/s², world.
func (p *pendulum) pull(rope, apart r3.Vec) r3.Vec {
	length := flight.Length(rope)
	if length <= p.slack {
		return r3.Vec{}
	}
	p.direction = r3.Scale(1/length, rope)
	stretching := r3.Dot(apart, p.direction)
	tension := max(0, ropeBounce*(ropeBounce*(length-p.slack)+2*ropeDamping*stretching))
	return flight.AddScaled(r3.Scale(tension, p.direction), p.damping, flight.AddScaled(apart, -stretching, p.direction))
}

// land stops a load at the ground, where it slides against friction.
func (p *pendulum) land() {
	depth := p.floor - r3.Dot(p.position, p.up)
	if depth <= 0 {
		return
	}
	sinking := max(0, -r3.Dot(p.velocity, p.up))
	p.position, p.velocity = flight.AddScaled(p.position, depth, p.up), flight.AddScaled(p.velocity, sinking, p.up)
	p.velocity = r3.Sub(p.velocity, flight.Shorten(p.velocity, friction*sinking))
}
