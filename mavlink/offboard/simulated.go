package offboard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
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

func (p pausable) Next(patience time.Duration) (flight.State, error) {
	const (
		poll       = 50 * time.Millisecond
		noticeable = 2 * time.Second
	)
	v := p.f.vehicle
	for waited := time.Duration(0); v.OwnTime(); waited += poll {
		state, err := p.LiveSource.Next(poll)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return state, err
		}
		if err := p.stop(); err != nil {
			return state, err
		}
		if waited == noticeable {
			p.f.news.tell(notice{text: "the simulation is paused: waiting for it", private: true})
		}
		patience = 0
	}
	// A program's link outlasts the simulator, which may be started again.
	if err := v.Stopped(); err != nil && (p.f.cfg.Follow == nil || p.f.cfg.Follow.relay == nil) {
		return flight.State{}, err
	}
	return p.LiveSource.Next(patience)
}

// lend gives the vehicle [Config.Parameters], and returns what gives it its own again.
func (m *Mission) lend(ctx context.Context) (restore func() error, err error) {
	// saving is how long PX4 may take to write a change to its file, from which it would start again.
	const saving = 2500 * time.Millisecond
	v, lent := m.vehicle, m.cfg.Parameters
	if len(lent) == 0 {
		return func() error { return nil }, nil
	}
	names := slices.Sorted(maps.Keys(lent))
	own, err := v.Parameters(ctx, names...)
	if err != nil {
		return nil, err
	}
	var pairs []string
	for _, name := range names {
		pairs = append(pairs, fmt.Sprintf("%s=%.6g", name, own[name]))
	}
	were := strings.Join(pairs, ", ")
	restore = func() error {
		ctx := context.WithoutCancel(ctx)
		err := v.SetParameters(ctx, own)
		if err == nil {
			err = v.Sleep(ctx, saving)
		}
		if err != nil {
			return fmt.Errorf("PX4 may still have this flight's parameters (%w): they were %s", err, were)
		}
		return nil
	}
	m.cfg.Say("changing PX4's parameters until the flight is over; they were " + were)
	if err := v.SetParameters(ctx, lent); err != nil {
		return nil, errors.Join(err, restore())
	}
	return restore, nil
}
