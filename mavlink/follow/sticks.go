package follow

import (
	"context"
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// SticksTimeout is how long the sticks may be unheard of, as PX4 allows by default.
const SticksTimeout = 500 * time.Millisecond

const sticksEvery = 20 * time.Millisecond

// Sticks turns the pilot's sticks into setpoints as PX4's Position mode does.
type Sticks struct {
	gate   *Gate
	last   time.Duration // when the sticks last came
	motion stickMotion
}

// WatchSticks asks a gate's vehicle for its sticks, until its link is closed.
func WatchSticks(ctx context.Context, g *Gate) (*Sticks, error) {
	return &Sticks{gate: g}, g.vehicle.Stream(ctx, mavlink.IDOf[common.MessageManualControl](), sticksEvery)
}

// Unprotected names a protection of Position mode that is in use, and that only PX4 can give; or "".
func (s *Settings) Unprotected(ground px4.Ground) string {
	switch {
	case s.stickResponse.avoids:
		return "its collision prevention (CP_DIST)"
	case ground.FlowAlone:
		return "its limits for optical flow"
	}
	return ""
}

// Poll offers the gate a setpoint if the sticks have come anew. It is called for each sample, from one goroutine.
func (s *Sticks) Poll(state *flight.State, ground px4.Ground) {
	sticks, ok := s.gate.vehicle.Sticks()
	// PX4 must not be able to enter Offboard on setpoints that it has no position to fly.
	if !ok || sticks.Time == s.last || !state.Valid.Has(flight.HasNavigation) {
		return
	}
	dt := min(sticks.Time-s.last, SticksTimeout).Seconds()
	s.last = sticks.Time
	if state.Authority != flight.Ours {
		s.motion = stickMotion{velocity: state.Velocity, braking: 1}
	}
	if !ground.Known {
		ground.Height = math.Inf(1)
	}
	stickResponse := s.gate.Settings().stickResponse
	goal := s.motion.step(&stickResponse, dt, sticks, state.Attitude.Yaw(), ground.Height)
	s.motion.overTerrain(&stickResponse, &goal, state, ground)
	s.gate.offer(Setpoint{Arrived: sticks.Time, Goal: goal}, nil)
}
