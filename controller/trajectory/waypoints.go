package trajectory

import (
	"math"
	"sort"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Waypoint is a setpoint to be met at a time. It holds a position or an attitude.
type Waypoint struct {
	flight.Setpoint
	Time time.Duration

	HasVelocity, HasAccel, HasRate bool // Velocity, Accel and Rate are stated
}

// Through returns the trajectory through two or more waypoints, in order of
// time, and how long it lasts. It rests at the last.
//
// Positions are joined by straight lines, or by the curves that meet their stated
// derivatives. Corners, those of the yaw too, are then rounded just enough for
// the limits on acceleration and jerk. That keeps the waypoints' timing, and cuts
// a corner rather than overshoot it. An abrupt start or end adds the time that rounding it takes.
// Attitudes turn steadily, the short way, from one to the next.
func Through(points []Waypoint, limits Limits) (Trajectory, time.Duration) {
	type leg struct {
		start time.Duration
		fly   Trajectory
	}
	var legs []leg
	start, end := points[0].Time, points[len(points)-1].Time
	for from, to := 0, 0; from < len(points); from = to {
		for to < len(points) && points[to].Hold == points[from].Hold {
			to++
		}
		if points[from].Hold != flight.HoldPosition {
			legs = append(legs, leg{points[from].Time, turning(points[from:to])})
			continue
		}
		fly, first, last := moving(points[from:to], &limits, from == 0, to == len(points))
		legs = append(legs, leg{points[from].Time, fly})
		start, end = min(start, first), max(end, last)
	}
	return func(t time.Duration) flight.Setpoint {
		at := start + max(0, min(t, end-start+time.Second))
		next := sort.Search(len(legs), func(i int) bool { return legs[i].start > at })
		return legs[max(0, next-1)].fly(at)
	}, end - start
}

// moving returns the trajectory through positions, on their own clock, and the
// times at which it leaves and reaches rest if it is to do so.
func moving(points []Waypoint, limits *Limits, fromRest, toRest bool) (fly Trajectory, start, end time.Duration) {
	origin := points[0].Time
	samples := make([]sample, len(points))
	for i := range points {
		p := &points[i]
		samples[i] = sample{time: (p.Time - origin).Seconds(), value: [3]r3.Vec{p.Position, p.Velocity, p.Accel}}
		switch {
		case p.HasVelocity && p.HasAccel:
			samples[i].high = acceleration
		case p.HasVelocity:
			samples[i].high = velocity
		}
	}
	path := newCurve(samples, limits.horizontal(), limits.vertical(), fromRest, toRest)

	yaw := points[0].Yaw
	for i := range points {
		yaw = nearestTurn(points[i].Yaw, yaw)
		samples[i] = sample{time: samples[i].time, value: [3]r3.Vec{{X: yaw}}}
	}
	heading := newCurve(samples, limits.heading(), limits.heading(), fromRest, toRest)
	return func(t time.Duration) flight.Setpoint {
		at := (t - origin).Seconds()
		place, yaw := path.at(at), heading.at(at)[0]
		sp := positionSetpoint(place[0], place[1], place[2])
		sp.Yaw, sp.YawRate = yaw[0], yaw[1]
		return sp
	}, origin - roundedUp(-min(path.start, heading.start)), points[len(points)-1].Time + roundedUp(max(path.end, heading.end)-samples[len(samples)-1].time)
}

// roundedUp keeps a duration short to print.
func roundedUp(seconds float64) time.Duration {
	return time.Duration(math.Ceil(seconds*10)) * time.Second / 10
}

// turning returns the trajectory through attitudes, on their own clock.
func turning(points []Waypoint) Trajectory {
	return func(at time.Duration) flight.Setpoint {
		next := max(1, sort.Search(len(points), func(i int) bool { return points[i].Time > at }))
		a := &points[next-1]
		sp := flight.Setpoint{Hold: a.Hold, Attitude: a.Attitude, Thrust: a.Thrust}
		if next == len(points) || at < a.Time {
			return sp
		}
		b := &points[next]
		span := (b.Time - a.Time).Seconds()
		share, turn := (at-a.Time).Seconds()/span, a.Attitude.To(b.Attitude).Log()
		sp.Attitude, sp.Thrust = a.Attitude.Mul(flight.Exp(r3.Scale(share, turn))), a.Thrust+share*(b.Thrust-a.Thrust)
		sp.Rate, sp.AngularAccel = r3.Scale(1/span, turn), flight.Toward(a.AngularAccel, b.AngularAccel, share)
		if a.HasRate && b.HasRate {
			sp.Rate = flight.Toward(a.Rate, b.Rate, share)
		}
		return sp
	}
}
