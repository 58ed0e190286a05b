package controller_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/sim"
)

// policy replaces the baseline with whatever the test says.
type policy struct {
	law.NoCorrection
	command flight.Command
	ok      bool
}

func (p *policy) Command(*law.Situation) (flight.Command, bool) { return p.command, p.ok }

func TestAPolicyReplacesTheBaselineOnlyWithAUsableCommand(t *testing.T) {
	const asked = 0.3 // far below a hover
	for _, output := range bothOutputs {
		p := &policy{}
		r := newRig(t, controller.Config{Law: "policy", Output: output, NewLaw: func(controller.Config) (controller.Law, error) { return p, nil }}, nil)
		r.fly(time.Second)
		for _, c := range []struct {
			share    float64
			ok, sent bool
		}{{asked, true, true}, {asked, false, false}, {math.NaN(), true, false}} {
			p.command, p.ok = flight.Command{Throttle: c.share, Motors: [flight.MaxRotors]float64{c.share, c.share, c.share, c.share}}, c.ok
			r.tick()
			if got := max(r.command.Throttle, r.command.Motors[0]); (math.Abs(got-asked) < 1e-9) != c.sent {
				t.Errorf("%v output, %+v: the vehicle got %g", output, c, got)
			}
		}
	}
}

func TestRegisterRefusesWhatNoCommandCouldFly(t *testing.T) {
	build := func(law.Config) (law.Law, error) { return law.NoCorrection{}, nil }
	for want, entry := range map[string]law.Entry{
		"cannot be called":  {Name: "My Law", New: build},
		"no constructor":    {Name: "mine"},
		"a law called indi": {Name: "indi", New: build},
		"a law called px4":  {Name: "px4", New: build},
		"positive range":    {Name: "mine", New: build, Knobs: []law.Knob{{Name: "gain"}}},
	} {
		if err := controller.Register(entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, and want %q", err, want)
		}
	}
}

func TestTorqueUnderAnAutopilotMirrorsThePilotAndRampsUp(t *testing.T) {
	cfg := controller.Config{UnderAutopilot: true}
	r := newRig(t, cfg, nil)
	r.tamper = func(s *flight.State) {
		s.Authority, s.Throttle, s.Valid = flight.Theirs, 0.7, s.Valid|flight.HasThrottle
	}
	r.fly(100 * time.Millisecond)
	if r.command.Throttle != 0.7 || r.command.Motors[0] == 0 || r.status.HoverThrottle == 0 {
		t.Errorf("while the pilot flies it commands %+v, and knows a hover as %g", r.command, r.status.HoverThrottle)
	}

	r = newRig(t, cfg, func(world *sim.Config) { world.Start, world.Wind.Mean = sim.Start{}, 0 })
	r.setpoint.Position.Z -= 2
	r.fly(500 * time.Millisecond)
	if r.command.Throttle > 0.1 {
		t.Errorf("the throttle is %.2f after half a second on the ground", r.command.Throttle)
	}
	r.fly(10 * time.Second)
	if off := r.vehicle.Truth().Position.Z - r.setpoint.Position.Z; math.Abs(off) > 0.1 {
		t.Errorf("it ends %.2f m below its setpoint", off)
	}
}
