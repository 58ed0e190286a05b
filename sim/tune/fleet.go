package tune

import (
	"context"
	"fmt"
	"maps"

	"github.com/pelletier/go-toml/v2"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// Factors holds, by law and knob, what multiplies the knob's scale for one output:
// the Motors or the BodyRates of a knob.
type Factors map[string]flight.Values

// Fleet fits one set of factors for each law on the fleet's tuning vehicles. If ctx
// is cancelled, it returns those of the fits that were finished.
func Fleet(ctx context.Context, cfg Config) (Factors, []Fit, error) {
	factors := Factors{}
	maps.Copy(factors, cfg.Start)
	fleet := newTestbed(&cfg, func(n uint64, s scenario.Scenario, name string, output flight.Output) scenario.Config {
		one := scenario.FleetFlight(n, s, name, output)
		factors.Apply(&one)
		return one
	})
	fits, err := cfg.each(func(name string, loop scenario.Quantity) (Fit, error) {
		start := ownFactors(name, cfg.Output)
		maps.Copy(start, factors[name])
		typical, err := typicalValues(name, cfg.Output, start)
		if err != nil {
			return Fit{}, err
		}
		fit, err := fleet.fit(ctx, stage{
			law: name, loop: loop, start: start, typical: typical,
			set: func(one *scenario.Config, tried flight.Values) { Factors{name: tried}.Apply(one) },
		})
		if err == nil {
			factors[name] = fit.Values
		}
		return fit, err
	})
	return factors, fits, err
}

// Apply makes a flight's law fly on these factors, and on nothing that its airframe sets.
// It suits [scenario.Fleet.Change]. A law that f does not name is left as it is.
func (f Factors) Apply(cfg *scenario.Config) {
	told := &cfg.Controller
	factors, named := f[told.Law]
	if !named {
		return
	}
	told.Airframe.Tuning = told.Airframe.Tuning.With(told.Output, told.Law, nil)
	defaults, err := controller.Values(cfg.ControllerConfig())
	if err != nil {
		return // flying cfg gives the same error
	}
	own, values := ownFactors(told.Law, told.Output), flight.Values{}
	for key, factor := range factors {
		values[key] = defaults[key] * factor / own[key]
	}
	told.Airframe.Tuning = told.Airframe.Tuning.With(told.Output, told.Law, values)
}

// Marshal returns f as TOML.
func (f Factors) Marshal(output flight.Output) ([]byte, error) {
	text, err := toml.Marshal(f)
	return append(fmt.Appendf(nil, "# Factors of each knob's scale, for %v output. This is no airframe file.\n", output), text...), err
}

func ownFactors(name string, output flight.Output) flight.Values {
	entry, _ := controller.Lookup(name)
	factors := flight.Values{}
	for _, knob := range entry.Knobs {
		factors[knob.Name] = knob.BodyRates
		if output == flight.Torque {
			factors[knob.Name] = knob.Motors
		}
	}
	return factors
}

// typicalValues returns what some factors come to on the x500, where the knobs' ranges bound them.
func typicalValues(name string, output flight.Output, factors flight.Values) (flight.Values, error) {
	x500, err := flight.BuiltIn("x500")
	if err != nil {
		return nil, err
	}
	cfg := scenario.Config{Controller: controller.Config{Airframe: x500, Law: name, Output: output}}
	Factors{name: factors}.Apply(&cfg)
	return controller.Values(cfg.ControllerConfig())
}
