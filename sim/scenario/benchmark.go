package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// The rules of the benchmark.
const (
	TuningSeeds   = 20  // laws are tuned on the seeds from 1 to this, and never reported on them
	FirstSeed     = 101 // of those reported on
	ActivityLimit = 1.6 // times pd's motor activity

	// DelayLimit is the extra delay at which a law must still beat pd on the attitude scenario.
	DelayLimit = 20 * time.Millisecond
)

// How the delay margin is searched.
const (
	delayStep  = 4 * time.Millisecond
	delaySteps = 50
	delaySeeds = 5
)

// Entrant is a law in a benchmark.
type Entrant struct {
	Law      string
	NewLaw   func(controller.Config) (controller.Law, error) // for a law of the caller's own
	Ablation controller.Ablation
}

// Entrants enters built-in laws by name.
func Entrants(laws ...string) []Entrant {
	entrants := make([]Entrant, len(laws))
	for i, law := range laws {
		entrants[i].Law = law
	}
	return entrants
}

func (e Entrant) name() string { return cmp.Or(string(e.Ablation), e.Law) }

func checkEntrants(laws []Entrant) error {
	for i, law := range laws {
		if law.Law == "" || slices.ContainsFunc(laws[:i], func(e Entrant) bool { return e.name() == law.name() }) {
			return fmt.Errorf("law %d is called %q: each needs a name of its own", i+1, law.name())
		}
	}
	return nil
}

// roles returns places in laws. The subject is the last law that is whole, or −1.
func roles(laws []Entrant) (subject int, rivals, ablations []int) {
	for i, law := range laws {
		if law.Ablation == "" {
			rivals = append(rivals, i)
		} else {
			ablations = append(ablations, i)
		}
	}
	if len(rivals) == 0 {
		return -1, nil, ablations
	}
	return rivals[len(rivals)-1], rivals[:len(rivals)-1], ablations
}

// Benchmark flies every law through every scenario on the same seeds. Only Airframe is required.
// The x500 and the racer, as they are built in and with no Change, fly on values that were fitted to them.
type Benchmark struct {
	Airframe flight.Airframe
	Output   flight.Output
	// Laws is every built-in law if nil. The last one that is not an ablation is
	// compared with the best of the others, and with each ablation.
	Laws      []Entrant
	Scenarios []Scenario // [Standard] if nil
	FirstSeed uint64     // [FirstSeed] if zero
	Seeds     int        // 50 if zero

	DelayMargins bool          // also search for the extra delay that each law survives
	Change       func(*Config) // if set, changes each flight before it is flown

	// Progress, if set, is called after each flight, by one goroutine at a time.
	Progress func(done, total int)
}

// Standard returns the benchmark's cases: every built-in scenario but the races, loads, walls and jets,
// figure8 in each of its winds, and attitude with [DelayLimit] more delay.
func Standard() []Scenario {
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
	late.Name = fmt.Sprintf("attitude+%v", DelayLimit)
	late.Plant = func(world sim.Config) sim.Config {
		world.Delay += DelayLimit
		return world
	}
	return append(cases, late)
}

// Run flies the benchmark on all cores. The comparison does not depend on their number.
func (b Benchmark) Run(ctx context.Context) (*Comparison, error) {
	if err := b.complete(); err != nil {
		return nil, err
	}
	done, total := 0, len(b.Scenarios)*len(b.Laws)*b.Seeds
	if b.DelayMargins {
		total += len(b.Laws) * (delaySteps + 1) * min(b.Seeds, delaySeeds)
	}
	advance := func(flights int) {
		done += flights
		if b.Progress != nil {
			b.Progress(done, total)
		}
	}

	results := make([][][]Result, len(b.Scenarios))
	for i, s := range b.Scenarios {
		var err error
		if results[i], err = b.flyLaws(ctx, s, b.Laws, b.Seeds, 0, advance); err != nil {
			return nil, err
		}
	}
	comparison := b.compare(results)
	if !b.DelayMargins {
		return comparison, nil
	}
	var err error
	comparison.Margins, err = b.margins(ctx, advance)
	return comparison, err
}

