package offboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// maxRoundTrip is about the most delay that the x500's baseline survives.
const maxRoundTrip = 50 * time.Millisecond

const topicTakeover = "takeover"

// Needs says what a vehicle is checked for.
type Needs struct {
	Period   time.Duration    // between samples
	Airframe *flight.Airframe // optional
	Patience time.Duration    // for the estimator to settle, on the vehicle's clock
	Ready    bool             // a disarmed vehicle must pass PX4's checks for arming
	Arm      bool             // we are to arm it
	Guarded  bool             // and will first make sure that it is the vehicle meant
	Say      func(string)
}

// Check finds out whether a link and its vehicle are fit to fly. It sets stream
// rates, until the link is closed, but changes no parameter or mode and never
// arms. A no-go is in the report; the error is for a check that could not be made.
func Check(ctx context.Context, v *px4.Vehicle, needs Needs) (Report, error) {
	r := Report{Status: v.Status(), period: needs.Period}
	if !r.Status.PX4 {
		r.add("firmware", NoGo, "flightctl speaks only to PX4", "system %d is not a PX4 autopilot", r.Status.System)
		return r, nil
	}
	if r.checkType(); !r.Status.Multicopter {
		return r, nil
	}
	if r.Status.Ours() {
		// Even the streams are left as they are, since the other program depends on them.
		r.add("mode", NoGo, "select another mode first", "the vehicle is armed in Offboard, so another program is flying it")
		return r, nil
	}
	if err := r.checkLink(ctx, v, &needs); err != nil || r.Err() != nil {
		return r, err
	}
	var err error
	if r.Firmware, err = v.Firmware(ctx); err != nil {
		return r, err
	}
	r.ok("firmware", "PX4 %s", cmp.Or(r.Firmware, "of unknown version"))
	if r.Parameters, err = v.Parameters(ctx, parameterNames()...); err != nil {
		return r, err
	}
	r.checkParameters(needs.Airframe)
	r.checkTakeover()
	err = r.checkState(ctx, v, &needs)
	return r, err
}

func (r *Report) checkType() {
	s := &r.Status
	switch {
	case !s.Multicopter:
		r.add("vehicle", NoGo, "flightctl flies only multicopters", "system %d is of the type %s, not a multicopter", s.System, s.Type)
	case s.HIL:
		r.ok("vehicle", "%s, system %d, in HITL", s.Type, s.System)
	default:
		r.ok("vehicle", "%s, system %d", s.Type, s.System)
	}
}

func (r *Report) checkLink(ctx context.Context, v *px4.Vehicle, needs *Needs) (err error) {
	// An autopilot that has only just started has no attitude yet.
	for began := time.Now(); ; {
		r.Streams, err = v.SetStreams(ctx, needs.Period)
		if !errors.Is(err, px4.ErrNoAttitude) || time.Since(began) > needs.Patience {
			break
		}
	}
	if ctx.Err() != nil {
		return err
	} else if err != nil {
		r.add("streams", NoGo, "", "%v", err)
		return nil
	}
	s := &r.Streams
	r.ok("streams", "attitude %.0f Hz, IMU %.0f Hz, position %.0f Hz; %.0f bytes a second in all", s.Attitude, s.IMU, s.Position, s.Bytes)
	const jitter = 1.15
	if s.Interval.Seconds() > jitter*needs.Period.Seconds() {
		r.period = s.Interval
		r.add("rate", Warning, "for more, raise the baud rate, MAV_n_RATE or IMU_INTEG_RATE",
			"control will run at %.0f Hz, not %.0f", 1/r.period.Seconds(), 1/needs.Period.Seconds())
	}

	r.Status = v.Status()
	switch trip := r.Status.RoundTrip; {
	case r.Status.Probes == 0:
		r.add("round trip", NoGo, "let TIMESYNC through any router on the link", "the round trip could not be measured")
	case trip > maxRoundTrip:
		r.add("round trip", NoGo, "use a cable from a computer on the vehicle",
			"the round trip is %d ms, and no law can be trusted beyond %d ms", trip.Milliseconds(), maxRoundTrip.Milliseconds())
	default:
		r.ok("round trip", "%.1f ms from a sample to the arrival of its answer", 1e3*trip.Seconds())
	}
	return nil
}

func parameterNames() []string {
	names := []string{"MPC_THR_HOVER", "THR_MDL_FAC", "COM_OF_LOSS_T", "COM_RC_OVERRIDE", "COM_RC_IN_MODE", "RC_MAP_FLTMODE"}
	for _, gain := range rateGains {
		names = append(names, gain.p, gain.k)
	}
	return names
}

