package sim

import (
	"errors"
	"math/rand/v2"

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

	offset    r3.Vec // m, body: of the IMU, from the nominal centre of mass
	gyroBias  r3.Vec // rad/s, body
	vibration vibration
	tape      *Tape
	played    int     // samples of it
	memory    float64 // the share of the attitude estimate that outlasts a step
	estimate  flight.Rotation

	reading flight.State
}

func newSensors(cfg *Config) sensors {
	period, lag := cfg.Period.Seconds(), cfg.Flaws.AttitudeLag.Seconds()
	return sensors{
		noise: *cfg.Noise, random: sensorStream.random(cfg.Seed), period: period,
		offset: cfg.Flaws.IMUOffset, gyroBias: cfg.Flaws.GyroBias, memory: lag / (lag + period),
		vibration: newVibration(&cfg.Airframe, cfg.Seed, period), tape: cfg.Tape,
	}
}

// sample takes the reading for this instant.
func (v *Vehicle) sample() {
	s, b := &v.sensors, &v.body
	position, velocity := b.point(r3.Scale(-1, v.plant.centre))
	arm := r3.Sub(s.offset, v.plant.centre)
	accel := r3.Add(v.accel.specific, r3.Add(r3.Cross(v.accel.angular, arm), r3.Cross(b.rate, r3.Cross(b.rate, arm))))
	gyro, attitude := r3.Add(b.rate, s.gyroBias), b.attitude
	if m := v.mount; m != nil && m.carriesIMU {
		gyro, attitude = r3.Add(gyro, m.twisting(b.rate)), turn(attitude, m.twist)
	}
	if s.vibration.on {
		gyroShake, accelShake := s.shake(&v.motors.speed)
		gyro, accel = r3.Add(gyro, gyroShake), r3.Add(accel, accelShake)
	}
	s.follow(attitude)

	r := &s.reading
	r.Time, r.Attitude = v.now, s.estimate
	if s.noise.Attitude > 0 {
		r.Attitude = turn(s.estimate, noisy(s.random, r3.Vec{}, s.noise.Attitude))
	}
	r.Rate = noisy(s.random, gyro, s.noise.Gyro)
	r.Accel = noisy(s.random, accel, s.noise.Accel)
	r.Position = noisy(s.random, position, s.noise.Position)
	r.Velocity = noisy(s.random, velocity, s.noise.Velocity)
	r.Airborne = !v.ground.touching
	r.Valid = flight.HasAccel | flight.HasNavigation | flight.HasAirborne
}

// noisy adds white noise to each axis of v.
func noisy(random *rand.Rand, v r3.Vec, deviation float64) r3.Vec {
	if deviation == 0 {
		return v
	}
	return flight.AddScaled(v, deviation, r3.Vec{X: random.NormFloat64(), Y: random.NormFloat64(), Z: random.NormFloat64()})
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
