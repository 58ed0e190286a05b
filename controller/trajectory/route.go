package trajectory

import (
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	routeSpeed   = 12  // m/s: PX4's default MPC_XY_VEL_MAX
	routeClimb   = 3   // m/s: its MPC_Z_V_AUTO_UP
	routeDescent = 1.5 // m/s: its MPC_Z_V_AUTO_DN
	routeYawRate = 0.8 // rad/s: what a large vehicle can follow
	// The vehicle stops where rounding a corner would miss it by more than this, m.
	routeTolerance = 0.05
	// Legs that take less than this, s, are steps of a dense path, whose corners are not places to reach.
	denseLeg = 0.25
	// cornerCut is how far rounding misses a corner, over its width and its step in velocity.
	cornerCut = 0.062
)

// Leg is a straight flight to a pose.
type Leg struct {
	To    Pose
	Speed float64 // m/s, at most
	Wait  float64 // s, on arrival
}

// Route gives times to legs that have none, for [Through]. It starts at the first
// leg's pose, and stops at each corner for as long as it takes to reach it. It
// reports false if the route would last longer than longest.
func Route(legs []Leg, limits Limits, longest time.Duration) ([]Waypoint, bool) {
	var points []Waypoint
	var now float64 // s
	pass := func(pose Pose, after float64) {
		if now += after; now <= longest.Seconds() && (len(points) == 0 || duration(now) > points[len(points)-1].Time) {
			sp := flight.Setpoint{Hold: flight.HoldPosition, Attitude: flight.Level(), Position: pose.Position, Yaw: pose.Yaw}
			points = append(points, Waypoint{Setpoint: sp, Time: duration(now)})
		}
	}
	from := legs[0].To
	pass(from, 0)

	var arriving r3.Vec         // m/s, of the last leg that moved
	var arrived, lasted float64 // s: when it ended, and how long it took
	for _, leg := range legs {
		seconds := leg.seconds(from)
		if way := r3.Sub(leg.To.Position, from.Position); way != (r3.Vec{}) {
			leaving := r3.Scale(1/seconds, way)
			turn := r3.Sub(leaving, arriving)
			if lasted > 0 && max(lasted, seconds) >= denseLeg && cornerCut*limits.rounding(turn)*flight.Length(turn) > routeTolerance {
				// Braking and starting are each spread about their instant, so half of each falls in the stop.
				pass(from, max(0, (limits.rounding(arriving)+limits.rounding(leaving))/2-(now-arrived)))
			}
			arriving, arrived, lasted = leaving, now+seconds, seconds
		}
		pass(leg.To, seconds)
		pass(leg.To, leg.Wait)
		from = leg.To
	}
	return points, now <= longest.Seconds()
}

// seconds returns the least time that the leg takes at a steady speed.
func (leg *Leg) seconds(from Pose) float64 {
	way, turn := r3.Sub(leg.To.Position, from.Position), math.Remainder(leg.To.Yaw-from.Yaw, 2*math.Pi)
	return max(flight.Length(way)/min(leg.Speed, routeSpeed), way.Z/routeDescent, -way.Z/routeClimb, math.Abs(turn)/routeYawRate)
}

// rounding returns the time, s, over which [Through] spreads a step in velocity.
func (l *Limits) rounding(change r3.Vec) float64 {
	across, down := l.horizontal(), l.vertical()
	return max(across.easing(horizontal(change)), down.easing(r2.Vec{X: change.Z}))
}
