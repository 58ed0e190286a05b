package main

import (
	"testing"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

func TestItDoesNoHarmOnTheFleet(t *testing.T) {
	if err := controller.Register(entry); err != nil {
		t.Fatal(err)
	}
	for _, output := range []flight.Output{flight.BodyRates, flight.Torque} {
		fleet := scenario.Fleet{Output: output, Laws: scenario.Entrants(entry.Name), Vehicles: 12, Spread: true}
		comparison, err := fleet.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, rule := range comparison.Rules {
			if (rule.Name == "no-crash" || rule.Name == "no-harm") && !rule.Holds {
				t.Errorf("with %v output, %s: %s", output, rule.Statement, rule.Finding)
			}
		}
	}
}
