package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim/scenario"
)

// benchScenarios returns those that are named, or else the usual ones.
func benchScenarios(cmd *cobra.Command, fleet *scenario.Fleet, names []string) ([]scenario.Scenario, error) {
	switch {
	case len(names) > 0 && fleet.Ideal:
		return chooseCases(names)
	case len(names) > 0:
		return namedScenarios(names)
	case fleet.Ideal:
		return flyable(cmd, fleet.Airframe, scenario.Standard()), nil
	case fleet.Margins:
		return namedScenarios([]string{"attitude", "hover"})
	}
	return scenario.FleetScenarios(), nil
}

// chooseCases returns an ideal vehicle's cases by name. A scenario's name stands for each of its winds.
func chooseCases(names []string) ([]scenario.Scenario, error) {
	cases, known := scenario.Standard(), scenario.Names()
	for _, s := range cases {
		if !slices.Contains(known, s.Name) {
			known = append(known, s.Name)
		}
	}
	for _, name := range names {
		if err := oneOf("scenario", name, known); err != nil {
			return nil, err
		}
		own, err := scenario.Named(name)
		if err == nil && !slices.ContainsFunc(cases, func(s scenario.Scenario) bool { return s.Name == name || strings.HasPrefix(s.Name, name+"@") }) {
			cases = append(cases, own)
		}
	}
	return slices.DeleteFunc(cases, func(s scenario.Scenario) bool {
		base, _, _ := strings.Cut(s.Name, "@")
		return !slices.Contains(names, s.Name) && !slices.Contains(names, base)
	}), nil
}

// flyable leaves out what the airframe cannot attempt, and says so.
func flyable(cmd *cobra.Command, a *flight.Airframe, cases []scenario.Scenario) []scenario.Scenario {
	return slices.DeleteFunc(cases, func(s scenario.Scenario) bool {
		_, err := s.Reference(a, scenario.FirstSeed)
		if err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "leaving out %s: %v\n", s.Name, err)
		}
		return err != nil
	})
}

// namedScenarios returns each once, and nil for no names.
func namedScenarios(names []string) (scenarios []scenario.Scenario, err error) {
	for i, name := range names {
		s, err := scenario.Named(name)
		if err != nil {
			return nil, usageError{err}
		}
		if !slices.Contains(names[:i], name) {
			scenarios = append(scenarios, s)
		}
	}
	return scenarios, nil
}

// simCommand returns the start of the command that flies one of bench's vehicles under the same flags.
func simCommand(bench *cobra.Command) string {
	command := bench.Root().Name() + " sim"
	if bench.Flags().Changed("plants") {
		command += " --random-plant"
	}
	for _, name := range []string{"body-rates", "untold", "airframe", "flaws"} {
		switch flag := bench.Flags().Lookup(name); {
		case flag == nil || !flag.Changed:
		case flag.NoOptDefVal == "":
			command += " --" + name + " " + shellWord(flag.Value.String())
		case flag.Value.String() == "true":
			command += " --" + name
		}
	}
	return command
}

var safeWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(word string) string {
	if safeWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
