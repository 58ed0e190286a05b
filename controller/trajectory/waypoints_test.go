package trajectory

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func waypointAt(seconds float64, p r3.Vec) Waypoint {
	return Waypoint{Setpoint: flight.Setpoint{Hold: flight.HoldPosition, Position: p}, Time: duration(seconds)}
}

func square() []Waypoint {
	return []Waypoint{
		waypointAt(0, r3.Vec{}), waypointAt(4, r3.Vec{X: 8}), waypointAt(8, r3.Vec{X: 8, Y: 8}), waypointAt(12, r3.Vec{Y: 8}), waypointAt(16, r3.Vec{}),
	}
}

func stopAndGo() []Waypoint {
	points := []Waypoint{waypointAt(0, r3.Vec{}), waypointAt(3, r3.Vec{X: 3, Z: -1}), waypointAt(7, r3.Vec{Y: 2})}
	for i := range points {
		points[i].HasVelocity, points[i].Yaw = true, float64(2*i)
	}
	return points
}

func TestCornersAreRoundedWithinTheLimitsAndTheHull(t *testing.T) {
	descent := []Waypoint{waypointAt(0, r3.Vec{}), waypointAt(4, r3.Vec{Z: 12}), waypointAt(10, r3.Vec{Z: 12})}
	l := DefaultLimits()
	for name, points := range map[string][]Waypoint{"square": square(), "descent": descent} {
		tr, length := Through(points, l)
		last := points[len(points)-1]
		if start, end := tr(0), tr(length); flight.Length(start.Position)+flight.Length(start.Velocity)+distance(end.Position, last.Position)+flight.Length(end.Velocity) > 1e-9 {
			t.Errorf("%s goes from %+v to %+v", name, start, end)
		}
		if length < last.Time || length > last.Time+2*time.Second {
			t.Errorf("%s lasts %v", name, length)
		}
		for at := time.Duration(0); at < length; at += tick {
			sp := tr(at)
			p := sp.Position
			if min(p.X, p.Y, p.Z) < -1e-9 || max(p.X, p.Y, p.Z-4) > 8+1e-9 ||
				flight.Length(sp.Accel) > 1.001*l.Accel || sp.Accel.Z > 1.001*l.AccelDown || flight.Length(sp.Jerk) > 1.001*l.Jerk {
				t.Fatalf("%s at %v: %+v", name, at, sp)
			}
		}
	}
}

func TestSmoothWaypointsAreFlownAsTheyAre(t *testing.T) {
	want, _ := Move(Pose{}, Pose{r3.Vec{X: 6, Y: -3, Z: -2}, 2}, 4)
	const length = 7 * time.Second
	for _, c := range []struct {
		high               int
		every              time.Duration
		unit, place, accel float64 // to which the rows are rounded, and the tolerances
	}{
		{position, 10 * time.Millisecond, 1e-9, 0.004, 0.05},
		{position, 20 * time.Millisecond, 1e-3, 0.005, 0.15},
		{position, 100 * time.Millisecond, 1e-9, 0.006, 0.15},
		{position, 20 * time.Millisecond, 1e-2, 0.01, 1.5},
		{velocity, 10 * time.Millisecond, 1e-3, 0.002, 0.2},
		{acceleration, 100 * time.Millisecond, 1e-9, 1e-6, 1e-3},
	} {
		round := func(v r3.Vec) r3.Vec {
			return r3.Scale(c.unit, r3.Vec{X: math.Round(v.X / c.unit), Y: math.Round(v.Y / c.unit), Z: math.Round(v.Z / c.unit)})
		}
		var points []Waypoint
		for at := time.Duration(0); at <= length; at += c.every {
			p := Waypoint{Setpoint: want(at), Time: at + time.Hour, HasVelocity: c.high >= velocity, HasAccel: c.high >= acceleration}
			p.Position, p.Velocity = round(p.Position), round(p.Velocity)
			points = append(points, p)
		}
		tr, lasts := Through(points, DefaultLimits())
		if lasts != length {
			t.Errorf("%+v: it lasts %v", c, lasts)
		}
		for at := time.Duration(0); at < length; at += tick {
			if got, want := tr(at), want(at); distance(got.Position, want.Position) > c.place || distance(got.Accel, want.Accel) > c.accel || math.Abs(got.Yaw-want.Yaw) > 0.005 {
				t.Fatalf("%+v at %v: got %+v, want %+v", c, at, got, want)
			}
		}
	}
}

func TestWaypointsMeetTheirVelocities(t *testing.T) {
	// x = t³/10, which the cubic between two rows gives exactly.
	points := []Waypoint{waypointAt(0, r3.Vec{}), waypointAt(2, r3.Vec{X: 0.8})}
	points[0].HasVelocity, points[1].HasVelocity, points[1].Velocity.X = true, true, 1.2
	tr, _ := Through(points, DefaultLimits())
	if sp := tr(500 * time.Millisecond); math.Abs(sp.Position.X-0.0125)+math.Abs(sp.Velocity.X-0.075)+math.Abs(sp.Accel.X-0.3) > 1e-12 {
		t.Errorf("%+v", sp)
	}
}

func TestWaypointsOfBothKindsTurnTheShortWay(t *testing.T) {
	attitude := func(seconds, thrust float64, q flight.Rotation) Waypoint {
		return Waypoint{Setpoint: flight.Setpoint{Hold: flight.HoldAttitude, Attitude: q, Thrust: thrust}, Time: duration(seconds)}
	}
	points := []Waypoint{attitude(0, 10, flight.Level()), attitude(1, 20, flight.Rotation{Real: -0.8, Imag: -0.6}), waypointAt(2, r3.Vec{}), waypointAt(6, r3.Vec{X: 1})}
	points[2].Yaw, points[3].Yaw = 3, -3
	tr, _ := Through(points, DefaultLimits())
	sp, turn := tr(250*time.Millisecond), 2*math.Atan2(0.6, 0.8)
	if sp.Attitude.To(flight.FromEuler(turn/4, 0, 0)).Angle() > 1e-12 || math.Abs(sp.Rate.X-turn) > 1e-12 || sp.Thrust != 12.5 {
		t.Errorf("%+v", sp)
	}
	if sp := tr(4 * time.Second); sp.Hold != flight.HoldPosition || math.Abs(sp.Yaw-math.Pi)+math.Abs(sp.Position.X-0.5) > 1e-12 {
		t.Errorf("%+v", sp)
	}
}

func distance(a, b r3.Vec) float64 { return flight.Length(r3.Sub(a, b)) }
