package cli

import (
	"fmt"
	"io"

	"github.com/flightctl/flightctl/flightlog/identify"
)

// describeModel says what a log's commands were taken to do, and on what grounds.
func describeModel(w io.Writer, m *identify.Model) {
	grounds := map[identify.Basis]string{
		identify.Identified: "identified from the whole log",
		identify.Rough:      "a rough fit to the whole log",
		identify.Assumed:    "assumed, since the log does not show it",
	}
	fmt.Fprint(w, "\nThe disturbance is what this model of the commands leaves unexplained:\n")
	table := newTable(w)
	for axis, name := range axisNames {
		fmt.Fprintf(table, "  %s\t%.4g %s\t%s\n", name, m.Effectiveness[axis], effectivenessUnit(m.Input), grounds[m.Basis[axis]])
	}
	fmt.Fprintf(table, "  lag, delay\t%.0f ms, %.0f ms\t%s\n", 1000*m.Lag, 1000*m.Delay, grounds[m.TimingBasis])
	table.Flush()
}
