package reader

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
)

// A vehicle that runs on a bench has thrust, and its autopilot may call it airborne. Only its motion tells.
const (
	// motionMemory, s, is long enough to average out vibration, and short enough to forget a sensor's drift.
	motionMemory = 1.0
	// leastSnapshots is the least free flight that is judged, 3 s.
	leastSnapshots = 30

	travelSpeed    = 0.5                  // m/s: more than a satellite receiver at rest shows
	leastHeave     = 0.6                  // m/s or m, from least to most: less than a gentle take-off
	leastSway      = 0.15 * flight.Degree // RMS: the stillest 6 s of the public logs have 0.19°
	leastTiltRange = 0.5 * flight.Degree  // from least to most: one knock moves a free vehicle by more, however still it is otherwise

	leastLiftChange = 0.03 // RMS share of the lift, over motionMemory, that must show in the accelerometer
	leastResponse   = 0.15 // of the change in specific force that a free vehicle would have

	// On a gimbal the accelerometer follows gravity round as the vehicle swings. In flight it stays near the thrust axis.
	leastSwing    = 3 * flight.Degree // RMS: more than holding a position in gusts takes, in which it follows gravity too
	gravityMisfit = 0.3               // of gravity's share, for an IMU that is off the pivot
	vibrationLag  = 0.1               // s, of the low-pass on both the swing and the specific force
)

// HeldReason says why [Info.Held] is no flight.
const HeldReason = "the vehicle does not move as a free one would, so it is on the ground or on a bench"

// smoothedMotion is how a vehicle has moved over the last motionMemory.
type smoothedMotion struct {
	sway r2.Vec // rad: the roll and pitch rates, integrated
	// heave is the specific force along the thrust, integrated to m/s. Without an
	// accelerometer it is the climb rate, m/s, or else the height, m.
	heave float64
	speed float64 // m/s, across the ground
	// swing is sway, low-passed, and gravitySwing the same by the accelerometer, were it at rest.
	swing, gravitySwing r2.Vec
}

// motionFilter follows a log's smoothedMotion through one segment.
type motionFilter struct {
	smoothedMotion
	turned, heaved  Sample  // the last that each rests on
	heaves          float64 // samples so far
	meanGravityTilt r2.Vec  // rad, over motionMemory
}

// firstLogged returns the first of the signals that the log has shown so far, or else the last.
func firstLogged(info *Info, signals ...flight.Signal) flight.Signal {
	for _, s := range signals {
		if info.Signals[s].Count > 0 {
			return s
		}
	}
	return signals[len(signals)-1]
}

func (m *motionFilter) add(s *Sample, info *Info) {
	if s.Signal == flight.SignalVelocity {
		m.speed = math.Hypot(s.Value[0], s.Value[1])
	}
	switch s.Signal {
	case firstLogged(info, flight.SignalAttitude, flight.SignalRate, flight.SignalGyro):
		m.turn(s)
	case firstLogged(info, flight.SignalAccel, flight.SignalVelocity, flight.SignalPosition):
		if math.IsNaN(s.Value[2]) {
			return
		}
		if s.Signal != m.heaved.Signal {
			m.heaves = 0
		}
		// It starts as a plain mean, so that the first sample's noise does not linger.
		m.heaves++
		share := min(1, max(1/m.heaves, (s.Time-m.heaved.Time).Seconds()/motionMemory))
		m.heave += share * (-s.Value[2] - m.heave)
		if s.Signal == flight.SignalAccel {
			m.followGravity(s, share)
		}
		m.heaved = *s
	}
}

// followGravity takes the accelerometer, and the share of it that goes into the mean.
func (m *motionFilter) followGravity(s *Sample, share float64) {
	toward := func(from, to r2.Vec, share float64) r2.Vec { return r2.Add(from, r2.Scale(share, r2.Sub(to, from))) }
	tilt := r2.Scale(1/flight.Gravity, r2.Vec{X: -s.Value[1], Y: s.Value[0]})
	m.meanGravityTilt = toward(m.meanGravityTilt, tilt, share)
	quick := min(1, (s.Time-m.heaved.Time).Seconds()/vibrationLag)
	m.swing, m.gravitySwing = toward(m.swing, m.sway, quick), toward(m.gravitySwing, r2.Sub(tilt, m.meanGravityTilt), quick)
}

