package controller

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// rotorWatch notices, on motors, that a rotor has stopped giving thrust: the
// residual steps by just the moment that it was giving. No gust is both so large and so sudden.
type rotorWatch struct {
	moments [flight.MaxRotors]r3.Vec // rad/s² per N, body: of each rotor; zero for one that cannot be done without
	watched float64                  // s
	fast    r3.Vec                   // rad/s², body: the residual
	slow    r3.Vec                   // and as it was before
	usual   r3.Vec                   // (rad/s²)², by body axis: the mean square of their difference

	slowed    float64 // 1 less the slew guard's bandwidth factor, as it was before
	suspected float64 // s for which a loss has shown
	lost      int     // −1 for none
	before    r3.Vec  // the residual before the loss
}

func newRotorWatch(o *output) rotorWatch {
	w, a := rotorWatch{lost: -1}, &o.airframe
	r := &a.Rotors
	for i := range r.Count {
		if o.kind == flight.Torque && o.allocator.CanLose(i) {
			var one [flight.MaxRotors]float64
			one[i] = 1
			_, torque := r.Wrench(one)
			w.moments[i] = flight.Horizontal(a.Inertia.Divide(torque))
		}
	}
	return w
}

// observe takes the residual, the actuators' gain, one rotor's thrust as the allocator counts it, N,
// and the slew guard's bandwidth factor. It reports whether lost has changed.
func (w *rotorWatch) observe(dt float64, residual r3.Vec, gain flight.Axes, thrust, bandwidth float64) bool {
	const (
		fastLag  = 0.025 // s: the motors answer no faster
		slowLag  = 0.3   // s
		settling = 1     // s in which the first gust and the model's first errors pass
		enough   = 0.55  // of the rotor's moment, along it
		aslant   = 0.25  // of that, at most, across it
		strained = 0.12  // of slowed
		memory   = 2     // s, of the usual steps
		// A false alarm jolts the vehicle by a whole rotor's moment. Vibration and gusts give smaller steps, or briefer ones.
		deviations = 5    // of the usual steps
		lasting    = 0.03 // s
	)
	w.watched += dt
	w.fast = flight.Toward(w.fast, flight.Horizontal(residual), filter.Approach(dt, fastLag))
	w.slow = flight.Toward(w.slow, w.fast, filter.Approach(dt, slowLag))
	step := r3.Sub(w.slow, w.fast)
	unusual := step.X*step.X/w.usual.X+step.Y*step.Y/w.usual.Y > deviations*deviations
	// Motors that cannot follow their commands leave such steps too.
	w.slowed += filter.Approach(dt, slowLag) * (1 - bandwidth - w.slowed)
	unusual = unusual && w.slowed < strained
	w.usual = flight.Toward(w.usual, flight.AxesOf(step).Times(step), filter.Approach(dt, min(w.watched, memory)))
	if w.watched < settling {
		return false
	}
	share := func(rotor int, step r3.Vec) (along, across float64) {
		moment := r3.Scale(thrust, gain.Times(w.moments[rotor]))
		size := r3.Norm2(moment)
		return r3.Dot(step, moment) / size, math.Abs(r3.Cross(step, moment).Z) / size
	}
	if w.lost >= 0 {
		// The allocator no longer counts on the rotor, so if it does work, its moment is now left over.
		if along, _ := share(w.lost, r3.Sub(w.slow, w.before)); along < enough {
			return false
		}
		w.lost, w.watched = -1, 0
		return true
	}
	for rotor, moment := range w.moments {
		if moment == (r3.Vec{}) {
			continue
		}
		if along, across := share(rotor, step); along > enough && across < aslant*along && (unusual || w.suspected > 0) {
			w.suspected += dt
			if w.suspected < lasting {
				return false
			}
			w.lost, w.before, w.suspected = rotor, w.slow, 0
			return true
		}
	}
	w.suspected = 0
	return false
}
