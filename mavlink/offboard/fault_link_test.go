package offboard_test

import (
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/internal/testkit/standin"
)

// faultTolerance is a bound on the RMS tilt error, in degrees, that pd meets on a clean link.
const faultTolerance = 1

func TestFaultLossyLink(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		for name, faults := range map[string]standin.Faults{
			"none":                   {},
			"20% loss":               {Loss: 0.2},
			"reordered":              {Reorder: 0.2},
			"repeated":               {Repeat: 0.2},
			"corrupt":                {Corrupt: 0.1},
			"all of those":           {Loss: 0.2, Reorder: 0.1, Repeat: 0.1, Corrupt: 0.05},
			"many frames at a time":  {Batch: 20 * time.Millisecond},
			"a third of the streams": {Slow: 3},
		} {
			if testing.Short() && name != "all of those" {
				continue
			}
			t.Run(name+" from the start", func(t *testing.T) {
				faultCase{px4: standin.Config{Faults: faults}}.fly(t, from).flewOn(t, faultTolerance)
			})
			if name != "none" {
				t.Run(name+" in flight", func(t *testing.T) {
					faultCase{strike: func(f *faultScene) { f.Faults = faults }}.fly(t, from).flewOn(t, faultTolerance)
				})
			}
		}
	})
}

func TestFaultStrayStartByte(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		got := faultCase{strike: func(f *faultScene) {
			// Each claims the frames that follow as its payload, the last as many as it can.
			if strays := [][]byte{{0xfd}, {0xfe}, {0xfd, 0xff}}; f.since%(100*time.Millisecond) == 0 {
				f.Inject(strays[int(f.since/(100*time.Millisecond))%len(strays)])
			}
		}}.fly(t, from)
		got.flewOn(t, faultTolerance)
	})
}

func TestFaultHalfAFrameThenSilence(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		half := standin.Frame(&common.MessageOdometry{Quality: 1}, 1, 1)[:100]
		silence := func(length time.Duration) faultCase {
			return faultCase{strike: func(f *faultScene) {
				f.Faults.Silent = f.since < length
				if f.at(0) {
					f.Inject(half)
				}
			}}
		}
		t.Run("brief", func(t *testing.T) { silence(100*time.Millisecond).fly(t, from).flewOn(t, faultTolerance) })
		t.Run("too long", func(t *testing.T) {
			silence(400*time.Millisecond).fly(t, from).handedBack(t, "stale data", time.Second)
		})
	})
}

func TestFaultOthersOnTheLink(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		// Each says what would end the flight, if it were taken for our vehicle's word.
		others := func(v *standin.Vehicle) {
			if v.Setpoints == 0 {
				return
			}
			v.Inject(standin.Frame(&common.MessageAttitudeQuaternion{TimeBootMs: 9e6 + uint32(v.Time.Milliseconds()), Q2: 1, Rollspeed: 9}, 2, 1))
			v.Inject(standin.Frame(&common.MessageAttitudeQuaternion{TimeBootMs: 1, Q3: 1}, 1, 154)) // a gimbal
			if v.Time%(200*time.Millisecond) == 0 {
				v.Inject(standin.Frame(&common.MessageHeartbeat{Type: common.MAV_TYPE_QUADROTOR, Autopilot: common.MAV_AUTOPILOT_PX4, CustomMode: uint32(standin.Manual)}, 2, 1))
				v.Inject(standin.Frame(&common.MessageEstimatorStatus{TimeUsec: 9e9}, 2, 1))
				v.Inject(standin.Frame(&common.MessageHeartbeat{Type: common.MAV_TYPE_GCS, Autopilot: common.MAV_AUTOPILOT_INVALID}, 255, 190))
				v.Inject(standin.Frame(&common.MessageCommandAck{Command: common.MAV_CMD_DO_SET_MODE, Result: common.MAV_RESULT_DENIED, TargetSystem: 255}, 1, 1))
			}
		}
		got := faultCase{px4: standin.Config{Script: others}}.fly(t, from)
		if got.flewOn(t, faultTolerance); got.link.Foreign == 0 {
			t.Error("the others' frames were not counted")
		}
	})
}

