package offboard

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// maxGroundTilt is the most that a vehicle may be tilted on the ground, rad. Beyond it, it would tip as it lifts.
const maxGroundTilt = 35 * flight.Degree

// checkState looks at the vehicle as it is now.
func (r *Report) checkState(ctx context.Context, v *px4.Vehicle, needs *Needs) error {
	located := func(s px4.Status) bool { return needs.Later || s.Valid.Has(flight.HasNavigation|flight.HasAirborne) }
	fit := func(s px4.Status) bool {
		return located(s) && (!needs.Ready || s.Ready || s.Armed || modeBarsArming(&s))
	}
	if !fit(v.Status()) && needs.Say != nil {
		needs.Say(fmt.Sprintf("waiting up to %v for PX4's estimator and its checks for arming", needs.Timeout))
	}
	if _, err := v.Wait(ctx, needs.Timeout, fit); err != nil {
		return err
	}
	r.Status = v.Status()
	s := &r.Status

	if !located(*s) {
		r.add("estimator", NoGo, "wait for a satellite fix, or give PX4 another source of position", "PX4 has no valid position estimate")
	} else if !needs.Later {
		r.ok("estimator", "position and velocity are valid")
	}
	if state, _ := v.Latest(); !s.Airborne && state.Attitude.Tilt() > maxGroundTilt {
		r.add("attitude", NoGo, "stand it upright, or correct SENS_BOARD_ROT", "the vehicle %s", posture(state.Attitude))
	}
	if s.Others > 0 && !s.Chosen {
		verdict := Warning
		if needs.Arm && !needs.Guarded {
			verdict = NoGo
		}
		r.add("vehicle", verdict, "name the one that you mean with --system N, or ?system=N in the URL",
			"system %d is one of %d autopilots on the link", s.System, s.Others+1)
	}
	if r.checkStation(needs) {
		return nil
	}
	return r.checkMode(ctx, v, needs)
}

// modeBarsArming reports whether the present mode lacks something that Offboard
// can do without. PX4 says only whether it could arm in the present one.
func modeBarsArming(s *px4.Status) bool {
	switch {
	case s.Mode == px4.Offboard: // until setpoints come
		return true
	case s.Mode.Manual():
		return !s.Pilot
	}
	return s.Mode != px4.Hold || !s.Global
}

func (r *Report) checkMode(ctx context.Context, v *px4.Vehicle, needs *Needs) error {
	switch s := &r.Status; {
	case needs.Relay: // we send nothing until the program does
		r.ok("mode", "%v", s.Mode)
	case s.Killed:
		r.add("mode", NoGo, "release the kill switch, or reboot after a termination", "PX4 has its motors cut")
	case s.Armed && needs.Arm:
		r.add("mode", NoGo, "leave out --arm, and select Offboard to hand it over", "the vehicle is already armed, in %v", s.Mode)
	case s.Airborne && needs.Arm:
		r.add("mode", NoGo, "stand it still on the ground", "PX4 thinks that the vehicle is in the air")
	case s.Failsafe:
		// If it began for want of setpoints, ours would put PX4 back in Offboard with nobody having asked.
		r.add("mode", NoGo, "select a mode, and mend its cause", "PX4 is in a failsafe, in %v", s.Mode)
	case s.Mode == px4.Offboard && !needs.Arm && !needs.Later:
		// It may be left from an earlier flight, and arming would then take off.
		r.add("mode", NoGo, "select another mode, and Offboard only once flightctl is ready", "the vehicle is in Offboard already")
	case s.Armed:
		r.ok("mode", "%v, armed", s.Mode)
	case s.Ready || !needs.Ready || needs.Arm && modeBarsArming(s): // which is then judged in Offboard
		r.ok("mode", "%v, disarmed", s.Mode)
	default:
		reasons, err := v.ArmingFailures(ctx)
		if err != nil {
			return err
		}
		if len(reasons) == 0 && modeBarsArming(s) {
			r.ok("mode", "%v, disarmed; it lacks what that mode needs to arm, but names nothing against Offboard", s.Mode)
			break
		}
		r.add("mode", NoGo, cmp.Or(strings.Join(reasons, "; "), "a ground station will show why"), "PX4 is not ready to arm in %v", s.Mode)
	}
	return nil
}
