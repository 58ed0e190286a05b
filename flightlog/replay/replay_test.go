package replay_test

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/replay"
	"github.com/flightctl/flightctl/internal/testkit/logtest"
	"github.com/flightctl/flightctl/sim/scenario"
)

func replayOf(t *testing.T, file []byte, opts replay.Options) *replay.Comparison {
	t.Helper()
	return logtest.Succeed(replay.Run(logtest.Succeed(record.NewReader(bytes.NewReader(file)))(t), opts))(t)
}

func fileOf(t *testing.T, cfg scenario.Config) []byte {
	return logtest.Recorded(t, record.Header{Config: cfg.ControllerConfig()}, logtest.TicksOf(t, cfg))
}

func TestReplayIsExactAndRoundingDoesNotGrow(t *testing.T) {
	duration := 10 * time.Second
	if testing.Short() {
		duration = time.Second
	}
	for _, law := range controller.Laws() {
		for output, name := range map[flight.Output]string{flight.Torque: "attitude", flight.BodyRates: "figure8"} {
			cfg := logtest.FlightOf(t, name, law, duration)
			cfg.Controller.Output = output
			file := fileOf(t, cfg)
			if c := replayOf(t, file, replay.Options{}); c.Err() != nil || c.Largest != 0 {
				t.Errorf("%s in %s: %v, largest difference %g", law, name, c.Err(), c.Largest)
			}
			// Another processor's rounding is like a change in the last bit.
			c := replayOf(t, file, replay.Options{Configure: func(cfg *controller.Config) {
				cfg.Airframe.Mass = math.Nextafter(cfg.Airframe.Mass, 9)
				cfg.Airframe.Gains.Attitude[0] = math.Nextafter(cfg.Airframe.Gains.Attitude[0], 0)
			}})
			if c.Err() != nil || c.Largest == 0 {
				t.Errorf("%s in %s, rounded otherwise: %v, largest difference %g", law, name, c.Err(), c.Largest)
			}
		}
	}
}

func TestReplayRepeatsBadAndMissingSamples(t *testing.T) {
	cfg := logtest.FlightOf(t, "attitude", "adaptive", time.Second)
	ticks := logtest.TicksOf(t, cfg)
	ticks[50].State.Rate.X, ticks[60].State.Time, ticks[70].State.Time = math.NaN(), -time.Hour, ticks[69].State.Time
	ticks[70].State.Overdue = 8 * time.Millisecond
	control := logtest.Succeed(controller.New(cfg.ControllerConfig()))(t)
	for i := range ticks {
		ticks[i].Command, ticks[i].Status = control.Step(ticks[i].State, ticks[i].Setpoint)
	}
	c := replayOf(t, logtest.Recorded(t, record.Header{Config: cfg.ControllerConfig()}, ticks), replay.Options{})
	if c.Err() != nil || c.Largest != 0 || c.Ticks != len(ticks) {
		t.Errorf("got %+v: %v", c, c.Err())
	}
}

func TestReplayNamesTheFirstTickThatDiffers(t *testing.T) {
	cfg := logtest.FlightOf(t, "attitude", "adaptive", time.Second)
	ticks := logtest.TicksOf(t, cfg)
	ticks[123].Command.Motors[2] += 1e-4
	file := logtest.Recorded(t, record.Header{Config: cfg.ControllerConfig()}, ticks)
	err := replayOf(t, file, replay.Options{}).Err()
	if err == nil || !strings.Contains(err.Error(), "tick 123, at 0.492 s, is the first that differs: motor3") {
		t.Errorf("got %v", err)
	}
	if err := replayOf(t, file, replay.Options{Tolerance: 0.05}).Err(); err != nil {
		t.Errorf("with a wide tolerance: %v", err)
	}
	stiffer := func(cfg *controller.Config) { cfg.Airframe.Gains.Rate[0] = 14 }
	if c := replayOf(t, file, replay.Options{Configure: stiffer}); c.First == nil || c.First.Tick > 5 {
		t.Errorf("another gain first shows at %+v", c.First)
	}
}

