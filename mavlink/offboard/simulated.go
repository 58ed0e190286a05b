package offboard

import (
	"errors"
	"os"
	"time"

	"github.com/flightctl/flightctl/controller/loop"
	"github.com/flightctl/flightctl/flight"
)

// pausable is the source of samples for a vehicle in a simulator that is not ours. No time
// passes between them, so no tick is overdue, and the recording holds the vehicle's time alone.
type pausable struct {
	loop.LiveSource
	f    *flying
	stop func() error // says why the loop is to end, if it is
}

func (p pausable) Next(timeout time.Duration) (flight.State, error) {
	const poll = 50 * time.Millisecond
	v := p.f.vehicle
	for v.OwnTime() {
		state, err := p.LiveSource.Next(poll)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return state, err
		}
		if err := p.stop(); err != nil {
			return state, err
		}
		timeout = 0
	}
	// A program's link outlasts the simulator, which may be started again.
	if err := v.Stopped(); err != nil && (p.f.cfg.Follow == nil || p.f.cfg.Follow.relay == nil) {
		return flight.State{}, err
	}
	return p.LiveSource.Next(timeout)
}
