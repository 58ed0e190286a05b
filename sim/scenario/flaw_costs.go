package scenario

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// FlawCost compares the fifth of the flights that have most of a flaw with the rest.
type FlawCost struct {
	Flaw  string   `json:"flaw"`
	Ratio Interval `json:"ratio_factor"` // by which the subject's ratio to the best rival is greater there
	Error Figure   `json:"error_factor"` // and its own error
}

// leastForFlaws, in flights, leaves each flaw's worst fifth more than a handful.
const leastForFlaws = 30

type flawSize struct {
	name string
	size float64 // more is worse
}

func flawSizes(world *sim.Config, told *flight.Airframe) []flawSize {
	a, f := &world.Airframe, &world.Flaws
	off := func(ratio float64) float64 { return math.Abs(math.Log(ratio)) }
	return []flawSize{
		{"light vehicle", -a.Mass}, {"heavy vehicle", a.Mass}, {"little thrust", a.Weight() / a.Rotors.FullThrust()},
		{"slow motors", a.Rotors.Lag()}, {"slew limit", f.Slew.Seconds()}, {"battery sag", f.Sag},
		{"wrong mass", off(told.Mass / a.Mass)}, {"wrong motor lag", off(told.Rotors.Lag() / a.Rotors.Lag())},
		{"wrong inertia", max(off(told.Inertia[0]/a.Inertia[0]), off(told.Inertia[1]/a.Inertia[1]))},
		{"vibration", f.AccelVibration.Z}, {"IMU off centre", flight.Length(f.IMUOffset) / a.Rotors.Arm()},
		{"low gyro cut-off", -f.Link.GyroCutoff}, {"late attitude", f.AttitudeLag.Seconds()},
		{"slow link", world.Period.Seconds()}, {"delay", world.Delay.Seconds()},
		{"rare position", f.Position.Interval.Seconds()}, {"late position", f.Position.Delay.Seconds()},
		{"noisy position", world.Noise.Position}, {"wind", world.Wind.Mean},
	}
}

func (f *Fleet) flawCosts(c *Comparison, trials []*trial, subject int) (costs []FlawCost) {
	if f.Ideal || len(trials) < leastForFlaws {
		return nil
	}
	// Both are logarithms, less their scenario's mean, so that scenarios can be pooled.
	var ratios, errs []float64
	var sizes [][]flawSize
	for _, s := range trials {
		ratio := c.Ratios[slices.IndexFunc(c.Ratios, func(r Ratio) bool { return r.Scope == s.scenario.Name })]
		ratios = append(ratios, math.Log(s.errorOf(subject)/s.errorOf(slices.Index(c.Laws, ratio.Over))/float64(ratio.Mean)))
		errs = append(errs, math.Log(s.errorOf(subject)/float64(c.Cell(s.scenario.Name, c.Subject).Error.Mean)))
		cfg := f.flight(s, f.Laws[subject])
		world := cfg.World()
		sizes = append(sizes, flawSizes(&world, &cfg.Controller.Airframe))
	}
	for flaw := range sizes[0] {
		var sorted []float64
		for i := range sizes {
			sorted = append(sorted, sizes[i][flaw].size)
		}
		slices.Sort(sorted)
		threshold := stat.Quantile(0.8, stat.Empirical, sorted, nil)
		split := func(values []float64) (worst, rest []float64) {
			for i, value := range values {
				if sizes[i][flaw].size > threshold {
					worst = append(worst, value)
				} else {
					rest = append(rest, value)
				}
			}
			return worst, rest
		}
		if threshold < sorted[len(sorted)-1] {
			costs = append(costs, FlawCost{sizes[0][flaw].name, factorBetween(split(ratios)), factorBetween(split(errs)).Mean})
		}
	}
	slices.SortStableFunc(costs, func(a, b FlawCost) int { return cmp.Compare(b.Ratio.Mean, a.Ratio.Mean) })
	return costs
}

// factorBetween returns one geometric mean over another. It takes logarithms.
func factorBetween(these, filter []float64) Interval {
	upper, upperMargin := meanAndMargin(these)
	lower, lowerMargin := meanAndMargin(filter)
	factor, spread := math.Exp(upper-lower), math.Exp(math.Hypot(upperMargin, lowerMargin))
	return Interval{Figure(factor), Figure(factor / spread), Figure(factor * spread)}
}
