package sim

import (
	"slices"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// autopilot is a rate loop at the far end of a link with a delay.
type autopilot struct {
	loop     *RateLoop
	link     []rateCommand // a ring of the commands still on their way
	oldest   int
	fraction float64 // of a step: what the delay has beyond whole steps
}

type rateCommand struct {
	rate     r3.Vec // rad/s, body
	throttle float64
}

// newAutopilot starts as if the motors' present speed had always been asked for.
func newAutopilot(cfg *Config, speed float64) (*autopilot, error) {
	rateLoop := *cfg.RateLoop
	rateLoop.Period = cfg.Period
	loop, err := NewRateLoop(rateLoop)
	steady := []rateCommand{{throttle: flight.ThrustCurve(rateLoop.ThrustCurve, speed)}}
	return &autopilot{
		loop: loop, link: slices.Repeat(steady, int(cfg.Delay/cfg.Period)+2),
		fraction: float64(cfg.Delay%cfg.Period) / float64(cfg.Period),
	}, err
}

// step blends the two commands that are in force during the step.
func (a *autopilot) step(command *flight.Command, gyro r3.Vec, landed bool) flight.Motors {
	a.link[a.oldest] = rateCommand{command.Rate, command.Throttle}
	a.oldest = (a.oldest + 1) % len(a.link)
	older, newer := a.link[a.oldest], a.link[(a.oldest+1)%len(a.link)]
	rate := along(newer.rate, a.fraction, r3.Sub(older.rate, newer.rate))
	return a.loop.Step(rate, newer.throttle+a.fraction*(older.throttle-newer.throttle), gyro, landed)
}
