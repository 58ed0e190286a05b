package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/sim"
)

func addFlawsFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().Var(pathIn(path), "flaws", "give the vehicle the flaws and timed faults in this TOML `file`, of which the law is not told")
}

func addUntoldFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "untold", false, "tell the law only what --airframe auto would: the rotors' layout and PX4's parameters")
}

// loadFlaws returns the change that a flaws file makes to a flight of that duration, or nil for no file.
func loadFlaws(path string, duration time.Duration) (func(sim.Config) sim.Config, error) {
	if path == "" {
		return nil, nil //nolint:nilnil // no file is no change
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--flaws: %w", err)
	}
	defer file.Close()
	flaws, err := sim.ReadFlaws(file)
	if err != nil {
		return nil, fmt.Errorf("--flaws %s: %w", path, err)
	}
	if last := flaws.LastFault(); last >= duration {
		return nil, fmt.Errorf("--flaws %s has a fault at %v, which a flight of %v would never meet", path, last, duration)
	}
	return flaws.Apply, nil
}
