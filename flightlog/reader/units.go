package reader

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

// standardGravity defines the unit g, m/s².
const standardGravity = 9.80665

// unitFamily gives the size of each unit of one quantity.
type unitFamily map[string]float64

// size returns zero for a unit that is not of the family.
func (f unitFamily) size(unit string) float64 { return f[canonicalUnit(unit)] }

func secondsIn(unit string) float64 { return csvtable.TimeUnit(unit).Seconds() }

// units gives, for each unit of package flight, the others that a file may be in and their size in it.
var units = map[string]unitFamily{
	"rad":    {"rad": 1, "deg": flight.Degree},
	"rad/s":  {"rad/s": 1, "deg/s": flight.Degree, "mrad/s": 1e-3, "rpm": 2 * math.Pi / 60, "hz": 2 * math.Pi},
	"rad/s2": {"rad/s2": 1, "deg/s2": flight.Degree},
	"m":      {"m": 1, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048},
	"m/s":    {"m/s": 1, "cm/s": 1e-2, "mm/s": 1e-3, "ft/s": 0.3048, "km/h": 1 / 3.6},
	"m/s2":   {"m/s2": 1, "cm/s2": 1e-2, "mm/s2": 1e-3, "ft/s2": 0.3048, "g": standardGravity, "mg": standardGravity / 1000},
	"m/s3":   {"m/s3": 1},
	"N":      {"n": 1},
	"N m":    {"nm": 1, "mnm": 1e-3},
}

// unitsOf returns the units that a signal in so many columns may have, or nil if it is a pure number.
func unitsOf(signal flight.Signal, parts int) unitFamily {
	switch spec := signal.Spec(); {
	case spec.Frame == flight.BodyToWorld && parts == 3:
		return units["rad"]
	case signal == flight.SignalThrottle, signal == flight.SignalMotors:
		return unitFamily{"%": 0.01}
	default:
		return units[spec.Unit]
	}
}

// needsUnit reports whether a column map must give a signal's unit, since a wrong guess would give plausible numbers.
func needsUnit(signal flight.Signal, parts int) bool {
	return len(unitsOf(signal, parts)) > 1 && signal != flight.SignalTorque
}

var (
	unitWords = strings.NewReplacer(
		" ", "", "·", "", "*", "", ".", "", "^", "", "²", "2", "³", "3", "⁻", "-", "¹", "1", "°", "deg", "º", "deg",
		"degrees", "deg", "degree", "deg", "radians", "rad", "radian", "rad", "meters", "m", "metres", "m", "meter", "m", "metre", "m",
		"seconds", "s", "second", "s", "sec", "s", "newtons", "n", "percent", "%", "dps", "deg/s", "mps", "m/s", "rev/min", "rpm",
	)
	unitPowers = strings.NewReplacer("/s/s", "/s2", "s-1", "/s", "s-2", "/s2", "s-3", "/s3")
)

// canonicalUnit returns a unit as [units] spells it, from the likes of "°/s" and "rad s^-1".
func canonicalUnit(unit string) string {
	if !utf8.ValidString(unit) {
		unit = strings.NewReplacer("\xb0", "°", "\xb2", "²").Replace(unit) // as Windows saves them
	}
	return unitPowers.Replace(unitWords.Replace(strings.ToLower(unit)))
}

func isUnit(text string) bool {
	for _, family := range units {
		if family.size(text) != 0 {
			return true
		}
	}
	return csvtable.TimeUnit(text) != 0
}
