package offboard_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

func TestFollowServesFlightAfterFlight(t *testing.T) {
	result, last, err := followCase{}.run(t, func(s *followScene) {
		if s.autopilot.Status().Setpoints > 0 {
			s.Error("setpoints were sent before the program had any")
		}
		s.takeOff(r3.Vec{Z: -3})
		s.expect(true, "in control")
		s.hold(4*time.Second, r3.Vec{X: 3, Y: -2, Z: -2})
		s.near(r3.Vec{X: 3, Y: -2, Z: -2}, 0.3)
		s.move(3*time.Second, r3.Vec{Z: 0.7})
		s.expect(false, "the ground is near")
		s.move(6*time.Second, r3.Vec{Z: 0.7})
		if s.autopilot.Status().Armed {
			s.Fatal("PX4 did not find that it had landed")
		}

		s.takeOff(r3.Vec{X: 3, Y: -2, Z: -1.5})
		s.expect(true, "in control")
		s.Command(common.MAV_CMD_NAV_LAND)
		time.Sleep(8 * time.Second)
		s.expect(false, "left Offboard")
	})
	if err != nil || !result.Outcome.Completed() || !result.Landed || result.Followed.Engagements != 2 || last.Armings != 2 || last.Failsafes > 0 {
		t.Errorf("%+v, after %d armings and %d failsafes", result, last.Armings, last.Failsafes)
	}
}

func TestFollowTracksAPlannerBetterThanPX4(t *testing.T) {
	skipFollowIfShort(t)
	miss := map[string]float64{}
	for _, law := range []string{controller.DefaultLaw, offboard.PX4Law} {
		c := followCase{px4: standin.Config{Height: 10}, adjust: func(cfg *offboard.Config) { cfg.Controller.Law = law }}
		result, _, _ := c.run(t, func(s *followScene) {
			s.hold(followPeriod, r3.Vec{Z: -10})
			s.SetMode(standin.Offboard)
			s.Stream(20*time.Millisecond, 10*time.Second, func(t float64) message.Message {
				sin, cos := math.Sincos(t)
				at := r3.Vec{X: 2 - 2*cos, Y: sin * sin, Z: -10}
				if t > 4 {
					miss[law] += r3.Norm(r3.Sub(at, s.truth().Position))
				}
				return standin.LocalSetpoint(at, r3.Vec{X: 2 * sin, Y: 2 * sin * cos}, r3.Vec{X: 2 * cos, Y: 2 - 4*sin*sin})
			})
		})
		if (result.Followed.Engagements == 0) != (law == offboard.PX4Law) {
			t.Errorf("%s: %v", law, result.Followed)
		}
	}
	if ratio := miss[controller.DefaultLaw] / miss[offboard.PX4Law]; !(ratio < 0.5) {
		t.Errorf("the error is %.2f of the stand-in's own", ratio)
	}
}

func TestFollowBrakesAndFallsSilentWhenTheProgramStops(t *testing.T) {
	skipFollowIfShort(t)
	_, last, _ := aloft.run(t, func(s *followScene) {
		s.engage()
		s.Stream(900*time.Millisecond, 3*time.Second, func(float64) message.Message { return standin.LocalSetpoint(standin.Free(), r3.Vec{X: 3}) })
		s.expect(true, "in control")
		time.Sleep(400 * time.Millisecond)
		s.expect(false, "the setpoints have stopped")
		sent := s.autopilot.Status().Setpoints
		time.Sleep(1200 * time.Millisecond)
		if now := s.autopilot.Status(); now.Setpoints != sent || now.Failsafes != 1 || now.Truth.Velocity.X > 1 {
			s.Errorf("%d more setpoints came, and it flies at %.1f after %d failsafes", now.Setpoints-sent, now.Truth.Velocity, now.Failsafes)
		}
	})
	if last.PeakTilt > 45*flight.Degree {
		t.Errorf("it tilted by %.0f°", last.PeakTilt/flight.Degree)
	}
}

