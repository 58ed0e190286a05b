package sim

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Loads, contacts and jets are drawn on top of the fleet's vehicles, each from a stream of its own.
// Like the fleet, they are fixed.

const (
	kickTime    = 8 * time.Second
	usualKick   = 15 * flight.Degree
	touchTime   = 10 * time.Second
	releaseTime = 18 * time.Second
)

// CanCarry reports whether a vehicle is one of those that the fleet gives loads and contacts.
func CanCarry(a *flight.Airframe) bool {
	const (
		leastMass   = 0.8 // kg
		leastThrust = 2.1 // times the weight
	)
	return a.Mass >= leastMass && a.Rotors.FullThrust() >= leastThrust*a.Weight()
}

// WithKickedLoad adds 30% of the mass on a rope of 1 m, and kicks it to 15° at 8 s.
func WithKickedLoad(world Config) Config {
	return world.withLoad(Load{Mass: 0.3 * world.Airframe.Mass, Length: 1, Hook: UsualHook, Kick: usualKick, KickAt: kickTime})
}

// WithDrawnLoad adds the seed's load: 10 to 40% of the mass on 0.3 to 2 m or, one time
// in four, 25% as a liquid that sloshes at 1.5 Hz. Half are kicked to 15° at 8 s.
func WithDrawnLoad(world Config) Config {
	d, mass := sampler{loadStream.random(world.Seed)}, world.Airframe.Mass
	load := Load{Mass: mass * d.uniform(0.1, 0.4), Length: d.size(0.3, 2), Hook: UsualHook, KickBearing: d.bearing()}
	if d.oneIn(4) {
		load.Mass, load.Length, load.Damping, load.Liquid = 0.25*mass, SloshLength(1.5), SloshDamping, true
	}
	if d.oneIn(2) {
		load.Kick, load.KickAt = usualKick, kickTime
	}
	return world.withLoad(load)
}

func (c Config) withLoad(load Load) Config {
	c.Loads = append([]Load{load}, c.Loads...)
	return c
}

// WithWall adds a wall to the north that reaches the vehicle at 10 s, goes 0.3 m further, and leaves at 18 s.
func WithWall(world Config) Config { return world.withWall(0.3, 0) }

// WithDrawnContact adds the seed's contact, timed as [WithWall]: a wall 0.1 to 1 m inside
// the hover point or, one time in three, a tether at 45° that is 0.3 to 1 m too short.
func WithDrawnContact(world Config) Config {
	const reach = 3 // m, to the anchor, both level and down
	d := sampler{contactStream.random(world.Seed)}
	bearing := d.bearing()
	if !d.oneIn(3) {
		return world.withWall(d.uniform(0.1, 1), bearing)
	}
	anchor := r3.Scale(reach, r3.Add(Bearing(bearing), r3.Vec{Z: 1}))
	world.Tethers = append([]Tether{{Approach: intrusion(d.uniform(0.3, 1)), Anchor: anchor, Hook: UsualHook}}, world.Tethers...)
	return world
}

func (c Config) withWall(depth, bearing float64) Config {
	c.Walls = append([]Wall{{Approach: intrusion(depth), Bearing: bearing, Friction: UsualFriction}}, c.Walls...)
	return c
}

func intrusion(depth float64) Approach {
	return Approach{Clearance: -depth, At: touchTime + seconds(depth/ApproachSpeed), Until: releaseTime}
}

// WithFans adds two fans that blow across a room, about 1.6 m north and south of its middle. There
// each has a half-width of 0.35 to 0.65 m, and 70 to 100% of the airframe's wind or of 8 m/s, if less.
// The seed draws the layout.
func WithFans(world Config) Config {
	const narrowing = 0.6 // of the half-width, back at the fan
	d := sampler{layoutStream.random(world.Seed)}
	var fans []Flow
	for _, north := range []float64{-1.6, 1.6} {
		crossing, along := r3.Vec{X: north + d.uniform(-0.5, 0.5), Z: d.uniform(-0.2, 0.2)}, d.acrossTheRoom()
		speed, half := min(8, world.Airframe.Aero.Wind)*d.uniform(0.7, 1), d.uniform(0.35, 0.65)
		fans = append(fans, Flow{
			Kind: Fan, Position: flight.AddScaled(crossing, -half/JetSpread, along), Direction: along,
			Width: 2 * narrowing * half, Speed: speed / narrowing,
		})
	}
	world.Flows = append(fans, world.Flows...)
	return world
}

// WithTunnel adds a jet 2.85 m wide that blows across a room within 1 m of its middle, at the
// airframe's wind or 10 m/s, if less. The seed draws the layout.
func WithTunnel(world Config) Config {
	const (
		width    = 2.85 // m
		distance = 5    // m, from the outlet to the room's middle
	)
	d := sampler{layoutStream.random(world.Seed)}
	crossing, along := r3.Vec{X: d.uniform(-1, 1)}, d.acrossTheRoom()
	tunnel := Flow{Kind: Tunnel, Position: flight.AddScaled(crossing, -distance, along), Direction: along, Width: width, Speed: min(10, world.Airframe.Aero.Wind)}
	world.Flows = append([]Flow{tunnel}, world.Flows...)
	return world
}

func (d sampler) bearing() float64 { return d.uniform(0, 2*math.Pi) }

// acrossTheRoom is within 30° of east or west.
func (d sampler) acrossTheRoom() r3.Vec {
	return Bearing(math.Pi * (0.5 + float64(d.IntN(2)) + d.uniform(-1.0/6, 1.0/6)))
}

// InStillAir reports whether the vehicle of a seed flies its loads and contacts in still air, as half do.
func InStillAir(seed uint64) bool { return sampler{stillAirStream.random(seed)}.oneIn(2) }
