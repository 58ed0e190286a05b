package offboard_test

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/follow"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/scenario"
)

// source is where a flight's setpoints come from.
type source string

const (
	plan    source = "plan"
	program source = "program"
	sticks  source = "sticks"
)

// eachSource runs a test for every source, since one flight must keep the same rules for all.
func eachSource(t *testing.T, test func(*testing.T, source)) {
	t.Helper()
	for _, from := range []source{plan, program, sticks} {
		if from != sticks || !testing.Short() {
			t.Run(string(from), func(t *testing.T) { test(t, from) })
		}
	}
}

// faultCase is one flight of the stand-in, in real time and in wind, with the
// limits of `flightctl fly`. A pilot hands it over in a hover at 20 m, unless it
// starts on the ground. A program and the sticks hold still for the scenario
// hover, and circle for any other, until they are interrupted.
type faultCase struct {
	px4       standin.Config
	ground    bool
	law       string        // adaptive if empty
	scenario  string        // attitude if empty
	duration  time.Duration // 6 s if zero
	linger    time.Duration // that the stand-in flies on afterwards, beyond 3 s
	limit     time.Duration // on the stand-in's clock, after which the flight is interrupted; a minute if zero
	settling  time.Duration // on the stand-in's clock, before the pilot hands it over
	pause     time.Duration // that a simulation is allowed
	sets      int           // parameters that the case itself sets
	adjust    func(*offboard.Config)
	abandoned bool // PX4 stops for good, and so may be left in Offboard
	relapses  bool // PX4 returns to Offboard by itself

	// strike runs before each of the stand-in's steps, from 2 s into the scenario.
	strike func(f *faultScene)
	// observe sees each tick, and whether the fault has begun.
	observe func(tick *flight.Tick, struck bool)
}

// faultScene is what a fault can act on.
type faultScene struct {
	*standin.Vehicle
	cable     *standin.Cable
	interrupt func()
	since     time.Duration // the fault began
}

func (f *faultScene) at(d time.Duration) bool { return f.since == d }

// faultFlight is how a case ended.
type faultFlight struct {
	offboard.Result
	from     source
	err      error
	declined bool // before any setpoint was sent
	score    scenario.Result
	px4      standin.Status // some seconds after the end
	link     mavlink.Counters
	struck   time.Duration // when the fault began, on the stand-in's clock
	left     time.Duration // when it left Offboard or, under a program, our law
	took     time.Duration // by Fly, on the bubble's wall clock
	flying   bool          // our law still was, when a live source was interrupted
	last     flight.Status // of the last scored tick
}

const (
	faultOnset   = 2 * time.Second
	faultMaxRate = 20 // rad/s: well beyond a flip's, and within a gyro's range
)

