package offboard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// Needs says what a vehicle is checked for.
type Needs struct {
	Period   time.Duration    // between samples
	Airframe *flight.Airframe // nil if it is to be found in flight
	Timeout  time.Duration    // for the estimator to settle, on the vehicle's clock
	Ready    bool             // a disarmed vehicle must pass PX4's checks for arming
	Arm      bool             // we are to arm it
	Guarded  bool             // and will first make sure that it flies our simulator
	// Later leaves out the position estimate, which may depend on what we will relay.
	Later bool
	// Relay says that a program flies through us, and may be doing so already. Its streams keep their rates.
	Relay      bool
	Parameters []string // to read besides those that the checks use
	Say        func(string)
}

// Check finds out whether a link and its vehicle are fit to fly. It sets stream
// rates, until the link is closed, but changes no parameter or mode and never
// arms. A no-go is in the report; the error is for a check that could not be made.
func Check(ctx context.Context, v *px4.Vehicle, needs Needs) (Report, error) {
	r := Report{Status: v.Status(), period: needs.Period}
	switch s := &r.Status; {
	case !s.PX4:
		r.add("firmware", NoGo, "flightctl speaks only to PX4", "system %d is not a PX4 autopilot", s.System)
	case !s.Multicopter:
		r.add("vehicle", NoGo, "flightctl flies only multicopters", "system %d is of the type %s, not a multicopter", s.System, s.Type)
	case s.Ours() && !needs.Relay:
		// Even the streams are left as they are, since the other program depends on them.
		r.add("mode", NoGo, "select another mode first", "the vehicle is armed in Offboard, so another program is flying it")
	}
	if !r.Go() {
		return r, nil
	}
	if err := r.checkVehicle(ctx, v, &needs); err != nil || !r.Go() {
		return r, err
	}
	if needs.Relay {
		// The program's link is not disturbed for a law that could not fly anyway.
		early := Report{Status: r.Status, Simulated: r.Simulated, Parameters: r.Parameters}
		if early.checkFailsafes(); !early.Go() {
			r.Findings = append(r.Findings, early.Findings...)
			return r, nil
		}
	}
	if err := r.checkLink(ctx, v, &needs); err != nil {
		return r, err
	}
	linked := r.Go()
	r.checkLoops(needs.Airframe)
	r.checkFailsafes()
	r.checkGPSDelay()
	if !linked {
		return r, nil
	}
	err := r.checkState(ctx, v, &needs)
	return r, err
}

// checkVehicle reads what the vehicle is: its firmware, parameters and rotors.
func (r *Report) checkVehicle(ctx context.Context, v *px4.Vehicle, needs *Needs) error {
	firmware, err := v.Firmware(ctx)
	if err == nil {
		names := slices.Concat(flight.AutopilotParameters(), px4.AccuracyParameters(), failsafeParameters, needs.Parameters, []string{px4.RotorCount})
		if v.Status().Virtual() {
			names = append(names, simulatorParameters...)
		}
		slices.Sort(names)
		names = slices.Compact(names)
		r.Parameters, err = v.Parameters(ctx, names...)
	}
	if errors.Is(err, mavlink.ErrUnconfirmed) {
		r.add("link", NoGo, "", "%v", px4.ErrNoAnswer)
		return nil
	} else if err != nil {
		return err
	}
	r.Status, r.Firmware = v.Status(), firmware.String()
	r.Simulated = r.Status.Simulated() || needs.Guarded

	supported := fmt.Sprintf("flightctl supports PX4 v1.%d to v1.%d", px4.OldestRelease, px4.NewestRelease)
	switch {
	case !firmware.Known():
		r.add("firmware", Warning, "fetch its git tags and build it again; "+supported, "this build of PX4 does not say its version")
	case !px4.Supported(firmware):
		r.add("firmware", NoGo, supported, "this is PX4 %s", r.Firmware)
		return nil
	default:
		r.ok("firmware", "PX4 %s", r.Firmware)
	}

	count := int(r.Parameters[px4.RotorCount])
	if count < flight.MinRotors || count > flight.MaxRotors {
		r.add("vehicle", NoGo, fmt.Sprintf("flightctl flies %d to %d", flight.MinRotors, flight.MaxRotors),
			"system %d has %d rotors (%s)", r.Status.System, count, px4.RotorCount)
		return nil
	}
	geometry, err := v.Parameters(ctx, px4.RotorParameters(count)...)
	maps.Copy(r.Parameters, geometry)
	r.Rotors = px4.Rotors(r.Parameters)
	kind := "real"
	if r.Status.HIL {
		kind = "in HITL"
	} else if r.Simulated {
		kind = "simulated"
	}
	r.ok("vehicle", "%s, system %d, %s", r.Type(), r.Status.System, kind)
	return err
}

// checkLoops looks at what PX4's parameters say of the loops under ours.
func (r *Report) checkLoops(airframe *flight.Airframe) {
	needed := []string{"MPC_THR_HOVER", "THR_MDL_FAC", "MC_ROLLRATE_P", "MC_PITCHRATE_P", "MC_YAWRATE_P"}
	missing := slices.DeleteFunc(needed, func(name string) bool {
		_, known := r.Parameters[name]
		return known
	})
	if len(missing) > 0 {
		r.add("parameters", NoGo, "check that PX4 has a multicopter airframe", "PX4 did not answer for %s", strings.Join(missing, ", "))
		return
	}
	a := r.Autopilot()
	scale := a.GainScale()
	r.ok("rate gains", "roll %.2f, pitch %.2f and yaw %.2f times PX4's defaults", scale[0], scale[1], scale[2])
	r.ok("thrust", "MPC_THR_HOVER %.2f, THR_MDL_FAC %.2f", a.HoverThrottle, a.ThrustCurve)
	if a.Slew > 0 {
		r.ok("slew", "a motor's command takes %.2g s to cross its range (CA_R*_SLEW)", a.Slew)
	}
	r.checkAirframe(airframe, &a)
}