// complete fills in the defaults and checks the rest.
func (b *Benchmark) complete() error {
	if b.Laws == nil {
		b.Laws = Entrants(controller.Laws()...)
	}
	if b.Scenarios == nil {
		b.Scenarios = Standard()
	}
	b.FirstSeed, b.Seeds = cmp.Or(b.FirstSeed, FirstSeed), cmp.Or(b.Seeds, 50)
	switch {
	case len(b.Laws) == 0 || len(b.Scenarios) == 0 || b.Seeds < 0:
		return errors.New("a benchmark needs a law, a scenario and a seed")
	case b.FirstSeed <= TuningSeeds || b.FirstSeed+uint64(b.Seeds) < b.FirstSeed:
		return fmt.Errorf("the laws were tuned on seeds 1 to %d, so a benchmark's seeds must lie above them", TuningSeeds)
	}
	if err := checkEntrants(b.Laws); err != nil {
		return err
	}
	for _, s := range b.Scenarios {
		if _, err := s.reference(&b.Airframe, b.FirstSeed); err != nil {
			return err
		}
	}
	var err error
	if b.Change == nil {
		b.Airframe, err = withCleanFit(b.Airframe, b.Output)
	}
	return err
}

// flyLaws returns results by law and then by seed.
func (b *Benchmark) flyLaws(ctx context.Context, s Scenario, laws []Entrant, seeds int, delay time.Duration, advance func(int)) ([][]Result, error) {
	results, err := FlyAll(ctx, len(laws)*seeds, func(i int) Config {
		law := laws[i/seeds]
		cfg := Config{Scenario: s, Seed: b.FirstSeed + uint64(i%seeds), Delay: delay, Controller: controller.Config{
			Airframe: b.Airframe, Output: b.Output, Law: law.Law, NewLaw: law.NewLaw, Ablation: law.Ablation,
		}}
		if b.Change != nil {
			b.Change(&cfg)
		}
		return cfg
	}, func() { advance(1) })
	return slices.Collect(slices.Chunk(results, seeds)), err
}

// margins adds delay to the attitude scenario a step at a time, until each law has crashed.
func (b *Benchmark) margins(ctx context.Context, advance func(int)) ([]Margin, error) {
	seeds := min(b.Seeds, delaySeeds)
	margins := make([]Margin, len(b.Laws))
	for step := range delaySteps + 1 {
		var flying []int
		var laws []Entrant
		for i, law := range b.Laws {
			if len(margins[i].Errors) == step {
				flying, laws = append(flying, i), append(laws, law)
			}
		}
		advance(seeds * (len(b.Laws) - len(laws)))
		results, err := b.flyLaws(ctx, mustName("attitude"), laws, seeds, time.Duration(step)*delayStep, advance)
		if err != nil {
			return nil, err
		}
		for j, i := range flying {
			if !slices.ContainsFunc(results[j], func(r Result) bool { return r.Crashed }) {
				margins[i].Errors = append(margins[i].Errors, meanOf(errorsOf(results[j], Attitude)).Mean)
			}
		}
	}
	var pd []Figure
	if i := slices.IndexFunc(b.Laws, func(e Entrant) bool { return e.name() == "pd" }); i >= 0 {
		pd = margins[i].Errors
	}
	for i, law := range b.Laws {
		margins[i].summarise(law.name(), pd)
	}
	return margins, nil
}

// FlyAll flies n flights on all cores, and returns their results in order.
// Several goroutines call flight at once; flown, if set, is called after each
// flight, by one at a time.
func FlyAll(ctx context.Context, n int, flight func(i int) Config, flown func()) ([]Result, error) {
	results := make([]Result, n)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var one sync.Mutex
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() (err error) {
			if results[i], err = Fly(running, flight(i)); err == nil && flown != nil {
				one.Lock()
				defer one.Unlock()
				flown()
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return results, nil
}
