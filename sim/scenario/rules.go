package scenario

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// HeatLimit is every law's budget: the median of its motors' heat over stock PX4's.
const HeatLimit = 1.25

// What must hold of a law that is never to be worse than stock PX4.
const (
	leastRobust    = 0.95  // of the vehicles, in each loop
	leastHarmless  = 0.995 // of the rigid flights that stock PX4 completes
	harmFactor     = 1.2   // times its error, plus:
	harmDegrees    = 0.05
	harmMetres     = 0.01
	windErrorShare = 0.2 // of its position error in wind
	tailFactor     = 1.5 // times the best rival's 95th percentile
)

// Rule is one thing that should hold of the subject, and how it fared.
type Rule struct {
	Name      string  `json:"name"`
	Statement string  `json:"statement"`
	Holds     bool    `json:"holds"`
	Finding   string  `json:"finding"`
	Offenders []Trial `json:"offenders,omitempty"`
}

// judge checks the subject's flights. It leaves out a rule that none of them tests.
type judge struct {
	roles
	trials      []*trial
	rivalRatios []rivalRatio
}

// rivalRatio is the subject against the best rival, in all flights that are like one trial.
type rivalRatio struct {
	Ratio
	like *trial
}

func (j *judge) rules() []Rule {
	return slices.Concat(
		j.marginRules(), j.rigidRules(), j.failureRule("loads", "with loads", withLoad), j.failureRule("contact", "in contact", inContact),
		atMost("heat", "median motor heat over px4's, on rigid vehicles", j.heat(0.5), HeatLimit),
		atMost("not-timid", "position error over px4's, on rigid vehicles in wind", j.positionInWind(freeAir), windErrorShare),
		j.rivalRules(),
	)
}

// aims are what the default law is meant to reach, beyond the rules.
func (j *judge) aims() []Rule {
	aims := atMost("position", "position error over px4's, on rigid vehicles in wind", j.positionInWind(freeAir), 0.12)
	for _, c := range j.rivalRatios {
		limit, wanted := map[Quantity]float64{Attitude: 0.7, Position: 0.85}[c.like.scenario.ScoredOn], c.like.setting == freeAir
		if !wanted {
			limit, wanted = map[string]float64{"tunnel": 0.5, "fan": 0.65}[c.Scope]
		}
		if wanted {
			aims = append(aims, atMost("rival: "+c.Scope, c.Scope+": error over "+c.Over+"'s", c.Mean, limit)...)
		}
	}
	return slices.Concat(aims, j.yieldingAim(),
		atMost("load-in-wind", "position error over px4's, with a load in wind", j.positionInWind(withLoad), 0.33),
		atMost("swing", "swing 5 to 10 s after a kick over px4's", j.meanOver(func(r *Result) Figure { return r.KickSwingDeg }), 1.5),
		atMost("contact-force", "mean force on a wall or tether over px4's", j.meanOver(func(r *Result) Figure { return r.Contact }), 1.5),
		atMost("median-heat", "median motor heat over px4's, on rigid vehicles", j.heat(0.5), 1.15),
		atMost("worst-heat", "worst motor heat over px4's, on rigid vehicles", j.heat(1), 1.6),
	)
}

// atMost returns no rule for a figure that was not measured.
func atMost(name, what string, figure Figure, limit float64) []Rule {
	if !figure.Known() {
		return nil
	}
	return []Rule{{Name: name, Statement: fmt.Sprintf("%s: at most %g", what, limit), Holds: float64(figure) <= limit, Finding: fmt.Sprintf("%.3f", figure)}}
}

func (j *judge) rigid() []*trial {
	return filter(j.trials, func(s *trial) bool { return s.setting <= inJets && s.scenario.ScoredOn != Flip })
}

func names(trials []*trial) (names []Trial) {
	for _, s := range trials {
		names = append(names, s.name())
	}
	return names
}

func (j *judge) marginRules() (rules []Rule) {
	for _, quantity := range []Quantity{Attitude, Position} {
		measured := filter(j.trials, func(s *trial) bool { return s.scenario.ScoredOn == quantity && s.margins[j.subject] != nil })
		for axis, loop := range loopNames[quantity] {
			overLimit := filter(measured, func(s *trial) bool { return !s.margins[j.subject][axis].Sound() })
			if robust := len(measured) - len(overLimit); len(measured) > 0 {
				rules = append(rules, Rule{
					"margin: " + loop, fmt.Sprintf("%s: a sensitivity peak of at most %d on %g%% of vehicles", loop, PeakLimit, 100*leastRobust),
					float64(robust) >= leastRobust*float64(len(measured)), share(robust, len(measured)), names(overLimit),
				})
			}
		}
	}
	return rules
}

