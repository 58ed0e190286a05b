package offboard_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

func TestFaultBadSensors(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		lasting := func(faults standin.Faults, length time.Duration) faultCase {
			return faultCase{strike: func(f *faultScene) {
				f.Faults = faults
				if f.since >= length {
					f.Faults = standin.Faults{}
				}
			}}
		}
		for name, faults := range map[string]standin.Faults{"NaN": {NaN: true}, "frozen": {Frozen: true}} {
			t.Run(name+" briefly", func(t *testing.T) { lasting(faults, 40*time.Millisecond).fly(t, from).flewOn(t, faultTolerance) })
			t.Run(name+" for good", func(t *testing.T) {
				lasting(faults, time.Hour).fly(t, from).handedBack(t, "handed back", time.Second)
			})
		}
		t.Run("clipped", func(t *testing.T) {
			// The scenario turns at three times this.
			got := lasting(standin.Faults{GyroClip: 0.3}, time.Hour).fly(t, from)
			if got.Outcome.Completed() {
				got.flewOn(t, 5)
			} else {
				got.handedBack(t, "handed back", time.Minute)
			}
		})
	})
}

func TestFaultPositionLost(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		for want, faults := range map[standin.Mode]standin.Faults{
			standin.Altitude: {NoPosition: true},
			standin.Land:     {NoPosition: true, NoPilot: true},
		} {
			t.Run(want.String(), func(t *testing.T) {
				got := faultCase{strike: func(f *faultScene) { f.Faults = faults }}.fly(t, from)
				// Live setpoints go on to PX4, whose own failsafe then acts.
				cause, failsafes := "position", 0
				if from != plan {
					cause, failsafes = "failsafe", 1
				}
				if !strings.Contains(got.Outcome.String(), cause) || got.px4.Mode != want || got.px4.Failsafes != failsafes || got.left-got.struck > time.Second {
					t.Errorf("%q: in %v after %v and %d failsafes", got.Outcome, got.px4.Mode, got.left-got.struck, got.px4.Failsafes)
				}
				got.upright(t)
			})
		}
	})
}

// The estimate jumps and the vehicle does not, so it must not be made to turn.
// The second reset undoes the first: on a heading that stayed this wrong any
// position hold would swing in circles, and an estimator would soon notice.
func TestFaultHeadingReset(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		const jump = 50 * flight.Degree
		var before, turned float64
		got := faultCase{scenario: "hover", strike: func(f *faultScene) {
			switch {
			case f.at(0):
				before = f.Truth.Attitude.Twist()
				f.ResetHeading(jump)
			case f.at(time.Second):
				f.ResetHeading(-jump)
			case f.Mode == standin.Offboard:
				turned = max(turned, math.Abs(f.Truth.Attitude.Twist()-before))
			}
		}}.fly(t, from)
		if got.flewOn(t, faultTolerance); turned > jump/10 != (from == program) { // whose heading is the estimator's, as on PX4
			t.Errorf("the vehicle turned by %.1f°", turned/flight.Degree)
		}
	})
}

// The position loop has the phase to bear an ordinary compass error.
func TestFaultHeadingSomewhatWrong(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		got := faultCase{scenario: "hover", duration: 20 * time.Second, px4: standin.Config{Wind: 1}, strike: func(f *faultScene) {
			if f.at(0) {
				f.ResetHeading(18 * flight.Degree)
			}
		}}.fly(t, from)
		if tilt := got.px4.PeakTilt / flight.Degree; !got.Outcome.Completed() || tilt > 10 || got.score.Interventions > 0 {
			t.Errorf("%q with %.0f° of tilt and %d fades", got.Outcome, tilt, got.score.Interventions)
		}
	})
}

func TestFaultLandedFlagFlickers(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		least := 1.0
		got := faultCase{strike: func(f *faultScene) {
			f.Faults.SaysLanded = f.since%time.Second < 400*time.Millisecond
			least = min(least, f.Throttle)
		}}.fly(t, from)
		if got.flewOn(t, faultTolerance); least < 0.4 {
			t.Errorf("the throttle fell to %.2f, and it hovers at 0.77", least)
		}
	})
}