func TestFollowFliesAttitudesAndLeavesRatesToPX4(t *testing.T) {
	skipFollowIfShort(t)
	result, last, _ := aloft.run(t, func(s *followScene) {
		here := s.engage()
		const throttle = 0.8
		want := flight.FromEuler(0.15, 0, 0)
		s.keep(1500*time.Millisecond, &common.MessageSetAttitudeTarget{TypeMask: 7, Q: [4]float32{float32(want.Real), float32(want.Imag)}, Thrust: throttle})
		s.expect(true, "in control")
		if now := s.autopilot.Status(); math.Abs(now.Throttle-throttle) > 0.002 || now.Truth.Attitude.To(want).Tilt() > 2*flight.Degree {
			s.Errorf("the throttle is %g, and the attitude %.3f", now.Throttle, now.Truth.Attitude)
		}
		s.keep(200*time.Millisecond, &common.MessageSetAttitudeTarget{TypeMask: 128, BodyRollRate: -0.5, Thrust: throttle})
		s.expect(true, "PX4's own loops fly: the setpoint is body rates")
		s.hold(6*time.Second, here)
		s.expect(true, "in control")
		s.near(here, 0.4)
	})
	if result.Outcome.Ending != flight.Interrupted || last.Mode != standin.Hold || last.Failsafes > 0 {
		t.Errorf("it ended as %v, in %v", result.Outcome, last.Mode)
	}
}

func TestFollowChangesLoopsWithoutAJolt(t *testing.T) {
	skipFollowIfShort(t)
	var watching bool
	var peakRate float64
	c := followCase{px4: standin.Config{Height: 3, Wind: 7, Script: func(v *standin.Vehicle) {
		if watching {
			peakRate = max(peakRate, math.Hypot(v.Truth.Rate.X, v.Truth.Rate.Y))
		}
	}}}
	_, _, _ = c.run(t, func(s *followScene) {
		here := s.engage()
		s.hold(3*time.Second, here)
		s.autopilot.Do(func(*standin.Vehicle) { watching = true })
		low := r3.Vec{X: here.X, Y: here.Y, Z: -0.4}
		s.hold(4*time.Second, low)
		s.expect(false, "the ground is near")
		s.near(low, 0.5)
		s.hold(4*time.Second, here)
		s.expect(true, "in control")
		s.autopilot.Do(func(*standin.Vehicle) { watching = false })
	})
	if peakRate > 1.5 {
		t.Errorf("it rolled or pitched at %.1f rad/s", peakRate)
	}
}

func TestFollowRidesOutEstimatorAndLinkFaults(t *testing.T) {
	skipFollowIfShort(t)
	_, _, _ = aloft.run(t, func(s *followScene) {
		here := s.engage()
		s.autopilot.Do(func(v *standin.Vehicle) { v.ResetHeading(0.2) })
		s.autopilot.Do(func(v *standin.Vehicle) { v.Faults.SaysLanded, v.Faults.Loss = true, 0.1 })
		s.hold(500*time.Millisecond, here)
		s.autopilot.Do(func(v *standin.Vehicle) { v.Faults.SaysLanded = false })
		s.hold(2*time.Second, here)
		s.expect(true, "in control")
		s.near(here, 0.3)

		s.autopilot.Do(func(v *standin.Vehicle) { v.Faults.Loss, v.Faults.NoPosition = 0, true })
		s.hold(1500*time.Millisecond, here)
		if now := s.autopilot.Status(); now.Mode == standin.Offboard || now.Failsafes != 1 {
			s.Errorf("without a position it is in %v, after %d failsafes", now.Mode, now.Failsafes)
		}
	})
}

func TestFollowFindsAnUnknownVehicleOut(t *testing.T) {
	skipFollowIfShort(t)
	c := followCase{px4: standin.Config{Params: map[string]float64{"MPC_THR_HOVER": 0.7}}, adjust: func(cfg *offboard.Config) {
		cfg.Controller.Airframe, _ = flight.Guess(flight.QuadX(), flight.Autopilot{})
		cfg.Controller.Untold = true
	}}
	result, _, _ := c.run(t, func(s *followScene) {
		s.takeOff(r3.Vec{Z: -3})
		s.hold(6*time.Second, r3.Vec{Z: -3})
		s.expect(true, "")
		s.hold(4*time.Second, r3.Vec{X: 4, Z: -3})
		s.near(r3.Vec{X: 4, Z: -3}, 0.2)
	})
	if result.Outcome.Ending != flight.Interrupted {
		t.Errorf("it ended as %v", result.Outcome)
	}
}

