package adaptive_test

import (
	"flag"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/controller/law/adaptive"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

var (
	vehicles = flag.Int("vehicles", 0, "how many vehicles TestNoHarm flies in each scenario")
	first    = flag.Uint64("first", sim.FirstVehicle, "the first of them")
	without  = flag.String("without", string(adaptive.NoLearners), "the ablation that it compares with")
)

// TestNoHarm flies every scenario with and without the learners, each fourth vehicle on
// motors. Where the fleet's vehicle is too weak for one, a variant of the racer flies it.
func TestNoHarm(t *testing.T) {
	const (
		factor   = 1.15 // times the error without them, plus:
		degrees  = 0.05
		metres   = 0.005
		mostHarm = 0.01 // of the flights may be worse than that
	)
	if *vehicles == 0 {
		t.Skip("it takes minutes: give -vehicles 177 for 3,000 flights")
	}
	racer := logtest.Succeed(flight.BuiltIn("racer"))(t)
	var flights, harmed int
	for _, s := range scenario.All() {
		slack := metres
		if s.ScoredOn == scenario.Attitude {
			slack = degrees
		}
		t.Run(s.Name, func(t *testing.T) {
			logs := map[flight.Output][]float64{}
			for i, vehicle := range s.Vehicles(*first, *vehicles) {
				output := [...]flight.Output{flight.BodyRates, flight.BodyRates, flight.BodyRates, flight.Torque}[i%4]
				cfg := scenario.FleetFlight(vehicle, s, adaptive.Name, output)
				if cfg.Check() != nil {
					cfg = scenario.VariantFlight(&racer, vehicle, s, adaptive.Name, output)
				}
				whole := logtest.Succeed(scenario.Fly(t.Context(), cfg))(t)
				cfg.Controller.Ablation = law.Ablation(*without)
				ablated := logtest.Succeed(scenario.Fly(t.Context(), cfg))(t)
				ours, theirs := whole.ErrorOn(s.ScoredOn), ablated.ErrorOn(s.ScoredOn)
				flights, logs[output] = flights+1, append(logs[output], math.Log(ours/theirs))
				switch {
				case ablated.Outcome.Completed() && !whole.Outcome.Completed():
					t.Errorf("vehicle %d: %v, but only with the learners", vehicle, whole.Outcome)
				case ours > factor*theirs+slack:
					harmed++
					t.Logf("vehicle %d: an error of %.3g against %.3g", vehicle, ours, theirs)
				}
			}
			t.Logf("through the rate loop %s; on motors %s", geometricMean(logs[flight.BodyRates]), geometricMean(logs[flight.Torque]))
		})
	}
	if t.Logf("%d of %d flights were harmed", harmed, flights); float64(harmed) > mostHarm*float64(flights) {
		t.Fail()
	}
}

// geometricMean takes logarithms, and gives two standard errors with it.
func geometricMean(logs []float64) string {
	mean, deviation := stat.MeanStdDev(logs, nil)
	return fmt.Sprintf("%.3f ± %.3f", math.Exp(mean), 2*math.Exp(mean)*stat.StdErr(deviation, float64(len(logs))))
}
