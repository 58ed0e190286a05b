package scenario

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
)

// Comparison is the result of a [Fleet]. Its String method gives it as tables.
// Every mean of errors in it is geometric, over vehicles, and a crash stays in at the error that defines one.
type Comparison struct {
	Airframe     string   `json:"airframe"` // that was flown, or "fleet"
	BodyRates    bool     `json:"body_rates"`
	RandomPlants bool     `json:"random_plants"` // false on an ideal vehicle
	First        uint64   `json:"first_seed"`
	Vehicles     int      `json:"seeds"`
	Spread       bool     `json:"spread"`
	Laws         []string `json:"laws"`
	Subject      string   `json:"subject"`

	Cells     []Cell        `json:"results"`             // by scenario, then by law
	Ratios    []Ratio       `json:"ratios,omitempty"`    // to the best rival
	OverStock []Ratio       `json:"over_px4,omitempty"`  // to stock PX4
	Ablations []Ratio       `json:"ablations,omitempty"` // to each ablation
	Margins   []LoopMargins `json:"margins,omitempty"`   // by loop, then by law
	Rules     []Rule        `json:"must_hold,omitempty"`
	Aims      []Rule        `json:"aims,omitempty"`
	Flaws     []FlawCost    `json:"flaws,omitempty"` // the costliest first
	Flights   []Row         `json:"flights"`

	// Command is the command line that flies a vehicle alone, less the scenario and the seed.
	Command string `json:"-"`
}

// Cell sums up the flights of one law in one scenario.
type Cell struct {
	Scenario string   `json:"scenario"`
	Law      string   `json:"law"`
	ScoredOn Quantity `json:"scored_on"`
	Error    Interval `json:"error"` // of [Result.ErrorOn]
	P95      Figure   `json:"error_p95"`

	Flights       int      `json:"flights"`
	Completed     int      `json:"completed"`
	Crashes       int      `json:"crashes"`  // with every other flight that was not completed, unless it was a flip
	Failures      int      `json:"failures"` // by [Result.Failed]
	CrashedSeeds  []uint64 `json:"crashed_seeds,omitempty"`
	Interventions int      `json:"interventions"` // of the supervisor, in all
	Intervened    int      `json:"flights_with_interventions"`
	Yielded       int      `json:"flights_with_yielding"`

	// Medians, of the flights that were completed.
	Activity      Figure `json:"motor_activity"` // rad/s per tick
	BodyRateDeg   Figure `json:"body_rate_rms_deg_s"`
	HeatOverStock Figure `json:"motor_heat_over_px4"`
	KickSwingDeg  Figure `json:"kicked_swing_rms_deg,omitzero"`
	SwingDeg      Figure `json:"swing_rms_deg,omitzero"`
}

// Ratio is the subject's error over another law's. Where a scope has several
// scenarios, a vehicle's error is the mean of those that it flew.
type Ratio struct {
	Scope string `json:"scope"` // a scenario, or all that are flown in free air and scored alike
	Over  string `json:"over"`
	Interval
	P95        Figure `json:"p95"`          // of the vehicles' ratios
	RatioOfP95 Figure `json:"ratio_of_p95"` // the subject's 95th percentile of error, over the other's
	Worst      Trial  `json:"worst"`
	WorstRatio Figure `json:"worst_ratio"`
}

// LoopMargins sums up one loop of one law over the vehicles. Worst is what 95% of them keep.
type LoopMargins struct {
	Law      string  `json:"law"`
	Loop     string  `json:"loop"`
	Vehicles int     `json:"vehicles"`
	Sound    int     `json:"within_peak_limit"`
	Median   Margins `json:"median"`
	Worst    Margins `json:"worst_of_95_percent"`
}

// Trial names one vehicle in one scenario.
type Trial struct {
	Vehicle  uint64 `json:"vehicle"`
	Scenario string `json:"scenario"`
}

// Row is one flight.
type Row struct {
	Trial
	Law           string    `json:"law"`
	Error         Figure    `json:"error"` // degrees or m
	Crashed       bool      `json:"crashed,omitempty"`
	MaxTiltDeg    Figure    `json:"max_tilt_deg"`
	Activity      Figure    `json:"motor_activity"`
	Heat          Figure    `json:"motor_heat"`
	SwingDeg      Figure    `json:"swing_rms_deg,omitzero"`
	KickSwingDeg  Figure    `json:"kicked_swing_rms_deg,omitzero"`
	Contact       Figure    `json:"contact_mean_n,omitzero"`
	Interventions int       `json:"interventions,omitempty"`
	Yields        int       `json:"yields,omitempty"`
	Margins       []Margins `json:"margins,omitempty"`
}

