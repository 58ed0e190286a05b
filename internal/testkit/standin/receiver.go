package standin

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// receive handles one message from the control link.
func (v *Vehicle) receive(p packet) {
	if v.signer != nil {
		v.signer.stamp = max(v.signer.stamp, p.signedAt)
	}
	switch m := p.message.(type) {
	case *common.MessageHeartbeat:
		if m.Type == common.MAV_TYPE_GCS {
			v.groundStationUntil = v.Time + 2500*time.Millisecond
		}
		v.Companion = v.Companion || m.Type == common.MAV_TYPE_ONBOARD_CONTROLLER
	case *common.MessageSetAttitudeTarget:
		if v.addressed(m.TargetSystem, m.TargetComponent) {
			v.setAttitudeTarget(m)
		}
	case *common.MessageSetPositionTargetLocalNed:
		if v.addressed(m.TargetSystem, m.TargetComponent) {
			v.setPositionTarget(m)
		}
	case *common.MessageSetPositionTargetGlobalInt:
		if v.addressed(m.TargetSystem, m.TargetComponent) && v.hasGlobalPosition() {
			v.setGlobalTarget(m)
		}
	case *common.MessageLogRequestData, *common.MessageFileTransferProtocol:
		// The thread that reads setpoints reads the SD card for it.
		v.Transfers, v.busyUntil = v.Transfers+1, v.Time+700*time.Millisecond
	case *common.MessageCommandLong:
		if v.addressed(m.TargetSystem, m.TargetComponent) {
			v.Commands = append(v.Commands, m.Command)
			v.send(&common.MessageCommandAck{Command: m.Command, Result: v.command(m), TargetSystem: p.system, TargetComponent: p.component})
		}
	case *common.MessageParamRequestRead:
		if m.TargetSystem == v.cfg.SystemID && m.TargetComponent <= 1 {
			// An index, unless it is negative, wins over the name.
			if names := v.paramNames(); m.ParamIndex < 0 {
				v.sendParam(m.ParamId)
			} else if int(m.ParamIndex) < len(names) {
				v.sendParam(names[m.ParamIndex])
			}
		}
	case *common.MessageParamSet:
		if m.TargetSystem == v.cfg.SystemID && m.TargetComponent <= 1 {
			v.setParam(m)
		}
	case *common.MessagePing:
		if m.TargetSystem == 0 && m.TargetComponent == 0 {
			v.send(&common.MessagePing{TimeUsec: m.TimeUsec, Seq: m.Seq, TargetSystem: p.system, TargetComponent: p.component})
		}
	case *common.MessageTimesync:
		if m.Tc1 == 0 {
			v.answerTimesync(m, p)
		}
	case *common.MessageStatustext:
		v.Heard = append(v.Heard, strings.TrimSpace(m.Text))
	case *common.MessageWindCov:
		v.Winds = append(v.Winds, m)
	case *common.MessageHilSensor, *common.MessageHilGps:
		if v.cfg.HITL && v.senseOutside(m) {
			v.step()
		}
	}
}

// answerTimesync leaves the reply's target uninitialised, as PX4 did up to v1.16.
func (v *Vehicle) answerTimesync(m *common.MessageTimesync, from packet) {
	reply := &common.MessageTimesync{Tc1: int64(v.uptime()), Ts1: m.Ts1, TargetSystem: from.system, TargetComponent: from.component}
	if v.cfg.Release <= 16 {
		reply.TargetSystem, reply.TargetComponent = 0xa8, 0x5d
		if v.Faults.Routed {
			return
		}
	}
	v.send(reply)
}

// addressed reports whether a target is this autopilot or a broadcast. PX4
// drops anything else silently.
func (v *Vehicle) addressed(system, component uint8) bool {
	return (system == 0 || system == v.cfg.SystemID) && component <= 1
}

func (v *Vehicle) command(m *common.MessageCommandLong) common.MAV_RESULT {
	if slices.Contains(v.Faults.Ignore, m.Command) {
		return common.MAV_RESULT_ACCEPTED
	}
	acceptedIf := func(ok bool, otherwise common.MAV_RESULT) common.MAV_RESULT {
		if ok {
			return common.MAV_RESULT_ACCEPTED
		}
		return otherwise
	}
	const (
		notNow     = common.MAV_RESULT_TEMPORARILY_REJECTED
		forceMagic = 21196
	)
	switch m.Command {
	case common.MAV_CMD_COMPONENT_ARM_DISARM:
		if m.Param1 == 1 {
			return acceptedIf(v.arm("external command"), notNow)
		}
		return acceptedIf(v.disarm("external command", m.Param2 == forceMagic), notNow)
	case common.MAV_CMD_DO_SET_MODE:
		mode := Mode(m.Param2) << 16
		if mode.auto() {
			mode |= Mode(m.Param3) << 24
		}
		if int(m.Param1)&int(common.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED) == 0 || modeNames[mode] == "" {
			v.Say(common.MAV_SEVERITY_CRITICAL, "Unsupported main mode\t")
			return notNow
		}
		return acceptedIf(v.SetMode(mode), notNow)
	case common.MAV_CMD_NAV_TAKEOFF:
		return acceptedIf(v.SetMode(Takeoff), notNow)
	case common.MAV_CMD_NAV_LAND:
		return acceptedIf(v.SetMode(Land), notNow)
	case common.MAV_CMD_NAV_RETURN_TO_LAUNCH:
		return acceptedIf(v.SetMode(Return), notNow)
	case common.MAV_CMD_SET_MESSAGE_INTERVAL:
		return acceptedIf(v.SetInterval(uint32(m.Param1), float64(m.Param2)), common.MAV_RESULT_FAILED)
	case common.MAV_CMD_GET_MESSAGE_INTERVAL:
		interval := cmp.Or(v.Interval(uint32(m.Param1)).Microseconds(), -1)
		v.send(&common.MessageMessageInterval{MessageId: uint16(m.Param1), IntervalUs: int32(interval)})
		return common.MAV_RESULT_ACCEPTED
	case common.MAV_CMD_REQUEST_MESSAGE:
		return acceptedIf(v.sendOnce(uint32(m.Param1)), common.MAV_RESULT_DENIED)
	case common.MAV_CMD_RUN_PREARM_CHECKS:
		v.checkPreflight()
		v.publishStatus()
		return common.MAV_RESULT_ACCEPTED
	case common.MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES:
		v.send(version(v))
		return common.MAV_RESULT_ACCEPTED
	}
	return common.MAV_RESULT_UNSUPPORTED
}

