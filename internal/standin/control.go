package standin

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// goal is a position setpoint in the world frame. NaN leaves a field free.
type goal struct {
	position, velocity, accel r3.Vec
	yaw, yawRate              float64
}

// loops is the state of the position, attitude and rate loops.
type loops struct {
	rateLoop *sim.RateLoop
	held     goal          // where the vehicle was when its mode began
	hover    float64       // throttle, estimated
	drift    r3.Vec        // m/s²: the integral that leans into the wind
	blocked  time.Duration // for how long a landing has not descended

	target struct {
		at       time.Duration
		attitude flight.Rotation
		throttle float64
		rate     r3.Vec
	}
}

// initLoops builds the loops from the parameters.
func (v *Vehicle) initLoops() error {
	loop, err := sim.NewRateLoop(sim.RateLoopConfig{Period: Step, Rotors: v.geometry(), Autopilot: flight.AutopilotFrom(v.params)})
	if err == nil {
		v.rateLoop, v.hover, v.target.attitude = loop, v.params["MPC_THR_HOVER"], flight.Level()
	}
	return err
}

func (v *Vehicle) anchor() {
	v.held, v.blocked = goal{position: v.estimate.Position}, 0
	if v.estimator.aligned {
		v.held.yaw = v.estimate.Attitude.Yaw()
	}
}

// control runs the loops from the one at which the mode enters, down to the motors.
func (v *Vehicle) control() {
	if !v.Armed {
		v.rateLoop.Reset()
		v.Throttle, v.Motors, v.target.throttle, v.drift = 0, flight.Motors{}, 0, r3.Vec{}
		return
	}
	sp := &v.offboard
	if v.Mode == Offboard {
		v.OffboardTime += Step
	}
	switch {
	case v.Mode != Offboard:
		v.followGoal(v.modeGoal())
	case v.level == positionLevel:
		v.followGoal(sp.goal)
	case v.level == attitudeLevel:
		v.followAttitude(sp.attitude, sp.lift, sp.yawRate)
	default:
		v.target.rate, v.Throttle = sp.rate, sp.throttle
	}
	lift := -v.estimate.Accel.Z
	if v.Mode == Offboard && v.level != positionLevel && v.estimate.Position.Z < -0.5 && lift > flight.Gravity/2 {
		v.hover += Step.Seconds() * (v.Throttle*flight.Gravity/lift - v.hover)
	}
	v.Motors = v.rateLoop.Step(v.target.rate, v.Throttle, v.estimate.Rate, v.Landed)
	if v.Kill || v.Faults.Overturned {
		v.Motors = flight.Motors{}
	}
}

// modeGoal is what PX4's own modes ask for. Of the pilot's sticks only the
// throttle counts, and in every manual mode it sets the climb rate.
func (v *Vehicle) modeGoal() goal {
	free := math.NaN()
	g := v.held
	if !v.hasPosition() || v.Mode.manual() && v.Mode != Position {
		g.position.X, g.position.Y, g.velocity.X, g.velocity.Y = free, free, free, free
	}
	if v.Mode.manual() && math.Abs(v.Sticks.Throttle) > 0.1 {
		v.held.position.Z, g.position.Z, g.velocity.Z = v.estimate.Position.Z, free, -1.5*v.Sticks.Throttle
	}
	switch v.Mode {
	case Takeoff:
		g.position.Z -= v.params["MIS_TAKEOFF_ALT"]
		if v.estimate.Position.Z < g.position.Z+0.2 {
			v.enter(Hold)
		}
	case Land, Return:
		g.position.Z, g.velocity.Z = free, v.params["MPC_LAND_SPEED"]
	}
	return g
}

func (v *Vehicle) followGoal(g goal) {
	const maxTilt = 45 * flight.Degree
	s, dt := &v.estimate, Step.Seconds()
	if math.IsNaN(g.yaw) {
		g.yaw = v.held.yaw
	}
	miss := r3.Vec{
		X: velocityError(g.position.X-s.Position.X, g.velocity.X, s.Velocity.X, 5),
		Y: velocityError(g.position.Y-s.Position.Y, g.velocity.Y, s.Velocity.Y, 5),
		Z: velocityError(g.position.Z-s.Position.Z, g.velocity.Z, s.Velocity.Z, 1.5),
	}
	v.blocked += Step
	if s.Velocity.Z > 0.15 || miss.Z < 0.4 {
		v.blocked = 0
	}
	if v.blocked > time.Second || v.Landed && miss.Z > -0.3 {
		v.followAttitude(s.Attitude, 0, 0)
		return
	}
	v.drift = r3.Add(v.drift, r3.Scale(0.4*dt, miss))
	v.hover = max(0.1, min(0.9, v.hover*(1-0.2*dt*miss.Z)))
	force := r3.Vec{Z: min(-2, 4*miss.Z+orZero(g.accel.Z)-flight.Gravity)}
	if miss.X != 0 || miss.Y != 0 {
		lean := r3.Vec{X: 1.8*miss.X + v.drift.X + orZero(g.accel.X), Y: 1.8*miss.Y + v.drift.Y + orZero(g.accel.Y)}
		force = r3.Add(force, r3.Scale(min(1, -force.Z*math.Tan(maxTilt)/r3.Norm(lean)), lean))
	}
	attitude := tiltOnto(r3.Unit(r3.Scale(-1, force))).Mul(flight.FromEuler(0, 0, g.yaw))
	v.followAttitude(attitude, max(v.params["MPC_THR_MIN"], min(1, v.hover*r3.Norm(force)/flight.Gravity)), orZero(g.yawRate))
}

// velocityError is zero on an axis that has neither a position nor a velocity goal.
func velocityError(offset, wanted, actual, limit float64) float64 {
	if math.IsNaN(offset) && math.IsNaN(wanted) {
		return 0
	}
	return clamp(orZero(offset), limit) + orZero(wanted) - actual
}

// followAttitude is proportional only: PX4 has no feed-forward but for yaw.
func (v *Vehicle) followAttitude(attitude flight.Rotation, throttle, yawRate float64) {
	now := v.estimate.Attitude
	gains := flight.Axes{v.params["MC_ROLL_P"], v.params["MC_PITCH_P"], v.params["MC_YAW_P"]}
	rate := r3.Add(gains.Times(now.To(attitude).Log()), now.ToBody(r3.Vec{Z: yawRate}))
	limit := v.params["MC_ROLLRATE_MAX"] * flight.Degree
	t := &v.target
	t.at, t.attitude, t.throttle = v.uptime(), attitude, throttle
	t.rate, v.Throttle = r3.Vec{X: clamp(rate.X, limit), Y: clamp(rate.Y, limit), Z: clamp(rate.Z, limit)}, throttle
}

// tiltOnto returns the shortest rotation that takes the z axis to down.
func tiltOnto(down r3.Vec) flight.Rotation {
	return flight.Rotation{Real: 1 + down.Z, Imag: -down.Y, Jmag: down.X}.Unit()
}

func orZero(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return x
}
