package sim

import (
	"math"

	"github.com/flightctl/flightctl/flight"
)

// motors is the delay line and the first-order lag between a command and the rotors.
type motors struct {
	speed   flight.Motors
	count   int
	idle    float64         // over the maximum speed
	history []flight.Motors // a ring of the commands still on their way
	newest  int
}

func newMotors(rotors *flight.Rotors, wholeSteps int) motors {
	return motors{count: rotors.Count, idle: rotors.MinSpeed / rotors.MaxSpeed, history: make([]flight.Motors, wholeSteps+2)}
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

func (m *motors) push(command flight.Motors) {
	if m.newest++; m.newest == len(m.history) {
		m.newest = 0
	}
	m.history[m.newest] = command
}

// commanded returns the command of age steps ago.
func (m *motors) commanded(age int) flight.Motors {
	i := m.newest - age
	if i < 0 {
		i += len(m.history)
	}
	return m.history[i]
}

// target returns the speeds that the command of age steps ago leads to. NaN,
// which is how PX4 stops a motor, counts as zero.
func (m *motors) target(age int) flight.Motors {
	target, running := m.commanded(age), false
	for i, speed := range target[:m.count] {
		running = running || speed > 0
		switch {
		case speed > 1:
			target[i] = 1
		case speed < m.idle || math.IsNaN(speed):
			target[i] = m.idle
		}
	}
	if !running {
		return flight.Motors{}
	}
	return target
}

// advance solves the lag exactly, and returns the mean speeds over the substep.
func (m *motors) advance(step *substep, target *flight.Motors) (mean flight.Motors) {
	const arrived = 1e-12 // a gap left to decay for ever turns subnormal, and slow
	for i := range m.count {
		gap, lag := m.speed[i]-target[i], step.up
		if gap > 0 {
			lag = step.down
		}
		if math.Abs(gap) < arrived {
			gap = 0
		}
		mean[i], m.speed[i] = target[i]+lag.mean*gap, target[i]+lag.end*gap
	}
	return mean
}

// motorLag is the share of a speed error that is left at the end of a substep,
// and on average over it.
type motorLag struct{ end, mean float64 }

func newMotorLag(length, timeConstant float64) motorLag {
	x := length / timeConstant
	return motorLag{end: math.Exp(-x), mean: -math.Expm1(-x) / x}
}