// Cell returns the flights of a law in a scenario, or nil.
func (c *Comparison) Cell(scenario, law string) *Cell {
	i := slices.IndexFunc(c.Cells, func(cell Cell) bool { return cell.Scenario == scenario && cell.Law == law })
	if i < 0 {
		return nil
	}
	return &c.Cells[i]
}

func (s *trial) name() Trial { return Trial{s.vehicle, s.scenario.Name} }

func (s *trial) errorOf(law int) float64 { return s.results[law].ErrorOn(s.scenario.ScoredOn) }

// over returns a figure of one law over that of another, or NaN unless both completed the flight.
func (s *trial) over(law, other int, figure func(*Result) Figure) float64 {
	ours, theirs := &s.results[law], &s.results[other]
	if !ours.Outcome.Completed() || !theirs.Outcome.Completed() {
		return math.NaN()
	}
	return float64(figure(ours) / figure(theirs))
}

func heat(r *Result) Figure { return r.Heat }

func (f *Fleet) compare(trials []*trial) *Comparison {
	roles := assignRoles(f.Laws)
	c := &Comparison{
		Airframe: "fleet", BodyRates: f.Output == flight.BodyRates, RandomPlants: !f.Ideal,
		First: f.First, Vehicles: f.Vehicles, Spread: f.Spread, Subject: f.Laws[roles.subject].name(),
	}
	if f.Airframe != nil {
		c.Airframe = f.Airframe.Name
	}
	for _, law := range f.Laws {
		c.Laws = append(c.Laws, law.name())
	}
	for _, s := range trials {
		c.addRows(s)
	}
	verdicts := judge{roles: roles, trials: trials}
	for _, scope := range f.scopes(trials) {
		if scope.single {
			c.addCells(scope.trials, roles.stock)
			c.addMargins(scope.trials)
		}
		if scope.trials[0].scenario.ScoredOn != Flip {
			c.addRatios(&scope, &verdicts)
		}
	}
	if roles.subject != roles.stock {
		c.Rules, c.Aims = verdicts.rules(), verdicts.aims()
	}
	if len(roles.rivals) > 0 {
		c.Flaws = f.flawCosts(c, trials, roles.subject)
	}
	return c
}

func (c *Comparison) addRows(s *trial) {
	for law := range s.results {
		r := &s.results[law]
		// A law that gives up is not scored on the part that it flew.
		r.Crashed = r.Crashed || !r.Outcome.Completed() && s.scenario.ScoredOn != Flip
		c.Flights = append(c.Flights, Row{
			Trial: s.name(), Law: c.Laws[law], Error: Figure(s.errorOf(law)), Crashed: r.Crashed, MaxTiltDeg: r.MaxTiltDeg,
			Activity: r.Activity, Heat: r.Heat, SwingDeg: r.SwingDeg, KickSwingDeg: r.KickSwingDeg, Contact: r.Contact,
			Interventions: r.Interventions, Yields: r.Yields, Margins: s.margins[law],
		})
	}
}

// scope is the trials of one scenario, or of all in free air that are scored on one quantity.
type scope struct {
	name          string
	trials        []*trial
	single, whole bool // it is one scenario; it is all of its kind
}

func (f *Fleet) scopes(trials []*trial) []scope {
	var singles, groups []scope
	for i := range f.Scenarios {
		one := &f.Scenarios[i]
		own := filter(trials, func(s *trial) bool { return s.scenario == one })
		alike := own
		if own[0].setting == freeAir {
			alike = filter(trials, func(s *trial) bool { return s.setting == freeAir && s.scenario.ScoredOn == one.ScoredOn })
		}
		singles = append(singles, scope{one.Name, own, true, len(own) == len(alike)})
		if len(own) < len(alike) && alike[0].scenario == one {
			groups = append(groups, scope{"all " + string(one.ScoredOn), alike, false, true})
		}
	}
	return append(singles, groups...)
}

// logErrors returns the logarithm of a law's error on each vehicle.
func logErrors(trials []*trial, law int) (logs []float64) {
	for rest := trials; len(rest) > 0; {
		var sum float64
		n := 0
		for ; n < len(rest) && rest[n].vehicle == rest[0].vehicle; n++ {
			sum += math.Log(rest[n].errorOf(law))
		}
		logs, rest = append(logs, sum/float64(n)), rest[n:]
	}
	return logs
}

