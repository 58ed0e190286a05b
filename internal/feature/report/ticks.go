package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/score"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/latest"
	"github.com/flightctl/flightctl/sim/scenario"
)

const tickQueue = 4096

// Collector gathers a flight while it is flown, on a goroutine of its own.
type Collector struct {
	queue    *latest.Queue[flight.Tick]
	done     chan struct{}
	gatherer *gatherer
}

// Collect starts to gather the flight that h describes.
func Collect(h record.Header) *Collector {
	c := &Collector{queue: latest.NewQueue[flight.Tick](tickQueue, h.Simulated), done: make(chan struct{}), gatherer: newGatherer(&h)}
	go func() {
		defer close(c.done)
		for tick := range c.queue.Values {
			c.gatherer.add(&tick)
		}
	}()
	return c
}

// Observe queues a copy of tick, and does not allocate. When the queue is full
// it drops the tick and counts it, unless the flight runs on simulated time.
func (c *Collector) Observe(tick *flight.Tick) { c.queue.Put(*tick) }

// Close returns the flight. Call it once, after the last tick.
func (c *Collector) Close() *Flight {
	close(c.queue.Values)
	<-c.done
	f := c.gatherer.finish()
	if dropped := c.queue.Dropped(); dropped > 0 {
		f.warnings = append(f.warnings, fmt.Sprintf("the plots lack %d ticks, for which this computer was too busy", dropped))
	}
	return f
}

// ReadRecording gathers the rest of one of flightctl's recordings, from the file of that name.
func ReadRecording(ctx context.Context, name string, r *record.Reader) (*Flight, error) {
	g := newGatherer(&r.Header)
	for ctx.Err() == nil {
		tick, err := r.Next()
		if errors.Is(err, io.EOF) {
			f := g.finish()
			f.name, f.warnings = name, r.Warnings()
			return f, nil
		} else if err != nil {
			return nil, err
		}
		g.add(&tick)
	}
	return nil, ctx.Err()
}

// gatherer turns ticks into a Flight.
type gatherer struct {
	*Flight
	header *record.Header
	view   score.View
	score  *score.Score

	started       bool
	start, sample time.Duration // of the first good sample and the last, on the source's clock
	status        flight.Status // of the last tick
	rotors        int           // a simulator may fly more than the law was told of
	saturations   int
	scored        int
}

func newGatherer(h *record.Header) *gatherer {
	period := cmp.Or(h.Config.Period, flight.DefaultPeriod)
	g := &gatherer{
		Flight: &Flight{scoredOn: scenario.Attitude, errorSpectrum: newSpectrum(1 / period.Seconds())},
		header: h, view: score.Estimate,
	}
	g.field.cells, g.laps.history = make([]cell, 0, maxCells+1), make([]lapPoint, 0, maxLapPoints)
	if h.Source == "sim" {
		g.view, g.simulated = score.Truth, true
	}
	if s, err := scenario.Named(h.Scenario); err == nil {
		g.scoredOn = s.ScoredOn
	}
	g.score = score.New(score.Config{On: g.scoredOn, View: g.view, Rotors: h.Config.Airframe.Rotors})
	g.facts = []fact{
		{"flown by", fmt.Sprintf("flightctl %s, at %.0f Hz", h.Source, 1/period.Seconds())},
		{"output", h.Config.Output.String()},
		{"scored on", map[score.View]string{score.Truth: "the true state", score.Estimate: "the estimate"}[g.view]},
	}
	return g
}

func (g *gatherer) add(tick *flight.Tick) {
	g.score.Add(tick)
	state, status := &tick.State, &tick.Status
	// A rejected sample's time is not to be trusted.
	if !status.Rejected {
		if !g.started {
			g.started, g.start = true, state.Time
		} else if tick.Latency > 0 {
			g.interval.add(state.Time.Seconds()-g.start.Seconds(), milliseconds(state.Time-g.sample))
		}
		g.sample = state.Time
	}
	g.duration = max(g.duration, g.sample.Seconds()-g.start.Seconds()+state.Overdue.Seconds())
	t := g.duration

	g.addSupervision(t, status)
	if tick.Latency > 0 {
		g.latency.add(t, milliseconds(tick.Latency))
		g.lateness.add(t, milliseconds(tick.Lateness))
		g.latencies.Add(tick.Latency)
	}
	if status.Rejected {
		return
	}
	g.unscored.addFlag(t, !tick.Scored)
	flying := state.Authority == flight.Ours && tick.Setpoint.Hold != flight.Idle
	g.addMotion(t, tick, flying)
	if truth := &tick.Truth; truth.Known {
		addVector(&g.wind, t, truth.Wind)
		g.windSpeed.add(t, r3.Norm(truth.Wind))
	}
	if motors := cmp.Or(tick.Command.Motors, tick.Truth.Motors); motors != (flight.Motors{}) {
		for g.rotors < flight.MaxRotors && (g.rotors < g.header.Config.Airframe.Rotors.Count || motors[g.rotors] != 0) {
			g.rotors++
		}
		addMotors(&g.motors, t, motors[:g.rotors])
	}
	// PX4's own law flies none of the commands that the controller works out.
	if flying && g.header.Config.Law != record.AutopilotLaw {
		g.addControl(t, tick)
	}
}

