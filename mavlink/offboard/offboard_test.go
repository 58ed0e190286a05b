package offboard_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink"
	"github.com/flightctl/flightctl/mavlink/offboard"
	"github.com/flightctl/flightctl/mavlink/px4"
)

func TestLandsWhereItTookOff(t *testing.T) {
	for _, law := range []string{"adaptive", offboard.PX4Law} {
		t.Run(law, func(t *testing.T) {
			tr := trial{vehicle: standin.Config{Wind: 3, Heading: 2}, mission: offboard.Config{Arm: true, Stay: true}}
			tr.mission.Controller.Law = law
			tr.mission.Plan = offboard.Plan{Setpoint: trajectory.Level(), Duration: 4 * time.Second, Unscored: time.Second}
			end := tr.fly(t)
			end.expectLanding(t)
			if yaw := end.vehicle.Truth.Attitude.Yaw(); math.Abs(yaw-2) > 0.15 || end.scored < 745 || end.scored > 751 {
				t.Errorf("heading %.2f rad, %d ticks scored", yaw, end.scored)
			}
			if !slices.Contains(end.vehicle.Heard, "flightctl: active") {
				t.Errorf("a ground station heard only %q", end.vehicle.Heard)
			}
		})
	}
}

func TestAGroundStationHearsTheWindOnlyFromALawThatKnowsIt(t *testing.T) {
	skipIfShort(t)
	tr := trial{vehicle: standin.Config{Height: 10, Wind: 8, Heading: 2}}
	tr.pilot = func(a *standin.Autopilot, _ <-chan struct{}, _ func()) {
		time.Sleep(time.Second)
		selectOffboard(a)
	}
	tr.mission.Controller.Law = "pid"
	if end := tr.fly(t); !end.Outcome.Completed() || len(end.vehicle.Winds) > 0 {
		t.Errorf("pid ended with %v, and sent %d winds", end.Outcome, len(end.vehicle.Winds))
	}

	tr.mission.Controller.Law = "adaptive"
	tr.mission.Plan = offboard.Plan{Setpoint: trajectory.FigureEight(8, 4, 10*time.Second), Duration: 20 * time.Second}
	var truths []r3.Vec // as each was heard
	tr.vehicle.Script = func(v *standin.Vehicle) {
		for len(truths) < len(v.Winds) {
			truths = append(truths, v.Truth.Wind)
		}
	}
	heard := tr.fly(t).vehicle.Winds
	const fewest, most = 50, 200 // at 5 Hz
	if len(heard) < fewest || len(heard) > most {
		t.Fatalf("%d winds were sent", len(heard))
	}
	for i, truth := range truths {
		m := heard[i]
		miss := r3.Sub(r3.Vec{X: float64(m.WindX), Y: float64(m.WindY), Z: float64(m.WindZ)}, truth)
		level, vertical := math.Sqrt(float64(m.VarHoriz)), math.Sqrt(float64(m.VarVert))
		if !(math.Hypot(miss.X, miss.Y) < 2*level && math.Abs(miss.Z) < 4*vertical && vertical < level) {
			t.Fatalf("a wind of %.1f m/s was sent as %+v", truth, *m)
		}
		if i == len(truths)-1 && !(r3.Norm(miss) < 0.4*r3.Norm(truth) && level < 0.6*r3.Norm(truth)) {
			t.Errorf("in the end a wind of %.1f m/s was sent as %+v", truth, *m)
		}
	}
}

func TestFliesWhateverTheHoverThrottle(t *testing.T) {
	skipIfShort(t)
	for _, hover := range []float64{0.13, 0.77} {
		t.Run(fmt.Sprint(hover), func(t *testing.T) {
			airframe := x500(t)
			gain := airframe.Weight() / 4 / hover / airframe.Rotors.MaxThrust
			airframe.Rotors.MaxThrust *= gain
			params := map[string]float64{"THR_MDL_FAC": 1, "MPC_THR_MIN": 0.02, "MPC_MANTHR_MIN": 0.02}
			for _, axis := range []string{"ROLL", "PITCH", "YAW"} {
				params["MC_"+axis+"RATE_K"] = 1.5 / gain // as its owner would have tuned it
			}
			tr := trial{vehicle: standin.Config{Airframe: airframe, Params: params}, mission: offboard.Config{Arm: true, Stay: true}}
			tr.mission.Controller.Airframe = airframe
			end := tr.fly(t)
			if end.expectLanding(t); !strings.Contains(end.said, "MPC_THR_HOVER is 0.50") {
				t.Errorf("no warning in:\n%s", end.said)
			}
		})
	}
}

