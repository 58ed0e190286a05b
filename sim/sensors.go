package sim

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/num/quat"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Noise is the standard deviation of each sensor's white noise, per sample and axis.
type Noise struct {
	Gyro     float64 // rad/s
	Accel    float64 // m/s²
	Attitude float64 // rad
	Velocity float64 // m/s
	Position float64 // m
}

// BenchmarkNoise returns the noise under which the laws are tuned and compared.
func BenchmarkNoise() Noise {
	return Noise{Gyro: 0.01, Accel: 0.15, Attitude: 0.0005, Velocity: 0.03, Position: 0.005}
}

func (n *Noise) validate() error {
	if !nonNegative(n.Gyro, n.Accel, n.Attitude, n.Velocity, n.Position) {
		return errors.New("sensor noise must be finite and not negative")
	}
	return nil
}

// sensors stands for an inertial unit and the estimator behind it.
type sensors struct {
	noise  Noise
	random *rand.Rand
	period float64 // s

	gyroBias  r3.Vec // rad/s, body
	vibration Vibration
	phase     [flight.MaxRotors]float64 // of each rotor, in turns
	memory    float64                   // the share of the attitude estimate that outlasts a step
	estimate  flight.Rotation

	reading flight.State
}

func newSensors(noise Noise, seed uint64, period time.Duration) sensors {
	s := sensors{noise: noise, random: sensorStream.random(seed), period: period.Seconds()}
	phases := vibrationStream.random(seed)
	for i := range s.phase {
		s.phase[i] = phases.Float64()
	}
	return s
}

// sample takes the reading for this instant.
func (v *Vehicle) sample() {
	s, b := &v.sensors, &v.body
	arm := r3.Scale(-1, v.plant.centre)
	position, velocity := b.point(arm)
	accel := r3.Add(v.accel.specific, r3.Add(r3.Cross(v.accel.angular, arm), r3.Cross(b.rate, r3.Cross(b.rate, arm))))
	gyro := r3.Add(b.rate, s.gyroBias)
	if s.vibration != (Vibration{}) {
		shake := s.shake(&v.motors.speed, &v.plant.rotors)
		gyro, accel = along(gyro, s.vibration.Gyro, shake), along(accel, s.vibration.Accel, shake)
	}
	s.follow(b.attitude)

	r := &s.reading
	r.Time = v.now
	r.Attitude = turn(s.estimate, s.noisy(r3.Vec{}, s.noise.Attitude))
	r.Rate = s.noisy(gyro, s.noise.Gyro)
	r.Accel = s.noisy(accel, s.noise.Accel)
	r.Position = s.noisy(position, s.noise.Position)
	r.Velocity = s.noisy(velocity, s.noise.Velocity)
	r.Airborne = !v.ground.touching
	r.Valid = flight.HasAccel | flight.HasNavigation | flight.HasAirborne
}

func (s *sensors) noisy(v r3.Vec, deviation float64) r3.Vec {
	return along(v, deviation, r3.Vec{X: s.random.NormFloat64(), Y: s.random.NormFloat64(), Z: s.random.NormFloat64()})
}

// follow moves the attitude estimate towards the truth.
func (s *sensors) follow(truth flight.Rotation) {
	if s.memory == 0 {
		s.estimate = truth
		return
	}
	blend := quat.Add(quat.Scale(s.memory, quat.Number(s.estimate)), quat.Scale(1-s.memory, quat.Number(truth)))
	s.estimate = flight.Rotation(blend).Unit()
}

// shake turns the rotors by a step, and returns the sum of their imbalances:
// about 1 RMS on each axis at full speed.
func (s *sensors) shake(speed *flight.Motors, rotors *flight.Rotors) (sum r3.Vec) {
	for i, share := range speed[:rotors.Count] {
		phase := s.phase[i] + share*rotors.MaxSpeed*s.period/(2*math.Pi)
		s.phase[i] = phase - math.Floor(phase)
		// The blades pass the arm twice a turn, which shakes it vertically.
		imbalance := r3.Vec{X: wave(phase + 0.25), Y: rotors.Spins[i] * wave(phase), Z: wave(2 * phase)}
		sum = along(sum, share*share/math.Sqrt2, imbalance)
	}
	return sum
}

// wave is within 6% of the sine of a number of turns.
func wave(turns float64) float64 {
	x := turns - math.Floor(turns+0.5)
	return 8 * x * (1 - 2*math.Abs(x))
}
