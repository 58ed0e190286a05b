package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/scenario"
)

type flyFlags struct {
	flightFlags
	link         linkFlags
	saveAirframe saveAirframeFlag
	follow       followFlag
	arm          bool
	shadow       bool
	aerobatics   bool
	noRecord     bool

	height, minHeight, maxTiltDeg, maxDistance float64
	maxSilence                                 time.Duration
}

func newFlyCommand() *cobra.Command {
	var f flyFlags
	cmd := &cobra.Command{
		Use:   "fly [SCENARIO]",
		Short: "Control a PX4 vehicle, real or simulated",
		Long: `Run the checks of "flightctl check", then fly a scenario (hover, unless named) on a
PX4 vehicle and score its estimate against the setpoint, and its true state too where
PX4's simulator knows it.

Without --arm it waits for the pilot to select Offboard, takes over from the present
pose and thrust, and afterwards hands the vehicle back in Hold. With --arm it arms,
and PX4's own loops take off and land. Ctrl-C, or a limit, hands the vehicle back to
PX4. Any change of mode by the pilot ends the flight at once.

With no --airframe it reads PX4's parameters, and identifies the rest in flight.

With --follow it flies the setpoints of your own program, or the sticks, until Ctrl-C.
PX4's own limits on speed, tilt and thrust then apply, and its geofence. Beyond
--max-tilt or --max-silence, PX4's own loops fly the program's setpoints.
--max-distance and --min-height apply only if you give them, and end Offboard.
The program's link stays up even while our law cannot fly.

Every flight is recorded, in the current folder unless --record names a file.`,
		Example: `  flightctl fly hover --arm --save-airframe mine.toml
  flightctl fly --shadow --connect 'serial:///dev/ttyS0?baud=921600'
  flightctl fly --airframe mine.toml --trajectory square.csv --max-distance 15
  flightctl fly --connect /dev/ttyS0 --follow udpout://127.0.0.1:14540`,
		RunE: f.run,
	}
	f.register(cmd, flight.GuessName, scenario.StockLaw, scenario.RaisedLaw)
	f.registerTrajectory(cmd)
	f.link.register(cmd)
	f.saveAirframe.register(cmd)
	f.follow.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.arm, "arm", false, "select Offboard, start the motors and take off")
	flags.BoolVar(&f.shadow, "shadow", false, "fly the baseline alone, while the law only learns and reports")
	flags.BoolVar(&f.aerobatics, "aerobatics", false, "allow the scenarios backflip and agile")
	flags.BoolVar(&f.noRecord, "no-record", false, "keep no recording")
	flags.Float64Var(&f.height, "height", offboard.DefaultHeight, "climb this many `metres` after a take-off")
	flags.Float64Var(&f.minHeight, "min-height", offboard.DefaultMinHeight, "stay this many `metres` above the home position, or the ground that a rangefinder sees; with --follow, only if given")
	flags.Float64Var(&f.maxTiltDeg, "max-tilt", 60, "hand back beyond this many `degrees` of tilt, except in a flip")
	flags.Float64Var(&f.maxDistance, "max-distance", 30, "hand back beyond this many `metres` from the start; with --follow, only if given")
	flags.DurationVar(&f.maxSilence, "max-silence", offboard.DefaultSilence, "hand back after this long without a good sample")
	return cmd
}

func (f *flyFlags) run(cmd *cobra.Command, args []string) error {
	s, cfg, err := f.configure(cmd, args)
	if err != nil {
		return err
	}
	status := newStatusLine(cmd.ErrOrStderr())
	cfg.Say = status.Say
	ctx, stop := endFlightOnSignals(cmd.Context())
	defer stop()
	result, err := f.fly(ctx, &s, cfg, status)
	status.Close()
	return f.conclude(cmd.OutOrStdout(), &s, &cfg.Controller.Airframe, result, err)
}

