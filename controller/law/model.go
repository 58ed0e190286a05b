package law

import (
	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
)

// The baseline's filters.
const (
	GyroLag        = 0.006 // s: about as late as the filter on PX4's own rate feedback
	ShapingDamping = 0.8   // of the filter on the position loop's demand
)

// Responses returns the nominal model of each body axis.
func (cfg *Config) Responses() (axes [3]estimate.Response) {
	for i := range axes {
		axes[i] = estimate.Response{Delay: cfg.Delay, Lag: cfg.Airframe.Rotors.TorqueLag()}
		if cfg.Output != flight.Torque {
			axes[i].Lag = cfg.Airframe.Loop.RateLag[i]
		}
	}
	return axes
}

// RateGain returns the gain of the autopilot's rate loop, 1/s, or zero if there is none.
func (cfg *Config) RateGain() flight.Axes {
	if cfg.Output == flight.Torque {
		return flight.Axes{}
	}
	return flight.AxesOf(cfg.Airframe.Loop.RateGain.Times(cfg.Airframe.Autopilot.GainScale().Vec()))
}

// ShapingBandwidth returns how fast the vehicle can follow a change of lean, rad/s.
func (cfg *Config) ShapingBandwidth() float64 {
	bandwidth := 2 * cfg.Airframe.Gains.Rate[0]
	if cfg.Output != flight.Torque {
		return min(bandwidth, cfg.RateGain()[0])
	}
	return bandwidth
}

// TiltScale is a [Knob.Scale]: the baseline's crossover in roll and pitch, rad/s.
func TiltScale(cfg *Config) float64 { return cfg.Airframe.Gains.Rate[0] }

// YawScale is the same in yaw.
func YawScale(cfg *Config) float64 { return cfg.Airframe.Gains.Rate[2] }

// TravelScale is the same in position.
func TravelScale(cfg *Config) float64 { return cfg.Airframe.Gains.Velocity[0] }

// Squared returns the square of a scale, for a gain per s².
func Squared(scale func(*Config) float64) func(*Config) float64 {
	return func(cfg *Config) float64 { return scale(cfg) * scale(cfg) }
}

// PaceKnob is the value that [Situation.AttitudePace] takes.
var PaceKnob = Knob{Name: "attitude_pace", Min: 0.2, Max: 1.2, Position: true, Motors: 0.8, BodyRates: 0.8}
