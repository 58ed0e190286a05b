package offboard

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const (
	// Under lowHeight, m, PX4's own loops fly, since its land detector needs them.
	lowHeight = 0.5
	// Our law takes over again above highHeight, m, which is still under an indoor hover's metre.
	highHeight = 0.8
	// So far below where the ground was thought to be, m, it is somewhere else, as in a valley.
	valleyDepth = 1.5
	// levelGround is how far from a place that the vehicle has stood on, m, the ground is taken to be as high.
	levelGround = 10
	// landingSpeed is the most at which a vehicle lands, m/s, horizontally. PX4's land detector says so too.
	landingSpeed = 1.5
)

// groundDetector judges whether the ground is near, under setpoints that do not say when they land.
type groundDetector struct {
	near            bool
	carried, landed conditionTimer
	stood           bool   // the vehicle has stood somewhere,
	stoodAt         r3.Vec // m, world: here
}

// watch takes whether our law flies, and then the share of a hover's throttle that it commands.
func (g *groundDetector) watch(s *flight.State, ground px4.Ground, ours bool, throttle float64) {
	const (
		ahead    = 0.4 // s of a descent: PX4 needs its loops running before the touch
		sinking  = 0.2 // m/s: the slowest landing
		unloaded = 0.7 // of a hover's throttle, which cannot hold the vehicle still in the air
		still    = 0.4 // m/s
		touch    = 150 * time.Millisecond
		flicker  = time.Second // of PX4's landed flag, in flight
	)
	// A roof or a hill is nowhere near the home position, and is known only once it takes the weight.
	// In fast flight the air can take some too.
	slow := flight.Length(flight.Horizontal(s.Velocity)) < landingSpeed
	supported := ours && slow && throttle < unloaded && math.Abs(s.Velocity.Z) < still && s.Valid.Has(flight.HasAccel) && -s.Accel.Z > (1+unloaded)/2*flight.Gravity
	landed := !s.Airborne && !ours
	standing := g.landed.time(s.Time, landed) > flicker
	standing = g.carried.time(s.Time, supported) > touch || standing
	if standing {
		g.stood, g.stoodAt = true, s.Position
	}

	least := lowHeight
	if g.near {
		least = highHeight
	}
	least += ahead * max(0, s.Velocity.Z)
	height := ground.Height
	if g.stood {
		height = g.stoodAt.Z - s.Position.Z
	}
	// Further off, that height says little. It counts only for what looks like a landing.
	nearby := flight.Length(flight.Horizontal(r3.Sub(s.Position, g.stoodAt))) < levelGround
	landing := slow && s.Velocity.Z > sinking
	guessed := (g.stood || ground.Known) && height < least && height > -valleyDepth && (nearby || landing)
	g.near = standing || landed || ground.Ranged && ground.Height < least || !ground.Ranged && guessed
}

// flyingThrottleShare is the share of a hover's throttle that shows a vehicle to fly. PX4 calls it landed under half that.
const flyingThrottleShare = 0.6

// detectFlight takes each good sample, and whether our law flies.
func (v *vehicleView) detectFlight(ours bool) {
	s := &v.state
	if s.Authority == flight.Disarmed {
		v.flew = 0
	} else if ours || v.showsFlight() {
		v.flew = s.Time
	}
	low := v.ground.Known && v.ground.Height > -clearHeight && v.ground.Height < 2*clearHeight
	v.hovered = v.hovering.time(s.Time, s.Airborne && !low)
}

// showsFlight accepts any sign of flight, since idling would drop the vehicle. PX4's landed flag can be wrong for long.
func (v *vehicleView) showsFlight() bool {
	s := &v.state
	return s.Airborne || !s.Valid.Has(flight.HasAirborne) || v.throttle > flyingThrottleShare*v.hover || r3.Norm(s.Velocity) > landingSpeed
}

// aloft reports whether the vehicle may need thrust.
func (v *vehicleView) aloft() bool {
	const flicker = time.Second
	return v.flew > 0 && v.state.Time-v.flew < flicker
}
