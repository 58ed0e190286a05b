package scenario

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// FirstSeed is that of a single flight for which none is named.
const FirstSeed = 101

// Benchmark is a [Fleet] of one ideal vehicle, in another wind for each seed. Only Airframe is required.
type Benchmark struct {
	Airframe  flight.Airframe
	Output    flight.Output
	Laws      []Entrant
	Scenarios []Scenario // [Standard] if nil
	FirstSeed uint64     // [sim.FirstVehicle] if zero
	Seeds     int        // 50 if zero
}

// Run is [Fleet.Run].
func (b Benchmark) Run(ctx context.Context) (*Comparison, error) {
	return Fleet{
		Airframe: &b.Airframe, Ideal: true, Output: b.Output, Laws: b.Laws, Scenarios: b.Scenarios, First: b.FirstSeed, Vehicles: cmp.Or(b.Seeds, 50),
	}.Run(ctx)
}

// Standard returns what an ideal vehicle flies: every built-in scenario in free air
// but the races, figure8 in each of four winds, and attitude with 20 ms more delay.
func Standard() []Scenario {
	const delay = 20 * time.Millisecond
	var cases []Scenario
	for _, s := range All() {
		if s.extra {
			continue
		}
		if s.Name != "figure8" {
			cases = append(cases, s)
			continue
		}
		for _, wind := range []float64{0, 4.2, 8.5, 12.1} {
			windy := s.WithWind(wind)
			windy.Name = fmt.Sprintf("figure8@%g", wind)
			cases = append(cases, windy)
		}
	}
	late := mustName("attitude")
	late.Name = fmt.Sprintf("attitude+%v", delay)
	late.Plant = func(world sim.Config) sim.Config {
		world.Delay += delay
		return world
	}
	return append(cases, late)
}
