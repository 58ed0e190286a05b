package standin

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func (v *Vehicle) baseMode() common.MAV_MODE_FLAG {
	mode := common.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
	if v.Armed {
		mode |= common.MAV_MODE_FLAG_SAFETY_ARMED
	}
	if v.cfg.HITL {
		mode |= common.MAV_MODE_FLAG_HIL_ENABLED
	}
	if v.Mode.manual() {
		mode |= common.MAV_MODE_FLAG_MANUAL_INPUT_ENABLED | common.MAV_MODE_FLAG_STABILIZE_ENABLED
	}
	if v.Mode.auto() {
		mode |= common.MAV_MODE_FLAG_AUTO_ENABLED | common.MAV_MODE_FLAG_STABILIZE_ENABLED | common.MAV_MODE_FLAG_GUIDED_ENABLED
	}
	return mode
}

func (v *Vehicle) readyToArm() bool {
	return v.hasHeight() && v.Faults.Preflight == "" && !v.lacksGroundStation() && v.canRun(v.Mode) && v.Mode != Land && v.Mode != Return
}

func heartbeat(v *Vehicle) message.Message {
	m := &common.MessageHeartbeat{
		Type: v.cfg.Type, Autopilot: common.MAV_AUTOPILOT_PX4, BaseMode: v.baseMode(), CustomMode: uint32(v.Mode), MavlinkVersion: 3,
	}
	switch {
	case v.Kill:
		m.SystemStatus = common.MAV_STATE_FLIGHT_TERMINATION
	case v.Armed && v.failsafe:
		m.SystemStatus = common.MAV_STATE_CRITICAL
	case v.Armed:
		m.SystemStatus = common.MAV_STATE_ACTIVE
	case v.readyToArm():
		m.SystemStatus = common.MAV_STATE_STANDBY
	}
	return m
}

// currentMode, new in v1.15, comes only when the mode changes, and twice a second.
func currentMode(v *Vehicle) message.Message {
	if v.cfg.Release < 15 || v.Mode == v.lastSentMode && v.Time-v.toldAt < 500*time.Millisecond {
		return nil
	}
	v.lastSentMode, v.toldAt = v.Mode, v.Time
	m := &common.MessageCurrentMode{CustomMode: uint32(v.Mode), IntendedCustomMode: uint32(v.Mode)}
	if v.failsafe {
		m.IntendedCustomMode = uint32(v.chosen)
	}
	return m
}

func systemStatus(v *Vehicle) message.Message {
	const sensors = common.MAV_SYS_STATUS_SENSOR_3D_GYRO | common.MAV_SYS_STATUS_SENSOR_3D_ACCEL |
		common.MAV_SYS_STATUS_SENSOR_3D_MAG | common.MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE
	m := &common.MessageSysStatus{
		OnboardControlSensorsPresent: sensors, OnboardControlSensorsEnabled: sensors, OnboardControlSensorsHealth: sensors,
		Load: 300, VoltageBattery: 16200, CurrentBattery: -1, BatteryRemaining: 100,
	}
	if v.readyToArm() {
		m.OnboardControlSensorsHealth |= common.MAV_SYS_STATUS_PREARM_CHECK
	}
	if !v.Faults.NoPilot {
		m.OnboardControlSensorsPresent |= common.MAV_SYS_STATUS_SENSOR_RC_RECEIVER
		m.OnboardControlSensorsEnabled |= common.MAV_SYS_STATUS_SENSOR_RC_RECEIVER
		m.OnboardControlSensorsHealth |= common.MAV_SYS_STATUS_SENSOR_RC_RECEIVER
	}
	return m
}

func version(v *Vehicle) message.Message {
	m := &common.MessageAutopilotVersion{
		Capabilities: common.MAV_PROTOCOL_CAPABILITY_MAVLINK2 | common.MAV_PROTOCOL_CAPABILITY_SET_ATTITUDE_TARGET |
			common.MAV_PROTOCOL_CAPABILITY_PARAM_ENCODE_BYTEWISE,
		FlightSwVersion: 1<<24 | uint32(v.cfg.Release)<<16 | uint32(common.FIRMWARE_VERSION_TYPE_OFFICIAL),
	}
	id := []byte("SIMULATIONID0000")
	if v.cfg.Board || v.cfg.HITL {
		id = []byte("RPIID00000000000")
	}
	m.Uid = uint64(binary.LittleEndian.Uint32(id[4:]))<<32 | uint64(binary.LittleEndian.Uint32(id[8:])) + uint64(v.cfg.SystemID) - 1
	return m
}

