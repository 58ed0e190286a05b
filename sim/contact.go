package sim

import (
	"errors"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Approach says how much room a wall or a tether leaves a vehicle at [Config.Origin], and when.
// It closes in at [ApproachSpeed] until At, and from Until, if that is not zero, it backs off again.
type Approach struct {
	Clearance float64 // m; negative if the vehicle cannot stay there
	At, Until time.Duration
}

// ApproachSpeed is a slow walk, m/s.
const ApproachSpeed = 0.3

func (a *Approach) clearance(elapsed float64) float64 {
	away := max(0, a.At.Seconds()-elapsed)
	if a.Until > 0 {
		away = max(away, elapsed-a.Until.Seconds())
	}
	return a.Clearance + ApproachSpeed*away
}

func (a *Approach) validate() error {
	switch {
	case !nonNegative(math.Abs(a.Clearance)) || a.At < 0 || a.Until != 0 && a.Until < a.At:
		return errors.New("its clearance must be finite, and it must not leave before it has come")
	case a.clearance(0) < 0:
		return fmt.Errorf("the vehicle would start beyond it: at %g m/s it needs %.3g s to close in", ApproachSpeed, -a.Clearance/ApproachSpeed)
	}
	return nil
}

// Wall is an upright plane, which a round guard about the rotors touches. It does not change the air.
type Wall struct {
	Approach
	Bearing  float64 // rad, clockwise from north, in which it lies
	Friction float64
}

// UsualFriction is that of a plastic guard on a wall.
const UsualFriction = 0.3

const (
	guardBounce  = 2 * math.Pi * 6 // rad/s
	guardDamping = 0.4             // as a share of critical
	guardMass    = 0.3             // the share of the vehicle's mass that a push at its rim meets
	creepSpeed   = 0.1             // m/s, below which friction fades, so that it does not chatter
)

func (w Wall) validate() error {
	if !nonNegative(math.Abs(w.Bearing), w.Friction) {
		return errors.New("its bearing must be finite, and its friction too and not negative")
	}
	return w.Approach.validate()
}

type wall struct {
	Wall
	toward         r3.Vec  // world, unit
	face           float64 // m along it, at no clearance
	radius, height float64 // m, of the guard, and of its plane down the body's axis
	mass           float64 // kg
}

func newWall(w Wall, a *flight.Airframe, origin r3.Vec) *wall {
	toward, radius := Bearing(w.Bearing), a.Rotors.Arm()+rotorRadius(&a.Rotors)
	return &wall{
		Wall: w, toward: toward, face: r3.Dot(origin, toward) + radius,
		radius: radius, height: a.Rotors.Positions[0][2], mass: guardMass * a.Mass,
	}
}

func (w *wall) advance(now *instant) (force, torque r3.Vec) {
	side := flight.Horizontal(now.attitude.ToBody(w.toward))
	rim := flight.AddScaled(r3.Vec{Z: w.height}, w.radius/(flight.Length(side)+math.SmallestNonzeroFloat32), side)
	position, velocity := now.at(rim)
	depth := r3.Dot(position, w.toward) - w.face - w.clearance(now.elapsed)
	if depth <= 0 || now.held {
		return force, torque
	}
	closing := r3.Dot(velocity, w.toward)
	normal := max(0, w.mass*guardBounce*(guardBounce*depth+2*guardDamping*closing))
	slide := flight.AddScaled(velocity, -closing, w.toward)
	now.contact += normal
	return now.push(flight.AddScaled(r3.Scale(-normal, w.toward), -w.Friction*normal/(flight.Length(slide)+creepSpeed), slide), rim)
}

// Tether is a light elastic line from the vehicle to a fixed point. A winch sets its slack.
type Tether struct {
	Approach
	Anchor r3.Vec // m, world, from [Config.Origin]
	Hook   r3.Vec // in arms, body, from the nominal centre of mass
}

const tetherBounce = 2 * math.Pi * 3 // rad/s, of the vehicle on the line

func (t Tether) validate() error {
	if !flight.Finite(t.Anchor) || !flight.Finite(t.Hook) {
		return errors.New("its anchor and its hook must be finite")
	}
	return t.Approach.validate()
}

type tether struct {
	Approach
	anchor r3.Vec  // m, world
	hook   r3.Vec  // m, body
	length float64 // m, at no clearance
	mass   float64 // kg
}

func newTether(t Tether, a *flight.Airframe, origin r3.Vec) *tether {
	hook := r3.Scale(a.Rotors.Arm(), t.Hook)
	return &tether{Approach: t.Approach, anchor: r3.Add(origin, t.Anchor), hook: hook, length: flight.Length(r3.Sub(t.Anchor, hook)), mass: a.Mass}
}

func (t *tether) advance(now *instant) (force, torque r3.Vec) {
	position, velocity := now.at(t.hook)
	line := r3.Sub(t.anchor, position)
	stretch := flight.Length(line) - max(0, t.length+t.clearance(now.elapsed))
	if stretch <= 0 || now.held {
		return force, torque
	}
	along := r3.Scale(1/flight.Length(line), line)
	tension := max(0, t.mass*tetherBounce*(tetherBounce*stretch-2*ropeDamping*r3.Dot(velocity, along)))
	now.contact += tension
	return now.push(r3.Scale(tension, along), t.hook)
}
