package sim

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// Laws are designed and tuned on the fleet's vehicles from 1 to TuningVehicles,
// and reported on those from FirstVehicle up.
const (
	TuningVehicles = 500
	FirstVehicle   = 100_001
)

// Specimen is a vehicle with all the flaws of a real one at once, and apart from it, what its law is told.
type Specimen struct {
	// World is the truth, at rest on the ground and with no rate loop chosen. Its
	// airframe's Autopilot is how the owner has set PX4 up.
	World Config

	// Told has the wrong mass, inertia, motor lag and thrust curve, no aerodynamics
	// and no rotor inertia. Its Autopilot is right, but for the hover throttle.
	Told      flight.Airframe
	Period    time.Duration // between the link's samples
	RoundTrip time.Duration // the part of the delay that MAVLink can measure
}

// FleetVehicle returns vehicle n of the fleet, on which the laws are compared. The
// fleet is fixed: a change to any draw here changes every published figure.
func FleetVehicle(n uint64) Specimen {
	d := sampler{plantStream.random(n)}
	truth := d.airframe()
	truth.Name = fmt.Sprintf("fleet-%d", n)
	s := Specimen{World: Config{Airframe: truth, Seed: n, Wind: Wind{Mean: truth.Aero.Wind, Turbulent: true}}}
	s.Period = d.linkPeriod()
	s.World.Period = s.Period
	d.drawFlaws(&s.World, d.cutoff(&truth))
	d.setUpAutopilot(&s.World)

	s.Told = s.World.Airframe
	d.misestimate(&s.Told)
	s.Told.Aero, s.Told.Rotors.Inertia = flight.Aero{}, 0
	s.Told.Autopilot.HoverThrottle = min(0.9, s.Told.Autopilot.HoverThrottle*d.off(0.1))
	derive(&s.Told)
	s.Told.Loop.GyroCutoff = s.Told.Autopilot.GyroCutoff
	s.RoundTrip = time.Duration(d.uniform(0.5, 1) * float64(s.World.Delay))
	return s
}

// Randomise returns cfg with the fleet's flaws, drawn from cfg.Seed, for a law that
// is told of the airframe as it was. The wind, the period and the autopilot stay as they are.
func Randomise(cfg Config) Config {
	d := sampler{plantStream.random(cfg.Seed)}
	a := &cfg.Airframe
	nominal := *a
	d.misestimate(a)
	a.Mass = min(a.Mass, max(nominal.Mass, a.Rotors.FullThrust()/(leastThrust*flight.Gravity)))
	a.Mass = max(a.Mass, min(nominal.Mass, 2*float64(a.Rotors.Count)*a.Rotors.Thrust(a.Rotors.MinSpeed/a.Rotors.MaxSpeed)/flight.Gravity))
	aero := &a.Aero
	for _, coefficient := range []*float64{
		&aero.RotorDrag, &aero.AxialDrag, &aero.EdgeLift, &aero.Flapping, &aero.LinearDrag, &aero.AngularDrag,
		&aero.BodyDrag[0], &aero.BodyDrag[1], &aero.BodyDrag[2],
	} {
		*coefficient *= d.around(1.5)
	}
	inertia, buffet := d.rotorInertia(a), d.buffet(a)
	if a.Rotors.Inertia == 0 {
		a.Rotors.Inertia = inertia
	}
	if aero.BuffetMoment == 0 {
		aero.BuffetMoment = buffet
	}
	px4 := a.Autopilot.OrDefault()
	stated := cfg.Delay
	d.drawFlaws(&cfg, cmp.Or(a.Loop.GyroCutoff, px4.GyroCutoff))
	cfg.Delay = max(cfg.Delay, stated)
	cfg.Flaws.Slew = 0 // an owner knows whether there is one, and says so in the airframe
	if measured := a.Vibration; measured != (flight.Vibration{}) {
		scale := d.around(1.5)
		cfg.Flaws.GyroVibration, cfg.Flaws.AccelVibration = r3.Scale(scale, measured.Gyro.Vec()), r3.Scale(scale, measured.Accel.Vec())
	}
	return cfg
}

// sampler draws the fleet's values.
type sampler struct{ *rand.Rand }

func (d sampler) uniform(low, high float64) float64 { return low + (high-low)*d.Float64() }