// manualControl gives the throttle from −1000 up to v1.16, and from 0 since.
func manualControl(v *Vehicle) message.Message {
	if v.Faults.NoPilot {
		return nil
	}
	s := &v.Sticks
	m := &common.MessageManualControl{X: int16(1000 * s.Pitch), Y: int16(1000 * s.Roll), Z: int16(1000 * s.Throttle), R: int16(1000 * s.Yaw)}
	if v.cfg.Release >= 16 {
		m.Z = (m.Z + 1000) / 2
	}
	return m
}

func altitude(v *Vehicle) message.Message {
	height := float32(-v.reported.Position.Z)
	m := &common.MessageAltitude{TimeUsec: v.sampleMicros(), AltitudeLocal: height, AltitudeRelative: height, BottomClearance: float32(math.NaN())}
	if v.cfg.Rangefinder {
		m.BottomClearance = height - float32(v.Terrain)
	}
	return m
}

// PX4 asks these two questions of its own, which are easy to mistake for answers.
func timesync(v *Vehicle) message.Message { return &common.MessageTimesync{Ts1: int64(v.uptime())} }

func ping(v *Vehicle) message.Message {
	return &common.MessagePing{TimeUsec: uint64(v.uptime().Microseconds()), Seq: uint32(v.uptime().Seconds())}
}

func (v *Vehicle) sampleMillis() uint32 { return uint32(v.reported.Time.Milliseconds()) }

func (v *Vehicle) sampleMicros() uint64 { return uint64(v.reported.Time.Microseconds()) }

func quaternionAttitude(v *Vehicle) message.Message {
	q := floats4(v.reported.Attitude)
	m := &common.MessageAttitudeQuaternion{TimeBootMs: v.sampleMillis(), Q1: q[0], Q2: q[1], Q3: q[2], Q4: q[3]}
	m.Rollspeed, m.Pitchspeed, m.Yawspeed = floats3(v.reported.Rate)
	return m
}

func eulerAttitude(v *Vehicle) message.Message {
	roll, pitch, yaw := v.reported.Attitude.Euler()
	m := &common.MessageAttitude{TimeBootMs: v.sampleMillis(), Roll: float32(roll), Pitch: float32(pitch), Yaw: float32(yaw)}
	m.Rollspeed, m.Pitchspeed, m.Yawspeed = floats3(v.reported.Rate)
	return m
}

func highresIMU(v *Vehicle) message.Message {
	m := &common.MessageHighresImu{TimeUsec: v.sampleMicros(), FieldsUpdated: imuFields}
	if v.sampledAt >= v.magnetometerDue {
		m.FieldsUpdated, v.magnetometerDue = imuFields|magFields, v.sampledAt+100*time.Millisecond
	}
	m.Xacc, m.Yacc, m.Zacc = floats3(v.reported.Accel)
	m.Xgyro, m.Ygyro, m.Zgyro = floats3(v.reported.Rate)
	return m
}

func localPosition(v *Vehicle) message.Message {
	m := &common.MessageLocalPositionNed{TimeBootMs: v.sampleMillis()}
	m.X, m.Y, m.Z = floats3(v.reported.Position)
	m.Vx, m.Vy, m.Vz = floats3(v.reported.Velocity)
	return m
}

func globalPosition(v *Vehicle) message.Message {
	if !v.hasGlobalPosition() {
		return nil
	}
	return &common.MessageGlobalPositionInt{TimeBootMs: v.sampleMillis(), RelativeAlt: int32(-1000 * v.reported.Position.Z)}
}

func origin(v *Vehicle) message.Message {
	if !v.hasGlobalPosition() {
		return nil
	}
	fix := &v.estimator.origin
	return &common.MessageGpsGlobalOrigin{Latitude: fix.Lat, Longitude: fix.Lon, Altitude: fix.Alt}
}

func odometry(v *Vehicle) message.Message {
	m := &common.MessageOdometry{
		TimeUsec: v.sampleMicros(), FrameId: common.MAV_FRAME_LOCAL_NED, ChildFrameId: common.MAV_FRAME_LOCAL_NED,
		Q: floats4(v.reported.Attitude), ResetCounter: v.reported.Resets, EstimatorType: common.MAV_ESTIMATOR_TYPE_AUTOPILOT,
	}
	m.X, m.Y, m.Z = floats3(v.reported.Position)
	m.Vx, m.Vy, m.Vz = floats3(v.reported.Velocity)
	m.Rollspeed, m.Pitchspeed, m.Yawspeed = floats3(v.reported.Rate)
	m.VelocityCovariance[0] = float32(v.Faults.VelocityUncertainty * v.Faults.VelocityUncertainty)
	return m
}

