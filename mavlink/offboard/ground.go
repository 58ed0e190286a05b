package offboard

import (
	"fmt"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// parking notices a vehicle that stands disarmed, as it may for days under a service.
type parking struct {
	begun bool
	since time.Duration
	place r3.Vec // m, world
}

// parked is false for the first moments in each place, so that the controller
// knows where the vehicle is, should it be armed straight into Offboard.
func (p *parking) parked(s *flight.State) bool {
	const (
		moments = time.Second
		carried = 3 // m: more than a satellite fix wanders
	)
	moved := s.Valid.Has(flight.HasNavigation) && r3.Norm(r3.Sub(s.Position, p.place)) > carried
	if !p.begun || moved || s.Authority != flight.Disarmed {
		*p = parking{begun: true, since: s.Time, place: s.Position}
	}
	return s.Time-p.since > moments
}

// fitsAbove returns an error if a plan that starts at height, m, and goes depth
// lower would pass the floor.
func (c *Config) fitsAbove(height, depth float64, remedy string) error {
	const rounding = 0.01 // m
	switch floor := c.floor(); {
	case height-depth >= floor-rounding:
		return nil
	case depth < rounding:
		return fmt.Errorf("the flight starts %.1f m above the ground, and the floor is %g m: %s, or lower --min-height", height, floor, remedy)
	default:
		return fmt.Errorf("the flight starts %.1f m above the ground and goes %.1f m lower (z counts downwards), and the floor is %g m: %s, or lower --min-height",
			height, depth, floor, remedy)
	}
}

// nearsFloor reports whether a vehicle at height, m, must be handed back now if PX4
// is to stop it at the floor. lowest is the height of the plan's lowest point.
func nearsFloor(height, lowest, floor float64, s *flight.State, sp *flight.Setpoint) bool {
	const (
		reaction = 0.25 // s, until PX4 brakes
		braking  = 4    // m/s²
		slack    = 0.3  // m that a plan along the floor may be missed by
		wander   = 0.2  // m by which the ground may seem to have risen
	)
	sink := s.Velocity.Z
	if sp != nil && lowest >= floor-wander { // so the plan will stop its own part of the descent
		sink, floor = sink-max(0, sp.Velocity.Z), min(floor, lowest-slack)
	}
	if sink < 0 || sp != nil && sp.Aerobatic {
		sink = 0
	}
	return height-sink*(reaction+sink/(2*braking)) < floor
}

// overturned reports whether the vehicle lies still on its side or back, which nothing in the air can.
func overturned(s *flight.State) bool {
	const (
		minTilt = 70 * flight.Degree
		still   = 0.7 // m/s
		quiet   = 1   // rad/s
	)
	return s.Attitude.Tilt() > minTilt && s.Valid.Has(flight.HasClimbRate) && r3.Norm(s.Velocity) < still && r3.Norm(s.Rate) < quiet
}

// posture says how a vehicle lies on the ground.
func posture(attitude flight.Rotation) string {
	const inverted = 135 * flight.Degree
	if attitude.Tilt() > inverted {
		return "lies upside down on the ground"
	}
	return fmt.Sprintf("lies on the ground, tilted by %.0f°", attitude.Tilt()/flight.Degree)
}
