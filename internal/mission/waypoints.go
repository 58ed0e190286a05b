package mission

import (
	"fmt"
	"math"
	"sort"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Rows that are further apart than these allow hold a mistake.
const (
	maxSpeed   = 20 // m/s
	maxTurning = 6  // rad/s
)

// waypoint is one row of a trajectory file.
type waypoint struct {
	flight.Setpoint
	time  time.Duration
	paced bool // the row gave its own velocity, or its own body rate
}

// reaches names a jump from w to next that cannot be flown.
func (w *waypoint) reaches(next *waypoint) error {
	seconds := (next.time - w.time).Seconds()
	turn := max(w.Attitude.To(next.Attitude).Angle(), math.Abs(math.Remainder(next.Yaw-w.Yaw, 2*math.Pi)))
	switch way := r3.Norm(r3.Sub(next.Position, w.Position)); {
	case way > maxSpeed*seconds:
		return fmt.Errorf("the position jumps by %.2f m in %g s, which is over %d m/s", way, seconds, maxSpeed)
	case turn > maxTurning*seconds:
		return fmt.Errorf("the attitude or heading jumps by %.0f° in %g s, which is over %d rad/s: angles are in radians", turn/flight.Degree, seconds, maxTurning)
	}
	return nil
}

type waypoints []waypoint

// complete moves the first row to the origin, and finds the velocities that were not given.
func (w waypoints) complete() {
	first := w[0]
	for i := range w {
		w[i].time, w[i].Position = w[i].time-first.time, r3.Sub(w[i].Position, first.Position)
	}
	slope := func(i int) flight.Axes {
		return flight.AxesOf(r3.Scale(1/(w[i+1].time-w[i].time).Seconds(), r3.Sub(w[i+1].Position, w[i].Position)))
	}
	for i := 1; i < len(w)-1; i++ {
		if w[i].paced {
			continue
		}
		// The harmonic mean (Fritsch and Butland) never carries the path beyond its rows.
		var velocity flight.Axes
		for axis, before := range slope(i - 1) {
			if after := slope(i)[axis]; before*after > 0 {
				velocity[axis] = 2 * before * after / (before + after)
			}
		}
		w[i].Velocity = velocity.Vec()
	}
}

// at joins positions by cubics, attitudes by the shortest turn, and the rest by lines.
func (w waypoints) at(t time.Duration) flight.Setpoint {
	i := sort.Search(len(w)-2, func(i int) bool { return w[i+1].time > t })
	a, b := &w[i], &w[i+1]
	h := (b.time - a.time).Seconds()
	x := max(0, min(1, (t-a.time).Seconds()/h))
	between := func(from, to r3.Vec) r3.Vec { return r3.Add(from, r3.Scale(x, r3.Sub(to, from))) }

	sp := flight.Setpoint{Hold: a.Hold, Attitude: a.Attitude}
	if a.Hold == flight.HoldAttitude {
		turn := a.Attitude.To(b.Attitude).Log()
		sp.Attitude, sp.Thrust = a.Attitude.Mul(flight.Exp(r3.Scale(x, turn))), a.Thrust+x*(b.Thrust-a.Thrust)
		sp.Rate, sp.AngularAccel = r3.Scale(1/h, turn), between(a.AngularAccel, b.AngularAccel)
		if a.paced && b.paced {
			sp.Rate = between(a.Rate, b.Rate)
		}
		return sp
	}
	way, turn := r3.Sub(b.Position, a.Position), math.Remainder(b.Yaw-a.Yaw, 2*math.Pi)
	blend := func(ofWay, ofFirst, ofSecond float64) r3.Vec {
		return r3.Add(r3.Scale(ofWay, way), r3.Add(r3.Scale(ofFirst, a.Velocity), r3.Scale(ofSecond, b.Velocity)))
	}
	sp.Position = r3.Add(a.Position, blend(x*x*(3-2*x), h*x*(1-x)*(1-x), h*x*x*(x-1)))
	sp.Velocity = blend(6*x*(1-x)/h, (1-x)*(1-3*x), x*(3*x-2))
	sp.Accel, sp.Jerk = between(a.Accel, b.Accel), between(a.Jerk, b.Jerk)
	sp.Yaw, sp.YawRate = a.Yaw+x*turn, turn/h
	return sp
}
