package sim

import (
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// These are fitted to the errors of PX4's own estimator on the fleet's vehicles 2 to 11, under package hil.
const (
	estimatorInterval  = 8 * time.Millisecond // between its velocities, each of which is held
	estimatorAge       = 0.006                // s, of a velocity when it comes
	estimatorLag       = 0.7                  // s, of each of the two lags that shape its position error
	estimatorVibration = 0.0012               // s: the velocity's noise over the accelerometer's vibration

	// The position error is usualError with fixes of that noise and interval, and grows with a power of both.
	usualError    = 0.0055 // m, RMS on each axis
	usualNoise    = 0.005  // m
	usualInterval = 20 * time.Millisecond
	errorPower    = 0.4
)

// estimator stands for PX4's. It carries the fixes forward on the IMU, so its position is current and smooth, and slowly wrong.
type estimator struct {
	random        *rand.Rand
	wander, drift Drift
	drifts        bool
	velocityNoise r3.Vec // m/s, RMS

	due, seen time.Duration
	truth     fix
	off       r3.Vec // m, world: the position's error
	offRate   r3.Vec // m/s, world
	velocity  r3.Vec // m/s, world, as last reported
}

func newEstimator(cfg *Config, start *flight.State) *estimator {
	flaws := &cfg.Flaws
	rarity := float64(max(flaws.Position.Interval, usualInterval)) / float64(usualInterval)
	rms := usualError * math.Pow(cfg.Noise.Position/usualNoise*rarity, errorPower)
	e := &estimator{
		random: positionStream.random(cfg.Seed), velocityNoise: r3.Scale(estimatorVibration, flaws.AccelVibration),
		drifts: flaws.Position.Drift > 0, truth: fix{start.Position, start.Velocity},
	}
	e.wander, e.drift = newWander(rms, estimatorLag, estimatorInterval, e.random), NewDrift(flaws.Position.Drift, estimatorInterval, e.random)
	e.update(start.Velocity)
	return e
}

func (e *estimator) latest() fix { return fix{r3.Add(e.truth.position, e.off), e.velocity} }

func (e *estimator) observe(truth *flight.State) {
	dt := (truth.Time - e.seen).Seconds()
	e.off = flight.AddScaled(e.off, dt, e.offRate)
	for truth.Time >= e.due {
		e.update(flight.Toward(truth.Velocity, e.truth.velocity, estimatorAge/dt))
	}
	e.seen, e.truth = truth.Time, fix{truth.Position, truth.Velocity}
}

func (e *estimator) update(velocity r3.Vec) {
	e.due += estimatorInterval
	e.off, e.offRate = e.wander.Next()
	if e.drifts {
		off, rate := e.drift.Next()
		e.off, e.offRate = r3.Add(e.off, off), r3.Add(e.offRate, rate)
	}
	e.velocity = r3.Add(r3.Add(velocity, e.offRate), flight.AxesOf(e.velocityNoise).Times(noisy(e.random, r3.Vec{}, 1)))
}
