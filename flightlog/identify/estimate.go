package identify

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// Estimate is a value that lies within ± Margin with 95% confidence, if the
// model behind it is right.
type Estimate struct {
	Value  float64 `json:"value"`
	Margin float64 `json:"margin"`
}

// within reports whether the margin is at most that fraction of the value.
func (e Estimate) within(fraction float64) bool {
	return e.Value > 0 && e.Margin <= fraction*e.Value
}

func (e *Estimate) widen(margin float64) { e.Margin = math.Hypot(e.Margin, margin) }

// combine averages two estimates of one quantity. Their disagreement widens the margin.
func combine(a, b Estimate, shareOfA float64) Estimate {
	shareOfB := 1 - shareOfA
	disagreement := math.Abs(a.Value-b.Value) * math.Sqrt(shareOfA*shareOfB)
	return Estimate{
		Value:  shareOfA*a.Value + shareOfB*b.Value,
		Margin: math.Hypot(math.Hypot(shareOfA*a.Margin, shareOfB*b.Margin), disagreement),
	}
}

// confidence returns how many standard errors make a margin, when they come from n blocks.
func confidence(n int) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(n - 1)}.Quantile(0.975)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