func (j *judge) rigidRules() []Rule {
	flyable := filter(j.rigid(), func(s *trial) bool { return !s.results[j.stock].Crashed })
	if len(flyable) == 0 {
		return nil
	}
	crashes := filter(flyable, func(s *trial) bool { return s.results[j.subject].Crashed })
	harmed := filter(flyable, func(s *trial) bool { return s.scenario.Harmed(&s.results[j.subject], &s.results[j.stock]) })
	harmless := len(flyable) - len(harmed)
	return []Rule{
		{"no-crash", "no crash of a rigid vehicle that px4 flies", len(crashes) == 0, fmt.Sprintf("%d in %d", len(crashes), len(flyable)), names(crashes)},
		{
			"no-harm", fmt.Sprintf("on %g%% of those, error within %g of px4's + %g° or %g cm", 100*leastHarmless, harmFactor, harmDegrees, 100*harmMetres),
			float64(harmless) >= leastHarmless*float64(len(flyable)), share(harmless, len(flyable)), names(harmed),
		},
	}
}

func (j *judge) failureRule(name, where string, in setting) []Rule {
	flown := filter(j.trials, func(s *trial) bool { return s.setting == in })
	if len(flown) == 0 {
		return nil
	}
	failures := func(law int) []*trial { return filter(flown, func(s *trial) bool { return s.results[law].Failed() }) }
	ours, theirs := failures(j.subject), failures(j.stock)
	return []Rule{{
		name, where + ", no more crashes or wide final swings than px4", len(ours) <= len(theirs),
		fmt.Sprintf("%d against %d, in %d", len(ours), len(theirs), len(flown)), names(ours),
	}}
}

func (j *judge) rivalRules() (rules []Rule) {
	for _, c := range filter(j.rivalRatios, func(c rivalRatio) bool { return c.like.setting == freeAir }) {
		rule := Rule{
			Name:      "beats-rival: " + c.Scope,
			Statement: fmt.Sprintf("%s: mean error at most %s's, and 95th percentile at most %g times its", c.Scope, c.Over, tailFactor),
			Holds:     c.Mean <= 1 && c.RatioOfP95 <= tailFactor, Finding: fmt.Sprintf("%.2f and %.2f", c.Mean, c.RatioOfP95),
		}
		if !rule.Holds {
			rule.Offenders = []Trial{c.Worst}
		}
		rules = append(rules, rule)
	}
	return rules
}

func (j *judge) yieldingAim() []Rule {
	const most = 0.01
	rigid := j.rigid()
	if len(rigid) == 0 {
		return nil
	}
	yielded := filter(rigid, func(s *trial) bool { return s.results[j.subject].Yields > 0 })
	return []Rule{{
		"yields-for-nothing", fmt.Sprintf("rigid flights in which it yields: under %g%%", 100*most),
		float64(len(yielded)) < most*float64(len(rigid)), share(len(yielded), len(rigid)), names(yielded),
	}}
}

// heat returns a quantile of the subject's over stock PX4's.
func (j *judge) heat(share float64) Figure {
	return quantile(share, valuesOf(j.rigid(), func(s *trial) float64 { return s.over(j.subject, j.stock, heat) }))
}

// positionInWind returns the subject's mean error over stock PX4's.
func (j *judge) positionInWind(in setting) Figure {
	windy := filter(j.trials, func(s *trial) bool {
		return s.setting == in && s.scenario.ScoredOn == Position && s.results[j.stock].Wind > 0
	})
	return Figure(stat.GeometricMean(valuesOf(windy, func(s *trial) float64 { return s.errorOf(j.subject) / s.errorOf(j.stock) }), nil))
}

// meanOver returns the geometric mean of a figure over stock PX4's, in the flights that gave both one.
func (j *judge) meanOver(figure func(*Result) Figure) Figure {
	ratios := valuesOf(j.trials, func(s *trial) float64 { return s.over(j.subject, j.stock, figure) })
	return Figure(stat.GeometricMean(slices.DeleteFunc(ratios, math.IsNaN), nil))
}

// Harmed reports whether a law flew s clearly worse than stock PX4 did.
func (s *Scenario) Harmed(law, stock *Result) bool {
	slack := harmMetres
	if s.ScoredOn == Attitude {
		slack = harmDegrees
	}
	return law.Crashed || law.ErrorOn(s.ScoredOn) > harmFactor*stock.ErrorOn(s.ScoredOn)+slack
}

func share(part, whole int) string {
	return fmt.Sprintf("%d of %d (%.1f%%)", part, whole, 100*float64(part)/float64(max(1, whole)))
}
