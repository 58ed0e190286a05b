package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/feature/pipe"
	"github.com/flightctl/flightctl/mavlink"
)

type pipeFlags struct {
	controlFlags
	connect         string
	currentPosition bool
}

func newPipeCommand() *cobra.Command {
	var f pipeFlags
	cmd := &cobra.Command{
		Use:   "pipe",
		Short: "Control any simulator or rig that speaks comma-separated lines",
		Long: `Control anything that speaks the text protocol, on standard streams or a serial
port. The first line names the columns, in any order:

  state      time qw qx qy qz gyro_x/y/z
  optional   accel_x/y/z pos_x/y/z vel_x/y/z airborne
  setpoint   sp_qw sp_qx sp_qy sp_qz sp_thrust [sp_rate_x/y/z sp_angacc_x/y/z]
  or         sp_pos_x/y/z [sp_vel_x/y/z sp_acc_x/y/z sp_jerk_x/y/z sp_yaw]

Each line gets one answer: time, motor1, motor2... (0 to 1), thrust, torque_x/y/z.
With --airframe auto it flies an unknown quad X on position setpoints, and leaves
thrust and torque empty.
Units are SI; the world is north-east-down and the body forward-right-down.
A bad signal is dropped and the rest flown. Only 100 ms without attitude and gyro
stop the motors, and the exit code is then 1.`,
		Example: `  flightctl pipe --law indi < states.csv > commands.csv
  flightctl pipe --airframe auto < states.csv
  flightctl pipe --airframe rig.toml --connect /dev/ttyACM0 --record rig.ulg`,
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.register(cmd, "x500")
	cmd.Flags().StringVar(&f.connect, "connect", "", "serial port `URL`, such as serial:///dev/ttyACM0?baud=921600, in place of standard streams")
	cmd.Flags().BoolVar(&f.currentPosition, "current-position", false, "position and velocity have no delay, so do not estimate one")
	return cmd
}

func (f *pipeFlags) run(cmd *cobra.Command, _ []string) error {
	cfg, err := f.config()
	if err != nil {
		return err
	}
	cfg.CurrentPosition = f.currentPosition
	control, err := controller.New(cfg)
	if err != nil {
		return err
	}
	peer, err := f.open(cmd)
	if err != nil {
		return err
	}
	status := newStatusLine(cmd.ErrOrStderr())
	watch, err := f.watch(status, record.Header{Config: cfg, Scenario: "pipe", Source: "pipe", Simulated: f.connect == ""})
	if err != nil {
		status.Close()
		return errors.Join(err, peer.Close())
	}
	summary, err := peer.Fly(cmd.Context(), pipe.Config{Controller: control, Airframe: &cfg.Airframe, Untold: cfg.Untold, Period: cfg.Period, Observe: watch.Observe, Say: status.Say})
	err = errors.Join(err, watch.Close(control.Weights()))
	status.Close()

	stderr := cmd.ErrOrStderr()
	if summary.Bad > 0 {
		fmt.Fprintf(stderr, "bad lines: %d of %d\n", summary.Bad, summary.Good+summary.Bad)
	}
	if summary.Degraded > 0 {
		fmt.Fprintf(stderr, "lines flown without one of their signals: %d\n", summary.Degraded)
	}
	if summary.Loop.Skipped > 0 {
		fmt.Fprintf(stderr, "lines that came faster than --rate %g, and got the command before: %d\n", f.rate, summary.Loop.Skipped)
	}
	if f.connect != "" {
		fmt.Fprintf(stderr, "lines dropped for a newer one: %d\n%s\n", summary.Superseded, summary.Loop.Timing())
	}
	return err
}

func (f *pipeFlags) open(cmd *cobra.Command) (*pipe.Peer, error) {
	if f.connect == "" {
		return pipe.Open(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
	}
	port, baud, err := mavlink.OpenSerial(f.connect)
	if errors.Is(err, mavlink.ErrURL) {
		return nil, usageError{err}
	} else if err != nil {
		return nil, err
	}
	return pipe.OpenSerial(cmd.Context(), port, baud)
}
