package offboard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/testkit/standin"
	"github.com/flightctl/flightctl/mavlink/offboard"
)

func TestHandBackFallsThroughItsModes(t *testing.T) {
	skipIfShort(t)
	for mode, faults := range map[standin.Mode]standin.Faults{
		standin.Hold: {}, standin.Altitude: {NoPosition: true}, standin.Land: {NoPosition: true, NoPilot: true},
	} {
		t.Run(mode.String(), func(t *testing.T) {
			end := trial{
				mission: offboard.Config{Arm: true, Height: 10},
				pilot: func(a *standin.Autopilot, started <-chan struct{}, interrupt func()) {
					<-started
					a.Do(func(v *standin.Vehicle) { v.Faults = faults })
					interrupt()
				},
			}.fly(t)
			if end.expect(t, "interrupted", mode, true); end.err != nil || uint32(end.HandedTo) != uint32(mode) {
				t.Errorf("handed to %v: %v", end.HandedTo, end.err)
			}
		})
	}
}

func TestInterruptAtAnyMomentLeavesPX4InCharge(t *testing.T) {
	skipIfShort(t)
	for after := 400 * time.Millisecond; after < 7*time.Second; after += after / 4 {
		end := trial{
			vehicle: standin.Config{Faults: standin.Faults{Delay: 16 * time.Millisecond}}, mission: offboard.Config{Arm: true},
			pilot: func(_ *standin.Autopilot, _ <-chan struct{}, interrupt func()) {
				time.Sleep(after)
				interrupt()
			},
		}.fly(t)
		v := &end.vehicle
		if end.Outcome.Ending != flight.Interrupted || end.err != nil || v.Mode == standin.Offboard || v.Armed && v.Truth.Grounded || v.Impact > 1 {
			t.Errorf("after %v: %s (%v), in %v, armed %v, grounded %v, impact %.1f m/s", after, end.Outcome, end.err, v.Mode, v.Armed, v.Truth.Grounded, v.Impact)
		}
	}
}

func TestPanicHandsBack(t *testing.T) {
	end := trial{mission: offboard.Config{Arm: true}, observe: func(tick *flight.Tick) {
		if tick.Scored {
			panic("a bug")
		}
	}}.fly(t)
	if end.expect(t, "a bug", standin.Hold, true); !strings.Contains(fmt.Sprint(end.err), "handback_test.go") || end.vehicle.Truth.Position.Z > -4 {
		t.Errorf("at %v: %v", end.vehicle.Truth.Position, end.err)
	}
}

func TestLimitHandsBack(t *testing.T) {
	skipIfShort(t)
	tr := trial{mission: offboard.Config{Arm: true}, vehicle: standin.Config{Wind: 6}}
	tr.mission.Plan = offboard.Plan{Setpoint: trajectory.Level(), Duration: 30 * time.Second}
	tr.mission.Controller.Limits.Distance = 8
	end := tr.fly(t)
	if end.expect(t, "distance limit", standin.Hold, true); !slices.Contains(end.vehicle.Heard, "flightctl: hand-back: distance limit") {
		t.Errorf("a ground station heard only %q", end.vehicle.Heard)
	}
}

func TestPilotWhoComesBackIsNotLeftWithoutAController(t *testing.T) {
	end := trial{
		mission: offboard.Config{Arm: true},
		pilot: func(a *standin.Autopilot, started <-chan struct{}, _ func()) {
			<-started
			a.Do(func(v *standin.Vehicle) { v.SetMode(standin.Position) })
			time.Sleep(300 * time.Millisecond)
			a.Do(func(v *standin.Vehicle) { v.SetMode(standin.Offboard) })
		},
	}.fly(t)
	end.expect(t, "pilot took over", standin.Hold, true)
}

func TestPilotWhoTakesOverAtTouchdownIsNotDisarmed(t *testing.T) {
	skipIfShort(t)
	var flew bool
	var asked int
	end := trial{mission: offboard.Config{Arm: true, Height: 2}, vehicle: standin.Config{Script: func(v *standin.Vehicle) {
		flew = flew || v.Truth.Position.Z < -1
		if flew && v.Mode == standin.Offboard && v.Throttle == 0 {
			v.SetMode(standin.Position)
			asked = len(v.Commands)
		}
	}}}.fly(t)
	if asked == 0 || end.err != nil || slices.Contains(end.vehicle.Commands[asked:], common.MAV_CMD_COMPONENT_ARM_DISARM) {
		t.Errorf("error %v, through %v, after the commands %v", end.err, end.vehicle.Modes, slices.Compact(end.vehicle.Commands[asked:]))
	}
}
