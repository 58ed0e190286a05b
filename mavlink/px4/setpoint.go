package px4

import (
	"errors"
	"math"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

var errCommand = errors.New("a command was not finite or was out of range, and was not sent")

// loopUpdates is how often a change of loop is announced, so that a lossy link gets one through.
const loopUpdates = 3

// Send gives a command to the PX4 loop that it is meant for. In a position target,
// NaN leaves an axis free. Send does not wait for the link; it returns
// [mavlink.ErrStalled] if nothing is getting through.
func (v *Vehicle) Send(c flight.Command) error {
	t := &c.Target
	switch t.Hold {
	case flight.Idle:
		return v.sendAttitude(common.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE, flight.Level(), c.Rate, c.Throttle)
	case flight.HoldPosition:
		return v.sendPosition(t)
	}
	// PX4's attitude loop takes the rate of the heading as its only feed-forward.
	const mask = common.ATTITUDE_TARGET_TYPEMASK_BODY_ROLL_RATE_IGNORE | common.ATTITUDE_TARGET_TYPEMASK_BODY_PITCH_RATE_IGNORE
	return v.sendAttitude(mask, t.Attitude.Unit(), r3.Vec{Z: t.YawRate}, c.Throttle)
}

func (v *Vehicle) sendAttitude(mask common.ATTITUDE_TARGET_TYPEMASK, q flight.Rotation, rate r3.Vec, throttle float64) error {
	check := flight.State{Attitude: q, Rate: rate, Throttle: throttle, Valid: flight.HasThrottle}
	if check.Check() != nil {
		return errCommand
	}
	peer := v.Peer()
	return v.SendRaw(&common.MessageSetAttitudeTarget{
		TimeBootMs: uint32(v.Clock().Milliseconds()), TargetSystem: peer.System, TargetComponent: peer.Component, TypeMask: mask,
		Q:            [4]float32{float32(q.Real), float32(q.Imag), float32(q.Jmag), float32(q.Kmag)},
		BodyRollRate: float32(rate.X), BodyPitchRate: float32(rate.Y), BodyYawRate: float32(rate.Z),
		Thrust: float32(throttle),
	})
}

func (v *Vehicle) sendPosition(t *flight.Target) error {
	peer := v.Peer()
	m := &common.MessageSetPositionTargetLocalNed{
		TimeBootMs: uint32(v.Clock().Milliseconds()), TargetSystem: peer.System, TargetComponent: peer.Component,
		CoordinateFrame: common.MAV_FRAME_LOCAL_NED,
	}
	var forceFlag float32 // has a bit in the mask, but no field
	fields := [...]*float32{&m.X, &m.Y, &m.Z, &m.Vx, &m.Vy, &m.Vz, &m.Afx, &m.Afy, &m.Afz, &forceFlag, &m.Yaw, &m.YawRate}
	for bit, value := range [...]float64{
		t.Position.X, t.Position.Y, t.Position.Z, t.Velocity.X, t.Velocity.Y, t.Velocity.Z, t.Accel.X, t.Accel.Y, t.Accel.Z,
		0, math.Remainder(t.Yaw, 2*math.Pi), t.YawRate,
	} {
		switch {
		case math.Abs(value) > math.MaxFloat32:
			return errCommand
		case math.IsNaN(value):
			m.TypeMask |= 1 << bit
		default:
			*fields[bit] = float32(value)
		}
	}
	return v.SendRaw(m)
}

// SendRaw is [Vehicle.Send] for a SET_ATTITUDE_TARGET or SET_POSITION_TARGET_* that is ready made.
func (v *Vehicle) SendRaw(msg message.Message) error {
	loop := positionLoop
	if m, ok := msg.(*common.MessageSetAttitudeTarget); ok {
		loop = attitudeLoop
		if m.TypeMask&common.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE != 0 {
			loop = rateLoop
		}
	}
	err := v.SendSetpoint(msg)
	v.mu.Lock()
	changed := loop != v.loop && v.status.Mode == Offboard
	v.loop = loop
	if changed {
		v.loopUpdates = loopUpdates - 1
	}
	v.mu.Unlock()
	if changed {
		v.requestLoopUpdate()
	}
	return err
}

// entry is the PX4 loop at which setpoints enter.
type entry uint8

const (
	rateLoop entry = iota
	attitudeLoop
	positionLoop
)

// requestLoopUpdate makes PX4 review which of its loops run. By itself it does so only twice
// a second, and until then the old loop flies on with its last setpoint. Any
// command to its commander will do, and this one changes nothing.
func (v *Vehicle) requestLoopUpdate() {
	v.SendCommand(mavlink.Command{Command: common.MAV_CMD_RUN_PREARM_CHECKS})
}

// PublishWind shows ground stations the wind, m/s in the world frame, and its variance by axis, (m/s)².
func (v *Vehicle) PublishWind(wind r3.Vec, variance flight.Axes) {
	unknown := float32(math.NaN())
	v.SendMessage(&common.MessageWindCov{
		TimeUsec: uint64(v.Clock().Microseconds()), WindX: float32(wind.X), WindY: float32(wind.Y), WindZ: float32(wind.Z),
		VarHoriz: float32(variance[0] + variance[1]), VarVert: float32(variance[2]), WindAlt: unknown,
	})
}
