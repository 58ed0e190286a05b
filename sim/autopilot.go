package sim

import (
	"cmp"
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
	prompt   bool    // there is no delay

	lost       int     // the rotor whose loss is about to be detected
	undetected float64 // s, for which it is not yet; zero before a loss, and negative after
}

type rateCommand struct {
	rate     r3.Vec // rad/s, body
	throttle float64
}

// newAutopilot starts as if the motors' present speed had always been asked for.
func newAutopilot(cfg *Config, speed float64) (*autopilot, error) {
	rateLoop := *cfg.RateLoop
	rateLoop.Period, rateLoop.Rotors = cfg.Period, cfg.Airframe.Rotors
	rateLoop.Autopilot = cmp.Or(rateLoop.Autopilot, cfg.Airframe.Autopilot).OrDefault()
	rateLoop.Autopilot.Slew = max(rateLoop.Autopilot.Slew, cfg.Flaws.Slew.Seconds())
	loop, err := NewRateLoop(rateLoop)
	if err != nil {
		return nil, err
	}
	steady := rateCommand{throttle: flight.ThrustCurve(loop.curve, speed)}
	for i := range cfg.Airframe.Rotors.Count {
		loop.outputs[i] = steady.throttle
	}
	return &autopilot{
		loop: loop, link: slices.Repeat([]rateCommand{steady}, int(cfg.Delay/cfg.Period)+2),
		fraction: float64(cfg.Delay%cfg.Period) / float64(cfg.Period), prompt: cfg.Delay == 0,
	}, nil
}

// detect makes the allocator drop a rotor after a while, s. PX4 handles only the first.
func (a *autopilot) detect(rotor int, after float64) {
	if a.undetected == 0 {
		a.lost, a.undetected = rotor, after
	}
}

// step blends the two commands that are in force during the step.
func (a *autopilot) step(command *flight.Command, gyro r3.Vec, landed bool) flight.Motors {
	if a.undetected > 0 {
		a.undetected -= a.loop.period
		if a.undetected <= 0 {
			a.loop.allocator.drop(a.lost)
			a.undetected = -1
		}
	}
	if a.prompt {
		return a.loop.Step(command.Rate, command.Throttle, gyro, landed)
	}
	a.link[a.oldest] = rateCommand{command.Rate, command.Throttle}
	a.oldest = (a.oldest + 1) % len(a.link)
	older, newer := a.link[a.oldest], a.link[(a.oldest+1)%len(a.link)]
	rate := flight.AddScaled(newer.rate, a.fraction, r3.Sub(older.rate, newer.rate))
	return a.loop.Step(rate, newer.throttle+a.fraction*(older.throttle-newer.throttle), gyro, landed)
}
