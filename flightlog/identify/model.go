package identify

import (
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/sim"
)

// Model turns a log's commands into the acceleration that they should give. What is
// left of the measured acceleration is the disturbance. A fitted model has seen
// the whole log, and serves every predictor alike.
type Model struct {
	Input         Input       `json:"command"`
	Effectiveness flight.Axes `json:"effectiveness"` // rad/s² per unit of Input
	Basis         [3]Basis    `json:"basis"`         // of each effectiveness
	Lag           float64     `json:"motor_lag_s"`
	Delay         float64     `json:"delay_s"`
	TimingBasis   Basis       `json:"timing_basis"`

	// Airframe has the model's lag and delay and, if a multirotor can, its effectiveness.
	Airframe flight.Airframe `json:"-"`

	// The signals that hold the commands, in the unit of Input where the log has that, and the body rate.
	Command, Rate flight.Signal `json:"-"`

	id *Identification
}

// Fit is [Run] for those who need only the best value of each estimate. It refuses
// a log that is too slow to show the motors' response.
func Fit(t *trace.Trace, base flight.Airframe) (*Model, error) {
	from, err := chooseSource(t)
	if err != nil {
		return nil, err
	}
	if from.sparse {
		return nil, from.tooSlow(t)
	}
	id, err := Run(t, base)
	if err != nil {
		return nil, err
	}
	v := id.vehicle
	m := &Model{
		Input: id.Input, Lag: id.Lag.Value, Delay: id.Delay.Value, TimingBasis: id.LagPlusDelay.Basis,
		Command: v.command, Rate: v.loggedRate, id: id,
	}
	if id.Input == PhysicalTorque {
		m.Command = flight.SignalTorque
	}
	for axis, e := range id.effectiveness {
		m.Effectiveness[axis], m.Basis[axis] = e.Value, e.Basis
	}
	if m.Airframe, err = id.Airframe(Size{}); err != nil {
		// Disturbances are accelerations, so of the airframe only the timing must be right.
		m.Airframe = base
		m.Airframe.Rotors.LagUp, m.Airframe.Rotors.LagDown, m.Airframe.Loop.Delay = m.Lag, m.Lag, m.Delay
	}
	if id.Input == RotorSpeed {
		m.Lag, m.Delay, m.TimingBasis = 0, v.motors.delay, m.Basis[0] // the speeds are past the motors
	}
	return m, nil
}

// Actuators follows a log's commands through a [Model], frame by frame. It knows
// no command before its time, and takes the same memory for any length of log.
type Actuators struct {
	id     *Identification
	model  motors
	rotors rotors
	loop   *sim.RateLoop // nil unless the log's commands go through one
	steps  int           // of the rate loop, in a frame

	speeds    series // commanded, and not yet past the delay
	setpoints series // of the rate loop and its throttle, likewise
	rate      r3.Vec // rad/s, of the frame before
	now       float64
	patience  float64 // s, after which a command is stale
	started   bool
}

// Actuators returns a model at rest, for one pass over the frames of [Model.Rate].
func (m *Model) Actuators() *Actuators {
	v := m.id.vehicle
	a := &Actuators{id: m.id, model: v.motors, speeds: newSeries(v.rotors.Count), setpoints: newSeries(4), patience: longestStep * v.commandStep}
	switch v.command {
	case flight.SignalRateSetpoint:
		a.steps = rateLoopSteps(v.commandStep)
		a.loop = v.autopilot(v.commandStep / float64(a.steps))
	case flight.SignalTorqueCommand:
		a.loop = v.autopilot(v.commandStep)
	}
	if v.thinned {
		// Holding a command until the next that was logged is itself a delay, and the filtered rate is later than the gyro.
		a.model.delay -= (v.commandStep - v.motion.step) / 2
		if m.Rate == flight.SignalRate {
			a.model.delay += filterDelay(v.px4.GyroCutoff) - v.motion.step/2
		}
	}
	a.model.delay = max(0, a.model.delay+filterDelay(v.gyroCutoff))
	return a
}

