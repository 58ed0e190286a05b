package offboard

import (
	"math"
	"time"

	"github.com/flightctl/flightctl/flight"
)

// Heights above the ground, m.
const (
	// Under this, PX4's own loops fly, since its land detector needs them.
	lowHeight = 0.5
	// Our law takes over again above this, which is still under an indoor hover's metre.
	highHeight = 0.8
	// So far below where the ground was thought to be, it is somewhere else, as in a valley.
	valleyDepth = 3
)

// groundWatch judges whether the ground is near, under setpoints that do not say when they land.
type groundWatch struct {
	near            bool
	carried, landed lasting
	felt            bool    // the vehicle has stood somewhere,
	feltAt          float64 // m, down: at this height

	aboveFloor bool // since the take-off
}

// watch takes the height above the home position or a rangefinder's ground. While
// our law flies, it also takes the share of a hover's throttle that is commanded.
func (g *groundWatch) watch(s *flight.State, height float64, known, ours bool, throttle float64) {
	const (
		ahead    = 0.4 // s of a descent: PX4 needs its loops running before the touch
		unloaded = 0.7 // of a hover's throttle, which cannot hold the vehicle still in the air
		still    = 0.4 // m/s
		touch    = 150 * time.Millisecond
		flicker  = time.Second // of PX4's landed flag, in flight
	)
	// A roof or a hill is nowhere near the home position, and is known only once it takes the weight.
	borne := ours && throttle < unloaded && math.Abs(s.Velocity.Z) < still && s.Valid.Has(flight.HasAccel) && -s.Accel.Z > (1+unloaded)/2*flight.Gravity
	landed := !s.Airborne && !ours
	standing := g.landed.time(s.Time, landed) > flicker
	standing = g.carried.time(s.Time, borne) > touch || standing
	if standing {
		g.felt, g.feltAt, g.aboveFloor = true, s.Position.Z, false
	}

	least := lowHeight
	if g.near {
		least = highHeight
	}
	least += ahead * max(0, s.Velocity.Z)
	within := func(height float64) bool { return height < least && height > -valleyDepth }
	if g.felt && math.Abs(g.feltAt-s.Position.Z) > valleyDepth {
		g.felt = false // the vehicle has flown on, and may come down anywhere
	}
	g.near = standing || landed || known && within(height) || g.felt && within(g.feltAt-s.Position.Z)
}

// belowFloor reports whether a vehicle that has been above a floor, m, is about to pass it.
func (g *groundWatch) belowFloor(height, floor float64, s *flight.State) bool {
	const margin = 0.2 // m
	g.aboveFloor = g.aboveFloor || height > floor+margin
	// Live setpoints may go anywhere, so none of the descent is planned to stop.
	passing := g.aboveFloor && nearsFloor(height, math.Inf(-1), floor, s, &flight.Setpoint{})
	g.aboveFloor = g.aboveFloor && !passing
	return passing
}