func TestFollowHandsBackOnAWrongHeading(t *testing.T) {
	skipFollowIfShort(t)
	result, last, _ := aloft.run(t, func(s *followScene) {
		here := s.engage()
		s.autopilot.Do(func(v *standin.Vehicle) { v.ResetHeading(math.Pi / 2) })
		s.hold(6*time.Second, here)
	})
	if !strings.Contains(result.Outcome.String(), "heading") || last.Mode != standin.Altitude {
		t.Errorf("it ended as %v, in %v", result.Outcome, last.Mode)
	}
}

func TestFollowGivesUpAVehicleThatIsCarriedOff(t *testing.T) {
	skipFollowIfShort(t)
	_, _, _ = aloft.run(t, func(s *followScene) {
		here := s.engage()
		s.autopilot.Do(func(v *standin.Vehicle) { v.Force.Z = 19 })
		for i := 0; i < 100 && s.truth().Position.Z < here.Z+4; i++ {
			s.move(followPeriod, r3.Vec{})
		}
		s.expect(false, "cannot keep up")
		s.autopilot.Do(func(v *standin.Vehicle) { v.Force.Z = 0 })
	})
}

func TestFollowObeysALimitThatTheProgramSets(t *testing.T) {
	skipFollowIfShort(t)
	c := followCase{px4: standin.Config{Height: 10, Params: map[string]float64{"MPC_XY_VEL_MAX": 12}}}
	_, _, _ = c.run(t, func(s *followScene) {
		s.engage()
		s.Send(&common.MessageParamSet{TargetSystem: 1, ParamId: "MPC_XY_VEL_MAX", ParamValue: 1.5, ParamType: common.MAV_PARAM_TYPE_REAL32})
		s.hold(3*time.Second, r3.Vec{X: 50, Z: -10})
		reports := standin.Heard[*common.MessagePositionTargetLocalNed](s.Program)
		if len(reports) == 0 || math.Abs(float64(reports[len(reports)-1].Vx)-1.5) > 0.01 || math.Abs(s.truth().Velocity.X-1.5) > 0.2 {
			s.Errorf("it flies at %.2f, and gave %d reports of its reference", s.truth().Velocity, len(reports))
		}
	})
}

func TestFollowNoticesASecondSource(t *testing.T) {
	skipFollowIfShort(t)
	for _, rival := range []message.Message{standin.LocalSetpoint(r3.Vec{Z: -10}), &common.MessageSetAttitudeTarget{TypeMask: 128, Thrust: 0.75}} {
		var rivalUntil time.Duration
		c := aloft
		c.px4.Script = func(v *standin.Vehicle) {
			if v.Time < rivalUntil && v.Time%(3*standin.Step) == 0 {
				v.Bypass(rival)
			}
		}
		result, _, _ := c.run(t, func(s *followScene) {
			here := s.engage()
			s.autopilot.Do(func(v *standin.Vehicle) { rivalUntil = v.Time + 3*time.Second })
			s.hold(4*time.Second, here)
			s.expect(false, "another source of setpoints")
		})
		if result.Outcome.Ending != flight.HandedBack {
			t.Errorf("it ended as %v", result.Outcome)
		}
	}
}

func TestFollowLeavesPX4ToFlyOnAfterTheSupervisorGivesUp(t *testing.T) {
	skipFollowIfShort(t)
	_, last, _ := aloft.run(t, func(s *followScene) {
		here := s.engage()
		s.autopilot.Do(func(v *standin.Vehicle) { v.Faults.NaN = true })
		s.hold(300*time.Millisecond, here)
		s.autopilot.Do(func(v *standin.Vehicle) { v.Faults.NaN = false })
		s.hold(5*time.Second, here)
		s.expect(false, "until Offboard is selected again: "+flight.BadSensors.String())
		s.near(here, 1.5)
		s.SetMode(standin.Hold)
		time.Sleep(1500 * time.Millisecond)
		s.engage()
	})
	if last.Failsafes > 0 {
		t.Errorf("%d failsafes", last.Failsafes)
	}
}

