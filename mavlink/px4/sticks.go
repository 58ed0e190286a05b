package px4

import (
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

const sticksMaxAge = time.Second

// Sticks are the pilot's, each from −1 to 1 and 0 at the centre. Right, forward,
// clockwise and up are positive.
type Sticks struct {
	Roll, Pitch, Yaw, Throttle float64
	Time                       time.Duration // of their arrival, on the vehicle's clock
}

// sticks is the last MANUAL_CONTROL.
type sticks struct {
	message common.MessageManualControl
	at      stamp
}

// Sticks returns the pilot's sticks, and whether PX4 has them now.
func (v *Vehicle) Sticks() (Sticks, bool) {
	const full = 1000
	v.mu.Lock()
	defer v.mu.Unlock()
	m := &v.sticks.message
	s := Sticks{Roll: float64(m.Y) / full, Pitch: float64(m.X) / full, Yaw: float64(m.R) / full, Throttle: float64(m.Z) / full, Time: v.sticks.at.at}
	if !v.status.before(16) { // which sends the throttle from 0 up
		s.Throttle = 2*s.Throttle - 1
	}
	return s, v.status.Pilot && v.sticks.at.within(sticksMaxAge, v.status.Time)
}
