package hil_test

import (
	"testing"

	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/px4test"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/sim/scenario"
)

func TestRealHITLFirmware(t *testing.T) {
	for _, name := range []string{"attitude", "figure8"} {
		t.Run(name, func(t *testing.T) {
			results := map[string]hil.Result{}
			for _, law := range []string{"adaptive", scenario.StockLaw} {
				t.Run(law, func(t *testing.T) {
					board := px4test.HITL(t, nil)
					cfg := config(t, name, law, 0)
					cfg.RealTime = true
					results[law] = flyHITL(t, open(t, "serial://"+board.Device+"?baud=921600", mavlink.Options{}), cfg).completed(t)
					t.Log(results[law].Simulator)
				})
			}
			if len(results) == 2 {
				clearlyBetter(t, results["adaptive"], results[scenario.StockLaw])
			}
		})
	}
}
