package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flightlog"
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
	weights, err := flightlog.ReadWeights(file)
	if err != nil {
		return nil, fmt.Errorf("--load-weights %s: %w", f.load, err)
	}
	return weights, nil
}

// reserve makes the file for --save-weights, or returns nil. A name that is
// taken must be refused before the flight, not when its learning would be lost.
func (f *weightsFlags) reserve() (*os.File, error) {
	if f.save == "" {
		return nil, nil
	}
	return createNew("--save-weights", f.save)
}

// saveWeights fills and closes a reserved file. It removes it if that fails, or
// if no flight took place and weights is nil.
func saveWeights(file *os.File, weights *controller.Weights) error {
	switch {
	case file == nil:
		return nil
	case weights == nil:
		return errors.Join(file.Close(), os.Remove(file.Name()))
	}
	if err := errors.Join(flightlog.WriteWeights(file, weights), file.Close()); err != nil {
		return errors.Join(fmt.Errorf("the weights were not saved: %w", err), os.Remove(file.Name()))
	}
	return nil
}

// createNew makes the file that a flag names, and never overwrites one.
func createNew(flag, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s: %s exists, and is never overwritten: choose another name", flag, path)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return file, nil
}
