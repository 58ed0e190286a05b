package scenario

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
)

// FleetComparison is the result of a [Fleet]. Its String method gives it as tables.
// Every mean in it is geometric, over vehicles, and a crash stays in at the error that defines one.
type FleetComparison struct {
	Airframe     string   `json:"airframe"` // whose variants were flown, or "fleet"
	BodyRates    bool     `json:"body_rates"`
	RandomPlants bool     `json:"random_plants"` // always true
	First        uint64   `json:"first_seed"`
	Vehicles     int      `json:"seeds"`
	Spread       bool     `json:"spread"`
	Laws         []string `json:"laws"`
	Subject      string   `json:"subject"`

	Cells     []FleetCell  `json:"results"`             // by scenario, then by law
	Ratios    []FleetRatio `json:"ratios,omitempty"`    // to the best rival
	Ablations []FleetRatio `json:"ablations,omitempty"` // to each ablation
	Rules     []Rule       `json:"must_hold,omitempty"`
	Flaws     []FlawCost   `json:"flaws,omitempty"` // the dearest first
	Flights   []FleetRow   `json:"flights"`

	// Command is the command line that flies a vehicle alone, less the scenario and the seed.
	Command string `json:"-"`
}

// FleetCell sums up the flights of one law in one scenario.
type FleetCell struct {
	Cell
	Flights        int    `json:"flights"`
	P95            Figure `json:"error_p95"`
	ActivityOverPD Figure `json:"motor_activity_over_pd"` // where neither crashed
	Intervened     int    `json:"flights_with_interventions"`
}

// FleetRatio is the subject's error over that of the rival with the least mean, or of an ablation.
// Where a scope has several scenarios, a vehicle's error is the mean of those that it flew.
type FleetRatio struct {
	Ratio
	P95        Figure `json:"p95"`          // of the vehicles' ratios
	RatioOfP95 Figure `json:"ratio_of_p95"` // the subject's 95th percentile of error, over the other's
	Worst      Sortie `json:"worst"`
	WorstRatio Figure `json:"worst_ratio"`
}

// Sortie names one vehicle in one scenario.
type Sortie struct {
	Vehicle  uint64 `json:"vehicle"`
	Scenario string `json:"scenario"`
}

// FleetRow is one flight.
type FleetRow struct {
	Sortie
	Law           string `json:"law"`
	Error         Figure `json:"error"` // degrees or m
	Crashed       bool   `json:"crashed,omitempty"`
	MaxTiltDeg    Figure `json:"max_tilt_deg"`
	Activity      Figure `json:"motor_activity"`
	Interventions int    `json:"interventions,omitempty"`
}

func (s *sortie) name() Sortie { return Sortie{s.vehicle, s.scenario.Name} }

func (s *sortie) errorOf(law int) float64 { return s.results[law].ErrorOn(s.scenario.ScoredOn) }

func (f *Fleet) compare(sorties []*sortie) *FleetComparison {
	subject, rivals, ablations := roles(f.Laws)
	c := &FleetComparison{
		Airframe: "fleet", BodyRates: f.Output == flight.BodyRates, RandomPlants: true,
		First: f.First, Vehicles: f.Vehicles, Spread: f.Spread, Subject: f.Laws[subject].name(),
	}
	if f.Airframe != nil {
		c.Airframe = f.Airframe.Name
	}
	for _, law := range f.Laws {
		c.Laws = append(c.Laws, law.name())
	}
	for _, s := range sorties {
		for law := range s.results {
			r := &s.results[law]
			r.Crashed = r.Crashed || !r.Outcome.Completed() // a law that gives up is not scored on the part that it flew
			c.Flights = append(c.Flights, FleetRow{s.name(), c.Laws[law], Figure(s.errorOf(law)), r.Crashed, r.MaxTiltDeg, r.Activity, r.Interventions})
		}
	}

	var loops []FleetRatio // one for attitude and one for position
	for _, scope := range f.scopes(sorties) {
		if scope.single {
			c.addCells(scope.sorties)
		}
		for _, law := range ablations {
			c.Ablations = append(c.Ablations, c.ratio(&scope, subject, law))
		}
		if len(rivals) > 0 {
			best := slices.MinFunc(rivals, func(a, b int) int {
				return cmp.Compare(stat.Mean(scope.logErrors(a), nil), stat.Mean(scope.logErrors(b), nil))
			})
			ratio := c.ratio(&scope, subject, best)
			c.Ratios = append(c.Ratios, ratio)
			if scope.whole {
				loops = append(loops, ratio)
			}
		}
	}
	if len(rivals) > 0 {
		c.Rules, c.Flaws = c.rules(sorties, subject, loops), f.flawCosts(c, sorties, subject)
	}
	return c
}

