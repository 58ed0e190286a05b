package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"text/tabwriter"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

const pathDuration = 5 * time.Second

// entrant is one law, and what it is told.
type entrant struct {
	label, law string
	untold     bool
}

// RAPTOR comes first, since the ratios are over it. It is told nothing but the
// idle speed, though the position and velocity that it gets are smoothed as for every law.
var entrants = []entrant{
	{"raptor", lawName, false},
	{"adaptive, untold", controller.DefaultLaw, true},
	{"adaptive, told", controller.DefaultLaw, false},
}

// compare flies each entrant on the fleet's quadrotors, from stopped rotors in the air.
func compare(ctx context.Context, w io.Writer, args []string) error {
	flags := flag.NewFlagSet("compare", flag.ExitOnError)
	count := flags.Int("vehicles", 200, "`number` of quadrotors")
	first := flags.Uint64("first", sim.FirstVehicle, "the fleet's `vehicle` to start from")
	clean := flags.Bool("clean", false, "leave out the vehicles' flaws and delay, as in RAPTOR's training")
	if err := flags.Parse(args); err != nil || *count < 2 || flags.NArg() > 0 {
		return errors.New("compare takes only -clean, -first, and -vehicles of 2 or more")
	}
	guess, err := flight.Guess(flight.QuadX(), flight.Autopilot{})
	if err != nil {
		return err
	}
	vehicles := quadrotors(*first, *count)
	results, err := scenario.FlyAll(ctx, len(entrants)**count, func(i int) scenario.Config {
		return entrants[i / *count].flight(vehicles[i%*count], guess, *clean)
	}, nil)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "RMS position error over %v paths, on the %d quad X among vehicles %d to %d. A crash counts as 10 m.\n\n",
		pathDuration, *count, vehicles[0], vehicles[*count-1])
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "law\tcrashes\tmedian\tgeometric mean\tover raptor's (95%)\twhere neither crashed")
	for i, e := range entrants {
		printRow(table, e.label, results[i**count:][:*count], results[:*count])
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(w)
	for i, e := range entrants {
		printWorst(w, e.label, vehicles, results[i**count:][:*count])
	}
	return nil
}

// printWorst names the vehicles that crashed, and the worst of the others.
func printWorst(w io.Writer, label string, vehicles []uint64, results []scenario.Result) {
	const shown = 5
	var crashed []uint64
	var aloft []int
	for i := range results {
		if results[i].Crashed {
			crashed = append(crashed, vehicles[i])
		} else {
			aloft = append(aloft, i)
		}
	}
	errorOf := func(i int) float64 { return results[i].ErrorOn(scenario.Position) }
	slices.SortFunc(aloft, func(a, b int) int { return cmp.Compare(errorOf(b), errorOf(a)) })
	fmt.Fprintf(w, "%s: crashed %v; worst of the rest", label, crashed)
	for _, i := range aloft[:min(shown, len(aloft))] {
		fmt.Fprintf(w, " %d (%.0f cm)", vehicles[i], 100*errorOf(i))
	}
	fmt.Fprintln(w)
}

func quadrotors(first uint64, count int) (vehicles []uint64) {
	for n := first; len(vehicles) < count; n++ {
		if rotors := sim.FleetVehicle(n).Told.Rotors; isQuadX(&rotors) {
			vehicles = append(vehicles, n)
		}
	}
	return vehicles
}

func (e entrant) flight(vehicle uint64, guess flight.Airframe, clean bool) scenario.Config {
	path := scenario.Following("path", randomPath(vehicle), pathDuration)
	path.Unscored = 0 // catching the fall is part of the task
	cfg := scenario.FleetFlight(vehicle, path, e.law, flight.Torque)
	cfg.Controller.Unsupervised = e.law == lawName // or our baseline would fly part of its flight
	if e.untold {
		cfg.Controller.Airframe, cfg.Controller.Untold = guess, true
	}
	cfg.Plant = func(world sim.Config) sim.Config {
		world.Start.Stopped = true
		if clean {
			world.Flaws, world.Delay = sim.Flaws{}, 0
		}
		return world
	}
	return cfg
}

// randomPath swings each axis out and back from rest, at its own frequency. It asks
// for at most 1.2 m/s and 2 m/s² on an axis, which the weakest vehicle can give.
func randomPath(seed uint64) trajectory.Trajectory {
	random := rand.New(rand.NewPCG(seed, 0))
	reach := flight.Axes{0.75, 0.75, 0.3} // m, half of the widest swing
	var amplitude, rate flight.Axes
	for i := range reach {
		amplitude[i] = reach[i] * (2*random.Float64() - 1)
		rate[i] = 2 * math.Pi / (4 + 4*random.Float64())
	}
	return func(t time.Duration) flight.Setpoint {
		var p, v, a, j, s flight.Axes
		for i, w := range rate {
			sin, cos := math.Sincos(w * t.Seconds())
			sin, cos = amplitude[i]*sin, amplitude[i]*cos
			p[i], v[i], a[i], j[i], s[i] = amplitude[i]-cos, w*sin, w*w*cos, -w*w*w*sin, -w*w*w*w*cos
		}
		return flight.Setpoint{Hold: flight.HoldPosition, Position: p.Vec(), Velocity: v.Vec(), Accel: a.Vec(), Jerk: j.Vec(), Snap: s.Vec()}
	}
}

func printRow(w io.Writer, label string, results, raptor []scenario.Result) {
	var errs, ratios, ratiosAloft []float64
	crashes := 0
	for i := range results {
		r, rival := &results[i], &raptor[i]
		ratio := r.ErrorOn(scenario.Position) / rival.ErrorOn(scenario.Position)
		errs, ratios = append(errs, r.ErrorOn(scenario.Position)), append(ratios, ratio)
		if r.Crashed {
			crashes++
		} else if !rival.Crashed {
			ratiosAloft = append(ratiosAloft, ratio)
		}
	}
	slices.Sort(errs)
	fmt.Fprintf(w, "%s\t%d\t%.1f cm\t%.1f cm\t%s\t%s\n", label, crashes,
		100*stat.Quantile(0.5, stat.Empirical, errs, nil), 100*stat.GeometricMean(errs, nil), describeRatios(ratios), describeRatios(ratiosAloft))
}

// describeRatios gives their geometric mean, with its 95% interval.
func describeRatios(ratios []float64) string {
	const z95 = 1.96
	logs := make([]float64, len(ratios))
	for i, ratio := range ratios {
		logs[i] = math.Log(ratio)
	}
	mean, deviation := stat.MeanStdDev(logs, nil)
	margin := z95 * stat.StdErr(deviation, float64(len(logs)))
	return fmt.Sprintf("%.2f (%.2f to %.2f)", math.Exp(mean), math.Exp(mean-margin), math.Exp(mean+margin))
}
