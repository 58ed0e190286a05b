package offboard_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

// slowToLeave makes PX4 deaf to changes of mode for a while, so that a hand-back can be watched.
func slowToLeave(f *faultScene, until time.Duration) {
	f.Faults.Ignore = nil
	if f.since < until {
		f.Faults.Ignore = []common.MAV_CMD{common.MAV_CMD_DO_SET_MODE}
	}
}

func TestAHandBackHoldsTheHoverThrottleWhateverTheLandedFlagSays(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		least := 1.0
		got := faultCase{scenario: "hover", strike: func(f *faultScene) {
			f.Faults.SaysLanded = true
			slowToLeave(f, 3500*time.Millisecond)
			if f.at(3 * time.Second) {
				f.interrupt()
			}
			if f.Mode == standin.Offboard {
				least = min(least, f.Throttle)
			}
		}}.fly(t, from)
		if least < 0.6 || got.px4.Mode != standin.Hold || !got.px4.Armed {
			t.Errorf("the throttle fell to %.2f, and it hovers at 0.77; it ended in %v", least, got.px4.Mode)
		}
	})
}

func TestAnySignOfFlightKeepsATakeOverFromIdling(t *testing.T) {
	least := 1.0
	end := trial{pilot: handsOver, vehicle: standin.Config{Height: 10, Faults: standin.Faults{SaysLanded: true}, Script: func(v *standin.Vehicle) {
		if v.Mode == standin.Offboard {
			least = min(least, v.Throttle)
		}
	}}}.fly(t)
	if least < 0.5 || end.vehicle.Truth.Position.Z > -8 {
		t.Errorf("the throttle fell to %.2f, and it ended at %.1f m: %v", least, -end.vehicle.Truth.Position.Z, end.Outcome)
	}
}

func TestAnOverturnedVehicleIsStoppedButNotDisarmedInTheAir(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		var driven time.Duration
		var early bool
		got := faultCase{scenario: "hover", px4: standin.Config{Height: 1.5, Wind: 1}, linger: 3 * time.Second, adjust: func(cfg *offboard.Config) {
			cfg.Controller.Limits.Tilt, cfg.MinHeight = 0, new(-20.0)
		}, strike: func(f *faultScene) {
			f.Faults.Overturned = true
			if f.Armed && f.Throttle > 0 {
				driven = f.since
			}
			early = early || f.Armed && !f.Landed && slices.Contains(f.Commands, common.MAV_CMD_COMPONENT_ARM_DISARM)
		}}.fly(t, from)
		if got.Outcome.Ending != flight.Crashed || got.px4.Armed || driven > 2*time.Second || early {
			t.Errorf("%q; armed %t, with its motors driven for %v; asked to disarm in the air: %t", got.Outcome, got.px4.Armed, driven, early)
		}
	})
}

func TestAVehicleThatSomeoneElseHasArmedIsLeftAlone(t *testing.T) {
	end := trial{mission: offboard.Config{Arm: true}, pilot: func(a *standin.Autopilot, _ <-chan struct{}, _ func()) {
		time.Sleep(200 * time.Millisecond)
		a.Do(func(v *standin.Vehicle) { v.Arm() })
	}}.fly(t)
	if end.err == nil || !strings.Contains(end.err.Error(), "someone else has armed") || slices.Contains(end.vehicle.Modes, standin.Offboard) {
		t.Errorf("error %v, through %v", end.err, end.vehicle.Modes)
	}
}

func TestAProgramCannotFlyDuringAHandBack(t *testing.T) {
	c := aloft
	c.adjust = func(cfg *offboard.Config) { cfg.Controller.Limits.Distance = 2 }
	_, _, _ = c.run(t, func(s *followScene) {
		s.engage()
		s.autopilot.Do(func(v *standin.Vehicle) { v.Faults.Ignore = []common.MAV_CMD{common.MAV_CMD_DO_SET_MODE} })
		for s.truth().Position.X < 2.1 {
			s.move(followPeriod, r3.Vec{X: 2})
		}
		s.keep(500*time.Millisecond, &common.MessageSetAttitudeTarget{TypeMask: 128, BodyRollRate: 9, Thrust: 0.75})
		s.expect(false, "handing back")
		if s.autopilot.Status().PeakRate == 9 {
			s.Error("the program's body rate reached PX4")
		}
		s.autopilot.Do(func(v *standin.Vehicle) { v.Faults.Ignore = nil })
		time.Sleep(time.Second)
	})
}

func TestAnUncertainPositionIsLeftToPX4sFailsafe(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		for name, faults := range map[string]standin.Faults{"position": {PositionUncertainty: 13}, "velocity": {VelocityUncertainty: 2.6}} {
			got := faultCase{strike: func(f *faultScene) { f.Faults = faults }}.fly(t, from)
			if got.Outcome.Completed() || got.px4.Mode != standin.Altitude || got.left-got.struck > time.Second {
				t.Errorf("%s: %q, in %v after %v", name, got.Outcome, got.px4.Mode, got.left-got.struck)
			}
		}
		faultCase{strike: func(f *faultScene) { f.Faults.PositionUncertainty = 12 }}.fly(t, from).flewOn(t, faultTolerance)
	})
}

