package offboard

import (
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

// coasting adds to a trajectory a velocity, m/s, that dies away smoothly over
// length, and so carries it on by half of velocity × length.
func coasting(tr trajectory.Trajectory, velocity r3.Vec, length time.Duration) trajectory.Trajectory {
	seconds := length.Seconds()
	return func(t time.Duration) flight.Setpoint {
		sp, x := tr(t), min(1, t.Seconds()/seconds)
		add := func(to *r3.Vec, share float64) { *to = r3.Add(*to, r3.Scale(share, velocity)) }
		add(&sp.Position, seconds*x*(1-x*x+x*x*x/2))
		add(&sp.Velocity, 1-x*x*(3-2*x))
		add(&sp.Accel, -6*x*(1-x)/seconds)
		if x < 1 {
			add(&sp.Jerk, (12*x-6)/(seconds*seconds))
		}
		return sp
	}
}

func coasted(velocity r3.Vec, length time.Duration) r3.Vec {
	return r3.Scale(length.Seconds()/2, velocity)
}

func hover(at trajectory.Pose) trajectory.Trajectory {
	return trajectory.Hover().Place(at.Position, at.Yaw)
}

// travel moves from rest to rest. A short way is flown slowly, or it would be a jolt.
func travel(from, to trajectory.Pose) (trajectory.Trajectory, time.Duration) {
	const (
		minSpeed      = 0.05 // m/s
		speedPerMetre = 1    // m/s for each metre of the way
	)
	return trajectory.Move(from, to, flight.Clamp(speedPerMetre*r3.Norm(r3.Sub(to.Position, from.Position)), minSpeed, travelSpeed))
}

// brake brings a moving vehicle to rest, and returns how long that takes and where it ends.
func brake(from trajectory.Pose, velocity r3.Vec) (trajectory.Trajectory, time.Duration, trajectory.Pose) {
	const deceleration = 2 // m/s², on average
	const shortest = 2     // s: the vehicle may be tilted the wrong way as it begins
	length := time.Duration(max(shortest, r3.Norm(velocity)/deceleration) * float64(time.Second))
	return coasting(hover(from), velocity, length), length, trajectory.Pose{Position: r3.Add(from.Position, coasted(velocity, length)), Yaw: from.Yaw}
}

// climb rises to a point. It starts at speed, to get clear of the ground before the wind can tip the vehicle.
func climb(from trajectory.Pose, to r3.Vec) (trajectory.Trajectory, time.Duration) {
	const start = 2 * time.Second
	velocity := r3.Vec{Z: -liftOffSpeed}
	rest, length := trajectory.Move(from, trajectory.Pose{Position: r3.Sub(to, coasted(velocity, start)), Yaw: from.Yaw}, travelSpeed)
	return coasting(rest, velocity, start), max(length, start)
}
