package standin

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/sim"
)

// loops is the state of the position, attitude and rate loops.
type loops struct {
	rateLoop *sim.RateLoop
	gains    px4loop.Gains
	position px4loop.Position
	held     flight.Target // where the vehicle was when its mode began
	hover    float64       // throttle, estimated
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
	v.gains = px4loop.From(v.params)
	if err == nil {
		v.rateLoop, v.hover, v.target.attitude = loop, v.params["MPC_THR_HOVER"], flight.Level()
	}
	return err
}

func (v *Vehicle) holdHere() {
	v.held, v.blocked = flight.Target{Position: v.estimate.Position}, 0
	if v.estimator.aligned {
		v.held.Yaw = v.estimate.Attitude.Yaw()
	}
}

// control runs the loops from the one at which the mode enters, down to the motors.
func (v *Vehicle) control() {
	if !v.Armed {
		v.rateLoop.Reset()
		v.Throttle, v.Motors, v.target.throttle, v.position = 0, flight.Motors{}, 0, px4loop.Position{}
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
		v.target.rate, v.Throttle, v.StaleRate = sp.rate, sp.throttle, max(v.StaleRate, v.Time-sp.at)
	}
	outer := v.Mode != Offboard || v.level == positionLevel
	if !outer {
		v.position = px4loop.Position{}
	}
	v.estimateHover(outer)
	v.Motors = v.rateLoop.Step(v.target.rate, v.Throttle, v.estimate.Rate, v.Landed)
	if v.Kill || v.Faults.Overturned {
		v.Motors = flight.Motors{}
	}
}

// estimateHover runs only with the position loop before v1.16, and starts afresh with it.
func (v *Vehicle) estimateHover(outer bool) {
	const lag = 1 // s
	switch lift := -v.estimate.Accel.Z; {
	case !outer && v.cfg.Release < 16:
		v.hover = v.params["MPC_THR_HOVER"]
	case !v.Landed && v.blocked == 0 && v.estimate.Position.Z < -0.5 && lift > flight.Gravity/2:
		v.hover = flight.Clamp(v.hover+Step.Seconds()/lag*(v.Throttle*flight.Gravity/lift-v.hover), 0.1, 0.9)
	}
}

// modeGoal is what PX4's own modes ask for. Of the pilot's sticks only the
// throttle counts, and in every manual mode it sets the climb rate.
func (v *Vehicle) modeGoal() flight.Target {
	free := math.NaN()
	g := v.held
	if !v.hasPosition() || v.Mode.manual() && v.Mode != Position {
		g.Position.X, g.Position.Y, g.Velocity.X, g.Velocity.Y = free, free, free, free
	}
	if v.Mode.manual() && math.Abs(v.Sticks.Throttle) > 0.1 {
		v.held.Position.Z, g.Position.Z, g.Velocity.Z = v.estimate.Position.Z, free, -1.5*v.Sticks.Throttle
	}
	switch v.Mode {
	case Takeoff:
		g.Position.Z -= v.params["MIS_TAKEOFF_ALT"]
		if v.estimate.Position.Z < g.Position.Z+0.2 {
			v.enter(Hold)
		}
	case Land, Return:
		g.Position.Z, g.Velocity.Z = free, v.params["MPC_LAND_SPEED"]
	}
	return g
}

func (v *Vehicle) followGoal(g flight.Target) {
	s := &v.estimate
	descentError := clamp(px4loop.Or(g.Position.Z-s.Position.Z, 0), 1.5) + px4loop.Or(g.Velocity.Z, 0) - s.Velocity.Z // m/s, still wanted
	v.blocked += Step
	if math.Abs(s.Velocity.Z) > 0.15 || descentError < 0.4 {
		v.blocked = 0
	}
	if v.blocked > time.Second || v.Landed && descentError > -0.3 {
		v.position = px4loop.Position{}
		v.followAttitude(s.Attitude, 0, 0)
		return
	}
	thrust := v.position.Step(&v.gains, Step.Seconds(), &g, s.Position, s.Velocity, v.hover)
	v.followAttitude(px4loop.Pointing(thrust, px4loop.Or(g.Yaw, s.Attitude.Yaw())), r3.Norm(thrust), g.YawRate)
}

func (v *Vehicle) followAttitude(attitude flight.Rotation, throttle, yawRate float64) {
	t := &v.target
	t.at, t.attitude, t.throttle = v.uptime(), attitude, throttle
	t.rate, v.Throttle = v.gains.Rate(v.estimate.Attitude, attitude, yawRate), throttle
}
