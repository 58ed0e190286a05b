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
	earthRadius   = 6371000   // m, of the sphere that PX4 projects from
)

// earthField is the magnetic field at home, gauss, world. PX4 checks it against
// its own table and takes its declination from there, so the two must agree.
var earthField = r3.Vec{X: 0.2174, Y: 0.0130, Z: 0.4304}

const (
	slowEvery = 20 * time.Millisecond // magnetometer and barometer
	fixEvery  = 100 * time.Millisecond

	// PX4 takes a sensor without noise for a stuck one.
	fieldNoise    = 0.001 // gauss
	altitudeNoise = 0.05  // m

	maxFixDelay = 500 * time.Millisecond
)

// instruments turns the simulator's readings into a flight controller's sensors.
type instruments struct {
	random          *rand.Rand
	slowDue, fixDue time.Duration
	track           [maxFixDelay/Step + 1]struct{ position, velocity r3.Vec }
}

// record must see every step, so that a fix can tell of an earlier one.
func (in *instruments) record(reading *flight.State) {
	at := &in.track[int(reading.Time/Step)%len(in.track)]
	at.position, at.velocity = reading.Position, reading.Velocity
}

func (in *instruments) sensors(reading *flight.State, truth *flight.Truth) mavlink.Sensors {
	s := mavlink.Sensors{Time: reading.Time, Accel: reading.Accel, Rate: reading.Rate}
	if s.Slow = due(&in.slowDue, slowEvery, reading.Time); s.Slow {
		noise := r3.Vec{X: in.random.NormFloat64(), Y: in.random.NormFloat64(), Z: in.random.NormFloat64()}
		s.Field = r3.Add(truth.Attitude.ToBody(earthField), r3.Scale(fieldNoise, noise))
		s.Altitude = homeAltitude - truth.Position.Z + altitudeNoise*in.random.NormFloat64()
		s.Pressure, s.Temperature = standardAtmosphere(s.Altitude)
	}
	return s
}

// fix returns the receiver's reading if one is due. It is as old as the
// autopilot expects, or its estimator would take the difference for a tilt.
func (in *instruments) fix(now, delay time.Duration) (mavlink.Fix, bool) {
	if !due(&in.fixDue, fixEvery, now) {
		return mavlink.Fix{}, false
	}
	then := in.track[int(max(0, now-delay)/Step)%len(in.track)]
	const metresPerDegree = earthRadius * flight.Degree
	return mavlink.Fix{
		Time:         now,
		LatitudeDeg:  homeLatitude + then.position.X/metresPerDegree,
		LongitudeDeg: homeLongitude + then.position.Y/(metresPerDegree*math.Cos(homeLatitude*flight.Degree)),
		Altitude:     homeAltitude - then.position.Z,
		Velocity:     then.velocity,
	}, true
}

func due(next *time.Duration, every, now time.Duration) bool {
	if now < *next {
		return false
	}
	*next = now.Truncate(every) + every
	return true
}

// standardAtmosphere returns the pressure, Pa, and temperature, °C, at an altitude, m.
func standardAtmosphere(altitude float64) (pressure, temperature float64) {
	const seaLevel, lapse, exponent = 288.15, 0.0065, 5.25588
	kelvin := seaLevel - lapse*altitude
	return 101325 * math.Pow(kelvin/seaLevel, exponent), kelvin - 273.15
}
