package hil

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

type parameters = px4.Parameters

const (
	hoverParameter = "MPC_THR_HOVER"
	curveParameter = "THR_MDL_FAC"
	stockHover     = 0.5 // its default, which says nothing of the vehicle
)

// geometry tells PX4's allocator where the rotors are and how they spin.
func geometry(r *flight.Rotors) parameters {
	// PX4's default. It uses only proportions, and gives up on yaw altogether at a small rotor's true value.
	const yawArm = 0.05 // m
	p := parameters{px4.RotorCount: float64(r.Count)}
	for i, at := range r.Positions[:r.Count] {
		rotor := fmt.Sprint("CA_ROTOR", i)
		p[rotor+"_PX"], p[rotor+"_PY"], p[rotor+"_KM"] = at[0], at[1], r.Spins[i]*yawArm
	}
	return p
}

// wiring gives each motor the output of its own number.
func wiring(rotors int) parameters {
	const firstMotor = 101 // among PX4's output functions
	p := parameters{}
	for i := range rotors {
		p[fmt.Sprint("PWM_MAIN_FUNC", i+1)] = float64(firstMotor + i)
	}
	if kind, ok := map[int]common.MAV_TYPE{6: common.MAV_TYPE_HEXAROTOR, 8: common.MAV_TYPE_OCTOROTOR}[rotors]; ok {
		p["MAV_TYPE"] = float64(kind)
	}
	return p
}

// tuning returns what the vehicle's owner has changed from PX4's defaults. The rest
// is not ours to say, so that what a user has set in PX4 itself holds.
func (c *Config) tuning(world *sim.Config) parameters {
	rotors, owner := world.Airframe.Rotors.Count, world.Airframe.Autopilot.OrDefault()
	owner.Slew = cmp.Or(world.Flaws.Slew.Seconds(), owner.Slew)
	owner.GyroCutoff = cmp.Or(world.Flaws.Link.GyroCutoff, owner.GyroCutoff)
	owner.HoverThrottle = c.Controller.Airframe.Autopilot.HoverThrottle // no better than what the law is told
	p, stock := parameters(owner.Parameters(rotors)), flight.DefaultAutopilot().Parameters(rotors)
	maps.DeleteFunc(p, func(name string, value float64) bool { return value == stock[name] })

	if at := world.Flaws.IMUOffset; at.X != 0 || at.Y != 0 || at.Z != 0 {
		p["EKF2_IMU_POS_X"], p["EKF2_IMU_POS_Y"], p["EKF2_IMU_POS_Z"] = at.X, at.Y, at.Z
	}
	maps.Copy(p, c.Positioning.parameters(world))
	return p
}

// asked returns the parameters that the caller chose.
func (c *Config) asked() parameters {
	p := parameters{}
	if c.Controller.Law == scenario.RaisedLaw {
		maps.Copy(p, px4loop.Raised())
	}
	maps.Copy(p, c.Parameters)
	return p
}

// settings compares what is wanted with what the autopilot has.
type settings struct{ wanted, present parameters }

func readSettings(ctx context.Context, autopilot *px4.Vehicle, wanted parameters) (settings, error) {
	names := append(wanted.Names(), hoverParameter, curveParameter)
	present, err := autopilot.Parameters(ctx, slices.Compact(slices.Sorted(slices.Values(names)))...)
	return settings{wanted, present}, err
}

// changes leaves out what is already so, and what this version of PX4 does not have.
func (s settings) changes() parameters {
	p := maps.Clone(s.wanted)
	maps.DeleteFunc(p, func(name string, value float64) bool {
		now, has := s.present[name]
		return !has || float32(now) == float32(value)
	})
	return p
}

// addHoverThrottle replaces PX4's default with the throttle at which the airframe hovers.
func (s settings) addHoverThrottle(a *flight.Airframe) {
	if _, stated := s.wanted[hoverParameter]; stated || s.present[hoverParameter] != stockHover {
		return
	}
	curve, stated := s.wanted[curveParameter]
	if !stated {
		curve = s.present[curveParameter]
	}
	s.wanted[hoverParameter] = flight.ThrustCurve(curve, a.HoverSpeed())
}

// setUp gives SITL the parameters of the simulated vehicle, and notes how to undo that.
func (f *Flight) setUp(ctx context.Context) error {
	cfg, autopilot, rotors := &f.cfg, f.simulator.autopilot, &f.world.Airframe.Rotors
	wanted, asked := parameters{}, cfg.asked()
	if !cfg.KeepParameters {
		wanted = geometry(rotors)
		maps.Copy(wanted, wiring(rotors.Count))
		maps.Copy(wanted, cfg.tuning(&f.world))
	} else if err := f.checkSetUp(ctx); err != nil {
		return err
	}
	maps.Copy(wanted, asked)
	s, err := readSettings(ctx, autopilot, wanted)
	if err != nil {
		return err
	}
	for _, name := range parameters(cfg.Parameters).Names() {
		if _, has := s.present[name]; !has {
			return fmt.Errorf("this PX4 has no parameter %q", name)
		}
	}
	if !cfg.KeepParameters {
		s.addHoverThrottle(&f.world.Airframe)
	}
	changes := s.changes()
	if len(changes) == 0 {
		return nil
	}
	// Only a vehicle that is shown to be our simulation has its parameters touched.
	if err := f.simulator.checkSensors(ctx); err != nil {
		return err
	}
	cfg.say("setting %d of PX4's parameters for %s, until the flight is over", len(changes), f.world.Airframe.Name)
	f.undo = parameters{}
	for name := range changes {
		f.undo[name] = s.present[name]
	}
	return autopilot.SetParameters(ctx, changes)
}

// restoreParameters restores what setUp changed. It needs the simulator's clock to be running.
func (f *Flight) restoreParameters() {
	const timeout = 10 * time.Second // of the wall clock
	undo, autopilot := f.undo, f.simulator.autopilot
	f.undo = nil
	if len(undo) == 0 || f.dispose != nil {
		return
	}
	ctx, cancel := context.WithTimeout(f.healthy, timeout)
	defer cancel()
	if err := autopilot.Restore(ctx, undo); err != nil {
		f.cfg.say("warning: %v", err)
	}
}

// checkSetUp is for an autopilot whose parameters are not ours to change. It
// refuses one whose mixer does not fit the simulated vehicle, and names what else differs.
func (f *Flight) checkSetUp(ctx context.Context) error {
	a, autopilot := &f.world.Airframe, f.simulator.autopilot
	s, err := readSettings(ctx, autopilot, geometry(&a.Rotors))
	if err != nil {
		return err
	}
	wrong := s.changes()
	maps.DeleteFunc(wrong, func(name string, value float64) bool {
		const onAxis = 0.01 // m: a rotor this near an axis is on neither side of it
		sameSide := value*s.present[name] > 0 || math.Abs(value) < onAxis && !strings.HasSuffix(name, "_KM")
		return sameSide && name != px4.RotorCount
	})
	if len(wrong) > 0 {
		return fmt.Errorf("the autopilot is set up for other rotors than those of %s: set %s", a.Name, wrong)
	}
	if s, err = readSettings(ctx, autopilot, f.cfg.tuning(&f.world)); err == nil && len(s.changes()) > 0 {
		f.cfg.say("warning: PX4 keeps its own parameters, where this vehicle's owner would set %s", s.changes())
	}
	return err
}
