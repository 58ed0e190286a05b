package estimate

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Navigation brings position and velocity up to the present, and takes their noise
// out at no cost in lag. It is a Kalman filter that flies the modelled thrust, and
// estimates what else pushes the vehicle from the accelerometer and the fixes.
// It finds out how noisy each of them is, and how old a fix is when it arrives.
type Navigation struct {
	Age float64 // s, of a fix when it arrives

	// UnderLoad says that the level force changes faster than gusts make it, as under a load that swings.
	UnderLoad bool

	axes        [3]navigationAxis
	level, down kalman         // the covariance that north and east share, and that of height
	gains       [2]FilterGains // of those two
	ageVariance float64
	ageCreep    float64 // s a second by which Age has lately moved
	current     bool    // the age is known
	search      ageSearch
	past        track  // less mended
	mended      r3.Vec // m/s², world: all that fixes have added to the force. They tell of the past, so it is added to the whole track

	position, velocity fixes
	accelNoise         accelNoise
	slip               slip    // of current fixes only
	period             float64 // s
}

// The states of one world axis.
const (
	position = iota
	velocity
	force // m/s²: all but gravity and the modelled thrust
	bias  // m/s²: of the accelerometer
	states
)

type navigationAxis struct {
	state [states]float64
	slope [states]float64 // of the state along the age, which is how the two are kept consistent
}

const (
	// How fast the force wanders, (m/s²)² a second: gusts, and the drag of changing speed.
	forceWander = 0.6
	loadWander  = 2.1 // more, under a load
	biasWander  = 1e-3
	// A position that has not changed for this long, s, is taken for a new fix of the same place.
	longestHold = 0.6

	// Standard deviations of a fix: as they are assumed at first, and those of the best motion capture.
	firstPositionNoise = 0.02  // m
	leastPositionNoise = 0.002 // m
	firstVelocityNoise = 0.06  // m/s
	leastVelocityNoise = 0.01  // m/s

	firstAge       = 0.015 // s: that of motion capture
	firstAgeStdDev = 0.06  // s, which covers a satellite receiver's
	oldest         = 0.4   // s: no source that can be flown on is older
	currentStdDev  = 0.005 // s: even a current fix travels in a message of its own
)

// NewNavigation takes the time between samples, s, and whether fixes are known to have no age.
func NewNavigation(period float64, current bool) Navigation {
	n := Navigation{
		Age: firstAge, ageVariance: firstAgeStdDev * firstAgeStdDev, period: period, accelNoise: accelNoise{scale: 1},
		position: newFixes(firstPositionNoise, leastPositionNoise), velocity: newFixes(firstVelocityNoise, leastVelocityNoise),
	}
	if current {
		n.Age, n.ageVariance, n.current = 0, currentStdDev*currentStdDev, true
	}
	return n
}

// Begin starts from a sample, as after a jump. The force, the age and the noises are kept.
func (n *Navigation) Begin(s *flight.State) {
	p, v := flight.AxesOf(s.Position), flight.AxesOf(s.Velocity)
	for i := range n.axes {
		a := &n.axes[i]
		a.state[position], a.state[velocity], a.slope = p[i]+n.Age*v[i], v[i], [states]float64{position: v[i]}
	}
	n.level, n.down = firstCovariance, firstCovariance
	n.position.last, n.velocity.last, n.slip.position = s.Position, s.Velocity, s.Position
}

// Turn takes a jump of the estimated heading, which turns what the accelerometer feels in the world.
func (n *Navigation) Turn(by flight.Rotation) {
	for i, part := range flight.AxesOf(by.ToWorld(n.Force())) {
		n.axes[i].state[force] = part
	}
}

// Foresee takes a change of the force, m/s² in the world frame, that is expected by
// the next sample. The estimate then lags only behind what was not foreseen.
func (n *Navigation) Foresee(change r3.Vec) {
	for i, part := range flight.AxesOf(change) {
		n.axes[i].state[force] += part
	}
}

// Position returns the estimate, m in the world frame.
func (n *Navigation) Position() r3.Vec { return n.estimate(position) }

// Velocity returns the estimate, m/s in the world frame.
func (n *Navigation) Velocity() r3.Vec { return n.estimate(velocity) }

// Force returns the acceleration that is neither gravity nor the modelled thrust, m/s² in the world frame.
func (n *Navigation) Force() r3.Vec { return n.estimate(force) }