func TestFollowKeepsLimitsOnlyIfAskedTo(t *testing.T) {
	skipFollowIfShort(t)
	for want, adjust := range map[string]func(*offboard.Config){
		"interrupted": nil,
		"distance":    func(cfg *offboard.Config) { cfg.Controller.Limits.Distance = 10 },
		"floor":       func(cfg *offboard.Config) { cfg.MinHeight = new(7.0) },
	} {
		result, last, _ := followCase{px4: aloft.px4, adjust: adjust}.run(t, func(s *followScene) {
			s.engage()
			s.move(6*time.Second, r3.Vec{X: 7, Z: 1})
		})
		far, low := last.Truth.Position.X > 30, last.Truth.Position.Z > -6.8
		if !strings.Contains(result.Outcome.String(), want) || far != (adjust == nil) || low != (adjust == nil) || last.Failsafes > 0 {
			t.Errorf("want %s: it ended as %v, at %.1f", want, result.Outcome, last.Truth.Position)
		}
	}
}

func TestFollowFeelsGroundThatItCannotSee(t *testing.T) {
	skipFollowIfShort(t)
	// The ground rises to 1 m at 20 m north of home.
	result, _, _ := followCase{px4: standin.Config{Height: 3, Slope: 0.06, Wind: 2}}.run(t, func(s *followScene) {
		s.engage()
		s.hold(7*time.Second, r3.Vec{X: 20, Z: -3})
		s.move(10*time.Second, r3.Vec{Z: 0.6})
		s.expect(false, "")
	})
	if !result.Landed {
		t.Error("it did not land and disarm")
	}
}

func TestFollowSticksFindsAnUnknownVehicleOut(t *testing.T) {
	skipFollowIfShort(t)
	params := map[string]float64{"RC_MAP_FLTMODE": 5, "COM_FLTMODE1": 2, "MPC_THR_HOVER": 0.75}
	c := followCase{px4: standin.Config{Height: 10, Params: params}, sticks: true, adjust: func(cfg *offboard.Config) { cfg.Controller.Airframe = flight.Airframe{} }}
	_, _, _ = c.run(t, func(s *followScene) {
		s.autopilot.Do(func(v *standin.Vehicle) { v.SetMode(standin.Offboard) })
		time.Sleep(8 * time.Second)
		s.expect(true, "identified")
	})
}

func TestFollowSticks(t *testing.T) {
	skipFollowIfShort(t)
	switched := map[string]float64{"RC_MAP_FLTMODE": 5, "COM_FLTMODE1": 2, "COM_RC_OVERRIDE": 1}
	result, last, _ := followCase{px4: standin.Config{Height: 10, Heading: math.Pi / 2, Params: switched}, sticks: true}.run(t, func(s *followScene) {
		fly := func(length time.Duration, sticks standin.Sticks) {
			s.autopilot.Do(func(v *standin.Vehicle) { v.Sticks = sticks })
			time.Sleep(length)
		}
		s.autopilot.Do(func(v *standin.Vehicle) { v.SetMode(standin.Offboard) })
		fly(6*time.Second, standin.Sticks{Pitch: 0.55, Throttle: 0.55})
		s.expect(true, "in control")
		if v := s.truth().Velocity; r3.Norm(r3.Sub(v, r3.Vec{Y: 2.75, Z: -0.825})) > 0.3 {
			s.Errorf("it flies at %.2f", v)
		}
		fly(3*time.Second, standin.Sticks{})
		stopped := s.truth().Position
		fly(2*time.Second, standin.Sticks{Yaw: 0.5})
		s.near(stopped, 0.25)
		s.autopilot.Do(func(v *standin.Vehicle) { v.Faults.NoPilot = true })
		time.Sleep(time.Second)
		s.expect(false, "left Offboard")
	})
	if !strings.Contains(result.Outcome.String(), "the sticks were lost") || !slices.Contains(last.Modes, standin.Hold) {
		t.Errorf("it ended as %v, after %v", result.Outcome, last.Modes)
	}

	for want, params := range map[string]map[string]float64{
		"only a mode switch":       {"RC_MAP_FLTMODE": 0},
		"set COM_RC_OVERRIDE to 1": {"RC_MAP_FLTMODE": 5, "COM_FLTMODE1": 2, "COM_RC_OVERRIDE": 3},
	} {
		if _, _, err := (followCase{px4: standin.Config{Params: params}, sticks: true}).run(t, func(*followScene) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a no-go that says %q", err, want)
		}
	}
}
