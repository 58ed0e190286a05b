// Command law is flightctl with one more law, a disturbance observer.
// Copy this folder to start your own; docs/laws.md walks through it.
package main

import (
	"log"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/cmd/flightctl/cli"
	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/controller/law"
	"github.com/flightctl/flightctl/flight"
)

func main() {
	if err := controller.Register(entry); err != nil {
		log.Fatal(err)
	}
	cli.Main()
}

var entry = law.Entry{
	Name:    "observer",
	Summary: "the baseline and a first-order disturbance observer",
	// The defaults are shares of the vehicle's own bandwidth, so they suit a large one and a small one.
	Knobs: []law.Knob{
		{Name: "moment_bandwidth_rad_s", Min: 0.1, Max: 100, Motors: 0.25, BodyRates: 0.4, Scale: law.TiltBandwidth},
		{Name: "force_bandwidth_rad_s", Min: 0.1, Max: 30, Motors: 0.125, BodyRates: 0.3, Scale: law.TiltBandwidth, Position: true},
	},
	// The observer takes some of the stability margin, so these differ from pd's baseline gains.
	Defaults: map[string]law.Factors{ // on motors, and through PX4's rate loop
		law.BaselineAttitude:  {0.38, 0.8},
		law.BaselineStiffness: {50, 10},
		law.BaselineDelayLead: {0.3, 0.01},
		law.BaselineTilt:      {1.3, 2},
		law.BaselinePosition:  {0.08, 0.2},
		law.BaselineVelocity:  {0.14, 0.357},
	},
	Identified: true, // the residuals are of the actuators as they are measured in flight
	Yields:     true, // it would cancel a wall's force too, and push ever harder
	New: func(cfg law.Config) (law.Law, error) {
		return &observer{
			moment: estimate{bandwidth: cfg.Values["moment_bandwidth_rad_s"]},
			force:  estimate{bandwidth: cfg.Values["force_bandwidth_rad_s"]},
		}, nil
	},
}

// observer cancels what the model of the vehicle leaves unexplained.
type observer struct{ moment, force estimate }

func (o *observer) CorrectAttitude(s *law.Situation) r3.Vec {
	return o.moment.cancel(s, s.MomentResidual)
}

func (o *observer) CorrectPosition(s *law.Situation) r3.Vec {
	return o.force.cancel(s, s.ForceEstimate)
}

// estimate is a residual, low-passed.
type estimate struct {
	bandwidth float64 // rad/s
	value     r3.Vec
}

func (e *estimate) cancel(s *law.Situation, residual r3.Vec) r3.Vec {
	if s.Learn {
		// The observer slows when the baseline does, as behind a long delay.
		e.value = flight.Toward(e.value, residual, min(1, s.Step*s.AttitudeScale*e.bandwidth))
	}
	return r3.Scale(-1, e.value)
}
