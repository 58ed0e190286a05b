package offboard_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const allowedPause = 5 * time.Minute

// mendedGazebo is gz_x500 after `check --fix`.
func mendedGazebo() standin.Config {
	return standin.Config{Gazebo: true, Params: map[string]float64{"NAV_DLL_ACT": 0, "SENS_GPS0_DELAY": 0}}
}

func once(act func(*faultScene)) func(*faultScene) {
	return func(f *faultScene) {
		if f.at(0) {
			act(f)
		}
	}
}

func TestSimulatedTimeIsItsOwn(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		c := faultCase{pause: allowedPause, strike: once(func(f *faultScene) { f.Pause(2 * time.Minute) })}
		c.px4.Script = func(v *standin.Vehicle) {
			// From before the checks until after the hand-back.
			if v.Time%(300*time.Millisecond) == 0 && v.Time > time.Second {
				v.Stall(700 * time.Millisecond)
			}
		}
		var last time.Duration
		c.observe = func(tick *flight.Tick, _ bool) {
			if s := &tick.State; !t.Failed() && (s.Overdue > 0 || last > 0 && s.Time-last != standin.Step) {
				t.Errorf("the tick after %v is of %v, and %v overdue", last, s.Time, s.Overdue)
			}
			last = tick.State.Time
		}
		c.fly(t, from).flewOn(t, faultTolerance)
	})
}

func TestPauseAtEachChangeOfMode(t *testing.T) {
	var changes int
	c := faultCase{pause: allowedPause, ground: true, duration: 3 * time.Second, adjust: func(c *offboard.Config) { c.Arm = true }}
	c.px4.Faults.Delay = 2 * standin.Step // so that the pause comes before the answer
	c.px4.Script = func(v *standin.Vehicle) {
		if len(v.Modes) > changes {
			changes = len(v.Modes)
			v.Stall(10 * time.Second)
		}
	}
	if got := c.fly(t, plan); got.err != nil || !got.Landed || changes < 2 {
		t.Errorf("%q, error %v, after %d changes", got.Outcome, got.err, changes)
	}
}

func TestHandBackStreamsOnAfterAPause(t *testing.T) {
	got := faultCase{pause: allowedPause, px4: standin.Config{Params: map[string]float64{"COM_OF_LOSS_T": 0.15}}, strike: func(f *faultScene) {
		f.Faults.Ignore = nil
		switch {
		case f.at(0):
			f.interrupt()
		case f.at(40 * time.Millisecond):
			f.Pause(time.Second)
		}
		if f.since < 500*time.Millisecond {
			f.Faults.Ignore = []common.MAV_CMD{common.MAV_CMD_DO_SET_MODE}
		}
	}}.fly(t, plan)
	got.handedBack(t, "interrupted", time.Second)
}

func TestPauseBehindARouter(t *testing.T) {
	routed := standin.Config{Release: 16, Faults: standin.Faults{Routed: true}}
	faultCase{px4: routed, pause: allowedPause, duration: 3 * time.Second, strike: once(func(f *faultScene) { f.Pause(time.Minute) })}.fly(t, plan).flewOn(t, faultTolerance)
}

func TestSimulationAtAnySpeed(t *testing.T) {
	for _, speed := range []float64{0.1, 20} {
		got := faultCase{px4: standin.Config{Speed: speed}, pause: allowedPause, ground: true, duration: 3 * time.Second, adjust: func(c *offboard.Config) { c.Arm = true }}.fly(t, plan)
		if got.flewOn(t, faultTolerance); !got.Landed || got.Loop.Overdue > 0 {
			t.Errorf("at %g times real time, landed is %t, with %d ticks overdue", speed, got.Landed, got.Loop.Overdue)
		}
	}
}

func TestBoardGetsNoPause(t *testing.T) {
	faultCase{px4: board(map[string]float64{"COM_OF_LOSS_T": 0.5}), pause: allowedPause, strike: once(func(f *faultScene) { f.Stall(400 * time.Millisecond) })}.
		fly(t, plan).handedBack(t, "stale data", time.Second)
}

func TestSimulatedSamplesThatFailAreNoPause(t *testing.T) {
	const attitudeID = 31
	faultCase{pause: allowedPause, scenario: "hover", strike: func(f *faultScene) {
		if f.since < 700*time.Millisecond {
			f.SetInterval(attitudeID, -1)
		} else if f.at(700 * time.Millisecond) {
			f.SetInterval(attitudeID, 4000)
		}
	}}.fly(t, plan).handedBack(t, "stale data", time.Second)
}

