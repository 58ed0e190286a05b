package offboard

import (
	"fmt"
	"slices"
	"strings"
)

// The time for which PX4 may go on obeying our last body rate, s.
const (
	longestLossTime  = 0.5  // a second of that can crash
	bestLossTime     = 0.15 // it leaves the vehicle upright in the midst of a figure of eight
	shortestLossTime = 0.1  // under this, an ordinary stall of the host would end the flight
)

// Values of COM_OBL_RC_ACT, which is what PX4 does when setpoints stop.
const (
	lossPosition = iota
	lossAltitude
	lossStabilized
	lossReturn
	lossLand
	lossHold
	lossTerminate
	lossDisarm
)

// sticksInOffboard is the bit of COM_RC_OVERRIDE that lets the sticks take over from us.
const sticksInOffboard = 1 << 1

var modeSlots = []string{"COM_FLTMODE1", "COM_FLTMODE2", "COM_FLTMODE3", "COM_FLTMODE4", "COM_FLTMODE5", "COM_FLTMODE6"}

var failsafeParameters = append([]string{
	"MAV_FWDEXTSP", "COM_OF_LOSS_T", "COM_OBL_RC_ACT", "COM_RC_OVERRIDE", "COM_RC_IN_MODE", "RC_MAP_FLTMODE", "RC_MAP_FLTM_BTN",
	"CA_FAILURE_MODE",
}, modeSlots...)

// checkFailsafes checks the failsafes that save the vehicle if we fail.
func (r *Report) checkFailsafes() {
	if forwards, known := r.Parameters["MAV_FWDEXTSP"]; known && forwards == 0 {
		r.add("setpoints", NoGo, "set MAV_FWDEXTSP to 1", "PX4 discards every setpoint").Fix = map[string]float64{"MAV_FWDEXTSP": 1}
	}
	r.checkLossTime()
	r.checkLossAction()
	r.checkTakeover()
	const redundant = 6 // rotors
	switch {
	case r.Rotors.Count < redundant:
	case r.Parameters["CA_FAILURE_MODE"] == 1 && r.Parameters["MC_AIRMODE"] > 0:
		r.ok("lost rotor", "PX4 will mix without it, if ESC telemetry shows the loss")
	default:
		r.ok("lost rotor", "PX4 is not set up to fly on without one, which takes CA_FAILURE_MODE 1, MC_AIRMODE 1, and FD_ACT_EN 1 with ESC telemetry")
	}
}

// missingFailsafe adds a finding that stops a real vehicle, and not a simulated one.
func (r *Report) missingFailsafe(topic, remedy, format string, args ...any) *Finding {
	if !r.Simulated {
		return r.add(topic, NoGo, remedy, format, args...)
	}
	f := r.add(topic, Warning, "on a real vehicle, "+remedy, format, args...)
	f.onlyIfReal = true
	return f
}

func (r *Report) checkLossTime() {
	remedy, fix := fmt.Sprintf("set COM_OF_LOSS_T to %g", bestLossTime), map[string]float64{"COM_OF_LOSS_T": bestLossTime}
	shorter := fix
	if r.Status.Virtual() {
		shorter = nil // a simulator does not wait for us, so a busy computer would then end the flight
	}
	switch timeout, known := r.Parameters["COM_OF_LOSS_T"]; {
	case !known:
		r.missingFailsafe("failsafe", "check the link", "PX4 did not answer for COM_OF_LOSS_T")
	case timeout > longestLossTime:
		r.missingFailsafe("failsafe", remedy, "if the link fails, PX4 obeys the last body rate for %.2g s, which can crash it", timeout).Fix = shorter
	case timeout > 1.01*bestLossTime:
		f := r.add("failsafe", Warning, remedy, "if the link fails, PX4 obeys the last body rate for %.2g s, which in a manoeuvre can turn it over", timeout)
		f.Fix, f.onlyIfReal = shorter, r.Simulated
	case timeout < shortestLossTime:
		r.add("failsafe", NoGo, remedy, "PX4 gives up on setpoints after only %.2g s", timeout).Fix = fix
	default:
		r.ok("failsafe", "if the link fails, PX4 takes over after %.2g s (COM_OF_LOSS_T)", timeout)
	}
}

