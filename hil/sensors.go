package hil

import (
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/mavlink"
)

// The world's origin is PX4's own default home, in Zürich.
const (
	homeLatitude  = 47.397742 // degrees
	homeLongitude = 8.545594  // degrees
	homeAltitude  = 488       // m
)

// earthField is the magnetic field at home, gauss, world. PX4 checks it against
// its own table and takes its declination from there, so the two must agree.
var earthField = r3.Vec{X: 0.2174, Y: 0.0130, Z: 0.4304}

const (
	slowEvery = 20 * time.Millisecond // magnetometer and barometer

	// PX4 takes a sensor without noise for a stuck one.
	fieldNoise    = 0.001 // gauss
	altitudeNoise = 0.05  // m

	// PX4 packs the IMU's readings into 16 bits without a check, so they must clip here, as a real one's do.
	accelRange = 15.9 * flight.Gravity // m/s²
	gyroRange  = 1990 * flight.Degree  // rad/s
)

// instruments turns the simulator's readings into a flight controller's sensors.
type instruments struct {
	random  *rand.Rand
	slowDue time.Duration
}

func (in *instruments) sensors(reading *flight.State, truth *flight.Truth) mavlink.Sensors {
	s := mavlink.Sensors{Time: reading.Time, Accel: clip(reading.Accel, accelRange), Rate: clip(reading.Rate, gyroRange)}
	s.Slow = due(&in.slowDue, slowEvery, reading.Time)
	if s.Slow {
		noise := r3.Vec{X: in.random.NormFloat64(), Y: in.random.NormFloat64(), Z: in.random.NormFloat64()}
		s.Field = r3.Add(truth.Attitude.ToBody(earthField), r3.Scale(fieldNoise, noise))
		s.Altitude = homeAltitude - truth.Position.Z + altitudeNoise*in.random.NormFloat64()
		s.Pressure, s.Temperature = standardAtmosphere(s.Altitude)
	}
	return s
}

func clip(v r3.Vec, limit float64) r3.Vec { return flight.Axes{limit, limit, limit}.Clamp(v) }

func due(next *time.Duration, every, now time.Duration) bool {
	if now < *next {
		return false
	}
	*next = now.Truncate(every) + every
	return true
}

// standardAtmosphere returns the pressure, Pa, and temperature, °C, at an altitude, m.
func standardAtmosphere(altitude float64) (pressure, temperature float64) {
	const (
		seaLevel = 288.15 // K
		lapse    = 0.0065 // K/m
		exponent = 5.25588
	)
	kelvin := seaLevel - lapse*altitude
	return 101325 * math.Pow(kelvin/seaLevel, exponent), kelvin - 273.15
}