func (g *gatherer) addSupervision(t float64, status *flight.Status) {
	if now := status.Supervision; now != g.status.Supervision {
		g.addEvent(event{at: t, text: "supervisor: " + now.Describe(status.Reason), severe: now == flight.Fading || now == flight.HandBack})
	}
	if status.Yield != g.status.Yield {
		g.addEvent(event{at: t, text: "law: " + status.Yield.String()})
	}
	if status.Failure != g.status.Failure {
		g.addEvent(event{at: t, text: "not completed: " + status.Failure.String(), severe: true})
	}
	g.status = *status
}

// gainFactorNames are in the order of [flight.GainFactors].
var gainFactorNames = [...]string{"load or contact", "resonance", "slew limit", "saturation", "oscillation"}

func (g *gatherer) addGainFactors(t float64, f *flight.GainFactors) {
	const noticeable = 0.95
	if *f == (flight.GainFactors{}) {
		return // the loops are open, or the recording is older than the factors
	}
	for i, factor := range [...]float64{f.Yield, f.Resonance, f.Slew, f.Saturation, f.Oscillation} {
		g.gainFactors[i].add(t, factor)
		g.lowered[i] = g.lowered[i] || factor < noticeable
	}
}

func (g *gatherer) addMotion(t float64, tick *flight.Tick, flying bool) {
	state, sp := &tick.State, &tick.Setpoint
	attitude, position := state.Attitude.Unit(), unknownVector()
	if state.Valid.Has(flight.HasPosition) {
		position.X, position.Y = state.Position.X, state.Position.Y
	}
	if state.Valid.Has(flight.HasHeight) {
		position.Z = state.Position.Z
	}
	if g.view == score.Truth {
		attitude, position = tick.Truth.Attitude, tick.Truth.Position
	}
	var target *flight.Rotation
	wanted := unknownVector()
	if flying {
		target = &tick.Status.Target
		switch sp.Hold {
		case flight.HoldPosition:
			wanted = sp.Position
		case flight.HoldHeight, flight.HoldStation:
			wanted.Z = sp.Position.Z
		}
	}
	if state.Authority != flight.Disarmed && !sp.Aerobatic {
		g.detectIncident(t, attitude, target, state.Valid.Keep(state.Accel, flight.HasAccel, flight.HasAccel))
	}
	g.addAttitude(t, attitude, target, tick.Scored)
	g.addPosition(t, position, wanted)
	if flying && sp.Hold == flight.HoldPosition {
		g.laps.add(t, sp, r3.Norm(r3.Sub(position, wanted)))
		g.field.add(t, position, tick)
	}
}

func (g *gatherer) addControl(t float64, tick *flight.Tick) {
	status := &tick.Status
	if g.header.Config.Output == flight.BodyRates {
		addVector(&g.rate, t, degrees(tick.State.Rate))
		addVector(&g.rateTarget, t, degrees(tick.Command.Rate))
		g.throttle.add(t, tick.Command.Throttle)
	}
	g.saturated.addFlag(t, status.Saturated)
	if tick.Scored {
		g.scored++
		if status.Saturated {
			g.saturations++
		}
	}
	if !status.Airborne {
		return
	}
	addVector(&g.disturbance, t, status.Disturbance)
	addVector(&g.prediction, t, status.Prediction)
	g.share.add(t, status.Share)
	g.addGainFactors(t, &status.Gains)
	if status.WindKnown {
		addVector(&g.windEstimate, t, status.Wind)
	}
	if status.HiddenNorm > 0 {
		g.mapWeight.add(t, status.MapWeight)
		g.hiddenNorm.add(t, status.HiddenNorm)
		g.outputNorm.add(t, status.OutputNorm)
		g.delay.add(t, milliseconds(status.Delay))
	}
}

func (g *gatherer) finish() *Flight {
	cfg, r := &g.header.Config, g.score.Result()
	r.Scenario, r.Law, r.Airframe, r.Seed = g.header.Scenario, cmp.Or(cfg.Law, controller.DefaultLaw), cfg.Airframe.Name, cfg.Seed
	switch {
	case !r.Crashed && g.status.Supervision == flight.HandBack:
		r.Outcome = flight.HandedBack.Because(g.status.Reason.String())
	case r.Outcome == scenario.Completed:
		r.Outcome = flight.Outcome{}
	}
	g.Result = r

	g.facts = append(g.facts, fact{"length", fmt.Sprintf("%.1f s, of which %.1f s scored", g.duration, r.ScoredSeconds)})
	if math.Abs(g.start.Seconds()) >= 0.05 {
		g.facts = append(g.facts, fact{"time zero", fmt.Sprintf("%.2f s on the vehicle's clock", g.start.Seconds())})
	}
	if g.scored > 0 {
		g.facts = append(g.facts,
			fact{"saturated", fmt.Sprintf("%.1f%% of scored ticks", 100*float64(g.saturations)/float64(g.scored))},
			fact{"supervisor's interventions", fmt.Sprint(r.Interventions)})
	}
	if !g.latency.silent() {
		g.facts = append(g.facts, fact{"sample to command", g.latencies.Percentiles().String()})
	}
	return g.Flight
}

func milliseconds(d time.Duration) float64 { return 1000 * d.Seconds() }