func TestTakesOverFromThePresentPoseAndThrust(t *testing.T) {
	var heights []float64
	var first flight.Tick // of ours
	var peakRate float64  // rad/s, of the first commands
	end := trial{
		vehicle: standin.Config{Height: 10, Wind: 4, Heading: -1}, mission: offboard.Config{Stay: true},
		pilot: func(a *standin.Autopilot, _ <-chan struct{}, _ func()) {
			time.Sleep(5 * time.Second)
			if a.Status().Mode != standin.Hold {
				t.Error("it did not wait for the pilot")
			}
			selectOffboard(a)
		},
		observe: func(tick *flight.Tick) {
			heights = append(heights, tick.State.Position.Z)
			if tick.State.Authority == flight.Ours && first.State.Time == 0 {
				first = *tick
			}
			if first.State.Time > 0 && tick.State.Time-first.State.Time < 300*time.Millisecond {
				peakRate = max(peakRate, r3.Norm(tick.Command.Rate))
			}
		},
	}.fly(t)
	end.expect(t, "completed", standin.Hold, true)
	if span := slices.Max(heights) - slices.Min(heights); span > 0.3 || end.Landed || end.HandedTo != px4.Hold {
		t.Errorf("the height spanned %.2f m; handed to %v", span, end.HandedTo)
	}
	if turn, step := first.State.Attitude.To(first.Status.Target).Angle(), first.Command.Throttle-first.State.Throttle; turn > flight.Degree || math.Abs(step) > 0.03 {
		t.Errorf("the target stepped by %.1f° and the throttle by %.2f", turn/flight.Degree, step)
	}
	// Letting go of the tilt that PX4 held against this wind would ask for over 0.8 rad/s.
	if peakRate > 0.5 {
		t.Errorf("the first commands asked for %.2f rad/s", peakRate)
	}
}

func TestNeverArmsUnasked(t *testing.T) {
	end := trial{pilot: func(a *standin.Autopilot, _ <-chan struct{}, interrupt func()) {
		selectOffboard(a)
		time.Sleep(10 * time.Second)
		interrupt()
	}}.fly(t)
	if end.Outcome.Ending != flight.Interrupted || slices.Contains(end.vehicle.Commands, common.MAV_CMD_COMPONENT_ARM_DISARM) {
		t.Errorf("%s, after the commands %v", end.Outcome, slices.Compact(end.vehicle.Commands))
	}
}

// A service starts again after a flight that ended badly. The Offboard of that flight is no consent to another.
func TestDoesNotResumeAnEarlierOffboard(t *testing.T) {
	for cause, height := range map[string]float64{"in a failsafe": 20, "in Offboard already": 0} {
		t.Run(cause, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cable := standin.NewCable()
				autopilot := standin.Start(t, standin.Config{Height: height}, cable)
				v, err := px4.Connect(t.Context(), "stand-in", mavlink.Options{Dial: cable.Dial})
				if err != nil {
					t.Fatal(err)
				}
				defer v.Close()
				if err := errors.Join(v.Send(flight.Command{Throttle: 0.77}), v.Barrier(time.Second), v.SetMode(t.Context(), px4.Offboard)); err != nil {
					t.Fatal(err)
				}
				time.Sleep(3 * time.Second)
				cfg := offboard.Config{Plan: offboard.Plan{Setpoint: trajectory.Hover(), Duration: time.Second}}
				cfg.Controller.Airframe = x500(t)
				if _, err := offboard.Prepare(t.Context(), v, cfg); err == nil || !strings.Contains(err.Error(), cause) {
					t.Errorf("in %v: got the error %v", autopilot.Status().Mode, err)
				}
			})
		})
	}
}

