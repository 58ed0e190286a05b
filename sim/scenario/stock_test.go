package scenario

import (
	"testing"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

func TestStockPX4HasSettledInTheWindAndKnowsNoLink(t *testing.T) {
	cfg := FleetFlight(2, mustName("hover").WithDuration(10*time.Second), StockLaw, flight.BodyRates)
	cfg.Scenario.Wind = &sim.Wind{Mean: cfg.Vehicle.Wind.Mean}
	steady := mustFly(t, cfg)
	cfg.Delay, cfg.Vehicle.Flaws.Link.Loss = time.Second, 0.5
	if linked := mustFly(t, cfg); steady.Position > 0.15 || steady.MaxTiltDeg < 5 || linked.Position != steady.Position {
		t.Errorf("it tilts %.0f° and is %.3f m off, and behind a bad link %.3f m", steady.MaxTiltDeg, steady.Position, linked.Position)
	}
}

func TestStockPX4RestsOnAWallAndDampsALoadWhereRaisedGainsPushHarder(t *testing.T) {
	fly := func(scenario, law string) Result {
		return mustFly(t, IdealFlight(new(builtIn(t, "x500")), 1, mustName(scenario), law, flight.BodyRates))
	}
	wall, raised, slung := fly("wall", StockLaw), fly("wall", RaisedLaw), fly("slung", StockLaw)
	if wall.Failed() || wall.MaxTiltDeg > 15 || !(raised.Contact > 2*wall.Contact) || !(slung.SwingDeg < slung.KickSwingDeg/2) {
		t.Errorf("at the wall: %+v\nraised: %+v\nwith a load: %+v", wall, raised, slung)
	}
}
