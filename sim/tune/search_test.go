package tune

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

// Each made-up vehicle has an optimum of its own, and a cliff on the first knob, which otherwise wants to be high.
func TestDescentFindsTheOptimumAndKeepsFromACliff(t *testing.T) {
	const knobs, steps, pairs = 10, 30, 33
	random := rand.New(rand.NewPCG(7, 7))
	d := newDescent(slices.Repeat([]float64{-3}, knobs), slices.Repeat([]float64{1.2}, knobs), steps)
	for range steps {
		var costs []float64
		for pair := range slices.Chunk(d.probes(pairs), 2) {
			own, cliff, size := 0.3*random.NormFloat64(), 1+0.2*random.NormFloat64(), 3*random.NormFloat64()
			for _, x := range pair {
				cost := size - 0.5*x[0] + math.Hypot(0.5, x[1]+1.5+own) + 0.3*math.Hypot(0.5, x[2]-0.8) - 0.5*x[3]
				if x[0] > cliff {
					cost += 12
				}
				costs = append(costs, cost)
			}
		}
		d.step(costs)
	}
	got := d.answer()
	want := []float64{0.3, -1.5, 0.8, 1.2, 0, 0, 0, 0, 0, 0}
	for i := range want {
		if slack := map[bool]float64{true: 0.35, false: 0.7}[i < 4]; math.Abs(got[i]-want[i]) > slack {
			t.Errorf("knob %d is %.2f, want %.2f ± %g", i, got[i], want[i], slack)
		}
	}
	t.Logf("%.2f", got)
}

func TestTheSearchAndItsCheckShareNoVehicle(t *testing.T) {
	g := newProvingGround(&Config{Loops: []scenario.Quantity{scenario.Attitude, scenario.Position}}, nil)
	seen := map[sortie]bool{}
	for _, one := range g.sorties(scenario.Position, 0, 3*searchVehicles, 1, searchVehicles) {
		seen[one] = one.vehicle >= 1 && one.vehicle <= searchVehicles
	}
	if len(seen) != 3*searchVehicles || searchVehicles+checkShare*MaxSeeds > sim.TuningVehicles {
		t.Errorf("three rounds flew %d different sorties", len(seen))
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

func TestAFitOnFlawedVariantsImprovesWeakGains(t *testing.T) {
	if testing.Short() {
		t.Skip("flies some hundred flights")
	}
	start := x500(t)
	values, err := controller.Values(controller.Config{Airframe: start, Law: "pd"})
	if err != nil {
		t.Fatal(err)
	}
	values[law.BaselineAttitude] /= 6
	values[law.BaselineRate] /= 4
	start.Tuning = start.Tuning.With(flight.Torque, "pd", values)
	tuned, evaluations := start, 0
	cfg := Config{Laws: []string{"pd"}, Loops: []scenario.Quantity{scenario.Attitude}, Budget: 24, Seeds: MinSeeds, Evaluated: func() { evaluations++ }}
	fits, err := Run(t.Context(), &tuned, cfg)
	if err != nil {
		t.Fatal(err)
	}
	if fit := fits[0]; fit.After.Error > 0.8*fit.Before.Error || evaluations != cfg.Evaluations() || reflect.DeepEqual(tuned, start) {
		t.Errorf("after %d evaluations, got %+v", evaluations, fit)
	}
}
