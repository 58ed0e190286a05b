package sim

import (
	"math"
	"slices"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// motors is the delay line and the first-order lag between a command and the rotors.
type motors struct {
	speed   flight.Motors
	count   int
	idle    float64         // over the maximum speed
	slew    float64         // the most that a command changes in a step
	history []flight.Motors // a ring of the commands still on their way
	newest  int
}

func newMotors(rotors *flight.Rotors, wholeSteps int, slew float64) motors {
	return motors{count: rotors.Count, slew: slew, idle: rotors.MinSpeed / rotors.MaxSpeed, history: make([]flight.Motors, wholeSteps+2)}
}

// fill makes it as if speed had always been commanded.
func (m *motors) fill(speed float64) {
	for i := range m.count {
		m.speed[i] = speed
	}
	for i := range m.history {
		m.history[i] = m.speed
	}
}

func (m *motors) push(command *flight.Motors) {
	last := m.commanded(0)
	m.newest++
	if m.newest == len(m.history) {
		m.newest = 0
	}
	next := &m.history[m.newest]
	*next = *command
	if m.slew < 1 && m.running(next) {
		for i, speed := range next[:m.count] {
			next[i] = flight.Clamp(stoppedIfNaN(speed), stoppedIfNaN(last[i])-m.slew, stoppedIfNaN(last[i])+m.slew)
		}
	}
}

// stoppedIfNaN reads NaN as PX4 means it.
func stoppedIfNaN(speed float64) float64 { return px4loop.Or(speed, 0) }

func (m *motors) running(command *flight.Motors) bool {
	return slices.ContainsFunc(command[:m.count], func(speed float64) bool { return speed > 0 })
}

// commanded returns the command of age steps ago.
func (m *motors) commanded(age int) *flight.Motors {
	i := m.newest - age
	if i < 0 {
		i += len(m.history)
	}
	return &m.history[i]
}

// target writes the speeds that the command of age steps ago leads to, unless it stops the motors.
func (m *motors) target(target *flight.Motors, age int) {
	command := m.commanded(age)
	if !m.running(command) {
		return
	}
	for i, speed := range command[:m.count] {
		target[i] = flight.Clamp(stoppedIfNaN(speed), m.idle, 1)
	}
}

// advance solves the lag exactly, and writes the speeds' means and changes over the substep.
func (m *motors) advance(step *substep, target, mean, change *flight.Motors) {
	const arrived = 1e-12 // a gap left to decay for ever turns subnormal, and slow
	for i, before := range m.speed[:m.count] {
		// A branch on the gap's sign would be mispredicted half the time.
		gap := before - target[i]
		lag := &step.lags[math.Float64bits(gap)>>63]
		if math.Abs(gap) < arrived {
			gap = 0
		}
		mean[i], m.speed[i] = target[i]+lag.mean*gap, target[i]+lag.end*gap
		change[i] = m.speed[i] - before
	}
}

// motorLag is the share of a speed error that is left at the end of a substep,
// and on average over it.
type motorLag struct{ end, mean float64 }

func newMotorLag(length, timeConstant float64) motorLag {
	x := length / timeConstant
	return motorLag{end: math.Exp(-x), mean: -math.Expm1(-x) / x}
}
