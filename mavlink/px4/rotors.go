package px4

import (
	"fmt"
	"math"

	"github.com/flightctl/flightctl/flight"
)

// RotorCount is the parameter that counts the rotors. A heartbeat's type may be wrong.
const RotorCount = "CA_ROTOR_COUNT"

func rotorParameter(rotor int, field string) string {
	return fmt.Sprintf("CA_ROTOR%d_%s", rotor, field)
}

// RotorParameters names the parameters of a vehicle with that many rotors, for [Rotors].
func RotorParameters(count int) (names []string) {
	for i := range count {
		for _, field := range []string{"PX", "PY", "PZ", "KM"} {
			names = append(names, rotorParameter(i, field))
		}
	}
	return names
}

// Rotors returns the count, positions, spins and yaw arm that PX4's allocator is
// given. PX4 uses only their proportions, so the positions are often not in metres.
func Rotors(parameters map[string]float64) (r flight.Rotors) {
	r.Count = max(0, min(int(parameters[RotorCount]), flight.MaxRotors))
	for i := range r.Count {
		field := func(name string) float64 { return parameters[rotorParameter(i, name)] }
		r.Positions[i], r.Spins[i] = flight.Axes{field("PX"), field("PY"), field("PZ")}, math.Copysign(1, field("KM"))
		r.YawArm += math.Abs(field("KM")) / float64(r.Count)
	}
	return r
}
