// Package refly flies a log's attitude setpoints and recovered disturbance in
// the simulator. The disturbance is played back by the clock, so it does not
// answer a different motion as the real air would: the result is a simulation,
// and not what another law would have done on the day.
package refly

import (
	"context"
	"fmt"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

const (
	shortest = 2 * time.Second
	longest  = time.Hour       // which takes about 200 MB
	leadIn   = 5 * time.Second // unscored: the law's probe, and the way from a level hover into the log's first setpoint and disturbance

	// Standard deviations, s, of the Gaussians that smooth the log.
	setpointSmoothing    = 0.05 // enough for three derivatives of setpoints logged at 20 Hz
	disturbanceSmoothing = 0.02 // takes out the differentiated gyro's noise, and keeps what is below 7 Hz
)

// Plan is the longest flight of a log, ready for the simulator.
type Plan struct {
	Model *identify.Model
	Span  reader.Span // on the trace's clock

	// LoggedDeg is the RMS attitude error of the real flight against its own
	// setpoints, which it did not know in advance.
	LoggedDeg float64

	attitude    *track   // w, x, y, z
	rate        []r3.Vec // rad/s, of the attitude, from each place on its grid to the next
	disturbance *track   // angular acceleration, then specific force forward and right
}

// Prepare recovers a log's setpoints and disturbance. Base stands in for
// whatever the log does not determine.
func Prepare(t *trace.Trace, base flight.Airframe) (*Plan, error) {
	model, err := identify.Fit(t, base)
	if err != nil {
		return nil, err
	}
	p := &Plan{Model: model}
	for _, free := range t.Free {
		if free.End-free.Start > p.Span.End-p.Span.Start {
			p.Span = free
		}
	}
	p.Span.End = min(p.Span.End, p.Span.Start+longest)
	logged, err := p.read(t)
	if err != nil {
		return nil, err
	}
	ticks := min(logged.setpoints.len(), logged.rates.len(), logged.commands.len())
	p.Span.End = min(p.Span.End, p.Span.Start+time.Duration(ticks)*flight.DefaultPeriod-leadIn)
	if p.Span.End-p.Span.Start < shortest {
		return nil, fmt.Errorf("the log has no flight with %v of attitude setpoints and torque commands", shortest)
	}
	p.LoggedDeg = px4loop.Or(float64(logged.attitudeError.RMS()), 0) / flight.Degree
	p.follow(logged.setpoints)
	p.disturbance = logged.disturbance(model)
	p.disturbance.bridge() // the lead-in too, as a ramp from nothing
	p.disturbance.smooth(disturbanceSmoothing)
	return p, nil
}

// follow smooths the setpoints and differentiates them, since no log holds their derivatives.
func (p *Plan) follow(setpoints *track) {
	setpoints.leadIn(leadIn.Seconds(), 1, 0, 0, 0)
	setpoints.smooth(setpointSmoothing)
	p.attitude, p.rate = setpoints, make([]r3.Vec, setpoints.len())
	for k := range p.rate {
		p.rate[k] = r3.Scale(1/gridStep, setpoints.rotation(k).To(setpoints.rotation(k+1)).Log())
	}
}

// Fly flies the plan on the model's airframe, with cfg's law and seed. Observe may be nil.
func (p *Plan) Fly(ctx context.Context, cfg controller.Config, observe func(*flight.Tick)) (score.Result, error) {
	flown := p.flight(cfg)
	flown.Observe = observe
	result, err := scenario.Fly(ctx, *flown)
	result.Wind = score.Unknown()
	return result, err
}

// Header returns what a recording of [Plan.Fly] needs in order to be replayed.
func (p *Plan) Header(cfg controller.Config) record.Header {
	flown := p.flight(cfg)
	return record.Header{Config: flown.ControllerConfig(), Scenario: flown.Scenario.Name, Source: "sim", Simulated: true}
}

func (p *Plan) flight(cfg controller.Config) *scenario.Config {
	cfg.Airframe, cfg.Output, cfg.Period = p.Model.Airframe, flight.Torque, flight.DefaultPeriod
	s := scenario.Following("refly", p.setpoint, leadIn+p.Span.End-p.Span.Start)
	s.Unscored, s.Wind = leadIn, &sim.Wind{}
	s.Plant = func(world sim.Config) sim.Config {
		world.Airframe.Aero = flight.Aero{} // the air's work is in the disturbance already
		world.Outside = p.outside
		return world
	}
	return &scenario.Config{Scenario: s, Controller: cfg, Seed: cfg.Seed}
}

func (p *Plan) outside(now time.Duration) (force, torque r3.Vec) {
	a, d := &p.Model.Airframe, p.disturbance
	k := d.index(now)
	return r3.Vec{X: a.Mass * d.parts[3][k], Y: a.Mass * d.parts[4][k]}, a.Inertia.Times(d.vec(k))
}

func (p *Plan) setpoint(now time.Duration) flight.Setpoint {
	k := p.attitude.index(now)
	rate := func(offset int) r3.Vec { return p.rate[max(0, min(len(p.rate)-1, k+offset))] }
	inner, outer := r3.Add(rate(-1), rate(0)), r3.Add(rate(-2), rate(1))
	return flight.Setpoint{
		Hold: flight.HoldHeight, Attitude: p.attitude.rotation(k).Unit(), Rate: r3.Scale(0.5, inner),
		AngularAccel: r3.Scale(1/gridStep, r3.Sub(rate(0), rate(-1))),
		AngularJerk:  r3.Scale(1/(2*gridStep*gridStep), r3.Sub(outer, inner)),
	}
}
