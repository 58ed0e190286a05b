package allocation

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

func TestAllocatorGivesUpYawThenThrustThenTilt(t *testing.T) {
	frame, err := flight.BuiltIn("x500")
	if err != nil {
		t.Fatal(err)
	}
	rotors := frame.Rotors
	rotors.Positions[0][0], rotors.Positions[2][0] = 0.12, 0.12 // so that no symmetry hides a fault
	a, err := New(rotors)
	if err != nil {
		t.Fatal(err)
	}
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }
	random := rand.New(rand.NewPCG(1, 2))
	var whole, lostYaw, lostThrust, lostTilt int
	for range 5000 {
		size := 3 * random.Float64() * random.Float64()
		thrust := 40 * random.Float64()
		torque := r3.Vec{X: size * random.NormFloat64(), Y: size * random.NormFloat64(), Z: size * random.NormFloat64() / 5}
		cmd, saturated := a.Allocate(thrust, torque, true)

		var thrusts [flight.MaxRotors]float64
		for i, speed := range cmd.Motors[:4] {
			if thrusts[i] = rotors.Thrust(speed); speed < 0.15-1e-9 || speed > 1 {
				t.Fatalf("%g N and %v give %v", thrust, torque, cmd.Motors)
			}
		}
		if total, moment := rotors.Wrench(thrusts); !near(total, cmd.Thrust) || !near(r3.Norm(r3.Sub(moment, cmd.Torque)), 0) {
			t.Fatalf("it reports %+v, but the motors give %g N and %v", cmd, total, moment)
		}
		noYaw, _ := a.Allocate(thrust, flight.Horizontal(torque), true)
		if !near(noYaw.Thrust, cmd.Thrust) || !near(noYaw.Torque.X, cmd.Torque.X) || !near(noYaw.Torque.Y, cmd.Torque.Y) {
			t.Fatalf("yaw took from the rest: %+v, against %+v", cmd, noYaw)
		}
		if !near(cmd.Torque.X*torque.Y, cmd.Torque.Y*torque.X) || cmd.Torque.Z*torque.Z < -1e-9 {
			t.Fatalf("%v was turned into %v", torque, cmd.Torque)
		}
		switch {
		case !near(cmd.Torque.X, torque.X):
			lostTilt++
			if span := max(thrusts[0], thrusts[1], thrusts[2], thrusts[3]) - min(thrusts[0], thrusts[1], thrusts[2], thrusts[3]); !near(span, a.high-a.low) {
				t.Fatalf("tilt was given up with room to spare: %v", cmd.Motors)
			}
		case !near(cmd.Thrust, thrust):
			lostThrust++
		case saturated:
			t.Fatalf("%g N and %v count as saturated", thrust, torque)
		case !near(cmd.Torque.Z, torque.Z):
			lostYaw++
		default:
			whole++
		}
		if gentle, _ := a.Allocate(thrust, torque, false); thrust > 1 && gentle.Thrust > thrust+1e-9 {
			t.Fatalf("on the ground, %g N became %g N", thrust, gentle.Thrust)
		}
	}
	if min(whole, lostYaw, lostThrust, lostTilt) < 100 {
		t.Errorf("the cases met are %d, %d, %d and %d", whole, lostYaw, lostThrust, lostTilt)
	}
}

func TestAHexacopterMeetsThrustAndTiltWithoutAnyOneRotor(t *testing.T) {
	frame, err := flight.BuiltIn("hexa")
	if err != nil {
		t.Fatal(err)
	}
	torque := r3.Vec{X: 0.2, Y: -0.3}
	for lost := range frame.Rotors.Count {
		a, err := New(frame.Rotors)
		if err != nil {
			t.Fatal(err)
		}
		a.Lose(lost)
		cmd, _ := a.Allocate(frame.Weight(), torque, true)
		var thrusts [flight.MaxRotors]float64
		for i, speed := range cmd.Motors[:frame.Rotors.Count] {
			thrusts[i] = frame.Rotors.Thrust(speed)
		}
		thrusts[lost] = 0
		if thrust, moment := frame.Rotors.Wrench(thrusts); math.Abs(thrust-frame.Weight())+r3.Norm(flight.Horizontal(r3.Sub(moment, torque))) > 1e-6 {
			t.Errorf("without rotor %d the others give %.2f N and %.2f N·m", lost, thrust, moment)
		}
	}
}