// swingsOnAGimbal reports whether the accelerometer follows wide swings, and returns the widest, rad.
func swingsOnAGimbal(snapshots []snapshot) (widest float64, onGimbal bool) {
	var power, followed float64
	for _, m := range snapshots {
		power, followed = power+r2.Norm2(m.motion.swing), followed+r2.Dot(m.motion.swing, m.motion.gravitySwing)
		widest = max(widest, r2.Norm(m.motion.sway))
	}
	return widest, power > float64(len(snapshots))*leastSwing*leastSwing && math.Abs(followed/power-1) < gravityMisfit
}

func (m *motionFilter) turn(s *Sample) {
	last := m.turned
	m.turned = *s
	if last.Signal != s.Signal || last == (Sample{}) {
		return
	}
	dt := min(motionMemory, (s.Time - last.Time).Seconds())
	step := r2.Vec{X: dt * s.Value[0], Y: dt * s.Value[1]}
	if s.Signal == flight.SignalAttitude { // twice the vector part is a small turn's angle
		q := last.Rotation().To(s.Rotation())
		step = r2.Scale(math.Copysign(2, q.Real), r2.Vec{X: q.Imag, Y: q.Jmag})
	}
	m.sway = r2.Add(r2.Scale(1-dt/motionMemory, m.sway), step)
}

// isOnBench reports whether a supposed flight was a run on a bench: the vehicle never rose, sank or
// travelled, and it never swayed, or swung as on a gimbal, or its thrust changed to no effect.
func isOnBench(whole, free []snapshot, info *Info) bool {
	if len(free) < leastSnapshots || !slices.ContainsFunc(motionSignals, func(s flight.Signal) bool { return info.Signals[s].Count > 0 }) {
		return false
	}
	heaves := seriesOf(whole[time.Second/snapshotInterval:], func(m *snapshot) float64 { return m.motion.heave })
	if slices.ContainsFunc(whole, func(m snapshot) bool { return m.motion.speed > travelSpeed }) {
		return false
	}
	// A tilt takes a part of gravity off the thrust axis, which passes for heave.
	if widest, onGimbal := swingsOnAGimbal(free); onGimbal && rangeOf(heaves) < leastHeave+flight.Gravity*(1-math.Cos(widest)) {
		return true
	} else if rangeOf(heaves) > leastHeave {
		return false
	}
	roll := seriesOf(free, func(m *snapshot) float64 { return m.motion.sway.X })
	pitch := seriesOf(free, func(m *snapshot) float64 { return m.motion.sway.Y })
	still := math.Sqrt(stat.Variance(roll, nil)+stat.Variance(pitch, nil)) < leastSway && max(rangeOf(roll), rangeOf(pitch)) < leastTiltRange
	if still || info.Signals[flight.SignalAccel].Count == 0 {
		return still
	}
	asked, measured := thrustChanges(free)
	_, response := stat.LinearRegression(asked, measured, nil, true)
	return floats.Norm(asked, 2) > leastLiftChange*math.Sqrt(float64(len(asked))) && math.Abs(response) < leastResponse
}

// thrustChanges returns how the lift and the specific force change over each motionMemory, as shares of a hover's.
func thrustChanges(snapshots []snapshot) (asked, measured []float64) {
	const span = int(motionMemory * time.Second / snapshotInterval)
	usual := quantile(snapshots, 0.5, liftOf)
	smoothed := usual
	lifts := seriesOf(snapshots, func(m *snapshot) float64 {
		smoothed += (m.lift - smoothed) / float64(span)
		return smoothed / usual
	})
	for i := span; i < len(snapshots); i++ {
		asked = append(asked, lifts[i]-lifts[i-span])
		measured = append(measured, (snapshots[i].motion.heave-snapshots[i-span].motion.heave)/flight.Gravity)
	}
	return asked, measured
}

func rangeOf(values []float64) float64 { return slices.Max(values) - slices.Min(values) }

func seriesOf(snapshots []snapshot, of func(*snapshot) float64) []float64 {
	values := make([]float64, len(snapshots))
	for i := range snapshots {
		values[i] = of(&snapshots[i])
	}
	return values
}
