// Package scenario flies named closed-loop flights in the simulator and scores them.
//
// [Fly] flies one. [Benchmark] compares laws over many, and takes laws and
// scenarios of the caller's own. A [Scenario] and a [Score] also serve flights
// through an autopilot.
package scenario

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// Scenario is a flight to fly, and the world to fly it in.
type Scenario struct {
	Name     string
	Summary  string
	ScoredOn Quantity
	Duration time.Duration
	Unscored time.Duration // at the start, while a law settles

	// Aerobatic marks a flight that a real vehicle must not fly unasked.
	Aerobatic bool

	// Reference returns the setpoints, from the origin and facing north.
	Reference func(a *flight.Airframe, seed uint64) (trajectory.Trajectory, error)
	// Wind, if nil, is turbulent around the airframe's own mean wind.
	Wind *sim.Wind
	// Plant, if set, makes the true vehicle differ from the one that the law is told of.
	Plant func(sim.Config) sim.Config

	depth float64 // m that the reference goes below its start; a simulated flight starts that much higher
	extra bool    // a benchmark flies it only when it is named

	// draw, if set, returns the scenario as the fleet's vehicle of a seed flies it.
	draw func(s Scenario, seed uint64) Scenario
	// suits, if set, says which of the fleet's vehicles do.
	suits func(*flight.Airframe) bool
}

const (
	usualDuration = 30 * time.Second
	settling      = 5 * time.Second
	lap           = 6280 * time.Millisecond
	raceLearning  = 20 * time.Second
	faultTime     = 15 * time.Second

	// x500Arm, m, scales the lengths of a plant's changes to other airframes.
	x500Arm = 0.174 * math.Sqrt2
)

// All returns the built-in scenarios.
func All() []Scenario {
	swing := func(hertz, degrees float64) func(*flight.Airframe, uint64) (trajectory.Trajectory, error) {
		return func(_ *flight.Airframe, seed uint64) (trajectory.Trajectory, error) {
			return trajectory.MultiSine(hertz, degrees*flight.Degree, 6*flight.Degree, seed), nil
		}
	}
	attitude := func(s Scenario) Scenario {
		s.ScoredOn, s.Duration, s.Unscored = Attitude, usualDuration, settling
		return s
	}
	figure8 := func(s Scenario) Scenario {
		s.ScoredOn, s.Duration, s.Unscored = Position, 7*lap, lap
		s.Reference = fixed(trajectory.FigureEight(2.5, 1.5, lap))
		return s
	}
	race := func(name, summary string, path func(seed uint64) trajectory.Trajectory) Scenario {
		return Scenario{
			Name: name, Summary: summary, ScoredOn: Position, Duration: time.Minute, Unscored: raceLearning, Aerobatic: true, extra: true,
			Reference: func(a *flight.Airframe, seed uint64) (trajectory.Trajectory, error) { return path(seed), checkRacer(a) },
		}
	}
	return append([]Scenario{
		attitude(Scenario{Name: "level", Summary: "hold level", Reference: fixed(trajectory.Level())}),
		attitude(Scenario{Name: "attitude", Summary: "swing up to 20° in roll and pitch, around 0.5 Hz", Reference: swing(0.5, 20)}),
		attitude(Scenario{
			Name: "agile", Summary: "swing up to 17° around 1 Hz, with more inertia and motor lag than the law is told",
			Reference: swing(1, 17), Plant: wrongModel, Aerobatic: true,
		}),
		attitude(Scenario{
			Name: "payload", Summary: "attitude; halfway, at 15 s, it gains 15% of its mass, off centre",
			Reference: swing(0.5, 20), Plant: gainPayload,
		}),
		attitude(Scenario{
			Name: "rotor-damage", Summary: "attitude; halfway, at 15 s, one rotor loses 20% of its thrust",
			Reference: swing(0.5, 20), Plant: damageRotor,
		}),
		{
			Name: "hover", Summary: "hold a position", ScoredOn: Position,
			Duration: usualDuration, Unscored: settling, Reference: fixed(trajectory.Hover()),
		},
		figure8(Scenario{
			Name: "figure8", Summary: "seven laps of an upright figure eight, 2.5 m by 1.5 m, in 8.5 m/s",
			Wind: &sim.Wind{Mean: 8.5, Turbulent: true},
		}),
		figure8(Scenario{
			Name: "figure8-gust", Summary: "figure8 in a smooth wind of 8.5 + 2.4 sin t m/s",
			Wind: &sim.Wind{Mean: 8.5, Gust: 2.4},
		}),
		{
			Name: "backflip", Summary: "hover, climb, a full turn in pitch and back to the hover, in 7 m/s", ScoredOn: Flip,
			Duration: 17 * time.Second, Unscored: settling - time.Second, Aerobatic: true,
			Reference: backflip, Wind: &sim.Wind{Mean: 7, Turbulent: true},
		},
		race("lap", "a racer's figure eight of 16 m by 8 m, repeated at up to 10 m/s", func(uint64) trajectory.Trajectory { return trajectory.Lap() }),
		race("sprint", "a racer's path that never repeats, at up to 8 to 12 m/s", trajectory.Sprint),
	}, surroundings()...)
}

