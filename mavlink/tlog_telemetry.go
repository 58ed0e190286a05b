package mavlink

import (
	"math"
	"strconv"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"

	"github.com/flightctl/flightctl/flight"
)

// TelemetryKind says what a [Telemetry] holds.
type TelemetryKind uint8

// The kinds of telemetry, with their values. Frames and units are those of package flight.
const (
	TelemetrySample    TelemetryKind = iota // a value of Signal
	TelemetryVehicle                        // MAV_TYPE; Text names the autopilot
	TelemetryVersion                        // major, minor, patch and maturity, a byte each
	TelemetryParameter                      // its value; Text is its name
	TelemetryText                           // the severity of Text
	TelemetryReboot                         // the vehicle's clock has started again
	TelemetryOutputs                        // µs of PWM on each channel of one port
)

// TelemetryRanks is the most messages that tell one signal.
const TelemetryRanks = 3

// Telemetry is one thing that a vehicle said.
type Telemetry struct {
	Time   time.Duration // of its arrival, on the ground station's clock
	Kind   TelemetryKind
	Signal flight.Signal
	Value  [16]float64
	Text   string
	Source string // the message's name
	// Rank orders the messages that tell the same thing: 0 is the best, and all are below [TelemetryRanks].
	Rank int
}

// telemetryDecoder turns one vehicle's messages into telemetry.
type telemetryDecoder struct {
	px4, armed bool
	target     common.MessageAttitudeTarget // the last
	now        time.Duration
	items      []Telemetry
}

func (v *telemetryDecoder) emit(kind TelemetryKind, source string, rank int, values ...float64) *Telemetry {
	t := Telemetry{Time: v.now, Kind: kind, Source: source, Rank: rank}
	copy(t.Value[:], values)
	v.items = append(v.items, t)
	return &v.items[len(v.items)-1]
}

func (v *telemetryDecoder) emitSample(signal flight.Signal, source string, rank int, values ...float64) *Telemetry {
	t := v.emit(TelemetrySample, source, rank, values...)
	t.Signal = signal
	return t
}

// decode takes a message that came at a time. Uptime is the latest that the vehicle has told.
func (v *telemetryDecoder) decode(m message.Message, at, uptime time.Duration, rebooted bool) []Telemetry {
	v.items, v.now = v.items[:0], at
	if rebooted {
		v.armed = false
		v.emit(TelemetryReboot, "", 0)
	}
	v.decodeState(m)
	v.decodeControl(m, uptime)
	v.decodeStatus(m)
	return v.items
}

func (v *telemetryDecoder) emitFloats(signal flight.Signal, source string, rank int, values ...float32) {
	t := v.emitSample(signal, source, rank)
	for i, value := range values {
		t.Value[i] = float64(value)
	}
}

func (v *telemetryDecoder) emitScaled(signal flight.Signal, source string, rank int, scale float64, x, y, z int16) {
	v.emitSample(signal, source, rank, scale*float64(x), scale*float64(y), scale*float64(z))
}

func (v *telemetryDecoder) emitEuler(signal flight.Signal, source string, rank int, roll, pitch, yaw float64) {
	q := flight.FromEuler(roll, pitch, yaw)
	v.emitSample(signal, source, rank, q.Real, q.Imag, q.Jmag, q.Kmag)
}

func (v *telemetryDecoder) emitFlag(signal flight.Signal, source string, rank int, on bool) {
	if t := v.emitSample(signal, source, rank); on {
		t.Value[0] = 1
	}
}