// Bias returns what the accelerometer and the attitude get wrong of it.
func (n *Navigation) Bias() r3.Vec { return n.estimate(bias) }

// Wander returns how far the reported position strays in a second without the vehicle moving, m.
func (n *Navigation) Wander() float64 {
	return math.Sqrt(n.position.wander + n.position.steps + n.slip.wander())
}

// LevelGains returns the filter's gains to the north and the east.
func (n *Navigation) LevelGains() FilterGains { return n.gains[0] }

// HeightGains returns its gains in height.
func (n *Navigation) HeightGains() FilterGains { return n.gains[1] }

// AgeStdDev returns the standard deviation of Age, s.
func (n *Navigation) AgeStdDev() float64 { return math.Sqrt(n.ageVariance) }

func (n *Navigation) estimate(state int) r3.Vec {
	return r3.Vec{X: n.axes[0].state[state], Y: n.axes[1].state[state], Z: n.axes[2].state[state]}
}

// Advance takes a sample, the modelled acceleration since the last, and what the
// accelerometer felt beyond it, both m/s² in the world frame.
func (n *Navigation) Advance(dt float64, s *flight.State, modelled, residual r3.Vec, flying bool) {
	before := n.Velocity()
	for i, accel := range flight.AxesOf(modelled) {
		a := &n.axes[i]
		predict(&a.state, dt, accel)
		predict(&a.slope, dt, 0)
	}
	n.level.predict(dt)
	n.down.predict(dt)
	if n.UnderLoad {
		n.level[force][force] += dt * loadWander
	}
	n.gains[0].forget(dt)
	n.gains[1].forget(dt)
	if s.Valid.Has(flight.HasAccel) {
		variance := n.accelNoise.density(dt, n.period, residual) / dt
		n.gains[0].Accel.add(n.updateAccel(&n.level, n.axes[:2], []float64{residual.X, residual.Y}, variance))
		n.gains[1].Accel.add(n.updateAccel(&n.down, n.axes[2:], []float64{residual.Z}, variance))
	}
	n.past.add(dt, flight.AddScaled(r3.Sub(n.Velocity(), before), -dt, n.mended))

	if n.current {
		n.slip.add(dt, s)
	} else {
		n.search.add(dt, r3.Add(modelled, residual))
	}

	if n.velocity.fresh(dt, s.Velocity) {
		if flying && !n.current && s.Valid.Has(flight.HasVelocity|flight.HasClimbRate|flight.HasAccel) {
			n.checkAge(s)
		}
		n.fix(velocity, &n.velocity, s.Valid.Has(flight.HasVelocity), s.Valid.Has(flight.HasClimbRate), flying)
	}
	if n.position.fresh(dt, s.Position) {
		n.fix(position, &n.position, s.Valid.Has(flight.HasPosition), s.Valid.Has(flight.HasHeight), flying)
	}
}

// checkAge starts afresh if another age fits far better.
func (n *Navigation) checkAge(s *flight.State) {
	steps, overruled := n.search.overrules(s.Velocity, n.Age)
	if !overruled {
		return
	}
	n.Age, n.ageVariance, n.ageCreep = float64(steps)*ageStep, ageStep*ageStep, 0
	n.Begin(s)
	for i, gained := range flight.AxesOf(r3.Sub(n.search.felt, n.search.at(steps))) {
		n.axes[i].state[position] += n.Age / 2 * gained
		n.axes[i].state[velocity] += gained
		n.axes[i].state[bias] = 0
	}
	// What was blamed on the sensors was the age's doing.
	n.position.wander, n.position.steps, n.velocity.wander, n.accelNoise.scale = 0, 0, 0, 1
}

func predict(x *[states]float64, dt, accel float64) {
	accel += x[force]
	x[position] += dt * (x[velocity] + dt/2*accel)
	x[velocity] += dt * accel
}

// updateAccel takes the accelerometer's residual, and returns the gain.
func (n *Navigation) updateAccel(k *kalman, axes []navigationAxis, residuals []float64, variance float64) (gain [states]float64) {
	gain, _ = k.measure(&[states]float64{force: 1, bias: 1}, variance)
	for i := range axes {
		a := &axes[i]
		a.correct(&gain, residuals[i]-a.state[force]-a.state[bias], a.slope[force]+a.slope[bias])
	}
	return gain
}

// correct takes an innovation, and the slope of its prediction along the age.
func (a *navigationAxis) correct(gain *[states]float64, innovation, slope float64) {
	for i, k := range gain {
		a.state[i] += k * innovation
		a.slope[i] -= k * slope
	}
}

