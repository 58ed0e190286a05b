package scenario

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flightctl/flightctl/flight"
)

// Comparison is the result of a [Benchmark]. Its String method gives it as tables.
type Comparison struct {
	Airframe     string   `json:"airframe"`
	BodyRates    bool     `json:"body_rates"`
	RandomPlants bool     `json:"random_plants"` // always false: see [FleetComparison]
	FirstSeed    uint64   `json:"first_seed"`
	Seeds        int      `json:"seeds"`
	Laws         []string `json:"laws"`
	Subject      string   `json:"subject"` // the law that the ratios are of

	Cells     []Cell   `json:"results"`             // by scenario, then by law
	Ratios    []Ratio  `json:"ratios,omitempty"`    // to the best rival
	Ablations []Ratio  `json:"ablations,omitempty"` // to each ablation
	Margins   []Margin `json:"delay_margins,omitempty"`
}

// Interval is an estimate with its 95% confidence interval, which one seed does not give.
type Interval struct {
	Mean Figure `json:"mean"`
	Low  Figure `json:"low"`
	High Figure `json:"high"`
}

// Cell sums up the flights of one law in one scenario.
type Cell struct {
	Scenario string   `json:"scenario"`
	Law      string   `json:"law"`
	ScoredOn Quantity `json:"scored_on"`
	// Error is the mean of [Result.ErrorOn] over the seeds, with Student's interval.
	Error        Interval `json:"error"`
	Activity     Figure   `json:"motor_activity"` // mean, rad/s per tick
	Completed    int      `json:"completed"`
	Crashes      int      `json:"crashes"`
	CrashedSeeds []uint64 `json:"crashed_seeds,omitempty"`
	// OnlyCrashes are the seeds on which this law crashed and pid, if it flew, did not.
	OnlyCrashes   []uint64 `json:"crashed_where_pid_survived,omitempty"`
	Interventions int      `json:"interventions"` // of the supervisor, in all
}

// Ratio is the subject's mean error over another law's. For a group of scenarios
// it is the geometric mean of their ratios. Its interval comes from resampling the seeds.
type Ratio struct {
	Scope string `json:"scope"` // a scenario or a group
	Over  string `json:"over"`
	Interval
}

// Margin is how much extra delay a law bears on the attitude scenario, on the
// first five seeds, in steps of 4 ms up to 200 ms.
type Margin struct {
	Law      string   `json:"law"`
	Survives Figure   `json:"survives_ms"`      // without a crash, up to this
	BeatsPD  Figure   `json:"beats_pd_ms"`      // and with less error than pd, or pd crashed
	Errors   []Figure `json:"attitude_rms_deg"` // at each step that it survived
}

// groups names the sets of [Standard] cases that are scored together.
var groups = []struct {
	name  string
	cases []string
}{
	{"five attitude scenarios", []string{"level", "attitude", "agile", "payload", "rotor-damage"}},
	{"three figure8 winds", []string{"figure8@4.2", "figure8@8.5", "figure8@12.1"}},
}

// Cell returns the flights of a law in a scenario, or nil.
func (c *Comparison) Cell(scenario, law string) *Cell {
	if i := slices.IndexFunc(c.Cells, func(cell Cell) bool { return cell.Scenario == scenario && cell.Law == law }); i >= 0 {
		return &c.Cells[i]
	}
	return nil
}

// errorTable holds errors by scenario, law and seed.
type errorTable [][][]float64

// compare takes results by scenario, law and seed.
func (b *Benchmark) compare(results [][][]Result) *Comparison {
	c := &Comparison{
		Airframe: b.Airframe.Name, BodyRates: b.Output == flight.BodyRates,
		FirstSeed: b.FirstSeed, Seeds: b.Seeds,
	}
	for _, law := range b.Laws {
		c.Laws = append(c.Laws, law.name())
	}
	table := make(errorTable, len(results))
	for i, s := range b.Scenarios {
		var pid []Result
		if j := slices.Index(c.Laws, "pid"); j >= 0 {
			pid = results[i][j]
		}
		for j, flights := range results[i] {
			table[i] = append(table[i], errorsOf(flights, s.ScoredOn))
			c.Cells = append(c.Cells, newCell(&s, c.Laws[j], flights, pid))
		}
	}
	subject, rivals, ablated := roles(b.Laws)
	if subject < 0 {
		return c
	}
	c.Subject = c.Laws[subject]
	for _, scope := range b.scopes() {
		if len(rivals) > 0 {
			over := "the best rival in each"
			if len(scope.cases) == 1 {
				over = c.Laws[table.best(scope.cases[0], rivals, nil)]
			}
			c.Ratios = append(c.Ratios, Ratio{scope.name, over, table.ratio(scope.cases, subject, rivals)})
		}
		for _, j := range ablated {
			c.Ablations = append(c.Ablations, Ratio{scope.name, c.Laws[j], table.ratio(scope.cases, subject, []int{j})})
		}
	}
	return c
}

