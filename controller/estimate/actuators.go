package estimate

import (
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// IntegralLeak is in 1/s. It keeps the model of an autopilot's integral from drifting away
// from the real one, which cannot be seen. It is far below any loop's bandwidth.
const IntegralLeak = 0.2

// Actuators runs a [Model] beside the vehicle.
type Actuators struct {
	// Over the last step, rad/s² in the body frame. The input is Commanded less
	// Fed, each after its delay. Fed is zero on motors.
	Commanded, Fed r3.Vec
	Input          r3.Vec  // as it reached the motors
	Accel          r3.Vec  // that the motors gave
	Thrust         float64 // that they gave, as a share of their full thrust

	commands, feedback delayLine
	asked, measured    rateTerms
	slope              r3.Vec // rad/s², body: the rate loop's filtered derivative
	spun               r3.Vec // rad/s², body: the input through the motors' lag
	thrust             float64
}

// rateTerms is a rate loop's state for one of its two inputs, the command and the gyro.
type rateTerms struct {
	integral r3.Vec  // rad/s², body
	yaw      float64 // rad/s², after the yaw filter
}

func (t *rateTerms) input(dt float64, l *RateLoop, rate, more r3.Vec) r3.Vec {
	change := r3.Scale(dt, flight.AddScaled(l.I.Times(rate), -IntegralLeak, t.integral))
	input := r3.Add(r3.Add(l.P.Times(rate), more), flight.AddScaled(t.integral, 0.5, change))
	t.integral = r3.Add(t.integral, change)
	before := t.yaw
	t.yaw += filter.Approach(dt, l.YawLag) * (input.Z - t.yaw)
	if l.YawLag > dt {
		input.Z = (before + t.yaw) / 2
	}
	return input
}

// Advance holds a command for dt: an input on motors, and otherwise a body rate,
// with a share of the full thrust. The gyro went from before to after meanwhile.
func (a *Actuators) Advance(dt float64, p *Plant, m *Model, command r3.Vec, thrust float64, before, after r3.Vec) {
	a.Commanded, a.Fed = command, r3.Vec{}
	if l := &p.RateLoop; p.Inner {
		slope := a.slope
		a.slope = flight.Toward(slope, r3.Scale(1/dt, r3.Sub(after, before)), filter.Approach(dt, l.DerivativeLag))
		a.Commanded = a.asked.input(dt, l, command, l.FF.Times(command))
		a.Fed = a.measured.input(dt, l, flight.Toward(before, after, 0.5), l.D.Times(flight.Toward(slope, a.slope, 0.5)))
	}
	a.commands.push(dt, a.Commanded, thrust)
	a.Input, _ = a.commands.mean(m.Delay, dt)
	if p.Inner {
		a.feedback.push(dt, a.Fed, 0)
		fed, _ := a.feedback.mean(m.InnerDelay, dt)
		a.Input = r3.Sub(a.Input, fed)
	}
	share, spun := filter.Approach(dt, m.Lag), a.spun
	a.spun = flight.Toward(spun, a.Input, share)
	a.Accel = flight.Toward(spun, a.spun, 0.5)
	a.Accel.Z += m.YawLead * (a.spun.Z - spun.Z) / dt
	a.Accel = m.Gain.Times(a.Accel)

	// The accelerometer is not behind the gyro's filter.
	_, arriving := a.commands.mean(max(0, m.Delay-p.GyroLag), dt)
	a.thrust += share * (arriving - a.thrust)
	a.Thrust = a.thrust
}

// Rest sets the model as if the vehicle had always turned at rate, as commanded, on this share of its full thrust.
func (a *Actuators) Rest(p *Plant, rate r3.Vec, thrust float64) {
	steady := p.RateLoop.P.Times(rate)
	a.asked, a.slope, a.spun, a.thrust, a.Thrust = rateTerms{yaw: steady.Z}, r3.Vec{}, r3.Vec{}, thrust, thrust
	a.measured = a.asked
	a.commands.rest(steady, thrust)
	a.feedback.rest(steady, 0)
}

// delayLine keeps past values, each with how long it was held. Its index wraps by itself.
type delayLine struct {
	past [256]struct {
		input        r3.Vec
		thrust, held float64
	}
	newest uint8
}

func (d *delayLine) push(dt float64, input r3.Vec, thrust float64) {
	d.newest++
	entry := &d.past[d.newest]
	entry.input, entry.thrust, entry.held = input, thrust, dt
}

// rest makes it as if these values had always held.
func (d *delayLine) rest(input r3.Vec, thrust float64) { d.push(0, input, thrust) }

// mean returns the mean of what came out of a delay during the last dt.
func (d *delayLine) mean(delay, dt float64) (input r3.Vec, thrust float64) {
	need := dt
	for age := uint8(0); ; age++ {
		entry := &d.past[d.newest-age]
		used := entry.held - delay
		last := used >= need || entry.held == 0 || int(age) == len(d.past)-1
		if last {
			used = need
		}
		if used <= 0 {
			delay = -used
			continue
		}
		input, thrust = flight.AddScaled(input, used/dt, entry.input), thrust+used/dt*entry.thrust
		if last {
			return input, thrust
		}
		delay, need = 0, need-used
	}
}

// Gyroscopic returns the angular acceleration that a torque must add for a
// spinning body to keep its rate, rad/s².
func Gyroscopic(inertia flight.Axes, rate r3.Vec) r3.Vec {
	return inertia.Divide(r3.Cross(rate, inertia.Times(rate)))
}