func (c *Comparison) addRatios(s *scope, j *judge) {
	for _, law := range j.ablations {
		c.Ablations = append(c.Ablations, c.ratio(s, j.subject, law))
	}
	if j.subject != j.stock {
		c.OverStock = append(c.OverStock, c.ratio(s, j.subject, j.stock))
	}
	if len(j.rivals) == 0 {
		return
	}
	best := slices.MinFunc(j.rivals, func(a, b int) int {
		return cmp.Compare(stat.Mean(logErrors(s.trials, a), nil), stat.Mean(logErrors(s.trials, b), nil))
	})
	ratio := c.ratio(s, j.subject, best)
	c.Ratios = append(c.Ratios, ratio)
	if s.whole {
		j.rivalRatios = append(j.rivalRatios, rivalRatio{ratio, s.trials[0]})
	}
}

func (c *Comparison) ratio(s *scope, subject, other int) Ratio {
	ours, theirs := logErrors(s.trials, subject), logErrors(s.trials, other)
	logs := make([]float64, len(ours))
	for i := range logs {
		logs[i] = ours[i] - theirs[i]
	}
	over := func(s *trial) float64 { return s.errorOf(subject) / s.errorOf(other) }
	worst := slices.MaxFunc(s.trials, func(a, b *trial) int { return cmp.Compare(over(a), over(b)) })
	return Ratio{
		Scope: s.name, Over: c.Laws[other], Interval: geometricMean(logs), P95: percentile95(logs),
		RatioOfP95: percentile95(ours) / percentile95(theirs), Worst: worst.name(), WorstRatio: Figure(over(worst)),
	}
}

// addCells takes the trials of one scenario.
func (c *Comparison) addCells(trials []*trial, stock int) {
	for law, name := range c.Laws {
		s, logs := trials[0].scenario, logErrors(trials, law)
		completed := filter(trials, func(s *trial) bool { return s.results[law].Outcome.Completed() })
		median := func(figure func(*Result) Figure) Figure {
			return quantile(0.5, valuesOf(completed, func(s *trial) float64 { return float64(figure(&s.results[law])) }))
		}
		cell := Cell{
			Scenario: s.Name, Law: name, ScoredOn: s.ScoredOn, Error: geometricMean(logs), P95: percentile95(logs),
			Flights: len(trials), Completed: len(completed),
			HeatOverStock: quantile(0.5, valuesOf(trials, func(s *trial) float64 { return s.over(law, stock, heat) })),
			Activity:      median(func(r *Result) Figure { return r.Activity }),
			BodyRateDeg:   median(func(r *Result) Figure { return r.BodyRateDeg }),
			KickSwingDeg:  median(func(r *Result) Figure { return r.KickSwingDeg }),
			SwingDeg:      median(func(r *Result) Figure { return r.SwingDeg }),
		}
		for _, s := range trials {
			cell.count(s.vehicle, &s.results[law])
		}
		c.Cells = append(c.Cells, cell)
	}
}

func (c *Cell) count(vehicle uint64, r *Result) {
	if r.Crashed {
		c.Crashes, c.CrashedSeeds = c.Crashes+1, append(c.CrashedSeeds, vehicle)
	}
	if r.Failed() {
		c.Failures++
	}
	c.Interventions += r.Interventions
	c.Intervened += min(1, r.Interventions)
	c.Yielded += min(1, r.Yields)
}

// addMargins takes the trials of one scenario.
func (c *Comparison) addMargins(trials []*trial) {
	for axis := range 3 {
		for law, name := range c.Laws {
			if trials[0].margins[law] == nil {
				continue
			}
			all := make([]Margins, len(trials))
			for i, s := range trials {
				all[i] = s.margins[law][axis]
			}
			c.Margins = append(c.Margins, LoopMargins{
				Law: name, Loop: all[0].Loop, Vehicles: len(all), Sound: len(filter(all, Margins.Sound)),
				Median: marginsKept(0.5, all), Worst: marginsKept(leastRobust, all),
			})
		}
	}
}

// marginsKept returns the margins that a share of some loops keep, each taken by itself.
func marginsKept(share float64, all []Margins) Margins {
	least := func(figure func(Margins) Figure) Figure {
		return -quantile(share, valuesOf(all, func(m Margins) float64 { return -float64(figure(m)) }))
	}
	return Margins{
		Loop: all[0].Loop, Peak: quantile(share, valuesOf(all, func(m Margins) float64 { return float64(m.Peak) })), PeakAt: score.Unknown(),
		Crossover: least(func(m Margins) Figure { return m.Crossover }), GainDB: least(func(m Margins) Figure { return m.GainDB }),
		PhaseDeg: least(func(m Margins) Figure { return m.PhaseDeg }), DelayMs: least(func(m Margins) Figure { return m.DelayMs }),
	}
}
