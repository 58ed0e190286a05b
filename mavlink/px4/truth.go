package px4

import (
	"context"
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

const (
	// truthRefresh is longer than Gazebo takes to renew any part of its truth. A part that is the same after it is at rest.
	truthRefresh = 100 * time.Millisecond
	truthMaxAge  = 500 * time.Millisecond
)

var (
	truthID  = mavlink.IDOf[common.MessageHilStateQuaternion]()
	originID = mavlink.IDOf[common.MessageGpsGlobalOrigin]()
)

// truth is what PX4's own simulator knows. HIL_STATE_QUATERNION has no time, and repeats
// each part until that is renewed, which in Gazebo is at 30 to 60 Hz. So a new part is
// compared with the estimate of that moment, and what is kept is the estimator's error.
type truth struct {
	origin *common.MessageGpsGlobalOrigin
	last   common.MessageHilStateQuaternion
	gazebo bool // whose rates are differences of Euler angles, and further off than its gyro

	turn                   flight.Rotation // world: from the estimated attitude to the true one
	shift                  r3.Vec          // m, likewise
	attitudeAt, positionAt stamp
	resets                 uint8 // of the estimator, when those were taken
}

func (t *truth) note(m *common.MessageHilStateQuaternion, estimate *flight.State) {
	const millimetre = 1e-3
	now, last, q := estimate.Time, &t.last, &m.AttitudeQuaternion
	if estimate.Resets != t.resets {
		t.attitudeAt, t.positionAt, t.resets = stamp{}, stamp{}, estimate.Resets
	}
	// A part that the simulator does not publish is all zeros.
	if *q != [4]float32{} && (*q != last.AttitudeQuaternion || !t.attitudeAt.within(truthRefresh, now)) {
		attitude := flight.Rotation{Real: float64(q[0]), Imag: float64(q[1]), Jmag: float64(q[2]), Kmag: float64(q[3])}
		t.turn, t.attitudeAt = attitude.Mul(estimate.Attitude.Inverse()), stamp{now, true}
	}
	moved := m.Lat != last.Lat || m.Lon != last.Lon || m.Alt != last.Alt
	if o := t.origin; o != nil && (m.Lat != 0 || m.Lon != 0) && (moved || !t.positionAt.within(truthRefresh, now)) {
		position := Project(float64(o.Latitude)*GlobalUnit, float64(o.Longitude)*GlobalUnit, float64(m.Lat)*GlobalUnit, float64(m.Lon)*GlobalUnit)
		position.Z = float64(o.Altitude-m.Alt) * millimetre
		t.shift, t.positionAt = r3.Sub(position, estimate.Position), stamp{now, true}
	}
	*last = *m
}

func (t *truth) at(estimate *flight.State) flight.Truth {
	const centimetre = 1e-2
	now, m, unknown := estimate.Time, &t.last, math.NaN()
	if !t.attitudeAt.within(truthMaxAge, now) || !t.positionAt.within(truthMaxAge, now) || estimate.Resets != t.resets {
		return flight.Truth{}
	}
	rate := vector(m.Rollspeed, m.Pitchspeed, m.Yawspeed)
	if t.gazebo {
		rate = estimate.Rate
	}
	return flight.Truth{
		Known: true, Attitude: t.turn.Mul(estimate.Attitude).Unit(), Position: r3.Add(estimate.Position, t.shift),
		Velocity: r3.Scale(centimetre, r3.Vec{X: float64(m.Vx), Y: float64(m.Vy), Z: float64(m.Vz)}),
		Rate:     rate,
		Wind:     r3.Vec{X: unknown, Y: unknown, Z: unknown},
	}
}

// StreamTruth asks a simulated vehicle for its true state at each sample, until [Vehicle.Close].
func (v *Vehicle) StreamTruth(ctx context.Context, period time.Duration, gazebo bool) error {
	v.mu.Lock()
	v.truth.gazebo = gazebo
	v.mu.Unlock()
	if err := v.Stream(ctx, truthID, period); err != nil {
		return err
	}
	// Streamed, the origin comes only when it changes.
	v.Request(originID)
	return v.Stream(ctx, originID, time.Second)
}

// Truth returns the true state at the sample that Next last returned, in the estimator's
// frame. It is known after [Vehicle.StreamTruth], if PX4's simulator publishes it and
// that frame has a place on Earth.
func (v *Vehicle) Truth() flight.Truth { return v.taken.truth }
