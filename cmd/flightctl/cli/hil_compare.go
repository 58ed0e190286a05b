package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/plain"
	"github.com/flightctl/flightctl/sim/scenario"
)

// fleetOnPX4 is the result of hil --plants.
type fleetOnPX4 struct {
	Scenario       string           `json:"scenario"`
	ScoredOn       score.Quantity   `json:"scored_on"`
	PositionSource string           `json:"position_source"`
	Laws           []hil.LawSummary `json:"laws"`
	Flights        []score.Result   `json:"flights"` // each vehicle's, in the order of Laws
}

// compare flies each law on each vehicle, on a fresh PX4.
func (f *hilFlags) compare(cmd *cobra.Command, args []string) error {
	flights, err := f.fleetFlights(cmd, args)
	if err != nil {
		return err
	}
	first := &flights[0].Scenario
	fleet := fleetOnPX4{Scenario: first.Name, ScoredOn: first.ScoredOn, PositionSource: f.positioning}
	bar := newProgress(cmd.ErrOrStderr(), "flights")
	for _, cfg := range flights {
		// A flight that fails is a result, and the rest are still flown.
		flown, _ := hil.FlyFresh(cmd.Context(), f.build, cfg, nil)
		if err = cmd.Context().Err(); err != nil {
			break
		}
		fleet.Flights = append(fleet.Flights, flown.Result.Result)
		bar.update(len(fleet.Flights), len(flights))
	}
	bar.clear()
	// An interrupted comparison keeps the vehicles that every law has flown.
	laws := len(flights) / f.plants
	fleet.Flights = fleet.Flights[:len(fleet.Flights)/laws*laws]
	if len(fleet.Flights) == 0 {
		return err
	}
	fleet.Laws = hil.SummariseLaws(fleet.Flights, fleet.ScoredOn)
	if !slices.ContainsFunc(fleet.Flights, func(r score.Result) bool { return r.Outcome.Completed() }) {
		err = errors.Join(err, errors.New("no flight was completed"))
	}
	if f.json {
		return errors.Join(printJSON(cmd.OutOrStdout(), fleet), err)
	}
	return errors.Join(fleet.print(cmd.OutOrStdout()), err)
}

// fleetFlights returns every flight of the comparison, vehicle by vehicle.
func (f *hilFlags) fleetFlights(cmd *cobra.Command, args []string) (flights []hil.Config, err error) {
	const mostPlants = 1000 // a day's flying
	if f.plants > mostPlants {
		return nil, usagef("--plants is %d: give at most %d", f.plants, mostPlants)
	}
	for _, flag := range []string{"record", "report", "stream", "follow", "load-weights", "save-weights", "save-airframe"} {
		if cmd.Flags().Changed(flag) {
			return nil, usagef("--%s is for one flight: fly that vehicle with --random-plant --seed N", flag)
		}
	}
	laws := []string{scenario.StockLaw, scenario.RaisedLaw, "pid", "indi", controller.DefaultLaw}
	if cmd.Flags().Changed("law") {
		if laws, err = chooseLaws(strings.Split(f.law, ","), f.laws); err != nil {
			return nil, err
		}
	}
	one := *f
	one.randomPlant, one.law = true, laws[0]
	first, err := one.flight(cmd, args)
	if err != nil {
		return nil, err
	}
	for _, vehicle := range first.Scenario.Vehicles(f.seed, f.plants) {
		for _, law := range laws {
			one.seed, one.law = vehicle, law
			cfg, err := one.flight(cmd, args)
			if err != nil {
				return nil, fmt.Errorf("vehicle %d: %w", one.seed, err)
			}
			flights = append(flights, cfg)
		}
	}
	return flights, nil
}

func (r *fleetOnPX4) print(w io.Writer) error {
	figure, unit := "tilt", "°"
	if r.ScoredOn == score.Position {
		figure, unit = "position", " m"
	}
	fmt.Fprintf(w, "%s through PX4, position by %s: true %s error, RMS\n\n", plain.Line(r.Scenario), r.PositionSource, figure)
	table := newTable(w)
	row := func(label string, cell func(law int) string) {
		fmt.Fprint(table, label)
		for law := range r.Laws {
			fmt.Fprint(table, "\t", cell(law))
		}
		fmt.Fprintln(table)
	}
	inUnits := func(value float64) string { return fmt.Sprintf("%.3f%s", value, unit) }
	row("vehicle", func(law int) string { return r.Laws[law].Law })
	for flights := range slices.Chunk(r.Flights, len(r.Laws)) {
		row(fmt.Sprint(flights[0].Seed), func(law int) string {
			if !flights[law].Outcome.Completed() {
				return "failed"
			}
			return inUnits(hil.TrueError(&flights[law], r.ScoredOn))
		})
	}
	row("failed", func(law int) string { return fmt.Sprint(r.Laws[law].Failures) })
	row("geometric mean", func(law int) string { return inUnits(r.Laws[law].MeanError) })
	row("median", func(law int) string { return inUnits(r.Laws[law].MedianError) })
	row("median body rate", func(law int) string { return fmt.Sprintf("%.1f°/s", r.Laws[law].BodyRateDeg) })
	if err := table.Flush(); err != nil {
		return err
	}
	heading := "\nThese count in the means as a crash:\n"
	for _, flown := range r.Flights {
		if !flown.Outcome.Completed() {
			fmt.Fprintf(w, "%s%d, %s: %s\n", heading, flown.Seed, flown.Law, plain.Line(flown.Outcome.String()))
			heading = ""
		}
	}
	return nil
}
