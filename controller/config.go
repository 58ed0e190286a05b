package controller

import (
	"cmp"
	"fmt"
	"slices"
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
	HoverThrottle float64       // MPC_THR_HOVER: only a first guess
	ThrustCurve   float64       // THR_MDL_FAC
	RateGainScale flight.Axes   // MC_*RATE_P × MC_*RATE_K over the default, by body axis
	RoundTrip     time.Duration // of the link, measured; only a first guess
}

// Limits say when the supervisor gives the vehicle back.
type Limits struct {
	// HandBack says that an autopilot can take the vehicle. Without one the
	// controller flies on whatever happens, and the other limits are unused.
	HandBack bool
	Tilt     float64       // rad; no limit if zero
	Distance float64       // m, from where the vehicle became ours; no limit if zero
	Stray    float64       // m, from a position that is being held; no limit if zero
	Silence  time.Duration // without a good sample; 200 ms if zero
}

// Ablation names a part of the adaptive law to leave out, to measure its worth.
type Ablation string

// The ablations that the benchmark publishes.
const (
	NoNetwork        Ablation = "no-network"
	NoHiddenLayer    Ablation = "no-hidden-layer"
	FrozenHidden     Ablation = "frozen-hidden-layer"
	NoLookAhead      Ablation = "no-look-ahead"
	NoResidualFilter Ablation = "no-residual-filter"
)

// Ablations lists every [Ablation].
func Ablations() []Ablation {
	return []Ablation{NoNetwork, NoHiddenLayer, FrozenHidden, NoLookAhead, NoResidualFilter}
}

// complete fills in the defaults and checks the rest.
func (cfg *Config) complete() error {
	cfg.Law = cmp.Or(cfg.Law, "adaptive")
	cfg.Period = cmp.Or(cfg.Period, 4*time.Millisecond)
	cfg.Limits.Silence = cmp.Or(cfg.Limits.Silence, 200*time.Millisecond)
	if err := cfg.Airframe.Validate(); err != nil {
		return err
	}
	cfg.Airframe.Tuning = *cfg.Airframe.TuningFor(cfg.Output)
	cfg.Airframe.Aero = flight.Aero{} // so that no law can know the plant's aerodynamics

	px4, adaptive := &cfg.Autopilot, cfg.Law == "adaptive" && cfg.NewLaw == nil
	switch {
	case cfg.Period < 0 || cfg.Period > time.Second:
		return fmt.Errorf("the period is %v: it must be positive and at most a second", cfg.Period)
	case cfg.Output > flight.BodyRates:
		return fmt.Errorf("output %d is neither torque nor body rates", cfg.Output)
	case !inRange(0, 1, px4.HoverThrottle, px4.ThrustCurve):
		return fmt.Errorf("the autopilot's hover throttle (%g) and thrust curve (%g) must be from 0 to 1", px4.HoverThrottle, px4.ThrustCurve)
	case !inRange(0, 100, px4.RateGainScale[:]...):
		return fmt.Errorf("the autopilot's rate gains are %g times their defaults: that must be from 0 to 100", px4.RateGainScale)
	case !inRange(0, 1e9, cfg.Limits.Tilt, cfg.Limits.Distance, cfg.Limits.Stray, cfg.Limits.Silence.Seconds(), px4.RoundTrip.Seconds()):
		return fmt.Errorf("the limits %+v and the round trip %v must not be negative", cfg.Limits, px4.RoundTrip)
	case cfg.Ablation != "" && (!adaptive || !slices.Contains(Ablations(), cfg.Ablation)):
		return fmt.Errorf("law %s has no ablation %q: adaptive has %q", cfg.Law, cfg.Ablation, Ablations())
	case cfg.Weights != nil && !adaptive:
		return fmt.Errorf("law %s takes no weights: only adaptive does", cfg.Law)
	}
	return nil
}

func inRange(low, high float64, values ...float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !(v >= low && v <= high) })
}

// delay returns the nominal time from a sample to its command's first effect, s.
func (cfg *Config) delay() float64 {
	return max(cfg.Airframe.Loop.Delay, cfg.Autopilot.RoundTrip.Seconds())
}

// responses returns the nominal model of each body axis.
func (cfg *Config) responses() (axes [3]response) {
	for i := range axes {
		axes[i] = response{delay: cfg.delay(), lag: cfg.Airframe.Rotors.TorqueLag()}
		if cfg.Output == flight.BodyRates {
			axes[i].lag = cfg.Airframe.Loop.RateLag[i]
		}
	}
	return axes
}

// rateGain returns the gain of the autopilot's rate loop, 1/s, or zero if there is none.
func (cfg *Config) rateGain() (gain flight.Axes) {
	if cfg.Output == flight.BodyRates {
		for i, scale := range cfg.Autopilot.RateGainScale {
			gain[i] = cfg.Airframe.Loop.RateGain[i] * cmp.Or(scale, 1)
		}
	}
	return gain
}
