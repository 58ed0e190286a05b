package px4

import (
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// How long each reading stands. They allow for a slowed stream that also loses frames.
const (
	accelLife    = 200 * time.Millisecond
	positionLife = 500 * time.Millisecond
	throttleLife = time.Second
	verdictLife  = 3 * time.Second
	flickerLife  = time.Second
)

// A step this far beyond what the vehicle's motion explains is the estimator's.
const (
	attitudeJump = 2 * flight.Degree
	positionJump = 0.15 // m
	velocityJump = 0.7  // m/s
	maxAccel     = 40   // m/s²
	maxJumpGap   = 0.1  // s: over a longer gap the motion is not known
)

// A clock that is this far back for several samples running has restarted.
const (
	rebootGap     = time.Second
	rebootSamples = 3
)

// stamp is when a reading was taken, on the autopilot's clock.
type stamp struct {
	at  time.Duration
	set bool
}

// advance moves s to at, unless the reading is a repeat or out of order.
func (s *stamp) advance(at time.Duration) bool {
	if s.set && at <= s.at {
		return false
	}
	*s = stamp{at, true}
	return true
}

func (s stamp) within(life, now time.Duration) bool { return s.set && (now-s.at).Abs() <= life }

// estimator joins PX4's separate streams into states, one for each attitude.
type estimator struct {
	state flight.State

	attitudeAt, accelAt, positionAt, throttleAt, verdictAt, odometryAt, airborneAt stamp

	accel, position, velocity r3.Vec
	throttle                  float64
	verdict                   common.ESTIMATOR_STATUS_FLAGS
	landed                    common.MAV_LANDED_STATE
	resets, theirResets       uint8
	frozen                    bool

	restartAt stamp
	restarts  int
}

// note keeps a reading for the next state.
func (e *estimator) note(msg message.Message) {
	switch m := msg.(type) {
	case *common.MessageHighresImu:
		if m.Id == 0 && e.accelAt.advance(microseconds(m.TimeUsec)) {
			e.accel = vector(m.Xacc, m.Yacc, m.Zacc)
		}
	case *common.MessageLocalPositionNed:
		e.move(m)
	case *common.MessageAttitudeTarget:
		if e.throttleAt.advance(milliseconds(m.TimeBootMs)) {
			e.throttle = float64(m.Thrust)
		}
	case *common.MessageEstimatorStatus:
		if e.verdictAt.advance(microseconds(m.TimeUsec)) {
			e.verdict = m.Flags
		}
	case *common.MessageOdometry:
		if known := e.odometryAt.set; e.odometryAt.advance(microseconds(m.TimeUsec)) {
			if known && m.ResetCounter != e.theirResets {
				e.resets++
			}
			e.theirResets = m.ResetCounter
		}
	case *common.MessageExtendedSysState:
		e.landed = m.LandedState
	}
}

func (e *estimator) move(m *common.MessageLocalPositionNed) {
	before := e.positionAt
	if !e.positionAt.advance(milliseconds(m.TimeBootMs)) {
		return
	}
	position, velocity := vector(m.X, m.Y, m.Z), vector(m.Vx, m.Vy, m.Vz)
	if dt := (e.positionAt.at - before.at).Seconds(); before.set && dt <= maxJumpGap {
		expected := r3.Add(e.position, r3.Scale(dt/2, r3.Add(e.velocity, velocity)))
		if r3.Norm(r3.Sub(position, expected)) > positionJump || r3.Norm(r3.Sub(velocity, e.velocity)) > velocityJump+maxAccel*dt {
			e.resets++
		}
	}
	e.position, e.velocity = position, velocity
}

type sampleKind uint8

const (
	newSample sampleKind = iota
	lateSample
	clockRestarted
)

// advance makes the state for an attitude message.
func (e *estimator) advance(m *common.MessageAttitudeQuaternion) sampleKind {
	at, kind := milliseconds(m.TimeBootMs), newSample
	if at < e.attitudeAt.at-rebootGap && e.restartAt.advance(at) {
		if e.restarts++; e.restarts == rebootSamples {
			*e, kind = estimator{}, clockRestarted
		}
	}
	known := e.attitudeAt.set
	if !e.attitudeAt.advance(at) {
		return lateSample
	}
	e.restartAt, e.restarts = stamp{}, 0

	// The attitude's stamp is cut to milliseconds; the IMU sample that it came from has microseconds.
	if e.accelAt.within(time.Millisecond, at) && e.accelAt.at > e.state.Time {
		at = e.accelAt.at
	}
	s := flight.State{
		Time:     max(at, e.state.Time+time.Microsecond),
		Attitude: flight.Rotation{Real: float64(m.Q1), Imag: float64(m.Q2), Jmag: float64(m.Q3), Kmag: float64(m.Q4)},
		Rate:     vector(m.Rollspeed, m.Pitchspeed, m.Yawspeed),
		Accel:    e.accel,
		Velocity: e.velocity,
		Position: e.position,
		Throttle: min(e.throttle, 1),
		Airborne: e.landed > common.MAV_LANDED_STATE_ON_GROUND,
		Valid:    e.valid(at),
	}
	if e.positionAt.within(positionLife, at) {
		s.Position = r3.Add(e.position, r3.Scale((at-e.positionAt.at).Seconds(), e.velocity))
	}
	if s.Airborne {
		e.airborneAt = stamp{at, true}
	}
	if known && !e.frozen && jumped(&e.state, &s) {
		e.resets++
	}
	// A frozen estimate that comes back to life has not been reset: the vehicle did move.
	e.frozen = s.Attitude == e.state.Attitude && s.Rate == e.state.Rate && s.Rate != r3.Vec{}
	s.Resets = e.resets
	e.state = s
	return kind
}

// jumped finds a reset on the very sample that shows it. PX4's own count comes
// in ODOMETRY, which is too large to stream as fast.
func jumped(before, now *flight.State) bool {
	dt := (now.Time - before.Time).Seconds()
	expected := before.Attitude.Mul(flight.Exp(r3.Scale(dt/2, r3.Add(before.Rate, now.Rate))))
	// The gyro is filtered and may clip, so allow for a share of the turn.
	doubt := dt * (r3.Norm(r3.Sub(now.Rate, before.Rate)) + r3.Norm(now.Rate)/2)
	return dt <= maxJumpGap && expected.To(now.Attitude).Angle() > attitudeJump+doubt
}

func (e *estimator) valid(now time.Duration) (valid flight.Signals) {
	// LOCAL_POSITION_NED streams on when it is wrong; only ESTIMATOR_STATUS says so.
	var verdict common.ESTIMATOR_STATUS_FLAGS
	if e.positionAt.within(positionLife, now) && e.verdictAt.within(verdictLife, now) {
		verdict = e.verdict
	}
	for _, signal := range [...]struct {
		flight.Signals
		holds bool
	}{
		{flight.HasAccel, e.accelAt.within(accelLife, now)},
		{flight.HasThrottle, e.throttleAt.within(throttleLife, now) && e.throttle >= 0},
		{flight.HasAirborne, e.landed != common.MAV_LANDED_STATE_UNDEFINED},
		{flight.HasHeight, verdict&(common.ESTIMATOR_POS_VERT_ABS|common.ESTIMATOR_POS_VERT_AGL) != 0},
		{flight.HasClimbRate, verdict&common.ESTIMATOR_VELOCITY_VERT != 0},
		{flight.HasPosition, verdict&(common.ESTIMATOR_POS_HORIZ_REL|common.ESTIMATOR_POS_HORIZ_ABS) != 0},
		{flight.HasVelocity, verdict&common.ESTIMATOR_VELOCITY_HORIZ != 0},
	} {
		if signal.holds {
			valid |= signal.Signals
		}
	}
	return valid
}

func (e *estimator) latelyAirborne() bool { return e.airborneAt.within(flickerLife, e.state.Time) }

func vector(x, y, z float32) r3.Vec { return r3.Vec{X: float64(x), Y: float64(y), Z: float64(z)} }

func milliseconds(n uint32) time.Duration { return time.Duration(n) * time.Millisecond }
func microseconds(n uint64) time.Duration { return time.Duration(n) * time.Microsecond }
