// Package tune fits the laws' parameters: to an airframe with [Run], or to every
// vehicle at once with [Fleet]. Every law gets the same optimiser, budget and flights, and
// is held to the same measured margins and motor heat.
package tune

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// An evaluation has from MinSeeds to MaxSeeds flights.
const (
	MinSeeds = 5
	MaxSeeds = 20
)

var errUnflyable = errors.New("every flight crashes, before the search and after it, so there is nothing to tune: " +
	"check the airframe's motor lag, delay and wind_m_s")

// Config describes a fit.
type Config struct {
	Laws   []string            // in the order in which they are fitted
	Loops  []scenario.Quantity // of Attitude and Position, likewise
	Output flight.Output       // which of the two sets of parameters is fitted
	Budget int                 // evaluations for each law and loop
	Seeds  int                 // flights in an evaluation

	// Scenarios, if set, replaces attitude, hover and figure8.
	Scenarios []scenario.Scenario

	// For [Run]. FromDefaults starts from the derived parameters, whatever the airframe holds.
	// Clean flies the ideal vehicle, in place of flawed variants, and its values go to [flight.Tuning.Clean].
	FromDefaults, Clean bool
	// Start, for [Fleet], replaces the laws' own factors where it has one.
	Start Factors

	Evaluated func()    // if set, called after each evaluation
	Fitted    func(Fit) // if set, called after each law and loop
}

// Fit is the outcome for one loop of one law.
type Fit struct {
	Law           string
	Loop          scenario.Quantity
	Before, After Trial
	Knobs         []law.Knob    // that were fitted
	Values        flight.Values // of all the law's knobs, afterwards; from [Fleet], their factors
}

// Evaluations returns how many evaluations a fit makes.
func (c *Config) Evaluations() (n int) {
	for _, name := range c.Laws {
		for _, loop := range c.Loops {
			if len(c.knobs(name, loop)) > 0 {
				n += c.Budget
			}
		}
	}
	return n
}

// knobs returns those that one stage fits.
func (c *Config) knobs(name string, loop scenario.Quantity) []law.Knob {
	entry, _ := controller.Lookup(name)
	flown := c.Scenarios == nil || slices.ContainsFunc(c.Scenarios, func(s scenario.Scenario) bool { return s.ScoredOn == loop })
	return slices.DeleteFunc(slices.Clone(entry.Knobs), func(k law.Knob) bool {
		return !flown || k.Position != (loop == scenario.Position)
	})
}

// each makes every fit in turn, and returns those that were finished.
func (c *Config) each(fit func(name string, loop scenario.Quantity) (Fit, error)) (fits []Fit, err error) {
	if c.Budget < 1 || c.Seeds < MinSeeds || c.Seeds > MaxSeeds {
		return nil, fmt.Errorf("a fit needs a budget, and from %d to %d seeds", MinSeeds, MaxSeeds)
	}
	if slices.ContainsFunc(c.Scenarios, func(s scenario.Scenario) bool { return s.ScoredOn == scenario.Flip }) {
		return nil, errors.New("a flip has no error to fit: choose scenarios that are scored on attitude or position")
	}
	for _, name := range c.Laws {
		for _, loop := range c.Loops {
			if len(c.knobs(name, loop)) == 0 {
				continue
			}
			done, err := fit(name, loop)
			if err != nil {
				return fits, err
			}
			fits = append(fits, done)
			if c.Fitted != nil {
				c.Fitted(done)
			}
		}
	}
	return fits, nil
}

// Run fits the parameters of a in place, on flawed variants of it unless cfg is Clean.
// The result depends only on a and cfg. Where it finds no parameters within the
// limits it keeps the closest, and that fit's After says so. If ctx is cancelled,
// a holds the fits that were finished.
func Run(ctx context.Context, a *flight.Airframe, cfg Config) ([]Fit, error) {
	variants := newTestbed(&cfg, func(n uint64, s scenario.Scenario, name string, output flight.Output) scenario.Config {
		if cfg.Clean {
			return scenario.IdealFlight(a, n, s, name, output)
		}
		return scenario.VariantFlight(a, n, s, name, output)
	})
	return cfg.each(func(name string, loop scenario.Quantity) (Fit, error) {
		working := *a
		if cfg.Clean {
			working.Tuning = a.Tuning.InSimulator()
		}
		if cfg.FromDefaults {
			cfg.reset(&working, name, loop)
		}
		fit, err := fitVariants(ctx, &working, name, loop, variants)
		switch {
		case err != nil:
		case cfg.Clean:
			a.Tuning.Clean = a.Tuning.Clean.With(cfg.Output, name, fit.Values)
		default:
			a.Tuning = a.Tuning.With(cfg.Output, name, fit.Values)
		}
		return fit, err
	})
}

// reset leaves one loop's knobs to their defaults.
func (c *Config) reset(a *flight.Airframe, name string, loop scenario.Quantity) {
	values := maps.Clone(a.Tuning.For(c.Output)[name])
	for _, knob := range c.knobs(name, loop) {
		delete(values, knob.Name)
	}
	a.Tuning = a.Tuning.With(c.Output, name, values)
}

func fitVariants(ctx context.Context, a *flight.Airframe, name string, loop scenario.Quantity, variants *testbed) (Fit, error) {
	start, err := controller.Values(controller.Config{Airframe: *a, Law: name, Output: variants.cfg.Output})
	if err != nil {
		return Fit{}, err
	}
	return variants.fit(ctx, stage{
		law: name, loop: loop, start: start, typical: start,
		set: func(cfg *scenario.Config, values flight.Values) {
			told := &cfg.Controller.Airframe
			told.Tuning = told.Tuning.With(cfg.Controller.Output, name, values)
		},
	})
}

// rounded keeps three digits, so that a file holds exactly what was flown.
func rounded(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 2, 64), 64)
	return x
}