// fly checks what must hold whatever the fault, and leaves the rest to the caller.
func (c faultCase) fly(t *testing.T, from source) (got faultFlight) {
	t.Helper()
	got.from = from
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		var ready, struck atomic.Bool
		cable := standin.NewCable()
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		cfg, setup := c.config(t), c.vehicle(from)
		setup.Script = func(v *standin.Vehicle) {
			if c.px4.Script != nil {
				c.px4.Script(v)
			}
			if !c.ground && ready.Load() && v.Setpoints > 50 && len(v.Modes) == 0 && v.Time >= c.settling {
				v.SetMode(standin.Offboard)
			}
			if v.Mode == standin.Offboard && (from != program || v.OnBodyRates()) {
				got.left = v.Time
			}
			start := time.Duration(started.Load())
			if from == sticks {
				v.Sticks = c.sticks(v, start)
			}
			if v.Time == cmp.Or(c.limit, time.Minute+c.duration) {
				interrupt()
			}
			if start > 0 && from != plan && v.Time == start+cfg.Plan.Duration {
				got.flying = v.OnBodyRates()
				interrupt()
			}
			if start > 0 && v.Time >= start+faultOnset {
				got.struck = cmp.Or(got.struck, v.Time)
				if struck.Store(true); c.strike != nil {
					c.strike(&faultScene{v, cable, interrupt, v.Time - got.struck})
				}
			}
		}
		autopilot := standin.Start(t, setup, cable)
		link, err := px4.Connect(t.Context(), "cable", mavlink.Options{Dial: cable.Dial, Component: follow.Component, Pause: c.pause})
		if err != nil {
			t.Fatal(err)
		}
		defer link.Close()

		begin := func(after time.Duration) { started.CompareAndSwap(0, int64(autopilot.Status().Time+after)) }
		switch from {
		case plan:
			cfg.Started = func() { begin(0) }
		case program:
			p, conn := standin.NewProgram(t)
			cfg.Follow = &offboard.Follow{Program: func(context.Context) (io.ReadWriteCloser, error) { return conn, nil }}
			go c.program(ctx, p, autopilot, &ready)
		case sticks:
			cfg.Follow = &offboard.Follow{}
		}
		m, err := offboard.Prepare(ctx, link, cfg)
		if got.err, got.declined = err, err != nil; !got.declined {
			ready.Store(true)
			began := time.Now()
			got.Result, got.err = m.Fly(ctx, func(tick *flight.Tick) {
				faultCheckCommand(t, tick)
				if tick.Scored {
					got.last = tick.Status
					begin(time.Second)
				}
				if c.observe != nil {
					c.observe(tick, struck.Load())
				}
			})
			got.score, got.took = got.Result.Result, time.Since(began)
		}
		interrupt()
		time.Sleep(3*time.Second + c.linger)
		autopilot.Close()
		got.px4, got.link = autopilot.Status(), link.Counters()
	})
	if got.flying && got.Outcome.Ending == flight.Interrupted {
		got.Outcome.Ending = flight.Completed
	}
	t.Logf("%q, error %v; modes %v, %d failsafes; tilt error %.2f°, peak error %.1f°, peak tilt %.0f°, peak command %.1f rad/s, %d interventions",
		got.Outcome, got.err, got.px4.Modes, got.px4.Failsafes, got.score.TiltDeg, got.score.PeakDeg,
		got.px4.PeakTilt/flight.Degree, got.px4.PeakRate, got.score.Interventions)

	s := &got.px4
	if s.BadSetpoints > 0 || s.PeakRate > faultMaxRate {
		t.Errorf("%d setpoints were not finite or were out of range, and one asked for %.1f rad/s", s.BadSetpoints, s.PeakRate)
	}
	if first := slices.Index(s.Modes, standin.Offboard); first >= 0 && !c.relapses && (from == plan || s.Failsafes == 0) && s.Armed && slices.Contains(s.Modes[first+1:], standin.Offboard) || s.Mode == standin.Offboard && s.Armed && !c.abandoned {
		t.Errorf("it came back to offboard, or was left in it: %v", s.Modes)
	}
	if s.Armings > 0 && !c.ground || s.Armings > 1 || s.ParamSets != c.sets {
		t.Errorf("it was armed %d times, and %d parameters were set", s.Armings, s.ParamSets)
	}
	return got
}

func (c faultCase) vehicle(from source) standin.Config {
	setup := c.px4
	setup.Wind, setup.Seed = cmp.Or(setup.Wind, 8), cmp.Or(setup.Seed, 101)
	if !c.ground {
		setup.Height = cmp.Or(setup.Height, 20)
	}
	setup.Params = map[string]float64{}
	if from == sticks {
		setup.Params = map[string]float64{"RC_MAP_FLTMODE": 5, "COM_FLTMODE1": 2}
	}
	maps.Copy(setup.Params, c.px4.Params)
	return setup
}

// circling is the angular rate of the live sources' circles, rad/s.
const circling = 1.5

func (c faultCase) sticks(v *standin.Vehicle, start time.Duration) standin.Sticks {
	if c.scenario == "hover" || start == 0 || v.Mode != standin.Offboard {
		return standin.Sticks{Throttle: v.Sticks.Throttle}
	}
	sin, cos := math.Sincos(circling * v.Time.Seconds())
	return standin.Sticks{Roll: 0.6 * sin, Pitch: 0.6 * cos, Throttle: v.Sticks.Throttle}
}

