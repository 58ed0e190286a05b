package scenario

import (
	"testing"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
)

func BenchmarkFleetFlight(b *testing.B) {
	for _, c := range []struct{ scenario, law string }{
		{"figure8", controller.DefaultLaw}, {"slung", controller.DefaultLaw}, {"tunnel", controller.DefaultLaw}, {"hover", "indi-id"}, {"hover", StockLaw},
	} {
		b.Run(c.scenario+"/"+c.law, func(b *testing.B) {
			s, flown := mustName(c.scenario), 0.0
			vehicles := s.Vehicles(1, 8)
			for b.Loop() {
				for _, n := range vehicles {
					cfg := FleetFlight(n, s, c.law, flight.BodyRates)
					r, err := Fly(b.Context(), cfg)
					if err != nil {
						b.Fatal(err)
					}
					flown += s.Unscored.Seconds() + r.ScoredSeconds
				}
			}
			b.ReportMetric(flown/b.Elapsed().Seconds(), "×real-time")
		})
	}
}
