// Package reference answers live setpoints as PX4 would in still air.
//
// A program is tuned against PX4's answer, and often computes its setpoints from
// the vehicle's state. So the reference is the state of an ideal vehicle under
// PX4's own gains and limits, and no derivative is ever inferred from a stream:
// that would feed the vehicle's motion back. The law then only has to remove the
// wind and the model's errors. The one thing flown faster than PX4 flies it is a
// planner's smooth acceleration, stated beside its position and velocity.
//
// It reads no clock and allocates nothing.
package reference

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

const (
	// maxLead is how far the reference may be from the vehicle, m. One that could not
	// keep up would otherwise have to catch up after its setpoints had stopped.
	maxLead = 0.6
	// leadDamping is how fast a reference at that distance takes the vehicle's velocity, 1/s.
	leadDamping = 4
	// maxYawLead is the same for the heading, rad.
	maxYawLead = 20 * flight.Degree
	// pullBackLag is the time constant of [Model.PulledBack], s.
	pullBackLag = 5
	// horizontalPullBack is how much of a horizontal pull it counts. Unknown air drag causes some in any normal manoeuvre.
	horizontalPullBack = 0.25
	// longestStep is the gap after which the vehicle is no longer where the reference left it.
	longestStep = 500 * time.Millisecond
	// substep keeps the integration of the quickest lag stable, s.
	substep = 0.002
)

// Model is the ideal vehicle. The zero value is ready for a goal. It is not safe for concurrent use.
type Model struct {
	goal    flight.Target
	aimed   time.Duration // when the goal last changed
	now     time.Duration
	running bool

	vehicle     observer
	translation translation
	rotation    rotation
	planner     planner
	pulledBack  float64 // m
}

// Aim takes a position or attitude goal that was set at a time on the samples'
// clock. Its values must be finite, or NaN to leave them free.
func (m *Model) Aim(at time.Duration, goal flight.Target) {
	// MAVSDK repeats a setpoint until its program gives the next.
	if stated(&goal) != stated(&m.goal) {
		m.aimed = at
	}
	m.running = m.running && goal.Hold == m.goal.Hold
	m.goal = goal
}

func stated(goal *flight.Target) [3]r3.Vec {
	return [...]r3.Vec{px4loop.Stated(goal.Position), px4loop.Stated(goal.Velocity), px4loop.Stated(goal.Accel)}
}

// Watch takes a good sample while someone else flies. The next [Model.Step] begins from the vehicle's own motion.
func (m *Model) Watch(s *flight.State) {
	m.vehicle.observe(m.advance(s), s)
	m.running = false
}

// Shift moves the reference, m in the world frame, and turns its heading, rad,
// as when the estimator jumps. The goal stays where it is.
func (m *Model) Shift(by r3.Vec, turn float64) {
	m.translation.position = r3.Add(m.translation.position, by)
	m.rotation.turn(turn)
}

// Step takes a good sample, and returns the reference at its time. Under an attitude it leaves the thrust to the caller.
func (m *Model) Step(v *Vehicle, s *flight.State) flight.Setpoint {
	dt := m.advance(s)
	m.vehicle.observe(dt, s)
	if !m.running {
		m.start(s)
		dt = 0
	}
	ahead := math.Remainder(m.rotation.attitude.Yaw()-s.Attitude.Yaw(), 2*math.Pi)
	m.rotation.turn(flight.Clamp(ahead, -maxYawLead, maxYawLead) - ahead)
	if m.goal.Hold == flight.HoldAttitude {
		return m.rotation.step(v, dt, m.goal.Attitude, m.goal.YawRate)
	}

	heading := flight.FromEuler(0, 0, px4loop.Or(m.goal.Yaw, m.rotation.attitude.Yaw()))
	turning := m.rotation.step(v, dt, heading, m.goal.YawRate)
	goal, planned := m.planner.read(dt, m.goal, (m.now - m.aimed).Seconds())
	m.translation.step(v, dt, goal, planned, m.planner.share, m.vehicle.windAccel)

	lead := r3.Sub(m.translation.position, s.Position)
	excess := r3.Sub(lead, flight.Shorten(lead, maxLead))
	m.translation.position = r3.Sub(m.translation.position, excess)
	m.translation.velocity = flight.AddScaled(m.translation.velocity, -leadDamping, excess)
	m.pulledBack += flight.Length(flight.Axes{horizontalPullBack, horizontalPullBack, 1}.Times(excess)) - filter.Approach(dt, pullBackLag)*m.pulledBack

	sp := m.translation.setpoint()
	sp.Yaw, sp.YawRate, sp.Leeway = turning.Attitude.Yaw(), turning.Rate.Z, flight.Clamp(1-m.planner.share, 0, 1)
	return sp
}

// PulledBack returns how far a vehicle that could not keep up has lately held the reference back, m.
func (m *Model) PulledBack() float64 { return m.pulledBack }

// WindAccel returns the acceleration that the thrust spends against the air, m/s², world. PX4 would have it in its integral.
func (m *Model) WindAccel() r3.Vec { return m.vehicle.windAccel }

// advance returns the time since the last sample, s, or zero if that was long ago.
func (m *Model) advance(s *flight.State) float64 {
	step := s.Time - m.now
	m.now = s.Time
	if step < 0 || step > longestStep || !m.vehicle.started {
		m.running, m.vehicle = false, observer{}
		return 0
	}
	return step.Seconds()
}

func (m *Model) start(s *flight.State) {
	m.rotation, m.translation = newRotation(s.Attitude, s.Rate), newTranslation(s.Position, s.Velocity, m.vehicle.accel)
	if m.goal.Hold != flight.HoldAttitude {
		m.rotation = newRotation(flight.FromEuler(0, 0, s.Attitude.Yaw()), r3.Vec{Z: s.Attitude.ToWorld(s.Rate).Z})
	}
	m.planner, m.pulledBack, m.running = planner{}, 0, true
}

// observer splits the real vehicle's thrust into what accelerates it and what the air takes.
type observer struct {
	accel     r3.Vec // m/s², world
	windAccel r3.Vec // m/s², world, horizontal
	velocity  r3.Vec // m/s, world: the last sample's
	started   bool
}

func (o *observer) observe(dt float64, s *flight.State) {
	const (
		windLag  = 0.5  // s: longer than a gust's buffeting
		climbLag = 0.05 // s: a few position samples
		flattest = 0.5  // cosine of the tilt, beyond which the height is not being held
	)
	down := s.Attitude.Down()
	pushed := r3.Scale(-(flight.Gravity-o.accel.Z)/max(down.Z, flattest), flight.Horizontal(down))
	if !o.started {
		o.windAccel, o.started = pushed, true
	} else if dt > 0 {
		accel := r3.Scale(1/dt, r3.Sub(s.Velocity, o.velocity))
		o.windAccel = flight.Toward(o.windAccel, r3.Sub(pushed, flight.Horizontal(accel)), filter.Approach(dt, windLag))
		o.accel.Z += filter.Approach(dt, climbLag) * (accel.Z - o.accel.Z)
	}
	// A reset of the estimated velocity must not pass for a force that no vehicle has.
	o.windAccel, o.accel.Z = flight.Shorten(o.windAccel, flight.Gravity), flight.Clamp(o.accel.Z, -flight.Gravity, flight.Gravity)
	o.accel.X, o.accel.Y, o.velocity = pushed.X-o.windAccel.X, pushed.Y-o.windAccel.Y, s.Velocity
}