func home(v *Vehicle) message.Message {
	if !v.hasGlobalPosition() {
		return nil
	}
	fix := &v.estimator.origin
	return &common.MessageHomePosition{Latitude: fix.Lat, Longitude: fix.Lon, Altitude: fix.Alt}
}

func opticalFlow(v *Vehicle) message.Message {
	if !v.cfg.Flow {
		return nil
	}
	return &common.MessageOpticalFlowRad{TimeUsec: v.sampleMicros(), Quality: 200}
}

// attitudeTarget repeats the attitude loop's last setpoint. In rate offboard
// that loop does not run, so its time and thrust stand still.
func attitudeTarget(v *Vehicle) message.Message {
	t := &v.target
	m := &common.MessageAttitudeTarget{TimeBootMs: uint32(t.at.Milliseconds()), Q: floats4(t.attitude), Thrust: float32(t.throttle)}
	m.BodyRollRate, m.BodyPitchRate, m.BodyYawRate = floats3(t.rate)
	return m
}

func estimatorStatus(v *Vehicle) message.Message {
	m := &common.MessageEstimatorStatus{TimeUsec: v.sampleMicros(), Flags: common.ESTIMATOR_ATTITUDE, PosHorizAccuracy: float32(max(0.2, v.Faults.PositionUncertainty)), PosVertAccuracy: 0.3}
	if v.Faults.RejectsHeading {
		m.MagRatio = 1.4
	}
	if v.Faults.RejectsPosition {
		m.PosHorizRatio = 1.8
	}
	if v.Faults.FaultBit && v.cfg.Release <= 15 {
		m.Flags |= common.ESTIMATOR_CONST_POS_MODE
		return m
	}
	if v.hasHeight() {
		m.Flags |= common.ESTIMATOR_VELOCITY_VERT | common.ESTIMATOR_POS_VERT_ABS
	}
	if v.hasPosition() {
		m.Flags |= common.ESTIMATOR_VELOCITY_HORIZ | common.ESTIMATOR_POS_HORIZ_REL | common.ESTIMATOR_POS_HORIZ_ABS |
			common.ESTIMATOR_PRED_POS_HORIZ_REL | common.ESTIMATOR_PRED_POS_HORIZ_ABS
	} else {
		m.Flags |= common.ESTIMATOR_CONST_POS_MODE
	}
	if v.cfg.Indoors {
		m.Flags &^= common.ESTIMATOR_POS_HORIZ_ABS | common.ESTIMATOR_PRED_POS_HORIZ_ABS
	}
	return m
}

func extendedState(v *Vehicle) message.Message {
	m := &common.MessageExtendedSysState{LandedState: common.MAV_LANDED_STATE_IN_AIR}
	switch {
	case v.Landed || v.Faults.SaysLanded:
		m.LandedState = common.MAV_LANDED_STATE_ON_GROUND
	case v.Mode == Takeoff:
		m.LandedState = common.MAV_LANDED_STATE_TAKEOFF
	case v.Mode == Land:
		m.LandedState = common.MAV_LANDED_STATE_LANDING
	}
	return m
}

func hitlActuators(v *Vehicle) message.Message {
	if !v.cfg.HITL || v.Faults.NoActuators {
		return nil
	}
	return v.actuatorControls()
}

func (v *Vehicle) actuatorControls() *common.MessageHilActuatorControls {
	m := &common.MessageHilActuatorControls{TimeUsec: uint64(v.uptime().Microseconds()), Mode: v.baseMode()}
	if v.cfg.Simulator != nil {
		m.Flags = common.HIL_ACTUATOR_CONTROLS_FLAGS_LOCKSTEP
	}
	if !v.Faults.ZeroActuators {
		for i, motor := range v.Motors {
			m.Controls[i] = float32(math.Round(motor*1000) / 1000) // PX4 goes through PWM microseconds
		}
	}
	return m
}

func floats3(v r3.Vec) (x, y, z float32) { return float32(v.X), float32(v.Y), float32(v.Z) }

func floats4(q flight.Rotation) [4]float32 {
	return [4]float32{float32(q.Real), float32(q.Imag), float32(q.Jmag), float32(q.Kmag)}
}
