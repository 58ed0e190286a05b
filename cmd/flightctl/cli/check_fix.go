package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// offerFixes lists the parameters that would mend a report's findings, asks, and
// changes them. It reports whether it did.
func offerFixes(cmd *cobra.Command, v *px4.Vehicle, r *offboard.Report) (bool, error) {
	ctx, w, fixes := cmd.Context(), cmd.ErrOrStderr(), r.Fixes()
	if len(fixes) == 0 {
		fmt.Fprintln(w, "no parameter needs changing")
		return false, nil
	}
	names := slices.Sorted(maps.Keys(fixes))
	now, err := v.Parameters(ctx, names...)
	if err != nil {
		return false, err
	}
	table := newTable(w)
	for _, f := range r.Findings {
		for name, value := range f.Fix {
			fmt.Fprintf(table, "%s\t%.6g → %g\t%s\n", name, now[name], value, f.Text)
		}
	}
	fmt.Fprintf(table, "Make these changes on system %d? [y/N] ", r.Status.System)
	if err := table.Flush(); err != nil {
		return false, err
	}
	if !confirmed(ctx, cmd.InOrStdin()) {
		fmt.Fprintln(w, "nothing was changed")
		return false, context.Cause(ctx)
	}
	if v.Status().Armed {
		return false, errors.New("the vehicle is armed, so nothing was changed: land and disarm it first")
	}
	if err := v.SetParameters(ctx, fixes); err != nil {
		return false, err
	}
	fmt.Fprintln(w, "changed "+strings.Join(names, ", "))
	for _, name := range names {
		if strings.HasSuffix(name, "_RATE") {
			fmt.Fprintf(w, "%s takes effect when PX4 is rebooted\n", name)
		}
	}
	return true, nil
}

// confirmed reads one line, and is false for all but a yes.
func confirmed(ctx context.Context, in io.Reader) bool {
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // the end of the input is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line == "y" || line == "yes"
	case <-ctx.Done():
		return false
	}
}
