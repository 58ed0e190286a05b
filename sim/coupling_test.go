package sim

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

// inVacuum is a hovering x500 that the air does not brake.
func inVacuum(t testing.TB) Config {
	cfg := hovering(t)
	cfg.Airframe.Aero, cfg.Origin = flight.Aero{}, r3.Vec{Z: -cfg.Start.Height}
	return cfg
}

// ring returns the period, s, and the damping ratio of a signal, from its crests over a time.
func (v *Vehicle) ring(over time.Duration, signal func() float64) (period, damping float64) {
	var times, crests []float64
	command, before, last := v.Truth().Motors, math.Inf(1), math.Inf(1)
	for end := v.now + over; v.now < end; {
		v.Step(command)
		if last > 0 && last > before && last >= signal() {
			times, crests = append(times, v.now.Seconds()), append(crests, last)
		}
		before, last = last, signal()
	}
	cycles := len(times) - 1
	return (times[cycles] - times[0]) / float64(cycles), math.Log(crests[0]/crests[cycles]) / (2 * math.Pi * float64(cycles))
}

func TestALoadSwingsAtThePeriodOfTwoFreeMasses(t *testing.T) {
	for _, load := range []Load{{Length: 0.3}, {Length: 2}, {Length: SloshLength(1.5), Damping: 0.03, Liquid: true}} {
		cfg := inVacuum(t)
		load.Mass, load.Kick = 0.3*cfg.Airframe.Mass, 3*flight.Degree
		cfg.Loads = []Load{load}
		v := start(t, cfg)
		v.heaviest.drag = 0
		period, damping := v.ring(20*time.Second, func() float64 { return v.Truth().Load.X })
		near(t, "period", period, 2*math.Pi*math.Sqrt(load.Length/(1.3*flight.Gravity)), 0.002*period)
		near(t, "damping", damping, load.Damping*math.Sqrt(1.3), 0.001)
		near(t, "height", v.Truth().Position.Z, cfg.Origin.Z, 0.01)
	}
}

func TestASwingKeepsItsEnergyAndMomentum(t *testing.T) {
	cfg := inVacuum(t)
	cfg.Loads = []Load{{Mass: 0.8, Length: 1, Kick: 30 * flight.Degree, KickBearing: 1}}
	v := start(t, cfg)
	load, mass := v.heaviest, cfg.Airframe.Mass
	load.drag = 0
	// The thrust is a constant force, which has a potential.
	totals := func() (energy float64, momentum r3.Vec) {
		kinetic := (mass*r3.Norm2(v.body.velocity) + load.mass*r3.Norm2(load.velocity)) / 2
		raised := load.mass * flight.Gravity * (1 - (load.position.Z - v.body.position.Z))
		return kinetic + raised, flight.AddScaled(r3.Scale(mass, v.body.velocity), load.mass, load.velocity)
	}
	v.hold(v.Truth().Motors, time.Second)
	energy, momentum := totals()
	v.hold(v.Truth().Motors, 10*time.Second)
	energyAfter, momentumAfter := totals()
	near(t, "energy", energyAfter, energy, 0.01*energy)
	nearVec(t, "momentum", momentumAfter, momentum, 1e-6)
}

func TestALoadLiesOnTheGroundUntilItsRopeIsTaut(t *testing.T) {
	cfg := inVacuum(t)
	cfg.Start, cfg.Loads = Start{}, []Load{{Mass: 0.4, Length: 1, Hook: UsualHook}}
	v := start(t, cfg)
	lying := v.heaviest.position
	for v.Truth().Position.Z > -0.9 {
		v.Step(all(1.15 * cfg.Airframe.HoverSpeed()))
	}
	nearVec(t, "the load under a slack rope", v.heaviest.position, lying, 1e-9)
	v.hold(all(1.15*cfg.Airframe.HoverSpeed()), 3*time.Second)
	near(t, "the load, below its hook", v.heaviest.position.Z-v.Truth().Position.Z-v.heaviest.hook.Z, 1, 0.01)
}

func TestTheWindBlowsASlungLoadAsideButNotALiquid(t *testing.T) {
	for liquid, want := range map[bool]float64{false: airDensity / 2 * cubeDrag * 0.01 * 64 / (0.5 * flight.Gravity), true: 0} {
		cfg := inVacuum(t)
		cfg.Airframe.Mass *= 100 // a hook that stays put
		cfg.Airframe.Rotors.MaxThrust *= 100
		cfg.Airframe.Inertia = flight.AxesOf(r3.Scale(1e2, cfg.Airframe.Inertia.Vec()))
		cfg.Wind, cfg.Loads = Wind{Mean: 8}, []Load{{Mass: 0.5, Length: 1, Damping: 0.7, Liquid: liquid}}
		v := start(t, cfg)
		v.hold(v.Truth().Motors, 5*time.Second)
		near(t, "the rope's slope", flight.Length(flight.Horizontal(v.Truth().Load)), want, 0.001)
	}
}