func TestStopsOfferingToFlyWithoutSamples(t *testing.T) {
	for name, faults := range map[string]standin.Faults{"none": {Slow: 1000}, "not numbers": {NaN: true}} {
		t.Run(name, func(t *testing.T) {
			end := trial{vehicle: standin.Config{Height: 10}, pilot: func(a *standin.Autopilot, _ <-chan struct{}, interrupt func()) {
				time.Sleep(time.Second)
				a.Do(func(v *standin.Vehicle) { v.Faults = faults })
				time.Sleep(time.Second)
				selectOffboard(a)
				time.Sleep(3 * time.Second)
				interrupt()
			}}.fly(t)
			if end.expect(t, "no good sample", standin.Hold, true); len(end.vehicle.Modes) > 0 {
				t.Errorf("it went through %v", end.vehicle.Modes)
			}
		})
	}
}

func TestTakesOffWhenThePilotArmsInOffboard(t *testing.T) {
	skipIfShort(t)
	for _, law := range []string{"adaptive", offboard.PX4Law} {
		t.Run(law, func(t *testing.T) {
			var disarmed int
			tr := trial{mission: offboard.Config{Stay: true}, replay: law != offboard.PX4Law}
			tr.mission.Controller.Law = law
			tr.pilot = func(a *standin.Autopilot, _ <-chan struct{}, _ func()) {
				time.Sleep(10 * time.Second)
				selectOffboard(a)
				a.Do(func(v *standin.Vehicle) { v.Arm() })
			}
			tr.observe = func(tick *flight.Tick) {
				if tick.State.Authority == flight.Disarmed {
					disarmed++
				}
			}
			end := tr.fly(t)
			if end.expectLanding(t); disarmed > 260 {
				t.Errorf("%d ticks of the wait would be recorded, which is more than its first second", disarmed)
			}
		})
	}
}

func TestStaysOnTheGroundIfThePlanWouldMeetIt(t *testing.T) {
	down, length := trajectory.Move(trajectory.Pose{}, trajectory.Pose{Position: r3.Vec{Z: 8}}, 2)
	end := trial{mission: offboard.Config{Plan: offboard.OwnPlan(down, length)}, pilot: func(a *standin.Autopilot, _ <-chan struct{}, _ func()) {
		selectOffboard(a)
		a.Do(func(v *standin.Vehicle) { v.Arm() })
	}}.fly(t)
	if v := &end.vehicle; !strings.Contains(end.Outcome.String(), "not taking off") || v.Armed || v.Mode == standin.Offboard || v.Impact > 0 {
		t.Errorf("%s: armed %v in %v, impact %g m/s", end.Outcome, v.Armed, v.Mode, v.Impact)
	}
}

func TestModeChangeDuringArmingStopsTheMotors(t *testing.T) {
	end := trial{mission: offboard.Config{Arm: true}, vehicle: standin.Config{Script: func(v *standin.Vehicle) {
		if v.Armed && v.Mode == standin.Offboard {
			v.SetMode(standin.Position)
		}
	}}}.fly(t)
	end.expect(t, "mode changed", standin.Position, false)
}

func TestHeadingResetDuringTheWaitDoesNotTurnNorth(t *testing.T) {
	var yaw float64
	trial{
		vehicle: standin.Config{Height: 10, Script: func(v *standin.Vehicle) {
			if v.Time == standin.Step {
				v.ResetHeading(-20 * flight.Degree) // which the reset puts right
			}
		}},
		mission: offboard.Config{Plan: offboard.OwnPlan(trajectory.Hover(), time.Second)},
		pilot: func(a *standin.Autopilot, _ <-chan struct{}, _ func()) {
			time.Sleep(time.Second)
			a.Do(func(v *standin.Vehicle) { v.ResetHeading(20 * flight.Degree) })
			selectOffboard(a)
		},
		observe: func(tick *flight.Tick) {
			if tick.Scored {
				yaw = tick.State.Attitude.Yaw()
			}
		},
	}.fly(t)
	if yaw == 0 || math.Abs(yaw) > 3*flight.Degree {
		t.Errorf("a plan that faces north was flown at %.1f°", yaw/flight.Degree)
	}
}

