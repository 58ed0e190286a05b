package tune

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// fitClean searches on one set of flights, which repeat exactly, so that it can end on a limit.
func fitClean(ctx context.Context, a *flight.Airframe, law string, c *course, cfg *Config) (Fit, error) {
	fit := Fit{Law: law, Loop: c.loop, Knobs: cfg.knobs(law, c.loop)}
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

// setKnobs is the inverse of pointOf.
func setKnobs(knobs []law.Knob, values flight.Values, point []float64) {
	for i, k := range knobs {
		values[k.Name] = rounded(k.Min * math.Pow(k.Max/k.Min, point[i]))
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
			value, err = cost(inside)
			if value < least {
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
