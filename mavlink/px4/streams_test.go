package px4_test

import (
	"io"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/px4"
)

func TestStreamsAreNeverSlowedAndComeBackAsTheyWere(t *testing.T) {
	const attitude, odometry, position = 31, 331, 32
	linked(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, autopilot *standin.Autopilot) {
		intervals := func() (d [3]time.Duration) {
			time.Sleep(100 * time.Millisecond)
			autopilot.Do(func(a *standin.Vehicle) {
				d = [3]time.Duration{a.Interval(attitude), a.Interval(odometry), a.Interval(position)}
			})
			return d
		}
		autopilot.Do(func(a *standin.Vehicle) { // as another program has set them
			a.SetInterval(attitude, 12500)
			a.SetInterval(position, -1)
		})
		before := intervals()
		_, err := v.SetStreams(t.Context(), period)
		must(t, err)
		during := intervals()
		must(t, v.Close())
		if after := intervals(); during != [3]time.Duration{period, before[1], 2 * period} || after != before {
			t.Errorf("the intervals went from %v to %v to %v", before, during, after)
		}
	})
}

func TestLossIsNoReasonToSlowOthersStreams(t *testing.T) {
	const euler = 30
	linked(t, standin.Config{Faults: standin.Faults{Loss: 0.2}}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, autopilot *standin.Autopilot) {
		_, err := v.SetStreams(t.Context(), period)
		must(t, err)
		autopilot.Do(func(a *standin.Vehicle) {
			if _, listed := v.StreamIntervals()[euler]; listed || a.Interval(euler) != 10*time.Millisecond {
				t.Errorf("ATTITUDE comes every %v", a.Interval(euler))
			}
		})
	})
}

func TestRateBetweenTheSensorsMultiplesIsNotHalved(t *testing.T) {
	linked(t, standin.Config{}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		got, err := v.SetStreams(t.Context(), time.Second/200)
		if must(t, err); got.Attitude < 200 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAccessoriesHeardFirstAreNotTheVehicle(t *testing.T) {
	cfg := standin.Config{SystemID: 7, Script: func(v *standin.Vehicle) {
		v.Faults.Silent = v.Time < 500*time.Millisecond
		if v.Time == standin.Step {
			for component, kind := range map[uint8]common.MAV_TYPE{
				1: common.MAV_TYPE_ANTENNA_TRACKER, 2: common.MAV_TYPE_ONBOARD_CONTROLLER, 154: common.MAV_TYPE_GIMBAL, 191: common.MAV_TYPE_QUADROTOR,
			} {
				v.Inject(standin.Frame(&common.MessageHeartbeat{Type: kind, Autopilot: common.MAV_AUTOPILOT_PX4}, 7+component%2, component))
			}
		}
	}}
	linked(t, cfg, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		if s := v.Status(); s.System != 7 || s.Component != 1 || s.Others != 0 {
			t.Errorf("joined %+v", s.Peer)
		}
	})
}

func TestOldSignaturesAreNoAutopilot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)))
		key, cable := mavlink.Key{1}, standin.NewCable()
		// Like a recording, it cannot hear us, and so never learns the time.
		standin.Start(t, standin.Config{Key: (*[32]byte)(&key)}, cable)
		_, err := px4.Connect(t.Context(), "stand-in", mavlink.Options{Dial: func() (io.ReadWriteCloser, error) {
			conn, err := cable.Dial()
			return struct {
				io.ReadCloser
				io.Writer
			}{conn, io.Discard}, err
		}, Key: &key})
		wantError(t, err, "as in a replay")
	})
}

func TestParametersComeQuicklyThoughSomeAreMissing(t *testing.T) {
	linked(t, standin.Config{Faults: standin.Faults{Delay: 4 * time.Millisecond}}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		names, began := append(flight.AutopilotParameters(), px4.RotorParameters(8)...), time.Now()
		values, err := v.Parameters(t.Context(), append(names, "NO_SUCH_NAME")...)
		if must(t, err); len(values) != len(names) || time.Since(began) > 200*time.Millisecond {
			t.Errorf("%d of %d came, in %v", len(values), len(names), time.Since(began))
		}
		wantError(t, v.SetParameters(t.Context(), map[string]float64{"NO_SUCH_NAME": 1}), "no parameter NO_SUCH_NAME")
	})
}

func TestChangeOfLoopTakesEffectAtOnce(t *testing.T) {
	linked(t, standin.Config{Height: 50}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, autopilot *standin.Autopilot) {
		must(t, v.Send(flight.Command{Throttle: 0.7}))
		must(t, v.SetMode(t.Context(), px4.Offboard))
		for i := range 6 {
			c := flight.Command{Throttle: 0.7 + 0.01*float64(i+1)}
			if i%2 == 0 {
				c.Target = flight.Target{Hold: flight.HoldAttitude, Attitude: flight.Level()}
			}
			must(t, v.Send(c))
			if time.Sleep(20 * time.Millisecond); math.Abs(autopilot.Status().Throttle-c.Throttle) > 1e-6 {
				t.Errorf("change %d: PX4 still flies a throttle of %g", i, autopilot.Status().Throttle)
			}
		}
	})
}

func TestSharedStreamsSlowOursAndNotTheProgramsOnACappedPort(t *testing.T) {
	const stockCap, euler, global = 46080, 30, 33 // bytes a second on TELEM2; and two messages that programs read
	linked(t, standin.Config{DataRate: stockCap}, mavlink.Options{Baud: 921600}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		got, err := v.ShareStreams(t.Context(), flight.DefaultPeriod)
		must(t, err)
		var frames [global + 1]atomic.Int32
		v.Tap(func(f mavlink.Frame) {
			if f.ID() <= global {
				frames[f.ID()].Add(1)
			}
		})
		time.Sleep(time.Second)
		if got.Attitude < 100 || got.Slowed > 0 || frames[euler].Load() < 90 || frames[global].Load() < 45 {
			t.Errorf("%+v, with the program's at %d and %d Hz", got, frames[euler].Load(), frames[global].Load())
		}
	})
	linked(t, standin.Config{DataRate: 20000}, mavlink.Options{Baud: 921600}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
		_, err := v.ShareStreams(t.Context(), flight.DefaultPeriod)
		wantError(t, err, "without slowing the program's streams")
	})
}

func TestLossDoesNotPassForACap(t *testing.T) {
	for seed := range uint64(5) {
		linked(t, standin.Config{Seed: seed, Faults: standin.Faults{Loss: 0.2}}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
			if got, err := v.ShareStreams(t.Context(), flight.DefaultPeriod); err != nil || got.Interval > flight.DefaultPeriod {
				t.Errorf("%+v, error %v", got, err)
			}
		})
	}
}

func TestTheThrottleStickIsCentredInEveryRelease(t *testing.T) {
	for release := range uint8(4) {
		linked(t, standin.Config{Release: 14 + release}, mavlink.Options{}, func(t *testing.T, v *px4.Vehicle, _ *standin.Autopilot) {
			_, err := v.Firmware(t.Context())
			must(t, err)
			time.Sleep(time.Second)
			if sticks, ok := v.Sticks(); !ok || sticks.Throttle != 0 {
				t.Errorf("v1.%d: %+v", 14+release, sticks)
			}
		})
	}
}
