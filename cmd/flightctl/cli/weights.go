package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
)

// weightsFlags carry what a law has learned from one flight to the next.
type weightsFlags struct {
	load, save string
	stderr     func() io.Writer
}

func (f *weightsFlags) register(cmd *cobra.Command) {
	f.stderr = cmd.ErrOrStderr
	cmd.Flags().Var(pathIn(&f.load), "load-weights", "start the law from the weights in this `file`")
	cmd.Flags().Var(newPathIn(&f.save), "save-weights", "save what the law learns in this new `file`")
}

// read returns the weights to start from, or nil. The controller checks that they fit.
func (f *weightsFlags) read(law string) (*controller.Weights, error) {
	if (f.load != "" || f.save != "") && !learns(law) {
		return nil, usagef("law %s has no weights to load or save, as %s has", law, controller.DefaultLaw)
	}
	if f.load == "" {
		return nil, nil
	}
	file, err := os.Open(f.load)
	if err != nil {
		return nil, fmt.Errorf("--load-weights: %w", err)
	}
	defer file.Close()
	weights, err := record.ReadWeights(file)
	if err != nil {
		return nil, fmt.Errorf("--load-weights %s: %w", f.load, err)
	}
	if weights.Notice != "" {
		printLogWarnings(f.stderr(), []string{weights.Notice})
	}
	return weights, nil
}

// learns reports whether a law has weights, which only a running one can say.
func learns(law string) bool {
	airframe, err := flight.BuiltIn("x500")
	if err != nil {
		return false
	}
	for _, output := range []flight.Output{flight.Torque, flight.BodyRates} {
		if c, err := controller.New(controller.Config{Airframe: airframe, Law: law, Output: output}); err == nil && c.Weights() != nil {
			return true
		}
	}
	return false
}

// claim returns the file for --save-weights, or nil. A name that is taken must
// be refused before the flight, not when its learning would be lost.
func (f *weightsFlags) claim() (*newFile, error) {
	if f.save == "" {
		return nil, nil
	}
	return createNew("--save-weights", f.save)
}

// storeWeights fills a claimed file, unless no flight took place and weights is nil.
func storeWeights(file *newFile, weights *controller.Weights) error {
	if file == nil || weights == nil {
		return nil
	}
	if err := fill(file, func(w io.Writer) error { return record.WriteWeights(w, weights) }); err != nil {
		return fmt.Errorf("the weights were not saved: %w", err)
	}
	return nil
}