// configure checks all that can be checked without a vehicle.
func (f *flyFlags) configure(cmd *cobra.Command, args []string) (s scenario.Scenario, cfg offboard.Config, err error) {
	cfg = offboard.Config{Arm: f.arm, Height: f.height, Timeout: max(offboard.DefaultTimeout, f.link.wait), Stay: true, RealTime: true}
	if cmd.Flags().Changed("min-height") {
		cfg.MinHeight = &f.minHeight
	}
	switch {
	case !flight.Between(f.height, minHeight, maxHeight):
		return s, cfg, usagef("--height is %g: give %d to %d m", f.height, minHeight, maxHeight)
	case !flight.Between(f.minHeight, -1000, 1000):
		return s, cfg, usagef("--min-height is %g: give -1000 to 1000 m", f.minHeight)
	case !flight.Between(f.maxTiltDeg, 5, 90):
		return s, cfg, usagef("--max-tilt is %g: give 5 to 90 degrees", f.maxTiltDeg)
	case !flight.Between(f.maxDistance, 1, 10_000):
		return s, cfg, usagef("--max-distance is %g: give 1 to 10000 m", f.maxDistance)
	case f.maxSilence < 50*time.Millisecond || f.maxSilence > 10*time.Second:
		return s, cfg, usagef("--max-silence is %v: give 50ms to 10s", f.maxSilence)
	case f.follow.source != "" && len(args) > 0:
		return s, cfg, usagef("give a scenario or --follow, not both")
	case f.noRecord && f.record != "":
		return s, cfg, usagef("give --record or --no-record, not both")
	case f.saveAirframe.path != "" && scenario.OnBoard(f.law):
		return s, cfg, usagef("--save-airframe needs a law that probes the vehicle, and px4 does not")
	case f.shadow && scenario.OnBoard(f.law):
		return s, cfg, usagef("--shadow needs a law that learns, and px4 does not")
	}
	if cfg.Controller, err = f.config(); err != nil {
		return s, cfg, err
	}
	if f.law == scenario.RaisedLaw {
		cfg.Controller.Law, cfg.Parameters = offboard.PX4Law, px4loop.Raised()
	}
	cfg.Controller.Shadow = f.shadow
	cfg.Controller.Limits = controller.Limits{Tilt: f.maxTiltDeg * flight.Degree, Distance: f.maxDistance, Silence: f.maxSilence}
	if s, err = f.scenario(cmd, args, "hover"); err != nil {
		return s, cfg, err
	}
	if s.Aerobatic && !f.aerobatics {
		return s, cfg, usagef("%s is aerobatic: add --aerobatics if the vehicle and the place allow it", s.Name)
	}
	if cfg.Follow, err = f.follow.resolve(cmd, &s, f.link.url); err != nil {
		return s, cfg, err
	}
	f.link.component = f.follow.component()
	if cfg.Follow != nil && !cmd.Flags().Changed("max-distance") {
		cfg.Controller.Limits.Distance = 0 // PX4's geofence bounds a program
	}
	cfg.Score.On = s.ScoredOn
	cfg.Plan = offboard.Plan{Duration: s.Duration, Unscored: s.Unscored, Compass: f.trajectory != ""}
	if cfg.Plan.Setpoint, err = s.Reference(&cfg.Controller.Airframe, f.seed); err != nil {
		return s, cfg, err
	}
	return s, cfg, cmp.Or(cfg.Validate(), f.saveAirframe.claim())
}

func (f *flyFlags) fly(ctx context.Context, s *scenario.Scenario, cfg offboard.Config, status *statusLine) (*flyResult, error) {
	v, err := f.link.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer v.Close()
	status.Say(fmt.Sprintf("checking system %d on %s", v.Status().System, v.Address()))
	if s.Plant != nil {
		status.Say(s.Name + " flies its path only: what it does to the vehicle happens in sim and hil")
	}
	if cfg.Follow != nil && cfg.Follow.Program != nil {
		return f.serve(ctx, v, s, cfg, status)
	}
	m, err := offboard.Prepare(ctx, v, cfg)
	if err != nil {
		return nil, err
	}
	return f.flyPrepared(ctx, v, m, s, status)
}

func (f *flyFlags) flyPrepared(ctx context.Context, v *px4.Vehicle, m *offboard.Flight, s *scenario.Scenario, status *statusLine) (*flyResult, error) {
	if f.record == "" && !f.noRecord {
		// A computer without a clock starts every day at the same time.
		f.record = unusedName(time.Now().Format("flight-20060102-150405.ulg"))
	}
	header := record.Header{Config: m.Controller, Scenario: s.Name, Source: "fly"}
	watch, err := f.watch(status, header)
	if errors.Is(err, record.ErrReserve) {
		status.Say(fmt.Sprintf("warning: %v: this flight is not recorded", err))
		f.record = ""
		watch, err = f.watch(status, header)
	}
	if err != nil {
		return nil, err
	}
	var shadow shadowScore
	flown, err := m.Fly(ctx, func(tick *flight.Tick) {
		shadow.add(tick)
		watch.Observe(tick)
	})
	err = errors.Join(err, watch.Close(m.Weights()), f.saveAirframe.store(m.Found()))
	result := newFlyResult(flown.Result, &flown, v.Counters())
	result.Recording = f.record
	if f.shadow {
		result.Shadow = shadow.result()
	}
	return result, err
}
