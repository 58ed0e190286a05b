package law

import (
	"math"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
)

// TiltBandwidth is a [Knob.Scale]: how fast roll and pitch can be controlled, rad/s.
func TiltBandwidth(cfg *Config) float64 { return cfg.Plant.TiltBandwidth(&cfg.Plant.Nominal) }

// YawBandwidth is the same for yaw.
func YawBandwidth(cfg *Config) float64 { return cfg.Plant.YawBandwidth(&cfg.Plant.Nominal) }

// HeightBandwidth is the same for height.
func HeightBandwidth(cfg *Config) float64 { return cfg.Plant.HeightBandwidth(&cfg.Plant.Nominal) }

// motorRange is the control input, rad/s², that takes a motor through its range. Noise costs activity in proportion to its share of that.
func motorRange(cfg *Config) float64 { return min(cfg.Plant.Reach[0], cfg.Plant.Reach[1]) }

// Squared returns the square of a scale, for a gain per s².
func Squared(scale func(*Config) float64) func(*Config) float64 {
	return func(cfg *Config) float64 { return scale(cfg) * scale(cfg) }
}

// Keys of the baseline's knobs. Under a rate loop, the gains of an axis are
// given over that loop's own, so that they say what rate is commanded.
const (
	BaselineAttitude   = "baseline_attitude_per_s"
	BaselineRate       = "baseline_rate_per_s"
	BaselineLead       = "baseline_lead"
	BaselineDelayLead  = "baseline_delay_lead"
	BaselineYaw        = "baseline_yaw_per_s"
	BaselineYawRate    = "baseline_yaw_rate_per_s"
	BaselineGyroJitter = "baseline_gyro_jitter_rad_s2"
	BaselineDelay      = "baseline_hidden_delay_s"
	BaselineStiffness  = "baseline_least_stiffness"
	BaselineTilt       = "baseline_lean_rad_s"
	BaselinePosition   = "baseline_position_per_s"
	BaselineVelocity   = "baseline_velocity_per_s"
	BaselineHeight     = "baseline_height_per_s"
	BaselineClimb      = "baseline_climb_per_s"
)

// BaselineKnobs returns the knobs that every law has. Each loop is a cascade: an
// error times the first gain is a rate, and the rate's error times the second an acceleration.
func BaselineKnobs() []Knob {
	return []Knob{
		{Name: BaselineAttitude, Min: 0.5, Max: 60, Motors: 0.55, BodyRates: 0.4, Scale: TiltBandwidth},
		{Name: BaselineRate, Min: 0.05, Max: 150, Motors: 1.2, BodyRates: 0.1, Scale: TiltBandwidth},
		{Name: BaselineLead, Min: 0.01, Max: 2, Motors: 0.8, BodyRates: 0.3},
		{Name: BaselineDelayLead, Min: 0.01, Max: 1, Motors: 0.01, BodyRates: 0.01}, // unused under a rate loop
		{Name: BaselineYaw, Min: 0.3, Max: 30, Motors: 0.5, BodyRates: 0.5, Scale: YawBandwidth},
		{Name: BaselineYawRate, Min: 0.02, Max: 60, Motors: 0.8, BodyRates: 0.1, Scale: YawBandwidth},
		{Name: BaselineGyroJitter, Min: 0.1, Max: 1000, Motors: 0.01, BodyRates: 0.01, Scale: motorRange},
		{Name: BaselineDelay, Min: 0.002, Max: 0.1, Motors: 0.02, BodyRates: 0.02},
		// However a loop is slowed, its gains' product stays this far above the air's flapping. At 10 that swing has a damping of about 0.3.
		{Name: BaselineStiffness, Min: 2, Max: 100, Motors: 10, BodyRates: 10},
		{Name: BaselineTilt, Min: 2, Max: 60, Position: true, Motors: 0.7, BodyRates: 0.7, Scale: TiltBandwidth},
		{Name: BaselinePosition, Min: 0.2, Max: 10, Position: true, Motors: 0.08, BodyRates: 0.08, Scale: TiltBandwidth},
		{Name: BaselineVelocity, Min: 0.5, Max: 20, Position: true, Motors: 0.17, BodyRates: 0.2, Scale: TiltBandwidth},
		{Name: BaselineHeight, Min: 0.2, Max: 15, Position: true, Motors: 0.15, BodyRates: 0.15, Scale: HeightBandwidth},
		{Name: BaselineClimb, Min: 0.5, Max: 30, Position: true, Motors: 0.4, BodyRates: 0.4, Scale: HeightBandwidth},
	}
}

// AllKnobs returns the baseline's knobs and then the law's own, with the law's defaults.
func (e *Entry) AllKnobs() []Knob {
	knobs := append(BaselineKnobs(), e.Knobs...)
	for i := range knobs {
		if factors, ok := e.Defaults[knobs[i].Name]; ok {
			knobs[i].Motors, knobs[i].BodyRates = factors[0], factors[1]
		}
	}
	return knobs
}

// BaselineValues returns an airframe's [gains] as values of the baseline's knobs.
// A gain that the airframe does not give is zero.
func BaselineValues(a *flight.Airframe, output flight.Output) flight.Values {
	g := &a.Gains
	ratio := func(stiffness, damping float64) float64 {
		if damping == 0 {
			return 0
		}
		return stiffness / damping
	}
	values := flight.Values{
		BaselineAttitude: ratio(g.Attitude[0], g.Rate[0]), BaselineYaw: ratio(g.Attitude[2], g.Rate[2]),
		BaselinePosition: ratio(g.Position[0], g.Velocity[0]), BaselineVelocity: g.Velocity[0],
		BaselineHeight: ratio(g.Position[2], g.Velocity[2]), BaselineClimb: g.Velocity[2],
	}
	if *g != (flight.Gains{}) {
		// Every law then has one baseline, on just these gains. Its lead makes up for the motors' lag beyond 20 ms.
		const (
			quickLag       = 0.02 // s
			mostLead       = 0.75 // of the lag
			jitter         = 10   // rad/s²
			quickestFilter = 500  // rad/s
		)
		values[BaselineDelay], values[BaselineGyroJitter] = estimate.HiddenDelay-math.Sqrt2/quickestFilter, jitter
		values[BaselineLead] = flight.Clamp(1-quickLag/a.Rotors.Lag(), 0.01, mostLead)
	}
	if output == flight.Torque {
		values[BaselineRate], values[BaselineYawRate] = g.Rate[0], g.Rate[2]
	}
	return values
}
