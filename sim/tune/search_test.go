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

// Each made-up vehicle has an optimum of its own. The cost falls along the first knob, but a limited figure rises with it and the fifth.
func TestDescentFindsTheOptimumWithinALimit(t *testing.T) {
	const knobs, steps, pairs, spread = 10, 30, 33, 0.1
	random := rand.New(rand.NewPCG(7, 7))
	d := newDescent(slices.Repeat([]float64{-1.5}, knobs), slices.Repeat([]float64{1.2}, knobs), steps, func(name string) (limit, bool) {
		return limit{0.95, 0.7}, name == "peak"
	})
	for range steps {
		var found []figures
		for pair := range slices.Chunk(d.probes(pairs), 2) {
			own, hot, size := 0.3*random.NormFloat64(), spread*random.NormFloat64(), 3*random.NormFloat64()
			for _, x := range pair {
				cost := size - 0.5*x[0] + math.Hypot(0.5, x[1]+1+own) + 0.3*math.Hypot(0.5, x[2]-0.8) - 0.5*x[3] + 0.5*x[4]*x[4]
				found = append(found, figures{"cost": cost, "peak": hot + x[0] + x[4]})
			}
		}
		d.step(found)
	}
	got := d.answer()
	edge := 0.7 - 1.645*spread
	want := []float64{edge + 0.5, -1, 0.8, 1.2, -0.5, 0, 0, 0, 0, 0}
	for i := range want {
		if math.Abs(got[i]-want[i]) > 0.2 {
			t.Errorf("knob %d is %.2f, want %.2f", i, got[i], want[i])
		}
	}
	if math.Abs(got[0]+got[4]-edge) > 0.04 {
		t.Errorf("the limited figure is %.2f, want %.2f", got[0]+got[4], edge)
	}
}

func TestTheSearchAndItsCheckShareNoVehicle(t *testing.T) {
	g := newProvingGround(&Config{Loops: []scenario.Quantity{scenario.Attitude, scenario.Position}}, nil)
	seen := map[sortie]bool{}
	for _, one := range g.sorties(scenario.Position, 0, 2*searchVehicles, 1, searchVehicles) {
		seen[one] = one.vehicle >= 1 && one.vehicle <= searchVehicles
	}
	if len(seen) != 2*searchVehicles || searchVehicles+checkShare*MaxSeeds > sim.TuningVehicles {
		t.Errorf("two rounds flew %d different sorties", len(seen))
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
