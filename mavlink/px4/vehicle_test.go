package px4_test

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const period = 4 * time.Millisecond

// linked runs a test on a link to a stand-in, in simulated time.
func linked(t *testing.T, cfg standin.Config, opts mavlink.Options, test func(*testing.T, *px4.Vehicle, *standin.Autopilot)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))) // signatures count from 2015
		cable := standin.NewCable()
		opts.Dial = cable.Dial
		autopilot := standin.Start(t, cfg, cable)
		v, err := px4.Connect(t.Context(), "stand-in", opts)
		must(t, err)
		defer v.Close()
		test(t, v, autopilot)
	})
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestRequestsOverALossySignedLink(t *testing.T) {
	key := mavlink.Key{42}
	cfg := standin.Config{
		SystemID: 77, Key: (*[32]byte)(&key), Params: map[string]float64{"COM_RC_OVERRIDE": 3},
		Faults: standin.Faults{Loss: 0.2, Delay: 12 * time.Millisecond},
	}
	linked(t, cfg, mavlink.Options{Key: &key}, func(t *testing.T, v *px4.Vehicle, autopilot *standin.Autopilot) {
		streams, err := v.SetStreams(t.Context(), period)
		must(t, err)
		if streams.Interval != period || math.Abs(streams.Attitude-200) > 25 {
			t.Errorf("measured %+v", streams)
		}
		values, err := v.Parameters(t.Context(), "COM_RC_OVERRIDE", "MPC_THR_HOVER", "NO_SUCH_NAME")
		must(t, err)
		if len(values) != 2 || values["COM_RC_OVERRIDE"] != 3 || values["MPC_THR_HOVER"] != 0.5 {
			t.Errorf("read %v", values)
		}
		if s := v.Status(); s.System != 77 || s.RoundTrip < 24*time.Millisecond || s.RoundTrip > 32*time.Millisecond {
			t.Errorf("status %+v", s)
		}
		must(t, v.SetMode(t.Context(), px4.Position))
		must(t, v.Arm(t.Context(), px4.Position))
		if s := autopilot.Status(); !s.Armed || s.Mode != standin.Position {
			t.Errorf("armed is %v in %v", s.Armed, s.Mode)
		}
		must(t, v.Disarm(t.Context()))
	})
}

func TestAnAcknowledgementIsNoConfirmation(t *testing.T) {
	cfg := standin.Config{Faults: standin.Faults{Ignore: []common.MAV_CMD{common.MAV_CMD_DO_SET_MODE}}}
	linked(t, cfg, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		wantError(t, v.SetMode(t.Context(), px4.Altitude), "did not confirm", "Altitude")
	})
}

func TestRefusalGivesPX4sReason(t *testing.T) {
	const reason = "the compass disagrees with the other compass by far more than is allowed"
	linked(t, standin.Config{Faults: standin.Faults{Preflight: reason}}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		err := v.Arm(t.Context(), v.Status().Mode)
		if wantError(t, err, reason); !errors.Is(err, mavlink.ErrRefused) {
			t.Error("not a refusal")
		}
	})
}

func TestNoPosingAsAGroundStationThatAFailsafeNeeds(t *testing.T) {
	cfg := standin.Config{Params: map[string]float64{"NAV_DLL_ACT": 2}, Faults: standin.Faults{Preflight: "told only to a ground station"}}
	linked(t, cfg, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		reasons, err := v.ArmingFailures(t.Context())
		must(t, err)
		if len(reasons) != 1 || !strings.Contains(reasons[0], "NAV_DLL_ACT") {
			t.Errorf("got %q", reasons)
		}
	})
}

func TestArmsOnlyInTheModeGiven(t *testing.T) {
	linked(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, autopilot *standin.Autopilot) {
		wantError(t, v.Arm(t.Context(), px4.Offboard), "not arming")
		if time.Sleep(time.Second); autopilot.Status().Armings != 0 {
			t.Error("armed")
		}
	})
}

func TestStreamsFitTheLink(t *testing.T) {
	for _, c := range []struct {
		name         string
		baud, cap    int
		least, most  float64
		refusalNames []string
	}{
		{name: "fast port", baud: 921600, least: 245, most: 255},
		{name: "slow port", baud: 230400, least: 95, most: 130},
		{name: "radio", baud: 57600, refusalNames: []string{"57600 baud carries 5760 bytes", "921600"}},
		{name: "low cap", cap: 20000, least: 80, most: 200},
		{name: "default cap", baud: 921600, cap: 1200, refusalNames: []string{"MAV_n_RATE", "bytes a second"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			linked(t, standin.Config{DataRate: c.cap}, mavlink.Options{Baud: c.baud}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
				got, err := v.SetStreams(t.Context(), period)
				if c.refusalNames != nil {
					if wantError(t, err, c.refusalNames...); !errors.Is(err, px4.ErrTooSlow) {
						t.Error("not ErrTooSlow")
					}
					return
				}
				must(t, err)
				if got.Attitude < c.least || got.Attitude > c.most || got.Bytes > float64(cmp.Or(c.cap, c.baud/10)) {
					t.Errorf("got %+v", got)
				}
			})
		})
	}
}

