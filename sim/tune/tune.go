// Package tune fits a law's parameters to an airframe, under the benchmark's rules.
package tune

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/optimize"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// Config describes a fit. Every law gets the same.
type Config struct {
	Laws   []string
	Loops  []scenario.Quantity // of Attitude and Position, in the order in which they are fitted
	Output flight.Output       // which of the airframe's two sets of parameters is fitted
	Budget int                 // evaluations for each law and loop
	Seeds  int                 // scored flights in an evaluation, one on each seed from 1
	// FromDefaults starts from the derived parameters, whatever the airframe holds.
	FromDefaults bool

	Evaluated func()    // if set, called after each evaluation
	Fitted    func(Fit) // if set, called after each law and loop
}

// Fit is the outcome for one loop of one law.
type Fit struct {
	Law           string
	Loop          scenario.Quantity
	Before, After Trial
	Knobs         []law.Knob
	Values        flight.Values // of all the law's knobs, afterwards
}

// Evaluations returns how many evaluations [Run] makes.
func (c *Config) Evaluations() int {
	n := 0
	for _, law := range c.Laws {
		for _, loop := range c.Loops {
			if len(knobsOf(law, loop)) > 0 {
				n += c.Budget
			}
		}
	}
	return n
}

// Run fits the parameters of a in place. The result depends only on a and cfg.
// Where it finds no parameters within the limits it keeps the closest, and that
// fit's After says so. If ctx is cancelled, a holds the fits that were finished.
func Run(ctx context.Context, a *flight.Airframe, cfg Config) ([]Fit, error) {
	if cfg.Budget < 1 || cfg.Seeds < MinSeeds || cfg.Seeds > scenario.TuningSeeds {
		return nil, fmt.Errorf("a fit needs a budget, and from %d to %d seeds", MinSeeds, scenario.TuningSeeds)
	}
	courses := map[scenario.Quantity]*course{}
	var fits []Fit
	for _, law := range cfg.Laws {
		working := *a
		for _, loop := range cfg.Loops {
			if len(knobsOf(law, loop)) == 0 {
				continue
			}
			if courses[loop] == nil {
				var err error
				if courses[loop], err = newCourse(ctx, a, loop, cfg.Output, cfg.Seeds); err != nil {
					return fits, err
				}
			}
			if cfg.FromDefaults {
				reset(&working, law, loop, cfg.Output)
			}
			fit, err := fitLoop(ctx, &working, law, courses[loop], &cfg)
			if err != nil {
				return fits, err
			}
			*a, fits = working, append(fits, fit)
			if cfg.Fitted != nil {
				cfg.Fitted(fit)
			}
		}
	}
	return fits, nil
}

func knobsOf(name string, loop scenario.Quantity) []law.Knob {
	entry, _ := controller.Lookup(name)
	return slices.DeleteFunc(slices.Clone(entry.Knobs), func(k law.Knob) bool { return k.Position != (loop == scenario.Position) })
}

func reset(a *flight.Airframe, law string, loop scenario.Quantity, output flight.Output) {
	values := maps.Clone(a.Tuning.For(output)[law])
	for _, knob := range knobsOf(law, loop) {
		delete(values, knob.Name)
	}
	a.Tuning = a.Tuning.With(output, law, values)
}

func fitLoop(ctx context.Context, a *flight.Airframe, law string, c *course, cfg *Config) (Fit, error) {
	fit := Fit{Law: law, Loop: c.loop, Knobs: knobsOf(law, c.loop)}
	values, err := controller.Values(controller.Config{Airframe: *a, Law: law, Output: cfg.Output})
	if err != nil {
		return fit, err
	}
	trials := map[string]Trial{}
	err = minimise(pointOf(fit.Knobs, values), cfg.Budget, func(point []float64) (float64, error) {
		setKnobs(fit.Knobs, values, point)
		a.Tuning = a.Tuning.With(cfg.Output, law, values)
		trial, known := trials[fmt.Sprint(values)]
		if !known {
			var err error
			if trial, err = c.try(ctx, a, law); err != nil {
				return 0, err
			}
		}
		first := len(trials) == 0
		if first {
			fit.Before = trial
		}
		if first || trial.betterThan(fit.After) {
			fit.After, fit.Values = trial, maps.Clone(values)
		}
		trials[fmt.Sprint(values)] = trial
		if cfg.Evaluated != nil {
			cfg.Evaluated()
		}
		return trial.cost(), nil
	})
	a.Tuning = a.Tuning.With(cfg.Output, law, fit.Values)
	return fit, err
}

// pointOf places each knob from 0 to 1 along the logarithm of its range.
func pointOf(knobs []law.Knob, values flight.Values) []float64 {
	point := make([]float64, len(knobs))
	for i, k := range knobs {
		point[i] = math.Log(max(k.Min, min(k.Max, values[k.Name]))/k.Min) / math.Log(k.Max/k.Min)
	}
	return point
}

// setKnobs is the inverse of pointOf. It rounds to three digits, so that the
// file holds exactly what was flown.
func setKnobs(knobs []law.Knob, values flight.Values, point []float64) {
	for i, k := range knobs {
		values[k.Name], _ = strconv.ParseFloat(strconv.FormatFloat(k.Min*math.Pow(k.Max/k.Min, point[i]), 'e', 2, 64), 64)
	}
}

// minimise calls cost exactly budget times, first at start and always within the
// unit box. Nelder and Mead's simplex collapses against a limit, so it starts
// again from the best point, facing the other way, whenever it stops gaining.
func minimise(start []float64, budget int, cost func([]float64) (float64, error)) error {
	best := slices.Clone(start)
	least, err := cost(best)
	budget--
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			inside, outside := make([]float64, len(x)), 0.0
			for i := range x {
				inside[i] = max(0, min(1, x[i]))
				outside += math.Abs(x[i] - inside[i])
			}
			if err != nil || budget == 0 {
				return math.MaxFloat64
			}
			budget--
			var value float64
			if value, err = cost(inside); value < least {
				least, best = value, inside
			}
			return value + outside
		},
		Status: func() (optimize.Status, error) {
			if budget == 0 {
				return optimize.FunctionEvaluationLimit, err
			}
			return optimize.NotTerminated, err
		},
	}
	sizes := []float64{0.15, -0.1, 0.05, -0.25, 0.3, -0.03}
	for round := 0; err == nil && budget > 0; round++ {
		settings := &optimize.Settings{
			InitValues: &optimize.Location{F: least},
			Converger:  &optimize.FunctionConverge{Absolute: 0.002, Iterations: 3 + 2*len(start)},
		}
		method := &optimize.NelderMead{SimplexSize: sizes[round%len(sizes)]}
		if _, failure := optimize.Minimize(problem, slices.Clone(best), settings, method); failure != nil {
			return failure
		}
	}
	return err
}
