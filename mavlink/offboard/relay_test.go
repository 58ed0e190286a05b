package offboard_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

func (s *followScene) told(text string) {
	s.Helper()
	if all := s.Texts(); !strings.Contains(all, text) {
		s.Errorf("the program was not told %q, but:%s", text, all)
	}
}

func (s *followScene) setParameter(name string, value float32) {
	s.Send(&common.MessageParamSet{TargetSystem: 1, ParamId: name, ParamValue: value, ParamType: common.MAV_PARAM_TYPE_REAL32})
}

func TestTheRelayRunsThroughANoGo(t *testing.T) {
	params := map[string]float64{"COM_RC_OVERRIDE": 3, "COM_OBL_RC_ACT": 5}
	_, _, err := followCase{px4: standin.Config{Board: true, Params: params}, served: true}.run(t, func(s *followScene) {
		s.takeOff(r3.Vec{Z: -3})
		s.near(r3.Vec{Z: -3}, 1)
		s.expect(false, "")
		s.told("own loops fly: no-go: if the link fails")
		s.setParameter("COM_OF_LOSS_T", 0.2)
		s.hold(10*time.Second, r3.Vec{Z: -3})
		s.expect(true, "in control")
		s.told("in control")
		if pilots := standin.Heard[*common.MessageNamedValueInt](s.Program); pilots[0].Value != 0 || pilots[len(pilots)-1].Value != 1 {
			s.Errorf("the program was told of %+v, and then of %+v", pilots[0], pilots[len(pilots)-1])
		}
	})
	if err != nil {
		t.Error(err)
	}
}

// As after kill -9: the vehicle is in Offboard on a body rate, or in the failsafe that follows.
func TestTheRelayStartsOnAVehicleThatAnotherWasFlying(t *testing.T) {
	for name, lastRate := range map[string]time.Duration{"in Offboard": 1100 * time.Millisecond, "in a failsafe": standin.Step} {
		c := followCase{px4: standin.Config{Height: 10, Params: map[string]float64{"COM_OBL_RC_ACT": 5, "COM_OF_LOSS_T": 0.5}}, served: true}
		c.px4.Script = func(v *standin.Vehicle) {
			if v.Time <= lastRate {
				v.Bypass(&common.MessageSetAttitudeTarget{TypeMask: 128, Thrust: 0.77})
			}
			if v.Time == 2*standin.Step {
				v.SetMode(standin.Offboard)
			}
		}
		result, _, err := c.run(t, func(s *followScene) {
			s.hold(6*time.Second, r3.Vec{Z: -10})
			s.expect(true, "in control")
			s.Command(common.MAV_CMD_NAV_LAND)
			time.Sleep(20 * time.Second)
		})
		if err != nil || !result.Landed {
			t.Errorf("%s: %v, error %v", name, result.Outcome, err)
		}
	}
}

func TestTheRelayOutlastsAReboot(t *testing.T) {
	skipFollowIfShort(t)
	result, _, err := followCase{served: true}.run(t, func(s *followScene) {
		time.Sleep(4 * time.Second)
		s.autopilot.Do(func(v *standin.Vehicle) { v.Reboot(2 * time.Second) })
		time.Sleep(3 * time.Second)
		s.takeOff(r3.Vec{Z: -3})
		s.expect(true, "in control")
		s.told("rebooted")
	})
	if err != nil || result.Followed.Engagements != 1 {
		t.Errorf("%v, error %v", result.Followed, err)
	}
}

func TestNothingIsRecordedOfAVehicleThatIsSwitchedOff(t *testing.T) {
	var ticks int
	faultCase{duration: 30 * time.Second, strike: func(f *faultScene) { f.Faults.Silent = true }, observe: func(_ *flight.Tick, struck bool) {
		if struck {
			ticks++
		}
	}}.fly(t, program)
	if ticks > 500 {
		t.Errorf("%d ticks were shown", ticks)
	}
}

func TestTheLawIsBuiltAgainOnNewRateGains(t *testing.T) {
	skipFollowIfShort(t)
	_, last, _ := followCase{px4: aloft.px4, served: true}.run(t, func(s *followScene) {
		time.Sleep(3 * time.Second)
		here := s.engage()
		s.setParameter("MC_ROLLRATE_K", 1.3)
		s.hold(time.Second, here)
		s.expect(false, "have been changed")
		s.hold(8*time.Second, here)
		if s.expect(true, "in control"); s.missions.Load() != 2 {
			s.Errorf("%d missions", s.missions.Load())
		}
	})
	if len(last.Modes) != 2 {
		t.Errorf("it went through %v", last.Modes)
	}
}

func TestTheRelayOutlastsAPanic(t *testing.T) {
	skipFollowIfShort(t)
	c := followCase{px4: aloft.px4, served: true}
	var ticks int
	c.adjust = func(cfg *offboard.Config) {
		cfg.Truth = func() flight.Truth {
			if ticks++; ticks == 1500 {
				panic("a bug")
			}
			return flight.Truth{}
		}
	}
	_, last, err := c.run(t, func(s *followScene) {
		time.Sleep(3 * time.Second)
		s.engage()
		s.hold(15*time.Second, r3.Vec{X: 3, Z: -10})
		s.expect(false, "a bug")
		s.near(r3.Vec{X: 3, Z: -10}, 0.7)
	})
	if err == nil || last.Failsafes > 0 || last.StaleRate > 50*time.Millisecond {
		t.Errorf("error %v, after %d failsafes and one body rate for %v", err, last.Failsafes, last.StaleRate)
	}
}