// level is the loop at which an offboard setpoint enters.
type level uint8

const (
	rateLevel level = iota
	attitudeLevel
	positionLevel
)

// offboardSetpoint is the last setpoint, which PX4 obeys until it times out.
type offboardSetpoint struct {
	seen  bool
	at    time.Duration
	level level

	rate          r3.Vec
	attitude      flight.Rotation
	throttle      float64
	lift, yawRate float64 // the throttle and feed-forward that came with the attitude
	goal          flight.Target
}

func (v *Vehicle) setAttitudeTarget(m *common.MessageSetAttitudeTarget) {
	const noRates = common.ATTITUDE_TARGET_TYPEMASK_BODY_ROLL_RATE_IGNORE | common.ATTITUDE_TARGET_TYPEMASK_BODY_PITCH_RATE_IGNORE
	sp := offboardSetpoint{
		rate:     vec(m.BodyRollRate, m.BodyPitchRate, m.BodyYawRate),
		attitude: flight.Rotation{Real: float64(m.Q[0]), Imag: float64(m.Q[1]), Jmag: float64(m.Q[2]), Kmag: float64(m.Q[3])},
		throttle: float64(m.Thrust),
	}
	valid := flight.Finite(sp.rate) && sp.throttle >= 0 && sp.throttle <= 1
	switch {
	case m.TypeMask&common.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE == 0:
		sp.level = attitudeLevel
		valid = valid && math.Abs(sp.attitude.Norm()-1) < 0.01
	case m.TypeMask&noRates != 0:
		return
	}
	if m.TypeMask&common.ATTITUDE_TARGET_TYPEMASK_BODY_YAW_RATE_IGNORE != 0 {
		sp.rate.Z = 0
	}
	// PX4 takes this as no thrust at all, and stays in offboard as the vehicle falls.
	if m.TypeMask&common.ATTITUDE_TARGET_TYPEMASK_THROTTLE_IGNORE != 0 {
		sp.throttle = 0
	}
	if v.accept(sp, valid) && sp.level == rateLevel {
		v.PeakRate = max(v.PeakRate, math.Abs(sp.rate.X), math.Abs(sp.rate.Y), math.Abs(sp.rate.Z))
	}
}

func (v *Vehicle) setPositionTarget(m *common.MessageSetPositionTargetLocalNed) {
	field := func(bit int, x float32) float32 {
		if m.TypeMask&(1<<bit) != 0 {
			return float32(math.NaN())
		}
		return x
	}
	v.accept(offboardSetpoint{level: positionLevel, goal: flight.Target{
		Position: vec(field(0, m.X), field(1, m.Y), field(2, m.Z)),
		Velocity: vec(field(3, m.Vx), field(4, m.Vy), field(5, m.Vz)),
		Accel:    vec(field(6, m.Afx), field(7, m.Afy), field(8, m.Afz)),
		Yaw:      float64(field(10, m.Yaw)),
		YawRate:  float64(field(11, m.YawRate)),
	}}, m.CoordinateFrame == common.MAV_FRAME_LOCAL_NED)
}

// setGlobalTarget takes the earth as flat, and home for the origin.
func (v *Vehicle) setGlobalTarget(m *common.MessageSetPositionTargetGlobalInt) {
	p := v.estimator.place(&common.MessageHilGps{Lat: m.LatInt, Lon: m.LonInt, Alt: int32(1000 * m.Alt)})
	if m.CoordinateFrame == common.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT {
		p.Z = -float64(m.Alt)
	}
	local := &common.MessageSetPositionTargetLocalNed{
		CoordinateFrame: common.MAV_FRAME_LOCAL_NED, TypeMask: m.TypeMask,
		Vx: m.Vx, Vy: m.Vy, Vz: m.Vz, Afx: m.Afx, Afy: m.Afy, Afz: m.Afz, Yaw: m.Yaw, YawRate: m.YawRate,
	}
	local.X, local.Y, local.Z = floats3(p)
	v.setPositionTarget(local)
}

func (v *Vehicle) accept(sp offboardSetpoint, valid bool) bool {
	if !valid {
		v.BadSetpoints++
		return false
	}
	if v.params["MAV_FWDEXTSP"] == 0 {
		return false
	}
	// Each loop keeps its own last setpoint.
	last := &v.offboard
	switch sp.level {
	case positionLevel:
		last.goal = sp.goal
	case attitudeLevel:
		last.attitude, last.lift, last.yawRate = sp.attitude, sp.throttle, sp.rate.Z
	default:
		last.rate, last.throttle = sp.rate, sp.throttle
	}
	last.seen, last.at, last.level = true, v.Time, sp.level
	v.Setpoints++
	v.LastSetpoint = v.Time
	return true
}

func vec(x, y, z float32) r3.Vec { return r3.Vec{X: float64(x), Y: float64(y), Z: float64(z)} }
