package sim

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Surface is a level floor or table, over which each rotor gains thrust. Only the ground can be hit.
type Surface struct {
	Ground   bool    // it is the ground, and has no other position
	Position r3.Vec  // m, world, from [Config.Origin]: the middle of its top
	Width    float64 // m, of its square; endless if zero
}

// Ground effect is Cheeseman and Bennett's, for one rotor.
const (
	fountainGain   = 3.4 // chosen: between a multirotor's rotors the air rises again, and lifts it more
	closestSurface = 0.9 // rotor radii, below which the model no longer holds and the gain stays
)

func (s Surface) validate() error {
	if !flight.Finite(s.Position) || !nonNegative(s.Width) {
		return errors.New("its position must be finite, and its width too and not negative")
	}
	return nil
}

// rotorRadius returns a usual propeller's for the frame, m: airframes do not state it.
func rotorRadius(r *flight.Rotors) float64 {
	const (
		fill    = 0.75 // of the space between two neighbours
		coaxial = 0.1  // arms: hubs that are nearer than this share a shaft
	)
	spacing := 2 * r.Arm()
	for i, one := range r.Positions[:r.Count] {
		for _, other := range r.Positions[:i] {
			if apart := math.Hypot(one[0]-other[0], one[1]-other[1]); apart > coaxial*r.Arm() {
				spacing = min(spacing, apart)
			}
		}
	}
	return fill * spacing / 2
}

// air is all that makes the air depend on place.
type air struct {
	flows    []flow
	surfaces []Surface // with positions in the world
	radius   float64   // m, of a rotor
	induced  float64   // m/s, of the air through it in a hover
	random   *rand.Rand
	drawn    time.Duration
}

func newAir(cfg *Config, wind r3.Vec) air {
	if len(cfg.Flows)+len(cfg.Surfaces) == 0 {
		return air{}
	}
	rotors := &cfg.Airframe.Rotors
	a := air{radius: rotorRadius(rotors), random: flowStream.random(cfg.Seed)}
	a.induced = math.Sqrt(cfg.Airframe.Weight()/float64(rotors.Count)/(2*airDensity*math.Pi)) / a.radius
	for _, f := range cfg.Flows {
		a.flows = append(a.flows, newFlow(f, cfg.Origin, wind))
	}
	for _, s := range cfg.Surfaces {
		s.Position = r3.Add(cfg.Origin, s.Position)
		if s.Ground {
			s.Position.Z = 0
		}
		a.surfaces = append(a.surfaces, s)
	}
	return a
}

func (a *air) uniform() bool { return a.random == nil }

// advance goes on to a time, in the free wind of that time.
func (a *air) advance(now time.Duration, wind r3.Vec) {
	for a.drawn < now {
		a.drawn += windInterval
		for i := range a.flows {
			a.flows[i].advance(a.drawn, wind, a.random)
		}
	}
}

// at returns the air's velocity at a place beyond the free wind, m/s, world.
func (a *air) at(position r3.Vec) (velocity r3.Vec) {
	for i := range a.flows {
		velocity = r3.Add(velocity, a.flows[i].at(position))
	}
	return velocity
}

// lift returns the share of thrust that a rotor gains at a place. Air that crosses it blows the cushion away.
func (a *air) lift(hub, airspeed r3.Vec) (gain float64) {
	for _, s := range a.surfaces {
		from := r3.Sub(hub, s.Position)
		if from.Z > 0 && !s.Ground {
			continue
		}
		near := 1 / (4 * max(closestSurface, -from.Z/a.radius))
		cushion := fountainGain * near * near / (1 + r3.Norm2(flight.Horizontal(airspeed))/(a.induced*a.induced))
		if s.Width > 0 {
			cushion *= within(math.Abs(from.X), s.Width/2, 4*a.radius) * within(math.Abs(from.Y), s.Width/2, 4*a.radius)
		}
		gain = max(gain, cushion/(1-cushion))
	}
	return gain
}

// sampleLocalAir gives each rotor the air of its own place for the coming step, and the body their mean.
func (v *Vehicle) sampleLocalAir() {
	p, b := &v.plant, &v.body
	v.localAir.advance(v.elapsed, v.air)
	airspeed, sum := r3.Sub(b.velocity, v.air), r3.Vec{}
	for i, at := range p.rotors.Positions[:p.rotors.Count] {
		hub := r3.Add(b.position, b.attitude.ToWorld(r3.Sub(at.Vec(), p.centre)))
		flow := v.localAir.at(hub)
		p.rotorFlow[i], p.groundLift[i] = b.attitude.ToBody(flow), v.localAir.lift(hub, r3.Sub(airspeed, flow))
		sum = r3.Add(sum, flow)
	}
	v.flow = r3.Scale(1/float64(p.rotors.Count), sum)
	p.bodyFlow = b.attitude.ToBody(v.flow)
}
