package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// The values that the flags accept.
const (
	minRate     = 50   // Hz
	maxRate     = 2000 // Hz
	maxWind     = 40   // m/s
	minDuration = 100 * time.Millisecond
	maxDuration = 24 * time.Hour
)

// controlFlags are the flags of every command that runs a controller.
type controlFlags struct {
	law      string
	airframe string
	seed     uint64
	rate     float64
	noProbe  bool
	record   string
	stream   streamFlag
	weights  weightsFlags
	report   *reportFlag

	cmd  *cobra.Command
	laws []string // that it accepts
}

// register adds the flags to cmd. With no default, --airframe must be given.
func (f *controlFlags) register(cmd *cobra.Command, defaultAirframe string, extraLaws ...string) {
	f.cmd, f.laws = cmd, append(controller.Laws(), extraLaws...)
	flags := cmd.Flags()
	flags.StringVar(&f.law, "law", controller.DefaultLaw, "control `law`: "+strings.Join(f.laws, ", "))
	completeWith(cmd, "law", f.laws)
	addAirframeFlag(cmd, &f.airframe, defaultAirframe)
	flags.Uint64Var(&f.seed, "seed", scenario.FirstSeed, "seed `N` of everything random; a seed repeats exactly in the simulator")
	flags.Float64Var(&f.rate, "rate", 250, "control rate in `Hz`")
	flags.BoolVar(&f.noProbe, "no-probe", false, "leave out the brief rocking, of about 1°, that measures the vehicle as the flight starts")
	flags.Var(newPathIn(&f.record), "record", "record every tick in this new `file`")
	flags.Var(&f.stream, "stream", "send every tick as JSON to this `URL`, such as udp://127.0.0.1:9870 for PlotJuggler")
	f.weights.register(cmd)
	f.report = addReportFlag(cmd)
}

// config checks the flags and returns the controller that they describe, with torque output.
func (f *controlFlags) config() (controller.Config, error) {
	if err := oneOf("law", f.law, f.laws); err != nil {
		return controller.Config{}, err
	}
	if !flight.Between(f.rate, minRate, maxRate) {
		return controller.Config{}, usagef("--rate is %g: give %d to %d Hz", f.rate, minRate, maxRate)
	}
	weights, err := f.weights.read(f.law)
	if err != nil {
		return controller.Config{}, err
	}
	cfg := controller.Config{
		Law: f.law, Period: time.Duration(float64(time.Second) / f.rate), Seed: f.seed, Weights: weights, NoProbe: f.noProbe,
		Untold: f.airframe == flight.GuessName && f.cmd.Name() != "sim", // which needs a vehicle to simulate
	}
	switch {
	case cfg.Untold && f.noProbe:
		err = usagef("--no-probe needs an --airframe, since auto must measure the vehicle")
	case cfg.Untold:
		cfg.Airframe, err = flight.Guess(flight.QuadX(), flight.Autopilot{})
	default:
		cfg.Airframe, err = loadAirframe(f.airframe)
		noteUnflown(f.cmd.ErrOrStderr(), &cfg.Airframe, f.cmd.Name() == "sim")
	}
	return cfg, err
}

// flightFlags are the argument and flags of every command that flies a scenario.
type flightFlags struct {
	controlFlags
	wind     float64
	duration time.Duration
	json     bool
	trajectoryFlags
}

// register adds the optional scenario argument and every flag but --wind.
func (f *flightFlags) register(cmd *cobra.Command, defaultAirframe string, extraLaws ...string) {
	f.controlFlags.register(cmd, defaultAirframe, extraLaws...)
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.ValidArgsFunction = completeFirst(scenario.Names())
	cmd.Flags().DurationVar(&f.duration, "duration", 0, "length of the scenario, such as 30s (default: its own)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
}

// registerWind adds --wind, for a command that simulates the air.
func (f *flightFlags) registerWind(cmd *cobra.Command) {
	cmd.Flags().Float64Var(&f.wind, "wind", 0, "mean wind in `m/s` (default: the scenario's, or else the airframe's)")
}

// scenario returns the scenario that args name, or the one in the trajectory file, as the flags change it.
func (f *flightFlags) scenario(cmd *cobra.Command, args []string, byDefault string) (scenario.Scenario, error) {
	name := byDefault
	switch {
	case f.trajectory != "" && len(args) > 0:
		return scenario.Scenario{}, usagef("give a scenario or --trajectory, not both")
	case f.trajectory != "":
		return f.scenarioFromFile(cmd)
	case len(args) > 0:
		name = args[0]
	}
	s, err := scenario.Named(name)
	if err != nil {
		return s, usageError{err}
	}
	return f.adjust(cmd, s)
}

// adjust applies --duration and --wind to s.
func (f *flightFlags) adjust(cmd *cobra.Command, s scenario.Scenario) (scenario.Scenario, error) {
	if cmd.Flags().Changed("duration") {
		shortest := minDuration
		if s.ScoredOn == scenario.Flip {
			shortest = s.Duration // it must not end upside down
		}
		if f.duration < shortest || f.duration > maxDuration {
			return s, usagef("--duration is %v: give %s from %v to 24h", f.duration, s.Name, shortest)
		}
		s = s.WithDuration(f.duration)
	}
	if cmd.Flags().Changed("wind") {
		if !flight.Between(f.wind, 0, maxWind) {
			return s, usagef("--wind is %g: give 0 to %d m/s", f.wind, maxWind)
		}
		s = s.WithWind(f.wind)
	}
	return s, nil
}

func addAirframeFlag(cmd *cobra.Command, value *string, byDefault string) {
	cmd.Flags().StringVar(value, "airframe", byDefault, "`name` ("+strings.Join(flight.AirframeNames(), ", ")+") or file of the airframe")
	_ = cmd.RegisterFlagCompletionFunc("airframe", cobra.FixedCompletions(flight.AirframeNames(), cobra.ShellCompDirectiveDefault))
}

func addBodyRatesFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "body-rates", false, "command body rates through a model of PX4's rate loop, in place of the motors")
}

func outputFor(bodyRates bool) flight.Output {
	if bodyRates {
		return flight.BodyRates
	}
	return flight.Torque
}

// completeWith makes the shell offer names for a flag. It fails only for a flag that does not exist.
func completeWith(cmd *cobra.Command, flag string, names []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
}

// completeFirst makes the shell offer names for a command's only argument.
func completeFirst(names []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// chooseLaws returns the named laws, once each and in the order of known.
func chooseLaws(names, known []string) ([]string, error) {
	if len(names) == 0 {
		return nil, usagef("--law is empty: choose from %s", strings.Join(known, ", "))
	}
	for _, name := range names {
		if err := oneOf("law", name, known); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(known), func(law string) bool { return !slices.Contains(names, law) }), nil
}

func oneOf(kind, name string, names []string) error {
	if slices.Contains(names, name) {
		return nil
	}
	return usagef("no %s is called %q: choose from %s", kind, name, strings.Join(names, ", "))
}
