package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Fault is a lasting change to the vehicle, of which no law is told. Zero
// fields change nothing, and faults add up.
type Fault struct {
	At time.Duration // zero for a flaw that is there from the start

	Payload    Payload
	ThrustLoss [flight.MaxRotors]float64 // the share of its thrust that each rotor loses, 0 to 1
	// DetectedAfter, if positive, is when a rate loop's allocator drops the rotor that
	// this fault loses altogether, as PX4's does with CA_FAILURE_MODE 1 and ESC telemetry.
	DetectedAfter time.Duration
	CentreShift   r3.Vec // m, body: how far the centre of mass moves

	GyroBias    r3.Vec // rad/s, body
	Vibration   Vibration
	AttitudeLag time.Duration // by which the attitude estimate trails a steady turn
}

// Payload is a point mass that is fixed to the body. It changes the mass, the
// centre of mass and the whole inertia tensor.
type Payload struct {
	Mass     float64 // kg; negative to drop one that an earlier fault added
	Position r3.Vec  // m, body, from the nominal centre of mass
}

// Vibration is the RMS shaking of each sensor axis in a hover, as PX4 logs
// it at 200 Hz. It has the rotors' frequencies, and grows with their speed squared.
type Vibration struct {
	Gyro  float64 // rad/s
	Accel float64 // m/s²
}

func (f *Fault) validate(rotors int) error {
	switch {
	case f.At < 0 || f.AttitudeLag < 0 || f.DetectedAfter < 0:
		return errors.New("its times and its attitude lag must not be negative")
	case !nonNegative(math.Abs(f.Payload.Mass), f.Vibration.Gyro, f.Vibration.Accel):
		return errors.New("its payload must be finite, and its vibration too and not negative")
	case !flight.Finite(f.Payload.Position) || !flight.Finite(f.CentreShift) || !flight.Finite(f.GyroBias):
		return errors.New("its positions and gyro bias must be finite")
	case slices.ContainsFunc(f.ThrustLoss[:], func(loss float64) bool { return !flight.Between(loss, 0, 1) }):
		return errors.New("its thrust loss must be from 0 to 1")
	case slices.Max(f.ThrustLoss[min(rotors, flight.MaxRotors-1):]) > 0 && rotors < flight.MaxRotors:
		return fmt.Errorf("it names a rotor that the vehicle does not have: there are %d", rotors)
	}
	return nil
}

// LosesRotor reports whether a fault stops a rotor altogether, after which the heading may be lost.
func (c *Config) LosesRotor() bool {
	return slices.ContainsFunc(c.Faults, func(f Fault) bool { return slices.Contains(f.ThrustLoss[:], 1) })
}

// applyDueFaults reports whether there were any.
func (v *Vehicle) applyDueFaults() (applied bool) {
	for ; len(v.faults) > 0 && v.faults[0].At <= v.elapsed; v.faults = v.faults[1:] {
		v.apply(&v.faults[0])
		applied = true
	}
	return applied
}

func (v *Vehicle) apply(f *Fault) {
	// The airframe does not jump: the state passes to the new centre of mass.
	shift := r3.Add(f.CentreShift, v.plant.load(f.Payload))
	v.plant.centre = r3.Add(v.plant.centre, shift)
	v.body.position, v.body.velocity = v.body.point(shift)
	for i, loss := range f.ThrustLoss {
		v.plant.health[i] *= 1 - loss
		if loss == 1 && f.DetectedAfter > 0 && v.autopilot != nil {
			v.autopilot.detect(i, f.DetectedAfter.Seconds())
		}
	}

	s := &v.sensors
	s.gyroBias = r3.Add(s.gyroBias, f.GyroBias)
	each := r3.Vec{X: 1, Y: 1, Z: 1}
	s.vibration.raise(r3.Scale(f.Vibration.Gyro, each), r3.Scale(f.Vibration.Accel, each), &v.motors.speed)
	lag := s.period*s.memory/(1-s.memory) + f.AttitudeLag.Seconds()
	s.memory = lag / (lag + s.period)
}

// checkPayloads refuses to drop what is not on board. The faults are in order of time.
func checkPayloads(faults []Fault) error {
	const rounding = 1e-9 // kg
	carried := map[r3.Vec]float64{}
	for _, f := range faults {
		carried[f.Payload.Position] += f.Payload.Mass
		if carried[f.Payload.Position] < -rounding {
			return fmt.Errorf("the fault at %v drops a payload of %g kg, but no earlier fault put as much in that place", f.At, -f.Payload.Mass)
		}
	}
	return nil
}