func TestSimulatedLinkMayLagBriefly(t *testing.T) {
	lag := func(length time.Duration) faultCase {
		return faultCase{pause: allowedPause, scenario: "hover", law: "pd", strike: func(f *faultScene) {
			if f.Faults.Delay = 0; f.since < length {
				f.Faults.Delay = 44 * time.Millisecond
			}
		}}
	}
	lag(250*time.Millisecond).fly(t, plan).flewOn(t, 3*faultTolerance)
	lag(time.Minute).fly(t, plan).handedBack(t, "handed back", 2*time.Second)
}

func TestSlowStepIsJudgedOnTheSimulatorsClock(t *testing.T) {
	slow := func(stall time.Duration) faultFlight {
		var block, release chan struct{}
		return faultCase{pause: allowedPause, scenario: "hover", adjust: func(cfg *offboard.Config) {
			block, release = make(chan struct{}), make(chan struct{})
			cfg.Controller.NewLaw = func(controller.Config) (controller.Law, error) { return stuck{block, release}, nil }
		}, strike: once(func(f *faultScene) {
			close(block)
			f.Stall(stall)
			time.AfterFunc(time.Second, func() { close(release) })
		})}.fly(t, plan)
	}
	slow(time.Second).flewOn(t, 3*faultTolerance)
	if got := slow(0); !strings.Contains(got.Outcome.String(), "must not block") || got.px4.StaleRate > 220*time.Millisecond {
		t.Errorf("%q, after one body rate for %v", got.Outcome, got.px4.StaleRate)
	}
}

func TestStoppedSimulationEndsTheFlight(t *testing.T) {
	const ever = 24 * time.Hour
	for name, c := range map[string]struct {
		stop   func(*faultScene)
		within time.Duration
	}{
		"PX4 is closed":    {func(f *faultScene) { f.Stall(ever) }, 30 * time.Second},
		"Gazebo is closed": {func(f *faultScene) { f.Pause(ever) }, allowedPause + 15*time.Second},
		"Ctrl-C in a pause": {func(f *faultScene) {
			f.Pause(ever)
			time.AfterFunc(10*time.Second, f.interrupt)
		}, 25 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			got := faultCase{pause: allowedPause, abandoned: true, strike: once(c.stop)}.fly(t, plan)
			if got.Outcome.Completed() || got.took > c.within || got.err != nil && (!errors.Is(got.err, mavlink.ErrStopped) || strings.Contains(got.err.Error(), "take over")) {
				t.Errorf("after %v: %q, error %v", got.took, got.Outcome, got.err)
			}
		})
	}
}

func TestAClosedSimulatorIsSuspectedAtOnceInTheLanding(t *testing.T) {
	var pausedAt, toldAt time.Time
	c := faultCase{pause: allowedPause, ground: true, duration: 3 * time.Second}
	told := make(chan time.Time, 1)
	c.adjust = func(c *offboard.Config) {
		c.Arm, c.Say = true, func(text string) {
			if strings.Contains(text, "has been closed") {
				told <- time.Now()
			}
		}
	}
	c.px4.Script = func(v *standin.Vehicle) {
		if v.Mode == standin.Land && pausedAt.IsZero() {
			pausedAt = time.Now()
			v.Pause(time.Minute)
		}
	}
	c.fly(t, plan)
	if len(told) > 0 {
		toldAt = <-told
	}
	if after := toldAt.Sub(pausedAt); after < time.Second || after > 4*time.Second {
		t.Errorf("the user was told after %v", after)
	}
}

func TestStockGazeboNeedsOneFix(t *testing.T) {
	checked(t, standin.Config{Gazebo: true}, 0, func(r offboard.Report, v *px4.Vehicle, again func() offboard.Report) {
		fixes := r.Fixes()
		for _, name := range []string{"NAV_DLL_ACT", "SENS_GPS0_DELAY"} {
			if value, offered := fixes[name]; !offered || value != 0 {
				t.Errorf("%s is not mended by %v", name, fixes)
			}
		}
		if _, shortened := fixes["COM_OF_LOSS_T"]; shortened || r.Go() || !strings.Contains(r.Err().Error(), "check --fix") {
			t.Errorf("the fixes are %v, for %v", fixes, r.Err())
		}
		if err := v.SetParameters(context.Background(), fixes); err != nil {
			t.Fatal(err)
		}
		if r = again(); !r.Go() || len(r.Fixes()) > 0 {
			t.Errorf("after the fixes:\n%s", complaints(&r))
		}
	})
}

