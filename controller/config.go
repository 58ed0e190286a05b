package controller

import (
	"time"

	"github.com/flightctl/flightctl/flight"
)

// Config describes a [Controller]. Only Airframe is required. A controller made
// from the same Config and given the same inputs gives the same commands.
type Config struct {
	Airframe flight.Airframe
	Law      string        // one of [Laws]; adaptive if empty
	Output   flight.Output // what the vehicle lets us command
	Period   time.Duration // between ticks; 4 ms if zero
	Seed     uint64        // of the networks' first hidden weights

	// NewLaw, if set, makes a law of the caller's own, which Law then only names.
	NewLaw func(Config) (Law, error) `json:"-"`

	Autopilot Autopilot // with BodyRates output
	Limits    Limits
	Shadow    bool     // the baseline flies alone, while the law learns and reports
	Ablation  Ablation // a part of the adaptive law to leave out
	Weights   *Weights // to start from; nil starts untrained
}

// Autopilot is what PX4's parameters say about the loops under ours. Zero
// fields mean PX4's defaults.
type Autopilot struct {
	HoverThrottle float64     // MPC_THR_HOVER: only a first guess
	ThrustCurve   float64     // THR_MDL_FAC
	RateGainScale flight.Axes // MC_*RATE_P × MC_*RATE_K over the default, by body axis
	RoundTrip     time.Duration
}

// Limits say when the supervisor gives the vehicle back.
type Limits struct {
	// HandBack says that an autopilot can take the vehicle. Without one the
	// controller flies on whatever happens, and the other limits are unused.
	HandBack bool
	Tilt     float64       // rad; no limit if zero
	Distance float64       // m, from where the vehicle became ours; no limit if zero
	Silence  time.Duration // without a good sample; 200 ms if zero
}

// Ablation names a part of the adaptive law to leave out, to measure its worth.
type Ablation string

// The ablations that the benchmark publishes.
const (
	NoHiddenLayer    Ablation = "no-hidden-layer"
	FrozenHidden     Ablation = "frozen-hidden-layer"
	NoLookAhead      Ablation = "no-look-ahead"
	NoResidualFilter Ablation = "no-residual-filter"
)

// Ablations lists every [Ablation].
func Ablations() []Ablation {
	return []Ablation{NoHiddenLayer, FrozenHidden, NoLookAhead, NoResidualFilter}
}

// Laws names the built-in laws.
func Laws() []string { return []string{"pd", "pid", "mrac", "indi", "l1", "adaptive"} }
