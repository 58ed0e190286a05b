package scenario

import (
	"embed"
	"reflect"

	"github.com/pelletier/go-toml/v2"

	"github.com/flightctl/flightctl/flight"
)

// cleanFits holds what tune --clean found for a built-in airframe, under its name.
// Those gains suit the ideal vehicle only, so no airframe has them as its defaults.
//
//go:embed clean/*.toml
var cleanFits embed.FS

// withCleanFit gives an unchanged built-in airframe its fit for an output, if it has one.
func withCleanFit(a flight.Airframe, output flight.Output) (flight.Airframe, error) {
	builtIn, unknown := flight.BuiltIn(a.Name)
	text, unfitted := cleanFits.ReadFile("clean/" + a.Name + ".toml")
	if unknown != nil || unfitted != nil || !reflect.DeepEqual(a, builtIn) {
		return a, nil //nolint:nilerr // any other airframe flies as it is
	}
	var fit struct {
		Gains     flight.Gains             `toml:"gains"`
		Laws      map[string]flight.Values `toml:"laws"`
		BodyRates map[string]flight.Values `toml:"body_rates"`
	}
	err := toml.Unmarshal(text, &fit)
	if tuning := (flight.Tuning{Motors: fit.Laws, BodyRates: fit.BodyRates}); len(tuning.For(output)) > 0 {
		a.Gains, a.Tuning = fit.Gains, tuning
	}
	return a, err
}