// program plans from where the vehicle is when flightctl is ready.
func (c faultCase) program(ctx context.Context, p *standin.Program, a *standin.Autopilot, ready *atomic.Bool) {
	const period = 20 * time.Millisecond
	for ctx.Err() == nil && !ready.Load() {
		time.Sleep(period)
	}
	from := a.Status().Truth.Position
	for t := 0.0; ctx.Err() == nil; t += period.Seconds() {
		if c.scenario == "hover" {
			p.Send(standin.LocalSetpoint(from))
		} else {
			sin, cos := math.Sincos(circling * t)
			p.Send(standin.LocalSetpoint(r3.Add(from, r3.Vec{X: 1 - cos}), r3.Vec{X: circling * sin}, r3.Vec{X: circling * circling * cos}))
		}
		time.Sleep(period)
	}
}

func (c faultCase) config(t *testing.T) offboard.Config {
	t.Helper()
	airframe := c.px4.Airframe
	var err error
	if airframe.Mass == 0 {
		if airframe, err = flight.BuiltIn("x500"); err != nil {
			t.Fatal(err)
		}
	}
	s, err := scenario.Named(cmp.Or(c.scenario, "attitude"))
	if err != nil {
		t.Fatal(err)
	}
	cfg := offboard.Config{
		Controller: controller.Config{Airframe: airframe, Law: c.law, Limits: controller.Limits{Tilt: 60 * flight.Degree, Distance: 30}},
		Plan:       offboard.Plan{Duration: cmp.Or(c.duration, 6*time.Second), Unscored: faultOnset},
		Stay:       true,
		Score:      score.Config{HeadingFree: true},
	}
	if cfg.Plan.Setpoint, err = s.Reference(&airframe, 101); err != nil {
		t.Fatal(err)
	}
	if c.adjust != nil {
		c.adjust(&cfg)
	}
	return cfg
}

func faultCheckCommand(t *testing.T, tick *flight.Tick) {
	c := &tick.Command
	if !t.Failed() && (!flight.Finite(c.Rate) || math.IsNaN(c.Throttle) || c.Throttle < 0 || c.Throttle > 1) {
		t.Errorf("at %v the command is %v rad/s at a throttle of %v", tick.State.Time, c.Rate, c.Throttle)
	}
}

// flewOn fails the test unless the scenario was flown to its end, within an RMS tilt error.
func (f faultFlight) flewOn(t *testing.T, tiltDeg float64) {
	t.Helper()
	if f.err != nil || !f.Outcome.Completed() || f.px4.Failsafes > 0 {
		t.Errorf("it should have flown on, but: %q, error %v, %d failsafes", f.Outcome, f.err, f.px4.Failsafes)
	} else if float64(f.score.TiltDeg) > tiltDeg {
		t.Errorf("the tilt error is %.2f°, over %g°", f.score.TiltDeg, tiltDeg)
	}
	f.upright(t)
}

// handedBack fails the test unless PX4 got the vehicle in time and for the reason given, and ended in Hold.
// It flies on under a program until that is interrupted.
func (f faultFlight) handedBack(t *testing.T, why string, within time.Duration) {
	t.Helper()
	if f.err != nil || !strings.Contains(f.Outcome.String(), why) || f.px4.Mode != standin.Hold || f.px4.Failsafes > 0 {
		t.Errorf("it should have been handed back for %s, but: %q, error %v, in %v after %d failsafes", why, f.Outcome, f.err, f.px4.Mode, f.px4.Failsafes)
	}
	if took := f.left - f.struck; took > within {
		t.Errorf("the hand-back took %v, over %v", took, within)
	}
	f.upright(t)
}

// upright fails the test if the vehicle turned over or hit the ground.
func (f faultFlight) upright(t *testing.T) {
	t.Helper()
	if f.px4.PeakTilt > 80*flight.Degree || f.px4.Impact > 1.5 {
		t.Errorf("it tilted by %.0f°, and met the ground at %.1f m/s", f.px4.PeakTilt/flight.Degree, f.px4.Impact)
	}
}
