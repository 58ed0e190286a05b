package trajectory

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// motion is a point of a plane at one instant, with four derivatives. Motion
// along a line, such as of the height or the heading, uses only X.
type motion [5]r2.Vec

// The orders of a motion's derivatives.
const (
	position = iota
	velocity
	acceleration
	jerk
	snap
)

// after returns the motion dt seconds on, with a constant fifth derivative.
func (m motion) after(dt float64, crackle r2.Vec) motion {
	for order := range m {
		sum := crackle
		for higher := snap; higher >= order; higher-- {
			sum = addScaled(m[higher], dt/float64(higher-order+1), sum)
		}
		m[order] = sum
	}
	return m
}

// unlagged returns the input that two first-order lags, each of lag seconds, turn into m.
func (m motion) unlagged(lag float64) motion {
	for range 2 {
		for order := range snap {
			m[order] = addScaled(m[order], lag, m[order+1])
		}
	}
	return m
}

func (m motion) x() jet { return jet{m[0].X, m[1].X, m[2].X, m[3].X, m[4].X} }
func (m motion) y() jet { return jet{m[0].Y, m[1].Y, m[2].Y, m[3].Y, m[4].Y} }

// sided is a bound that may differ between the two ways along X.
type sided struct{ forward, backward float64 }

func either(bound float64) sided { return sided{bound, bound} }

func (s sided) towards(way r2.Vec) float64 {
	if way.X < 0 {
		return s.backward
	}
	return s.forward
}

func (s sided) clip(v r2.Vec) r2.Vec { return shorten(v, s.towards(v)) }

// bounds are on the lengths of a motion's derivatives.
type bounds struct {
	speed, accel sided
	jerk         float64
}

// target is what a tracker follows.
type target struct {
	motion
	order int // the lowest derivative that is held; those below it follow by integration
}

// tracker is a triple integrator that chases a target in close to the least time
// that its bounds allow, followed by two lags that make the jerk and snap
// continuous. The lags only average, so they keep the bounds. The target's
// derivatives are fed forward through both, so a smooth one is met without lag.
type tracker struct {
	motion
	bounds
	pace float64 // rad/s: the triple pole with which small errors die away
}

// brakingShare of the bounds is planned for, which leaves the rest to mend the plan.
const brakingShare = 0.9

// lag returns the time constant of each of the two lags, s.
func (t *tracker) lag() float64 { return 0.5 / t.pace }

// advance moves on by dt seconds, to the instant at which the target is as given.
func (t *tracker) advance(dt float64, goal target) {
	// Longer steps would upset the loop on the acceleration, which is the fastest.
	steps := math.Ceil(dt * t.pace / 0.1)
	lag, h := t.lag(), dt/steps
	goal.motion = goal.after(-dt, r2.Vec{})
	for range int(steps) {
		now, led := t.unlagged(lag), goal
		led.motion = goal.unlagged(lag)
		crackle := r2.Scale(1/(lag*lag), r2.Sub(t.steer(&now, &led), now[jerk]))
		t.motion, goal.motion = t.after(h, crackle), goal.after(h, r2.Vec{})
	}
}

// steer returns the triple integrator's jerk. It moves the acceleration straight
// towards one that is within bounds, and so never leaves them.
func (t *tracker) steer(now *motion, goal *target) r2.Vec {
	// The bound on jerk is for departures from the target. Were a smooth target's
	// own jerk to count too, an agile one would be followed worse than by PX4.
	const agile = 3 // times the bound
	gain, most := 3*t.pace, t.jerk+min(r2.Norm(goal.motion[jerk]), agile*t.jerk)
	var miss motion
	for order := range jerk {
		miss[order] = r2.Sub(now[order], goal.motion[order])
	}
	wanted := addScaled(goal.motion[acceleration], 1/gain, goal.motion[jerk])
	switch goal.order {
	case position:
		wanted = r2.Add(wanted, t.approach(&miss, r2.Norm(goal.motion[acceleration])))
	case velocity:
		if size := r2.Norm(miss[velocity]); size > 0 {
			wanted = addScaled(wanted, -t.closing(size)/size, miss[velocity])
		}
	}
	wanted = t.accel.clip(t.govern(now, t.accel.clip(wanted)))
	return shorten(r2.Scale(gain, r2.Sub(wanted, now[acceleration])), most)
}

// closing returns the acceleration that takes up a difference in speed and ends at zero.
func (t *tracker) closing(speed float64) float64 {
	// A ramp of acceleration, which near its end turns into an exponential.
	slew := brakingShare * t.jerk
	knee := slew / (0.75 * t.pace)
	return math.Copysign(math.Sqrt(2*slew*math.Abs(speed)+knee*knee)-knee, speed)
}

// govern takes from an acceleration what would carry the speed past its bound.
// A swerve at top speed can still pass it by a few per cent, for want of jerk.
func (t *tracker) govern(now *motion, wanted r2.Vec) r2.Vec {
	coasting := addScaled(now[velocity], r2.Norm(now[acceleration])/(2*t.jerk), now[acceleration])
	if coasting == (r2.Vec{}) {
		return wanted
	}
	way := r2.Unit(coasting)
	room := t.closing(t.speed.towards(way) - r2.Dot(now[velocity], way))
	return addScaled(wanted, min(0, room-r2.Dot(wanted, way)), way)
}

// approach returns the acceleration, relative to the target's, that brings the
// motion to rest on it. The target itself takes up some of the bound.
func (t *tracker) approach(miss *motion, taken float64) (wanted r2.Vec) {
	along := r2.Vec{X: 1}
	if miss[position] != (r2.Vec{}) {
		along = r2.Unit(miss[position])
	}
	for _, way := range [...]r2.Vec{along, {X: -along.Y, Y: along.X}} {
		p, v, a := r2.Dot(miss[position], way), r2.Dot(miss[velocity], way), r2.Dot(miss[acceleration], way)
		coasting := v + a*math.Abs(a)/(2*brakingShare*t.jerk)
		full := t.accel.towards(r2.Scale(-coasting, way))
		distance, slope := t.stopping(v, a, coasting, max(brakingShare*full-taken, full/4))
		wanted = r2.Add(wanted, t.accel.clip(r2.Scale(a-(p+distance)/slope, way)))
	}
	return wanted
}

// stopping returns the distance in which a motion along a line comes to rest,
// and about how much that grows with its acceleration, s². coasting is the speed
// that it would have were the acceleration ramped to zero.
func (t *tracker) stopping(v, a, coasting, brake float64) (distance, slope float64) {
	slew := brakingShare * t.jerk
	// The instant, ahead or behind, at which the same stop has no acceleration.
	level := math.Copysign(1, coasting) * a / slew
	speed := v + a*level/2
	half := math.Sqrt(math.Abs(speed) / slew) // of the time that the stop then takes
	if half > brake/slew {
		half = math.Abs(speed)/(2*brake) + brake/(2*slew)
	}
	// The two terms in the pace are all that is left near rest, and place the triple pole.
	lead, least := 3/t.pace, 3/(t.pace*t.pace)
	distance = v*level + a*level*level/3 + speed*half + v*(math.Hypot(half, lead)-half) + least*a
	return distance, least + math.Abs(v)/slew
}

func addScaled(to r2.Vec, k float64, v r2.Vec) r2.Vec { return r2.Add(to, r2.Scale(k, v)) }

func shorten(v r2.Vec, most float64) r2.Vec {
	if r2.Norm2(v) > most*most {
		return r2.Scale(most/r2.Norm(v), v)
	}
	return v
}
