package flightlog

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sort"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/schema"
)

// Limits on a trajectory file.
const (
	maxWaypoints      = 250000
	maxTrajectoryTime = 24 * time.Hour
)

// waypoint is one row of a trajectory file.
type waypoint struct {
	flight.Setpoint
	at                   time.Duration
	hasVelocity, hasRate bool
}

type waypoints []waypoint

// LoadTrajectory reads setpoints from a CSV file with a time column and the
// setpoint columns of flightctl's schema, and returns them with their duration.
// Time counts from the first row. Between rows the trajectory is interpolated,
// and after the last it rests there. Since it will be flown, any row that cannot
// be read is an error.
func LoadTrajectory(path string) (trajectory.Trajectory, time.Duration, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	points, err := readWaypoints(file)
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	return points.setpoint, points[len(points)-1].at - points[0].at, nil
}

func readWaypoints(stream io.Reader) (waypoints, error) {
	var header *schema.Header
	t, err := openTable(stream, func(cells []string) (known int, err error) {
		header, known, err = bindSchema(cells, (*schema.Header).RequireSetpoint)
		return known, err
	})
	if err != nil {
		return nil, err
	}
	var points waypoints
	for {
		cells, err := t.next()
		switch {
		case errors.Is(err, io.EOF) && len(points) < 2:
			return nil, errors.New("a trajectory needs at least two rows")
		case errors.Is(err, io.EOF):
			return points, nil
		case err != nil:
			return nil, err
		}
		point, err := readWaypoint(t, header, cells)
		if err == nil {
			err = points.admit(&point)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", t.line, err)
		}
		points = append(points, point)
	}
}

func readWaypoint(t *table, header *schema.Header, cells []string) (point waypoint, err error) {
	if err := t.checkWidth(cells); err != nil {
		return point, err
	}
	var row schema.Row
	row.Clear()
	for c := schema.Time; c <= schema.SetYaw; c++ {
		if c != schema.Time && c < schema.SetAttitude {
			continue
		}
		if row[c], err = t.number(cells, header.Cell(c)); err != nil {
			return point, err
		}
	}
	if point.at, err = row.Time(); err != nil {
		return point, err
	}
	point.hasVelocity, point.hasRate = row.Has(schema.SetVelocity, 3), row.Has(schema.SetRate, 3)
	if point.Setpoint, err = row.Setpoint(); point.Hold == flight.HoldPosition && header.Has(schema.SetYaw) && !row.Has(schema.SetYaw, 1) {
		return point, errors.New("sp_yaw is empty")
	}
	return point, err
}

// admit checks that next can follow the waypoints.
func (w waypoints) admit(next *waypoint) error {
	if len(w) == 0 {
		return nil
	}
	switch last := &w[len(w)-1]; {
	case len(w) == maxWaypoints:
		return fmt.Errorf("a trajectory has at most %d rows", maxWaypoints)
	case next.at <= last.at:
		return fmt.Errorf("time goes from %g to %g: it must increase", last.at.Seconds(), next.at.Seconds())
	case next.at-w[0].at > maxTrajectoryTime:
		return fmt.Errorf("a trajectory lasts at most %g hours: is time in seconds?", maxTrajectoryTime.Hours())
	default:
		between := last.towards(next, last.at+(next.at-last.at)/2)
		if between.Check() != nil {
			return errors.New("it is impossibly far from the row before")
		}
	}
	return nil
}

func (w waypoints) setpoint(t time.Duration) flight.Setpoint {
	at := w[0].at + max(0, min(t, 2*maxTrajectoryTime))
	next := sort.Search(len(w), func(i int) bool { return w[i].at > at })
	if next < len(w) {
		return w[next-1].towards(&w[next], at)
	}
	end := &w[next-1]
	return flight.Setpoint{Hold: end.Hold, Attitude: end.Attitude, Thrust: end.Thrust, Position: end.Position, Yaw: end.Yaw}
}

// towards interpolates from a to b. A derivative that the file lacks is that of
// the interpolation, so that feed-forward agrees with the path.
func (a *waypoint) towards(b *waypoint, at time.Duration) flight.Setpoint {
	sp := a.Setpoint
	if a.Hold != b.Hold {
		return sp
	}
	span := (b.at - a.at).Seconds()
	u := (at - a.at).Seconds() / span
	mix := func(from, to r3.Vec) r3.Vec { return r3.Add(from, r3.Scale(u, r3.Sub(to, from))) }
	if sp.Hold == flight.HoldAttitude {
		turn := a.Attitude.To(b.Attitude).Log()
		sp.Attitude, sp.Thrust = a.Attitude.Mul(flight.Exp(r3.Scale(u, turn))), a.Thrust+u*(b.Thrust-a.Thrust)
		sp.Rate, sp.AngularAccel = r3.Scale(1/span, turn), mix(a.AngularAccel, b.AngularAccel)
		if a.hasRate && b.hasRate {
			sp.Rate = mix(a.Rate, b.Rate)
		}
		return sp
	}
	turn := math.Remainder(b.Yaw-a.Yaw, 2*math.Pi)
	sp.Yaw, sp.YawRate = a.Yaw+u*turn, turn/span
	sp.Accel, sp.Jerk = mix(a.Accel, b.Accel), mix(a.Jerk, b.Jerk)
	mean := r3.Scale(1/span, r3.Sub(b.Position, a.Position))
	sp.Position, sp.Velocity = mix(a.Position, b.Position), mean
	if a.hasVelocity && b.hasVelocity {
		// The cubic that meets both velocities, as a bend away from the straight line.
		leaving, arriving := r3.Sub(a.Velocity, mean), r3.Sub(b.Velocity, mean)
		bend := func(p, q float64) r3.Vec { return r3.Add(r3.Scale(p, leaving), r3.Scale(q, arriving)) }
		sp.Position = r3.Add(sp.Position, r3.Scale(span*u*(1-u), bend(1-u, -u)))
		sp.Velocity = r3.Add(mean, bend((1-u)*(1-3*u), u*(3*u-2)))
	}
	return sp
}
