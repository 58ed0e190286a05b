package scenario

import (
	"time"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// slungDuration leaves a swing that grows slowly the time to show.
const slungDuration = 40 * time.Second

// surroundings returns the scenarios whose world pushes back, or whose air depends on place.
func surroundings() []Scenario {
	hover := func(name, summary string, duration time.Duration, usual, drawn func(sim.Config) sim.Config) Scenario {
		return Scenario{
			Name: name, Summary: summary, ScoredOn: Position, Duration: duration, Unscored: settling, extra: true,
			Reference: fixed(trajectory.Hover()), Wind: &sim.Wind{}, Plant: usual, suits: sim.CanCarry,
			draw: func(s Scenario, seed uint64) Scenario {
				if s.Plant = drawn; sim.InStillAir(seed) {
					s.Wind = &sim.Wind{}
				}
				return s
			},
		}
	}
	laps := fixed(trajectory.RoomLap())
	wander := func(_ *flight.Airframe, seed uint64) (trajectory.Trajectory, error) {
		return trajectory.RoomWander(seed), nil
	}
	room := func(name, summary string, path func(*flight.Airframe, uint64) (trajectory.Trajectory, error), jets func(sim.Config) sim.Config) Scenario {
		return Scenario{
			Name: name, Summary: summary, ScoredOn: Position, Duration: 5 * trajectory.RoomLapTime, Unscored: 2 * trajectory.RoomLapTime, extra: true,
			Reference: path, Wind: &sim.Wind{}, Plant: jets,
			draw: func(s Scenario, _ uint64) Scenario { return s.WithWind(0) },
		}
	}
	return []Scenario{
		hover("slung", "hover with 30% of the mass on a rope of 1 m, kicked to 15° at 8 s", slungDuration, sim.WithKickedLoad, sim.WithDrawnLoad),
		hover("wall", "hover while a wall comes 0.3 m inside the hover point, from 10 to 18 s", usualDuration, sim.WithWall, sim.WithDrawnContact),
		room("fan", "five laps of a room, through the jets of two fans", laps, sim.WithFans),
		room("fan-wander", "fan, on a path that never repeats", wander, sim.WithFans),
		room("tunnel", "five laps of a room, in and out of a wind tunnel's jet", laps, sim.WithTunnel),
		room("tunnel-wander", "tunnel, on a path that never repeats", wander, sim.WithTunnel),
	}
}

// drawn returns s as the fleet's vehicle of a seed flies it, whose own wind is given, m/s.
func (s Scenario) drawn(seed uint64, wind float64) Scenario {
	if s = s.WithWind(wind); s.draw != nil {
		return s.draw(s, seed)
	}
	return s
}

// Vehicles returns the first n of the fleet's vehicles, from a number on, that fly s.
// Loads and contacts are only for those that [sim.CanCarry] them.
func (s *Scenario) Vehicles(first uint64, n int) (numbers []uint64) {
	for number := first; len(numbers) < n; number++ {
		if s.suits == nil || s.suits(new(sim.FleetVehicle(number).World.Airframe)) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// allowForLoads has the owner count the scenario's load in the mass and the hover throttle that the law is told.
func (c *Config) allowForLoads() {
	const (
		leastThrust  = 1.2 // times the weight: an owner does not state a mass that could not fly
		mostThrottle = 0.9
	)
	world := c.Scenario.Around(*c.Vehicle)
	if len(world.Loads) == 0 {
		return
	}
	bare, told := &world.Airframe, &c.Controller.Airframe
	laden := *bare
	laden.Mass += world.Carried()
	told.Mass = min(told.Mass*laden.Mass/bare.Mass, told.Rotors.FullThrust()/(leastThrust*flight.Gravity))
	curve := bare.Autopilot.ThrustCurve
	more := flight.ThrustCurve(curve, laden.HoverSpeed()) / flight.ThrustCurve(curve, bare.HoverSpeed())
	for _, throttle := range []*float64{&told.Autopilot.HoverThrottle, &told.Loop.HoverThrottle, &c.Vehicle.Airframe.Autopilot.HoverThrottle} {
		*throttle = min(mostThrottle, more**throttle)
	}
}