// fix takes a position or a velocity, which was measured Age ago.
func (n *Navigation) fix(kind int, f *fixes, level, down, learn bool) {
	age, before := n.Age, n.Force()
	moved, gained, accel := n.past.since(age, n.mended)
	m := measurement{kind: kind, observes: [states]float64{velocity: 1, force: -age}}
	reading := r3.Add(f.last, n.slip.speed)
	if kind == position {
		reading, m.observes = f.last, [states]float64{position: 1, velocity: -age, force: age * age / 2}
	}
	for i, measured := range flight.AxesOf(reading) {
		a := &n.axes[i]
		predicted, slope := a.state[velocity]-gained[i], -accel[i]
		if kind == position {
			predicted, slope = a.state[position]-age*a.state[velocity]+moved[i], -predicted
		}
		for j, h := range m.observes {
			slope += h * a.slope[j]
		}
		m.innovations[i], m.slopes[i] = measured-predicted, slope
	}
	if level {
		n.take(&m, f, &n.level, 0, 2)
	}
	if down {
		n.take(&m, f, &n.down, 2, 3)
	}
	if m.count == 0 {
		return
	}
	n.mended = r3.Add(n.mended, r3.Sub(n.Force(), before))
	// What the accelerometer's vibration cannot explain must be the source's own doing.
	if surprise := m.surprise / m.count; kind == position || !n.accelNoise.explains(f.interval, surprise) {
		f.judge(surprise)
	}
	if learn && !n.current {
		n.learnAge(&m, f.interval)
	}
}

// measurement is a fix on its way through the filter.
type measurement struct {
	kind                int
	observes            [states]float64
	innovations, slopes flight.Axes

	evidence, information float64 // of the age
	surprise, count       float64 // the sum of squared innovations over their variances, and how many
}

// take corrects the axes from first up to last, which share a covariance.
func (n *Navigation) take(m *measurement, f *fixes, k *kalman, first, last int) {
	const outlier = 20 // times the variance
	noise := f.noise[first/2]
	k[m.kind][m.kind] += f.wander * f.interval

	// An estimator that takes in a fix of its own steps. That is no motion, so it must not pass for a force.
	var step float64
	expected := k.variance(&m.observes) + noise
	for i := first; i < last; i++ {
		square := m.innovations[i] * m.innovations[i]
		if square > outlier*(expected+m.slopes[i]*m.slopes[i]*n.ageVariance) {
			step = max(step, square)
		}
	}
	k[m.kind][m.kind] += step
	if first == 0 {
		f.stepped(step)
	}

	gain, variance := k.measure(&m.observes, noise)
	if gains := &n.gains[first/2]; m.kind == position {
		gains.Position.add(gain)
	} else {
		gains.Velocity.add(gain)
	}
	for i := first; i < last; i++ {
		innovation, slope := m.innovations[i], m.slopes[i]
		n.axes[i].correct(&gain, innovation, slope)
		m.evidence, m.information = m.evidence+slope*innovation/variance, m.information+slope*slope/variance
		m.surprise, m.count = m.surprise+innovation*innovation/expected, m.count+1
		f.learn(i, innovation, innovation*noise/variance)
	}
}

func (n *Navigation) learnAge(m *measurement, interval float64) {
	const (
		// Errors of the model last for several fixes, so each tells less of the age than its noise suggests.
		correlated   = 4
		settled      = 0.6   // s, before which the thrust is known too poorly to tell
		ageWander    = 1e-6  // s² a second
		fastestCreep = 0.006 // s a second: with more, the variance would feed itself
		creepMemory  = 1     // s
	)
	if n.past.now.time < settled {
		return
	}
	age := n.Age
	n.ageVariance = 1/(1/n.ageVariance+m.information/correlated) + (ageWander+creepMemory*n.ageCreep*n.ageCreep)*interval
	n.Age = flight.Clamp(age+n.ageVariance*m.evidence/correlated, 0, oldest)
	// An age that keeps moving one way is less sure than it seemed.
	n.ageCreep += (n.Age - age - n.ageCreep*min(interval, creepMemory)) / creepMemory
	n.ageCreep = flight.Clamp(n.ageCreep, -fastestCreep, fastestCreep)
	for i := range n.axes {
		for j, slope := range n.axes[i].slope {
			n.axes[i].state[j] += slope * (n.Age - age)
		}
	}
}