func TestATransferLeavesNoBodyRateInForce(t *testing.T) {
	for _, request := range []message.Message{&common.MessageLogRequestData{TargetSystem: 1}, &common.MessageFileTransferProtocol{TargetSystem: 1}} {
		result, last, _ := aloft.run(t, func(s *followScene) {
			here := s.engage()
			s.Send(request)
			s.hold(1500*time.Millisecond, here)
			s.expect(false, "busy with a transfer")
			s.hold(2*time.Second, here)
			s.expect(true, "in control")
		})
		if last.Transfers != 1 || last.StaleRate > 20*time.Millisecond || result.Outcome.Ending != flight.Interrupted {
			t.Errorf("%T: %v, after %d transfers and one body rate for %v", request, result.Outcome, last.Transfers, last.StaleRate)
		}
	}
}

func TestASlowProgramFliesOnAShortLossTime(t *testing.T) {
	skipFollowIfShort(t)
	_, last, _ := followCase{px4: standin.Config{Params: map[string]float64{"COM_OF_LOSS_T": 0.15}}}.run(t, func(s *followScene) {
		up := standin.LocalSetpoint(r3.Vec{Z: -3})
		s.Send(up)
		s.SetMode(standin.Offboard)
		s.Command(common.MAV_CMD_COMPONENT_ARM_DISARM, 1)
		s.Stream(500*time.Millisecond, 8*time.Second, func(float64) message.Message { return up })
		s.expect(true, "in control")

		// Under PX4's own loops, the second that it gives by default is all there is.
		low := standin.LocalSetpoint(r3.Vec{Z: -0.3})
		s.Stream(500*time.Millisecond, 8*time.Second, func(float64) message.Message { return low })
		for wait, failsafes := range []int{0, 1} {
			time.Sleep(time.Duration(400-200*wait) * time.Millisecond)
			if got := s.autopilot.Status().Failsafes; got != failsafes {
				s.Errorf("%d failsafes, not %d", got, failsafes)
			}
		}
	})
	if last.Armings != 1 {
		t.Errorf("%d armings", last.Armings)
	}
}

func TestGlobalSetpointsGetOurLaw(t *testing.T) {
	skipFollowIfShort(t)
	for frame, altitude := range map[common.MAV_FRAME]float32{common.MAV_FRAME_GLOBAL_INT: 408, common.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT: 8, common.MAV_FRAME_GLOBAL_TERRAIN_ALT_INT: 6} {
		_, _, _ = followCase{px4: standin.Config{Height: 10, Rangefinder: true}}.run(t, func(s *followScene) {
			s.engage()
			s.autopilot.Do(func(v *standin.Vehicle) { v.Terrain = 2 })
			s.keep(8*time.Second, &common.MessageSetPositionTargetGlobalInt{
				CoordinateFrame: frame, TypeMask: 0x9f8, LatInt: standin.Origin.Lat + 270, LonInt: standin.Origin.Lon - 264, Alt: altitude,
			})
			s.expect(true, "in control")
			s.near(r3.Vec{X: 3, Y: -2, Z: -8}, 0.15)
		})
	}
}

func TestTheProgramSeesTheTargetThatIsFlown(t *testing.T) {
	skipFollowIfShort(t)
	_, _, _ = followCase{px4: standin.Config{Height: 10, Wind: -1}}.run(t, func(s *followScene) {
		s.engage()
		s.move(600*time.Millisecond, r3.Vec{Y: 3})
		targets, now := standin.Heard[*common.MessageAttitudeTarget](s.Program), s.autopilot.Status()
		got := targets[len(targets)-1]
		if roll := 2 * math.Asin(float64(got.Q[1])); roll < 0.15 || now.Time.Milliseconds()-int64(got.TimeBootMs) > 150 || math.Abs(float64(got.Thrust)-now.Throttle) > 0.05 {
			s.Errorf("at %v and a throttle of %.2f, the program sees %+v", now.Time, now.Throttle, got)
		}
	})
}

func TestTheOwnersTiltLimitIsKeptInWindAndInADescent(t *testing.T) {
	skipFollowIfShort(t)
	_, last, _ := followCase{px4: standin.Config{Height: 20, Wind: 7, Params: map[string]float64{"MPC_TILTMAX_AIR": 25}}}.run(t, func(s *followScene) {
		here := s.engage()
		for _, step := range []r3.Vec{{X: 6, Z: 3}, {X: -6, Z: 6}, {Y: 6, Z: 9}, {Y: -6, Z: 12}} {
			s.hold(3*time.Second, r3.Add(here, step))
		}
		s.expect(true, "in control")
	})
	if tilt := last.PeakTilt / flight.Degree; tilt > 28 {
		t.Errorf("it tilted by %.0f°", tilt)
	}
}

