package standin

import (
	"fmt"
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// Mode is PX4's custom mode: the main mode in the third byte, and the sub-mode
// in the fourth.
type Mode uint32

// The modes that the stand-in has.
const (
	Manual     Mode = 1 << 16
	Altitude   Mode = 2 << 16
	Position   Mode = 3 << 16
	Offboard   Mode = 6 << 16
	Stabilized Mode = 7 << 16
	Takeoff    Mode = 4<<16 | 2<<24
	Hold       Mode = 4<<16 | 3<<24
	Return     Mode = 4<<16 | 5<<24
	Land       Mode = 4<<16 | 6<<24
)

var modeNames = map[Mode]string{
	Manual: "Manual", Altitude: "Altitude", Position: "Position", Offboard: "Offboard",
	Stabilized: "Stabilized", Takeoff: "Takeoff", Hold: "Hold", Return: "Return", Land: "Land",
}

func (m Mode) String() string { return modeNames[m] }

func (m Mode) auto() bool { return m>>16&0xff == 4 }

func (m Mode) manual() bool { return !m.auto() && m != Offboard }

func (v *Vehicle) hasHeight() bool {
	return v.estimator.aligned && v.uptime() >= v.cfg.ReadyAt && !v.Faults.NoHeight
}

func (v *Vehicle) hasPosition() bool { return v.hasHeight() && !v.Faults.NoPosition }

func (v *Vehicle) hasGlobalPosition() bool { return v.hasPosition() && !v.cfg.Indoors }

// accurate is the commander's own judgement, which it does not publish.
func (v *Vehicle) accurate() bool {
	const hysteresis = 2.5
	return v.Faults.PositionUncertainty < hysteresis*v.params["COM_POS_FS_EPH"] && v.Faults.VelocityUncertainty < hysteresis*v.params["COM_VEL_FS_EVH"]
}

func (v *Vehicle) hasOffboardSignal() bool {
	return v.offboard.seen && v.Time-v.offboard.at < seconds(v.params["COM_OF_LOSS_T"])
}

// canRun says whether a mode has what it needs. Attitude and rate offboard need
// no position, and so have no failsafe for losing it.
func (v *Vehicle) canRun(m Mode) bool {
	if m.manual() && v.Faults.NoPilot {
		return false
	}
	switch m {
	case Offboard:
		return v.hasOffboardSignal() && (v.offboard.level != positionLevel || v.hasPosition() && v.accurate())
	case Hold, Return:
		return v.hasGlobalPosition() && v.accurate()
	case Position, Takeoff:
		return v.hasPosition() && v.accurate()
	case Altitude:
		return v.hasHeight()
	}
	return true
}

// SetMode changes mode as the pilot's switch does, and reports whether PX4
// allowed it. Any mode is allowed while disarmed.
func (v *Vehicle) SetMode(m Mode) bool {
	if v.Armed && !v.canRun(m) {
		v.Say(common.MAV_SEVERITY_CRITICAL, fmt.Sprintf("Switching to %s is currently not available\t", m))
		return false
	}
	v.failsafe, v.latched = false, false
	if m != Land && m != Takeoff && m != Return {
		v.afterDisarming = m
	}
	v.enter(m)
	return true
}

func (v *Vehicle) enter(m Mode) {
	if m != v.Mode {
		v.Mode, v.level = m, v.offboard.level
		v.Modes = append(v.Modes, m)
		v.holdHere()
	}
}

// Arm arms as the pilot's switch does, and reports whether PX4 allowed it.
func (v *Vehicle) Arm() bool { return v.arm("RC switch") }

func (v *Vehicle) arm(by string) bool {
	if v.Armed {
		return true
	}
	if !v.checkPreflight() || v.Kill || !v.canRun(v.Mode) || v.Mode == Land || v.Mode == Return {
		v.Say(common.MAV_SEVERITY_CRITICAL, "Arming denied: Resolve system health failures first\t")
		return false
	}
	v.Armed, v.flew, v.idleSince = true, false, v.Time
	v.Armings++
	v.holdHere()
	v.Say(common.MAV_SEVERITY_INFO, "Armed by "+by+"\t")
	return true
}

// DisarmInto sets the mode that the vehicle goes back to when it disarms.
func (v *Vehicle) DisarmInto(m Mode) { v.afterDisarming = m }

// checkPreflight says what fails, and reports whether nothing does.
func (v *Vehicle) checkPreflight() bool {
	failure := v.Faults.Preflight
	if failure == "" && (!v.estimator.aligned || v.uptime() < v.cfg.ReadyAt) {
		failure = "ekf2 missing data"
	}
	if failure == "" && v.lacksGroundStation() {
		failure = "No connection to the GCS"
	}
	if failure != "" {
		v.Say(common.MAV_SEVERITY_CRITICAL, "Preflight Fail: "+failure)
	}
	return failure == ""
}

func (v *Vehicle) disarm(by string, force bool) bool {
	if !v.Armed {
		return true
	}
	if !v.Landed && !force {
		v.Say(common.MAV_SEVERITY_CRITICAL, "Disarming denied: not landed\t")
		return false
	}
	v.Armed, v.Landed, v.failsafe = false, true, false
	v.enter(v.afterDisarming)
	v.Say(common.MAV_SEVERITY_INFO, "Disarmed by "+by+"\t")
	return true
}

// supervise runs the failsafes, the land detector and automatic disarming.
func (v *Vehicle) supervise() {
	if !v.Armed {
		return
	}
	v.runFailsafes()
	v.detectLanding()
	limit, by := v.params["COM_DISARM_PRFLT"], "auto preflight disarming"
	if v.flew {
		limit, by = v.params["COM_DISARM_LAND"], "landing"
	}
	if !v.Landed {
		v.idleSince = v.Time
	} else if limit > 0 && v.Time-v.idleSince > seconds(limit) {
		v.disarm(by, false)
	}
}

func (v *Vehicle) runFailsafes() {
	const (
		statusPeriod = 500 * time.Millisecond
		undoKill     = 5 * time.Second
	)
	if v.Time-v.statusAt >= statusPeriod {
		v.publishStatus()
	}
	if !v.Kill {
		v.aliveAt = v.Time
	} else if v.Time-v.aliveAt > undoKill {
		v.disarm("kill switch", true)
	}
	// A failsafe does not change the mode that the pilot chose, which comes back when it can.
	if v.failsafe && !v.latched && v.canRun(v.chosen) {
		v.SetMode(v.chosen)
	}
	if v.canRun(v.Mode) {
		return
	}
	first := Position
	if v.Mode == Offboard {
		actions := []Mode{Position, Altitude, Stabilized, Return, Land, Hold}
		action := int(v.params["COM_OBL_RC_ACT"])
		if action >= len(actions) {
			v.Failsafes++
			v.disarm("failsafe", true)
			return
		}
		first = actions[action]
	}
	v.enterFailsafe(first)
}

// publishStatus is when PX4's commander publishes its status, and so learns which loops
// the offboard setpoints need. It does so twice a second, and after each command.
func (v *Vehicle) publishStatus() { v.level, v.statusAt = v.offboard.level, v.Time }

// enterFailsafe enters a failsafe, in the first mode that can run.
func (v *Vehicle) enterFailsafe(first Mode) {
	v.Failsafes++
	if !v.failsafe {
		v.failsafe, v.chosen = true, v.Mode
	}
	v.Say(common.MAV_SEVERITY_CRITICAL, "Failsafe activated\t")
	for _, m := range []Mode{first, Altitude, Land} {
		if v.canRun(m) {
			v.enter(m)
			return
		}
	}
}

// BreachFence starts the geofence's failsafe.
func (v *Vehicle) BreachFence() {
	v.latched = true
	v.enterFailsafe(Return)
}

// detectLanding goes by thrust and stillness, as PX4 does: it cannot see the ground.
func (v *Vehicle) detectLanding() {
	s := &v.estimate
	slack := 1.0
	if v.Landed {
		slack = 2.5
	}
	low := v.params["MPC_MANTHR_MIN"] + 0.01
	if v.Mode != Offboard || v.level == positionLevel {
		low = 0.3 * v.hover
	}
	still := math.Abs(s.Velocity.Z) < 0.25*slack && math.Hypot(s.Velocity.X, s.Velocity.Y) < 1.5 &&
		math.Hypot(s.Rate.X, s.Rate.Y) < 0.35*slack
	switch {
	case v.Throttle > low || !still:
		if v.Landed {
			v.Say(common.MAV_SEVERITY_INFO, "Takeoff detected\t")
		}
		v.Landed, v.flew, v.movedAt = false, true, v.Time
	case !v.Landed && v.Time-v.movedAt > time.Second:
		v.Landed = true
		v.Say(common.MAV_SEVERITY_INFO, "Landing detected\t")
	}
}

// Say sends a STATUSTEXT in chunks of 50 bytes. Like PX4 it sends none on a
// link where no ground station has sent a heartbeat lately, and keeps what is
// unsent for 5 s.
func (v *Vehicle) Say(severity common.MAV_SEVERITY, text string) {
	v.pendingTexts = append(v.pendingTexts, delayed[common.MessageStatustext]{v.Time, common.MessageStatustext{Severity: severity, Text: text}})
}

func (v *Vehicle) sendTexts() {
	const chunk = 50
	if v.Time >= v.groundStationUntil {
		return
	}
	for _, said := range v.pendingTexts {
		if v.Time-said.due >= 5*time.Second {
			continue
		}
		text := said.item.Text
		for i := 0; i < len(text); i += chunk {
			v.send(&common.MessageStatustext{
				Severity: said.item.Severity, Text: text[i:min(len(text), i+chunk)], Id: v.textID, ChunkSeq: uint8(i / chunk),
			})
		}
		v.textID++
	}
	v.pendingTexts = nil
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