func TestAContactTakesTheForceThatPressesOnIt(t *testing.T) {
	const push = 3 // N, to the east
	room := Approach{Clearance: 0.2, Until: 10 * time.Second}
	for name, add := range map[string]func(*Config){
		"wall":   func(c *Config) { c.Walls = []Wall{{Approach: room, Bearing: math.Pi / 2}} },
		"tether": func(c *Config) { c.Tethers = []Tether{{Approach: room, Anchor: r3.Vec{Y: -4}}} },
	} {
		cfg := inVacuum(t)
		for i := range cfg.Airframe.Rotors.Count {
			cfg.Airframe.Rotors.Positions[i][2] = 0 // so that the guard has no lever
		}
		cfg.Outside = func(time.Duration) (force, torque r3.Vec) { return r3.Vec{Y: push}, torque }
		add(&cfg)
		v := start(t, cfg)
		v.hold(v.Truth().Motors, 9*time.Second)
		near(t, name+": force", v.Truth().Contact, push, 0.01)
		near(t, name+": place", v.Truth().Position.Y, 0.2, 0.006)
		v.hold(v.Truth().Motors, 5*time.Second)
		near(t, name+": place as it backs off", v.Truth().Position.Y, 0.2+4*ApproachSpeed, 0.006)
	}
}

func TestAWallTipsTheVehicleTowardsItAndGivesNoEnergy(t *testing.T) {
	cfg := inVacuum(t)
	cfg.Walls = []Wall{{Approach: Approach{Clearance: 0.01}, Friction: UsualFriction}}
	v := start(t, cfg)
	v.body.attitude = flight.FromEuler(0, -0.1, 0)
	v.throw(r3.Vec{X: 1}, r3.Vec{})
	v.hold(v.Truth().Motors, 120*time.Millisecond)
	truth := v.Truth()
	if spin := cfg.Airframe.Inertia[1] * truth.Rate.Y * truth.Rate.Y / cfg.Airframe.Mass; truth.Velocity.X > 0.5 || truth.Rate.Y == 0 || r3.Norm2(truth.Velocity)+spin > 1 {
		t.Errorf("after hitting a wall at 1 m/s the velocity is %.2g, and the rate %.2g", truth.Velocity, truth.Rate)
	}
}

func TestASprungPartRingsAsStated(t *testing.T) {
	for _, sprung := range []Sprung{{Share: 0.29, Frequency: 10, Damping: 0.02}, {Share: 0.6, Frequency: 25, Damping: 0.01, CarriesIMU: true}} {
		cfg := inVacuum(t)
		cfg.Sprung, cfg.Period = sprung, time.Millisecond
		v := start(t, cfg)
		v.throw(r3.Vec{}, r3.Vec{X: 0.01})
		together := 0.01 * (1 - sprung.Share) // the rate at which both parts have the frame's angular momentum
		v.Step(v.Truth().Motors)
		if sensed := v.Sense().Rate.X > 0.005; sensed == sprung.CarriesIMU {
			t.Errorf("with %+v the gyro reads %g just after a knock on the frame", sprung, v.Sense().Rate.X)
		}
		period, damping := v.ring(time.Second, func() float64 { return v.Sense().Rate.X - together })
		near(t, "frequency", 1/period, sprung.Frequency, 0.01*sprung.Frequency)
		near(t, "damping", damping, sprung.Damping, 0.05*sprung.Damping)
	}
}

func TestHeatGrowsWithTheSquareOfTorque(t *testing.T) {
	heat := func(command func(step int) float64) float64 {
		cfg := inVacuum(t)
		cfg.Airframe.Rotors.Inertia = 6e-5
		v := start(t, cfg)
		v.motors.fill(command(0) * cfg.Airframe.HoverSpeed())
		for step := range 2500 {
			v.Step(all(command(step) * cfg.Airframe.HoverSpeed()))
		}
		return v.Truth().Heat / v.Time().Seconds()
	}
	near(t, "in a hover", heat(func(int) float64 { return 1 }), 1, 1e-9)
	near(t, "at 21% more thrust", heat(func(int) float64 { return 1.1 }), 1.21*1.21, 0.01)
	if shaken := heat(func(step int) float64 { return 0.95 + 0.1*float64(step/5%2) }); shaken < 1.1 {
		t.Errorf("motors that are shaken about a hover have a heat of %.2f", shaken)
	}
}