func TestGazebosFixesReachNothingElse(t *testing.T) {
	onBoard := board(nil)
	onBoard.Gazebo = true // its parameters, loaded by mistake
	for name, cfg := range map[string]standin.Config{
		"a board":           onBoard,
		"another simulator": {Params: map[string]float64{"SENS_GPS0_DELAY": 110}},
	} {
		checked(t, cfg, 0, func(r offboard.Report, _ *px4.Vehicle, _ func() offboard.Report) {
			_, station := r.Fixes()["NAV_DLL_ACT"]
			if _, delay := r.Fixes()["SENS_GPS0_DELAY"]; station || delay {
				t.Errorf("%s is offered %v", name, r.Fixes())
			}
		})
	}
}

func TestTrueErrorsComeFromPX4sSimulator(t *testing.T) {
	c := faultCase{px4: mendedGazebo(), scenario: "figure8", duration: 10 * time.Second}
	c.px4.Params["SENS_GPS0_DELAY"] = 110
	truths := map[time.Duration]flight.Truth{}
	var ticks []flight.Tick
	c.px4.Script = func(v *standin.Vehicle) { truths[v.Time] = v.Truth }
	c.observe = func(tick *flight.Tick, _ bool) { ticks = append(ticks, *tick) }
	got := c.fly(t, plan)

	var scored, squares, misses, mostTurned float64
	for _, tick := range ticks {
		if truth := truths[tick.State.Time]; tick.Scored {
			scored, squares = scored+1, squares+r3.Norm2(r3.Sub(truth.Position, tick.Setpoint.Position))
			misses += r3.Norm2(r3.Sub(truth.Position, tick.Truth.Position))
			mostTurned = max(mostTurned, truth.Attitude.To(tick.Truth.Attitude).Angle())
		}
	}
	want, miss := math.Sqrt(squares/scored), math.Sqrt(misses/scored)
	if !(math.Abs(float64(got.TruePosition)-want) < 0.01) || want < 2*float64(got.Position) || miss > 0.02 || mostTurned > 0.5*flight.Degree {
		t.Errorf("the true error of %.3f m is given as %.3f, and the estimate's as %.3f; the truth is %.3f m off, and up to %.2f°",
			want, got.TruePosition, got.Position, miss, mostTurned/flight.Degree)
	}
	if silent := (faultCase{duration: 3 * time.Second, scenario: "hover"}).fly(t, plan); silent.TruePosition.Known() {
		t.Errorf("a simulator that tells nothing has a true error of %v", silent.TruePosition)
	}
}

func TestAirframeAllowsForPX4sOtherArms(t *testing.T) {
	faultCase{px4: mendedGazebo(), adjust: func(c *offboard.Config) { c.Controller.Law = "adaptive" }}.fly(t, plan).respondsAsDescribed(t)
}

func (f faultFlight) respondsAsDescribed(t *testing.T) {
	t.Helper()
	f.flewOn(t, faultTolerance)
	if r := f.last.Response; !f.last.Identified || math.Abs(r[0]/r[1]-1) > 0.2 {
		t.Errorf("it responds %.2f times as strongly as its airframe in roll, and %.2f in pitch", r[0], r[1])
	}
}

func TestParametersAreLentOnlyToSITL(t *testing.T) {
	raised := px4loop.Raised()
	lend := func(c *offboard.Config) { c.Parameters = raised }
	for name, strike := range map[string]func(*faultScene){"completed": func(*faultScene) {}, "interrupted": func(f *faultScene) { f.interrupt() }} {
		first, during, last := map[string]float64{}, map[string]float64{}, map[string]float64{}
		read := func(v *standin.Vehicle, into map[string]float64) {
			for name := range raised {
				into[name] = v.Param(name)
			}
		}
		got := faultCase{
			law: offboard.PX4Law, scenario: "hover", duration: 3 * time.Second, sets: 2 * len(raised), adjust: lend,
			strike: once(func(f *faultScene) { read(f.Vehicle, during); strike(f) }),
			px4: standin.Config{Params: map[string]float64{"MPC_XY_P": 1.25}, Script: func(v *standin.Vehicle) {
				if read(v, last); len(first) == 0 {
					read(v, first)
				}
			}},
		}.fly(t, plan)
		same := func(a, b float64) bool { return float32(a) == float32(b) }
		if got.Outcome.String() != name || got.err != nil || !maps.EqualFunc(during, raised, same) || !maps.EqualFunc(last, first, same) {
			t.Errorf("%q, error %v: it had %v, flew with %v and was left with %v", got.Outcome, got.err, first, during, last)
		}
	}
	if got := (faultCase{px4: board(nil), law: offboard.PX4Law, adjust: lend}).fly(t, plan); !got.declined || !strings.Contains(got.err.Error(), "SITL") {
		t.Errorf("a board: %q, error %v", got.Outcome, got.err)
	}
}
