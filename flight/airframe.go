package flight

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

// Airframe is the nominal description of a quadrotor, with the parameters of
// every law for it. Its TOML form is described in docs/airframes.md.
type Airframe struct {
	Format  int     `toml:"format" comment:"Version of this file's format."`
	Name    string  `toml:"name"`
	Mass    float64 `toml:"mass_kg"`
	Inertia Axes    `toml:"inertia_kg_m2" comment:"About the forward, right and down axes."`

	Rotors Rotors `toml:"rotors"`
	Aero   Aero   `toml:"aero" comment:"Optional. Only the simulator reads this; no law does."`
	Loop   Loop   `toml:"loop" comment:"Optional. What lies between a command and the motors."`
	Gains  Gains  `toml:"gains" comment:"Optional. The baseline of every law; derived from the motor lag when absent."`

	Tuning
	BodyRates Tuning `toml:"body_rates" comment:"Optional. The same laws when they command PX4's rate loop."`
}

// TuningFor returns the parameters that the laws fly on with an output.
func (a *Airframe) TuningFor(output Output) *Tuning {
	if output == BodyRates {
		return &a.BodyRates
	}
	return &a.Tuning
}

// Rotors describes the four rotors and their motors.
type Rotors struct {
	Positions [4]Axes `toml:"positions_m" comment:"From the centre of mass, forward, right, down: front right, rear left, front left, rear right."`
	MinSpeed  float64 `toml:"min_speed_rad_s" comment:"Idle speed in flight."`
	MaxSpeed  float64 `toml:"max_speed_rad_s"`
	MaxThrust float64 `toml:"max_thrust_n" comment:"Of one rotor."`
	Curve     float64 `toml:"thrust_curve" comment:"1 if thrust grows with the square of speed, 0 if in proportion."`
	YawArm    float64 `toml:"yaw_torque_per_thrust_m"`
	LagUp     float64 `toml:"lag_up_s" comment:"Time constant of a motor that speeds up."`
	LagDown   float64 `toml:"lag_down_s" comment:"And of one that slows down."`
}

// Aero holds the aerodynamic coefficients. With ω a rotor's speed and v the
// air's speed at its hub, those of a rotor multiply ω·v, or ω·v² for EdgeLift.
type Aero struct {
	RotorDrag      float64 `toml:"rotor_drag" comment:"In-plane force, N per (rad/s · m/s)."`
	AxialDrag      float64 `toml:"axial_drag" comment:"Thrust lost in a climb, N per (rad/s · m/s)."`
	EdgeLift       float64 `toml:"edge_lift" comment:"Thrust gained edgewise, N per (rad/s · m²/s²)."`
	Flapping       float64 `toml:"flapping" comment:"Moment away from the wind, N·m per (rad/s · m/s)."`
	BodyDrag       Axes    `toml:"body_drag" comment:"N per (m/s)², along each body axis."`
	PressureCentre Axes    `toml:"pressure_centre_m" comment:"Where body drag acts: forward, right, down."`
	LinearDrag     float64 `toml:"linear_drag" comment:"N per m/s, at the centre of mass."`
	AngularDrag    float64 `toml:"angular_drag" comment:"N·m per rad/s."`
	Wind           float64 `toml:"wind_m_s" comment:"Mean wind of the scenarios that name none."`
}

// Loop is the first guess at how commands reach the motors. The adaptive law
// refines it in flight.
type Loop struct {
	Delay         float64 `toml:"delay_s" comment:"From a sample to the first effect of its command."`
	RateGain      Axes    `toml:"rate_gain_per_s" comment:"Angular acceleration per rate error in PX4's rate loop, at its default gains."`
	RateLag       Axes    `toml:"rate_lag_s" comment:"Time constant of that acceleration."`
	HoverThrottle float64 `toml:"hover_throttle" comment:"The autopilot's collective in a hover, 0 to 1; 0 if not known."`
}

// Gains are the baseline's, divided by inertia or mass.
type Gains struct {
	Attitude Axes `toml:"attitude_per_s2"`
	Rate     Axes `toml:"rate_per_s"`
	Position Axes `toml:"position_per_s2"`
	Velocity Axes `toml:"velocity_per_s"`
}

// Spin is the sign of each rotor's reaction torque about the body's z axis.
func Spin(rotor int) float64 {
	if rotor < 2 {
		return 1
	}
	return -1
}

// Weight returns the thrust of a hover, N.
func (a *Airframe) Weight() float64 { return a.Mass * Gravity }

// Lag returns the motors' mean time constant, s. A torque speeds up one side
// and slows the other, so it sees both.
func (r *Rotors) Lag() float64 { return (r.LagUp + r.LagDown) / 2 }

// TorqueLag returns the time constant of a torque, s. The controller overdrives
// slow motors, by up to four times, to bring it down to 20 ms.
func (r *Rotors) TorqueLag() float64 { return max(min(r.Lag(), 0.02), r.Lag()/4) }

// Thrust returns one rotor's thrust in still air, N, at a speed from 0 to 1.
func (r *Rotors) Thrust(speed float64) float64 { return r.MaxThrust * ThrustCurve(r.Curve, speed) }

// Speed is the inverse of [Rotors.Thrust].
func (r *Rotors) Speed(thrust float64) float64 {
	return InverseThrustCurve(r.Curve, thrust/r.MaxThrust)
}

// Wrench returns the total thrust, N, and the body torque, N·m, of four rotor thrusts.
func (r *Rotors) Wrench(thrusts [4]float64) (thrust float64, torque r3.Vec) {
	for i, t := range thrusts {
		thrust += t
		torque.X -= r.Positions[i][1] * t
		torque.Y += r.Positions[i][0] * t
		torque.Z += Spin(i) * r.YawArm * t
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
