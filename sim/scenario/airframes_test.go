package scenario

import (
	"testing"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// A scenario suits an airframe that has the thrust for its path and its load. A flip is flown in no more than the airframe's own wind.
func TestEveryBuiltInAirframeFliesEveryScenarioThatSuitsIt(t *testing.T) {
	airframes := flight.AirframeNames()
	if testing.Short() {
		airframes = airframes[:1]
	}
	var flights []Config
	for _, name := range airframes {
		a := builtIn(t, name)
		if a.Rotors.Inertia == 0 {
			t.Errorf("the rotors of %s have no inertia", name)
		}
		for _, s := range All() {
			if testing.Short() && s.extra {
				continue
			}
			laden := a
			laden.Mass += new(s.World(&a, 1)).Carried()
			if _, err := s.Reference(&a, 1); err != nil || laden.Rotors.FullThrust() < 1.25*laden.Weight() {
				continue
			}
			// No one flips a vehicle that the wind already tilts by 35°.
			if s.ScoredOn == Flip && name != "x500" && name != "hexa" {
				s = s.WithWind(min(s.Wind.Mean, a.Aero.Wind))
			}
			for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
				flights = append(flights, IdealFlight(&a, FirstSeed, s, controller.DefaultLaw, output))
			}
		}
	}
	results, err := FlyAll(t.Context(), len(flights), func(i int) Config { return flights[i] }, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range results {
		if r.Failed() || r.Position.Known() == (flights[i].Scenario.ScoredOn == Attitude) {
			t.Errorf("%s on %s with %v output: %v, with a swing of %.1f°", r.Scenario, r.Airframe, flights[i].Controller.Output, r.Outcome, r.SwingDeg)
		}
	}
}

func TestALawIsNotToldThatRotorsHaveNoInertia(t *testing.T) {
	cfg := configOf(t, "attitude", controller.DefaultLaw)
	cfg.Controller.Airframe.Rotors.Inertia = 0
	cfg.Plant = func(world sim.Config) sim.Config { world.Airframe.Rotors.Inertia = 0; return world }
	for _, cfg.Controller.Output = range []flight.Output{flight.Torque, flight.BodyRates} {
		if r := mustFly(t, cfg); cfg.ControllerConfig().Airframe.Rotors.Inertia != 0 || !r.Outcome.Completed() || r.YawDeg > 0.3 {
			t.Errorf("with %v output: %v, %.2f° off in yaw", cfg.Controller.Output, r.Outcome, r.YawDeg)
		}
	}
}
