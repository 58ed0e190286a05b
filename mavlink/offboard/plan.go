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

// clearance is the room, m, that a plan needs below its lowest point. A vehicle
// that sinks through it is handed back.
const clearance = 2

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

// heading returns where the nose points at the start, rad.
func (p *Plan) heading() float64 {
	sp := p.Setpoint(0)
	if sp.Hold == flight.HoldPosition {
		return sp.Yaw
	}
	return sp.Attitude.Yaw()
}

// survey checks the plan against cfg, and returns how far it goes below its start, m.
func (p *Plan) survey(cfg *Config) (depth float64, err error) {
	const (
		step       = 20 * time.Millisecond
		maxSpeed   = 20 // m/s
		maxTurning = 6  // rad/s
	)
	if p.Setpoint == nil || p.Duration <= 0 {
		return 0, errors.New("the flight has no plan")
	}
	airframe, limits := &cfg.Controller.Airframe, &cfg.Controller.Limits
	var climb r3.Vec
	if cfg.Arm {
		climb.Z = -cfg.Height
	}
	var down, sinkRate float64
	before := p.Setpoint(0)
	for t := time.Duration(0); t <= p.Duration; t += step {
		sp := p.Setpoint(t)
		if err := sp.Check(); err != nil {
			return 0, fmt.Errorf("at %.2f s %w", t.Seconds(), err)
		}
		tilt, thrust := p.effort(t, &sp, airframe.Mass)
		if sp.Hold == flight.HoldAttitude {
			// Nothing holds the height now but the plan's own thrust.
			sinkRate += step.Seconds() * (flight.Gravity - thrust/airframe.Mass*sp.Attitude.Down().Z)
			down += step.Seconds() * sinkRate
		} else {
			down, sinkRate = sp.Position.Z, sp.Velocity.Z
		}
		depth = max(depth, down)
		distance := r3.Norm(r3.Add(climb, r3.Vec{X: sp.Position.X, Y: sp.Position.Y, Z: down}))

		speed, turning := pace(&before, &sp, step)
		before = sp

		var fault string
		switch full := 4 * airframe.Rotors.MaxThrust; {
		case sp.Hold == flight.Idle:
			fault = "stops the motors"
		case speed > maxSpeed:
			fault = fmt.Sprintf("moves at %.0f m/s, and the most is %d: look for a jump in position, or times that are not in seconds", speed, maxSpeed)
		case turning > maxTurning && !sp.Aerobatic:
			fault = fmt.Sprintf("turns at %.0f rad/s, and the most is %d: look for a jump, or angles that are not in radians", turning, maxTurning)
		case limits.Tilt > 0 && tilt > limits.Tilt && !sp.Aerobatic:
			fault = fmt.Sprintf("needs %.0f° of tilt, and the limit is %.0f°: make it gentler, or raise --max-tilt", tilt/flight.Degree, limits.Tilt/flight.Degree)
		case thrust > full:
			fault = fmt.Sprintf("needs %.1f N of thrust, and %s has %.1f N: make it gentler", thrust, airframe.Name, full)
		case limits.Distance > 0 && distance > limits.Distance:
			fault = fmt.Sprintf("is %.1f m from the start, and the limit is %g m: make it smaller, or raise --max-distance", distance, limits.Distance)
		case cfg.Arm && cfg.tooDeep(down):
			fault = fmt.Sprintf("is %.1f m below its start, which is %g m above the ground: raise --height", down, cfg.Height)
		default:
			continue
		}
		return 0, fmt.Errorf("at %.2f s the flight %s", t.Seconds(), fault)
	}
	return depth, nil
}

// tooDeep reports whether a point so far below the plan's start, m, is too near
// the ground after a take-off.
func (c *Config) tooDeep(depth float64) bool {
	const rounding = 0.01
	return depth > max(0, c.Height-clearance)+rounding
}

// pace returns how fast a plan moves, m/s, and turns, rad/s, over a step or by its own account.
func pace(before, sp *flight.Setpoint, step time.Duration) (speed, turning float64) {
	speed, turning = r3.Norm(sp.Velocity), max(r3.Norm(sp.Rate), math.Abs(sp.YawRate))
	if before.Hold == sp.Hold {
		turn := max(before.Attitude.To(sp.Attitude).Angle(), math.Abs(math.Remainder(sp.Yaw-before.Yaw, 2*math.Pi)))
		speed, turning = max(speed, r3.Norm(r3.Sub(sp.Position, before.Position))/step.Seconds()), max(turning, turn/step.Seconds())
	}
	return speed, turning
}

// effort returns the tilt, rad, and thrust, N, that the plan needs in still air at t.
func (p *Plan) effort(t time.Duration, sp *flight.Setpoint, mass float64) (tilt, thrust float64) {
	if sp.Hold != flight.HoldPosition {
		return sp.Attitude.Tilt(), sp.Thrust
	}
	// The positions are judged as well as the stated acceleration, which may be absent or wrong.
	const span = 250 * time.Millisecond
	bend := sp.Accel
	before, after := p.Setpoint(max(0, t-span)), p.Setpoint(t+span)
	if t+span <= p.Duration && before.Hold == sp.Hold && after.Hold == sp.Hold {
		bend = r3.Scale(1/(span.Seconds()*span.Seconds()), r3.Sub(r3.Add(before.Position, after.Position), r3.Scale(2, sp.Position)))
	}
	for _, accel := range [...]r3.Vec{sp.Accel, bend} {
		force := r3.Sub(r3.Vec{Z: flight.Gravity}, accel)
		tilt = max(tilt, math.Atan2(math.Hypot(force.X, force.Y), force.Z))
		thrust = max(thrust, mass*r3.Norm(force))
	}
	return tilt, thrust
}
