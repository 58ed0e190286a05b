package trajectory

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// What a flip leaves to feedback, and how long its parts may take.
const (
	flipClearance = 1    // m, climbed first, so that a late catch does not sink below the hover
	flipMaxRate   = 14   // rad/s, well inside a gyro's range
	flipSpare     = 0.08 // of each motor's range, at either end
	flipMaxTurn   = 2    // s
	flipMaxLaunch = 2    // s
	flipTravel    = 2    // m/s, to and from the flip

	knotSpacing = 0.002 // s, between stored positions
)

// Backflip climbs, throws the vehicle upwards, turns it once nose up, catches it
// and returns to the hover, all within 10 s. The turn is the quickest that leaves
// each motor room for feedback, given its range and lag. Thrust, attitude and
// position agree in still air without drag.
//
// The turn is flown as [flight.HoldAttitude] and marked Aerobatic; the rest is
// [flight.HoldPosition].
func Backflip(a *flight.Airframe) (Trajectory, error) {
	f, ok := planFlip(a)
	if !ok {
		return nil, fmt.Errorf("%s cannot fly a backflip: it lacks the thrust, torque or motor speed (full thrust is %.2f times its weight)",
			a.Name, a.Rotors.FullThrust()/a.Weight())
	}
	f.tabulate()
	top := Pose{Position: r3.Vec{Z: -flipClearance}}
	climb, climbing := Move(Pose{}, top, flipTravel)
	throw := Trajectory(f.at).Place(top.Position, 0)
	thrown := duration(f.length())
	back, _ := Move(Pose{Position: throw(thrown).Position}, Pose{}, flipTravel)
	return climb.Then(climbing, throw.Then(thrown, back)), nil
}

// flip is a launch, a turn and a catch that mirrors the launch. By that symmetry
// it ends at rest, at the height where it began.
type flip struct {
	mass         float64 // kg
	high, low    float64 // thrust over mass, m/s²: in the launch and catch, and upside down
	launch, turn float64 // s
	knots        []knot
}

type knot struct{ position, velocity r3.Vec }

func planFlip(a *flight.Airframe) (flip, bool) {
	full := a.Rotors.FullThrust() / a.Mass
	f := flip{mass: a.Mass, high: flight.Gravity + min(full-flight.Gravity, flight.Gravity)/2}
	for f.turn = 2 * math.Pi * stepSpeed / flipMaxRate; f.turn <= flipMaxTurn; f.turn *= 1.03 {
		// Thrust is harmful upside down, but torque needs some: take the least that serves.
		for f.low = 0.4 * flight.Gravity; f.low < f.high; f.low *= 1.1 {
			f.launch = f.launchTime()
			if f.launch <= flipMaxLaunch && f.flyable(a) {
				return f, true
			}
		}
	}
	return f, false
}

func (f *flip) length() float64 { return 2*f.launch + f.turn }

// inTurn returns the pitch, rad, and the thrust over mass, m/s², t seconds into the turn.
func (f *flip) inTurn(t float64) (pitch, thrust jet) {
	easing := 0.45 * f.turn
	eased := step(t, easing).add(step(t-f.turn+easing, easing).scale(-1))
	return step(t, f.turn).scale(2 * math.Pi), jet{f.high}.add(eased.scale(f.low - f.high))
}

// profile is inTurn for the whole flip, t seconds into the launch.
func (f *flip) profile(t float64) (pitch, thrust jet) {
	pitch, thrust = f.inTurn(t - f.launch)
	easing := f.launch / 2
	hovering := jet{1}.add(step(t, easing).scale(-1)).add(step(t-f.length()+easing, easing))
	return pitch, thrust.add(hovering.scale(flight.Gravity - f.high))
}

// launchTime returns how long it takes to gain half the speed that the turn loses.
func (f *flip) launchTime() float64 {
	const samples = 400
	lost := 0.0
	for i := range samples {
		pitch, thrust := f.inTurn((float64(i) + 0.5) / samples * f.turn)
		lost += (flight.Gravity - thrust[0]*math.Cos(pitch[0])) * f.turn / samples
	}
	// The launch spends half its time ramping up, which costs a quarter of its push.
	return lost / 2 / (0.75 * (f.high - flight.Gravity))
}

// flyable reports whether the command that each lagging motor needs stays within its range.
func (f *flip) flyable(a *flight.Airframe) bool {
	const dt = 0.004 // s
	r := &a.Rotors
	idle := r.MinSpeed / r.MaxSpeed
	spare := flipSpare * (1 - idle)
	mixer, err := r.Mixer()
	if err != nil {
		return false
	}
	var before flight.Motors
	for t := 0.0; t < f.length(); t += dt {
		pitch, thrust := f.profile(t)
		torque, total := a.Inertia[1]*pitch[2], a.Mass*thrust[0]
		for i, mix := range mixer[:r.Count] {
			speed := r.Speed(mix.Thrust*total + mix.Pitch*torque)
			command := speed
			if slope := (speed - before[i]) / dt; t > 0 {
				command += r.LagUp*max(slope, 0) + r.LagDown*min(slope, 0)
			}
			if command < idle+spare || command > 1-spare {
				return false
			}
			before[i] = speed
		}
	}
	return true
}

// accel returns the acceleration in the world frame, m/s².
func (f *flip) accel(t float64) (north, down jet) {
	pitch, thrust := f.profile(t)
	sin, cos := pitch.sincos()
	return thrust.mul(sin).scale(-1), jet{flight.Gravity}.add(thrust.mul(cos).scale(-1))
}

// advance integrates from k at time t over h seconds, by Simpson's rule.
func (f *flip) advance(k knot, t, h float64) knot {
	var a [3]r3.Vec
	for i := range a {
		north, down := f.accel(t + float64(i)*h/2)
		a[i] = r3.Vec{X: north[0], Z: down[0]}
	}
	early := r3.Add(a[0], r3.Scale(2, a[1]))
	late := r3.Add(a[2], r3.Scale(2, a[1]))
	return knot{
		position: r3.Add(k.position, r3.Scale(h, r3.Add(k.velocity, r3.Scale(h/6, early)))),
		velocity: r3.Add(k.velocity, r3.Scale(h/6, r3.Add(early, late))),
	}
}

func (f *flip) tabulate() {
	f.knots = make([]knot, int(f.length()/knotSpacing)+1)
	for i := range len(f.knots) - 1 {
		f.knots[i+1] = f.advance(f.knots[i], float64(i)*knotSpacing, knotSpacing)
	}
}

func (f *flip) at(at time.Duration) flight.Setpoint {
	t := max(0, min(at.Seconds(), f.length()))
	i := int(t / knotSpacing)
	k := f.advance(f.knots[i], float64(i)*knotSpacing, t-float64(i)*knotSpacing)
	north, down := f.accel(t)
	sp := positionSetpoint(
		jet{k.position.X, k.velocity.X, north[0], north[1], north[2]},
		jet{},
		jet{k.position.Z, k.velocity.Z, down[0], down[1], down[2]})
	pitch, thrust := f.profile(t)
	sp.Thrust = f.mass * thrust[0]
	if t > f.launch && t < f.launch+f.turn {
		sp.Hold, sp.Aerobatic = flight.HoldAttitude, true
		setEuler(&sp, jet{}, pitch, jet{})
	}
	return sp
}
