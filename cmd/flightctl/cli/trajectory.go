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
	columns    string
}

// registerTrajectory adds --trajectory and its --columns.
func (f *trajectoryFlags) registerTrajectory(cmd *cobra.Command) {
	cmd.Flags().Var(pathIn(&f.trajectory), "trajectory", "fly this `file` in place of a scenario: CSV, TUM or EuRoC poses, Crazyswarm polynomials or a QGroundControl plan")
	cmd.Flags().Var(pathIn(&f.columns), "columns", "column map `file`, for a --trajectory that is not in flightctl's columns")
	work := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.columns != "" && f.trajectory == "" {
			return usagef("--columns describes the file of --trajectory, and there is none")
		}
		return work(cmd, args)
	}
}

func (f *trajectoryFlags) loadTrajectory(cmd *cobra.Command) (*flightlog.Trajectory, error) {
	columns, err := loadColumns(f.columns)
	if err != nil {
		return nil, err
	}
	own, err := flightlog.LoadTrajectory(f.trajectory, columns)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--trajectory: %w", err)
	case own.Geographic && cmd.Name() == "fly":
		return nil, fmt.Errorf("--trajectory: %s is a mission at fixed coordinates, and fly would move it to wherever the vehicle is: "+
			"rehearse it with sim or hil, and upload it to PX4 to fly it", f.trajectory)
	}
	for _, note := range own.Notes {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", plain.Line(filepath.Base(f.trajectory)), plain.Line(note))
	}
	return own, nil
}

func (f *flightFlags) scenarioFromFile(cmd *cobra.Command) (scenario.Scenario, error) {
	own, err := f.loadTrajectory(cmd)
	if err != nil {
		return scenario.Scenario{}, err
	}
	plan := offboard.OwnPlan(own.Setpoint, own.Duration)
	s, err := f.adjust(cmd, scenario.Following(filepath.Base(f.trajectory), plan.Setpoint, plan.Duration))
	if err == nil && s.Duration > plan.Duration {
		err = usagef("--duration is %v, and the trajectory lasts only %v", s.Duration, plan.Duration)
	}
	return s, err
}

// usableThrust is the share of full thrust that a path may ask for. Torque and feedback need the rest.
const usableThrust = 0.85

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
	if thrust := demand.Thrust; thrust.Value > usableThrust*full {
		outcome := "it will fall behind or lose height"
		if thrust.Value <= full {
			outcome = "too little is left to steer with"
		}
		fmt.Fprintf(w, "warning: at %.2f s the trajectory needs %.3g N of thrust, and %s has %.3g N: %s; make it gentler\n",
			thrust.At.Seconds(), thrust.Value, plain.Line(airframe.Name), full, outcome)
	}
	if fall := demand.Fall; fall.Value > flight.Gravity {
		fmt.Fprintf(w, "warning: at %.2f s the trajectory accelerates downwards at %.3g m/s², faster than the vehicle can fall; make it gentler\n",
			fall.At.Seconds(), fall.Value)
	}
}
