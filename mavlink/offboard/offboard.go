// Package offboard is one flight of a PX4 vehicle: the go or no-go, taking
// control, the flight itself, and giving the vehicle back.
//
// A plan, a program and the sticks are sources of setpoints to the same flight. It has one
// table of stages, which says who flies, one list of hazards, and one hand-back. The control
// thread runs on the samples' own times. All that must wait for an answer runs beside it.
package offboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/mavlink/follow"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// PX4Law names stock PX4 as a law. Its own loops follow the plan's positions,
// velocities and accelerations, or its attitudes.
const PX4Law = "px4"

// DefaultHeight is how far a vehicle climbs, m, when it starts on the ground.
const DefaultHeight = 5

// DefaultTimeout is how long PX4 is given to become fit to fly.
const DefaultTimeout = 20 * time.Second

// DefaultMinHeight is the floor, m, above the home position or a rangefinder's ground.
const DefaultMinHeight = 1

// DefaultSilence is how long a flight goes on without a good sample.
const DefaultSilence = 200 * time.Millisecond

const (
	defaultSpool     = 1500 * time.Millisecond // longer than PX4's default COM_SPOOLUP_TIME
	maxPositionError = 5                       // m: a position loop that is this far off has lost the vehicle
	notableDepth     = 0.1                     // m below the start, from which the pilot is told of it
)

// Config describes a flight. Either Plan or Follow is required. With no airframe, or
// with Controller.Untold, the vehicle is found out from PX4's parameters and in flight.
type Config struct {
	// Controller's Law may be [PX4Law]. Its Output, Airframe.Autopilot, Limits.HandBack
	// and Limits.Stray are filled in, and its Period grows to fit a slow link.
	Controller controller.Config
	Plan       Plan
	Follow     *Follow
	Score      score.Config // its View and Rotors are filled in

	// Parameters replace PX4's own until the flight is over. Only SITL takes them.
	Parameters map[string]float64

	// Arm selects Offboard and arms. Without it the pilot must do both.
	Arm bool
	// Guard, if set, runs before Offboard is selected. Its error forbids arming.
	Guard func(context.Context) error

	Height float64       // m, of the climb from the ground; [DefaultHeight] if zero
	Spool  time.Duration // at idle before lifting off; 1.5 s if zero
	// MinHeight is the floor, m, that only a take-off and a landing go below; [DefaultMinHeight] if nil.
	MinHeight *float64
	// Stay holds the vehicle near its start during a plan of attitudes, and brings
	// it back afterwards. Otherwise it drifts with the wind and lands where it is.
	Stay bool

	Timeout  time.Duration // for PX4 to become fit to fly, on its clock; [DefaultTimeout] if zero
	RealTime bool          // ask the system for real-time priority
	Lockstep bool          // the vehicle's clock waits for us, so that a silence of seconds is no fault

	// The rest are optional. Truth and Started run on the control thread.
	Truth   func() flight.Truth // if nil, that of PX4's own simulator, where there is one
	Started func()              // the plan begins
	Ended   func()              // the control loop has stopped; the hand-back or the landing follows
	Say     func(string)        // progress and warnings, from any goroutine
}

func (c *Config) complete() {
	if c.Controller.Airframe.Rotors.Count == 0 {
		c.Controller.Airframe, _ = flight.Guess(flight.QuadX(), flight.Autopilot{}) // which is valid
		c.Controller.Untold = true
	}
	c.Controller.Output, c.Controller.Limits.HandBack = flight.BodyRates, true
	if c.Controller.Law == PX4Law {
		c.Controller.Output = flight.PositionTarget
	}
	c.Controller.Limits.Stray = maxPositionError
	c.Controller.Period = cmp.Or(c.Controller.Period, flight.DefaultPeriod)
	c.Controller.Limits.Silence = cmp.Or(c.Controller.Limits.Silence, DefaultSilence)
	c.Height = cmp.Or(c.Height, DefaultHeight)
	c.Spool = cmp.Or(c.Spool, defaultSpool)
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	if c.Say == nil {
		c.Say = func(string) {}
	}
	if c.Guard == nil {
		c.Guard = func(context.Context) error { return nil }
	}
	for _, hook := range []*func(){&c.Started, &c.Ended} {
		if *hook == nil {
			*hook = func() {}
		}
	}
}

func (c *Config) floor() float64 {
	if c.MinHeight == nil {
		return DefaultMinHeight
	}
	return *c.MinHeight
}