func TestSinkingPlanHandsBackAboveTheGround(t *testing.T) {
	skipIfShort(t)
	tr := trial{mission: offboard.Config{Arm: true, Height: 8}}
	weight := x500(t).Mass * flight.Gravity
	tr.mission.Plan = offboard.Plan{Duration: 20 * time.Second, Setpoint: func(time.Duration) flight.Setpoint {
		return flight.Setpoint{Hold: flight.HoldAttitude, Attitude: flight.Level(), Thrust: weight}
	}}
	tr.pilot = func(a *standin.Autopilot, started <-chan struct{}, _ func()) {
		<-started
		a.Do(func(v *standin.Vehicle) { v.Force.Z = 3 })
	}
	end := tr.fly(t)
	if end.expect(t, "sank", standin.Hold, true); end.vehicle.Truth.Grounded {
		t.Error("it reached the ground")
	}
}

func TestOwnPlanKeepsItsNorth(t *testing.T) {
	skipIfShort(t)
	north, length := trajectory.Move(trajectory.Pose{Position: r3.Vec{X: 100, Z: -40}}, trajectory.Pose{Position: r3.Vec{X: 103, Z: -40}}, 2)
	var last flight.State
	end := trial{
		vehicle: standin.Config{Heading: 2}, mission: offboard.Config{Arm: true, Stay: true, Plan: offboard.OwnPlan(north, length)},
		observe: func(tick *flight.Tick) {
			if tick.Scored {
				last = tick.State
			}
		},
	}.fly(t)
	end.expectLanding(t)
	if r3.Norm(r3.Sub(last.Position, r3.Vec{X: 3, Z: -offboard.DefaultHeight})) > 0.3 || math.Abs(last.Attitude.Yaw()) > 0.1 {
		t.Errorf("the plan ended at %v, heading %.2f rad", last.Position, last.Attitude.Yaw())
	}
}

func TestRefusals(t *testing.T) {
	delayed := func(roundTrip time.Duration) standin.Config {
		return standin.Config{Faults: standin.Faults{Delay: roundTrip / 2}}
	}
	second := func(v *standin.Vehicle) {
		v.Inject(standin.Frame(&common.MessageHeartbeat{Type: common.MAV_TYPE_QUADROTOR, Autopilot: common.MAV_AUTOPILOT_PX4}, 9, 1))
	}
	for _, c := range []struct {
		cause   string
		vehicle standin.Config
		guard   func(context.Context) error
	}{
		{cause: "not a multicopter", vehicle: standin.Config{Type: common.MAV_TYPE_FIXED_WING}},
		{cause: "round trip is", vehicle: delayed(64 * time.Millisecond)},
		{cause: "round trip is", vehicle: delayed(150 * time.Millisecond)},
		{cause: "round trip is", vehicle: delayed(300 * time.Millisecond)},
		{cause: "MAV_n_RATE", vehicle: standin.Config{DataRate: 1200}},
		{cause: "no valid position", vehicle: standin.Config{Faults: standin.Faults{NoPosition: true}}},
		{cause: "battery low", vehicle: standin.Config{Faults: standin.Faults{Preflight: "battery low"}}},
		{cause: "already armed", vehicle: standin.Config{Height: 10}},
		{cause: "?system=N", vehicle: standin.Config{Script: func(v *standin.Vehicle) {
			if v.Time > time.Second {
				second(v)
			}
		}}},
		{cause: "a decoy", guard: func(context.Context) error { return errors.New("a decoy") }},
	} {
		t.Run(c.cause, func(t *testing.T) {
			end := trial{vehicle: c.vehicle, mission: offboard.Config{Arm: true, Guard: c.guard, Timeout: 3 * time.Second}}.fly(t)
			end.expectRefusal(t, c.cause)
		})
	}
}
