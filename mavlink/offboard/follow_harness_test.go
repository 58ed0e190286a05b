package offboard_test

import (
	"cmp"
	"context"
	"io"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/follow"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
)

// followCase is the stand-in, in wind unless that is negative, under a program or a pilot that a script plays.
type followCase struct {
	px4    standin.Config
	sticks bool
	served bool // through [offboard.Serve], as flightctl fly does
	rough  bool // the flight is meant to crash
	adjust func(*offboard.Config)
}

// followScene is what the script acts on.
type followScene struct {
	*testing.T
	*standin.Program
	autopilot *standin.Autopilot
	missions  atomic.Int32 // that have begun

	mu   sync.Mutex
	said []string
}

const followPeriod = 50 * time.Millisecond

func (c followCase) run(t *testing.T, script func(*followScene)) (result offboard.Result, last standin.Status, err error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c.px4.Wind, c.px4.Seed = max(0, cmp.Or(c.px4.Wind, 5)), 101
		params := map[string]float64{"MPC_THR_HOVER": 0.75}
		maps.Copy(params, c.px4.Params)
		c.px4.Params = params
		cable := standin.NewCable()
		s := &followScene{T: t, autopilot: standin.Start(t, c.px4, cable)}
		link, failure := px4.Connect(t.Context(), "cable", mavlink.Options{Dial: cable.Dial, Component: follow.Component})
		if failure != nil {
			t.Fatal(failure)
		}
		defer link.Close()
		airframe, _ := flight.BuiltIn("x500")
		cfg := offboard.Config{
			Controller: controller.Config{Airframe: airframe, Limits: controller.Limits{Tilt: 60 * flight.Degree}},
			Follow:     &offboard.Follow{}, Score: score.Config{On: score.Position}, Say: s.say,
		}
		if !c.sticks {
			var conn io.ReadWriteCloser
			s.Program, conn = standin.NewProgram(t)
			cfg.Follow.Program = func(context.Context) (io.ReadWriteCloser, error) { return conn, nil }
		}
		if c.adjust != nil {
			c.adjust(&cfg)
		}
		fly := func(ctx context.Context, m *offboard.Flight) (err error) {
			s.missions.Add(1)
			result, err = m.Fly(ctx, nil)
			return err
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var flying sync.WaitGroup
		if c.served {
			flying.Go(func() { err = offboard.Serve(ctx, link, cfg, fly) })
		} else if m, refusal := offboard.Prepare(ctx, link, cfg); refusal != nil {
			err = refusal
			return
		} else {
			flying.Go(func() { err = fly(ctx, m) })
		}
		defer func() {
			stop()
			flying.Wait()
			last = s.autopilot.Status()
			t.Logf("%v, error %v; %v; modes %v; said:\n%s", result.Outcome, err, result.Followed, last.Modes, strings.Join(s.said, "\n"))
			if last.BadSetpoints > 0 || !c.rough && (last.PeakTilt > 60*flight.Degree || last.Impact > 1.5) || last.Armed && last.Mode == standin.Offboard && err == nil {
				t.Errorf("it was not safe, or was left in Offboard: %+v", last)
			}
		}()
		time.Sleep(time.Second)
		script(s)
	})
	return result, last, err
}

func (s *followScene) say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.said = append(s.said, text)
}

// expect fails the test unless our law flies or not, as given, and the last line said has the text.
func (s *followScene) expect(ours bool, text string) {
	s.Helper()
	var got bool
	s.autopilot.Do(func(v *standin.Vehicle) { got = v.OnBodyRates() })
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.said[len(s.said)-1]; got != ours || !strings.Contains(last, text) {
		s.Errorf("PX4 is on body rates: %v, and the last line is %q; want %v and %q", got, last, ours, text)
	}
}

func (s *followScene) truth() flight.Truth { return s.autopilot.Status().Truth }

func (s *followScene) near(want r3.Vec, tolerance float64) {
	s.Helper()
	if got := s.truth().Position; r3.Norm(r3.Sub(got, want)) > tolerance {
		s.Errorf("the vehicle is at %.2f, not %.2f", got, want)
	}
}

func (s *followScene) keep(length time.Duration, m message.Message) {
	s.Stream(followPeriod, length, func(float64) message.Message { return m })
}

func (s *followScene) hold(length time.Duration, at r3.Vec) {
	s.keep(length, standin.LocalSetpoint(at))
}

func (s *followScene) move(length time.Duration, velocity r3.Vec) {
	s.keep(length, standin.LocalSetpoint(standin.Free(), velocity))
}

// engage enters Offboard from a hover, and returns the place.
func (s *followScene) engage() r3.Vec {
	s.Helper()
	here := s.truth().Position
	s.hold(followPeriod, here)
	s.SetMode(standin.Offboard)
	s.hold(2*time.Second, here)
	s.expect(true, "in control")
	return here
}

func (s *followScene) takeOff(to r3.Vec) {
	s.hold(followPeriod, to)
	s.SetMode(standin.Offboard)
	s.Command(common.MAV_CMD_COMPONENT_ARM_DISARM, 1)
	s.hold(7*time.Second, to)
}

var aloft = followCase{px4: standin.Config{Height: 10}}

func skipFollowIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("one followed flight is enough for a short run")
	}
}