// Names lists the built-in scenarios.
func Names() []string {
	var names []string
	for _, s := range All() {
		names = append(names, s.Name)
	}
	return names
}

// Named returns a built-in scenario.
func Named(name string) (Scenario, error) {
	for _, s := range All() {
		if s.Name == name {
			return s, nil
		}
	}
	return Scenario{}, fmt.Errorf("no scenario is called %q: choose from %s", name, strings.Join(Names(), ", "))
}

// mustName is [Named] for a name that is known to exist.
func mustName(name string) Scenario {
	s, _ := Named(name)
	return s
}

// Following returns a scenario that flies a trajectory of the caller's own. It
// is scored on position if it starts by holding one, and on attitude if not.
func Following(name string, tr trajectory.Trajectory, duration time.Duration) Scenario {
	s := Scenario{Name: name, ScoredOn: Attitude, Unscored: settling, Reference: fixed(tr)}
	if tr(0).Hold == flight.HoldPosition {
		s.ScoredOn = Position
	}
	const (
		leastStep = 20 * time.Millisecond
		mostSteps = 100_000
	)
	for t := time.Duration(0); t <= duration; t += max(leastStep, duration/mostSteps) {
		if sp := tr(t); sp.Hold >= flight.HoldHeight && sp.Position.Z > s.depth {
			s.depth = sp.Position.Z
		}
	}
	return s.WithDuration(duration)
}

// WithDuration returns s lasting d, of which at least half is scored. A fault
// that would come in the last second or later comes halfway through.
func (s Scenario) WithDuration(d time.Duration) Scenario {
	s.Duration, s.Unscored = d, min(s.Unscored, d/2)
	if plant := s.Plant; plant != nil {
		s.Plant = func(world sim.Config) sim.Config {
			own := len(world.Faults)
			world = plant(world)
			for i := own; i < len(world.Faults); i++ {
				if at := &world.Faults[i].At; *at > max(d/2, d-time.Second) {
					*at = d / 2
				}
			}
			return world
		}
	}
	return s
}

// WithWind returns s in another mean wind, m/s. Its gusts grow in proportion.
func (s Scenario) WithWind(mean float64) Scenario {
	wind := sim.Wind{Turbulent: true}
	if s.Wind != nil && s.Wind.Mean > 0 {
		wind = *s.Wind
		wind.Gust *= mean / wind.Mean
	}
	wind.Mean = mean
	s.Wind = &wind
	return s
}