func (v *telemetryDecoder) decodeState(m message.Message) {
	const (
		milli  = 1e-3
		milliG = 9.80665e-3 // m/s²
		centi  = 1e-2
	)
	switch m := m.(type) {
	case *common.MessageAttitude:
		v.emitEuler(flight.SignalAttitude, "ATTITUDE", 0, float64(m.Roll), float64(m.Pitch), float64(m.Yaw))
		v.emitFloats(flight.SignalRate, "ATTITUDE", 0, m.Rollspeed, m.Pitchspeed, m.Yawspeed)
	case *common.MessageAttitudeQuaternion:
		v.emitFloats(flight.SignalAttitude, "ATTITUDE_QUATERNION", 1, m.Q1, m.Q2, m.Q3, m.Q4)
		v.emitFloats(flight.SignalRate, "ATTITUDE_QUATERNION", 1, m.Rollspeed, m.Pitchspeed, m.Yawspeed)
	case *common.MessageHighresImu:
		if m.Id == 0 {
			v.emitFloats(flight.SignalGyro, "HIGHRES_IMU", 0, m.Xgyro, m.Ygyro, m.Zgyro)
			v.emitFloats(flight.SignalAccel, "HIGHRES_IMU", 0, m.Xacc, m.Yacc, m.Zacc)
		}
	case *common.MessageScaledImu:
		v.emitScaled(flight.SignalGyro, "SCALED_IMU", 1, milli, m.Xgyro, m.Ygyro, m.Zgyro)
		v.emitScaled(flight.SignalAccel, "SCALED_IMU", 1, milliG, m.Xacc, m.Yacc, m.Zacc)
	case *common.MessageRawImu:
		// Its units are the sender's choice. ArduPilot, which alone streams it, uses those of SCALED_IMU.
		if m.Id == 0 && !v.px4 {
			v.emitScaled(flight.SignalGyro, "RAW_IMU", 2, milli, m.Xgyro, m.Ygyro, m.Zgyro)
			v.emitScaled(flight.SignalAccel, "RAW_IMU", 2, milliG, m.Xacc, m.Yacc, m.Zacc)
		}
	case *common.MessageLocalPositionNed:
		v.emitFloats(flight.SignalPosition, "LOCAL_POSITION_NED", 0, m.X, m.Y, m.Z)
		v.emitFloats(flight.SignalVelocity, "LOCAL_POSITION_NED", 0, m.Vx, m.Vy, m.Vz)
	case *common.MessageGlobalPositionInt:
		const clearOfGround = 1000 // mm
		v.emitSample(flight.SignalPosition, "GLOBAL_POSITION_INT", 1, math.NaN(), math.NaN(), -milli*float64(m.RelativeAlt))
		v.emitScaled(flight.SignalVelocity, "GLOBAL_POSITION_INT", 1, centi, m.Vx, m.Vy, m.Vz)
		v.emitFlag(flight.SignalAirborne, "armed and 1 m above home", 1, v.armed && m.RelativeAlt > clearOfGround)
	}
}

