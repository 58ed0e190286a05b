package offboard_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// trial is one mission on the stand-in, in simulated time.
type trial struct {
	vehicle standin.Config
	mission offboard.Config
	// pilot, if set, acts beside the flight. started closes when the plan begins.
	pilot   func(a *standin.Autopilot, started <-chan struct{}, interrupt func())
	observe func(*flight.Tick)
	replay  bool // the observed ticks must give a new controller the same commands
}

type ending struct {
	offboard.Result
	err     error
	vehicle standin.Status // three seconds later
	said    string
	scored  int
	found   flight.Airframe
}

func x500(t *testing.T) flight.Airframe {
	t.Helper()
	return builtIn(t, "x500")
}

// skipIfShort marks a flight that takes seconds under the race detector, and has no goroutine that the others lack.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("a long flight")
	}
}

func (tr trial) fly(t *testing.T) (end ending) {
	t.Helper()
	cfg := tr.mission
	if cfg.Controller.Airframe.Name == "" {
		cfg.Controller.Airframe = x500(t)
	}
	if cfg.Plan.Setpoint == nil {
		cfg.Plan = offboard.Plan{Setpoint: trajectory.Hover(), Duration: 3 * time.Second}
	}
	synctest.Test(t, func(t *testing.T) {
		cable := standin.NewCable()
		autopilot := standin.Start(t, tr.vehicle, cable)
		v, err := px4.Connect(t.Context(), "stand-in", mavlink.Options{Dial: cable.Dial})
		if err != nil {
			t.Fatal(err)
		}
		defer v.Close()
		var mu sync.Mutex
		started := make(chan struct{})
		cfg.Started = func() { close(started) }
		cfg.Say = func(text string) {
			mu.Lock()
			defer mu.Unlock()
			end.said += text + "\n"
		}
		ctx, interrupt := context.WithTimeout(t.Context(), 3*time.Minute)
		defer interrupt()
		var pilot sync.WaitGroup
		var m *offboard.Flight
		if m, end.err = offboard.Prepare(ctx, v, cfg); end.err == nil {
			if tr.pilot != nil {
				pilot.Go(func() { tr.pilot(autopilot, started, interrupt) })
			}
			replay := func(*flight.Tick) {}
			if tr.replay {
				replay = replayer(t, m.Controller)
			}
			end.Result, end.err = m.Fly(ctx, func(tick *flight.Tick) {
				replay(tick)
				if tick.Scored {
					end.scored++
				}
				if tr.observe != nil {
					tr.observe(tick)
				}
			})
			end.found, _ = m.Found()
		}
		select {
		case <-started:
		default:
			close(started)
		}
		pilot.Wait()
		time.Sleep(3 * time.Second)
		end.vehicle = autopilot.Status()
	})
	if v := &end.vehicle; v.BadSetpoints > 0 || v.ParamSets > 0 || v.Failsafes > 0 {
		t.Errorf("%d bad setpoints, %d parameters set, %d failsafes", v.BadSetpoints, v.ParamSets, v.Failsafes)
	}
	return end
}

func replayer(t *testing.T, cfg controller.Config) func(*flight.Tick) {
	t.Helper()
	control, err := controller.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return func(tick *flight.Tick) {
		if again, _ := control.Step(tick.State, tick.Setpoint); again != tick.Command && !t.Failed() {
			t.Errorf("at %v the command was %v, and replays as %v", tick.State.Time, tick.Command, again)
		}
	}
}

func (e *ending) expect(t *testing.T, outcome string, mode standin.Mode, armed bool) {
	t.Helper()
	if !strings.Contains(e.Outcome.String(), outcome) || e.vehicle.Mode != mode || e.vehicle.Armed != armed {
		t.Fatalf("ended with %q (%v) in %v, armed %v; want %q in %v, armed %v\n%s", e.Outcome, e.err, e.vehicle.Mode, e.vehicle.Armed, outcome, mode, armed, e.said)
	}
}

func (e *ending) expectLanding(t *testing.T) {
	t.Helper()
	e.expect(t, "completed", standin.Hold, false)
	if away := r3.Norm(e.vehicle.Truth.Position); e.err != nil || !e.Landed || away > 1 || e.vehicle.Impact > 0.8 || e.vehicle.Armings != 1 {
		t.Errorf("landed %v, %.2f m away, at %.2f m/s, after %d armings: %v", e.Landed, away, e.vehicle.Impact, e.vehicle.Armings, e.err)
	}
}

func (e *ending) expectRefusal(t *testing.T, cause string) {
	t.Helper()
	if e.err == nil || !strings.Contains(e.err.Error(), cause) {
		t.Errorf("got the error %v, want %q", e.err, cause)
	}
	if e.vehicle.Armings > 0 || slices.Contains(e.vehicle.Modes, standin.Offboard) {
		t.Errorf("armed %d times, through the modes %v", e.vehicle.Armings, e.vehicle.Modes)
	}
}

func selectOffboard(a *standin.Autopilot) {
	time.Sleep(time.Second)
	a.Do(func(v *standin.Vehicle) { v.SetMode(standin.Offboard) })
}
