package sim

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// These give the spectra of real flights' logs: peaks at the rotors' frequency and
// twice it, on a floor that rises with frequency, and about a tenth of the RMS below 25 Hz.
const (
	loggedInterval = 0.005  // s: PX4 boards integrate their IMU over this, and vibration is stated for it
	broadbandShare = 0.3    // of the power
	broadbandTime  = 0.0015 // s, over which the floor's integral is correlated
	pitchSpread    = 0.01   // no two propellers are alike, so at equal thrust they beat
)

// tones is one axis's part of each rotor's imbalance, in two phases, and of its blades passing the arm.
type tones struct{ cos, sin, bladeCos, bladeSin float64 }

// toneShapes holds the gyro's axes, and then the accelerometer's. Blades shake mostly up and down.
var toneShapes = [6]tones{
	{sin: 1, bladeCos: 0.3}, {cos: 1, bladeSin: 0.3}, {cos: 0.7, sin: -0.7, bladeSin: 0.3},
	{cos: 1, bladeCos: 0.5}, {sin: 1, bladeSin: 0.5}, {cos: 0.5, sin: 0.5, bladeSin: 1.2},
}

// Tape keeps the vibration of the first flight that is given it, and shakes every later one just so.
// Otherwise the least change to a flight moves the rotors' phases, and changes all its noise.
// The zero value is blank. Recording on it allocates.
type Tape struct{ shakes [][2]r3.Vec }

// shake returns the vibration of the coming sample, of the gyro and of the accelerometer.
func (s *sensors) shake(speed *flight.Motors) (gyro, accel r3.Vec) {
	if s.tape == nil {
		return s.vibration.advance(speed)
	}
	if s.played == len(s.tape.shakes) {
		gyro, accel = s.vibration.advance(speed)
		s.tape.shakes = append(s.tape.shakes, [2]r3.Vec{gyro, accel})
	}
	s.played++
	return s.tape.shakes[s.played-1][0], s.tape.shakes[s.played-1][1]
}

// vibration is the rotors' shaking, as an IMU reports it: averaged over each
// sample's interval. It follows the integral of the shaking, and a sample is that
// integral's change, so high tones alias only as weakly as they do in a real IMU.
type vibration struct {
	level [6]float64 // RMS in a hover: rad/s, then m/s²
	on    bool

	random            *rand.Rand
	count             int
	perHover, rate    float64 // 1 over the hover's speed, and 1 over the period
	spins             flight.Motors
	phaseStep         flight.Motors            // of the phase in a step at full speed
	phase             [flight.MaxRotors]uint32 // a turn is 2³²
	tones             [6]tones                 // scaled to their share of an RMS of 1
	decay, innovation float64                  // of the floor, in a step
	floor, last       [6]float64
}

func newVibration(a *flight.Airframe, seed uint64, period float64) vibration {
	r, hover := &a.Rotors, a.HoverSpeed()
	v := vibration{random: vibrationStream.random(seed), count: r.Count, perHover: 1 / hover, rate: 1 / period, spins: r.Spins}
	for i := range r.Count {
		v.phase[i] = v.random.Uint32()
		v.phaseStep[i] = (1 + pitchSpread*(2*v.random.Float64()-1)) * r.MaxSpeed * period / (2 * math.Pi) * (1 << 32)
	}
	rotor, blade := tonePower(hover*r.MaxSpeed), tonePower(2*hover*r.MaxSpeed)/4
	for i, t := range toneShapes {
		power := float64(r.Count) * (rotor*(t.cos*t.cos+t.sin*t.sin) + blade*(t.bladeCos*t.bladeCos+t.bladeSin*t.bladeSin))
		k := math.Sqrt((1 - broadbandShare) / power)
		v.tones[i] = tones{k * t.cos, k * t.sin, k * t.bladeCos / 2, k * t.bladeSin / 2}
	}
	floor := loggedInterval * math.Sqrt(broadbandShare/(-2*math.Expm1(-loggedInterval/broadbandTime)))
	v.decay = math.Exp(-period / broadbandTime)
	v.innovation = floor * math.Sqrt(1-v.decay*v.decay)
	return v
}

// tonePower returns the mean square of a logged tone, rad/s, whose integral is a unit wave.
// Averaging hides some frequencies altogether, so from near the first of them it returns the mean.
func tonePower(frequency float64) float64 {
	const wavePower = 8.0 / 15
	sin := math.Sin(min(frequency*loggedInterval/2, 0.75*math.Pi))
	return wavePower * 4 * sin * sin / (loggedInterval * loggedInterval)
}

// raise adds to the RMS of each axis.
func (v *vibration) raise(gyro, accel r3.Vec, speed *flight.Motors) {
	for i, more := range [6]float64{gyro.X, gyro.Y, gyro.Z, accel.X, accel.Y, accel.Z} {
		v.level[i] += more
	}
	if !v.on && v.level != [6]float64{} {
		v.on = true
		v.advance(speed) // so that the first sample has an integral to start from
	}
}

// advance turns the rotors by a step. Shaking grows with speed squared, and so its integral with speed.
func (v *vibration) advance(speed *flight.Motors) (gyro, accel r3.Vec) {
	const quarter = 1 << 30
	var sum tones
	var mean float64
	for i, share := range speed[:v.count] {
		v.phase[i] += uint32(int64(share * v.phaseStep[i]))
		phase, size := v.phase[i], share*v.perHover
		sum.cos += size * wave(phase+quarter)
		sum.sin += size * v.spins[i] * wave(phase)
		sum.bladeCos += size * v.spins[i] * wave(2*phase+quarter)
		sum.bladeSin += size * wave(2*phase)
		mean += size
	}
	mean /= float64(v.count)
	var shake [6]float64
	for i := range shake {
		t := &v.tones[i]
		v.floor[i] = v.decay*v.floor[i] + v.innovation*v.random.NormFloat64()
		integral := mean*v.floor[i] + t.cos*sum.cos + t.sin*sum.sin + t.bladeCos*sum.bladeCos + t.bladeSin*sum.bladeSin
		shake[i], v.last[i] = v.level[i]*(integral-v.last[i])*v.rate, integral
	}
	return r3.Vec{X: shake[0], Y: shake[1], Z: shake[2]}, r3.Vec{X: shake[3], Y: shake[4], Z: shake[5]}
}

// wave is within 6% of the sine of a phase.
func wave(phase uint32) float64 {
	turns := float64(int32(phase)) / (1 << 32)
	return 8 * turns * (1 - 2*math.Abs(turns))
}
