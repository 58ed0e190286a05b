package sim

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// The legs are scaled to the vehicle, so that any airframe lands alike.
const (
	legFrequency = 60  // rad/s, of the vehicle bouncing on all four
	legDamping   = 1   // of critical
	legSpread    = 1.5 // in radii of gyration
	friction     = 1

	legSag       = flight.Gravity / (legFrequency * legFrequency) // m, under the vehicle's weight
	settlingTime = 500 * time.Millisecond
)

// ground is a plane, and four sprung feet that grip it. Each foot is tied to an
// anchor, which slides when friction gives way: a damper alone would let a
// parked vehicle creep down a slope.
type ground struct {
	up        r3.Vec    // world, the plane's normal
	feet      [4]r3.Vec // m, body, from the nominal centre of mass
	anchors   [4]r3.Vec // m, world
	reach     float64   // m, beyond which no foot can touch
	stiffness float64   // N/m, of one leg
	damping   float64   // N per m/s

	near     bool // a foot may touch during this step
	touching bool
}

func newGround(a *flight.Airframe, slope float64) ground {
	x, y := legSpread*math.Sqrt(a.Inertia[1]/a.Mass), legSpread*math.Sqrt(a.Inertia[0]/a.Mass)
	return ground{
		up:        r3.Scale(-1, flight.FromEuler(0, slope, 0).Down()),
		feet:      [4]r3.Vec{{X: x, Y: y, Z: legSag}, {X: -x, Y: -y, Z: legSag}, {X: x, Y: -y, Z: legSag}, {X: -x, Y: y, Z: legSag}},
		reach:     2*math.Hypot(x, y) + legSag,
		stiffness: a.Mass / 4 * legFrequency * legFrequency,
		damping:   a.Mass / 4 * 2 * legDamping * legFrequency,
	}
}

// approach reports whether a foot may touch within the coming period, s.
func (g *ground) approach(b *body, period float64) bool {
	fall := period * (flight.Gravity*period - r3.Dot(b.velocity, g.up))
	g.near = r3.Dot(b.position, g.up) < g.reach+max(0, 2*fall)
	return g.near
}

// wrench returns the legs' force and torque, in the body frame.
func (g *ground) wrench(b *body, centre r3.Vec) (force, torque r3.Vec) {
	for i, foot := range g.feet {
		arm := r3.Sub(foot, centre)
		position, velocity := b.point(arm)
		depth := -r3.Dot(position, g.up)
		if depth <= 0 {
			continue
		}
		normal := max(0, g.stiffness*depth-g.damping*r3.Dot(velocity, g.up))
		pull := flight.AddScaled(r3.Scale(g.stiffness, r3.Sub(g.anchors[i], position)), -g.damping, velocity)
		f := b.attitude.ToBody(flight.AddScaled(g.tangent(pull, friction*normal), normal, g.up))
		force, torque = r3.Add(force, f), r3.Add(torque, r3.Cross(arm, f))
	}
	return force, torque
}

// slideAnchors drags each anchor to within the stretch that its foot's load can hold.
func (g *ground) slideAnchors(b *body, centre r3.Vec) {
	g.touching = false
	if !g.near {
		return
	}
	for i, foot := range g.feet {
		position, _ := b.point(r3.Sub(foot, centre))
		depth := max(0, -r3.Dot(position, g.up))
		g.anchors[i] = r3.Add(position, g.tangent(r3.Sub(g.anchors[i], position), friction*depth))
		g.touching = g.touching || depth > 0
	}
}

// tangent returns the part of v that lies in the plane, cut to at most limit.
func (g *ground) tangent(v r3.Vec, limit float64) r3.Vec {
	return flight.Shorten(flight.AddScaled(v, -r3.Dot(v, g.up), g.up), limit)
}