func TestReplayDoesNotBlameTheLawForMissingTicks(t *testing.T) {
	file := fileOf(t, logtest.FlightOf(t, "attitude", "adaptive", time.Second))
	clear(file[len(file)/2:][:2000])
	c := replayOf(t, file, replay.Options{})
	if !errors.Is(c.Err(), replay.ErrIncomplete) || c.First != nil || c.Ticks < 100 || c.Lost == 0 || len(c.Warnings) != 1 {
		t.Errorf("got %+v: %v", c, c.Err())
	}
	if err := replayOf(t, logtest.Recorded(t, logtest.HeaderOf(t), nil), replay.Options{}).Err(); !errors.Is(err, replay.ErrIncomplete) {
		t.Errorf("with no ticks: %v", err)
	}
}

func TestReplayRefusesALawThatItLacks(t *testing.T) {
	for law, want := range map[string]string{"px4": "PX4's own ULog", "mine": "not one of flightctl's"} {
		h := logtest.HeaderOf(t)
		h.Config.Law = law
		r := logtest.Succeed(record.NewReader(bytes.NewReader(logtest.Recorded(t, h, nil))))(t)
		if _, err := replay.Run(r, replay.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", law, err)
		}
	}
}

func TestReplaySaysThatTheLawHasChangedAndByHowMuch(t *testing.T) {
	cfg := logtest.FlightOf(t, "attitude", "pid", time.Second)
	ticks, h := logtest.TicksOf(t, cfg), record.Header{Config: cfg.ControllerConfig(), Revision: controller.Revision + 1}
	if c := replayOf(t, logtest.Recorded(t, h, ticks), replay.Options{}); !c.LawChanged || c.Err() != nil {
		t.Errorf("a change that left this law alone: %v", c.Err())
	}
	last := &ticks[len(ticks)-1]
	last.Command.Thrust += 2
	h.Config.Ablation = "since-dropped"
	c := replayOf(t, logtest.Recorded(t, h, ticks), replay.Options{})
	if err := c.Err(); !errors.Is(err, replay.ErrLawChanged) || !strings.Contains(err.Error(), "thrust by 0.126 N") || len(c.Warnings) != 1 {
		t.Errorf("got %v, warnings %q", err, c.Warnings)
	}
}

func TestReplayCoversEveryRotor(t *testing.T) {
	cfg := logtest.FlightOf(t, "attitude", "pid", time.Second)
	cfg.Controller.Airframe = logtest.Succeed(flight.BuiltIn("hexa"))(t)
	ticks := logtest.TicksOf(t, cfg)
	ticks[99].Command.Motors[5] += 1e-4
	if c := replayOf(t, logtest.Recorded(t, record.Header{Config: cfg.ControllerConfig()}, ticks), replay.Options{}); c.First == nil || c.First.Tick != 99 || c.First.Field != "motor6" {
		t.Errorf("got %+v", c.First)
	}
}

func TestReplayResumesWhereTheFlightDid(t *testing.T) {
	cfg := logtest.FlightOf(t, "level", "pid", time.Second)
	ticks := logtest.TicksOf(t, cfg)
	control := logtest.Succeed(controller.New(cfg.ControllerConfig()))(t)
	for i := range ticks {
		if i >= 100 && i < 110 {
			ticks[i].State.Authority = flight.Theirs
		} else if i == 110 {
			control.Resume()
		}
		ticks[i].Command, ticks[i].Status = control.Step(ticks[i].State, ticks[i].Setpoint)
	}
	c := replayOf(t, logtest.Recorded(t, record.Header{Config: cfg.ControllerConfig()}, ticks), replay.Options{})
	if c.Err() != nil || !ticks[109].Status.Supervision.Final() {
		t.Errorf("after %v: %v", ticks[109].Status.Supervision, c.Err())
	}
}
