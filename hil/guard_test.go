package hil_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/hil"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
)

func refused(t *testing.T, got outcome, why string) {
	t.Helper()
	if !errors.Is(got.err, hil.ErrNotSimulated) || !strings.Contains(got.err.Error(), why) {
		t.Errorf("want a refusal that names the %s, got %q and %v", why, got.Outcome, got.err)
	}
}

// hiddenSITL returns the simulator connection of a SITL whose own control link
// goes nowhere, so that a decoy is all that is heard.
func hiddenSITL(t *testing.T) io.ReadWriteCloser {
	t.Helper()
	theirs, ours := standin.Pipe()
	standin.Start(t, standin.Config{Simulator: theirs}, standin.NewCable())
	return ours
}

func TestDecoyWithItsOwnClockIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		decoy, link := connect(t, standin.Config{Uptime: 5 * time.Minute})
		refused(t, flySITL(t, hiddenSITL(t), link, config(t, "level", "pd", 0), nil), "clock")
		untouched(t, decoy)
		if slices.Contains(decoy.Status().Commands, common.MAV_CMD_SET_MESSAGE_INTERVAL) {
			t.Error("its streams were changed")
		}
	})
}

// This one booted with the simulator, which runs in real time: the clocks agree.
func TestDecoyWithTheSameClockIsNotArmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := config(t, "level", "pd", 0)
		cfg.Speed = 1
		decoy, link := connect(t, standin.Config{Seed: cfg.Seed})
		refused(t, flySITL(t, hiddenSITL(t), link, cfg, nil), "gyro")
		untouched(t, decoy)
	})
}

func TestDecoyInFlightIsLeftFlying(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := config(t, "level", "pd", 0)
		cfg.Speed = 1
		decoy, link := connect(t, standin.Config{Height: 10})
		if got := flySITL(t, hiddenSITL(t), link, cfg, nil); got.err == nil {
			t.Error("it was not refused")
		}
		if untouched(t, decoy); decoy.Status().Setpoints > 0 {
			t.Error("it was sent setpoints")
		}
	})
}

func TestBoardWithoutTheHITLFlagIsNotArmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The parameter is set, but the board has not been rebooted.
		board, link := connect(t, standin.Config{Params: map[string]float64{"SYS_HITL": 1}})
		refused(t, flyHITL(t, link, config(t, "level", "pd", 0)), "HITL mode")
		if untouched(t, board); board.Status().Setpoints > 0 {
			t.Error("it was sent setpoints")
		}
	})
}

func TestBoardThatIgnoresOurGyroIsNotArmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		board, link := connect(t, standin.Config{HITL: true, Faults: standin.Faults{GyroClip: 0.01}})
		refused(t, flyHITL(t, link, config(t, "level", "pd", 0)), "gyro")
		untouched(t, board)
	})
}

func TestNoBoardIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := open(t, "cable", mavlink.Options{Dial: standin.NewCable().Dial})
		if got := flyHITL(t, link, config(t, "level", "pd", 0)); got.err == nil || !strings.Contains(got.err.Error(), "no autopilot") {
			t.Errorf("error: %v", got.err)
		}
	})
}
