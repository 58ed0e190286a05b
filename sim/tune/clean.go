package tune

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// The limit is tighter than the benchmark's, so that it holds on other seeds.
const (
	delayedError   = 0.9 // of pd's
	delayedFlights = 4
)

var scoredCases = map[scenario.Quantity][]string{
	scenario.Attitude: {"level", "attitude", "agile", "payload", "rotor-damage"},
	scenario.Position: {"hover", "figure8@4.2", "figure8@8.5", "figure8@12.1"},
}

// cost is steep enough beyond a limit that its minimum lies on it.
func (t Trial) cost() float64 { return math.Log(t.Error) + 5*t.excess }

func (t Trial) betterThan(other Trial) bool {
	if t.excess != other.excess {
		return t.excess < other.excess
	}
	return t.Error < other.Error
}

// course is the flights of one evaluation under the clean benchmark's rules, and how pd flew them.
type course struct {
	loop    scenario.Quantity
	output  flight.Output
	flights []scenario.Config // the scored ones first; then those with extra delay
	scored  int
	pd      []scenario.Result
}

func newCourse(ctx context.Context, a *flight.Airframe, loop scenario.Quantity, output flight.Output, seeds int) (*course, error) {
	c := &course{loop: loop, output: output, scored: seeds}
	standard := scenario.Standard()
	add := func(names []string, flights int, delay time.Duration) {
		for i := range flights {
			s := standard[slices.IndexFunc(standard, func(s scenario.Scenario) bool { return s.Name == names[i%len(names)] })]
			if s.Wind != nil {
				// The scenarios' own winds suit a vehicle that is at home in 10 m/s. A lighter
				// one would only be blown away, and that says nothing of its parameters.
				wind := *s.Wind
				wind.Mean *= min(1, a.Aero.Wind/10)
				s.Wind = &wind
			}
			c.flights = append(c.flights, scenario.Config{Scenario: s, Seed: uint64(i + 1), Delay: delay})
		}
	}
	add(scoredCases[loop], seeds, 0)
	switch {
	case loop == scenario.Attitude:
		add([]string{"attitude"}, delayedFlights, scenario.DelayLimit)
	case output == flight.BodyRates:
		add([]string{"hover"}, delayedFlights, scenario.DelayLimit)
	default:
		// A position loop that is too quick rings only in the worst gusts, so it meets more of them.
		add([]string{"figure8@12.1"}, delayedFlights-1, 0)
	}
	var err error
	if c.pd, err = c.fly(ctx, a, "pd"); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(c.pd[:c.scored], func(r scenario.Result) bool { return !r.Crashed }) {
		return nil, errUnflyable
	}
	return c, nil
}

func (c *course) fly(ctx context.Context, a *flight.Airframe, law string) ([]scenario.Result, error) {
	return scenario.FlyAll(ctx, len(c.flights), func(i int) scenario.Config {
		cfg := c.flights[i]
		cfg.Controller = controller.Config{Airframe: *a, Law: law, Output: c.output}
		return cfg
	}, nil)
}

func (c *course) try(ctx context.Context, a *flight.Airframe, law string) (Trial, error) {
	results, err := c.fly(ctx, a, law)
	if err != nil {
		return Trial{}, err
	}
	return c.judge(results), nil
}

// errorOf returns what is minimised. An autopilot's rate loop is too slow for the
// quickest position loop, which would buy millimetres with a ragged attitude, so
// there the two errors count alike.
func (c *course) errorOf(r *scenario.Result) float64 {
	if c.loop == scenario.Position && c.output == flight.BodyRates {
		return math.Sqrt(r.ErrorOn(scenario.Position) * r.ErrorOn(scenario.Attitude) * flight.Degree)
	}
	return r.ErrorOn(c.loop)
}

func (c *course) judge(results []scenario.Result) Trial {
	type sums struct{ law, pd float64 }
	var t Trial
	var errs []float64
	var delayed sums
	activity := map[string]sums{}
	for i, r := range results {
		pd := &c.pd[i]
		if i < c.scored {
			errs = append(errs, c.errorOf(&r))
		}
		if r.Crashed && !pd.Crashed {
			t.Crashes++
		}
		// A faded position loop is blown far off, and a law for PX4 must bear a real link's delay unaided.
		if (c.loop == scenario.Position || c.output == flight.BodyRates) && r.Interventions > pd.Interventions {
			t.excess += 0.05
		}
		switch {
		case i >= c.scored && (c.loop == scenario.Attitude || c.output == flight.BodyRates):
			delayed = sums{delayed.law + r.ErrorOn(c.loop), delayed.pd + pd.ErrorOn(c.loop)}
		case !r.Crashed && !pd.Crashed:
			sum := activity[r.Scenario]
			activity[r.Scenario] = sums{sum.law + float64(r.Activity), sum.pd + float64(pd.Activity)}
		}
	}
	for _, sum := range activity {
		t.Activity = max(t.Activity, sum.law/sum.pd)
	}
	t.Error = stat.GeometricMean(errs, nil)
	if delayed.pd > 0 {
		t.Delayed = delayed.law / delayed.pd
	}

	t.excess += float64(t.Crashes) + math.Log(max(1, t.Activity/activityLimit)) + math.Log(max(1, t.Delayed/delayedError))
	return t
}