func TestFaultPortUnplugged(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		unplugged := func(t *testing.T, length time.Duration) faultFlight {
			return faultCase{strike: func(f *faultScene) { f.cable.SetPlugged(f.since >= length) }}.fly(t, from)
		}
		t.Run("for an instant", func(t *testing.T) {
			got := unplugged(t, 20*time.Millisecond)
			if got.flewOn(t, faultTolerance); got.link.Reconnects != 1 {
				t.Errorf("%d reconnections", got.link.Reconnects)
			}
		})
		t.Run("for longer than we may fly blind", func(t *testing.T) { unplugged(t, 400*time.Millisecond).handedBack(t, "stale data", time.Second) })
		t.Run("for longer than PX4 waits", func(t *testing.T) { unplugged(t, 3*time.Second).leftToPX4(t) })
	})
}

// leftToPX4 is for a link that could carry no hand-back: PX4's failsafe must have
// the vehicle, and the flight must not pass for a good one.
func (f faultFlight) leftToPX4(t *testing.T) {
	t.Helper()
	// Live setpoints end that failsafe once they get through again, as they would without us.
	if f.Outcome.Completed() || f.px4.Failsafes != 1 || f.px4.Mode != standin.Position && (f.from == plan || f.px4.Mode != standin.Hold) {
		t.Errorf("%q, in %v after %d failsafes", f.Outcome, f.px4.Mode, f.px4.Failsafes)
	}
}

func TestFaultPeerStopsReading(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		// It hovers, since PX4 will fly the last body rate that it read for a second.
		t.Run("for good", func(t *testing.T) {
			got := faultCase{scenario: "hover", strike: func(f *faultScene) { f.Faults.Deaf = true }}.fly(t, from)
			got.leftToPX4(t)
			got.upright(t)
		})
		// The setpoints in the peer's own buffer cannot be recalled, and they end its failsafe.
		t.Run("and then reads old setpoints", func(t *testing.T) {
			const deaf = 3 * time.Second
			got := faultCase{scenario: "hover", relapses: true, strike: func(f *faultScene) { f.Faults.Deaf = f.since < deaf }}.fly(t, from)
			if again := got.left - got.struck - deaf; got.px4.Mode != standin.Hold || got.px4.Failsafes != 1 || again > 200*time.Millisecond {
				t.Errorf("back in Offboard for %v, then in %v after %d failsafes", again, got.px4.Mode, got.px4.Failsafes)
			}
			got.upright(t)
		})
	})
}

func TestFaultAutopilotReboots(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		for _, silence := range []time.Duration{100 * time.Millisecond, 2 * time.Second} {
			t.Run(silence.String(), func(t *testing.T) {
				got := faultCase{strike: func(f *faultScene) {
					if f.at(0) {
						f.Reboot(silence)
					}
				}}.fly(t, from)
				if !strings.Contains(got.Outcome.String(), "rebooted") || got.px4.Armed {
					t.Errorf("%q, armed %t", got.Outcome, got.px4.Armed)
				}
			})
		}
	})
}

// Up to some round trip the flight is good, and from there on it is declined.
func TestFaultDelayFromTheStart(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		if testing.Short() {
			t.Skip("a long flight")
		}
		for _, ms := range []time.Duration{16, 32, 48, 64, 104, 304} {
			trip := ms * time.Millisecond
			t.Run(trip.String(), func(t *testing.T) {
				c := faultCase{px4: standin.Config{Faults: standin.Faults{Delay: trip / 2}}, duration: 10 * time.Second}
				got := c.fly(t, from)
				if trip > 50*time.Millisecond {
					if !got.declined || !strings.Contains(got.err.Error(), "round trip") || got.px4.Setpoints > 0 {
						t.Errorf("it should have declined, but: %q, error %v", got.Outcome, got.err)
					}
					return
				}
				c.law = "pd"
				got.flewOn(t, 1.2*float64(c.fly(t, from).score.TiltDeg)+0.1)
			})
		}
	})
}

func TestFaultDelayGrowsInFlight(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		for _, ms := range []time.Duration{104, 200, 304} {
			t.Run((ms * time.Millisecond).String(), func(t *testing.T) {
				got := faultCase{strike: func(f *faultScene) { f.Faults.Delay = ms * time.Millisecond / 2 }}.fly(t, from)
				got.handedBack(t, "handed back", 2*time.Second)
			})
		}
	})
}
