package controller

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/flightctl/flightctl/controller/estimate"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/law/classic"
	"github.com/flightctl/flightctl/flight"
)

// Revision counts the changes to the built-in laws that alter their commands.
// A recording made with another revision cannot replay exactly.
const Revision = 4

// Config describes a [Controller]. Only Airframe is required. A controller made
// from the same Config and given the same inputs gives the same commands.
type Config struct {
	Airframe flight.Airframe
	Law      string        // one of [Laws]; [DefaultLaw] if empty
	Output   flight.Output // what the vehicle lets us command
	Period   time.Duration // between ticks; [flight.DefaultPeriod] if zero
	Seed     uint64        // of the networks' first hidden weights

	// NewLaw, if set, makes a law that is not registered, which Law then only names.
	NewLaw func(Config) (Law, error)

	// UnderAutopilot says that an autopilot arms the vehicle and may fly it too.
	// The controller then mirrors its pilot, ramps up from the ground, and changes
	// its target without a step. Every output but Torque implies it.
	UnderAutopilot bool
	RoundTrip      time.Duration // of the link to it, measured; only a first guess at the delay
	// CurrentPosition says that position and velocity are as fresh as the sample, as
	// PX4's estimator makes them. Otherwise their age is found in flight.
	CurrentPosition bool

	// Untold says that Airframe is only a guess, as from [flight.Guess]. Every law
	// then flies on what is identified in flight.
	Untold bool
	// NoProbe leaves out the brief excitation at the start of a flight. The
	// actuators and the accelerometer's place are then taken as they are told.
	NoProbe bool
	// Unsupervised never fades the law, so that a simulator can show what it does alone.
	Unsupervised bool

	Limits   Limits
	Shadow   bool     // the baseline flies alone, while the law learns and reports
	Ablation Ablation // a part of the law to leave out
	Weights  *Weights // to start from; nil starts untrained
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

// defaultSilence rides out a burst of lost samples, and is short enough for a held command.
const defaultSilence = 200 * time.Millisecond

// resolve fills in the defaults, checks the rest, and returns the law's entry and what it is told.
func (cfg *Config) resolve() (entry law.Entry, told law.Config, err error) {
	cfg.Law = cmp.Or(cfg.Law, DefaultLaw)
	cfg.Period = cmp.Or(cfg.Period, flight.DefaultPeriod)
	cfg.Limits.Silence = cmp.Or(cfg.Limits.Silence, defaultSilence)
	cfg.UnderAutopilot = cfg.UnderAutopilot || cfg.Output != flight.Torque
	if err := cmp.Or(cfg.Airframe.Validate(), CheckTuning(&cfg.Airframe), cfg.check()); err != nil {
		return entry, told, err
	}
	cfg.Airframe.Autopilot = cfg.Airframe.Autopilot.OrDefault()
	cfg.Airframe.Aero, cfg.Airframe.Vibration = flight.Aero{}, flight.Vibration{} // only the simulator may know these

	if entry, err = cfg.entry(); err != nil {
		return entry, told, err
	}
	if cfg.Ablation != "" && !slices.Contains(entry.Ablations, cfg.Ablation) {
		return entry, told, fmt.Errorf("law %s has no ablation %q: it has %q", cfg.Law, cfg.Ablation, entry.Ablations)
	}
	told = law.Config{
		Airframe: cfg.Airframe, Output: cfg.Output, Period: cfg.Period, Seed: cfg.Seed, Ablation: cfg.Ablation,
		Values: flight.Values{},
	}
	told.Plant, err = estimate.NewPlant(&cfg.Airframe, cfg.Output, cfg.Period.Seconds(), max(cfg.Airframe.Loop.Delay, cfg.RoundTrip.Seconds()))
	if err != nil {
		return entry, told, err
	}
	if cfg.RoundTrip > 0 {
		// A round trip misses only the time that the autopilot and we take to answer.
		told.Plant.DelayStdDev = min(told.Plant.DelayStdDev, (cfg.RoundTrip/2 + 6*time.Millisecond).Seconds())
	}
	shared := law.BaselineValues(&cfg.Airframe, cfg.Output)
	tuned := cfg.Airframe.Tuning.For(cfg.Output)
	for _, knob := range entry.Knobs {
		// A law that has no baseline of its own flies on pd's, tuned or not.
		var inherited float64
		if entry.Defaults[knob.Name] == classic.PD.Defaults[knob.Name] {
			inherited = tuned[classic.PD.Name][knob.Name]
		}
		told.Values[knob.Name] = cmp.Or(tuned[entry.Name][knob.Name], inherited, shared[knob.Name], knob.Default(&told))
	}
	return entry, told, nil
}

func (cfg *Config) entry() (law.Entry, error) {
	if cfg.NewLaw == nil {
		return Lookup(cfg.Law)
	}
	return withBaseline(law.Entry{Name: cfg.Law, New: func(law.Config) (Law, error) { return cfg.NewLaw(*cfg) }})[0], nil
}

func (cfg *Config) check() error {
	switch limits := &cfg.Limits; {
	case cfg.Period < 0 || cfg.Period > time.Second:
		return fmt.Errorf("the period is %v: it must be positive and at most a second", cfg.Period)
	case cfg.Output > flight.PositionTarget:
		return fmt.Errorf("output %d is not one that package flight names", cfg.Output)
	case !inRange(0, 1e9, limits.Tilt, limits.Distance, limits.Stray, limits.Silence.Seconds()):
		return fmt.Errorf("the limits %+v must not be negative", *limits)
	case cfg.RoundTrip < 0:
		return errors.New("the round trip must not be negative")
	}
	return nil
}

func inRange(low, high float64, values ...float64) bool {
	for _, v := range values {
		if !(v >= low && v <= high) {
			return false
		}
	}
	return true
}
