// Package refly flies a log's attitude setpoints and recovered disturbance in
// the simulator. The disturbance is played back by the clock, so it does not
// answer a different motion as the real air would: the result is a simulation,
// and not what another law would have done on the day.
package refly

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/identify"
	"github.com/flightctl/flightctl/flightlog/reader"
	"github.com/flightctl/flightctl/flightlog/trace"
	"github.com/flightctl/flightctl/sim"
	"github.com/flightctl/flightctl/sim/scenario"
)

const (
	shortest = 2 * time.Second
	leadIn   = 2 * time.Second // unscored: from a level hover into the log's first setpoint and disturbance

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

	attitude    *track // w, x, y, z
	disturbance *track // angular acceleration, then sideways specific force
}

// Prepare recovers a log's setpoints and disturbance. Base stands in for
// whatever the log does not determine.
func Prepare(t *trace.Trace, base flight.Airframe) (*Plan, error) {
	disturbances, model, err := identify.Disturbances(t, base)
	if err != nil {
		return nil, err
	}
	var setpoints, attitudes []reader.Sample
	err = t.Walk(func(s *reader.Sample) {
		switch s.Signal {
		case flight.SignalAttitudeSetpoint:
			setpoints = append(setpoints, *s)
		case flight.SignalAttitude:
			attitudes = append(attitudes, *s)
		}
	})
	if err != nil {
		return nil, err
	}
	if len(setpoints) == 0 {
		return nil, errors.New("the log has no attitude setpoints to fly")
	}
	longest := slices.MaxFunc(t.Flights, func(a, b reader.Span) int { return cmp.Compare(a.End-a.Start, b.End-b.Start) })
	p := &Plan{Model: model, Span: longest}
	disturbances = slices.DeleteFunc(disturbances, func(d identify.Disturbance) bool { return !p.covers(d.Time) })
	if len(disturbances) > 0 {
		p.Span.Start = max(disturbances[0].Time, setpoints[0].Time)
		p.Span.End = min(disturbances[len(disturbances)-1].Time, setpoints[len(setpoints)-1].Time)
	}
	setpoints = slices.DeleteFunc(setpoints, func(s reader.Sample) bool { return !p.covers(s.Time) })
	if len(disturbances) == 0 || len(setpoints) < 2 || p.Span.End-p.Span.Start < shortest {
		return nil, fmt.Errorf("the log has no flight with %v of attitude setpoints and torque commands", shortest)
	}

	p.LoggedDeg = loggedError(attitudes, setpoints) / flight.Degree
	p.attitude = p.attitudeTrack(setpoints)
	p.disturbance = &track{width: disturbanceSmoothing}
	for _, d := range disturbances {
		p.disturbance.add(p.clock(d.Time), d.Angular.X, d.Angular.Y, d.Angular.Z, d.Side.X, d.Side.Y)
	}
	p.disturbance.steadyEnds()
	p.disturbance.leadIn(make([]float64, 5))
	return p, nil
}

func (p *Plan) covers(at time.Duration) bool { return at >= p.Span.Start && at <= p.Span.End }

// clock returns the simulator's time, s, for a moment of the trace.
func (p *Plan) clock(at time.Duration) float64 { return (at - p.Span.Start + leadIn).Seconds() }

// attitudeTrack turns the setpoints so that they start facing north, as the simulator does.
func (p *Plan) attitudeTrack(setpoints []reader.Sample) *track {
	turn := flight.FromEuler(0, 0, -setpoints[0].Rotation().Unit().Yaw())
	attitude, last := &track{width: setpointSmoothing}, flight.Level()
	for _, s := range setpoints {
		q := turn.Mul(s.Rotation().Unit())
		if last.To(q).Real < 0 {
			q = q.Mul(flight.Rotation{Real: -1})
		}
		attitude.add(p.clock(s.Time), q.Real, q.Imag, q.Jmag, q.Kmag)
		last = q
	}
	attitude.leadIn([]float64{1, 0, 0, 0})
	return attitude
}

// loggedError compares each setpoint with the attitude nearest to it in time.
func loggedError(attitudes, setpoints []reader.Sample) float64 {
	var sum float64
	i := 0
	for _, s := range setpoints {
		for i+1 < len(attitudes) && attitudes[i+1].Time-s.Time < s.Time-attitudes[i].Time {
			i++
		}
		angle := attitudes[i].Rotation().To(s.Rotation()).Angle()
		sum += angle * angle
	}
	return math.Sqrt(sum / float64(len(setpoints)))
}

// Fly flies the plan on the model's airframe, with cfg's law, period and seed.
// Observe may be nil.
func (p *Plan) Fly(ctx context.Context, cfg controller.Config, observe func(*flight.Tick)) (scenario.Result, error) {
	cfg.Airframe, cfg.Output = p.Model.Airframe, flight.Torque
	s := scenario.Following("refly", p.setpoint, leadIn+p.Span.End-p.Span.Start)
	s.Unscored, s.Wind = leadIn, &sim.Wind{}
	s.Plant = func(world sim.Config) sim.Config {
		world.Airframe.Aero = flight.Aero{} // the air's work is in the disturbance already
		world.Outside = p.outside
		return world
	}
	result, err := scenario.Fly(ctx, scenario.Config{Scenario: s, Controller: cfg, Seed: cfg.Seed, Observe: observe})
	result.Wind = scenario.Figure(math.NaN())
	return result, err
}

func (p *Plan) outside(now time.Duration) (force, torque r3.Vec) {
	a, d := &p.Model.Airframe, p.disturbance.at(now.Seconds())
	return r3.Vec{X: a.Mass * d[3], Y: a.Mass * d[4]}, a.Inertia.Times(r3.Vec{X: d[0], Y: d[1], Z: d[2]})
}

// setpoint differentiates the smoothed attitude, since no log holds its derivatives.
func (p *Plan) setpoint(now time.Duration) flight.Setpoint {
	const h = 0.01 // s
	var q [5]flight.Rotation
	for i := range q {
		v := p.attitude.at(now.Seconds() + float64(i-2)*h)
		q[i] = flight.Rotation{Real: v[0], Imag: v[1], Jmag: v[2], Kmag: v[3]}.Unit()
	}
	var rate [4]r3.Vec
	for i := range rate {
		rate[i] = r3.Scale(1/h, q[i].To(q[i+1]).Log())
	}
	inner, outer := r3.Add(rate[1], rate[2]), r3.Add(rate[0], rate[3])
	return flight.Setpoint{
		Hold: flight.HoldHeight, Attitude: q[2], Rate: r3.Scale(0.5, inner),
		AngularAccel: r3.Scale(1/h, r3.Sub(rate[2], rate[1])),
		AngularJerk:  r3.Scale(1/(2*h*h), r3.Sub(outer, inner)),
	}
}
