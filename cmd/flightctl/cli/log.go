package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/internal/plain"
)

func newLogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Describe a flight log, or export it as CSV",
		Long:  "Read a PX4 ULog, a MAVLink tlog, a CSV file or one of flightctl's own recordings.",
		Example: `  flightctl log info px4.ulg
  flightctl log export px4.ulg --output px4.csv`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("give a command: info or export") },
	}
	cmd.AddCommand(newLogInfoCommand(), newLogExportCommand())
	return cmd
}

// logFlags are the flags of every command that reads a log.
type logFlags struct {
	columns string
	system  uint8
}

func (f *logFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(pathIn(&f.columns), "columns", "column map `file`, for CSV that is not in flightctl's columns")
	cmd.Flags().Uint8Var(&f.system, "system", 0, "MAVLink system `N` to read from a tlog (default: the vehicle that flies most)")
}

func (f *logFlags) options() (reader.Options, error) {
	columns, err := loadColumns(f.columns)
	return reader.Options{Columns: columns, System: f.system}, err
}

// loadColumns returns nil without a path.
func loadColumns(path string) (*reader.ColumnMap, error) {
	if path == "" {
		return nil, nil
	}
	return reader.LoadColumnMap(path)
}

// readLog opens a log and hands it to use. Reading stops with ctx's error once ctx is done.
func readLog(ctx context.Context, path string, options reader.Options, use func(*reader.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	r, err := reader.NewReader(file, options)
	if err == nil {
		err = use(r)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		return fmt.Errorf("%s: %w", plain.Line(path), err)
	}
	return err
}

func describeLog(ctx context.Context, path string, options reader.Options) (info *reader.Info, err error) {
	err = readLog(ctx, path, options, func(r *reader.Reader) error {
		info = r.Info()
		return r.Skip()
	})
	return info, err
}

func printLogWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", strings.Join(eachAs(strings.Split(warning, "\n"), plain.Line), "\n"))
	}
}
