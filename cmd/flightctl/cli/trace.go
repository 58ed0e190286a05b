package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
)

// traceFlags are the flags of every command that models the vehicle in a log.
type traceFlags struct {
	logFlags
	airframe string
	json     bool

	loaded reader.Options // with which load read the log
}

func (f *traceFlags) register(cmd *cobra.Command) {
	f.logFlags.register(cmd)
	addAirframeFlag(cmd, &f.airframe, "")
	cmd.Flags().Lookup("airframe").Usage += " that supplies what the log cannot tell (default: a recording's own, or x500)"
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as JSON")
}

// load returns a log, and the airframe that fills its gaps.
func (f *traceFlags) load(ctx context.Context, path string) (*trace.Trace, flight.Airframe, error) {
	base, err := loadAirframe(cmp.Or(f.airframe, "x500"))
	if err != nil {
		return nil, base, err
	}
	f.loaded, err = f.options()
	if err != nil {
		return nil, base, err
	}
	logged, err := interruptible(ctx, func() (*trace.Trace, error) { return trace.Load(path, f.loaded) })
	if err == nil && f.airframe == "" && logged.Header != nil {
		base = logged.Header.Config.Airframe
	}
	return logged, base, err
}

// interruptible returns what work does, or ctx's error as soon as it is done.
// The work is then left to end with the program, so it must write nothing.
func interruptible[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return value, cmp.Or(ctx.Err(), err)
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
