package offboard_test

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/internal/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/scenario"
)

// faultCase is one flight of the stand-in, in real time and in wind, with the
// limits of `flightctl fly`. A pilot hands it over in a hover at 20 m, unless it
// starts on the ground.
type faultCase struct {
	px4      standin.Config
	ground   bool
	law      string        // adaptive if empty
	scenario string        // attitude if empty
	duration time.Duration // 6 s if zero
	linger   time.Duration // that the stand-in flies on afterwards, beyond 3 s
	adjust   func(*offboard.Config)
	relapses bool // PX4 returns to Offboard by itself

	// strike runs before each of the stand-in's steps, from 2 s into the scenario.
	strike func(f *faultScene)
}

// faultScene is what a fault can act on.
type faultScene struct {
	*standin.Vehicle
	cable *standin.Cable
	since time.Duration // the fault began
}

func (f *faultScene) at(d time.Duration) bool { return f.since == d }

// faultFlight is how a case ended.
type faultFlight struct {
	offboard.Result
	err      error
	declined bool // before any setpoint was sent
	score    scenario.Result
	px4      standin.Status // some seconds after the end
	link     mavlink.Counters
	struck   time.Duration // when the fault began, on the stand-in's clock
	left     time.Duration // when it left offboard
	last     flight.Status // of the last scored tick
}

const (
	faultOnset   = 2 * time.Second
	faultMaxRate = 20 // rad/s: well beyond a flip's, and within a gyro's range
)

// fly checks what must hold whatever the fault, and leaves the rest to the caller.
func (c faultCase) fly(t *testing.T) (got faultFlight) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int64
		var ready atomic.Bool
		cable := standin.NewCable()
		setup := c.px4
		setup.Wind, setup.Seed = cmp.Or(setup.Wind, 8), cmp.Or(setup.Seed, 101)
		if !c.ground {
			setup.Height = cmp.Or(setup.Height, 20)
		}
		setup.Script = func(v *standin.Vehicle) {
			if c.px4.Script != nil {
				c.px4.Script(v)
			}
			if !c.ground && ready.Load() && v.Setpoints > 50 && len(v.Modes) == 0 {
				v.SetMode(standin.Offboard)
			}
			if v.Mode == standin.Offboard {
				got.left = v.Time
			}
			if start := time.Duration(started.Load()); start > 0 && v.Time >= start+faultOnset {
				got.struck = cmp.Or(got.struck, v.Time)
				if c.strike != nil {
					c.strike(&faultScene{v, cable, v.Time - got.struck})
				}
			}
		}
		autopilot := standin.Start(t, setup, cable)
		link, err := px4.Connect(t.Context(), "cable", mavlink.Options{Dial: cable.Dial})
		if err != nil {
			t.Fatal(err)
		}
		defer link.Close()

		cfg := c.config(t)
		cfg.Started = func() { started.Store(int64(autopilot.Status().Time)) }
		m, err := offboard.Prepare(t.Context(), link, cfg)
		if got.err, got.declined = err, err != nil; !got.declined {
			ready.Store(true)
			got.Result, got.err = m.Fly(t.Context(), func(tick *flight.Tick) {
				faultCheckCommand(t, tick)
				if tick.Scored {
					got.last = tick.Status
				}
			})
			got.score = got.Result.Result
		}
		time.Sleep(3*time.Second + c.linger)
		autopilot.Close()
		got.px4, got.link = autopilot.Status(), link.Counters()
	})
	t.Logf("%q, error %v; modes %v, %d failsafes; tilt error %.2f°, peak error %.1f°, peak tilt %.0f°, peak command %.1f rad/s, %d interventions",
		got.Outcome, got.err, got.px4.Modes, got.px4.Failsafes, got.score.TiltDeg, got.score.PeakDeg,
		got.px4.PeakTilt/flight.Degree, got.px4.PeakRate, got.score.Interventions)

	s := &got.px4
	if s.BadSetpoints > 0 || s.PeakRate > faultMaxRate {
		t.Errorf("%d setpoints were not finite or were out of range, and one asked for %.1f rad/s", s.BadSetpoints, s.PeakRate)
	}
	if first := slices.Index(s.Modes, standin.Offboard); first >= 0 && !c.relapses && s.Armed && slices.Contains(s.Modes[first+1:], standin.Offboard) || s.Mode == standin.Offboard && s.Armed {
		t.Errorf("it came back to offboard, or was left in it: %v", s.Modes)
	}
	if s.Armings > 0 && !c.ground || s.Armings > 1 || s.ParamSets > 0 {
		t.Errorf("it was armed %d times, and %d parameters were set", s.Armings, s.ParamSets)
	}
	return got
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

// handedBack fails the test unless we put PX4 in Hold, in time and for the reason given.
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
