package px4

import (
	"math"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// The greatest age of each reading. They allow for a slowed stream that also loses frames.
const (
	accelMaxAge    = 200 * time.Millisecond
	positionMaxAge = 500 * time.Millisecond
	throttleMaxAge = time.Second
	commandMaxAge  = 30 * time.Millisecond // of a rate command, which is of use only at 50 Hz or more
	statusMaxAge   = 3 * time.Second
	landedDebounce = time.Second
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

func (s stamp) within(maxAge, now time.Duration) bool { return s.set && (now-s.at).Abs() <= maxAge }

// estimator joins PX4's separate streams into states, one for each attitude.
type estimator struct {
	state flight.State

	attitudeAt, accelAt, positionAt, throttleAt, flagsAt, odometryAt, airborneAt, clearanceAt stamp

	accel, position, velocity, rateCommand r3.Vec
	throttle                               float64
	flags                                  common.ESTIMATOR_STATUS_FLAGS
	landed                                 common.MAV_LANDED_STATE
	resets                                 uint8
	clearance                              float64 // m
	accuracy                               float64 // m, horizontal, at the last status that was accepted
	clearsAllFlags                         bool    // the firmware clears all of its flags for any fault

	ranged bool // the clearance is a rangefinder's

	positionGate, velocityGate accuracyGate
	flowAt                     stamp // of the last optical flow
	positioned                 bool  // a source of position is in use

	headingRejectedAt stamp
	testRatio         float64 // the larger of the horizontal test ratios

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
		if e.positionAt.advance(milliseconds(m.TimeBootMs)) {
			e.position, e.velocity = vector(m.X, m.Y, m.Z), vector(m.Vx, m.Vy, m.Vz)
		}
	case *common.MessageAltitude:
		if e.clearanceAt.advance(microseconds(m.TimeUsec)) {
			e.clearance = float64(m.BottomClearance)
			if e.ranged = !math.IsNaN(e.clearance); !e.ranged {
				e.clearance = float64(m.AltitudeRelative)
			}
		}
	case *common.MessageAttitudeTarget:
		if e.throttleAt.advance(milliseconds(m.TimeBootMs)) {
			e.throttle, e.rateCommand = float64(m.Thrust), vector(m.BodyRollRate, m.BodyPitchRate, m.BodyYawRate)
		}
	case *common.MessageEstimatorStatus:
		if e.flagsAt.advance(microseconds(m.TimeUsec)) {
			e.judge(m)
		}
	case *common.MessageOdometry:
		if e.odometryAt.advance(microseconds(m.TimeUsec)) {
			const (
				north = 0 // on the diagonal of an upper triangle
				east  = 6
			)
			e.resets = m.ResetCounter
			e.velocityGate.judge(math.Sqrt(float64(m.VelocityCovariance[north] + m.VelocityCovariance[east])))
		}
	case *common.MessageOpticalFlowRad:
		e.flowAt = e.attitudeAt
	case *common.MessageParamValue:
		switch m.ParamId {
		case positionAccuracy:
			e.positionGate.limit = float64(m.ParamValue)
		case velocityAccuracy:
			e.velocityGate.limit = float64(m.ParamValue)
		}
	case *common.MessageExtendedSysState:
		e.landed = m.LandedState
	}
}

// judge takes ESTIMATOR_STATUS. Up to v1.15 any fault bit, such as
// one clipped accelerometer sample, clears all of it, while PX4 itself flies on.
// A real loss clears only a part, or else shows in the accuracy.
func (e *estimator) judge(m *common.MessageEstimatorStatus) {
	const (
		velocities = common.ESTIMATOR_VELOCITY_HORIZ | common.ESTIMATOR_VELOCITY_VERT
		growth     = 0.5 // m: a few seconds of dead reckoning
	)
	// A ratio over 1 means that the readings are being rejected. It is NaN for a source that is not in use.
	if m.MagRatio > 1 {
		e.headingRejectedAt = e.flagsAt
	}
	e.positionGate.judge(float64(m.PosHorizAccuracy))
	e.testRatio, e.positioned = 0, m.PosHorizRatio > 0
	for _, ratio := range [...]float32{m.PosHorizRatio, m.VelRatio} {
		if float64(ratio) > e.testRatio {
			e.testRatio = float64(ratio)
		}
	}
	if e.clearsAllFlags && m.Flags&velocities == 0 && float64(m.PosHorizAccuracy) < e.accuracy+growth {
		return
	}
	e.flags, e.accuracy = m.Flags, float64(m.PosHorizAccuracy)
}

// The parameters that bound the estimate's horizontal uncertainty.
const (
	positionAccuracy = "COM_POS_FS_EPH"
	velocityAccuracy = "COM_VEL_FS_EVH"
)

// AccuracyParameters names those that must have been read for a [Vehicle] to judge its estimate as PX4 does.
func AccuracyParameters() []string { return []string{positionAccuracy, velocityAccuracy} }

// accuracyGate is the rule by which PX4's commander calls an estimate too uncertain
// to fly on. Under body rates it still judges so, but does nothing, and tells nobody.
type accuracyGate struct {
	limit  float64 // none unless positive
	failed bool
}

func (g *accuracyGate) judge(uncertainty float64) {
	const hysteresis = 2.5
	limit := g.limit
	if !g.failed {
		limit *= hysteresis
	}
	g.failed = limit > 0 && uncertainty >= limit
}

// onFlowAlone reports whether optical flow is all that the horizontal estimate has.
func (e *estimator) onFlowAlone() bool {
	return e.flowAt.within(statusMaxAge, e.state.Time) && e.flags&common.ESTIMATOR_POS_HORIZ_ABS == 0 && !e.positioned
}

// clearanceNow carries the last height above the ground forward.
func (e *estimator) clearanceNow() (float64, bool) {
	s := &e.state
	height := e.clearance - (s.Time-e.clearanceAt.at).Seconds()*s.Velocity.Z
	return height, e.clearanceAt.within(statusMaxAge, s.Time) && !math.IsNaN(height)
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
		e.restarts++
		if e.restarts == rebootSamples {
			*e, kind = estimator{}, clockRestarted
		}
	}
	if !e.attitudeAt.advance(at) {
		return lateSample
	}
	e.restartAt, e.restarts = stamp{}, 0

	// The attitude's stamp is cut to milliseconds; the IMU sample that it came from has microseconds.
	if e.accelAt.within(time.Millisecond, at) && e.accelAt.at > e.state.Time {
		at = e.accelAt.at
	}
	s := flight.State{
		Time:        max(at, e.state.Time+time.Microsecond),
		Attitude:    flight.Rotation{Real: float64(m.Q1), Imag: float64(m.Q2), Jmag: float64(m.Q3), Kmag: float64(m.Q4)},
		Rate:        vector(m.Rollspeed, m.Pitchspeed, m.Yawspeed),
		Accel:       e.accel,
		Velocity:    e.velocity,
		Position:    e.position,
		Throttle:    min(e.throttle, 1),
		RateCommand: e.rateCommand,
		Airborne:    e.landed > common.MAV_LANDED_STATE_ON_GROUND,
		Valid:       e.valid(at),
		Resets:      e.resets,
	}
	if e.positionAt.within(positionMaxAge, at) {
		s.Position = r3.Add(e.position, r3.Scale((at-e.positionAt.at).Seconds(), e.velocity))
	}
	if s.Airborne {
		e.airborneAt = stamp{at, true}
	}
	e.state = s
	return kind
}