// size is log-uniform.
func (d sampler) size(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

// around returns a factor from 1/spread to spread.
func (d sampler) around(spread float64) float64 { return d.size(1/spread, spread) }

// off returns a factor within share of 1.
func (d sampler) off(share float64) float64 { return d.uniform(1-share, 1+share) }

func (d sampler) oneIn(n int) bool { return d.IntN(n) == 0 }

func seconds(s float64) time.Duration { return time.Duration(math.Round(s * float64(time.Second))) }

// linkPeriod is every first to fifth sample of an IMU at 250 or 200 Hz. Three in four are at 125 Hz or more.
func (d sampler) linkPeriod() time.Duration {
	milliseconds := [...]time.Duration{4, 4, 4, 4, 4, 5, 5, 5, 8, 8, 8, 8, 10, 10, 15, 20}
	return milliseconds[d.IntN(len(milliseconds))] * time.Millisecond
}

// cutoff returns the gyro filter's, Hz. Owners keep it well below the rotors' frequency.
func (d sampler) cutoff(a *flight.Airframe) float64 {
	rotorHertz := a.HoverSpeed() * a.Rotors.MaxSpeed / (2 * math.Pi)
	return flight.Clamp(0.38*rotorHertz*d.around(1.4), 25, 100)
}

// The RMS vibration on the smoothest and the roughest of four public logs of real flights.
var (
	smoothGyro, roughGyro   = flight.Axes{0.006, 0.008, 0.004}, flight.Axes{0.12, 0.40, 0.07} // rad/s
	smoothAccel, roughAccel = flight.Axes{0.5, 0.4, 0.7}, flight.Axes{4.6, 5.8, 5.4}          // m/s²
)

// drawFlaws draws the flaws of the motors, the sensors and the link.
func (d sampler) drawFlaws(world *Config, gyroCutoff float64) {
	f := &world.Flaws
	*f = Flaws{Sag: d.uniform(0, 0.1), AttitudeLag: seconds(d.uniform(0, 0.02))}
	if d.oneIn(5) {
		// The limit guards a large propeller's motor: only from 1 kg up is it ever the longest.
		f.Slew = seconds(d.size(0.1, 0.5*math.Pow(min(1, world.Airframe.Mass), 0.3)))
	}

	roughness := d.Float64()
	interpolate := func(smooth, rough flight.Axes) (level flight.Axes) {
		for i := range level {
			level[i] = smooth[i] * math.Pow(rough[i]/smooth[i], roughness)
		}
		return level
	}
	f.GyroVibration, f.AccelVibration = interpolate(smoothGyro, roughGyro).Vec(), interpolate(smoothAccel, roughAccel).Vec()
	if d.oneIn(2) {
		f.GyroVibration.X, f.GyroVibration.Y = f.GyroVibration.Y, f.GyroVibration.X
	}
	f.IMUOffset = r3.Scale(d.uniform(0, 0.3)*world.Airframe.Rotors.Arm(), r3.Unit(noisy(d.Rand, r3.Vec{}, 1)))
	const bias = 0.02 // rad/s
	f.GyroBias = r3.Vec{X: d.uniform(-bias, bias), Y: d.uniform(-bias, bias), Z: d.uniform(-bias, bias)}

	delay := d.size(0.004, 0.03)
	world.Delay = seconds(delay)
	f.Link = LinkFlaws{GyroCutoff: gyroCutoff, Jitter: seconds(delay * d.uniform(0.1, 0.3)), Loss: 0.01}

	f.Position = PositionFlaws{Interval: seconds(1 / d.size(10, 125)), Delay: seconds(d.uniform(0, 0.03))}
	if d.oneIn(10) {
		f.Position.Interval = time.Second / 5
	}
	if d.oneIn(5) {
		f.Position.Delay = seconds(d.size(0.03, 0.2))
	}
	// The IMU's own noise is that of a still board. A noisier position comes with a noisier velocity.
	noise, position := BenchmarkNoise(), d.size(0.002, 0.02)
	noise.Velocity *= math.Sqrt(position / noise.Position)
	noise.Gyro, noise.Accel, noise.Position = 0.002, 0.03, position
	world.Noise = &noise
}

// misestimate puts a as far off as an owner's estimate of it may be.
func (d sampler) misestimate(a *flight.Airframe) {
	a.Mass *= d.off(0.25)
	for i := range a.Inertia {
		a.Inertia[i] *= d.off(0.4)
	}
	// No body has one moment above the sum of the other two.
	for i := range a.Inertia {
		a.Inertia[i] = min(a.Inertia[i], a.Inertia[(i+1)%3]+a.Inertia[(i+2)%3])
	}
	lag := d.around(2)
	a.Rotors.LagUp *= lag
	a.Rotors.LagDown *= lag
	a.Rotors.Curve = flight.Clamp(a.Rotors.Curve+d.uniform(-0.3, 0.3), 0, 1)
}

// derive fills in what an airframe file may leave out.
func derive(a *flight.Airframe) {
	a.Loop = flight.Loop{Delay: flight.DefaultPeriod.Seconds()}
	a.DeriveLoops()
}
