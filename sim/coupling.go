package sim

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/spatial/r3"
)

// coupling is something that pushes back on the body, and may carry a state of its own.
type coupling interface {
	// advance moves that state on by a substep, and returns the force, N, and the torque
	// about the centre of mass, N·m, that act through it. Both are in the body frame.
	advance(*instant) (force, torque r3.Vec)
}

// instant is the middle of a substep. A spring that is read there neither gains nor loses energy.
type instant struct {
	body
	startRate r3.Vec  // rad/s, body, at the start of the substep
	centre    r3.Vec  // m, body: the true centre of mass, from the nominal one
	length    float64 // s, of the substep
	elapsed   float64 // s, on the clock of the wind and the faults
	held      bool
	air       *air
	wind      r3.Vec  // m/s, world: the free wind
	contact   float64 // N: walls and tethers add their force here
}

// at returns the world position and velocity of a point that is given from the nominal centre of mass.
func (i *instant) at(point r3.Vec) (position, velocity r3.Vec) {
	return i.point(r3.Sub(point, i.centre))
}

// push returns the wrench of a world force at such a point.
func (i *instant) push(world, point r3.Vec) (force, torque r3.Vec) {
	force = i.attitude.ToBody(world)
	return force, r3.Cross(r3.Sub(point, i.centre), force)
}

// attach builds the couplings, once the body is in its place.
func (v *Vehicle) attach(cfg *Config) {
	for _, load := range cfg.Loads {
		p := newPendulum(load, &cfg.Airframe, &v.body, v.plant.centre, v.ground.up)
		v.couplings = append(v.couplings, p)
		if v.heaviest == nil || load.Mass > v.heaviest.mass {
			v.heaviest = p
		}
	}
	for _, wall := range cfg.Walls {
		v.couplings = append(v.couplings, newWall(wall, &cfg.Airframe, cfg.Origin))
	}
	for _, tether := range cfg.Tethers {
		v.couplings = append(v.couplings, newTether(tether, &cfg.Airframe, cfg.Origin))
	}
	if cfg.Sprung.Share > 0 {
		v.mount = newMount(cfg.Sprung, &v.plant)
		v.couplings = append(v.couplings, v.mount)
	}
}

// couple sets the couplings' wrench for a substep of that length, s.
func (v *Vehicle) couple(middle *body, length float64, wind r3.Vec) {
	v.instant = instant{
		body: *middle, startRate: v.body.rate, centre: v.plant.centre, length: length,
		elapsed: v.elapsed.Seconds(), held: v.held, air: &v.localAir, wind: wind,
	}
	p := &v.plant
	p.coupledForce, p.coupledTorque = r3.Vec{}, r3.Vec{}
	for _, c := range v.couplings {
		force, torque := c.advance(&v.instant)
		p.coupledForce, p.coupledTorque = r3.Add(p.coupledForce, force), r3.Add(p.coupledTorque, torque)
	}
}

// Carried returns the mass of the loads, kg.
func (c *Config) Carried() (mass float64) {
	for _, load := range c.Loads {
		mass += load.Mass
	}
	return mass
}

func (c *Config) validateSurroundings() error {
	return errors.Join(
		validateEach("load", c.Loads), validateEach("wall", c.Walls), validateEach("tether", c.Tethers),
		validateEach("flow", c.Flows), validateEach("surface", c.Surfaces), c.Sprung.validate(),
	)
}

func validateEach[T interface{ validate() error }](kind string, all []T) error {
	for i, one := range all {
		if err := one.validate(); err != nil {
			return fmt.Errorf("%s %d: %w", kind, i+1, err)
		}
	}
	return nil
}