func TestOnlyTheNewestSampleIsKept(t *testing.T) {
	linked(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		_, err := v.SetStreams(t.Context(), period)
		must(t, err)
		first, err := v.Next(time.Second)
		must(t, err)
		time.Sleep(time.Second + period/2)
		second, err := v.Next(0)
		must(t, err)
		if gap := second.Time - first.Time; gap < time.Second || v.Counters().Skipped < 249 {
			t.Errorf("after a second away, the next sample is %v on, with %v", gap, v.Counters())
		}
		if _, err := v.Next(0); err == nil {
			t.Error("a sample was queued")
		}
	})
}

func TestOnlyTheNewestCommandWaitsAndAStallIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, _ := io.Pipe()
		theirs, ours := io.Pipe()
		defer theirs.Close()
		v, err := px4.Open("pipe", mavlink.Options{Dial: func() (io.ReadWriteCloser, error) {
			return struct {
				io.ReadCloser
				io.Writer
			}{silent, ours}, nil
		}})
		must(t, err)
		defer v.Close()
		r := frame.Reader{BufByteReader: bufio.NewReader(theirs)}
		must(t, r.Initialize())
		synctest.Wait() // the first heartbeat now blocks the line
		for i := range 50 {
			must(t, v.Send(flight.Command{Throttle: float64(i) / 100}))
		}
		_, err = r.Read()
		must(t, err)
		f, err := r.Read()
		must(t, err)
		if synctest.Wait(); f.GetSequenceNumber() != 1 || v.Counters().Unsent != 49 {
			t.Errorf("frame %d came with %v", f.GetSequenceNumber(), v.Counters())
		}

		must(t, v.Send(flight.Command{}))
		time.Sleep(time.Second)
		if err := v.Send(flight.Command{}); !errors.Is(err, mavlink.ErrStalled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestBadCommandsAreNotSent(t *testing.T) {
	linked(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, autopilot *standin.Autopilot) {
		for _, err := range []error{
			v.Send(flight.Command{Throttle: math.NaN()}), v.Send(flight.Command{Throttle: 1.1}),
			v.Send(flight.Command{Rate: r3.Vec{Y: math.Inf(1)}}), v.Send(flight.Command{Target: flight.Target{Hold: flight.HoldAttitude}}),
			v.Send(flight.Command{Target: flight.Target{Hold: flight.HoldPosition, Accel: r3.Vec{X: math.Inf(1)}}}),
		} {
			wantError(t, err, "not sent")
		}
		must(t, v.Send(flight.Command{Throttle: 0.5}))
		must(t, v.Barrier(time.Second))
		if s := autopilot.Status(); s.Setpoints != 1 || s.BadSetpoints != 0 {
			t.Errorf("%d setpoints arrived, and %d bad ones", s.Setpoints, s.BadSetpoints)
		}
	})
}

func TestRebootEndsTheSamples(t *testing.T) {
	linked(t, standin.Config{Uptime: time.Minute}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, autopilot *standin.Autopilot) {
		_, err := v.Next(time.Second)
		must(t, err)
		autopilot.Do(func(a *standin.Vehicle) { a.Reboot(time.Second) })
		time.Sleep(3 * time.Second)
		_, _ = v.Next(0)
		if _, err := v.Next(0); !errors.Is(err, px4.ErrRebooted) || !v.Status().Rebooted {
			t.Errorf("got %v", err)
		}
	})
}

func TestLongAnnouncementsGoInChunks(t *testing.T) {
	linked(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, autopilot *standin.Autopilot) {
		half := strings.Repeat("x", 50)
		v.Announce(half+half, true)
		must(t, v.Barrier(time.Second))
		if got := autopilot.Status().Heard; !slices.Equal(got, []string{half, half, ""}) {
			t.Errorf("heard %q", got)
		}
	})
}

func TestNoAutopilotNamesTheCause(t *testing.T) {
	for _, c := range []struct {
		url, want string
		key       *mavlink.Key
		faults    standin.Faults
	}{
		{url: "udp://:1", want: "start PX4", faults: standin.Faults{Silent: true}},
		{url: "/dev/ttyS9?baud=115200", want: "at 115200 baud", faults: standin.Faults{Silent: true}},
		{url: "udp://:1?system=5", want: "none is system 5"},
		{url: "udp://:1", want: "not signed with the key", key: &mavlink.Key{1}},
	} {
		synctest.Test(t, func(t *testing.T) {
			cable := standin.NewCable()
			standin.Start(t, standin.Config{Faults: c.faults}, cable)
			began := time.Now()
			_, err := px4.Connect(t.Context(), c.url, mavlink.Options{Dial: cable.Dial, Key: c.key})
			if wantError(t, err, "no autopilot", c.want); time.Since(began) > 6*time.Second {
				t.Errorf("took %v", time.Since(began))
			}
		})
	}
}