// Step takes the next frame, whose body rate was measured at a time. It returns the
// means since the frame before of the angular acceleration, rad/s², and the thrust
// over the mass, m/s², that the commands gave. It returns false while there are none.
func (a *Actuators) Step(at time.Duration, f *trace.Frame) (angular r3.Vec, thrust float64, ok bool) {
	v, now := a.id.vehicle, at.Seconds()
	dt := now - a.now
	ok = a.started && dt > 0 && dt < max(a.patience, longestStep*v.motion.step)
	if ok {
		angular, thrust = a.advance(now)
	}
	a.now = now
	if !ok && dt != 0 {
		a.started = false
	}
	command, logged := f.Get(v.command)
	if !logged || (f.Time-command.Time).Seconds() > a.patience || floats.HasNaN(command.Value[:len(v.log[v.command].parts)]) {
		a.started = false
		return angular, thrust, false
	}
	if f.Fresh[v.command] || !a.started {
		a.take(f, max(now-a.patience, command.Time.Seconds()), command.Value)
	}
	return angular, thrust, ok
}

func (a *Actuators) advance(until float64) (angular r3.Vec, thrust float64) {
	v, dt := a.id.vehicle, until-a.now
	thrusts, changes := a.rotors.row(&a.model, &a.speeds, until)
	a.rotors.next -= a.speeds.dropBefore(a.rotors.next - 1)
	var turn flight.Axes
	for axis, e := range a.id.fitted {
		turn[axis] = e * floats.Dot(v.unmix[axis][:], thrusts[:]) / v.thrustSlope()
	}
	turn[2] += a.id.spinUp * floats.Dot(v.unmix[2][:], changes[:]) * slope(v.throttleCurve, v.hoverSpeed) / dt
	return turn.Vec(), flight.Gravity * floats.Sum(thrusts[:]) / float64(v.rotors.Count) / flight.ThrustCurve(a.model.curve, v.hoverSpeed)
}

// take queues the speeds that a command asks for.
func (a *Actuators) take(f *trace.Frame, time float64, command flight.Motors) {
	v := a.id.vehicle
	throttle, _ := f.Get(flight.SignalThrottle)
	switch v.command {
	case flight.SignalRateSetpoint:
		rate, _ := f.Get(v.rate)
		if !a.started {
			a.rate = rate.Vec()
			a.setpoints.dropBefore(a.setpoints.len())
		}
		a.setpoints.add(time, append(command[:3], throttle.Value[0]))
		step := v.commandStep / float64(a.steps)
		for i := range a.steps {
			at := a.now + float64(i)*step
			wanted := a.setpoints.held([]float64{at - v.late}, step)
			a.queue(at, a.loop.Step(wanted.vec(0), wanted.parts[3][0], ahead(rate.Vec(), a.rate, i, a.steps), !f.Free))
		}
		a.rate = rate.Vec()
		a.setpoints.dropBefore(a.setpoints.latest(a.now - v.late))
	case flight.SignalTorqueCommand:
		a.queue(time, a.loop.Allocate(flight.Axes(command[:3]), throttle.Value[0]))
	case flight.SignalTorque:
		thrust, _ := f.Get(flight.SignalThrust)
		a.queue(time, v.allocated(thrust.Value[0], flight.Axes(command[:3]).Vec()))
	default:
		for i, logged := range command[:v.rotors.Count] {
			command[i] = v.speedOf(logged)
		}
		a.queue(time, command)
	}
}

func (a *Actuators) queue(time float64, speeds flight.Motors) {
	if !a.started {
		a.speeds.dropBefore(a.speeds.len())
	}
	if n := a.speeds.len(); n == 0 || time > a.speeds.times[n-1] {
		a.speeds.add(time, speeds[:])
	}
	if !a.started {
		a.rotors, a.started = restingRotors(&a.speeds, a.now), true
	}
}
