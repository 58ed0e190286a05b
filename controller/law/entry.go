package law

import (
	"encoding/json"
	"time"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/flight"
)

// Entry registers a law. Only Name and New are required.
type Entry struct {
	Name    string // as --law takes it
	Summary string // one line, for flightctl list
	New     func(Config) (Law, error)

	Knobs     []Knob     // what flightctl tune fits, and an airframe file may set
	Ablations []Ablation // the parts that New can leave out

	// Defaults replaces the factors of any of Knobs, or of [BaselineKnobs], which every
	// law has. flightctl tune --fleet finds them.
	Defaults map[string]Factors
	// Identified makes the residuals, the feed-forward and the baseline's gains
	// follow the actuators as they are identified in flight, and not the airframe.
	// On motors the gains do so for every law, unless the airframe has [flight.Gains].
	Identified bool
	// Yields has the law give way to the fallback while a load swings or something holds the
	// vehicle. A law that cancels forces needs it, unless it is meant to deal with those itself.
	Yields bool
}

// Factors are a knob's defaults over its scale, on motors and on body rates.
type Factors [2]float64

// Knob is one tunable value of a law. It is positive, and is searched on a logarithmic scale.
type Knob struct {
	Name     string  // its key in the law's table, ending in its unit
	Min, Max float64 // of the search
	Position bool    // it belongs to the position loop, not the attitude loop

	// The default is a factor, for each output, times Scale. With a scale that
	// follows from the vehicle, one pair of factors serves every vehicle.
	Motors, BodyRates float64
	Scale             func(*Config) float64 // 1 if nil; it must not read Values
}

// Default returns the knob's value for a vehicle that has not been tuned.
func (k *Knob) Default(cfg *Config) float64 {
	value := k.BodyRates
	if cfg.Output == flight.Torque {
		value = k.Motors
	}
	if k.Scale != nil {
		value *= k.Scale(cfg)
	}
	return value
}

// Ablation names a part of a law to leave out, to measure its worth.
type Ablation string

// Config is what a law is told before the flight.
type Config struct {
	Airframe flight.Airframe // nominal, and without its aerodynamics
	Output   flight.Output
	Period   time.Duration  // between ticks
	Plant    estimate.Plant // the nominal actuators, and the loop that an autopilot closes around them
	Seed     uint64

	Values   flight.Values   // of every knob
	Ablation Ablation        // empty for the whole law
	Weights  json.RawMessage // from [Learner.Weights]; nil starts untrained
}
