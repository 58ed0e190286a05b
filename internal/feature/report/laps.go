package report

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"
	"gonum.org/v1/plot/plotter"

	"github.com/flightctl/flightctl/flight"
)

const (
	maxLaps      = 500
	maxLapPoints = 2400 // a lap of up to two minutes
)

// laps finds where a reference repeats itself, and keeps the position error of each lap. No file
// says how long a lap is, and a flight eases into its first, so the setpoints themselves must tell.
type laps struct {
	history []lapPoint // at even times, until a lap is found
	period  float64    // s; zero until then
	start   float64    // s
	open    lap
	done    []lap
}

type lapPoint struct {
	time               float64 // s
	position, velocity r3.Vec  // of the setpoint
	lap                        // since the last point
}

type lap struct{ square, count float64 }

func (l *lap) add(other lap) { l.square, l.count = l.square+other.square, l.count+other.count }

func (l *lap) rms() float64 { return math.Sqrt(l.square / l.count) }

// add takes a setpoint, and the distance from it, m.
func (l *laps) add(t float64, sp *flight.Setpoint, err float64) {
	const interval = 0.05 // s between points
	if !drawable(err) {
		return
	}
	if l.period > 0 {
		l.count(t, lap{err * err, 1})
		return
	}
	if len(l.history) == 0 && sp.Velocity == (r3.Vec{}) || len(l.history) == maxLapPoints {
		return
	}
	l.open.add(lap{err * err, 1})
	if n := len(l.history); n > 0 && t < l.history[n-1].time+interval {
		return
	}
	l.history, l.open = append(l.history, lapPoint{t, sp.Position, sp.Velocity, l.open}), lap{}
	if l.period = l.findPeriod(); l.period > 0 {
		l.start = l.history[0].time
		for _, p := range l.history {
			l.count(p.time, p.lap)
		}
		l.history = nil
	}
}

// findPeriod returns how long ago the reference last did what it has done in the last seconds, or zero.
func (l *laps) findPeriod() float64 {
	const (
		alike   = 40   // points that must agree
		near    = 0.02 // m, across the path
		slowest = 0.2  // m/s
	)
	newest := len(l.history) - 1
	// lead returns by how much time one point is ahead of another on the same path, or NaN.
	lead := func(now, then *lapPoint) float64 {
		offset, speed := r3.Sub(now.position, then.position), flight.Length(then.velocity)
		ahead := r3.Dot(offset, then.velocity) / (speed * speed)
		if speed < slowest || math.Abs(ahead) > 0.04 || flight.Length(flight.AddScaled(offset, -ahead, then.velocity)) > near {
			return math.NaN()
		}
		return ahead
	}
	for then := newest - alike; then >= alike; then-- {
		agreed := 0
		for agreed < alike && !math.IsNaN(lead(&l.history[newest-agreed], &l.history[then-agreed])) {
			agreed++
		}
		if agreed == alike {
			return l.history[newest].time - l.history[then].time - lead(&l.history[newest], &l.history[then])
		}
	}
	return 0
}

// count closes a lap a little early, so that a flight of whole laps shows its last.
func (l *laps) count(t float64, part lap) {
	const slack = 0.01 // of a lap
	if l.open.add(part); t >= l.start+l.period*(float64(len(l.done))+1-slack) && len(l.done) < maxLaps {
		l.done, l.open = append(l.done, l.open), lap{}
	}
}

// addLapErrors adds a panel, over time, with each lap's error as a level line.
func (l flightSet) addLapErrors(c *chart) {
	var curves []curve
	for _, e := range l {
		var steps plotter.XYs
		for i, done := range e.laps.done {
			from := e.laps.start + float64(i)*e.laps.period
			steps = append(steps, plotter.XY{X: from, Y: 100 * done.rms()}, plotter.XY{X: from + e.laps.period, Y: 100 * done.rms()})
		}
		line := solid(e.color)
		line.Width *= 2
		curves = append(curves, curve{line: line, runs: []plotter.XYs{steps}})
	}
	c.add(axis{label: "RMS of each lap (cm)", fromZero: true}, l.subject().shading(), curves...).height = 130
}
