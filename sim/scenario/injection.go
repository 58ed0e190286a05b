package scenario

import (
	"math"
	"math/cmplx"
	"sync"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// The tones are far fainter than gusts, so that they neither saturate a motor nor pass for a load.
var (
	forceTone  = flight.Axes{0.004, 0.004, 0.004} // m/s²
	rateTone   = flight.Axes{0.002, 0.002, 0.001} // rad/s
	torqueTone = flight.Axes{0.04, 0.04, 0.005}   // rad/s²
)

const (
	highestAttitudeTone = 150             // rad/s
	highestPositionTone = 60              // rad/s
	toneRatio           = 1.3             // from one of an axis's tones to its next, where they are not as close as they can be
	toneLead            = 3 * time.Second // before the scored part, for the answer to settle
	toneRise            = time.Second
)

// injection is a sum of tones on three axes, and the record of two flights: without it, and with it.
// Every tone has a whole number of cycles in the scored time, and no two axes share one.
type injection struct {
	asForce     bool
	from, until time.Duration
	size        flight.Axes
	tones       [3][]tone

	world   sim.Config
	samples []sample
}

type tone struct{ cycles, phase int } // the phase counts steps of the unit circle

// sample is what holds from one tick to the next, at the plant's input.
type sample struct {
	from, until time.Duration
	injected    flight.Axes
	answer      r3.Vec // the input with the tones, less that without
}

const circleSteps = 1 << 12

var unitCircle = sync.OnceValue(func() (circle *[circleSteps]complex128) {
	circle = new([circleSteps]complex128)
	for i := range circle {
		circle[i] = cmplx.Rect(1, 2*math.Pi*float64(i)/circleSteps)
	}
	return circle
})

func newInjection(cfg *Config) *injection {
	s, told := &cfg.Scenario, cfg.nominal()
	in := &injection{asForce: s.ScoredOn == Position, from: s.Unscored, until: s.Duration, size: rateTone, world: cfg.World()}
	in.world.Tape = &sim.Tape{}
	highest := min(highestAttitudeTone, math.Pi/2/told.Period.Seconds())
	switch {
	case in.asForce:
		in.size, highest = forceTone, highestPositionTone
	case told.Output == flight.Torque:
		in.size = torqueTone
	}
	for cycles := 1; in.frequency(cycles) < highest; cycles = max(cycles+len(in.tones), int(toneRatio*float64(cycles))) {
		for axis := range in.tones {
			n := len(in.tones[axis])
			// Phases that grow as a square keep the sum's crest low.
			in.tones[axis] = append(in.tones[axis], tone{cycles + axis, n * n * circleSteps / 37})
		}
	}
	in.samples = make([]sample, 0, (in.until-in.from)/min(told.Period, flight.DefaultPeriod)+1)
	return in
}

func (in *injection) frequency(cycles int) float64 {
	return 2 * math.Pi * float64(cycles) / (in.until - in.from).Seconds()
}

// turns returns how far the slowest possible tone has come, in steps of the unit circle.
func (in *injection) turns(now time.Duration) float64 {
	return circleSteps * float64(now-in.from) / float64(in.until-in.from)
}

func (in *injection) at(now time.Duration) (value flight.Axes) {
	circle, turns := unitCircle(), in.turns(now)
	rise := flight.Clamp(float64(now-in.from+toneLead)/float64(toneRise), 0, 1)
	for axis, tones := range in.tones {
		for _, t := range tones {
			value[axis] += real(circle[(int(float64(t.cycles)*turns)+t.phase)&(circleSteps-1)])
		}
		value[axis] *= rise * in.size[axis]
	}
	return value
}

// input follows the plant's input from tick to tick.
type input struct {
	asForce bool
	inertia flight.Axes // zero for a body rate

	time     time.Duration
	velocity r3.Vec
	command  r3.Vec
}

func (in *injection) newInput(cfg *Config) *input {
	p := &input{asForce: in.asForce}
	if cfg.nominal().Output == flight.Torque {
		p.inertia = cfg.ControllerConfig().Airframe.Inertia
	}
	return p
}

// next returns what held from the last tick to this one: the true acceleration, or the command.
func (p *input) next(tick *flight.Tick, injected flight.Axes) (since time.Duration, held r3.Vec) {
	since, held = p.time, p.command
	if p.asForce {
		held = r3.Scale(1/(tick.State.Time-since).Seconds(), r3.Sub(tick.Truth.Velocity, p.velocity))
	}
	p.time, p.velocity, p.command = tick.State.Time, tick.Truth.Velocity, tick.Command.Rate
	if p.inertia != (flight.Axes{}) {
		p.command = p.inertia.Divide(tick.Command.Torque)
	}
	p.command = r3.Add(p.command, injected.Vec())
	return since, held
}

func (in *injection) measures(since time.Duration, tick *flight.Tick) bool {
	return since >= in.from && tick.State.Time > since
}

// listen returns the flight without the tones.
func (in *injection) listen(cfg Config) Config {
	plant := in.newInput(&cfg)
	cfg.Plant = func(sim.Config) sim.Config { return in.world }
	cfg.inject = func(tick *flight.Tick) flight.Command {
		if since, held := plant.next(tick, flight.Axes{}); in.measures(since, tick) {
			in.samples = append(in.samples, sample{from: since, until: tick.State.Time, answer: r3.Scale(-1, held)})
		}
		return tick.Command
	}
	return cfg
}

// excite returns the flight with them. Its ticks come when those of the first did, since the link draws the same losses.
func (in *injection) excite(cfg Config) Config {
	plant, told, world := in.newInput(&cfg), cfg.ControllerConfig().Airframe, in.world
	mixer, _ := told.Rotors.Mixer() // the first flight has shown that there is one
	var injected flight.Axes
	var force r3.Vec // N, body
	rest := in.samples
	cfg.Observe = nil
	cfg.inject = func(tick *flight.Tick) flight.Command {
		before, command := injected, tick.Command
		injected = in.at(tick.State.Time)
		if since, held := plant.next(tick, injected); in.measures(since, tick) && len(rest) > 0 {
			rest[0].injected, rest[0].answer = before, r3.Add(rest[0].answer, held)
			rest = rest[1:]
		}
		switch {
		case in.asForce:
			force = tick.Truth.Attitude.ToBody(r3.Scale(world.Airframe.Mass, injected.Vec()))
		case plant.inertia == flight.Axes{}:
			command.Rate = r3.Add(command.Rate, injected.Vec())
		default:
			torque := told.Inertia.Times(injected.Vec())
			for i, m := range mixer[:told.Rotors.Count] {
				command.Motors[i] = told.Rotors.Speed(told.Rotors.Thrust(command.Motors[i]) + m.Roll*torque.X + m.Pitch*torque.Y + m.Yaw*torque.Z)
			}
		}
		return command
	}
	cfg.Plant = func(sim.Config) sim.Config { return pushed(world, &force) }
	return cfg
}

// pushed returns a world in which a force, which may change, acts beside any other from outside.
func pushed(world sim.Config, force *r3.Vec) sim.Config {
	other := world.Outside
	world.Outside = func(now time.Duration) (all, torque r3.Vec) {
		if other != nil {
			all, torque = other(now)
		}
		return r3.Add(all, *force), torque
	}
	return world
}

// sensitivity returns the input's answer to each of an axis's tones, over that tone.
func (in *injection) sensitivity(axis int) []Response {
	circle, tones := unitCircle(), in.tones[axis]
	answers, injected := make([]complex128, len(tones)), make([]complex128, len(tones))
	for i := range in.samples {
		s := &in.samples[i]
		turns, length := in.turns(s.from), (s.until - s.from).Seconds()
		answer, given := length*flight.AxesOf(s.answer)[axis], length*s.injected[axis]
		for j, t := range tones {
			back := circle[-int(float64(t.cycles)*turns)&(circleSteps-1)]
			answers[j] += complex(answer*real(back), answer*imag(back))
			injected[j] += complex(given*real(back), given*imag(back))
		}
	}
	responses := make([]Response, len(tones))
	for j, t := range tones {
		responses[j] = Response{in.frequency(t.cycles), answers[j] / injected[j]}
	}
	return responses
}
