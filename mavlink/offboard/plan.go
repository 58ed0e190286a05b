package offboard

import (
	"errors"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

// Plan is the part of a flight between the climb and the return.
type Plan struct {
	// Setpoint starts at the origin, which is put where the vehicle hovers.
	Setpoint trajectory.Trajectory
	Duration time.Duration
	Unscored time.Duration // at the start
	// Compass keeps the plan's north as north, and turns the vehicle to the plan's
	// first heading. Otherwise the plan is turned to the vehicle's heading.
	Compass bool
}

// OwnPlan returns the plan for a trajectory in a user's own coordinates. Its
// first position becomes the start, and its north stays north.
func OwnPlan(tr trajectory.Trajectory, duration time.Duration) Plan {
	return Plan{Setpoint: tr.Place(r3.Scale(-1, tr(0).Position), 0), Duration: duration, Compass: true}
}

// check checks the plan against cfg, and returns how far it goes below its start, m.
func (p *Plan) check(cfg *Config) (depth float64, err error) {
	const (
		step       = 20 * time.Millisecond
		maxSpeed   = 20 // m/s
		maxTurning = 6  // rad/s
	)
	if p.Setpoint == nil || p.Duration <= 0 {
		return 0, errors.New("the flight has no plan")
	}
	airframe, limits := &cfg.Controller.Airframe, &cfg.Controller.Limits
	var down, sinkRate float64
	before := p.Setpoint(0)
	for t := time.Duration(0); t <= p.Duration; t += step {
		sp := p.Setpoint(t)
		if err := sp.Check(); err != nil {
			return 0, fmt.Errorf("at %.2f s %w", t.Seconds(), err)
		}
		tilt, thrust := tiltAndThrust(&sp, airframe.Mass)
		if sp.Hold == flight.HoldAttitude {
			// Nothing holds the height now but the plan's own thrust.
			sinkRate += step.Seconds() * (flight.Gravity - thrust/airframe.Mass*sp.Attitude.Down().Z)
			down += step.Seconds() * sinkRate
		} else {
			down, sinkRate = sp.Position.Z, sp.Velocity.Z
		}
		depth = max(depth, down)
		distance := r3.Norm(r3.Vec{X: sp.Position.X, Y: sp.Position.Y, Z: down})

		speed, turning := motionRates(&before, &sp, step)
		before = sp

		var fault string
		switch full := airframe.Rotors.FullThrust(); {
		case sp.Hold == flight.Idle:
			fault = "stops the motors"
		case speed > maxSpeed:
			fault = fmt.Sprintf("moves at %.0f m/s, and the most is %d: look for a jump in position, or times that are not in seconds", speed, maxSpeed)
		case turning > maxTurning && !sp.Aerobatic:
			fault = fmt.Sprintf("turns at %.0f rad/s, and the most is %d: look for a jump, or angles that are not in radians", turning, maxTurning)
		case sp.Hold == flight.HoldPosition && sp.Accel.Z >= flight.Gravity && !sp.Aerobatic:
			fault = fmt.Sprintf("accelerates downwards at %.0f m/s², faster than it could fall: give it more time to start a descent or end a climb", sp.Accel.Z)
		case sp.Hold == flight.HoldAttitude && cfg.Controller.Untold:
			fault = "sets the thrust in newtons, which needs an --airframe that fits the vehicle: a hover with --save-airframe makes one"
		case cfg.Controller.Untold && thrust > full:
			fault = fmt.Sprintf("needs a thrust of %.1f times the weight, which an unknown vehicle may not have: make it gentler", thrust/airframe.Weight())
		case sp.Hold == flight.HoldAttitude && t == 0 && sp.Thrust <= 1 && airframe.Weight() > 2:
			fault = fmt.Sprintf("asks for %.2g N of thrust, and %s weighs %.1f N: give newtons, not a throttle from 0 to 1", sp.Thrust, airframe.Name, airframe.Weight())
		case limits.Tilt > 0 && tilt > limits.Tilt && !sp.Aerobatic:
			fault = fmt.Sprintf("needs %.0f° of tilt, and the limit is %.0f°: make it gentler", tilt/flight.Degree, limits.Tilt/flight.Degree)
			if tilt < math.Pi/2 {
				fault += ", or raise --max-tilt"
			}
		case thrust > full:
			fault = fmt.Sprintf("needs %.1f N of thrust, and %s has %.1f N: make it gentler", thrust, airframe.Name, full)
		case limits.Distance > 0 && distance > limits.Distance:
			fault = fmt.Sprintf("is %.1f m from the start, and the limit is %g m: make it smaller, or raise --max-distance", distance, limits.Distance)
		default:
			continue
		}
		return 0, fmt.Errorf("at %.2f s the flight %s", t.Seconds(), fault)
	}
	if cfg.Arm {
		return depth, cfg.fitsAbove(cfg.Height, depth, "raise --height")
	}
	return depth, nil
}

// motionRates returns how fast a plan moves, m/s, and turns, rad/s, over a step or by its own account.
func motionRates(before, sp *flight.Setpoint, step time.Duration) (speed, turning float64) {
	speed, turning = r3.Norm(sp.Velocity), max(r3.Norm(sp.Rate), math.Abs(sp.YawRate))
	if before.Hold == sp.Hold {
		turn := max(before.Attitude.To(sp.Attitude).Angle(), math.Abs(math.Remainder(sp.Yaw-before.Yaw, 2*math.Pi)))
		speed, turning = max(speed, r3.Norm(r3.Sub(sp.Position, before.Position))/step.Seconds()), max(turning, turn/step.Seconds())
	}
	return speed, turning
}

// tiltAndThrust returns the tilt, rad, and thrust, N, that a setpoint needs in still air.
func tiltAndThrust(sp *flight.Setpoint, mass float64) (tilt, thrust float64) {
	if sp.Hold != flight.HoldPosition {
		return sp.Attitude.Tilt(), sp.Thrust
	}
	force := r3.Sub(r3.Vec{Z: flight.Gravity}, sp.Accel)
	return math.Atan2(math.Hypot(force.X, force.Y), force.Z), mass * r3.Norm(force)
}
