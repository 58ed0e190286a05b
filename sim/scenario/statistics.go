package scenario

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flightctl/flightctl/flight/score"
)

// Interval is an estimate with its 95% confidence interval, which one vehicle does not give.
type Interval struct {
	Mean Figure `json:"mean"`
	Low  Figure `json:"low"`
	High Figure `json:"high"`
}

// meanAndMargin returns half of Student's 95% interval beside the mean, or NaN for one value.
func meanAndMargin(values []float64) (mean, half float64) {
	mean, half = stat.Mean(values, nil), math.NaN()
	if n := float64(len(values)); n > 1 {
		half = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdErr(stat.StdDev(values, nil), n)
	}
	return mean, half
}

// geometricMean takes logarithms, and gives Student's interval of their mean.
func geometricMean(logs []float64) Interval {
	mean, half := meanAndMargin(logs)
	return Interval{Figure(math.Exp(mean)), Figure(math.Exp(mean - half)), Figure(math.Exp(mean + half))}
}

// quantile leaves out what was not measured, and is unknown if that is all.
func quantile(share float64, values []float64) Figure {
	known := slices.DeleteFunc(slices.Sorted(slices.Values(values)), math.IsNaN)
	if len(known) == 0 {
		return score.Unknown()
	}
	return Figure(stat.Quantile(share, stat.Empirical, known, nil))
}

// percentile95 takes logarithms.
func percentile95(logs []float64) Figure { return Figure(math.Exp(float64(quantile(0.95, logs)))) }

// valuesOf returns a value of each item.
func valuesOf[T any](items []T, value func(T) float64) []float64 {
	values := make([]float64, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// filter returns the items to keep.
func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
