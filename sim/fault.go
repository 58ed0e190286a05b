package sim

import (
	"errors"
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

	Payload     Payload
	ThrustLoss  [4]float64 // the share of its thrust that each rotor loses, 0 to 1
	CentreShift r3.Vec     // m, body: how far the centre of mass moves

	GyroBias    r3.Vec // rad/s, body
	Vibration   Vibration
	AttitudeLag time.Duration // by which the attitude estimate trails a steady turn
}

// Payload is a point mass that is fixed to the body. It changes the mass, the
// centre of mass and the whole inertia tensor.
type Payload struct {
	Mass     float64 // kg
	Position r3.Vec  // m, body, from the nominal centre of mass
}

// Vibration is the RMS shaking of each sensor axis with all rotors at full
// speed. It has the rotors' frequencies, and grows with their speed squared.
type Vibration struct {
	Gyro  float64 // rad/s
	Accel float64 // m/s²
}

func (f *Fault) validate() error {
	switch {
	case f.At < 0 || f.AttitudeLag < 0:
		return errors.New("its time and its attitude lag must not be negative")
	case !nonNegative(f.Payload.Mass, f.Vibration.Gyro, f.Vibration.Accel):
		return errors.New("its payload and vibration must be finite and not negative")
	case !flight.Finite(f.Payload.Position) || !flight.Finite(f.CentreShift) || !flight.Finite(f.GyroBias):
		return errors.New("its positions and gyro bias must be finite")
	case slices.ContainsFunc(f.ThrustLoss[:], func(loss float64) bool { return !between(loss, 0, 1) }):
		return errors.New("its thrust loss must be from 0 to 1")
	}
	return nil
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
	}

	s := &v.sensors
	s.gyroBias = r3.Add(s.gyroBias, f.GyroBias)
	s.vibration.Gyro += f.Vibration.Gyro
	s.vibration.Accel += f.Vibration.Accel
	lag := s.period*s.memory/(1-s.memory) + f.AttitudeLag.Seconds()
	s.memory = lag / (lag + s.period)
}

// Randomise returns cfg with a plant drawn from cfg.Seed, for a law that is
// given the nominal one. Mass is within ±25% and each inertia within ±40%. The
// motor lag and every aerodynamic coefficient are from half to double. Each
// gyro is biased by up to 0.02 rad/s, the rotors shake the sensors by up to
// 0.1 rad/s and 3 m/s², and the attitude estimate lags by up to 20 ms.
func Randomise(cfg Config) Config {
	random := plantStream.random(cfg.Seed)
	within := func(spread float64) float64 { return spread * (2*random.Float64() - 1) }
	halfToDouble := func() float64 { return math.Exp2(within(1)) }

	a := &cfg.Airframe
	a.Mass *= 1 + within(0.25)
	for i := range a.Inertia {
		a.Inertia[i] *= 1 + within(0.4)
	}
	// No body has one moment above the sum of the other two.
	for i := range a.Inertia {
		a.Inertia[i] = min(a.Inertia[i], a.Inertia[(i+1)%3]+a.Inertia[(i+2)%3])
	}
	lag := halfToDouble()
	a.Rotors.LagUp *= lag
	a.Rotors.LagDown *= lag
	aero := &a.Aero
	for _, coefficient := range []*float64{
		&aero.RotorDrag, &aero.AxialDrag, &aero.EdgeLift, &aero.Flapping, &aero.LinearDrag, &aero.AngularDrag,
		&aero.BodyDrag[0], &aero.BodyDrag[1], &aero.BodyDrag[2],
	} {
		*coefficient *= halfToDouble()
	}
	cfg.Faults = append(slices.Clip(cfg.Faults), Fault{
		GyroBias:    r3.Vec{X: within(0.02), Y: within(0.02), Z: within(0.02)},
		Vibration:   Vibration{Gyro: 0.1 * random.Float64(), Accel: 3 * random.Float64()},
		AttitudeLag: time.Duration(random.Int64N(int64(20 * time.Millisecond))),
	})
	return cfg
}
