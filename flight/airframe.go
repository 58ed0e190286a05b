package flight

// Airframe is the nominal description of a multirotor, with the values that its
// laws have been tuned to. Its TOML form is described in docs/airframes.md.
type Airframe struct {
	Name    string
	Mass    float64 // kg
	Inertia Axes    // kg·m², about the body axes

	Rotors    Rotors
	Aero      Aero
	Vibration Vibration
	Loop      Loop
	Autopilot Autopilot
	Gains     Gains
	Tuning    Tuning
}

// Aero holds the aerodynamic coefficients. With ω a rotor's speed and v the
// air's speed at its hub, those of a rotor multiply ω·v, or ω·v² for EdgeLift.
type Aero struct {
	RotorDrag      float64 `toml:"rotor_drag" comment:"In-plane force, N per (rad/s · m/s)."`
	AxialDrag      float64 `toml:"axial_drag" comment:"Thrust lost in a climb, N per (rad/s · m/s)."`
	EdgeLift       float64 `toml:"edge_lift" comment:"Thrust gained edgewise, N per (rad/s · m²/s²)."`
	Flapping       float64 `toml:"flapping" comment:"Moment away from the wind, N·m per (rad/s · m/s)."`
	FlappingKnee   float64 `toml:"flapping_knee_m_s" comment:"Airspeed above which flapping grows only as its root; 0 if it stays in proportion."`
	BodyDrag       Axes    `toml:"body_drag" comment:"N per (m/s)², along each body axis."`
	PressureCentre Axes    `toml:"pressure_centre_m" comment:"Where body drag acts: forward, right, down."`
	LinearDrag     float64 `toml:"linear_drag" comment:"N per m/s, at the centre of mass."`
	AngularDrag    float64 `toml:"angular_drag" comment:"N·m per rad/s."`
	BuffetMoment   float64 `toml:"buffet_moment_rad_s2" comment:"RMS of the angular acceleration that no model foresees, in a still hover."`
	BuffetForce    float64 `toml:"buffet_force_m_s2" comment:"And of such an acceleration."`
	Wind           float64 `toml:"wind_m_s" comment:"Mean wind of the scenarios that name none."`
}

// Vibration is the RMS above 25 Hz of the unfiltered IMU in a hover, as in PX4's
// sensor_combined, on each body axis.
type Vibration struct {
	Gyro  Axes `toml:"gyro_rad_s"`
	Accel Axes `toml:"accel_m_s2"`
}

// Loop is the first guess at how commands reach the motors. The adaptive law
// refines it in flight.
type Loop struct {
	Delay         float64 `toml:"delay_s" comment:"From a sample to the first effect of its command."`
	GyroCutoff    float64 `toml:"gyro_cutoff_hz" comment:"Of a second-order filter that the body rate has been through; 0 for none. fly reads PX4's."`
	RateGain      Axes    `toml:"rate_gain_per_s" comment:"Angular acceleration per rate error in PX4's rate loop, at its default gains."`
	RateLag       Axes    `toml:"rate_lag_s" comment:"Time constant of that acceleration."`
	HoverThrottle float64 `toml:"hover_throttle" comment:"The autopilot's collective in a hover, 0 to 1; 0 if not known."`
}

// Gains are the baseline's, divided by inertia or mass, for every law that does not set its own. Zero is derived.
type Gains struct {
	Attitude Axes `toml:"attitude_per_s2"`
	Rate     Axes `toml:"rate_per_s"`
	Position Axes `toml:"position_per_s2"`
	Velocity Axes `toml:"velocity_per_s"`
}

// Weight returns the thrust of a hover, N.
func (a *Airframe) Weight() float64 { return a.Mass * Gravity }

// HoverSpeed returns the rotors' speed in a hover, over their maximum.
func (a *Airframe) HoverSpeed() float64 {
	return a.Rotors.Speed(a.Weight() / float64(a.Rotors.Count))
}
