package px4

import (
	"errors"
	"os"
	"time"

	"github.com/flightctl/flightctl/flight"
)

type sample struct {
	state   flight.State
	truth   flight.Truth
	arrived time.Time
	number  int
}

// Next returns the newest sample that has not been returned yet. After timeout
// on the wall clock it returns os.ErrDeadlineExceeded. It returns [ErrRebooted]
// once the autopilot has restarted, and io.EOF once the link is closed.
func (v *Vehicle) Next(timeout time.Duration) (flight.State, error) {
	v.afterSample()
	return v.take(timeout)
}

// Direct is a [Vehicle] whose Next reads a UDP link on the caller's own thread.
// That spares each sample a hand-over between threads.
type Direct struct{ *Vehicle }

// Next is [Vehicle.Next].
func (d Direct) Next(timeout time.Duration) (flight.State, error) {
	d.afterSample()
	deadline := time.Now().Add(timeout)
	// The first read does not wait: there may be a sample already, and a newer one behind it.
	for wait := time.Duration(0); d.ReadHere(wait); {
		state, err := d.take(0)
		wait = time.Until(deadline)
		if wait <= 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return state, err
		}
	}
	return d.take(time.Until(deadline))
}

// afterSample sends what the last sample made due, now that it delays no command.
func (v *Vehicle) afterSample() {
	v.mu.Lock()
	at := v.taken.state.Time
	current := v.status.Time-at <= probeEvery && !v.status.Rebooted
	if current {
		v.handledAt = at
	}
	v.mu.Unlock()
	if current {
		v.probe(at)
	}
}

func (v *Vehicle) take(timeout time.Duration) (flight.State, error) {
	s, err := v.samples.Take(timeout)
	if err != nil {
		return flight.State{}, err
	}
	if v.taken.number > 0 {
		v.CountSkipped(s.number - v.taken.number - 1)
	}
	v.taken = s
	return s.state, nil
}

// Arrived returns when the sample that Next last returned was read from the link.
func (v *Vehicle) Arrived() time.Time { return v.taken.arrived }

// Latest returns the newest sample without taking it, and whether there is one.
func (v *Vehicle) Latest() (flight.State, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.latest(), v.estimator.attitudeAt.set
}
