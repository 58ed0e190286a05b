package px4_test

import (
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

func TestSerialPort(t *testing.T) {
	master, slave, err := pty.Open()
	must(t, err)
	defer slave.Close()
	_, err = term.MakeRaw(int(slave.Fd()))
	must(t, err)
	autopilot := standin.Start(t, standin.Config{}, standin.Throttled(master, 921600))

	v, err := px4.Connect(t.Context(), slave.Name(), mavlink.Options{Timeout: timeout})
	must(t, err)
	defer v.Close()
	_, err = v.Next(timeout)
	must(t, err)
	must(t, v.Send(flight.Command{Throttle: 0.25}))
	must(t, v.Barrier(timeout))
	if got := autopilot.Status().Setpoints; got != 1 {
		t.Errorf("%d setpoints arrived", got)
	}
}
