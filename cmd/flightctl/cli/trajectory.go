package cli

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog"
	"github.com/flightctl/flightctl/internal/plain"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/sim/scenario"
)

// trajectoryFlags name a user's own path.
type trajectoryFlags struct {
	trajectory string
}

// registerTrajectory adds --trajectory.
func (f *trajectoryFlags) registerTrajectory(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.trajectory, "trajectory", "", "fly the setpoints in this CSV `file` in place of a scenario")
}

func (f *flightFlags) scenarioFromFile(cmd *cobra.Command) (scenario.Scenario, error) {
	own, duration, err := flightlog.LoadTrajectory(f.trajectory)
	if err != nil {
		return scenario.Scenario{}, fmt.Errorf("--trajectory: %w", err)
	}
	plan := offboard.OwnPlan(own, duration)
	s, err := f.adjust(cmd, scenario.Following(filepath.Base(f.trajectory), plan.Setpoint, plan.Duration))
	if err == nil && s.Duration > plan.Duration {
		err = usagef("--duration is %v, and the trajectory lasts only %v", s.Duration, plan.Duration)
	}
	return s, err
}

// warnOfOverload says, before a simulated flight, that a trajectory file asks more than the vehicle has.
func (f *trajectoryFlags) warnOfOverload(w io.Writer, cfg *scenario.Config) {
	if f.trajectory == "" {
		return
	}
	airframe := &cfg.Controller.Airframe
	reference, err := cfg.Scenario.Reference(airframe, cfg.Seed)
	if err != nil {
		return // the flight reports it
	}
	demand, full := trajectory.DemandOf(reference, cfg.Scenario.Duration, airframe), airframe.Rotors.FullThrust()
	if thrust := demand.Thrust; thrust.Value > full {
		fmt.Fprintf(w, "warning: at %.2f s the trajectory needs %.3g N of thrust, and %s has %.3g N: it will fall behind or lose height; make it gentler\n",
			thrust.At.Seconds(), thrust.Value, plain.Line(airframe.Name), full)
	}
	if fall := demand.Fall; fall.Value > flight.Gravity {
		fmt.Fprintf(w, "warning: at %.2f s the trajectory accelerates downwards at %.3g m/s², faster than the vehicle can fall; make it gentler\n",
			fall.At.Seconds(), fall.Value)
	}
}
