package coupling

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/filter"
	"github.com/flightctl/flightctl/flight"
)

// fly runs a point mass under a loop that cancels the force, and gives way while it is held.
// It returns the times at which that began and ended, and the hardest push beyond the wind, m/s².
func fly(seconds float64, wind *gusts, outside func(time float64, position, velocity r3.Vec) r3.Vec) (changes []float64, hardest float64) {
	var contact Contact
	var p Push
	var thrust r3.Vec
	held := false
	for time := 0.0; time < seconds; time += dt {
		air := r3.Add(wind.next(), r3.Vec{X: wind.rms / 0.25})
		force := r3.Add(air, outside(time, p.Error, p.Velocity))
		p.Force = flight.Toward(p.Force, force, filter.Approach(dt, 0.06))
		if contact.Step(dt, &p) != held {
			held, changes = !held, append(changes, time)
		}
		asked := flight.AddScaled(flight.AddScaled(p.Force, 6, p.Error), 3, p.Velocity)
		if held {
			asked = flight.AddScaled(flight.AddScaled(contact.Steady(), 2.1, p.Error), 1.8, p.Velocity)
		}
		thrust = flight.Toward(thrust, r3.Scale(-1, asked), filter.Approach(dt, 0.12))
		p.Velocity = flight.AddScaled(p.Velocity, dt, r3.Add(thrust, force))
		p.Error = flight.AddScaled(p.Error, dt, p.Velocity)
		if time > 5 {
			hardest = max(hardest, flight.Length(r3.Add(thrust, air)))
		}
	}
	return changes, hardest
}

// wall comes 0.3 m inside the setpoint from 10 s at a speed, m/s, and is gone at 25 s.
func wall(speed float64) func(float64, r3.Vec, r3.Vec) r3.Vec {
	return func(time float64, position, velocity r3.Vec) r3.Vec {
		depth := min(0.3, speed*(time-10)) - position.Y
		if time < 9 || time > 25 || depth <= 0 {
			return r3.Vec{}
		}
		return r3.Vec{Y: max(0, 400*depth-15*velocity.Y)}
	}
}

func TestAWallIsNoticedOnceAndLetGoWhenItHasGone(t *testing.T) {
	for _, speed := range []float64{0.03, 0.3} {
		for _, rms := range []float64{0, 0.3} {
			changes, hardest := fly(40, newGusts(rms), wall(speed))
			if len(changes) != 2 || changes[0] > 10+0.1/speed || changes[1] < 25 || hardest > 4 {
				t.Errorf("at %g m/s in gusts of %g: it changed at %.1f s, and pushed with %.1f m/s²", speed, rms, changes, hardest)
			}
		}
	}
}

func TestAFreeForceIsSoonFoundOut(t *testing.T) {
	changes, _ := fly(20, newGusts(0), func(time float64, _, _ r3.Vec) r3.Vec {
		return r3.Vec{Y: 2.5 * math.Max(0, math.Copysign(1, time-10))}
	})
	if len(changes) != 2 || changes[1] > 10.7 {
		t.Errorf("it changed at %.2f s", changes)
	}
}

func TestAWindThatDrivesTheVehicleAwayIsFoundOut(t *testing.T) {
	var contact Contact
	p := Push{}
	for range int(10 / dt) {
		contact.Step(dt, &p)
	}
	p.Force.Y, p.Velocity.Y = 6, 1
	for contact.Step(dt, &p) && p.Error.Y < 10 {
		p.Error.Y += dt * p.Velocity.Y
	}
	if p.Error.Y == 0 || p.Error.Y > 2 {
		t.Errorf("it gave way for %.1f m", p.Error.Y)
	}
}

func TestGustsAreNoContact(t *testing.T) {
	if changes, _ := fly(300, newGusts(0.6), func(float64, r3.Vec, r3.Vec) r3.Vec { return r3.Vec{} }); len(changes) > 0 {
		t.Errorf("it changed at %.1f s", changes)
	}
}

// hit shakes a vehicle that travels at 2 m/s, and at 5 s gives it a brief force, m/s², and a spin, rad/s.
func hit(force float64, spin r3.Vec) (noticed float64) {
	var contact Contact
	random := rand.New(rand.NewPCG(1, 2))
	for time := 0.0; time < 20; time += dt {
		p := Push{Velocity: r3.Vec{X: 2}, Felt: r3.Vec{X: random.NormFloat64(), Y: random.NormFloat64()}, RateError: r3.Vec{Z: 0.02 * random.NormFloat64()}}
		if time > 5 && time < 5.08 {
			p.Felt.Y, p.RateError = p.Felt.Y+force, spin
		}
		if contact.Step(dt, &p) {
			return time
		}
	}
	return 0
}

func TestAHitAtSpeedIsNoticedAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		force float64
		spin  r3.Vec
		want  bool
	}{
		"a graze": {8, r3.Vec{Z: 1}, true}, "one with no friction": {8, r3.Vec{X: 1}, true}, "a hard hit at the centre": {20, r3.Vec{}, true},
		"a burst of vibration": {8, r3.Vec{}, false}, "a lag in yaw": {0, r3.Vec{Z: 1}, false},
	} {
		if at := hit(c.force, c.spin); c.want != (at > 5 && at < 5.06) || !c.want && at > 0 {
			t.Errorf("%s: a contact at %.2f s", name, at)
		}
	}
}

func TestAGustThatComesDuringAContactDoesNotEndIt(t *testing.T) {
	touch := wall(0.3)
	changes, _ := fly(20, newGusts(0), func(time float64, position, velocity r3.Vec) r3.Vec {
		force := touch(time, position, velocity)
		if time > 13 && time < 14 {
			force.Y += 2.5
		}
		return force
	})
	if len(changes) != 1 {
		t.Errorf("it changed at %.2f s", changes)
	}
}

func TestDragThatNoModelKnowsIsNoContact(t *testing.T) {
	var contact Contact
	for time := 0.0; time < 10; time += dt {
		speed := flight.Clamp(3*(time-5), 0, 5)
		if contact.Step(dt, &Push{Velocity: r3.Vec{X: speed}, Error: r3.Vec{X: -0.1 * speed}, Force: r3.Vec{X: -1.2 * speed}}) {
			t.Fatalf("a contact at %.1f m/s", speed)
		}
	}
}
