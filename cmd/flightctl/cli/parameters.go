package cli

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/floats"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/mavlink/params"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const parametersExtension = ".params"

func isParameterFile(path string) bool {
	return strings.EqualFold(filepath.Ext(path), parametersExtension)
}

// parametersFlag is --params: the path of a file that QGroundControl saved.
type parametersFlag string

func (f *parametersFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(pathIn((*string)(f)), "params", "take PX4's rotors, gains and filters from this `file` of QGroundControl's")
}

// load returns nil without the flag.
func (f parametersFlag) load() (map[string]float64, error) {
	if f == "" {
		return nil, nil
	}
	file, err := params.Load(string(f))
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(slices.Concat(flight.AutopilotParameters(), px4loop.Parameters(), []string{px4.RotorCount}), func(name string) bool {
		_, has := file.Values[name]
		return has
	}) {
		return nil, fmt.Errorf("%s has none of a PX4 multicopter's rotors, gains or filters", f)
	}
	// A whole vehicle's file that lacks the filter on the yaw torque is of a PX4 from before it.
	if _, whole := file.Values["SYS_AUTOSTART"]; whole && file.Values["MC_YAW_TQ_CUTOFF"] == 0 {
		file.Values["MC_YAW_TQ_CUTOFF"] = 0
	}
	return file.Values, nil
}

// loadWith is [traceFlags.load], and gives the log those of the file's parameters that it lacks. Its own are what flew, so they hold.
func (f parametersFlag) loadWith(ctx context.Context, flags *traceFlags, path string) (*trace.Trace, flight.Airframe, error) {
	values, err := f.load()
	if err == nil {
		err = requirePlainFile(path)
	}
	if err != nil {
		return nil, flight.Airframe{}, err
	}
	logged, base, err := flags.load(ctx, path)
	if err != nil || values == nil {
		return logged, base, err
	}
	info := logged.Info
	if count, has := values[px4.RotorCount]; has && info.Rotors >= flight.MinRotors && int(count) > info.Rotors {
		return nil, base, fmt.Errorf("%s is of a vehicle with %g rotors, and the log of one with %d", f, count, info.Rotors)
	}
	differing := slices.DeleteFunc(slices.Concat(flight.AutopilotParameters(), px4loop.Parameters(), px4.RotorParameters(flight.MaxRotors)), func(name string) bool {
		own, has := info.Parameters[name]
		other, given := values[name]
		return !has || !given || params.Same(own, other)
	})
	if len(differing) > 0 {
		slices.Sort(differing)
		info.Warnings = append(info.Warnings, fmt.Sprintf("the log has other values than %s for %s, and its own are used", f, strings.Join(slices.Compact(differing), ", ")))
	}
	maps.Copy(values, info.Parameters)
	info.Parameters = values
	return logged, base, nil
}

// setUp gives an airframe the file's gains and filters, and its rotors' layout at the airframe's own size and thrust.
func (f parametersFlag) setUp(a *flight.Airframe) error {
	values, err := f.load()
	if err != nil || values == nil {
		return err
	}
	all := a.Autopilot.OrDefault().Parameters(a.Rotors.Count)
	maps.Copy(all, values)
	a.Autopilot = flight.AutopilotFrom(all)
	if count, has := values[px4.RotorCount]; has {
		told, r := px4.Rotors(values), &a.Rotors
		if count < flight.MinRotors || count > flight.MaxRotors || !(told.Arm() > 0) {
			return fmt.Errorf("%s has %g rotors, and an airframe needs %d to %d, each with its CA_ROTORn_PX and _PY", f, count, flight.MinRotors, flight.MaxRotors)
		}
		for i := range told.Count {
			floats.Scale(r.Arm()/told.Arm(), told.Positions[i][:])
			told.Positions[i][2] = r.Positions[0][2]
		}
		other := told.Count != r.Count
		r.MaxThrust, r.Count, r.Positions, r.Spins = r.FullThrust()/count, told.Count, told.Positions, told.Spins
		if other {
			a.Tuning = flight.Tuning{}
			a.DeriveAero()
		}
		a.DeriveLoops()
	}
	if err := a.Validate(); err != nil {
		return fmt.Errorf("with %s: %w", f, err)
	}
	return nil
}
