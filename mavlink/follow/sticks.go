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
	Gate
	last   time.Duration // when the sticks last came
	motion stickMotion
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
	dt := min(sticks.Time-s.last, SticksTimeout).Seconds()
	s.last = sticks.Time
	if state.Authority != flight.Ours {
		s.motion = stickMotion{velocity: state.Velocity, braking: 1}
	}
	height, known := s.vehicle.Clearance()
	if !known {
		height = math.Inf(1)
	}
	feel := s.Settings().feel
	s.offer(Setpoint{Arrived: sticks.Time, Goal: s.motion.step(&feel, dt, sticks, state.Attitude.Yaw(), height)}, nil)
}
