package flight

import (
	"embed"
	"fmt"
	"os"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// AirframeFormat is the version of the airframe file that this release writes.
const AirframeFormat = 1

//go:embed airframes/*.toml
var builtIn embed.FS

// AirframeNames lists the built-in airframes.
func AirframeNames() []string { return []string{"x500", "crazyflie", "sih"} }

// BuiltIn returns the named built-in airframe.
func BuiltIn(name string) (Airframe, error) {
	text, err := builtIn.ReadFile("airframes/" + name + ".toml")
	if err != nil {
		return Airframe{}, fmt.Errorf("no built-in airframe is called %q: choose from %s", name, strings.Join(AirframeNames(), ", "))
	}
	return ParseAirframe(text)
}

// LoadAirframe returns the built-in airframe of that name, or else reads that file.
func LoadAirframe(nameOrPath string) (Airframe, error) {
	if a, err := BuiltIn(nameOrPath); err == nil {
		return a, nil
	}
	text, err := os.ReadFile(nameOrPath)
	if err != nil {
		return Airframe{}, err
	}
	return ParseAirframe(text)
}

// ParseAirframe reads an airframe file, and derives what it leaves out.
func ParseAirframe(text []byte) (Airframe, error) {
	// Each default depends on what the file gives before it, so the file is laid over them in turn.
	a := Airframe{Aero: Aero{Wind: 5}, Loop: Loop{Delay: 0.004}}
	for _, derive := range []func(){
		func() {},
		func() { a.Gains = a.DefaultGains(); a.Loop.RateGain, a.Loop.RateLag = a.DefaultRateLoop() },
		func() { a.Tuning = DefaultTuning(a.Gains) },
	} {
		derive()
		if err := toml.Unmarshal(text, &a); err != nil {
			return Airframe{}, err
		}
	}
	return a, a.Validate()
}

// Validate names a value that no quadrotor can have.
func (a *Airframe) Validate() error {
	if a.Mass <= 0 {
		return fmt.Errorf("mass_kg is %g: it must be positive", a.Mass)
	}
	return nil
}
