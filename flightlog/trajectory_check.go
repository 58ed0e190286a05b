package flightlog

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
)

// checkUnits names a column that, flown as it stands, is not what its author can have meant.
func (w *waypoints) checkUnits() error {
	return cmp.Or(w.checkYaw(), w.checkSpeed(), w.checkVelocities(), w.checkAccelerations(), w.checkRates(), w.checkTime())
}

// writtenError is what writing two decimals may add to a change in metres or radians.
const writtenError = 0.02

// waypointStep is two rows in a row that hold the same.
type waypointStep struct {
	from, to *trajectory.Waypoint
	seconds  float64
	line     int // of the second
}

func (w *waypoints) steps(hold flight.Hold) iter.Seq[waypointStep] {
	return func(yield func(waypointStep) bool) {
		for i := 1; i < len(w.points); i++ {
			from, to := &w.points[i-1], &w.points[i]
			if from.Hold == hold && to.Hold == hold && !yield(waypointStep{from, to, (to.Time - from.Time).Seconds(), w.lines[i]}) {
				return
			}
		}
	}
}

// checkYaw refuses degrees. Beyond a full turn, radians can only be a heading that
// has wound up steadily; one that began there, leapt, spun or ends on a round
// number of degrees is not that.
func (w *waypoints) checkYaw() error {
	const (
		fullTurn   = 2*math.Pi + 0.02 // as 6.3 is written for it
		steadyRate = 2                // rad/s
		roundAngle = 15               // degrees
	)
	largest, steady := 0, math.Abs(w.points[0].Yaw) <= fullTurn
	for i := range w.points {
		if math.Abs(w.points[i].Yaw) > math.Abs(w.points[largest].Yaw) {
			largest = i
		}
	}
	for s := range w.steps(flight.HoldPosition) {
		steady = steady && math.Abs(s.to.Yaw-s.from.Yaw) <= min(math.Pi, steadyRate*s.seconds+writtenError)
	}
	yaw := w.points[largest].Yaw
	if w.yawUnitStated || math.Abs(yaw) <= fullTurn || steady && math.Mod(yaw, roundAngle) != 0 {
		return nil
	}
	return fmt.Errorf("line %d: sp_yaw is %g, which looks like degrees: give radians, such as %.4g, between -2π and 2π, or name the column sp_yaw_deg",
		w.lines[largest], yaw, math.Remainder(yaw*flight.Degree, 2*math.Pi))
}

// checkSpeed refuses a jump, which rounding would turn into some other flight.
func (w *waypoints) checkSpeed() error {
	const fastest = 20 // m/s: the most that PX4 can be set to fly
	for s := range w.steps(flight.HoldPosition) {
		way := flight.Length(r3.Sub(s.to.Position, s.from.Position))
		allowed := float64(fastest)
		if s.from.HasVelocity && s.to.HasVelocity { // a racing line says that it means its speed
			allowed = max(allowed, flight.Length(s.from.Velocity)+flight.Length(s.to.Velocity))
		}
		if way > allowed*s.seconds+writtenError {
			return fmt.Errorf("line %d: it moves at %.0f m/s from the row before, and the most is %d: "+
				"look for a jump in position, or positions that are not in metres", s.line, way/s.seconds, fastest)
		}
	}
	return nil
}

// checkTime refuses milliseconds, which would crawl for longer than any battery lasts.
func (w *waypoints) checkTime() error {
	const (
		endurance = time.Hour
		crawl     = 0.02 // m/s: checkSpeed's limit, had the times been milliseconds
	)
	lasts, fastest := w.points[len(w.points)-1].Time-w.points[0].Time, 0.0
	for s := range w.steps(flight.HoldPosition) {
		fastest = max(fastest, flight.Length(r3.Sub(s.to.Position, s.from.Position))/s.seconds)
	}
	if lasts > endurance && fastest > 0 && fastest < crawl {
		return fmt.Errorf("it lasts %v and never moves faster than %.2g m/s, so time looks like milliseconds: give seconds", lasts, fastest)
	}
	return nil
}

func (w *waypoints) checkVelocities() error {
	var c derivativeCheck
	for s := range w.steps(flight.HoldPosition) {
		if s.from.HasVelocity && s.to.HasVelocity {
			c.add(s.seconds, s.from.Velocity, s.to.Velocity, r3.Sub(s.to.Position, s.from.Position))
		}
	}
	if ratio, wrong := c.ratio(); wrong {
		return fmt.Errorf("sp_vel does not match how sp_pos changes, and is %.3g times its size: "+
			"give m/s, m and s, with both north, east and down, or leave sp_vel out", ratio)
	}
	return nil
}

func (w *waypoints) checkAccelerations() error {
	var c derivativeCheck
	for s := range w.steps(flight.HoldPosition) {
		if s.from.HasVelocity && s.to.HasVelocity && s.from.HasAccel && s.to.HasAccel {
			c.add(s.seconds, s.from.Accel, s.to.Accel, r3.Sub(s.to.Velocity, s.from.Velocity))
		}
	}
	if ratio, wrong := c.ratio(); wrong {
		return fmt.Errorf("sp_acc does not match how sp_vel changes, and is %.3g times its size: "+
			"give m/s² in the world frame and without gravity, or leave sp_acc out", ratio)
	}
	return nil
}

func (w *waypoints) checkRates() error {
	var c derivativeCheck
	for s := range w.steps(flight.HoldAttitude) {
		if s.from.HasRate && s.to.HasRate {
			c.add(s.seconds, s.from.Rate, s.to.Rate, s.from.Attitude.To(s.to.Attitude).Log())
		}
	}
	if ratio, wrong := c.ratio(); wrong {
		return fmt.Errorf("sp_rate does not match how the attitude turns, and is %.3g times its size (57.3 means degrees): "+
			"give rad/s in the body frame and time in s, or leave sp_rate out", ratio)
	}
	return nil
}

// derivativeCheck holds a stated derivative against the change that it should add up to.
type derivativeCheck struct {
	stated, change r3.Vec  // over the present stretch
	seconds        float64 // of it

	statedSum, changeSum, missSum float64 // of their lengths, over all stretches
}

// add takes one step. Far apart, rows may state any derivative, since the path
// between them bends to suit; a flight's own checks judge that path.
func (c *derivativeCheck) add(seconds float64, before, after, change r3.Vec) {
	const (
		dense   = 0.5 // s
		stretch = 0.2 // s: long enough for rounding not to matter
	)
	if seconds > dense {
		return
	}
	c.stated, c.change, c.seconds = flight.AddScaled(c.stated, seconds/2, r3.Add(before, after)), r3.Add(c.change, change), c.seconds+seconds
	if c.seconds >= stretch {
		c.statedSum, c.changeSum = c.statedSum+flight.Length(c.stated), c.changeSum+flight.Length(c.change)
		c.missSum += flight.Length(r3.Sub(c.stated, c.change))
		c.stated, c.change, c.seconds = r3.Vec{}, r3.Vec{}, 0
	}
}

func (c *derivativeCheck) ratio() (statedOverChange float64, wrong bool) {
	const tolerance = 0.3 // of the whole way
	return c.statedSum / max(c.changeSum, writtenError), c.missSum > tolerance*c.changeSum+10*writtenError
}
