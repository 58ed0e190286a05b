package identify

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify/pem"
)

// Basis says where a number comes from.
type Basis string

// From the most to the least trustworthy.
const (
	Identified Basis = "identified" // the log shows it
	Rough      Basis = "rough"      // the log only narrows it
	Assumed    Basis = "assumed"    // the log says next to nothing: the range is that of multirotors like this one
)

// deviations make a 95% interval.
const deviations = 1.96

// Estimate is a value with its 95% interval.
type Estimate struct {
	Value  float64 `json:"value"`
	Margin float64 `json:"margin"` // to the further end
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	Basis  Basis   `json:"basis"`
}

func between(low, value, high float64, basis Basis) Estimate {
	return Estimate{value, max(value-low, high-value), low, high, basis}
}

// grade compares a margin with the widest that counts as identified, and as rough.
func grade(margin, identified, rough float64) Basis {
	switch {
	case margin <= identified:
		return Identified
	case margin <= rough:
		return Rough
	}
	return Assumed
}

// errorModel is what a fit's own covariance leaves out, and how the result is graded.
// All three are 95% margins: in the value's unit, or as shares of a scale's value.
type errorModel struct {
	model, identified, rough float64
	dilution                 float64 // by which a gain may be too low besides, in its logarithm
}

// offset returns the estimate of a number whose errors add, such as a delay. It is never negative.
func (d errorModel) offset(n pem.Normal) Estimate {
	margin := math.Hypot(deviations*n.Deviation, d.model)
	value := max(0, n.Mean)
	return between(max(0, n.Mean-margin), value, value+margin, grade(margin, d.identified, d.rough))
}

// scale returns the estimate of a positive number whose errors multiply, such as a gain.
func (d errorModel) scale(n pem.Normal) Estimate {
	margin := math.Hypot(deviations*n.Deviation/n.Mean, d.model)
	return between(n.Mean*math.Exp(-margin), n.Mean, n.Mean*math.Exp(margin), grade(margin, d.identified, d.rough))
}

// gain is like scale, for a gain that was fitted under a prior. Whatever the model
// lacks dilutes a gain and never raises it, and the more so the less the log shows. So a
// loose fit is taken for a lower bound, and gives way to the prior.
func (d errorModel) gain(n pem.Normal, prior pem.Prior) Estimate {
	const growth = 1.75 // of the dilution with the square of the margin, on the fleet's tuning vehicles
	expected, priorWeight := math.Log(prior.Centre), 1/(prior.Deviation*prior.Deviation)
	fitWeight := n.Mean * n.Mean / (n.Deviation * n.Deviation)
	logWeight := fitWeight - priorWeight // of the log alone
	if !(logWeight > priorWeight/10) {
		return assumed(prior)
	}
	seen, margin := (fitWeight*math.Log(n.Mean)-priorWeight*expected)/logWeight, deviations/math.Sqrt(logWeight)
	dilution := growth*margin*margin + d.dilution
	seen, margin = seen+dilution/2, math.Hypot(margin+dilution/2, d.model)
	logWeight = deviations * deviations / (margin * margin)
	value := math.Exp((logWeight*seen + priorWeight*expected) / (logWeight + priorWeight))
	e := errorModel{}.scale(pem.Normal{Mean: value, Deviation: value / math.Sqrt(logWeight+priorWeight)})
	e.Basis = grade(margin, d.identified, d.rough)
	if e.Basis != Assumed {
		return e
	}
	usual := assumed(prior)
	value = flight.Clamp(value, math.Exp(expected-prior.Deviation), math.Exp(expected+prior.Deviation))
	return between(usual.Low, value, max(e.High, usual.High), Assumed)
}

// assumed returns the range of a prior.
func assumed(p pem.Prior) Estimate {
	if p.Log {
		return errorModel{}.scale(pem.Normal{Mean: p.Centre, Deviation: p.Deviation * p.Centre})
	}
	return errorModel{}.offset(pem.Normal{Mean: p.Centre, Deviation: p.Deviation})
}

// or returns e with an interval that also holds another answer, which the log does not rule out.
func (e Estimate) or(other Estimate) Estimate {
	if other.Basis == Assumed || other.Value >= e.Low && other.Value <= e.High {
		return e
	}
	if e.Basis == Identified {
		e.Basis = Rough
	}
	return between(min(e.Low, other.Low), e.Value, max(e.High, other.High), e.Basis)
}

// through returns the estimate of a function of e that only rises or only falls.
func (e Estimate) through(f func(float64) float64) Estimate {
	a, b := f(e.Low), f(e.High)
	return between(min(a, b), f(e.Value), max(a, b), e.Basis)
}

func (e Estimate) times(factor float64) Estimate {
	return e.through(func(x float64) float64 { return factor * x })
}

// meanOf returns the estimate of the mean of values, of which at most so many count as independent.
func meanOf(values []float64, independent int) pem.Normal {
	n := float64(min(len(values), independent))
	mean, deviation := stat.MeanStdDev(values, nil)
	widening := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) / deviations
	return pem.Normal{Mean: mean, Deviation: widening * deviation / math.Sqrt(n)}
}