// Neither the network nor PX4's integrator may wind up against the ground.
func TestFaultArmedOnASlope(t *testing.T) {
	if testing.Short() {
		t.Skip("a long flight")
	}
	var idle time.Duration
	var askedOnGround float64
	got := faultCase{
		ground: true, scenario: "hover", duration: 3 * time.Second,
		px4: standin.Config{Slope: 10 * flight.Degree, Wind: 3, Params: map[string]float64{"COM_DISARM_PRFLT": -1}, Script: func(v *standin.Vehicle) {
			if v.Armed && v.Landed && v.OffboardTime <= 30*time.Second {
				idle, askedOnGround = idle+standin.Step, v.PeakRate
			}
		}},
		adjust: func(cfg *offboard.Config) { cfg.Arm, cfg.Spool, cfg.Height = true, 30*time.Second, 3 },
	}.fly(t, plan)
	got.flewOn(t, faultTolerance)
	if idle < 29*time.Second || askedOnGround > 0.1 || got.px4.PeakTilt > 25*flight.Degree || !got.Landed {
		t.Errorf("in %v on the ground it asked for %.2f rad/s; it tilted by %.0f°; landed %t", idle, askedOnGround, got.px4.PeakTilt/flight.Degree, got.Landed)
	}
}

// A settling estimator can report a climb while the vehicle still stands.
func TestFaultFalseClimbBeforeLiftOff(t *testing.T) {
	glitch := func(v *standin.Vehicle) {
		v.Faults.ClimbError = 0
		if v.Truth.Grounded && v.OffboardTime > 2500*time.Millisecond && v.OffboardTime < 2800*time.Millisecond {
			v.Faults.ClimbError = 0.3
		}
	}
	got := faultCase{
		ground: true, scenario: "hover", duration: 3 * time.Second, px4: standin.Config{Script: glitch},
		adjust: func(cfg *offboard.Config) { cfg.Arm = true },
	}.fly(t, plan)
	got.flewOn(t, faultTolerance)
}

// A yaw torque that the rotors cannot match keeps the motors at their limits.
// Once it ends, nothing that was wound up may remain.
func TestFaultLastingSaturation(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		if testing.Short() {
			t.Skip("a long flight")
		}
		const length = 20 * time.Second
		var saturated time.Duration
		var spin float64
		got := faultCase{scenario: "hover", duration: faultOnset + length + 8*time.Second, strike: func(f *faultScene) {
			f.Torque = r3.Vec{}
			switch {
			case f.since < length:
				// It is dragged round at 1 rad/s, as by a tether.
				f.Torque.Z = 0.5 * (1 - f.Truth.Rate.Z)
				if slices.Max(f.Motors[:]) > 0.999 || slices.Min(f.Motors[:]) < 0.001 {
					saturated += standin.Step
				}
			case f.since > length+6*time.Second && f.Mode == standin.Offboard:
				spin = max(spin, math.Abs(f.Truth.Rate.Z))
			}
		}}.fly(t, from)
		if !got.Outcome.Completed() {
			got.handedBack(t, "handed back", time.Minute)
			return
		}
		if got.flewOn(t, 10); saturated < length/2 || spin > 0.3 {
			t.Errorf("after %v of saturation it still turns at %.2f rad/s", saturated, spin)
		}
	})
}

func TestFaultPilotTakesOver(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		const length = 20 * time.Second
		var asked int
		var allowedBack bool
		c := faultCase{strike: func(f *faultScene) {
			switch {
			case f.at(0):
				f.SetMode(standin.Position)
				asked = len(f.Commands)
			case f.at(length):
				allowedBack = f.SetMode(standin.Offboard)
			}
		}, linger: length}
		got := c.fly(t, from)
		if from == plan && !strings.Contains(got.Outcome.String(), "pilot") || got.px4.Mode != standin.Position || allowedBack {
			t.Errorf("%q, in %v; offboard could be selected again: %t", got.Outcome, got.px4.Mode, allowedBack)
		}
		if after := got.px4.LastSetpoint - got.struck; from == plan && after > 200*time.Millisecond || slices.Contains(got.px4.Commands[asked:], common.MAV_CMD_DO_SET_MODE) {
			t.Errorf("setpoints went on for %v, or a mode was asked for", after)
		}
		got.upright(t)
	})
}

func TestFaultRateGainsChanged(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		if testing.Short() {
			t.Skip("a long flight")
		}
		for _, k := range []float64{0.5, 2} {
			t.Run(fmt.Sprint(k), func(t *testing.T) {
				params := map[string]float64{"MC_ROLLRATE_K": k, "MC_PITCHRATE_K": k, "MC_YAWRATE_K": k}
				c := faultCase{px4: standin.Config{Params: params}, duration: 10 * time.Second, law: "pd"}
				pd := c.fly(t, from).score
				c.law = "adaptive"
				c.fly(t, from).flewOn(t, 1.2*float64(pd.TiltDeg)+0.05)
			})
		}
	})
}
