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

// positionSource makes late, noisy and perhaps drifting fixes of the true position and velocity.
type positionSource struct {
	PositionFlaws
	noise  Noise
	random *rand.Rand
	drift  [3]dryden

	due   time.Duration
	fixes transit[fix]
	held  fix
}

func newPositionSource(cfg *Config, start *flight.State) positionSource {
	p := positionSource{PositionFlaws: cfg.Flaws.Position, noise: *cfg.Noise, random: positionStream.random(cfg.Seed)}
	p.Interval = max(cmp.Or(p.Interval, cfg.Period), min(cfg.Period, autopilotStep))
	p.fixes, p.due = newTransit[fix](p.Delay, p.Interval), p.Interval
	for i := range p.drift {
		// The second of two lags has half the variance of the first.
		p.drift[i] = newDryden(math.Sqrt2*p.Drift, p.Interval.Seconds()/driftTime, p.random)
	}
	p.held = p.measure(start)
	return p
}

// observe takes the true state at each of the vehicle's steps.
func (p *positionSource) observe(truth *flight.State) {
	if truth.Time >= p.due {
		p.due += p.Interval
		taken := p.measure(truth)
		p.fixes.send(&taken, truth.Time+p.Delay)
	}
	p.fixes.receive(&p.held, truth.Time)
}

func (p *positionSource) measure(truth *flight.State) fix {
	f := fix{noisy(p.random, truth.Position, p.noise.Position), noisy(p.random, truth.Velocity, p.noise.Velocity)}
	if p.Drift == 0 {
		return f
	}
	var off, wander flight.Axes
	for i := range p.drift {
		d := &p.drift[i]
		d.advance(p.random.NormFloat64(), p.random.NormFloat64())
		off[i], wander[i] = d.second, (d.first-d.second)/driftTime
	}
	return fix{r3.Add(f.position, off.Vec()), r3.Add(f.velocity, wander.Vec())}
}