// World returns the true vehicle and its wind, at rest on the ground. The times
// of its faults count from the start of the scenario.
func (s *Scenario) World(nominal *flight.Airframe, seed uint64) sim.Config {
	return s.Around(sim.Config{
		Airframe: *nominal,
		Delay:    time.Duration(math.Round(nominal.Loop.Delay * float64(time.Second))),
		Seed:     seed,
		Wind:     sim.Wind{Mean: nominal.Aero.Wind, Turbulent: true},
	})
}

// Around returns a vehicle in the scenario's wind, if it names one, and with its faults.
func (s *Scenario) Around(world sim.Config) sim.Config {
	world.Faults = slices.Clip(world.Faults)
	if world.Flaws.Sag > 0 && world.Flaws.SagTime == 0 {
		world.Flaws.SagTime = max(s.Duration, usualDuration)
	}
	if s.Wind != nil {
		world.Wind = *s.Wind
	}
	if s.Plant != nil {
		world = s.Plant(world)
	}
	return world
}

// reference checks s before it asks for its setpoints.
func (s *Scenario) reference(a *flight.Airframe, seed uint64) (trajectory.Trajectory, error) {
	if s.Reference == nil || s.Duration <= s.Unscored {
		return nil, fmt.Errorf("the scenario %q needs a reference, and a duration longer than its unscored start", s.Name)
	}
	return s.Reference(a, seed)
}

func fixed(tr trajectory.Trajectory) func(*flight.Airframe, uint64) (trajectory.Trajectory, error) {
	return func(*flight.Airframe, uint64) (trajectory.Trajectory, error) { return tr, nil }
}

// checkRacer leaves room for the wind and for control, beside a race's own 2 g.
func checkRacer(a *flight.Airframe) error {
	const least = 3 // times the weight
	if thrust := a.Rotors.FullThrust() / a.Weight(); thrust < least {
		return fmt.Errorf("a race needs %d times the weight in thrust, and %s has %.1f: try the airframe racer", least, a.Name, thrust)
	}
	return nil
}

func backflip(a *flight.Airframe, _ uint64) (trajectory.Trajectory, error) {
	flip, err := trajectory.Backflip(a)
	if err != nil {
		return nil, err
	}
	return trajectory.Hover().Then(settling, flip), nil
}

// wrongModel gives the x500 30% more inertia, a motor lag of 45 ms and a centre
// of mass 1 cm off. Any other airframe's motors are slowed by as much as its are.
func wrongModel(world sim.Config) sim.Config {
	const addedLag = 0.045 - 0.01875 // s
	a := &world.Airframe
	a.Inertia = flight.AxesOf(r3.Scale(1.3, a.Inertia.Vec()))
	lag := a.Rotors.Lag() + addedLag
	a.Rotors.LagUp, a.Rotors.LagDown = lag, lag
	world.Faults = append(world.Faults, sim.Fault{CentreShift: offCentre(&world, 0.01)})
	return world
}

func gainPayload(world sim.Config) sim.Config {
	payload := sim.Payload{Mass: 0.15 * world.Airframe.Mass, Position: offCentre(&world, 0.1)}
	world.Faults = append(world.Faults, sim.Fault{At: faultTime, Payload: payload})
	return world
}

func damageRotor(world sim.Config) sim.Config {
	damage := sim.Fault{At: faultTime}
	damage.ThrustLoss[world.Seed%uint64(world.Airframe.Rotors.Count)] = 0.2
	world.Faults = append(world.Faults, damage)
	return world
}

// offCentre returns a point in the rotors' plane, in a seeded direction, that is
// as far out on this airframe as that many metres are on the x500.
func offCentre(world *sim.Config, metres float64) r3.Vec {
	const stream = 0x6f6666 // keeps the direction apart from whatever else uses the seed
	sin, cos := math.Sincos(2 * math.Pi * rand.New(rand.NewPCG(world.Seed, stream)).Float64())
	return r3.Scale(metres*world.Airframe.Rotors.Arm()/x500Arm, r3.Vec{X: cos, Y: sin})
}
