package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flightlog/record"
)

// weightsFlags carry what the adaptive law has learned from one flight to the next.
type weightsFlags struct {
	load, save string
}

func (f *weightsFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.load, "load-weights", "", "start the adaptive law from the weights in this `file`")
	cmd.Flags().StringVar(&f.save, "save-weights", "", "save what the adaptive law learns in this new `file`")
}

// read returns the weights to start from, or nil. The controller checks that they fit.
func (f *weightsFlags) read(law string) (*controller.Weights, error) {
	if law != "adaptive" && (f.load != "" || f.save != "") {
		return nil, usagef("only the adaptive law has weights to load or save, and --law is %s", law)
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
	return weights, nil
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

func (f *weightsFlags) reserve() (*os.File, error) {
	if file, err := f.claim(); file == nil || err != nil {
		return nil, err
	}
	file, err := os.Create(f.save)
	if err != nil {
		return nil, err
	}
	return file, errors.Join(file.Close(), os.Remove(f.save))
}

func saveWeights(file *os.File, weights *controller.Weights) error {
	if file == nil {
		return nil
	}
	return storeWeights(&newFile{"--save-weights", file.Name()}, weights)
}
