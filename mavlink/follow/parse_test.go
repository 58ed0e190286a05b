package follow

import (
	"errors"
	"math"
	"testing"

	"github.com/bluenviron/gomavlib/v3/pkg/dialect"
	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/reference"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/mavlink/px4"
)

type (
	localTarget    = common.MessageSetPositionTargetLocalNed
	attitudeTarget = common.MessageSetAttitudeTarget
)

// local fills every field, so that only the mask can leave one out.
func local(frame common.MAV_FRAME, mask common.POSITION_TARGET_TYPEMASK, change ...func(*localTarget)) *localTarget {
	m := &localTarget{CoordinateFrame: frame, TypeMask: mask, X: 1, Y: 2, Z: 3, Vx: 4, Vy: 5, Vz: 6, Afx: 7, Afy: 8, Afz: 9, Yaw: 0.5, YawRate: 0.25}
	for _, f := range change {
		f(m)
	}
	return m
}

const ned, body = common.MAV_FRAME_LOCAL_NED, common.MAV_FRAME_BODY_NED

var (
	nan32, inf32 = float32(math.NaN()), float32(math.Inf(1))
	closeEnough  = cmp.Options{cmpopts.EquateNaNs(), cmpopts.EquateApprox(0, 1e-6)}
)

// The masks are those that MAVSDK's Offboard and MAVROS's setpoint plugins send.
func TestParsesWhatMAVSDKAndMAVROSSend(t *testing.T) {
	free, none := math.NaN(), px4loop.Free().Position
	p, v, a := r3.Vec{X: 1, Y: 2, Z: 3}, r3.Vec{X: 4, Y: 5, Z: 6}, r3.Vec{X: 7, Y: 8, Z: 9}
	goal := func(p, v, a r3.Vec, yaw, yawRate float64) Setpoint {
		return Setpoint{Goal: flight.Target{Hold: flight.HoldPosition, Position: p, Velocity: v, Accel: a, Yaw: yaw, YawRate: yawRate}}
	}
	rolled := func(yawRate, throttle float64) Setpoint {
		return Setpoint{Goal: flight.Target{Hold: flight.HoldAttitude, Attitude: flight.Rotation{Real: 0.96, Imag: 0.28}, YawRate: yawRate}, Throttle: throttle}
	}
	q := [4]float32{0.96, 0.28}
	for name, c := range map[string]struct {
		msg  message.Message
		want Setpoint
	}{
		"position, of both":           {local(ned, 0x9f8), goal(p, none, none, 0.5, free)},
		"MAVSDK velocity":             {local(ned, 0x9c7), goal(none, v, none, 0.5, free)},
		"MAVSDK position, velocity":   {local(ned, 0x9c0), goal(p, v, none, 0.5, free)},
		"MAVSDK all three":            {local(ned, 0x800), goal(p, v, a, 0.5, free)},
		"acceleration, of both":       {local(ned, 0xc3f), goal(none, none, a, free, free)},
		"MAVROS velocity":             {local(ned, 0x5c7), goal(none, v, none, free, 0.25)},
		"MAVROS raw, with no mask":    {local(ned, 0), goal(p, v, a, 0.5, 0.25)},
		"body velocity, of both":      {local(body, 0x5c7), goal(none, r3.Vec{X: -5, Y: 4, Z: 6}, none, free, 0.25)},
		"body acceleration, no place": {local(body, 0xc08), goal(none, none, r3.Vec{X: 9, Y: 7, Z: 8}, free, free)},
		"NaN in place of the mask": {
			local(ned, 0x9c0, func(m *localTarget) { m.X, m.Y, m.Vz = nan32, nan32, nan32 }),
			goal(r3.Vec{X: free, Y: free, Z: 3}, r3.Vec{X: 4, Y: 5, Z: free}, none, 0.5, free),
		},
		"junk under the mask": {local(ned, 0x9f8, func(m *localTarget) { m.Vx = inf32 }), goal(p, none, none, 0.5, free)},

		"attitude, of both":   {&attitudeTarget{TypeMask: 7, Q: q, BodyYawRate: nan32, Thrust: 0.5}, rolled(0, 0.5)},
		"MAVROS raw attitude": {&attitudeTarget{Q: q, BodyRollRate: 1, BodyYawRate: 0.25, Thrust: 1.5}, rolled(0.25, 1)},
		"body rates, of both": {&attitudeTarget{TypeMask: 128, Thrust: 0.5}, Setpoint{PX4Only: "body rates"}},
		"no thrust":           {&attitudeTarget{TypeMask: 71, Q: q}, Setpoint{PX4Only: "an attitude without a plain thrust"}},
		"upside down":         {&attitudeTarget{TypeMask: 7, Q: [4]float32{0, 1}}, Setpoint{PX4Only: "an aerobatic attitude"}},
		"global, of both":     {&common.MessageSetPositionTargetGlobalInt{TypeMask: 0x9f8, CoordinateFrame: common.MAV_FRAME_GLOBAL_INT}, Setpoint{PX4Only: "a global position, whose place in PX4's frame is not known"}},
		"rates of NaN":        {&attitudeTarget{TypeMask: 128, BodyYawRate: float32(free)}, Setpoint{PX4Only: "body rates"}},
	} {
		_, got, err := parse(c.msg, &situation{attitude: flight.FromEuler(math.Pi/2, 0, math.Pi/2)})
		if diff := cmp.Diff(c.want, got, closeEnough); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestRefusesWhatNobodyCouldFly(t *testing.T) {
	for _, c := range []struct {
		msg  message.Message
		want error
	}{
		{nil, errLength},
		{local(ned, 0x9f8, func(m *localTarget) { m.Z = inf32 }), errNotFinite},
		{local(ned, 0x9c7, func(m *localTarget) { m.Vx = 1e30 }), errNotFinite},
		{local(ned, 0x9f8, func(m *localTarget) { m.Yaw = -inf32 }), errNotFinite},
		{local(ned, 0x9f8, func(m *localTarget) { m.X = nan32 }), errFreeAxis},
		{local(ned, 0x9fc), errFreeAxis},
		{local(body, 0x9f8), errFreeAxis},
		{local(common.MAV_FRAME_BODY_OFFSET_NED, 0x9c7), errFrame},
		{local(ned, 0xe3f), errForce},
		{&attitudeTarget{TypeMask: 7}, errAttitude},
		{&attitudeTarget{TypeMask: 7, Q: [4]float32{nan32}}, errAttitude},
		{&attitudeTarget{TypeMask: 7, Q: [4]float32{1}, Thrust: nan32}, errNotFinite},
		{&attitudeTarget{TypeMask: 128, BodyPitchRate: inf32}, errNotFinite},
		{&attitudeTarget{TypeMask: 135}, errNoLoop},
		{&common.MessageSetPositionTargetGlobalInt{Alt: inf32}, errNotFinite},
	} {
		if _, _, err := parse(c.msg, &situation{attitude: flight.Level()}); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v, want %v", c.msg, err, c.want)
		}
	}
}

func TestSticksAnswerAsPositionModeDoes(t *testing.T) {
	f := newStickResponse(map[string]float64{"MPC_VEL_MAN_BACK": 4, "MPC_HOLD_DZ": 0.2}, new(px4loop.Default()))
	for _, c := range []struct {
		sticks   px4.Sticks
		height   float64
		velocity r3.Vec // facing east
		yawRate  float64
	}{
		{px4.Sticks{Roll: 0.15, Pitch: -0.15, Yaw: 0.15, Throttle: 0.15}, 20, r3.Vec{}, 0},
		{px4.Sticks{Pitch: 1, Throttle: 1, Yaw: -1}, 20, r3.Vec{Y: 10, Z: -3}, -150 * flight.Degree},
		{px4.Sticks{Pitch: -1, Throttle: -1}, 20, r3.Vec{Y: -4, Z: 1.5}, 0},
		{px4.Sticks{Roll: 0.6, Throttle: -1}, 2, r3.Vec{X: -2.75, Z: 0.7}, 0},
		{px4.Sticks{Roll: 1, Pitch: 1}, 20, r3.Vec{X: -10 / math.Sqrt2, Y: 10 / math.Sqrt2}, 0},
	} {
		motion, g := stickMotion{braking: 1}, px4loop.Free()
		for range 2000 {
			before := px4loop.Stated(g.Accel)
			g = motion.step(&f, 0.02, c.sticks, math.Pi/2, c.height)
			if jerk := r3.Scale(50, r3.Sub(g.Accel, before)); flight.Length(flight.Horizontal(jerk)) > 8.01 || math.Abs(jerk.Z) > 8.01 {
				t.Fatalf("%+v gives a jerk of %.1f", c.sticks, jerk)
			}
		}
		if !cmp.Equal(g.Velocity, c.velocity, closeEnough) || !cmp.Equal(g.YawRate, c.yawRate, closeEnough) {
			t.Errorf("%+v gives %v and %g rad/s", c.sticks, g.Velocity, g.YawRate)
		}
	}
}

// FuzzSetpoints takes two setpoints from their bytes to the reference, which must stay fit to fly.
func FuzzSetpoints(f *testing.F) {
	codecs := &dialect.ReadWriter{Dialect: common.Dialect}
	if err := codecs.Initialize(); err != nil {
		f.Fatal(err)
	}
	payload := func(m message.Message) []byte { return codecs.GetMessage(m.GetID()).Write(m, true).Payload }
	f.Add(uint8(0), payload(local(ned, 0)), payload(local(body, 0x5c7)), uint8(1))
	f.Add(uint8(0), payload(local(ned, 0x9f8)), payload(local(ned, 0x9f8, func(m *localTarget) { m.X = 9e7 })), uint8(0))
	f.Add(uint8(0), payload(local(ned, 0xc3f)), payload(local(ned, 0xc3f, func(m *localTarget) { m.Afx = -400 })), uint8(3))
	f.Add(uint8(2), payload(&attitudeTarget{Q: [4]float32{1}}), payload(&attitudeTarget{Q: [4]float32{0.8, 0.6}, BodyYawRate: 90}), uint8(5))
	f.Fuzz(func(t *testing.T, kinds uint8, first, second []byte, every uint8) {
		x500, _ := flight.BuiltIn("x500")
		x500.Autopilot = flight.DefaultAutopilot()
		ideal := reference.Describe(px4loop.Default(), &x500, reference.Measured{Authority: x500.RateAuthority(), Hover: 0.6})
		var model reference.Model
		state := flight.State{Attitude: flight.Level()}
		model.Aim(0, px4loop.Free())
		for i := range 250 {
			state.Time += flight.DefaultPeriod
			if n := i / (1 + int(every)); i%(1+int(every)) == 0 {
				id := setpointIDs[(int(kinds)+n%2*int(kinds>>4))%len(setpointIDs)]
				msg, _ := codecs.GetMessage(id).Read(&message.MessageRaw{ID: id, Payload: append([]byte(nil), [][]byte{first, second}[n%2]...)}, true)
				if _, sp, err := parse(msg, &situation{attitude: state.Attitude}); err == nil && sp.PX4Only == "" {
					model.Aim(state.Time, sp.Goal)
				}
			}
			sp := model.Step(&ideal, &state)
			if sp.Check() != nil || flight.Length(flight.Horizontal(sp.Accel)) > 3*flight.Gravity || math.Abs(sp.Accel.Z) > 3*flight.Gravity {
				t.Fatalf("tick %d: %+v", i, sp)
			}
		}
	})
}
