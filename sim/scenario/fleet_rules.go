package scenario

import (
	"fmt"
	"slices"

	"github.com/flightctl/flightctl/flight/score"
)

// What must hold of a law that is never to make things worse.
const (
	leastFlyable  = 0.97  // of all flights
	leastHarmless = 0.995 // of the flyable ones
	harmFactor    = 1.2   // times pd's error, plus:
	harmDegrees   = 0.05
	harmMetres    = 0.01
	harmTilt      = 10  // degrees beyond pd's peak, in a hover
	tailFactor    = 1.5 // times the best rival's 95th percentile
)

// Rule is one thing that must hold of the subject, and how it fared.
type Rule struct {
	Name      string   `json:"name"`
	Statement string   `json:"statement"`
	Holds     bool     `json:"holds"`
	Finding   string   `json:"finding"`
	Offenders []Sortie `json:"offenders,omitempty"`
}

// WithinHalfLimits reports whether a flight was completed with its errors within half of a crash's.
func WithinHalfLimits(r *Result) bool {
	far := r.PeakPosition > score.CrashDistance/2 // it is unknown where no position is held
	return r.Outcome.Completed() && r.PeakDeg <= score.CrashAngleDeg/2 && !far
}

// rules takes the subject's ratio in attitude and in position.
func (c *FleetComparison) rules(sorties []*sortie, subject int, loops []FleetRatio) []Rule {
	those := func(offends func(*sortie) bool) (names []Sortie) {
		for _, s := range sorties {
			if offends(s) {
				names = append(names, s.name())
			}
		}
		return names
	}
	lost := those(func(s *sortie) bool { return !s.flyable })
	crashes := those(func(s *sortie) bool { return s.flyable && s.results[subject].Crashed })
	flyable := len(sorties) - len(lost)
	rules := []Rule{{
		"flyable", fmt.Sprintf("some rival stays within half the crash limits on %g%% of flights", 100*leastFlyable),
		float64(flyable) >= leastFlyable*float64(len(sorties)), share(flyable, len(sorties)), lost,
	}, {
		"no-crash", "no crash on those flights", len(crashes) == 0, fmt.Sprintf("%d crashes", len(crashes)), crashes,
	}}
	if pd := slices.Index(c.Laws, "pd"); pd >= 0 && pd != subject {
		harmed := those(func(s *sortie) bool { return s.flyable && s.scenario.Harmed(&s.results[subject], &s.results[pd]) })
		rules = append(rules, Rule{
			"no-harm", fmt.Sprintf("on %g%% of them, error within %g of pd's + %g° or %g cm, and hover tilt within %d°",
				100*leastHarmless, harmFactor, harmDegrees, 100*harmMetres, harmTilt),
			float64(flyable-len(harmed)) >= leastHarmless*float64(flyable), share(flyable-len(harmed), flyable), harmed,
		})
	}
	for _, r := range loops {
		rule := Rule{
			Name:      "beats-rival: " + r.Scope,
			Statement: fmt.Sprintf("%s: mean error at most %s's, and 95th percentile at most %g times its", r.Scope, r.Over, tailFactor),
			Holds:     r.Mean <= 1 && r.RatioOfP95 <= tailFactor, Finding: fmt.Sprintf("%.2f and %.2f", r.Mean, r.RatioOfP95),
		}
		if !rule.Holds {
			rule.Offenders = []Sortie{r.Worst}
		}
		rules = append(rules, rule)
	}
	return rules
}

// Harmed reports whether a law flew s clearly worse than the baseline alone did.
func (s *Scenario) Harmed(law, pd *Result) bool {
	slack := harmMetres
	if s.ScoredOn == Attitude {
		slack = harmDegrees
	}
	tilted := s.Name == "hover" && !pd.Crashed && law.MaxTiltDeg > pd.MaxTiltDeg+harmTilt
	return law.Crashed || tilted || law.ErrorOn(s.ScoredOn) > harmFactor*pd.ErrorOn(s.ScoredOn)+slack
}

func share(part, whole int) string {
	return fmt.Sprintf("%d of %d (%.1f%%)", part, whole, 100*float64(part)/float64(max(1, whole)))
}
