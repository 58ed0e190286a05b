package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/flightctl/flightctl/flight"
)

const foundHeading = `# Measured in flight by flightctl. Motion shows only ratios, so the vehicle responds
# as this one does, but its mass and size are those that flightctl was told or guessed.

`

// saveAirframeFlag keeps what a flight found out about its vehicle.
type saveAirframeFlag struct {
	path string
	file *newFile
}

func (f *saveAirframeFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(newPathIn(&f.path), "save-airframe", "save the vehicle as it is measured in flight in this new `file`")
}

// claim refuses a name that is taken before the flight, not when its findings would be lost.
func (f *saveAirframeFlag) claim() (err error) {
	if f.path != "" {
		f.file, err = createNew("--save-airframe", f.path)
	}
	return err
}

func (f *saveAirframeFlag) store(found flight.Airframe, identified bool) error {
	if f.file == nil {
		return nil
	}
	if !identified {
		return errors.New("--save-airframe: the vehicle was not identified, so nothing was saved")
	}
	if found.Name == flight.GuessName {
		found.Name = "measured"
	}
	text, err := found.Marshal()
	if err == nil {
		err = fill(f.file, func(w io.Writer) error {
			_, err := fmt.Fprintf(w, "%s%s", foundHeading, text)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("the airframe was not saved: %w", err)
	}
	return nil
}
