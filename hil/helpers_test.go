package hil_test

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
	"github.com/flightctl/flightctl/sim/scenario"
)

// config describes a flight of the x500. With a duration of zero it is the one
// that users fly; otherwise it is short, and low.
func config(tb testing.TB, name, law string, duration time.Duration) hil.Config {
	tb.Helper()
	s, err := scenario.Named(name)
	if err != nil {
		tb.Fatal(err)
	}
	var height float64
	if duration > 0 {
		s, height = s.WithDuration(duration), 3
	}
	airframe, err := flight.BuiltIn("x500")
	if err != nil {
		tb.Fatal(err)
	}
	return hil.Config{Scenario: s, Controller: controller.Config{Airframe: airframe, Law: law}, Seed: 101, Height: height}
}

func open(tb testing.TB, url string, opts mavlink.Options) *px4.Vehicle {
	tb.Helper()
	opts.Timeout = 30 * time.Second
	link, err := px4.Open(url, opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = link.Close() })
	return link
}

// connect starts a stand-in on an in-memory link.
func connect(t *testing.T, setup standin.Config) (*standin.Autopilot, *px4.Vehicle) {
	t.Helper()
	cable := standin.NewCable()
	return standin.Start(t, setup, cable), open(t, "cable", mavlink.Options{Dial: cable.Dial})
}

// sitlStandIn starts a stand-in for SITL, and returns its connection to the simulator too.
func sitlStandIn(t *testing.T, setup standin.Config) (*standin.Autopilot, io.ReadWriteCloser, *px4.Vehicle) {
	t.Helper()
	var conn io.ReadWriteCloser
	setup.Simulator, conn = standin.Pipe()
	autopilot, link := connect(t, setup)
	return autopilot, conn, link
}

// outcome is how an attempt to prepare and fly ended.
type outcome struct {
	hil.Result
	err error
}

func flySITL(t *testing.T, conn io.ReadWriteCloser, link *px4.Vehicle, cfg hil.Config, observe func(*flight.Tick)) outcome {
	t.Helper()
	f, err := hil.SITL(t.Context(), conn, link, cfg)
	return fly(t, f, err, observe)
}

func flyHITL(t *testing.T, link *px4.Vehicle, cfg hil.Config) outcome {
	t.Helper()
	f, err := hil.HITL(t.Context(), link, cfg)
	return fly(t, f, err, nil)
}

func fly(t *testing.T, f *hil.Flight, err error, observe func(*flight.Tick)) outcome {
	t.Helper()
	if err != nil {
		return outcome{err: err}
	}
	defer f.Close()
	result, err := f.Fly(t.Context(), observe)
	return outcome{result, err}
}

// completed fails the test unless the flight went from arming to landing.
func (o outcome) completed(t *testing.T) hil.Result {
	t.Helper()
	if o.err != nil || o.Outcome != scenario.Completed || !o.Landed {
		t.Fatalf("%s: outcome %q, landed %t, error %v", o.Law, o.Outcome, o.Landed, o.err)
	}
	t.Logf("%s, %s, seed %d: tilt %.3f° (true %.3f°), yaw %.3f°", o.Scenario, o.Law, o.Seed, o.TiltDeg, o.TrueTiltDeg, o.YawDeg)
	if o.Position.Known() {
		t.Logf("position %.3f m (true %.3f m)", o.Position, o.TruePosition)
	}
	return o.Result
}

// untouched fails the test if the autopilot was so much as asked to arm, or to change a mode or a parameter.
func untouched(t *testing.T, autopilot *standin.Autopilot) {
	t.Helper()
	s := autopilot.Status()
	if s.Armings > 0 || s.ParamSets > 0 || slices.Contains(s.Commands, common.MAV_CMD_COMPONENT_ARM_DISARM) || slices.Contains(s.Commands, common.MAV_CMD_DO_SET_MODE) {
		t.Errorf("it was touched: armings %d, modes %v, parameters set %d", s.Armings, s.Modes, s.ParamSets)
	}
}
