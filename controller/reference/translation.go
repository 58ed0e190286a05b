package reference

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

const (
	// thrustDelay is about that of a vehicle's motors, s.
	thrustDelay = 0.06
	// planDelay smooths a planner's steps, s, at ten setpoints a second or more.
	planDelay = 0.16
	// planLead makes up for that, and for the mean age of a setpoint, s.
	planLead = planDelay + 0.01
	// leastAttitudeGain, 1/s, keeps the lag of the tilt finite.
	leastAttitudeGain = 0.1
)

// translation is the ideal vehicle under PX4's position loop.
type translation struct {
	loop     px4loop.Position
	position r3.Vec      // m, world
	velocity r3.Vec      // m/s, world
	integral flight.Axes // m/s², world: how much of the drag PX4's integral has found

	// The acceleration, m/s² in the world frame, has these parts.
	lagged    lags   // as late as PX4's loops make it; across, what the tilt gives at a hover's thrust
	led       lags   // a planner's, with no lag
	windAccel r3.Vec // that the tilt spends against the air
}

func newTranslation(position, velocity, accel r3.Vec) translation {
	return translation{position: position, velocity: velocity, lagged: resting(accel)}
}

// step flies to a goal. Of planned, which is part of the goal's acceleration, a share
// is flown with no lag. The acceleration against the wind, m/s², uses up some of the tilt.
func (t *translation) step(v *Vehicle, dt float64, goal flight.Target, planned r3.Vec, share float64, windAccel r3.Vec) {
	g, led := v.gains, r3.Scale(share, flight.Shorten(planned, flight.Gravity*v.gains.MaxThrottle))
	if led.Z > 0 { // the same push then takes more tilt
		g.Tilt = math.Atan(math.Tan(g.Tilt) * max(0, 1-led.Z/flight.Gravity))
	}
	// PX4's derivative term would take a sixth off what was planned.
	goal.Accel = r3.Add(r3.Add(px4loop.Stated(goal.Accel), g.Derivative.Times(led)), r3.Sub(windAccel, t.drag(v, dt, &goal, share)))
	thrust := t.loop.Step(&g, dt, &goal, t.position, t.velocity, 1)
	asked := r3.Scale(flight.Gravity, r3.Vec{X: -thrust.X / thrust.Z, Y: -thrust.Y / thrust.Z, Z: 1 + thrust.Z})
	asked, t.windAccel = r3.Sub(asked, r3.Add(windAccel, led)), windAccel

	attitudeGain, rateLoop := max(leastAttitudeGain, (g.Attitude[0]+g.Attitude[1])/2), (v.rateLoop[0]+v.rateLoop[1])/2
	across := flight.Horizontal(t.lagged.derivative(0))
	across = r3.Add(across, flight.Shorten(r3.Sub(flight.Horizontal(asked), across), flight.Gravity*min(g.RateLimit[0], g.RateLimit[1])/attitudeGain))

	steps := math.Ceil(dt / substep)
	for range int(steps) {
		h, first := dt/steps, 1/attitudeGain
		for axis, input := range [...]float64{across.X, across.Y} {
			t.lagged[axis].follow(h, input, first, first/rateLoop, first*motorShare/(rateLoop*rateLoop))
		}
		t.lagged[2].delay(h, asked.Z, thrustDelay)
		for axis, input := range flight.AxesOf(led) {
			t.led[axis].delay(h, input, planDelay)
		}
		before := t.velocity
		t.velocity = flight.AddScaled(before, h, t.accel()[0])
		t.position = flight.AddScaled(t.position, h/2, r3.Add(before, t.velocity))
	}
}

// drag returns what still air takes, m/s², beyond what PX4's integral has made up for. Programs rely on it:
// one that asks for no acceleration would otherwise coast for ever. The integral never passes the drag,
// since our law removes all else that it is there for. A planner's share meets none.
func (t *translation) drag(v *Vehicle, dt float64, goal *flight.Target, share float64) r3.Vec {
	closing := v.gains.Position.Times(r3.Sub(goal.Position, t.position))
	velocityError := flight.AxesOf(r3.Sub(r3.Add(px4loop.Stated(closing), px4loop.Stated(goal.Velocity)), t.velocity))
	drag, position, velocity := flight.AxesOf(r3.Scale((1-share)*v.drag, t.velocity)), flight.AxesOf(closing), flight.AxesOf(goal.Velocity)
	for axis, whole := range drag {
		found := flight.Clamp(t.integral[axis]+dt*v.integral[axis]*velocityError[axis], min(0, whole), max(0, whole))
		if math.IsNaN(position[axis]) && math.IsNaN(velocity[axis]) {
			found = 0
		}
		t.integral[axis], drag[axis] = found, whole-found
	}
	return drag.Vec()
}

// accel returns the acceleration and its two derivatives. More thrust pushes harder along the same tilt,
// as on PX4. Holding the push steady would jolt the tilt at each step in height.
func (t *translation) accel() (a [3]r3.Vec) {
	for n := range a {
		a[n] = r3.Add(t.lagged.derivative(n), flight.AddScaled(t.led.derivative(n), planLead, t.led.derivative(n+1)))
	}
	push := func(n int) r3.Vec { return r3.Scale(-1/flight.Gravity, flight.Horizontal(t.lagged.derivative(n))) }
	whole, sink := flight.AddScaled(push(0), -1/flight.Gravity, t.windAccel), &t.lagged[2]
	a[0] = flight.AddScaled(a[0], sink[0], whole)
	a[1] = flight.AddScaled(flight.AddScaled(a[1], sink[1], whole), sink[0], push(1))
	a[2] = flight.AddScaled(flight.AddScaled(flight.AddScaled(a[2], sink[2], whole), 2*sink[1], push(1)), sink[0], push(2))
	return a
}

func (t *translation) setpoint() flight.Setpoint {
	a := t.accel()
	return flight.Setpoint{
		Hold: flight.HoldPosition, Attitude: flight.Level(),
		Position: t.position, Velocity: t.velocity, Accel: a[0], Jerk: a[1], Snap: a[2],
	}
}
