package follow

import (
	"cmp"
	"errors"
	"math"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// Why a setpoint is flown by nobody.
var (
	errLength    = errors.New("it has the wrong length")
	errNotFinite = errors.New("it holds a value that is not finite or is physically impossible")
	errFreeAxis  = errors.New("north and east together, and down, each need a position, a velocity or an acceleration")
	errAttitude  = errors.New("its quaternion is far from unit length")
	errNoLoop    = errors.New("its type mask leaves neither an attitude nor body rates")

	// PX4 refuses these with a message of its own, which the program may be waiting for.
	errFrame       = errors.New("PX4 takes only the frames LOCAL_NED and BODY_NED")
	errGlobalFrame = errors.New("PX4 takes only the frames GLOBAL_INT, GLOBAL_RELATIVE_ALT_INT and GLOBAL_TERRAIN_ALT_INT")
	errForce       = errors.New("PX4 takes no force")
)

// addressee is whom a setpoint is for.
type addressee struct{ system, component uint8 }

// bodyRatesKind is the one kind of setpoint that is unsafe to leave in force.
const bodyRatesKind = "body rates"

// situation is what PX4's receiver knows of the vehicle when it reads a setpoint.
type situation struct {
	attitude    flight.Rotation
	localOrigin localOrigin
	terrain     float64 // m, down, in the local frame; NaN if not known
}

// parse reads a setpoint as PX4's receiver does.
func parse(msg message.Message, s *situation) (to addressee, sp Setpoint, err error) {
	switch m := msg.(type) {
	case *common.MessageSetPositionTargetLocalNed:
		to = addressee{m.TargetSystem, m.TargetComponent}
		sp.Goal, err = parseLocal(m, s.attitude)
	case *common.MessageSetPositionTargetGlobalInt:
		to = addressee{m.TargetSystem, m.TargetComponent}
		sp, err = parseGlobal(m, s)
	case *common.MessageSetAttitudeTarget:
		to = addressee{m.TargetSystem, m.TargetComponent}
		sp, err = parseAttitude(m)
	default:
		err = errLength
	}
	return to, sp, err
}

// masked takes a value for each bit of the mask. To PX4 a NaN is as good as a
// set bit, and programs use it so to mix kinds by axis.
func masked(mask common.POSITION_TARGET_TYPEMASK, fields [12]float32) (flight.Target, error) {
	var v, stated [len(fields)]float64
	for bit, field := range fields {
		v[bit] = math.NaN()
		if mask&(1<<bit) == 0 && !math.IsNaN(float64(field)) {
			v[bit], stated[bit] = float64(field), float64(field)
		}
	}
	vector := func(from []float64) r3.Vec { return flight.Axes(from).Vec() }
	check := flight.Setpoint{Position: vector(stated[0:]), Velocity: vector(stated[3:]), Accel: vector(stated[6:]), Yaw: stated[10], YawRate: stated[11]}
	if check.Check() != nil {
		return flight.Target{}, errNotFinite
	}
	return flight.Target{Hold: flight.HoldPosition, Position: vector(v[0:]), Velocity: vector(v[3:]), Accel: vector(v[6:]), Yaw: v[10], YawRate: v[11]}, nil
}

func parseLocal(m *common.MessageSetPositionTargetLocalNed, attitude flight.Rotation) (flight.Target, error) {
	fields := [...]float32{m.X, m.Y, m.Z, m.Vx, m.Vy, m.Vz, m.Afx, m.Afy, m.Afz, 0, m.Yaw, m.YawRate}
	mask := m.TypeMask
	if m.CoordinateFrame == common.MAV_FRAME_BODY_NED {
		// PX4 ignores a position in this frame, and takes each vector whole or not at all.
		const (
			position = 0b111 // bits of the type mask
			velocity = position << 3
			accel    = position << 6
		)
		mask |= position
		for _, vector := range [...]common.POSITION_TARGET_TYPEMASK{velocity, accel} {
			if mask&vector != 0 {
				mask |= vector
			}
		}
	}
	g, err := masked(mask, fields)
	switch {
	case err != nil:
		return g, err
	case m.CoordinateFrame == common.MAV_FRAME_BODY_NED:
		// It turns a velocity by the heading alone, and an acceleration by the whole attitude.
		sin, cos := math.Sincos(attitude.Yaw())
		g.Velocity.X, g.Velocity.Y = cos*g.Velocity.X-sin*g.Velocity.Y, sin*g.Velocity.X+cos*g.Velocity.Y
		g.Accel = attitude.ToWorld(g.Accel)
	case m.CoordinateFrame != common.MAV_FRAME_LOCAL_NED:
		return g, errFrame
	}
	return g, checkAxes(&g, mask)
}

func parseGlobal(m *common.MessageSetPositionTargetGlobalInt, s *situation) (Setpoint, error) {
	const position = 7 // which PX4 takes whole or not at all
	mask := m.TypeMask
	if mask&position != 0 {
		mask |= position
	}
	g, err := masked(mask, [...]float32{0, 0, m.Alt, m.Vx, m.Vy, m.Vz, m.Afx, m.Afy, m.Afz, 0, m.Yaw, m.YawRate})
	if err != nil || mask&position != 0 {
		return Setpoint{Goal: g}, cmp.Or(err, checkAxes(&g, mask))
	}
	switch m.CoordinateFrame {
	case common.MAV_FRAME_GLOBAL_INT, common.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT, common.MAV_FRAME_GLOBAL_TERRAIN_ALT_INT:
	default:
		return Setpoint{}, errGlobalFrame
	}
	var known bool
	if g.Position, known = s.localOrigin.place(m, s.terrain); !known {
		return Setpoint{PX4Only: "a global position, whose place in PX4's frame is not known"}, nil
	}
	return Setpoint{Goal: g}, checkAxes(&g, mask)
}

func stated(value float64) bool { return !math.IsNaN(value) }

// checkAxes has the rules of PX4's receiver and position loop.
func checkAxes(g *flight.Target, mask common.POSITION_TARGET_TYPEMASK) error {
	if mask&common.POSITION_TARGET_TYPEMASK_FORCE_SET != 0 && (stated(g.Accel.X) || stated(g.Accel.Y) || stated(g.Accel.Z)) {
		return errForce
	}
	var across, down bool
	for _, v := range [...]r3.Vec{g.Position, g.Velocity, g.Accel} {
		if stated(v.X) != stated(v.Y) {
			return errFreeAxis
		}
		across, down = across || stated(v.X), down || stated(v.Z)
	}
	if !across || !down {
		return errFreeAxis
	}
	return nil
}

func parseAttitude(m *common.MessageSetAttitudeTarget) (sp Setpoint, err error) {
	// A program that asks for more is turning the vehicle over, and a limit on tilt would spoil that halfway.
	const aerobatic = 80 * flight.Degree

	has := func(bit common.ATTITUDE_TARGET_TYPEMASK) bool { return m.TypeMask&bit != 0 }
	unless := func(ignore common.ATTITUDE_TARGET_TYPEMASK, value float32) float64 {
		if has(ignore) {
			return 0
		}
		return float64(value)
	}
	q := flight.Rotation{Real: float64(m.Q[0]), Imag: float64(m.Q[1]), Jmag: float64(m.Q[2]), Kmag: float64(m.Q[3])}
	// To PX4 a rate of NaN is the present one, and beside an attitude it is none.
	rates := flight.Setpoint{Rate: px4loop.Stated(r3.Vec{
		X: unless(common.ATTITUDE_TARGET_TYPEMASK_BODY_ROLL_RATE_IGNORE, m.BodyRollRate),
		Y: unless(common.ATTITUDE_TARGET_TYPEMASK_BODY_PITCH_RATE_IGNORE, m.BodyPitchRate),
		Z: unless(common.ATTITUDE_TARGET_TYPEMASK_BODY_YAW_RATE_IGNORE, m.BodyYawRate),
	})}
	thrust := r3.Vec{Z: unless(common.ATTITUDE_TARGET_TYPEMASK_THROTTLE_IGNORE, m.Thrust)}
	if has(common.ATTITUDE_TARGET_TYPEMASK_THRUST_BODY_SET) {
		thrust.X = float64(m.ThrustBody[0] + m.ThrustBody[1] + m.ThrustBody[2])
	}
	hasAttitude := !has(common.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE)
	switch {
	case rates.Check() != nil, !flight.Finite(thrust):
		err = errNotFinite
	case !hasAttitude && has(common.ATTITUDE_TARGET_TYPEMASK_BODY_ROLL_RATE_IGNORE|common.ATTITUDE_TARGET_TYPEMASK_BODY_PITCH_RATE_IGNORE):
		err = errNoLoop
	case !hasAttitude:
		sp.PX4Only = bodyRatesKind
	case (&flight.State{Attitude: q}).Check() != nil:
		err = errAttitude
	case has(common.ATTITUDE_TARGET_TYPEMASK_THRUST_BODY_SET | common.ATTITUDE_TARGET_TYPEMASK_THROTTLE_IGNORE):
		sp.PX4Only = "an attitude without a plain thrust"
	case q.Tilt() > aerobatic:
		sp.PX4Only = "an aerobatic attitude"
	default:
		// Beside an attitude, PX4 uses only the rate of yaw, and that about the vertical.
		sp.Goal = flight.Target{Hold: flight.HoldAttitude, Attitude: q.Unit(), YawRate: rates.Rate.Z}
		sp.Throttle = flight.Clamp(thrust.Z, 0, 1)
	}
	return sp, err
}
