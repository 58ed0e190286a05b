package tune

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

// madeUp returns a problem in which each vehicle has an optimum of its own. The cost falls along the first knob,
// but a limited figure rises with it and the fifth. Every lost-th vehicle is far beyond the limit, whatever the knobs.
func madeUp(lost int) (p problem, share func(x []float64) float64) {
	const knobs, vehicles, most = 10, 400, 0.7
	figuresOf := func(id int, x []float64) figures {
		random := rand.New(rand.NewPCG(7, uint64(id)))
		own, hot, size := 0.3*random.NormFloat64(), 0.1*random.NormFloat64(), 3*random.NormFloat64()
		cost := size - 0.5*x[0] + math.Hypot(0.5, x[1]+1+own) + 0.3*math.Hypot(0.5, x[2]-0.8) - 0.5*x[3] + 0.5*x[4]*x[4]
		if id%lost == lost-1 {
			return figures{"cost": cost, "peak": 20 + 9*math.Sin(1e3*floats.Sum(x)) - 9*x[0]}
		}
		return figures{"cost": cost, "peak": hot + x[0] + x[4]}
	}
	p = problem{
		low: slices.Repeat([]float64{-1.5}, knobs), high: slices.Repeat([]float64{1.2}, knobs),
		limits: func(name string) *limit { return map[string]*limit{"peak": {0.95, most, 0.15}}[name] },
		series: func(i int) int { return i % vehicles },
		fly: func(ids []int, points [][]float64) (found []figures, _ error) {
			for i, id := range ids {
				found = append(found, figuresOf(id, points[i]))
			}
			return found, nil
		},
	}
	for id := range vehicles {
		p.limited = append(p.limited, id)
	}
	return p, func(x []float64) float64 {
		return float64(len(slices.DeleteFunc(slices.Clone(p.limited), func(id int) bool { return figuresOf(id, x)["peak"] <= most }))) / vehicles
	}
}

func TestDescentFindsTheOptimumWithinALimit(t *testing.T) {
	const edge = 0.7 - 1.645*0.1 // of the first knob and the fifth together
	for name, lost := range map[string]int{"alone": math.MaxInt, "with 3% of the vehicles lost": 33} {
		p, share := madeUp(lost)
		got, err := p.solve(2000)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range []float64{edge + 0.5, -1, 0.8, 1.2, -0.5, 0, 0, 0, 0, 0} {
			if math.Abs(got[i]-want) > 0.2 {
				t.Errorf("%s: knob %d is %.2f, want %.2f", name, i, got[i], want)
			}
		}
		if beyond := share(got); math.Abs(beyond-0.05) > 0.005 {
			t.Errorf("%s: %.2f%% are beyond a limit of 5%%", name, 100*beyond)
		}
	}
}

func TestTheSearchAndItsCheckShareNoVehicle(t *testing.T) {
	b := newTestbed(&Config{}, nil)
	series, seen := b.series(b.flownIn(scenario.Position)), map[int]bool{}
	for i := range 2 * searchVehicles {
		if vehicle, _ := b.caseOf(series(i)); vehicle >= 1 && vehicle <= searchVehicles {
			seen[series(i)] = true
		}
	}
	if len(seen) != 2*searchVehicles || searchVehicles+checkShare*MaxSeeds > sim.TuningVehicles {
		t.Errorf("two rounds flew %d different cases", len(seen))
	}
}

func TestFactorsScaleEachVehiclesDefaults(t *testing.T) {
	own := ownFactors("pid", flight.BodyRates)
	entry, _ := controller.Lookup("pid")
	key := entry.Knobs[0].Name
	for n := range uint64(3) {
		cfg := scenario.FleetFlight(n+1, scenario.FleetScenarios()[0], "pid", flight.BodyRates)
		want, _ := controller.Values(cfg.ControllerConfig())
		want[key] *= 2
		Factors{"pid": {key: 2 * own[key]}}.Apply(&cfg)
		if got, err := controller.Values(cfg.ControllerConfig()); err != nil || math.Abs(got[key]/want[key]-1) > 1e-12 {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestAFitImprovesWeakGains(t *testing.T) {
	if testing.Short() {
		t.Skip("flies some hundred flights")
	}
	start := x500(t)
	values := flight.Values{law.BaselineAttitude: 2, law.BaselineRate: 15, law.BaselineYaw: 1, law.BaselineYawRate: 3}
	start.Tuning = start.Tuning.With(flight.Torque, "pd", values)
	tuned, evaluations := start, 0
	cfg := Config{Clean: true, Laws: []string{"pd"}, Loops: []scenario.Quantity{scenario.Attitude}, Budget: 16, Seeds: MinSeeds, Evaluated: func() { evaluations++ }}
	fits, err := Run(t.Context(), &tuned, cfg)
	if err != nil {
		t.Fatal(err)
	}
	if fit := fits[0]; fit.After.Error > 0.8*fit.Before.Error || evaluations != cfg.Evaluations() || reflect.DeepEqual(tuned, start) {
		t.Errorf("after %d evaluations, got %+v", evaluations, fit)
	}
}