// fleetScope is the sorties of one scenario, or of all that are scored on one quantity.
type fleetScope struct {
	name          string
	sorties       []*sortie
	single, whole bool
}

func (f *Fleet) scopes(sorties []*sortie) []fleetScope {
	those := func(keep func(*Scenario) bool) []*sortie {
		return slices.DeleteFunc(slices.Clone(sorties), func(s *sortie) bool { return !keep(s.scenario) })
	}
	var singles, groups []fleetScope
	for i := range f.Scenarios {
		one := &f.Scenarios[i]
		own, alike := those(func(s *Scenario) bool { return s == one }), those(func(s *Scenario) bool { return s.ScoredOn == one.ScoredOn })
		singles = append(singles, fleetScope{one.Name, own, true, len(own) == len(alike)})
		if len(own) < len(alike) && alike[0].scenario == one {
			groups = append(groups, fleetScope{"all " + string(one.ScoredOn), alike, false, true})
		}
	}
	return append(singles, groups...)
}

// logErrors returns the logarithm of a law's error on each vehicle.
func (s *fleetScope) logErrors(law int) (logs []float64) {
	for rest := s.sorties; len(rest) > 0; {
		var sum float64
		n := 0
		for ; n < len(rest) && rest[n].vehicle == rest[0].vehicle; n++ {
			sum += math.Log(rest[n].errorOf(law))
		}
		logs, rest = append(logs, sum/float64(n)), rest[n:]
	}
	return logs
}

func (c *FleetComparison) ratio(scope *fleetScope, subject, other int) FleetRatio {
	ours, theirs := scope.logErrors(subject), scope.logErrors(other)
	logs := make([]float64, len(ours))
	for i := range logs {
		logs[i] = ours[i] - theirs[i]
	}
	over := func(s *sortie) float64 { return s.errorOf(subject) / s.errorOf(other) }
	worst := slices.MaxFunc(scope.sorties, func(a, b *sortie) int { return cmp.Compare(over(a), over(b)) })
	return FleetRatio{
		Ratio: Ratio{scope.name, c.Laws[other], geometricMean(logs)}, P95: percentile95(logs),
		RatioOfP95: percentile95(ours) / percentile95(theirs), Worst: worst.name(), WorstRatio: Figure(over(worst)),
	}
}

// addCells takes the sorties of one scenario.
func (c *FleetComparison) addCells(sorties []*sortie) {
	flightsOf := func(law int) (flights []Result) {
		for i := 0; law >= 0 && i < len(sorties); i++ {
			flights = append(flights, sorties[i].results[law])
		}
		return flights
	}
	pd, pid := flightsOf(slices.Index(c.Laws, "pd")), flightsOf(slices.Index(c.Laws, "pid"))
	for law, name := range c.Laws {
		flights, logs := flightsOf(law), (&fleetScope{sorties: sorties}).logErrors(law)
		cell := FleetCell{Cell: newCell(sorties[0].scenario, name, flights, pid), Flights: len(flights), P95: percentile95(logs)}
		var activity []float64
		for i, r := range flights {
			cell.Intervened += min(1, r.Interventions)
			if pd != nil && !r.Crashed && !pd[i].Crashed {
				activity = append(activity, math.Log(float64(r.Activity/pd[i].Activity)))
			}
		}
		cell.Error, cell.ActivityOverPD = geometricMean(logs), geometricMean(activity).Mean
		c.Cells = append(c.Cells, cell)
	}
}

// geometricMean takes logarithms, and gives Student's interval of their mean.
func geometricMean(logs []float64) Interval {
	mean, half := meanAndMargin(logs)
	return Interval{Figure(math.Exp(mean)), Figure(math.Exp(mean - half)), Figure(math.Exp(mean + half))}
}

// percentile95 takes logarithms.
func percentile95(logs []float64) Figure {
	if slices.ContainsFunc(logs, math.IsNaN) {
		return score.Unknown()
	}
	return Figure(math.Exp(stat.Quantile(0.95, stat.Empirical, slices.Sorted(slices.Values(logs)), nil)))
}