type scope struct {
	name  string
	cases []int
}

// scopes returns each scenario that is scored on an error, then each group that was flown whole.
func (b *Benchmark) scopes() []scope {
	var scopes []scope
	for i, s := range b.Scenarios {
		if s.ScoredOn != Flip {
			scopes = append(scopes, scope{s.Name, []int{i}})
		}
	}
	for _, group := range groups {
		var cases []int
		for _, name := range group.cases {
			cases = append(cases, slices.IndexFunc(b.Scenarios, func(s Scenario) bool { return s.Name == name }))
		}
		if !slices.Contains(cases, -1) {
			scopes = append(scopes, scope{group.name, cases})
		}
	}
	return scopes
}

func newCell(s *Scenario, law string, flights, pid []Result) Cell {
	cell := Cell{Scenario: s.Name, Law: law, ScoredOn: s.ScoredOn, Error: meanOf(errorsOf(flights, s.ScoredOn))}
	var activity []float64
	for i, r := range flights {
		if r.Activity.Known() {
			activity = append(activity, float64(r.Activity))
		}
		if r.Outcome == Completed {
			cell.Completed++
		}
		if r.Crashed {
			cell.CrashedSeeds = append(cell.CrashedSeeds, r.Seed)
		}
		if r.Crashed && pid != nil && !pid[i].Crashed {
			cell.OnlyCrashes = append(cell.OnlyCrashes, r.Seed)
		}
		cell.Interventions += r.Interventions
	}
	cell.Crashes, cell.Activity = len(cell.CrashedSeeds), meanOf(activity).Mean
	return cell
}

func errorsOf(flights []Result, q Quantity) []float64 {
	errs := make([]float64, len(flights))
	for i := range flights {
		errs[i] = flights[i].ErrorOn(q)
	}
	return errs
}

func meanOf(values []float64) Interval {
	mean, half := meanAndMargin(values)
	return Interval{Figure(mean), Figure(max(0, mean-half)), Figure(mean + half)}
}

// meanAndMargin returns half of Student's 95% interval beside the mean, or NaN for one value.
func meanAndMargin(values []float64) (mean, half float64) {
	mean, half = stat.Mean(values, nil), math.NaN()
	if n := float64(len(values)); n > 1 {
		half = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdErr(stat.StdDev(values, nil), n)
	}
	return mean, half
}

// best returns the law with the least mean error in a scenario, given the seeds' weights.
func (t errorTable) best(scenario int, laws []int, weights []float64) int {
	best, least := laws[0], math.Inf(1)
	for _, law := range laws {
		if mean := stat.Mean(t[scenario][law], weights); mean < least {
			best, least = law, mean
		}
	}
	return best
}

// ratio resamples whole seeds, since every law met the same wind on each, and
// picks the best rival afresh each time.
func (t errorTable) ratio(scenarios []int, subject int, rivals []int) Interval {
	const resamples = 1000
	estimate := func(weights []float64) float64 {
		ratios := make([]float64, len(scenarios))
		for i, s := range scenarios {
			ratios[i] = stat.Mean(t[s][subject], weights) / stat.Mean(t[s][t.best(s, rivals, weights)], weights)
		}
		return stat.GeometricMean(ratios, nil)
	}
	ratio := Interval{Figure(estimate(nil)), Figure(math.NaN()), Figure(math.NaN())}
	seeds := len(t[0][subject])
	if seeds < 2 {
		return ratio
	}
	random := rand.New(rand.NewPCG(1, 1))
	weights, estimates := make([]float64, seeds), make([]float64, resamples)
	for i := range estimates {
		clear(weights)
		for range seeds {
			weights[random.IntN(seeds)]++
		}
		estimates[i] = estimate(weights)
	}
	slices.Sort(estimates)
	ratio.Low = Figure(stat.Quantile(0.025, stat.Empirical, estimates, nil))
	ratio.High = Figure(stat.Quantile(0.975, stat.Empirical, estimates, nil))
	return ratio
}

func (m *Margin) summarise(law string, pd []Figure) {
	last := func(steps int) Figure {
		if steps == 0 {
			return Figure(math.NaN())
		}
		return Figure(time.Duration(steps-1) * delayStep / time.Millisecond)
	}
	better := 0
	for pd != nil && better < len(m.Errors) && (better >= len(pd) || m.Errors[better] < pd[better]) {
		better++
	}
	m.Law, m.Survives, m.BeatsPD = law, last(len(m.Errors)), last(better)
}