func TestOpticalFlowLimitsTheSpeed(t *testing.T) {
	skipFollowIfShort(t)
	vehicle := standin.Config{Height: 2, Indoors: true, Flow: true, Rangefinder: true, Params: map[string]float64{"SENS_FLOW_MAXR": 2.5}}
	_, _, _ = followCase{px4: vehicle}.run(t, func(s *followScene) {
		s.engage()
		s.move(5*time.Second, r3.Vec{X: 10})
		s.expect(true, "in control")
		if now := s.truth(); math.Abs(now.Velocity.X+1.25*now.Position.Z) > 0.3 {
			s.Errorf("it flies at %.1f m/s, at %.1f m", now.Velocity.X, -now.Position.Z)
		}
	})
}

func TestSticksThatNeedPX4sProtectionsGetPositionMode(t *testing.T) {
	skipFollowIfShort(t)
	for want, vehicle := range map[string]standin.Config{
		"CP_DIST":      {Params: map[string]float64{"CP_DIST": 2}},
		"optical flow": {Flow: true, Indoors: true, Params: map[string]float64{}},
	} {
		vehicle.Height, vehicle.Params["RC_MAP_FLTMODE"], vehicle.Params["COM_FLTMODE1"] = 5, 5, 2
		result, last, _ := followCase{px4: vehicle, sticks: true}.run(t, func(s *followScene) {
			s.autopilot.Do(func(v *standin.Vehicle) { v.SetMode(standin.Offboard) })
			time.Sleep(time.Second)
		})
		if !strings.Contains(result.Outcome.Cause, want) || result.Followed.Engagements > 0 || last.Mode != standin.Position {
			t.Errorf("%s: %v, in %v; %v", want, result.Outcome, last.Mode, result.Followed)
		}
	}
}

func TestSticksHoldTheHeightOverTheTerrainWhileStill(t *testing.T) {
	skipFollowIfShort(t)
	for mode, rise := range map[float64]float64{0: 0, 2: 1} {
		params := map[string]float64{"RC_MAP_FLTMODE": 5, "COM_FLTMODE1": 2, "MPC_ALT_MODE": mode}
		_, _, _ = followCase{px4: standin.Config{Height: 5, Rangefinder: true, Params: params}, sticks: true}.run(t, func(s *followScene) {
			s.autopilot.Do(func(v *standin.Vehicle) { v.SetMode(standin.Offboard) })
			time.Sleep(3 * time.Second)
			before := s.truth().Position
			s.autopilot.Do(func(v *standin.Vehicle) { v.Terrain = 1 })
			time.Sleep(4 * time.Second)
			s.expect(true, "in control")
			s.near(r3.Sub(before, r3.Vec{Z: rise}), 0.15)
		})
	}
}

func TestHomesHeightSaysLittleElsewhere(t *testing.T) {
	skipFollowIfShort(t)
	// The ground falls by 10 m over the first 50 m north of home.
	result, _, _ := followCase{px4: standin.Config{Height: 3, Slope: -0.2}}.run(t, func(s *followScene) {
		s.engage()
		s.hold(10*time.Second, r3.Vec{X: 50, Z: -3})
		s.hold(8*time.Second, r3.Vec{X: 50})
		s.expect(true, "in control")
		s.move(3*time.Second, r3.Vec{Y: 8})
		s.expect(true, "in control")
	})
	if result.Outcome.Ending != flight.Interrupted {
		t.Errorf("it ended as %v", result.Outcome)
	}
}

func TestMeetingTheGroundAtSpeedIsACrash(t *testing.T) {
	skipFollowIfShort(t)
	for _, law := range []string{"", offboard.PX4Law} {
		c := followCase{px4: standin.Config{Height: 3, Wind: -1}, rough: true, adjust: func(cfg *offboard.Config) { cfg.Controller.Law = law }}
		result, last, _ := c.run(t, func(s *followScene) {
			s.hold(followPeriod, r3.Vec{Z: -3})
			s.SetMode(standin.Offboard)
			s.hold(2*time.Second, r3.Vec{Z: -3})
			s.keep(4*time.Second, &common.MessageSetAttitudeTarget{TypeMask: 7, Q: [4]float32{1}, Thrust: 0.6})
		})
		if !result.Crashed || !strings.Contains(result.Outcome.Cause, "hit something") {
			t.Errorf("%q, after an impact at %.1f m/s", result.Outcome, last.Impact)
		}
	}
}

func TestTheScoreIsOfTheProgramsSetpointsToo(t *testing.T) {
	skipFollowIfShort(t)
	result, _, _ := aloft.run(t, func(s *followScene) {
		here := s.engage()
		s.hold(2*time.Second, r3.Add(here, r3.Vec{X: 4}))
		s.move(2*time.Second, r3.Vec{})
	})
	if f := result.Followed; !(f.Position >= 1 && f.Velocity >= 0.1) || f.AttitudeDeg.Known() || result.Position > 0.2 {
		t.Errorf("%v; %.2f m from the reference", f, result.Position)
	}
}
