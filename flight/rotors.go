package flight

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

// A multirotor has from MinRotors to MaxRotors rotors.
const (
	MinRotors = 4
	MaxRotors = 8
)

// Rotors describes a vehicle's rotors and their motors, which are all alike.
// Arrays are in the autopilot's order of motors, and zero beyond Count.
type Rotors struct {
	Count     int                `toml:"-"`
	Positions [MaxRotors]Axes    `toml:"-"` // m, body, from the centre of mass
	Spins     [MaxRotors]float64 `toml:"-"` // 1 for counter-clockwise seen from above, −1 for clockwise

	MinSpeed  float64 `toml:"min_speed_rad_s" comment:"Idle speed in flight."`
	MaxSpeed  float64 `toml:"max_speed_rad_s"`
	MaxThrust float64 `toml:"max_thrust_n" comment:"Of one rotor."`
	Curve     float64 `toml:"thrust_curve" comment:"1 if thrust grows with the square of speed, 0 if in proportion."`
	YawArm    float64 `toml:"yaw_torque_per_thrust_m"`
	LagUp     float64 `toml:"lag_up_s" comment:"Time constant of a motor that speeds up."`
	LagDown   float64 `toml:"lag_down_s" comment:"And of one that slows down."`
	Inertia   float64 `toml:"inertia_kg_m2" comment:"Optional. Of one rotor with its motor's bell, about its shaft."`
}

// FullThrust returns the thrust of all rotors at full speed, N.
func (r *Rotors) FullThrust() float64 { return float64(r.Count) * r.MaxThrust }

// Arm returns the rotors' mean distance from the body's z axis, m.
func (r *Rotors) Arm() float64 {
	sum := 0.0
	for _, at := range r.Positions[:r.Count] {
		sum += math.Hypot(at[0], at[1])
	}
	return sum / float64(r.Count)
}

// Lag returns the motors' mean time constant, s. A torque speeds up one side
// and slows the other, so it sees both.
func (r *Rotors) Lag() float64 { return (r.LagUp + r.LagDown) / 2 }

// ThrustSlope returns how fast one rotor's thrust grows with its speed, N, at a speed from 0 to 1.
func (r *Rotors) ThrustSlope(speed float64) float64 {
	return r.MaxThrust * (2*r.Curve*speed + 1 - r.Curve)
}

// Thrust returns one rotor's thrust in still air, N, at a speed from 0 to 1.
func (r *Rotors) Thrust(speed float64) float64 { return r.MaxThrust * ThrustCurve(r.Curve, speed) }

// Speed is the inverse of [Rotors.Thrust].
func (r *Rotors) Speed(thrust float64) float64 {
	return InverseThrustCurve(r.Curve, thrust/r.MaxThrust)
}

// Wrench returns the total thrust, N, and the body torque, N·m, of each rotor's thrust, N.
func (r *Rotors) Wrench(thrusts [MaxRotors]float64) (thrust float64, torque r3.Vec) {
	for i, t := range thrusts[:r.Count] {
		thrust += t
		torque.X -= r.Positions[i][1] * t
		torque.Y += r.Positions[i][0] * t
		torque.Z += r.Spins[i] * r.YawArm * t
	}
	return thrust, torque
}

// ThrustCurve returns the fraction of full thrust at a fraction of full speed.
// The curve runs from 0, linear, to 1, quadratic, like PX4's THR_MDL_FAC.
func ThrustCurve(curve, speed float64) float64 { return speed * (curve*speed + 1 - curve) }

// InverseThrustCurve is the inverse of [ThrustCurve].
func InverseThrustCurve(curve, thrust float64) float64 {
	if thrust <= 0 {
		return 0
	}
	linear := 1 - curve
	return 2 * thrust / (linear + math.Sqrt(linear*linear+4*curve*thrust))
}