func (e *estimator) valid(now time.Duration) (valid flight.Signals) {
	// LOCAL_POSITION_NED streams on when it is wrong; only ESTIMATOR_STATUS says so.
	var flags common.ESTIMATOR_STATUS_FLAGS
	if e.positionAt.within(positionMaxAge, now) && e.flagsAt.within(statusMaxAge, now) {
		flags = e.flags
	}
	for _, signal := range [...]struct {
		flight.Signals
		holds bool
	}{
		{flight.HasAccel, e.accelAt.within(accelMaxAge, now)},
		{flight.HasThrottle, e.throttleAt.within(throttleMaxAge, now) && e.throttle >= 0},
		{flight.HasRateCommand, e.throttleAt.within(commandMaxAge, now) && flight.Finite(e.rateCommand)},
		{flight.HasAirborne, e.landed != common.MAV_LANDED_STATE_UNDEFINED},
		{flight.HasHeight, flags&(common.ESTIMATOR_POS_VERT_ABS|common.ESTIMATOR_POS_VERT_AGL) != 0},
		{flight.HasClimbRate, flags&common.ESTIMATOR_VELOCITY_VERT != 0},
		{flight.HasPosition, flags&(common.ESTIMATOR_POS_HORIZ_REL|common.ESTIMATOR_POS_HORIZ_ABS) != 0 && !e.positionGate.failed},
		{flight.HasVelocity, flags&common.ESTIMATOR_VELOCITY_HORIZ != 0 && !e.velocityGate.failed},
	} {
		if signal.holds {
			valid |= signal.Signals
		}
	}
	return valid
}

func (e *estimator) latelyAirborne() bool { return e.airborneAt.within(landedDebounce, e.state.Time) }

func vector(x, y, z float32) r3.Vec { return r3.Vec{X: float64(x), Y: float64(y), Z: float64(z)} }

func milliseconds(n uint32) time.Duration { return time.Duration(n) * time.Millisecond }
func microseconds(n uint64) time.Duration { return time.Duration(n) * time.Microsecond }