// Validate names what in the plan is beyond the limits or the airframe. It needs
// no vehicle, so it can run before connecting.
func (c Config) Validate() error {
	c.complete()
	_, err := c.checkPlan()
	return err
}

// checkPlan checks the plan, and returns how far the flight goes below its start, m.
func (c *Config) checkPlan() (depth float64, err error) {
	switch {
	case c.Follow == nil:
		return c.Plan.check(c)
	case c.Arm:
		return 0, errors.New("when following, only the program or the pilot arms")
	}
	return 0, nil
}

// Flight is one that has passed its checks. It can be flown once.
type Flight struct {
	// Controller is the configuration that will fly, for a recording's header.
	Controller controller.Config
	Report     Report

	cfg     Config
	vehicle *px4.Vehicle
	control *controller.Controller
	depth   float64 // m, that the plan goes below its start
	flown   bool
	// abandoned says that the law has blocked, and may still have the controller.
	abandoned bool
}

// Prepare sets the vehicle's streams, waits until it is fit to fly and runs the
// checks. It changes no mode and does not arm. A no-go is an error.
func Prepare(ctx context.Context, v *px4.Vehicle, cfg Config) (*Flight, error) {
	guarded := cfg.Guard != nil
	cfg.complete()
	v.ReportPauses(cfg.Say)
	depth, err := cfg.checkPlan()
	if err != nil {
		return nil, err
	}
	named := &cfg.Controller.Airframe
	if cfg.Controller.Untold {
		named = nil
	}
	report, err := Check(ctx, v, Needs{
		Period: cfg.Controller.Period, Airframe: named, Timeout: cfg.Timeout,
		Ready: cfg.Arm, Arm: cfg.Arm, Guarded: guarded, Say: cfg.Say,
		Later: cfg.Follow != nil, Relay: cfg.Follow != nil && cfg.Follow.Program != nil, Parameters: follow.Parameters(),
	})
	cfg.Follow.check(&report)
	if len(cfg.Parameters) > 0 && !report.Status.Virtual() {
		report.add("vehicle", NoGo, "fly it in SITL", "this flight would change a flight controller's parameters")
	}
	if err = cmp.Or(err, report.Err()); err != nil {
		return nil, err
	}
	maps.Copy(report.Parameters, cfg.Parameters)
	if cfg.Truth == nil && report.Status.Virtual() && v.Baud() == 0 {
		if err := v.StreamTruth(ctx, report.period, report.Parameters[inGazebo] == 1); err != nil {
			return nil, err
		}
	}
	for _, f := range report.Findings {
		if f.Verdict == Warning && !f.onlyIfReal {
			cfg.Say("warning: " + f.String())
		}
	}

	if report.mixed != nil {
		cfg.Controller.Airframe = *report.mixed
	}
	if report.guess != nil {
		cfg.Controller.Airframe, cfg.Controller.Untold, cfg.Controller.NoProbe = *report.guess, true, false
		if depth, err = cfg.checkPlan(); err != nil {
			return nil, err
		}
	}

	m := &Flight{Controller: cfg.Controller, Report: report, cfg: cfg, vehicle: v, depth: depth}
	m.Controller.Period, m.Controller.Airframe.Autopilot, m.Controller.RoundTrip = report.period, report.Autopilot(), report.Status.RoundTrip
	m.Controller.Airframe.Loop.GyroCutoff = m.Controller.Airframe.Autopilot.GyroCutoff // PX4 sends the rate that its own loop uses
	m.Controller.CurrentPosition = true
	control := m.Controller
	if control.Law == PX4Law {
		control.Law = "pd" // which only holds the height under a plan of attitudes
	}
	if m.control, err = controller.New(control); err != nil {
		return nil, err
	}
	if !cfg.Arm && depth >= notableDepth {
		cfg.Say(fmt.Sprintf("the flight goes %.1f m below where it is taken over, so hand it over at %.1f m or more", depth, depth+cfg.floor()))
	}
	return m, nil
}

// Weights returns what the law has learned, or nil if it has no weights. It must
// not be called during the flight.
func (m *Flight) Weights() *controller.Weights {
	if m.abandoned {
		return nil
	}
	return m.control.Weights()
}

// Found returns the airframe as the vehicle was measured, and whether it was
// identified. It must not be called during the flight.
func (m *Flight) Found() (flight.Airframe, bool) {
	if m.abandoned {
		return m.Controller.Airframe, false
	}
	return m.control.Found()
}
