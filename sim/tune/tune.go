// Package tune fits the laws' parameters: to an airframe with [Run], or to every
// vehicle at once with [Fleet]. Every law gets the same optimiser, budget and flights.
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

// MinSeeds gives each of the clean benchmark's attitude scenarios one flight.
const MinSeeds = 5

const (
	// activityLimit is tighter than the benchmark's, so that that holds on other seeds.
	activityLimit = 0.96 * scenario.ActivityLimit
	baseline      = "pd"
)

var errUnflyable = errors.New("the baseline alone (pd) crashes in every flight, so there is nothing to tune against: " +
	"check the airframe's motor lag, delay and wind_m_s")

// Config describes a fit.
type Config struct {
	Laws   []string            // in the order in which they are fitted; the others are held to pd, so it goes first
	Loops  []scenario.Quantity // of Attitude and Position, likewise
	Output flight.Output       // which of the two sets of parameters is fitted
	Budget int                 // evaluations for each law and loop
	Seeds  int                 // flights in an evaluation

	// Scenarios, if set, replaces attitude, hover and figure8. With Clean they are flown on the
	// ideal vehicle, but fitted as on flawed ones, the baseline's gains included.
	Scenarios []scenario.Scenario

	// For [Run]. FromDefaults starts from the derived parameters, whatever the airframe holds.
	// Clean flies the ideal vehicle under the clean benchmark's rules, which share the baseline's gains.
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

// Trial is how one set of parameters flew.
type Trial struct {
	Error    float64 // geometric mean over the loop's flights
	Activity float64 // over pd's, in the scenario where that is highest
	Delayed  float64 // error over pd's, with the clean benchmark's extra delay; zero where none is flown
	Crashes  int     // in flights that pd survives

	Flights, AllCrashes int // of flawed vehicles

	excess float64 // the penalty beside the error's logarithm
}

// WithinLimits reports whether the trial keeps the benchmark's rules.
func (t Trial) WithinLimits() bool {
	return t.Crashes == 0 && t.Activity <= scenario.ActivityLimit && t.Delayed < 1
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

// knobs returns those that one stage fits. On flawed vehicles the loops are not
// independent, so a position stage that follows an attitude stage fits them all.
func (c *Config) knobs(name string, loop scenario.Quantity) []law.Knob {
	entry, _ := controller.Lookup(name)
	flown := c.Scenarios == nil || slices.ContainsFunc(c.Scenarios, func(s scenario.Scenario) bool { return s.ScoredOn == loop })
	shared, _ := controller.Lookup(baseline)
	return slices.DeleteFunc(slices.Clone(entry.Knobs), func(k law.Knob) bool {
		if c.CleanRules() && slices.ContainsFunc(shared.Knobs, func(s law.Knob) bool { return s.Name == k.Name }) {
			return true
		}
		return !flown || k.Position != (loop == scenario.Position) && !c.joint(loop)
	})
}

// CleanRules reports whether the fit is by the rules of the clean benchmark.
func (c *Config) CleanRules() bool { return c.Clean && c.Scenarios == nil }

func (c *Config) joint(loop scenario.Quantity) bool {
	return !c.CleanRules() && loop == scenario.Position && slices.Contains(c.Loops, scenario.Attitude)
}

// each makes every fit in turn, and returns those that were finished.
func (c *Config) each(fit func(name string, loop scenario.Quantity) (Fit, error)) (fits []Fit, err error) {
	if c.Budget < 1 || c.Seeds < MinSeeds || c.Seeds > scenario.TuningSeeds {
		return nil, fmt.Errorf("a fit needs a budget, and from %d to %d seeds", MinSeeds, scenario.TuningSeeds)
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
	courses := map[scenario.Quantity]*course{}
	variants := newProvingGround(&cfg, func(n uint64, s scenario.Scenario, name string) scenario.Config {
		if cfg.Clean {
			return scenario.Config{Scenario: s, Seed: 1 + n%scenario.TuningSeeds, Controller: controller.Config{Airframe: *a, Law: name, Output: cfg.Output}}
		}
		return scenario.VariantFlight(a, n, s, name, cfg.Output)
	})
	return cfg.each(func(name string, loop scenario.Quantity) (fit Fit, err error) {
		working := *a
		if cfg.FromDefaults {
			cfg.reset(&working, name, loop)
		}
		if cfg.CleanRules() && courses[loop] == nil {
			if courses[loop], err = newCourse(ctx, a, loop, cfg.Output, cfg.Seeds); err != nil {
				return fit, err
			}
		}
		if cfg.CleanRules() {
			fit, err = fitClean(ctx, &working, name, courses[loop], &cfg)
		} else {
			fit, err = fitVariants(ctx, &working, name, loop, variants)
		}
		if err == nil {
			a.Tuning = a.Tuning.With(cfg.Output, name, fit.Values)
		}
		return fit, err
	})
}

// reset leaves one loop's knobs to their defaults.
func (c *Config) reset(a *flight.Airframe, name string, loop scenario.Quantity) {
	values := maps.Clone(a.Tuning.For(c.Output)[name])
	for _, knob := range c.knobs(name, loop) {
		if knob.Position == (loop == scenario.Position) {
			delete(values, knob.Name)
		}
	}
	a.Tuning = a.Tuning.With(c.Output, name, values)
}

func fitVariants(ctx context.Context, a *flight.Airframe, name string, loop scenario.Quantity, variants *provingGround) (Fit, error) {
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
