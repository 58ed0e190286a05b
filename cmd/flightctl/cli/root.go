package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/internal/plain"
)

// commands holds the constructor of every command, in the order of the help.
var commands = []func() *cobra.Command{
	// simulator
	newSimCommand,
	newBenchCommand,
	newTuneCommand,

	// vehicles
	newFlyCommand,
	newCheckCommand,
	newHILCommand,

	// text streams
	newPipeCommand,

	// logs
	newLogCommand,
	newReplayCommand,
	newIdentifyCommand,
	newGainsCommand,

	// reports
	newReportCommand,

	// reference
	newListCommand,
	newAirframeCommand,
}

func init() { cobra.EnableCommandSorting = false }

// version is set by the release build, with the linker's -X flag.
var version string

// The exit codes that users' scripts rely on.
const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a mistake on the command line, as opposed to a failed flight or a bad input.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// run is the whole program, and returns its exit code.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	root.SetIn(stdin)
	results := &checkedWriter{out: stdout}
	root.SetOut(results)
	root.SetErr(stderr)
	addCompletion(root)
	started := false
	onStart(root, func() { started = true })

	cmd, err := root.ExecuteContextC(ctx)
	if failed := results.err.Load(); err == nil && failed != nil {
		err, started = fmt.Errorf("the output is incomplete: %w", *failed), true
	}
	if err == nil {
		return exitDone
	}
	printError(stderr, err)
	if !started || errors.As(err, &usageError{}) {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailed
}

// checkedWriter keeps the first error, so that no command exits with 0 after its result was lost.
type checkedWriter struct {
	out io.Writer
	err atomic.Pointer[error]
}

func (w *checkedWriter) Write(text []byte) (int, error) {
	n, err := w.out.Write(text)
	if err != nil {
		w.err.CompareAndSwap(nil, new(err))
	}
	return n, err
}

// printError keeps as text whatever err quotes from a file or its name.
func printError(w io.Writer, err error) {
	text := strings.ReplaceAll(err.Error(), "\t", "  ")
	if errors.Is(err, context.Canceled) {
		text = strings.ReplaceAll(text, context.Canceled.Error(), "interrupted")
	}
	fmt.Fprintln(w, "flightctl:", strings.Join(eachAs(strings.Split(text, "\n"), plain.Line), "\n"))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "flightctl",
		Short: "A multirotor attitude controller that learns at every tick",
		Long: `flightctl flies a multirotor with a geometric law and a network that learns the
wind and the model's errors at every tick. The same loop runs in the built-in
simulator, through PX4, and over a text stream.

Results go to standard output and diagnostics to standard error. The exit code
is 0 when done, 1 when the flight or an input failed, and 2 for wrong usage.`,
		Example: `  flightctl sim                    compare pid and adaptive in turbulent wind
  flightctl list                   show the scenarios, laws and airframes
  flightctl hil attitude --sitl    fly PX4 SITL in the same wind`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, newCommand := range commands {
		cmd := newCommand()
		escapeBlockedLaw(cmd)
		root.AddCommand(cmd)
	}
	addRequire(root)
	return root
}

// addCompletion gives cobra's own command our kind of help. It keeps the output
// that root has at this moment.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = `  source <(flightctl completion bash)
  flightctl completion zsh > "${fpath[1]}/_flightctl"
  flightctl completion fish > ~/.config/fish/completions/flightctl.fish`
	}
}

// onStart calls f when a command's own work begins, and makes the checks that all
// share. Any error before that is cobra's, about usage.
func onStart(cmd *cobra.Command, f func()) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			f()
			if err := checkFileFlags(cmd); err != nil {
				return err
			}
			return work(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		onStart(child, f)
	}
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