func (r *Report) checkParameters(airframe *flight.Airframe) {
	var missing []string
	for _, name := range []string{"MPC_THR_HOVER", "THR_MDL_FAC", rateGains[0].p, rateGains[1].p, rateGains[2].p} {
		if _, known := r.Parameters[name]; !known {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		r.add("parameters", NoGo, "check that PX4 has a multicopter airframe", "PX4 did not answer for %s", strings.Join(missing, ", "))
		return
	}
	a := r.autopilot()
	r.ok("thrust", "MPC_THR_HOVER %.2f, THR_MDL_FAC %.2f", a.HoverThrottle, a.ThrustCurve)
	if airframe != nil && airframe.Loop.HoverThrottle > 0 && math.Abs(a.HoverThrottle/airframe.Loop.HoverThrottle-1) > hoverSlip {
		r.add("thrust", Warning, "correct the one that is wrong, since PX4 starts from its own when it takes the vehicle back",
			"the airframe hovers at %.2f, but MPC_THR_HOVER is %.2f", airframe.Loop.HoverThrottle, a.HoverThrottle)
	}
	r.ok("rate gains", "roll %.2f, pitch %.2f and yaw %.2f times PX4's defaults", a.GainScale()[0], a.GainScale()[1], a.GainScale()[2])

	if timeout, known := r.Parameters["COM_OF_LOSS_T"]; timeout > 1 {
		r.add("failsafe", Warning, "set COM_OF_LOSS_T to 1 or less", "if the link fails, PX4 obeys the last body rate for %.1f s", timeout)
	} else if known {
		r.ok("failsafe", "if the link fails, PX4 takes over after %.1f s (COM_OF_LOSS_T)", timeout)
	}
}

func (r *Report) checkTakeover() {
	const (
		sticksInOffboard = 1 << 1 // of COM_RC_OVERRIDE
		joystickOnly     = 1      // COM_RC_IN_MODE
		noManualControl  = 4
	)
	p := r.Parameters
	var ways []string
	if p["RC_MAP_FLTMODE"] > 0 && p["COM_RC_IN_MODE"] != joystickOnly {
		ways = append(ways, fmt.Sprintf("with the mode switch on channel %.0f", p["RC_MAP_FLTMODE"]))
	}
	if int(p["COM_RC_OVERRIDE"])&sticksInOffboard != 0 {
		ways = append(ways, "by moving the sticks")
	}
	if len(ways) == 0 || p["COM_RC_IN_MODE"] == noManualControl {
		r.add(topicTakeover, Warning, "on a real vehicle, allow manual control (COM_RC_IN_MODE), and map a mode switch (RC_MAP_FLTMODE) or set COM_RC_OVERRIDE to 3",
			"no mode switch is mapped and the sticks do not override Offboard, so take over from a ground station")
		return
	}
	r.ok(topicTakeover, "the pilot takes over %s", strings.Join(ways, " or "))
}

func (r *Report) checkState(ctx context.Context, v *px4.Vehicle, needs *Needs) error {
	// PX4's checks are for its present mode, and in Offboard they fail until setpoints come.
	ready := func(s px4.Status) bool { return !needs.Ready || s.Ready || s.Armed || s.Mode == px4.Offboard }
	fit := func(s px4.Status) bool { return s.Valid.Has(flight.HasNavigation|flight.HasAirborne) && ready(s) }
	if !fit(v.Status()) && needs.Say != nil {
		needs.Say(fmt.Sprintf("waiting up to %v for PX4's estimator and its checks for arming", needs.Patience))
	}
	if _, err := v.Wait(ctx, needs.Patience, fit); err != nil {
		return err
	}
	r.Status = v.Status()
	s := &r.Status

	if s.Valid.Has(flight.HasNavigation | flight.HasAirborne) {
		r.ok("estimator", "position and velocity are valid")
	} else {
		r.add("estimator", NoGo, "wait for a satellite fix, or give PX4 another source of position", "PX4 has no valid position estimate")
	}
	switch {
	case s.Armed && needs.Arm:
		r.add("mode", NoGo, "leave out --arm, and select Offboard to hand it over", "the vehicle is already armed, in %v", s.Mode)
	case s.Airborne && needs.Arm:
		r.add("mode", NoGo, "stand it still on the ground", "PX4 thinks that the vehicle is in the air")
	case s.Failsafe:
		// If it began for want of setpoints, ours would put PX4 back in Offboard with nobody having asked.
		r.add("mode", NoGo, "select a mode, and mend its cause", "PX4 is in a failsafe, in %v", s.Mode)
	case s.Mode == px4.Offboard && !needs.Arm:
		// It may be left from an earlier flight, and arming would then take off.
		r.add("mode", NoGo, "select another mode, and Offboard only once flightctl is ready", "the vehicle is in Offboard already")
	case s.Armed:
		r.ok("mode", "%v, armed", s.Mode)
	case ready(*s):
		r.ok("mode", "%v, disarmed", s.Mode)
	default:
		reasons, err := v.Objections(ctx)
		if err != nil {
			return err
		}
		r.add("mode", NoGo, cmp.Or(strings.Join(reasons, "; "), "a ground station will show why"), "PX4 is not ready to arm in %v", s.Mode)
	}
	if s.Others > 0 && !s.Chosen {
		verdict := Warning
		if needs.Arm && !needs.Guarded {
			verdict = NoGo
		}
		r.add("vehicle", verdict, "name the one that you mean by adding ?system=N to the URL",
			"system %d is one of %d autopilots on the link", s.System, s.Others+1)
	}
	return nil
}