func (v *telemetryDecoder) decodeControl(m message.Message, uptime time.Duration) {
	switch m := m.(type) {
	case *common.MessageAttitudeTarget:
		if m.TypeMask&common.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE == 0 && !v.isFrozen(m, uptime) {
			v.emitFloats(flight.SignalAttitudeSetpoint, "ATTITUDE_TARGET", 0, m.Q[:]...)
		}
		if m.TypeMask&common.ATTITUDE_TARGET_TYPEMASK_BODY_ROLL_RATE_IGNORE == 0 {
			v.emitFloats(flight.SignalRateSetpoint, "ATTITUDE_TARGET", 0, m.BodyRollRate, m.BodyPitchRate, m.BodyYawRate)
		}
		v.target = *m
	case *common.MessageNavControllerOutput:
		if !v.px4 { // which fills it in for wings only
			v.emitEuler(flight.SignalAttitudeSetpoint, "NAV_CONTROLLER_OUTPUT", 1,
				float64(m.NavRoll)*flight.Degree, float64(m.NavPitch)*flight.Degree, float64(m.NavBearing)*flight.Degree)
		}
	case *common.MessagePositionTargetLocalNed:
		if m.CoordinateFrame == common.MAV_FRAME_LOCAL_NED && m.TypeMask&common.POSITION_TARGET_TYPEMASK_X_IGNORE == 0 {
			v.emitFloats(flight.SignalPositionSetpoint, "POSITION_TARGET_LOCAL_NED", 0, m.X, m.Y, m.Z)
			v.emitFloats(flight.SignalYawSetpoint, "POSITION_TARGET_LOCAL_NED", 0, m.Yaw)
		}
	case *common.MessageActuatorControlTarget:
		if m.GroupMlx == 0 {
			v.emitFloats(flight.SignalTorqueCommand, "ACTUATOR_CONTROL_TARGET", 0, m.Controls[:3]...)
			v.emitFloats(flight.SignalThrottle, "ACTUATOR_CONTROL_TARGET", 0, m.Controls[3])
		}
	case *common.MessageVfrHud:
		v.emitSample(flight.SignalThrottle, "VFR_HUD", 1, float64(m.Throttle)/100)
	case *common.MessageServoOutputRaw:
		outputs := v.emit(TelemetryOutputs, "SERVO_OUTPUT_RAW", 0)
		if m.Port > 0 {
			outputs.Source += "/" + strconv.Itoa(int(m.Port))
		}
		for i, pulse := range [...]uint16{
			m.Servo1Raw, m.Servo2Raw, m.Servo3Raw, m.Servo4Raw, m.Servo5Raw, m.Servo6Raw, m.Servo7Raw, m.Servo8Raw,
			m.Servo9Raw, m.Servo10Raw, m.Servo11Raw, m.Servo12Raw, m.Servo13Raw, m.Servo14Raw, m.Servo15Raw, m.Servo16Raw,
		} {
			outputs.Value[i] = float64(pulse)
		}
	}
}

// isFrozen reports whether an attitude target is one that nothing follows. While
// body rates are commanded, PX4 goes on sending its last, under its old stamp.
func (v *telemetryDecoder) isFrozen(m *common.MessageAttitudeTarget, uptime time.Duration) bool {
	const oldest = time.Second // PX4 starts to repeat it after half that
	age := uptime - time.Duration(m.TimeBootMs)*time.Millisecond
	return m.Q == v.target.Q && m.TimeBootMs == v.target.TimeBootMs || v.px4 && m.TimeBootMs != 0 && age > oldest
}

func (v *telemetryDecoder) decodeStatus(m message.Message) {
	switch m := m.(type) {
	case *common.MessageHeartbeat:
		v.px4, v.armed = m.Autopilot == common.MAV_AUTOPILOT_PX4, m.BaseMode&common.MAV_MODE_FLAG_SAFETY_ARMED != 0
		vehicle := v.emit(TelemetryVehicle, "HEARTBEAT", 0, float64(m.Type))
		if v.px4 {
			vehicle.Text = "PX4"
		} else if m.Autopilot == common.MAV_AUTOPILOT_ARDUPILOTMEGA {
			vehicle.Text = "ArduPilot"
		}
		v.emitFlag(flight.SignalArmed, "HEARTBEAT", 0, v.armed)
	case *common.MessageExtendedSysState:
		if m.LandedState != common.MAV_LANDED_STATE_UNDEFINED {
			v.emitFlag(flight.SignalAirborne, "EXTENDED_SYS_STATE", 0, m.LandedState != common.MAV_LANDED_STATE_ON_GROUND)
		}
	case *common.MessageAutopilotVersion:
		v.emit(TelemetryVersion, "AUTOPILOT_VERSION", 0, float64(m.FlightSwVersion))
	case *common.MessageStatustext:
		v.emit(TelemetryText, "STATUSTEXT", 0, float64(m.Severity&7)).Text = m.Text
	case *common.MessageParamValue:
		value := float64(m.ParamValue)
		if v.px4 {
			value = ParameterValue(m)
		}
		v.emit(TelemetryParameter, "PARAM_VALUE", 0, value).Text = m.ParamId
	}
}