func TestOldFirmwareIsNotGivenAVehicleThatItWouldDrop(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		var flown time.Duration
		faultCase{px4: standin.Config{Release: 15, Script: func(v *standin.Vehicle) {
			if v.OnBodyRates() {
				flown += standin.Step
			}
		}}, limit: 15 * time.Second}.fly(t, from)
		if flown > 2*time.Second {
			t.Errorf("our law flew for %v", flown)
		}
	})
}

func TestNewRateGainsStopTheLaw(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		var after bool
		got := faultCase{sets: 1, strike: func(f *faultScene) {
			if f.at(0) {
				f.Bypass(&common.MessageParamSet{TargetSystem: 1, ParamId: "MC_ROLLRATE_K", ParamValue: 2})
			}
			after = after || f.since > 200*time.Millisecond && f.OnBodyRates()
		}}.fly(t, from)
		if got.upright(t); after {
			t.Error("our law flew on")
		}
	})
}

// stuck is a law that blocks once told to.
type stuck struct {
	from    <-chan struct{}
	release <-chan struct{}
}

func (l stuck) CorrectPosition(*controller.Situation) r3.Vec { return r3.Vec{} }

func (l stuck) CorrectAttitude(*controller.Situation) r3.Vec {
	select {
	case <-l.from:
		<-l.release
	default:
	}
	return r3.Vec{}
}

func TestALawThatBlocksIsHandedBack(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		var block, release chan struct{}
		got := faultCase{scenario: "hover", adjust: func(cfg *offboard.Config) {
			block, release = make(chan struct{}), make(chan struct{})
			cfg.Controller.NewLaw = func(controller.Config) (controller.Law, error) { return stuck{block, release}, nil }
		}, strike: func(f *faultScene) {
			if f.at(0) {
				close(block)
			} else if f.at(2 * time.Second) {
				close(release)
			}
		}}.fly(t, from)
		if !strings.Contains(got.Outcome.String(), "must not block") || got.px4.StaleRate > 220*time.Millisecond || got.px4.Mode != standin.Hold || got.px4.Failsafes > 0 {
			t.Errorf("%q, in %v, after one body rate for %v", got.Outcome, got.px4.Mode, got.px4.StaleRate)
		}
	})
}

func TestAPanicIsHandedBack(t *testing.T) {
	eachSource(t, func(t *testing.T, from source) {
		got := faultCase{observe: func(_ *flight.Tick, struck bool) {
			if struck {
				panic("a bug")
			}
		}}.fly(t, from)
		if got.err == nil || !strings.Contains(got.err.Error(), "rules_test.go") || got.px4.Mode != standin.Hold || got.px4.StaleRate > 50*time.Millisecond {
			t.Errorf("error %v, in %v, after one body rate for %v", got.err, got.px4.Mode, got.px4.StaleRate)
		}
	})
}

func TestAQuickDisarmingIsStillALanding(t *testing.T) {
	skipIfShort(t)
	vehicle := standin.Config{Params: map[string]float64{"COM_DISARM_LAND": 0.5}, Script: func(v *standin.Vehicle) {
		// PX4 goes back to the mode before, and says so ahead of its heartbeat.
		if v.Mode == standin.Land && v.Landed {
			v.DisarmInto(standin.Offboard)
		}
	}}
	end := trial{mission: offboard.Config{Arm: true, Height: 2}, vehicle: vehicle}.fly(t)
	end.expectLanding(t)
}

// An attitude, however briefly it is flown, empties the integral with which PX4 tilts into the wind.
func TestPX4sOwnLoopsKeepTheirLeanOnTheWind(t *testing.T) {
	var from r3.Vec
	var taken, given float64 // m, by which the vehicle was blown away
	c := faultCase{law: offboard.PX4Law, scenario: "hover", duration: 3 * time.Second, settling: 20 * time.Second}
	c.px4 = standin.Config{Script: func(v *standin.Vehicle) {
		v.Force, v.Faults.Ignore = v.Truth.Attitude.ToBody(r3.Vec{X: 4}), []common.MAV_CMD{common.MAV_CMD_DO_SET_MODE}
		if slices.Contains(v.Commands, common.MAV_CMD_DO_SET_MODE) {
			v.Faults.Ignore = nil // only the first request for Hold is lost
		}
		switch away := r3.Norm(r3.Sub(v.Truth.Position, from)); {
		case len(v.Modes) == 0:
			from = v.Truth.Position
		case v.Mode == standin.Offboard:
			taken = max(taken, away)
		default:
			given = max(given, away)
		}
	}, Wind: 0.1}
	if c.fly(t, plan).flewOn(t, faultTolerance); taken > 0.3 || given > 0.3 {
		t.Errorf("it was blown %.2f m at the take-over, and %.2f m at the hand-back", taken, given)
	}
}
