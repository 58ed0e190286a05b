package main

import (
	"errors"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

// What the policy was trained on, as PX4's mc_raptor module gives it.
const (
	trainedStep      = 0.01 // s
	maxPositionError = 0.5  // m, on each axis
	maxVelocityError = 1    // m/s
)

// motorOf gives PX4's index for each action: front right, rear right, rear left, front left.
var motorOf = [outputs]int{0, 3, 1, 2}

// policy is RAPTOR as a [law.Policy]. As in PX4, it answers every sample, and its
// memory advances at the rate of its training.
type policy struct {
	law.NoCorrection
	network *network
	idle    float64 // a rotor's least speed over its maximum

	flying   bool
	attitude flight.Rotation // as estimated

	memory   memory
	due      float64          // s since the memory was due to advance
	last     [outputs]float64 // action
	previous [outputs]float64 // the mean action since the memory advanced
	actions  int              // in that mean
}

// isQuadX tells an X from a plus, whose first rotor is abeam.
func isQuadX(r *flight.Rotors) bool {
	const leastArm = 1e-3 // m
	return r.Count == outputs && r.Spins == flight.QuadXSpins() && r.Positions[0][0] > leastArm && r.Positions[0][1] > leastArm
}

func newPolicy(n *network, cfg law.Config) (law.Law, error) {
	rotors := &cfg.Airframe.Rotors
	if cfg.Output != flight.Torque || !isQuadX(rotors) {
		return nil, errors.New("raptor commands the motors of a quad X, and nothing else")
	}
	return &policy{network: n, memory: n.initial, idle: rotors.MinSpeed / rotors.MaxSpeed}, nil
}

// Command leaves all but position setpoints to the baseline.
func (p *policy) Command(s *law.Situation) (cmd flight.Command, ok bool) {
	p.flying = s.Setpoint.Hold == flight.HoldPosition
	if !p.flying {
		return cmd, false
	}
	p.attitude = s.Attitude
	p.actions++
	for i, action := range p.last {
		p.previous[i] += (action - p.previous[i]) / float64(p.actions)
	}
	observation := p.observe(s)
	action, next := p.network.step(&observation, p.memory)
	p.due += s.Step
	if p.due >= trainedStep-s.Step/2 {
		p.memory, p.due, p.actions = next, min(p.due-trainedStep, trainedStep), 0
	}
	for i := range action {
		p.last[i] = flight.Clamp(action[i], -1, 1)
		cmd.Motors[motorOf[i]] = p.idle + (1-p.idle)*(p.last[i]+1)/2
	}
	return cmd, true
}

// Report gives the policy's own attitude as its target. It follows no other, and
// must not be judged to have crashed for straying from the baseline's.
func (p *policy) Report(status *flight.Status) {
	if p.flying {
		status.Target = p.attitude
	}
}

// observe expresses the situation in the frame of the wanted heading, with z up
// and the body forward-left-up.
func (p *policy) observe(s *law.Situation) (o [inputs]float64) {
	heading := flight.FromEuler(0, 0, s.Setpoint.Yaw)
	zUp := func(v r3.Vec) flight.Axes { return flight.Axes{v.X, -v.Y, -v.Z} }
	position, velocity, rate := zUp(heading.ToBody(s.PositionError)), zUp(heading.ToBody(s.VelocityError)), zUp(s.State.Rate)
	attitude := heading.To(s.State.Attitude)
	for i, bodyAxis := range [...]r3.Vec{{X: 1}, {Y: -1}, {Z: -1}} {
		o[i] = flight.Clamp(position[i], -maxPositionError, maxPositionError)
		for row, part := range zUp(attitude.ToWorld(bodyAxis)) {
			o[3+3*row+i] = part
		}
		o[12+i] = flight.Clamp(velocity[i], -maxVelocityError, maxVelocityError)
		o[15+i] = rate[i]
	}
	copy(o[18:], p.previous[:])
	return o
}
