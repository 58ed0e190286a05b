package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flightlog/reader"
)

type logExportFlags struct {
	logFlags
	output   string
	every    []string
	messages bool
}

func newLogExportCommand() *cobra.Command {
	var f logExportFlags
	cmd := &cobra.Command{
		Use:   "export LOG",
		Short: "Write a log as CSV in flightctl's columns",
		Long: `Write a log as CSV, in SI units with a north-east-down world and a
forward-right-down body. There is a row for each sample of the attitude, the
body rate or the gyro. It holds the newest value of every signal at that time,
with its age, and an empty cell for one that is not valid. Nothing is interpolated.`,
		Example: `  flightctl log export flight.ulg > flight.csv
  flightctl log export flight.ulg --every gyro --messages --output flight.csv`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().VarP(newPathIn(&f.output), "output", "o", "write to this new `file`, not to standard output")
	cmd.Flags().StringSliceVar(&f.every, "every", nil, "make a row for each sample of these `signals`, as log info names them")
	cmd.Flags().BoolVar(&f.messages, "messages", false, "add a column with the vehicle's text messages")
	return cmd
}

func (f *logExportFlags) run(cmd *cobra.Command, args []string) error {
	export := reader.ExportOptions{Messages: f.messages}
	for _, name := range f.every {
		signal, err := reader.ParseSignal(name)
		if err != nil {
			return usagef("--every: %v", err)
		}
		export.Every = append(export.Every, signal)
	}
	options, err := f.options()
	if err != nil {
		return err
	}
	if err := requirePlainFile(args[0]); err != nil {
		return err
	}
	info, err := describeLog(cmd.Context(), args[0], options)
	if err != nil {
		return err
	}
	printLogWarnings(cmd.ErrOrStderr(), info.Warnings)
	write := func(w io.Writer) error {
		return readLog(cmd.Context(), args[0], options, func(r *reader.Reader) error { return reader.Export(w, r, info, export) })
	}
	if f.output == "" {
		return write(cmd.OutOrStdout())
	}
	file, err := createNew("--output", f.output)
	if err != nil {
		return err
	}
	return fill(file, write)
}
