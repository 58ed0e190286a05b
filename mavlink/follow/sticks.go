package follow

import (
	"context"
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// SticksTimeout is how long the sticks may be unheard of, as PX4 allows by default.
const SticksTimeout = 500 * time.Millisecond

const sticksEvery = 20 * time.Millisecond

// Sticks turns the pilot's sticks into setpoints as PX4's Position mode does: a
// velocity in the frame of the heading, a climb rate and a rate of turn.
type Sticks struct {
	Gate
	last time.Duration // when the sticks last came
}

// WatchSticks asks the vehicle for its sticks, until its link is closed. It takes
// the values of [Parameters].
func WatchSticks(ctx context.Context, v *px4.Vehicle, parameters map[string]float64) (*Sticks, error) {
	if err := v.Stream(ctx, mavlink.IDOf[common.MessageManualControl](), sticksEvery); err != nil {
		return nil, err
	}
	s := &Sticks{Gate: Gate{vehicle: v}}
	s.settings.load(parameters)
	peer := v.Peer()
	v.Tap(func(f mavlink.Frame) {
		if sentBy(f, peer) {
			s.overhear(f)
		}
	})
	return s, nil
}

// Close stops watching.
func (s *Sticks) Close() error {
	s.vehicle.Tap(nil)
	return nil
}

// Poll makes a setpoint if the sticks have come anew. It is called for each
// sample, from one goroutine.
func (s *Sticks) Poll(state *flight.State) {
	sticks, ok := s.vehicle.Sticks()
	// PX4 must not be able to enter Offboard on setpoints that it has no position to fly.
	if !ok || sticks.Time == s.last || !state.Valid.Has(flight.HasNavigation) {
		return
	}
	s.last = sticks.Time
	height, known := s.vehicle.Clearance()
	if !known {
		height = math.Inf(1)
	}
	feel := s.Settings().feel
	s.offer(Setpoint{Arrived: sticks.Time, Time: sticks.Time, Goal: feel.goal(sticks, state.Attitude.Yaw(), height)}, nil)
}

// feel is how PX4 is set to answer its sticks.
type feel struct {
	forward, back, side         float64 // m/s
	up, down, landing           float64 // m/s
	slowFrom, slowBy            float64 // m above the ground, between which a descent slows to landing speed
	yawRate                     float64 // rad/s
	deadZone                    float64
	acrossExpo, upExpo, yawExpo float64
}

func newFeel(parameters map[string]float64) feel {
	p := withDefaults(parameters)
	f := feel{
		forward: p["MPC_VEL_MANUAL"], back: p["MPC_VEL_MAN_BACK"], side: p["MPC_VEL_MAN_SIDE"],
		up: p["MPC_Z_VEL_MAX_UP"], down: p["MPC_Z_VEL_MAX_DN"], landing: p["MPC_LAND_SPEED"],
		slowFrom: p["MPC_LAND_ALT1"], slowBy: p["MPC_LAND_ALT2"], yawRate: p["MPC_MAN_Y_MAX"] * flight.Degree,
		deadZone: p["MAN_DEADZONE"], acrossExpo: p["MPC_XY_MAN_EXPO"], upExpo: p["MPC_Z_MAN_EXPO"], yawExpo: p["MPC_YAW_EXPO"],
	}
	if older, ok := parameters["MPC_HOLD_DZ"]; ok {
		f.deadZone = older
	}
	if f.back < 0 {
		f.back = f.forward
	}
	if f.side < 0 {
		f.side = f.forward
	}
	return f
}

// goal takes the heading, rad, and the height above the ground, m.
func (f *feel) goal(s px4.Sticks, heading, height float64) trajectory.Goal {
	across := flight.Shorten(r3.Vec{X: f.shape(s.Pitch, f.acrossExpo), Y: f.shape(s.Roll, f.acrossExpo)}, 1)
	high := flight.Clamp((height-f.slowBy)/max(f.slowFrom-f.slowBy, math.SmallestNonzeroFloat32), 0, 1)
	sinking := f.landing + high*(f.down-f.landing)
	scale := func(stick, positive, negative float64) float64 {
		return max(stick, 0)*positive + min(stick, 0)*negative
	}

	g := trajectory.FreeGoal()
	g.Velocity = flight.FromEuler(0, 0, heading).ToWorld(r3.Vec{X: scale(across.X, f.forward, f.back), Y: across.Y * f.side})
	g.Velocity.Z = scale(-f.shape(s.Throttle, f.upExpo), sinking, f.up)
	g.YawRate = f.shape(s.Yaw, f.yawExpo) * f.yawRate
	return g
}

// shape takes out the dead zone, and makes the stick gentler near its centre.
func (f *feel) shape(stick, expo float64) float64 {
	deadZone := flight.Clamp(f.deadZone, 0, 0.99)
	x := math.Copysign(flight.Clamp((math.Abs(stick)-deadZone)/(1-deadZone), 0, 1), stick)
	return (1-expo)*x + expo*x*x*x
}