func (r *Report) checkLossAction() {
	const topic = "loss action"
	safe, name := lossHold, "Hold"
	if !r.Status.Global {
		safe, name = lossLand, "Land"
	}
	remedy, fix := fmt.Sprintf("set COM_OBL_RC_ACT to %d (%s)", safe, name), map[string]float64{"COM_OBL_RC_ACT": float64(safe)}
	action, known := r.Parameters["COM_OBL_RC_ACT"]
	if !known {
		r.missingFailsafe(topic, "check the link", "PX4 did not answer for COM_OBL_RC_ACT")
		return
	}
	switch int(action) {
	case lossTerminate, lossDisarm:
		r.add(topic, NoGo, remedy, "if setpoints stop, PX4 stops the motors in the air").Fix = fix
	case lossStabilized:
		r.missingFailsafe(topic, remedy, "if setpoints stop, the throttle stick drives the motors, and at its lowest idles them").Fix = fix
	case lossHold, lossReturn, lossLand:
		r.ok(topic, "if setpoints stop, PX4 flies in %s (COM_OBL_RC_ACT)", map[int]string{lossHold: "Hold", lossReturn: "Return", lossLand: "Land"}[int(action)])
	default: // lossPosition and lossAltitude
		f := r.add(topic, Warning, "keep it centred, or "+remedy, "if setpoints stop, PX4 follows the throttle stick, to the ground if that is down")
		f.Fix, f.onlyIfReal = fix, r.Simulated
	}
}

func (r *Report) checkTakeover() {
	const (
		topic           = "takeover"
		firstToCome     = 3 // of COM_RC_IN_MODE
		noManualControl = 4
	)
	p := r.Parameters
	var ways []string
	if r.HasModeSwitch() {
		ways = append(ways, "with the mode switch")
	}
	if int(p["COM_RC_OVERRIDE"])&sticksInOffboard != 0 {
		ways = append(ways, "by moving the sticks")
	}
	if len(ways) == 0 {
		override := int(p["COM_RC_OVERRIDE"]) | sticksInOffboard
		r.missingFailsafe(topic, fmt.Sprintf("map a mode switch (RC_MAP_FLTMODE, COM_FLTMODEn), or set COM_RC_OVERRIDE to %d", override),
			"no mode switch is set up, and the sticks do not override Offboard").Fix = map[string]float64{"COM_RC_OVERRIDE": float64(override)}
	}
	switch {
	case p["COM_RC_IN_MODE"] == noManualControl:
		r.missingFailsafe(topic, fmt.Sprintf("set COM_RC_IN_MODE to %d", firstToCome),
			"PX4 ignores all manual control").Fix = map[string]float64{"COM_RC_IN_MODE": firstToCome}
	case !r.Status.Pilot:
		r.missingFailsafe(topic, "switch one on", "PX4 hears no transmitter or joystick, so no pilot can take over")
	case len(ways) > 0:
		r.ok(topic, "the pilot takes over %s", strings.Join(ways, " or "))
	}
}

// HasModeSwitch reports whether the transmitter is set up to select a mode other than Offboard.
func (r *Report) HasModeSwitch() bool {
	const (
		joystickOnly = 1 // COM_RC_IN_MODE
		offboardSlot = 7 // COM_FLTMODEn
	)
	p := r.Parameters
	mapped := p["RC_MAP_FLTMODE"] > 0 || p["RC_MAP_FLTM_BTN"] > 0
	return mapped && p["COM_RC_IN_MODE"] != joystickOnly && slices.ContainsFunc(modeSlots, func(slot string) bool {
		mode, known := p[slot]
		return known && mode >= 0 && mode != offboardSlot
	})
}
