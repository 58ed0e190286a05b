package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// driftTime, s, is how slowly a satellite position wanders once an estimator has smoothed it.
const driftTime = 10

type fix struct{ position, velocity r3.Vec } // m and m/s, world

// positionSource tells where the vehicle is.
type positionSource interface {
	// observe takes the true state at each of the vehicle's steps.
	observe(truth *flight.State)
	latest() fix
}

// newPositionSource returns PX4's estimator for a vehicle that has its rate loop, and otherwise the bare fixes.
func newPositionSource(cfg *Config, start *flight.State) positionSource {
	if cfg.RateLoop != nil {
		return newEstimator(cfg, start)
	}
	return newReceiver(cfg, start)
}

// receiver makes late, noisy and perhaps drifting fixes of the true position and velocity.
type receiver struct {
	PositionFlaws
	noise  Noise
	random *rand.Rand
	drift  Drift

	due   time.Duration
	fixes transit[fix]
	held  fix
}

func newReceiver(cfg *Config, start *flight.State) *receiver {
	p := &receiver{PositionFlaws: cfg.Flaws.Position, noise: *cfg.Noise, random: positionStream.random(cfg.Seed)}
	p.Interval = max(cmp.Or(p.Interval, cfg.Period), min(cfg.Period, autopilotStep))
	p.fixes, p.due = newTransit[fix](p.Delay, p.Interval), p.Interval
	p.drift = NewDrift(p.Drift, p.Interval, p.random)
	p.held = p.measure(start)
	return p
}

func (p *receiver) latest() fix { return p.held }

func (p *receiver) observe(truth *flight.State) {
	if truth.Time >= p.due {
		p.due += p.Interval
		taken := p.measure(truth)
		p.fixes.send(&taken, truth.Time+p.Delay)
	}
	p.fixes.receive(&p.held, truth.Time)
}

func (p *receiver) measure(truth *flight.State) fix {
	f := fix{noisy(p.random, truth.Position, p.noise.Position), noisy(p.random, truth.Velocity, p.noise.Velocity)}
	if p.Drift == 0 {
		return f
	}
	off, wander := p.drift.Next()
	return fix{r3.Add(f.position, off), r3.Add(f.velocity, wander)}
}

// Drift is the slow wander of a satellite position.
type Drift struct {
	random *rand.Rand
	axes   [3]dryden
	time   float64 // s, of each of its two lags
}

// NewDrift returns a drift of rms, m on each axis, that is read once in each interval.
func NewDrift(rms float64, interval time.Duration, random *rand.Rand) Drift {
	return newWander(rms, driftTime, interval, random)
}

func newWander(rms, lag float64, interval time.Duration, random *rand.Rand) Drift {
	d := Drift{random: random, time: lag}
	for i := range d.axes {
		// The second of two lags has half the variance of the first.
		d.axes[i] = newDryden(math.Sqrt2*rms, interval.Seconds()/lag, random)
	}
	return d
}

// Next returns the errors of the next position, m, and velocity, m/s.
func (d *Drift) Next() (position, velocity r3.Vec) {
	var off, wander flight.Axes
	for i := range d.axes {
		axis := &d.axes[i]
		axis.advance(d.random.NormFloat64(), d.random.NormFloat64())
		off[i], wander[i] = axis.second, (axis.first-axis.second)/d.time
	}
	return off.Vec(), wander.Vec()
}
